# Examples for `isoform provider test local`. They write files in the working directory.
resources:
  - type: File
    inputs: {path: "first-${run}.txt", content: one}
    update: {content: two}
    replace: {path: "second-${run}.txt"}
  - type: File
    inputs: {path: "secret-${run}.txt", content: "secret/${run}"}
    secrets: [content]
  - type: Command
    inputs: {create: echo made, update: echo changed, delete: "true", triggers: one}
    update: {triggers: two}
  - type: Password
    inputs: {length: 20}
    replace: {length: 24}
  - type: RandomId
    inputs: {bytes: 4}
    replace: {bytes: 8}
