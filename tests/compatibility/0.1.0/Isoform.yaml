name: compatibility
config:
  colour: {type: string}
  pin: {type: string, secret: true}
providers:
  keepsake: {source: ./keepsake.wasm}
clusters:
  main: {ambient: true, id: any-test-cluster}
outputs:
  receipt: ${first.receipt}
resources:
  app:
    type: helm:Release
    properties:
      chart: ./chart
      values: {colour: '${config.colour}', pin: '${config.pin}'}
  plain:
    type: kubernetes:v1/ConfigMap
    properties: {data: {mode: live}}
  first:
    type: keepsake:Note
    properties:
      path: notes/first.json
      text: edited in ${config.colour}
      pin: ${config.pin}
  second:
    type: keepsake:Note
    properties:
      path: notes/second.json
      text: cut off
      pin: ${config.pin}
      hold: hold
    options: {dependsOn: [first]}
