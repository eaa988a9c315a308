# What `isoform provider test` takes through its whole life, at ACME_URL with ACME_TOKEN.
resources:
  - type: Note
    inputs: {name: "first-${run}", text: Hello}
    update: {text: Goodbye}
    replace: {name: "second-${run}"}
