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
    skip:
      find: creating it again finds what was pushed, so nothing is searched for
      import: what the registry has is used as it is, with no import
      drift: a new tag leaves the old one in place, so the earlier state still holds
