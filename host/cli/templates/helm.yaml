# A Helm chart, on the cluster of your current kubeconfig. `isoform render ingress` prints what
# it installs.
name: "PROJECT"

# Change these with `isoform config set`; each stack has values of its own.
config:
  replicas: {type: integer, default: 1}

resources:
  ingress:
    type: helm:Release
    properties:
      chart: ingress-nginx
      repo: https://kubernetes.github.io/ingress-nginx
      version: 4.15.1
      namespace: PROJECT-${stack.slug}
      createNamespace: true
      values:
        controller:
          replicaCount: ${config.replicas}
          # LoadBalancer gives it a public address, on a cluster that has them.
          service: {type: ClusterIP}

outputs:
  notes: ${ingress.notes}
