tests:
  tags and digests pin images:
    policy: pinned-images
    type: kubernetes:apps/v1/Deployment
    self:
      kind: Deployment
      spec:
        template:
          spec:
            containers:
              - {name: tag, image: "shop/api:7"}
              - {name: port, image: "registry.example.com:5000/shop/api:7"}
              - {name: digest, image: "shop/api:latest@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"}
    expect: pass

  latest, no tag and a registry's port do not:
    policy: pinned-images
    type: kubernetes:v1/Pod
    self:
      kind: Pod
      spec:
        containers:
          - {name: latest, image: "shop/api:latest"}
          - {name: pinned, image: "shop/api:7"}
          - {name: untagged, image: nginx}
          - {name: port, image: "registry.example.com:5000/shop/api"}
    expect: fail
    field:
      - spec.containers[name=latest].image
      - spec.containers[name=untagged].image
      - spec.containers[name=port].image

  an init container of a CronJob counts:
    policy: pinned-images
    type: kubernetes:batch/v1/CronJob
    self:
      kind: CronJob
      spec:
        jobTemplate:
          spec:
            template:
              spec:
                initContainers: [{name: fetch, image: busybox}]
                containers: [{name: report, image: "shop/report:7"}]
    expect: fail
    field: spec.jobTemplate.spec.template.spec.initContainers[name=fetch].image

  a template that the kind does not have hides nothing:
    policy: pinned-images
    type: kubernetes:apps/v1/Deployment
    self:
      kind: Deployment
      spec:
        jobTemplate: {spec: {template: {spec: {containers: []}}}}
        template: {spec: {containers: [{name: api, image: "shop/api:latest"}]}}
    expect: fail
    field: spec.template.spec.containers[name=api].image

  what is unpinned can still be deleted:
    policy: pinned-images
    type: kubernetes:v1/Pod
    action: delete
    self: {kind: Pod, spec: {containers: [{name: api, image: nginx}]}}
    expect: skip

  both limits are enough:
    policy: resource-limits
    type: kubernetes:batch/v1/Job
    self:
      kind: Job
      spec:
        template:
          spec:
            containers: [{name: migrate, resources: {limits: {cpu: 1, memory: 1Gi}}}]
    expect: pass

  each missing limit is named:
    policy: resource-limits
    type: kubernetes:apps/v1/StatefulSet
    self:
      kind: StatefulSet
      spec:
        template:
          spec:
            initContainers: [{name: setup, resources: {limits: {cpu: 1}}}]
            containers: [{name: db}]
    expect: fail
    field:
      - spec.template.spec.initContainers[name=setup].resources.limits.memory
      - spec.template.spec.containers[name=db].resources.limits.cpu
      - spec.template.spec.containers[name=db].resources.limits.memory

  a pod is unprivileged unless it says otherwise:
    policy: no-privileged-pods
    type: kubernetes:v1/Pod
    self:
      kind: Pod
      spec:
        containers: [{name: api}, {name: proxy, securityContext: {privileged: false}}]
    expect: pass

  privileges and the node's network are refused:
    policy: no-privileged-pods
    type: kubernetes:apps/v1/DaemonSet
    self:
      kind: DaemonSet
      spec:
        template:
          spec:
            hostNetwork: true
            initContainers: [{name: sysctl, securityContext: {privileged: true}}]
            containers: [{name: agent}]
    expect: fail
    field:
      - spec.template.spec.hostNetwork
      - spec.template.spec.initContainers[name=sysctl].securityContext.privileged

  a Pod has no template to hide behind:
    policy: no-privileged-pods
    type: kubernetes:v1/Pod
    self:
      kind: Pod
      spec:
        template: {spec: {containers: []}}
        containers: [{name: api, securityContext: {privileged: true}}]
    expect: fail
    field: spec.containers[name=api].securityContext.privileged

  a Service runs no pods:
    policy: no-privileged-pods
    type: kubernetes:v1/Service
    self: {kind: Service, spec: {ports: [{port: 80}]}}
    expect: skip
