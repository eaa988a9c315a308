# A web service, on the cluster of your current kubeconfig.
name: "PROJECT"

# Change these with `isoform config set`; each stack has values of its own.
config:
  greeting: {type: string, default: Hello}
  replicas: {type: integer, default: 2}

variables:
  labels: {app: web}

resources:
  space:
    type: kubernetes:v1/Namespace
    properties:
      metadata:
        name: PROJECT-${stack.slug}

  # It has no name, so it gets a generated one. A change makes a new ConfigMap, rolls `web` over
  # to it, and deletes the old one only once that has worked.
  content:
    type: kubernetes:v1/ConfigMap
    properties:
      metadata:
        namespace: ${space.metadata.name}
      data:
        index.html: ${config.greeting} from ${stack.name}

  web:
    type: kubernetes:apps/v1/Deployment
    properties:
      metadata:
        name: web
        namespace: ${space.metadata.name}
      spec:
        replicas: ${config.replicas}
        selector:
          matchLabels: ${vars.labels}
        template:
          metadata:
            labels: ${vars.labels}
          spec:
            containers:
              - name: web
                image: nginx:1.29-alpine
                readinessProbe:
                  httpGet: {path: /, port: 80}
                volumeMounts:
                  - {name: content, mountPath: /usr/share/nginx/html}
            volumes:
              - name: content
                configMap:
                  name: ${content.metadata.name}

  service:
    type: kubernetes:v1/Service
    properties:
      metadata:
        name: web
        namespace: ${space.metadata.name}
      spec:
        selector: ${vars.labels}
        ports: [{port: 80}]

outputs:
  visit: kubectl port-forward -n ${space.metadata.name} service/web 8080:80
