//! Who writes, and under which options.

use isoform_sdk::host::system;
use isoform_sdk::{Json, Options};

use crate::marks::STACK_LABEL;
use crate::records::HELM_MANAGER;
use crate::text;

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

    /// Whether the live object bears every mark. An owner with no marks owns everything.
    pub fn owns(&self, live: &Json) -> bool {
        self.marks().all(|(field, key, value)| live["metadata"][field][key] == value)
    }

    /// Whether the live object is the one recorded with `uid`, or else bears the marks.
    pub(crate) fn recognises(&self, live: &Json, uid: &str) -> bool {
        (!uid.is_empty() && text(&live["metadata"]["uid"]) == uid) || self.owns(live)
    }

    /// Whether fields are taken from this manager unasked: it stands for an edit by hand, or for
    /// this owner's own writes of another sort.
    pub(crate) fn overrides(&self, manager: &str) -> bool {
        // Flux, Terraform and Pulumi embed Helm, and write a release under names of their own.
        let embeds_helm = manager.contains("helm") || manager.starts_with("pulumi");
        (self.manager == HELM_MANAGER && embeds_helm)
            || manager == self.manager
            || manager.starts_with("kubectl")
            || manager == "before-first-apply"
    }
}

/// One call's dealings with the cluster.
pub struct Session<'a> {
    /// Who writes.
    pub owner: Owner,
    /// The call's options.
    pub options: &'a Options,
    deadline: u64,
}

impl<'a> Session<'a> {
    /// Starts the call's time budget.
    pub fn new(owner: Owner, options: &'a Options) -> Self {
        Self { owner, options, deadline: system::now() + options.budget_ms }
    }

    /// How long the call may still block, up to `most` milliseconds.
    pub(crate) fn patience(&self, most: u32) -> u32 {
        let left =
            if self.options.last_chance { 0 } else { self.deadline.saturating_sub(system::now()) };
        left.min(most.into()) as u32
    }
}
