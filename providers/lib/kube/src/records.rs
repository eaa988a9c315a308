//! What the Secrets that record a Helm release say of it in their metadata.

use isoform_sdk::{Json, Result};

use crate::marks::STACK_LABEL;
use crate::{api, text};

/// The field manager of the helm CLI, and of releases here.
pub const HELM_MANAGER: &str = "helm";

/// The annotation that says which stack wrote a revision. Unlike a label, Helm does not copy it to
/// the revisions that follow.
pub const HOLDER: &str = "isoform/holder";

/// One revision of a release.
pub struct Revision {
    /// Counted from 1.
    pub number: u32,
    /// Like `deployed` or `pending-upgrade`.
    pub status: String,
    /// The stack that wrote it; empty if none did.
    pub holder: String,
    /// The stack whose label it bears; empty if there is none.
    pub label: String,
}

impl Revision {
    /// Whether someone has begun it and not ended it.
    pub fn is_pending(&self) -> bool {
        self.status.starts_with("pending")
    }

    /// The stack that it says the release belongs to.
    pub fn stack(&self) -> Option<&str> {
        [&self.label, &self.holder].into_iter().find(|id| !id.is_empty()).map(String::as_str)
    }
}

/// The namespace and the name of the release that an object says it is a member of.
pub fn release_of(object: &Json) -> Option<(&str, &str)> {
    let annotations = &object["metadata"]["annotations"];
    let [namespace, name] =
        ["namespace", "name"].map(|key| text(&annotations[format!("meta.helm.sh/release-{key}")]));
    (!namespace.is_empty() && !name.is_empty()).then_some((namespace, name))
}

/// A release's revisions, the oldest first.
pub fn revisions(namespace: &str, name: &str) -> Result<Vec<Revision>> {
    let collection = format!("/api/v1/namespaces/{}/secrets", api::escape(namespace));
    let query = api::label_query([("owner", "helm"), ("name", name)].into_iter());
    let mut all = Vec::<Revision>::new();
    api::list_as(Some(api::METADATA_ONLY), &collection, &query, &mut |secret| {
        let (metadata, labels) = (&secret["metadata"], &secret["metadata"]["labels"]);
        let Ok(number) = text(&labels["version"]).parse() else { return };
        let [status, holder, label] =
            [&labels["status"], &metadata["annotations"][HOLDER], &labels[STACK_LABEL]]
                .map(|field| text(field).to_owned());
        let place = all.partition_point(|other| other.number < number);
        all.insert(place, Revision { number, status, holder, label });
    })?;
    Ok(all)
}

/// The stack that a release belongs to: the last that has marked it since it was installed.
pub fn stack_of(revisions: &[Revision]) -> Option<&str> {
    let standing = revisions.iter().rev().take_while(|own| own.status != "uninstalled");
    standing.filter_map(Revision::stack).next()
}
