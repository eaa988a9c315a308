# Examples for `isoform provider test oci`. They build the context `app` in the working directory,
# and push to the registry that REGISTRY names.
resources:
  - type: Image
    inputs:
      repository: ${env.REGISTRY}/first-${run}
      context: app
      tag: one
      deleteOnDestroy: true
    update: {tag: two}
