# What the server fills in. `*` stands for any value, and a list's item for each of its items.

# In the pod template of any kind.
pod:
  spec:
    dnsPolicy: ClusterFirst
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: "*"
    terminationGracePeriodSeconds: 30
    containers: &containers
    - terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      resources: {}
      ports: [{protocol: TCP}]
      livenessProbe: &probe
        failureThreshold: 3
        periodSeconds: 10
        successThreshold: 1
        timeoutSeconds: 1
        httpGet: {scheme: HTTP}
      readinessProbe: *probe
      startupProbe: *probe
    initContainers: *containers
    volumes:
    - configMap: {defaultMode: 420}
      secret: {defaultMode: 420}

Deployment:
  spec:
    progressDeadlineSeconds: 600
    revisionHistoryLimit: 10
    strategy:
      type: RollingUpdate
      rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}
    template: &restarting
      spec: {restartPolicy: Always}

DaemonSet:
  spec:
    revisionHistoryLimit: 10
    updateStrategy:
      type: RollingUpdate
      rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    template: *restarting

StatefulSet:
  spec:
    revisionHistoryLimit: 10
    podManagementPolicy: OrderedReady
    persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
    updateStrategy:
      type: RollingUpdate
      rollingUpdate: {partition: 0}
    template: *restarting
    volumeClaimTemplates:
    - status: "*"
      metadata: {creationTimestamp: "*"}
      spec: {volumeMode: Filesystem}

Job:
  spec:
    selector: "*"
    manualSelector: false
    backoffLimit: 6
    completionMode: NonIndexed
    podReplacementPolicy: TerminatingOrFailed
    suspend: false
    template: {metadata: {}}

CronJob:
  spec:
    concurrencyPolicy: Allow
    failedJobsHistoryLimit: 1
    successfulJobsHistoryLimit: 3
    suspend: false
    jobTemplate:
      metadata: {creationTimestamp: "*"}

Pod:
  spec: {nodeName: "*"}

Service:
  spec:
    type: ClusterIP
    clusterIP: "*"
    clusterIPs: "*"
    ipFamilies: "*"
    ipFamilyPolicy: SingleStack
    internalTrafficPolicy: Cluster
    externalTrafficPolicy: Cluster
    allocateLoadBalancerNodePorts: true
    healthCheckNodePort: "*"
    sessionAffinity: None
    ports: [{protocol: TCP}]

PersistentVolumeClaim:
  spec: {volumeMode: Filesystem, volumeName: "*"}

Namespace:
  spec: "*"

Secret:
  type: Opaque

ServiceAccount:
  secrets: "*"
