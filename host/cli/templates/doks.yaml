# A DigitalOcean Kubernetes cluster with a web service behind a load balancer, in one run.
# It needs DIGITALOCEAN_TOKEN. The node and the load balancer cost money until `isoform destroy`.
name: "PROJECT"

config:
  region: {type: string, default: nyc1}

clusters:
  main: {kubeconfig: "${doks.kubeconfig}"}

resources:
  doks:
    type: digitalocean:KubernetesCluster
    properties:
      name: PROJECT-${stack.slug}
      region: ${config.region}
      version: latest
      node_pools:
        - {name: pool, size: s-2vcpu-4gb, count: 1}

  web:
    type: kubernetes:apps/v1/Deployment
    properties:
      spec:
        selector:
          matchLabels: {app: web}
        template:
          metadata:
            labels: {app: web}
          spec:
            containers:
              - {name: web, image: "nginx:1.29-alpine"}

  service:
    type: kubernetes:v1/Service
    properties:
      spec:
        type: LoadBalancer
        selector: ${web.spec.selector.matchLabels}
        ports: [{port: 80}]

outputs:
  url: http://${service.status.loadBalancer.ingress[0].ip}
  kubeconfig: ${doks.kubeconfig}
