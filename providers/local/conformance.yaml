# Examples for `isoform provider test local`. They write files in the working directory.
resources:
  - type: File
    inputs: {path: "first-${run}.txt", content: "one/${run}"}
    secrets: [content]
    update: {content: "two/${run}"}
    replace: {path: "second-${run}.txt"}
    importNeedsInputs: true
    skip: {find: "a file bears no mark, so any with the same content counts as its own"}
  - type: File
    inputs: {path: "plain-${run}.txt", content: one}
    update: {content: two}
    importNeedsInputs: true
    skip: {find: as above}
  - type: Command
    inputs: {create: echo made, update: echo changed, delete: "true", triggers: one}
    update: {triggers: two}
    stateOnly: true
  - type: Password
    inputs: {length: 20}
    replace: {length: 24}
    stateOnly: true
  - type: RandomId
    inputs: {bytes: 4}
    replace: {bytes: 8}
    stateOnly: true
