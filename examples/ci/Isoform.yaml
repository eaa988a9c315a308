# What the pipelines in this directory deploy: settings and a secret, for production and each branch.
name: shop

config:
  paymentKey: {type: string, secret: true, default: sandbox}

resources:
  settings:
    type: kubernetes:v1/ConfigMap
    properties:
      metadata: {name: "shop-${stack.slug}"}
      data: {STACK: "${stack.name}"}
  payments:
    type: kubernetes:v1/Secret
    properties:
      metadata: {name: "payments-${stack.slug}"}
      stringData: {KEY: "${config.paymentKey}"}

outputs:
  settings: ${settings.metadata.name}
