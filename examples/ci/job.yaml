# Runs `isoform up` inside the cluster, with the state in Secrets of the same namespace.
#
#   kubectl create secret generic isoform --from-literal passphrase="$ISOFORM_PASSPHRASE"
#   kubectl create configmap isoform-stack --from-file Isoform.yaml
#   kubectl apply --filename job.yaml
apiVersion: v1
kind: ServiceAccount
metadata: {name: isoform}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: isoform}
rules:
  # The state.
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, create, delete]}
  # What the stack deploys.
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, list, watch, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: isoform}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: isoform}
subjects: [{kind: ServiceAccount, name: isoform}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: isoform-up}
spec:
  # A pod that is evicted or killed is simply run again.
  backoffLimit: 3
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      serviceAccountName: isoform
      restartPolicy: Never
      terminationGracePeriodSeconds: 60
      containers:
        - name: isoform
          image: registry.example.com/tools/isoform # your own image
          command: [isoform, -C, /stack, up, --yes, --lock-timeout, 15m, --timeout, 45m]
          env:
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - {name: ISOFORM_BACKEND, value: "kubernetes://$(NAMESPACE)"}
            - {name: ISOFORM_CACHE_DIR, value: /tmp/cache}
            - name: ISOFORM_PASSPHRASE
              valueFrom: {secretKeyRef: {name: isoform, key: passphrase}}
          volumeMounts:
            - {name: stack, mountPath: /stack, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: stack, configMap: {name: isoform-stack}}
        - {name: tmp, emptyDir: {}}
