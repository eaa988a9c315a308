//! What is known of the built-in kinds without asking a cluster.

use crate::table;

/// A group and a kind, like `("apps", "Deployment")`.
pub type GroupKind<'a> = (&'a str, &'a str);

/// The group and kind of a CustomResourceDefinition.
pub const CRD: GroupKind = ("apiextensions.k8s.io", "CustomResourceDefinition");

/// The group and kind of a PersistentVolumeClaim.
pub const CLAIM: GroupKind = ("", "PersistentVolumeClaim");

/// The groups that end in `.k8s.io` and are served by the API server itself.
const BUILT_IN_GROUPS: &str = "admissionregistration apiextensions apiregistration authentication \
    authorization certificates coordination discovery events flowcontrol.apiserver \
    internal.apiserver networking node rbac.authorization resource scheduling storage \
    storagemigration";

const CLUSTER_WIDE: &str = "APIService CSIDriver CSINode CertificateSigningRequest ClusterRole \
    ClusterRoleBinding ClusterTrustBundle CustomResourceDefinition DeviceClass FlowSchema \
    IPAddress IngressClass MutatingAdmissionPolicy MutatingAdmissionPolicyBinding \
    MutatingWebhookConfiguration Namespace Node PersistentVolume PriorityClass \
    PriorityLevelConfiguration ResourceSlice RuntimeClass ServiceCIDR StorageClass \
    ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration \
    VolumeAttachment VolumeAttributesClass";

/// Kinds in the order of creation, in tiers that are deleted last to first, each awaited.
const ORDER: [&str; 4] = [
    "Namespace CustomResourceDefinition",
    "PriorityClass RuntimeClass NetworkPolicy ResourceQuota LimitRange PodDisruptionBudget \
     ServiceAccount Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim \
     ClusterRole ClusterRoleBinding Role RoleBinding",
    "Service DaemonSet Pod ReplicationController ReplicaSet Deployment StatefulSet Job CronJob \
     HorizontalPodAutoscaler",
    "IngressClass Ingress APIService MutatingWebhookConfiguration ValidatingWebhookConfiguration",
];

fn position(list: &str, word: &str) -> Option<usize> {
    list.split(' ').position(|own| own == word)
}

/// The group in an `apiVersion`; empty for the core group.
pub(crate) fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// Whether the API server serves this group without a CRD or an APIService.
pub fn is_built_in(group: &str) -> bool {
    let short = group.strip_suffix(".k8s.io");
    !group.contains('.') || short.is_some_and(|short| position(BUILT_IN_GROUPS, short).is_some())
}

/// Whether a kind lives in namespaces, if it is built in.
pub fn is_namespaced((group, kind): GroupKind) -> Option<bool> {
    is_built_in(group).then(|| position(CLUSTER_WIDE, kind).is_none())
}

/// Sorts objects so that each follows what it may need. Custom resources come last, so that
/// their operator's webhooks see them.
pub fn in_order<T>(objects: Vec<T>, kind: fn(&T) -> GroupKind<'_>) -> Vec<T> {
    table::sorted(objects, |object| {
        let (tier, position) = rank(kind(object));
        format!("{tier}{position:02}")
    })
}

/// The kind's tier in the order of creation, and its place in that tier.
pub(crate) fn rank((group, kind): GroupKind) -> (usize, usize) {
    let place = |(tier, kinds): (usize, &&str)| Some((tier, position(kinds, kind)?));
    let listed = ORDER.iter().enumerate().find_map(place);
    listed.filter(|_| is_built_in(group)).unwrap_or((ORDER.len(), 0))
}

/// The pointer to the part that has a pod's `metadata` and `spec`.
pub fn pod_template(kind: GroupKind) -> Option<&'static str> {
    match kind {
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
        | ("batch", "Job")
        | ("", "ReplicationController") => Some("/spec/template"),
        ("batch", "CronJob") => Some("/spec/jobTemplate/spec/template"),
        ("", "Pod") => Some(""),
        _ => None,
    }
}

/// Whether a change of the pod template replaces the running pods.
pub fn rolls_out(kind: GroupKind) -> bool {
    matches!(kind, ("apps", "Deployment" | "StatefulSet" | "DaemonSet"))
}

/// Whether it is a ConfigMap or a Secret.
pub fn holds_config(kind: GroupKind) -> bool {
    matches!(kind, ("", "ConfigMap" | "Secret"))
}

/// Whether deleting one can lose data that the stack cannot bring back.
pub fn holds_data(kind: GroupKind) -> bool {
    matches!(kind, ("", "Namespace" | "PersistentVolumeClaim" | "PersistentVolume") | CRD)
        || is_snapshot(kind)
}

/// Whether it is a snapshot of volumes, or the content of one.
pub fn is_snapshot((group, kind): GroupKind) -> bool {
    matches!(group, "snapshot.storage.k8s.io" | "groupsnapshot.storage.k8s.io")
        && !kind.ends_with("Class")
}

/// Whether Kubernetes puts an object of this kind and name in every namespace.
pub fn comes_with_namespace(kind: &str, name: &str) -> bool {
    matches!((kind, name), ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt"))
}

/// The longest name that works.
pub fn longest_name(kind: GroupKind) -> usize {
    match kind {
        ("", "Namespace" | "Service") | ("batch", "Job") => 63,
        // Their controllers add 11 characters and put the result in a label.
        ("batch", "CronJob") | ("apps", "StatefulSet") => 52,
        _ => 253,
    }
}
