//! Deleting what a controller has made and a run waits for.

use isoform_sdk::host::report;
use isoform_sdk::{Json, Result, json};

use super::{ApiResource, send_idempotent};
use crate::object::Meta;

/// Deletes this very object of a built-in kind. A refusal is only a warning: the user can still
/// delete the object while the run waits for it.
pub(crate) fn evict(object: &Json) -> Result<()> {
    if !object.is_terminating() {
        let reference = object.reference();
        let path = ApiResource::built_in(&reference.api_version, &reference.kind).path(&reference);
        let options = json!({"preconditions": {"uid": object.meta("uid")}});
        let reply = send_idempotent("DELETE", &path, &options)?;
        if !reply.is_ok() && !matches!(reply.status, 404 | 409) {
            report::warn(&reply.message());
        }
    }
    Ok(())
}
