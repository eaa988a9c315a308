//! API paths of the kinds that tests look at.

/// An API's path, and the plurals that it serves in a namespace and for the whole cluster.
const APIS: &[(&str, &[&str], &[&str])] = &[
    (
        "/api/v1",
        &[
            "configmaps",
            "events",
            "persistentvolumeclaims",
            "pods",
            "secrets",
            "serviceaccounts",
            "services",
        ],
        &["namespaces", "nodes", "persistentvolumes"],
    ),
    ("/apis/apps/v1", &["daemonsets", "deployments", "replicasets", "statefulsets"], &[]),
    ("/apis/batch/v1", &["cronjobs", "jobs"], &[]),
    ("/apis/networking.k8s.io/v1", &["ingresses", "networkpolicies"], &["ingressclasses"]),
    (
        "/apis/rbac.authorization.k8s.io/v1",
        &["rolebindings", "roles"],
        &["clusterrolebindings", "clusterroles"],
    ),
    ("/apis/apiextensions.k8s.io/v1", &[], &["customresourcedefinitions"]),
    (
        "/apis/admissionregistration.k8s.io/v1",
        &[],
        &["mutatingwebhookconfigurations", "validatingwebhookconfigurations"],
    ),
    ("/apis/storage.k8s.io/v1", &[], &["storageclasses"]),
];

/// The collection of `resource`: a plural from above, or `GROUP/VERSION/PLURAL` in a namespace.
#[track_caller]
pub(crate) fn collection(resource: &str, namespace: &str) -> String {
    if let Some((api, plural)) = resource.rsplit_once('/') {
        return format!("/apis/{api}/namespaces/{namespace}/{plural}");
    }
    for (api, namespaced, cluster_wide) in APIS {
        if namespaced.contains(&resource) {
            return format!("{api}/namespaces/{namespace}/{resource}");
        } else if cluster_wide.contains(&resource) {
            return format!("{api}/{resource}");
        }
    }
    panic!("write {resource} as GROUP/VERSION/PLURAL, or add it to {}", file!())
}
