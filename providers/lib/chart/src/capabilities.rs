use isoform_semver::Version;
use isoform_template::{Field, ListType, Struct, Value};

/// The groups and versions that Helm 3.19 assumes without a cluster, in its order.
const BUILT_IN: [(&str, &str); 22] = [
    ("admissionregistration.k8s.io", "v1 v1alpha1 v1beta1"),
    ("internal.apiserver.k8s.io", "v1alpha1"),
    ("apps", "v1 v1beta1 v1beta2"),
    ("authentication.k8s.io", "v1 v1alpha1 v1beta1"),
    ("authorization.k8s.io", "v1 v1beta1"),
    ("autoscaling", "v1 v2 v2beta1 v2beta2"),
    ("batch", "v1 v1beta1"),
    ("certificates.k8s.io", "v1 v1beta1 v1alpha1"),
    ("coordination.k8s.io", "v1alpha2 v1beta1 v1"),
    ("discovery.k8s.io", "v1 v1beta1"),
    ("events.k8s.io", "v1 v1beta1"),
    ("extensions", "v1beta1"),
    ("flowcontrol.apiserver.k8s.io", "v1 v1beta1 v1beta2 v1beta3"),
    ("networking.k8s.io", "v1 v1beta1"),
    ("node.k8s.io", "v1 v1alpha1 v1beta1"),
    ("policy", "v1 v1beta1"),
    ("rbac.authorization.k8s.io", "v1 v1beta1 v1alpha1"),
    ("resource.k8s.io", "v1 v1beta2 v1beta1 v1alpha3"),
    ("scheduling.k8s.io", "v1alpha1 v1beta1 v1"),
    ("storage.k8s.io", "v1beta1 v1 v1alpha1"),
    ("storagemigration.k8s.io", "v1alpha1"),
    ("apiextensions.k8s.io", "v1beta1 v1"),
];

/// What templates know of the cluster.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Capabilities {
    /// The server's `gitVersion`, such as `v1.34.3-gke.1`.
    pub version: String,
    /// The server's `major`.
    pub major: String,
    /// The server's `minor`, which may end in `+`.
    pub minor: String,
    /// Each `group/version` that is served, and against a cluster each `group/version/Kind`.
    pub api_versions: Vec<String>,
}

impl Capabilities {
    /// What `helm template --kube-version` assumes.
    pub fn offline(kube_version: &str) -> Result<Self, String> {
        let malformed = |_| format!("{kube_version:?} is not a Kubernetes version such as 1.34.3");
        let version = Version::parse(kube_version).map_err(malformed)?;
        let groups = BUILT_IN.iter().flat_map(|(group, versions)| {
            versions.split(' ').map(move |version| format!("{group}/{version}"))
        });
        Ok(Self {
            version: format!("v{version}"),
            major: version.numbers[0].to_string(),
            minor: version.numbers[1].to_string(),
            api_versions: std::iter::once("v1".into()).chain(groups).collect(),
        })
    }

    pub(crate) fn to_value(&self) -> Value {
        let kube = [("Version", &self.version), ("Major", &self.major), ("Minor", &self.minor)];
        let helm = [
            ("Version", "version", "v3.19.0"),
            ("GitCommit", "git_commit", ""),
            ("GitTreeState", "git_tree_state", "clean"),
            ("GoVersion", "go_version", "go1.24"),
        ];
        let kube = kube.map(|(name, text)| Field::new(name, text.as_str()));
        let kube = Struct::new("chartutil.KubeVersion", kube);
        let helm = helm.map(|(name, key, text)| Field { name, key: Some(key), value: text.into() });
        let apis = self.api_versions.iter().map(String::as_str);
        let fields = [
            Field::new("KubeVersion", Struct { text: Some(self.version.clone()), ..kube }),
            Field::new("APIVersions", Value::list(ListType::Versions, apis)),
            Field::new("HelmVersion", Struct::new("version.BuildInfo", helm)),
        ];
        Struct::new("*chartutil.Capabilities", fields).into()
    }
}
