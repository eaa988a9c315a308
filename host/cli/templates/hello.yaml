# A file in this directory, to try Isoform with no cluster or account:
#
#   isoform up
#   isoform config set greeting Bonjour
#   isoform up
#   isoform destroy
name: "PROJECT"

config:
  greeting: {type: string, default: Hello}

resources:
  note:
    type: local:File
    properties:
      path: hello-${stack.slug}.txt
      content: |
        ${config.greeting} from PROJECT

outputs:
  file: ${note.path}
