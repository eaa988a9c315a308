//! Having the cluster try a write as a dry run, and what its objections mean for a plan.

use isoform_sdk::host::cluster::{self, Change};
use isoform_sdk::{Details, Json, Problem, Result};

use crate::Table;
use crate::api::access::NO_DRY_RUN;
use crate::api::{self, ApiResource, WriteError, WriteResult};
use crate::apply::{DRY_RUN_NAME, Write, upsert};
use crate::object::{Meta, Object, Reference};

/// Tries the write as a dry run, as far as what is unknown or missing allows.
/// Returns the object that it would leave, or null if it could not be tried as it is.
pub fn attempt(
    write: &Write,
    live: &mut Option<Json>,
    upcoming: &Table,
    details: &mut Details,
) -> WriteResult<Json> {
    let (old, new) = (write.old, write.object);
    let reference = new.reference();
    if upcoming.contains(&reference.kind_key()) {
        return Ok(Json::Null);
    }
    let served = ApiResource::find(&reference)?.ok_or(WriteError::Unserved)?;
    let is_unplaced = served.namespaced && reference.namespace.is_empty();
    if is_unplaced || (served.namespaced && old.is_none() && lacks_namespace(&reference)) {
        validate_copy(write, &served, Some(api::default_namespace()?), details)?;
        return if is_unplaced { Ok(Json::Null) } else { Err(WriteError::NoNamespace) };
    }
    if !new.manifest.unknown.is_empty() {
        return validate_copy(write, &served, None, details).map(|()| Json::Null);
    }
    if write.context.options.replacing == reference.id() {
        return validate_successor(write, details).map(|()| Json::Null);
    }
    let reply = upsert(write, &served, live)?;
    let warnings = reply.warnings.into_iter().map(|warning| new.locate(Problem::new(warning)));
    details.warnings.extend(warnings);
    Ok(reply.body)
}

/// Turns a dry run's failure into an error, a need or a warning.
pub fn judge(
    new: &Object,
    failure: WriteError,
    upcoming: &Table,
    details: &mut Details,
) -> Result<()> {
    let reference = new.reference();
    let custom = !new.is_built_in();
    let key = match &failure {
        WriteError::NoNamespace => Some(reference.namespace_key()),
        // The run may yet create or change the kind's definition.
        WriteError::Unserved | WriteError::Malformed(_) | WriteError::Invalid(_) if custom => {
            Some(reference.kind_key())
        }
        // These may depend on what the run creates first, or on rights that only it has.
        WriteError::Blocked(why) | WriteError::Denied(why) | WriteError::Unsure(why) => {
            let warning = format!("the cluster did not accept a dry run: {why}");
            details.warnings.push(new.locate(Problem::new(warning)));
            return Ok(());
        }
        _ => None,
    };
    let is_immutable = |problem: &Problem| problem.message.contains("immutable");
    let help = match &failure {
        WriteError::Unserved => {
            api::nearest_kind(&reference).map(|kind| format!("did you mean `{kind}`?"))
        }
        WriteError::Invalid(problems) if problems.iter().any(is_immutable) => {
            Some("undo the change, or make the object anew with `--replace`".into())
        }
        _ => None,
    };
    let mut error = failure.into_error(&reference);
    if let (Some(problem), Some(help)) = (error.problems.first_mut(), help) {
        problem.help = Some(help);
    }
    let error = new.locate_all(error);
    let Some(key) = key else { return Err(error) };
    // One need for each key says enough about a set.
    let repeated = details.needs.last().is_some_and(|(last, _)| *last == key);
    if !upcoming.contains(&key) && !repeated {
        let needs = error.problems.into_iter().map(|problem| (key.clone(), problem));
        details.needs.extend(needs);
    }
    Ok(())
}

/// Asks the host's shared watch, since the server takes its time over a missing namespace.
fn lacks_namespace(reference: &Reference) -> bool {
    let change = cluster::watch("/api/v1/namespaces", &reference.namespace, api::NO_VERSION, 0);
    matches!(change, Ok(Change::Gone(_)))
}

/// Validates an object whose name its predecessor still holds, before that one is deleted.
pub fn validate_successor(write: &Write, details: &mut Details) -> WriteResult<()> {
    let served = ApiResource::find(&write.object.reference())?.ok_or(WriteError::Unserved)?;
    validate_copy(write, &served, None, details)
}

/// Validates a copy under a free name, and in another namespace if one is given.
fn validate_copy(
    write: &Write,
    served: &ApiResource,
    namespace: Option<String>,
    details: &mut Details,
) -> WriteResult<()> {
    let names = ["/metadata/name", "/metadata/namespace"];
    let complete = write.object.manifest.unknown.iter().all(|mark| names.contains(&mark.as_str()));
    let Err(mut failure) = write.try_copy(served, namespace) else { return Ok(()) };
    details.unchecked.extend(failure.is_excused(write.context.options).then(|| NO_DRY_RUN.into()));
    let problems = match &mut failure {
        WriteError::Malformed(problems) => problems,
        WriteError::Invalid(problems) if complete => problems,
        _ => return Ok(()),
    };
    problems.retain(|Problem { message, .. }| {
        let borrowed = ["already allocated", DRY_RUN_NAME, "metadata.name"];
        (complete || message.ends_with("unknown field"))
            && !borrowed.iter().any(|words| message.contains(words))
    });
    if problems.is_empty() { Ok(()) } else { Err(failure) }
}
