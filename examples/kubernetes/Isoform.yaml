# A small web service, on the cluster of your current kubeconfig.
#
#   isoform up
#   isoform config set greeting Bonjour
#   isoform up
#   isoform rollback
#   isoform destroy
name: shop

config:
  greeting: {type: string, default: Hello}
  replicas: {type: integer, default: 2}
  image: {type: string, default: "nginx:1.29-alpine"}

resources:
  shop:
    type: kubernetes:v1/Namespace

  # With no name of its own, it gets a generated one. A change then makes a new ConfigMap, rolls
  # `api` over to it, and deletes the old one only after that has worked.
  content:
    type: kubernetes:v1/ConfigMap
    properties:
      metadata:
        namespace: ${shop.metadata.name}
      data:
        index.html: ${config.greeting} from the shop

  api:
    type: kubernetes:apps/v1/Deployment
    properties:
      metadata:
        name: api
        namespace: ${shop.metadata.name}
      spec:
        replicas: ${config.replicas}
        selector:
          matchLabels: {app: api}
        template:
          metadata:
            labels: {app: api}
          spec:
            containers:
              - name: api
                image: ${config.image}
                readinessProbe:
                  httpGet: {path: /, port: 80}
                volumeMounts:
                  - {name: content, mountPath: /usr/share/nginx/html}
            volumes:
              - name: content
                configMap:
                  name: ${content.metadata.name}
    options: {timeout: 3m}

  # Created only once every pod of `api` is ready.
  service:
    type: kubernetes:v1/Service
    properties:
      metadata:
        name: api
        namespace: ${shop.metadata.name}
      spec:
        selector: ${api.spec.selector.matchLabels}
        ports: [{port: 80}]

outputs:
  url: http://${service.metadata.name}.${shop.metadata.name}.svc
