# Examples for `isoform provider test helm`, in the default namespace of your kubeconfig. They need
# a chart in ./chart that renders the value `colour`.
resources:
  - type: Release
    inputs: {name: "first-${run}", chart: ./chart, values: {colour: red}}
    update: {values: {colour: blue}}
    replace: {name: "second-${run}"}
