tests:
  a delete in production is refused:
    type: kubernetes:v1/PersistentVolumeClaim
    stack: production
    action: delete
    expect: fail

  so is that of a DNS record:
    type: cloudflare:DnsRecord
    stack: prod
    action: delete
    expect: fail

  an update in production is not:
    type: kubernetes:apps/v1/Deployment
    stack: production
    old: {spec: {replicas: 2}}
    self: {spec: {replicas: 3}}
    expect: pass

  other stacks may delete:
    type: kubernetes:v1/PersistentVolumeClaim
    stack: feature/login
    action: delete
    expect: pass
