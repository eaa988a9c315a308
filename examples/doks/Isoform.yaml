# From an empty DigitalOcean account to a cluster with two charts, a Cloudflare tunnel and DNS.
# The domain must already be a zone at Cloudflare. The nodes and the load balancer cost money.
#
#   export DIGITALOCEAN_TOKEN=... CLOUDFLARE_API_TOKEN=... CLOUDFLARE_ACCOUNT_ID=...
#   isoform config set domain example.com
#   isoform config set runnerToken --secret
#   isoform up
#   isoform destroy
name: doks

config:
  domain: {type: string}
  region: {type: string, default: nyc1}
  gitlabUrl: {type: string, default: "https://gitlab.com"}
  runnerToken: {type: string, secret: true}

clusters:
  main: {kubeconfig: "${doks.kubeconfig}"}

lookups:
  zone: {type: "cloudflare:Zone", properties: {name: "${config.domain}"}}

resources:
  doks:
    type: digitalocean:KubernetesCluster
    properties:
      name: doks-${stack.slug}
      region: ${config.region}
      version: latest
      node_pools:
        - {name: pool, size: s-4vcpu-8gb, auto_scale: true, min_nodes: 2, max_nodes: 4}

  nginx: {type: "kubernetes:v1/Namespace"}
  gitlab: {type: "kubernetes:v1/Namespace"}
  edge: {type: "kubernetes:v1/Namespace"}

  ingress:
    type: helm:Release
    properties:
      chart: ingress-nginx
      repo: https://kubernetes.github.io/ingress-nginx
      version: 4.15.1
      namespace: ${nginx.metadata.name}
      values: {fullnameOverride: ingress}

  runner:
    type: helm:Release
    properties:
      chart: gitlab-runner
      repo: https://charts.gitlab.io
      version: 0.86.0
      namespace: ${gitlab.metadata.name}
      values:
        gitlabUrl: ${config.gitlabUrl}
        runnerToken: ${config.runnerToken}
        rbac: {create: true}
        serviceAccount: {create: true}

  tunnel:
    type: cloudflare:Tunnel
    properties: {name: "doks-${stack.slug}"}

  routes:
    type: cloudflare:TunnelConfig
    properties:
      tunnel_id: ${tunnel.id}
      config:
        ingress:
          - hostname: app.${config.domain}
            service: http://ingress-controller.${nginx.metadata.name}:80
          - service: http_status:404

  token:
    type: kubernetes:v1/Secret
    properties:
      metadata: {namespace: "${edge.metadata.name}"}
      stringData: {TUNNEL_TOKEN: "${tunnel.token}"}

  cloudflared:
    type: kubernetes:apps/v1/Deployment
    properties:
      metadata: {namespace: "${edge.metadata.name}"}
      spec:
        replicas: 2
        selector: {matchLabels: {app: cloudflared}}
        template:
          metadata: {labels: {app: cloudflared}}
          spec:
            containers:
              - name: cloudflared
                image: cloudflare/cloudflared:2025.11.1
                args: [tunnel, --no-autoupdate, --metrics, "0.0.0.0:2000", run]
                envFrom: [{secretRef: {name: "${token.metadata.name}"}}]
                readinessProbe: {httpGet: {path: /ready, port: 2000}}
    options: {dependsOn: [routes]}

  # Reaches the ingress controller through the tunnel.
  app:
    type: cloudflare:DnsRecord
    properties:
      {zone_id: "${zone.id}", name: app, type: CNAME, content: "${tunnel.hostname}", proxied: true}
    options: {dependsOn: [cloudflared]}

  # Reaches it through its load balancer.
  direct:
    type: cloudflare:DnsRecord
    properties:
      zone_id: ${zone.id}
      name: direct
      type: A
      content: ${ingress.objects['Service/ingress-controller'].status.loadBalancer.ingress[0].ip}

outputs:
  throughTunnel: https://${app.fqdn}
  throughLoadBalancer: http://${direct.fqdn}
