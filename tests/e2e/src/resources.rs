//! API paths of the kinds that tests look at.

/// The collection of `resource`: a plural from below, or `GROUP/VERSION/PLURAL` in a namespace.
#[track_caller]
pub(crate) fn collection(resource: &str, namespace: &str) -> String {
    if let Some((api, plural)) = resource.rsplit_once('/') {
        return format!("/apis/{api}/namespaces/{namespace}/{plural}");
    }
    let (api, is_namespaced) = match resource {
        "configmaps" | "events" | "pods" | "secrets" | "services" => ("api/v1", true),
        "persistentvolumeclaims" | "serviceaccounts" => ("api/v1", true),
        "namespaces" | "persistentvolumes" => ("api/v1", false),
        "deployments" | "replicasets" | "statefulsets" => ("apis/apps/v1", true),
        "jobs" => ("apis/batch/v1", true),
        "networkpolicies" => ("apis/networking.k8s.io/v1", true),
        "roles" => ("apis/rbac.authorization.k8s.io/v1", true),
        "clusterroles" => ("apis/rbac.authorization.k8s.io/v1", false),
        "customresourcedefinitions" => ("apis/apiextensions.k8s.io/v1", false),
        "validatingwebhookconfigurations" => ("apis/admissionregistration.k8s.io/v1", false),
        _ => panic!("write {resource} as GROUP/VERSION/PLURAL, or add it to {}", file!()),
    };
    let scope = if is_namespaced { format!("/namespaces/{namespace}") } else { String::new() };
    format!("/{api}{scope}/{resource}")
}
