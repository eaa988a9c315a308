# Examples for `isoform provider test kubernetes`, in the default namespace of your kubeconfig.
resources:
  - type: v1/ConfigMap
    inputs: {metadata: {name: "settings-${run}"}, data: {colour: red}}
    update: {data: {colour: blue}}
    replace: {metadata: {name: "renamed-${run}"}}
  - type: v1/Secret
    inputs: {metadata: {name: "login-${run}"}, stringData: {password: "first/${run}"}}
    secrets: [stringData.password]
    update: {stringData: {password: "second/${run}"}}
    replace: {type: example.com/other}
  - type: apps/v1/Deployment
    inputs:
      metadata: {name: "web-${run}"}
      spec:
        replicas: 1
        selector: {matchLabels: {app: "web-${run}"}}
        template:
          metadata: {labels: {app: "web-${run}", tier: front}}
          spec: {containers: [{name: web, image: "nginx:1.29"}]}
    update: {spec: {replicas: 2}}
    replace: {spec: {selector: {matchLabels: {tier: front}}}}
