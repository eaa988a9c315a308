# A first stack, which needs no account and no cluster.
#
#   isoform up
#   isoform config set name Ada
#   isoform up
#   isoform destroy
name: hello

config:
  name: {type: string, default: world}

resources:
  # Random values are made once, and stay until their `keepers` change.
  visitor:
    type: local:RandomId
    properties:
      prefix: visitor-
      bytes: 3
      keepers: ["${config.name}"]

  password:
    type: local:Password

  greeting:
    type: local:File
    properties:
      path: out/greeting.txt
      content: |
        Hello, ${config.name}! You are ${visitor.result}.

  # What is made from a secret is one too: it is masked on screen and encrypted in the state.
  login:
    type: local:File
    properties:
      path: out/login.txt
      content: |
        ${visitor.result}:${password.result}

  # Runs once the file is there, and again whenever it changes.
  shout:
    type: local:Command
    properties:
      create: tr a-z A-Z < "$FILE"
      env:
        FILE: ${greeting.path}
      triggers: ["${greeting.sha256}"]

outputs:
  message: ${shout.stdout}
  password: ${password.result}
