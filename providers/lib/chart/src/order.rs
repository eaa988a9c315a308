//! The order in which Helm creates kinds.

const INSTALL: &str = "PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange \
    PodSecurityPolicy PodDisruptionBudget ServiceAccount Secret SecretList ConfigMap StorageClass \
    PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole ClusterRoleList \
    ClusterRoleBinding ClusterRoleBindingList Role RoleList RoleBinding RoleBindingList Service \
    DaemonSet Pod ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet \
    Job CronJob IngressClass Ingress APIService";

/// A sort key: listed kinds in Helm's order, then the others by name.
pub fn install_order(kind: &str) -> (usize, &str) {
    (INSTALL.split(' ').position(|listed| listed == kind).unwrap_or(usize::MAX), kind)
}
