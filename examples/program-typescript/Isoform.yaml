# A worker for each queue, written in TypeScript.
#
#   npm install
#   isoform up --config 'queues={mail: 2, images: 1}'
name: program-typescript
program: [node, --import, tsx, stack.ts]

config:
  queues:
    description: How many workers each queue gets.
    type: map
    default: {mail: 2}
  # The program never sees a secret. It prints `${config.brokerToken}`, and Isoform fills that in.
  brokerToken: {type: string, secret: true, env: BROKER_TOKEN, default: example}
