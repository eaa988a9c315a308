# Rules for everything that runs pods, be it a resource, or a member or hook of a release.
#
#   isoform policy test examples/policies
#   isoform up --policy examples/policies
#
# Each rule first finds the pod's spec: a CronJob has it two templates down, a Pod at the top. It goes
# by the kind and not by which keys exist, since a release drops a field that its kind does not have.

x-workloads: &workloads
  - kubernetes:v1/Pod
  - kubernetes:v1/ReplicationController
  - kubernetes:apps/*/DaemonSet
  - kubernetes:apps/*/Deployment
  - kubernetes:apps/*/ReplicaSet
  - kubernetes:apps/*/StatefulSet
  - kubernetes:batch/*/CronJob
  - kubernetes:batch/*/Job

policies:
  # A tag follows the last slash, so the port in registry:5000/app is none.
  pinned-images:
    for: *workloads
    require: >-
      ${cel.bind(pod, self.kind == 'Pod' ? self.spec :
          self.kind == 'CronJob' ? self.spec.jobTemplate.spec.template.spec : self.spec.template.spec,
        (pod.containers + pod.?initContainers.or([]) + pod.?ephemeralContainers.or([])).all(c,
          c.image.contains('@sha256:') || c.image.matches(':[^/:]+$') && !c.image.endsWith(':latest')))}
    message: Pin the image to a digest, or to a tag other than latest.

  # Ephemeral containers cannot have limits.
  resource-limits:
    for: *workloads
    require: >-
      ${cel.bind(pod, self.kind == 'Pod' ? self.spec :
          self.kind == 'CronJob' ? self.spec.jobTemplate.spec.template.spec : self.spec.template.spec,
        (pod.containers + pod.?initContainers.or([])).all(c,
          c.?resources.limits.cpu != null && c.?resources.limits.memory != null))}
    message: Give each container limits for cpu and memory.

  no-privileged-pods:
    for: *workloads
    require: >-
      ${cel.bind(pod, self.kind == 'Pod' ? self.spec :
          self.kind == 'CronJob' ? self.spec.jobTemplate.spec.template.spec : self.spec.template.spec,
        (pod.containers + pod.?initContainers.or([]) + pod.?ephemeralContainers.or([])).all(c,
          c.?securityContext.privileged != true)
        && pod.?hostNetwork != true && pod.?hostPID != true && pod.?hostIPC != true)}
    message: Run without privileges, and outside the node's namespaces.
