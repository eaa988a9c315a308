# Examples for `isoform provider test terraform`. They read `terraform.tfstate` in the working
# directory, which must have the output `vpc_id`.
lookups:
  - type: State
    inputs: {path: terraform.tfstate}
    outputs: {outputs: {vpc_id: vpc-0a1b}}
