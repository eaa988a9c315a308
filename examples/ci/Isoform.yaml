# What the pipelines in this directory deploy: one ConfigMap for each branch.
name: shop

resources:
  settings:
    type: kubernetes:v1/ConfigMap
    properties:
      metadata: {name: "shop-${stack.slug}"}
      data: {STACK: "${stack.name}"}

outputs:
  settings: ${settings.metadata.name}
