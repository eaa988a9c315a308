//! Objects that pass from one resource of a stack to another, such as from release to release.
//!
//! The engine refuses a stack in which two resources declare one object. So if an object that is
//! to be created belongs to another resource of this stack, that resource has let go of it.

use isoform_sdk::{Json, Result, json};

use crate::apply::Write;
use crate::marks::STACK_LABEL;
use crate::records::{self, HELM_MANAGER};
use crate::refusal::Refusal;
use crate::{Owner, Session, fields};

impl Write<'_> {
    /// Takes the object over if another resource of this stack has it, and says whether one does.
    pub fn take_from_sibling(&self, path: &str, live: &mut Json) -> Result<bool, Refusal> {
        let Some(former) = former_manager(self.session, live)? else { return Ok(false) };
        if !self.dry_run {
            let patch = json!({"metadata": {
                "resourceVersion": live["metadata"]["resourceVersion"],
                "managedFields": inherit(live, &self.session.owner, &former),
            }});
            *live = self.patch(path, "application/merge-patch+json", &patch)?.body;
        }
        Ok(true)
    }
}

/// The field manager of the resource of this stack that has the object, if one does.
fn former_manager(session: &Session, live: &Json) -> Result<Option<String>> {
    let (stack, metadata) = (session.options.owner.as_str(), &live["metadata"]);
    if let Some(label) = metadata["labels"][STACK_LABEL].as_str() {
        return Ok((label == stack).then(|| Owner::stack(session.options).manager));
    }
    let Some((namespace, name)) = records::release_of(live) else { return Ok(None) };
    // A release whose records this account may not list is not this stack's.
    let revisions =
        records::revisions(namespace, name).or_else(|error| match error.indeterminate {
            true => Err(error),
            false => Ok(Vec::new()),
        })?;
    Ok((records::stack_of(&revisions) == Some(stack)).then(|| HELM_MANAGER.into()))
}

/// `managedFields` in which the owner has applied all that `former` wrote, so that its next apply
/// removes what only `former` declared, marks included.
fn inherit(live: &Json, owner: &Owner, former: &str) -> Json {
    let passes = |entry: &&Json| {
        fields::is_own(entry, owner)
            || (entry["manager"] == former && entry["subresource"].is_null())
    };
    let (passing, others): (Vec<_>, Vec<_>) = fields::managers(live).iter().partition(passes);
    let mut own = json!({
        "manager": owner.manager, "operation": "Apply", "apiVersion": live["apiVersion"],
        "fieldsType": "FieldsV1", "fieldsV1": {},
    });
    for entry in passing {
        fields::merge(&mut own["fieldsV1"], &entry["fieldsV1"]);
    }
    others.into_iter().cloned().chain([own]).collect()
}
