//! Creating or updating one object, whichever it takes.

use std::borrow::Cow;

use isoform_sdk::{Json, Options, Result};

use super::{Update, Write, adoption, autoscaling};
use crate::api::{self, ApiResource, Context, WriteError, WriteResult};
use crate::object::{Meta, Object, Owner, Reference, Tracked};

/// How often a write is tried anew after losing a race.
const ATTEMPTS: usize = 8;

/// Creates or updates the object. `live` is the object if the caller has just read it, and is left
/// as the last attempt found it.
pub fn upsert(write: &Write, served: &ApiResource, live: &mut Option<Json>) -> WriteResult {
    let reference = write.object.reference();
    let mut exists = write.old.is_some_and(Tracked::is_written);
    for attempt in 0..ATTEMPTS {
        if attempt > 0 || live.is_none() {
            *live = if exists { served.get(&reference)? } else { None };
        }
        let result = match live {
            Some(live) => update(write, served, Cow::Borrowed(live)),
            None => write.create(served),
        };
        match result {
            Err(WriteError::Modified) => exists = true,
            Err(WriteError::Conflicts(_)) if live.is_none() => exists = true,
            // Without a dry run, only a read tells whether the name is taken.
            Err(failure) if !exists && failure.is_excused(write.context.options) => exists = true,
            Err(WriteError::NoNamespace)
                if ensure_namespace(write.context.options, &reference.namespace)? => {}
            result => return result,
        }
    }
    Err(WriteError::Modified)
}

fn update(write: &Write, served: &ApiResource, mut live: Cow<Json>) -> WriteResult {
    let reference = write.object.reference();
    if live.is_terminating() {
        return Err(WriteError::Blocked(format!("an earlier {reference} is still being deleted")));
    }
    adoption::claim(write, served, &mut live)?;
    if write.old.is_some_and(Tracked::is_written) && live.managed_fields().is_empty() {
        // The first apply gives all fields to a predecessor, and so shows how they merge.
        let mut nothing = Reference { namespace: String::new(), ..live.reference() }.manifest();
        let dry_run = Write { dry_run: true, ..*write };
        if let Ok(reply) = dry_run.apply(&served.path(&reference), &mut nothing, false) {
            live.to_mut()["metadata"]["managedFields"] = reply.body.managed_fields().into();
        }
    }
    Update::new(write, served, &live).send().map_err(|why| autoscaling::explain(write, &live, why))
}

/// The object as a write would leave it; none if the cluster cannot or will not say.
pub fn dry_run(context: &Context, object: &Object, old: Option<&Tracked>) -> Result<Option<Json>> {
    let Some(served) = ApiResource::find(&object.reference())? else { return Ok(None) };
    match upsert(&Write::dry_run(context, object, old), &served, &mut None) {
        Ok(reply) => Ok(Some(reply.body)),
        Err(error @ (WriteError::Malformed(_) | WriteError::Invalid(_))) => {
            Err(object.locate_all(error.into_error(&object.reference())))
        }
        Err(_) => Ok(None),
    }
}

/// Creates the namespace if some step of the run has promised to, and says whether one has.
///
/// That step may have to wait for this one, as a release with `createNamespace` does for a Secret
/// that its pods read. The stack's mark lets a chart that has the namespace too take it over.
pub fn ensure_namespace(options: &Options, name: &str) -> Result<bool> {
    if !options.ensure.contains(&format!("Namespace/{name}")) {
        return Ok(false);
    }
    let body = Owner::stack(options).mark(Reference::new("v1", "Namespace", "", name).manifest());
    let reply = api::send_idempotent("POST", "/api/v1/namespaces?fieldManager=isoform", &body)?;
    if reply.status != 409 {
        let what = format!("cannot create the namespace `{name}`");
        reply.into_body().map_err(|error| error.context(&what))?;
    }
    Ok(true)
}
