//! Whose an object is, by the marks that stacks and Helm releases leave on it.

use isoform_sdk::{Json, Options, Value, path};

use super::Meta;
use crate::stored::stored;
use crate::text;

/// The label that holds the id of a stack's state.
pub const STACK_LABEL: &str = "isoform/owner";

/// The field manager of the helm CLI, and of releases here.
pub const HELM_MANAGER: &str = "helm";

/// The annotation that names the Helm release which an object is in.
pub const RELEASE_NAME: &str = "meta.helm.sh/release-name";

/// The server's name for whoever wrote an object before its fields had managers.
pub const PREDECESSOR: &str = "before-first-apply";

/// The field manager, and the marks that tell its objects from other people's.
#[derive(Clone, Debug, Default)]
pub struct Owner {
    /// The name in `managedFields`.
    pub manager: String,
    /// Labels added to each object. They also narrow list calls.
    pub labels: Vec<(String, String)>,
    /// Annotations added to each object.
    pub annotations: Vec<(String, String)>,
    /// Whether a field that the kind's schema lacks is left out with a warning, as by Helm 3.
    pub drops_unknown_fields: bool,
}

impl Owner {
    /// The owner of what a stack declares directly.
    pub fn stack(options: &Options) -> Self {
        let labels = vec![(STACK_LABEL.to_owned(), options.owner.clone())];
        Self { manager: "isoform".into(), labels, ..Self::default() }
    }

    /// Each mark: the field of `metadata` that holds it, its key and its value.
    pub(crate) fn marks(&self) -> impl Iterator<Item = (&'static str, &str, &str)> {
        let fields = [("labels", &self.labels), ("annotations", &self.annotations)].into_iter();
        fields.flat_map(|(field, marks)| marks.iter().map(move |(k, v)| (field, &**k, &**v)))
    }

    /// The manifest with the marks.
    pub fn mark(&self, manifest: Json) -> Json {
        let mut marked = Value::from(manifest);
        for (field, key, value) in self.marks() {
            marked.set(&path::pointer(&format!("/metadata/{field}"), key), Json::from(value));
        }
        marked.json
    }

    /// Whether the live object bears every mark. An owner with no marks owns everything.
    pub fn owns(&self, live: &Json) -> bool {
        self.marks().all(|(field, key, value)| live.meta(field)[key] == value)
    }

    /// Whether the live object is the one recorded with `uid`, or else bears the marks.
    pub(crate) fn recognises(&self, live: &Json, uid: &str) -> bool {
        (!uid.is_empty() && live.meta("uid") == uid) || self.owns(live)
    }

    /// Whether fields are taken from this manager unasked: it stands for an edit by hand, or for
    /// this owner's own writes of another sort.
    pub(crate) fn overrides(&self, manager: &str) -> bool {
        // Flux, Terraform and Pulumi embed Helm, and write a release under names of their own.
        let embeds_helm = manager.contains("helm") || manager.starts_with("pulumi");
        (self.manager == HELM_MANAGER && embeds_helm)
            || manager == self.manager
            || manager == PREDECESSOR
            || manager.starts_with("kubectl")
    }
}

/// The namespace, which may be empty, and the name of the release that an object says it is in.
pub fn release_of(object: &Json) -> Option<(&str, &str)> {
    let name = text(object.annotation(RELEASE_NAME));
    (!name.is_empty()).then(|| (text(object.annotation("meta.helm.sh/release-namespace")), name))
}

/// The stack and the release that an object names; either may be empty.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    pub stack: String,
    /// `NAMESPACE/NAME`.
    pub release: String,
}

stored!(Marks: stack, release);

impl Marks {
    pub fn of(object: &Json) -> Self {
        let release = release_of(object).map(|(namespace, name)| format!("{namespace}/{name}"));
        Self { stack: text(object.label(STACK_LABEL)).into(), release: release.unwrap_or_default() }
    }
}
