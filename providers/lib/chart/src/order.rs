//! The order in which Helm creates and deletes kinds.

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

/// A sort key: nearly the reverse of [`install_order`], with unlisted kinds still last.
pub fn uninstall_order(kind: &str) -> (usize, &str) {
    let (anchor, after) = match kind {
        "Service" => ("IngressClass", 1),
        "PodDisruptionBudget" => ("ServiceAccount", 1),
        _ => (kind, 0),
    };
    let position = INSTALL.rsplit(' ').position(|listed| listed == anchor);
    (position.map_or(usize::MAX, |position| 2 * position + after), kind)
}
