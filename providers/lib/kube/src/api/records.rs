//! What the Secrets that record a Helm release say of it in their metadata.

use isoform_sdk::Result;

use super::{ApiResource, label_query};
use crate::object::{Meta, STACK_LABEL};
use crate::text;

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

/// A release's revisions, the oldest first.
pub fn revisions(namespace: &str, name: &str) -> Result<Vec<Revision>> {
    let query = label_query([("owner", "helm"), ("name", name)].into_iter());
    let mut all = Vec::<Revision>::new();
    if namespace.is_empty() {
        return Ok(all);
    }
    ApiResource::built_in("v1", "Secret").for_each_metadata(namespace, &query, &mut |secret| {
        let Ok(number) = text(secret.label("version")).parse() else { return };
        let fields = [secret.label("status"), secret.annotation(HOLDER), secret.label(STACK_LABEL)];
        let [status, holder, label] = fields.map(|field| text(field).to_owned());
        let place = all.partition_point(|other| other.number < number);
        all.insert(place, Revision { number, status, holder, label });
    })?;
    Ok(all)
}

/// The stack that a release belongs to: the last that has marked it since it was installed.
pub fn stack_of(revisions: &[Revision]) -> Option<&str> {
    let installed = revisions.iter().rev().take_while(|own| own.status != "uninstalled");
    installed.filter_map(Revision::stack).next()
}
