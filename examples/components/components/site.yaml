description: Serves one page inside the cluster.

inputs:
  name: {type: string}
  namespace: {type: string}
  page: {type: string}
  replicas: {type: integer, default: 1}

variables:
  labels:
    app: ${inputs.name}
  metadata:
    name: ${inputs.name}
    namespace: ${inputs.namespace}

resources:
  content:
    type: kubernetes:v1/ConfigMap
    properties:
      metadata:
        namespace: ${inputs.namespace}
      data:
        index.html: ${inputs.page}

  deployment:
    type: kubernetes:apps/v1/Deployment
    properties:
      metadata: ${vars.metadata}
      spec:
        replicas: ${inputs.replicas}
        selector:
          matchLabels: ${vars.labels}
        template:
          metadata:
            labels: ${vars.labels}
          spec:
            containers:
              - name: web
                image: nginx:1.29-alpine
                volumeMounts:
                  - {name: content, mountPath: /usr/share/nginx/html}
            volumes:
              - name: content
                configMap:
                  name: ${content.metadata.name}

  service:
    type: kubernetes:v1/Service
    properties:
      metadata: ${vars.metadata}
      spec:
        selector: ${deployment.spec.selector.matchLabels}
        ports: [{port: 80}]

outputs:
  url: http://${service.metadata.name}.${service.metadata.namespace}.svc
