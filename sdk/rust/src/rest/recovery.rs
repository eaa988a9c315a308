//! Finding the object of a POST whose reply was lost, and recording its id.

use super::client::unless_gone;
use super::error::Cause;
use super::field::Flag;
use super::job::{ADDRESS, PREEXISTING, RECOVERED, UNSEEN_SINCE};
use super::route::{ID, is_valid_key};
use super::{Error, Job, Marker, Result, items, plain, take};
use crate::Json;
use crate::host::system;

/// The field that carries the marker, if one does.
pub(super) fn marker(job: &Job) -> Option<&'static str> {
    match job.resource.marker {
        Marker::Tag(field) | Marker::Name(field) => Some(field),
        Marker::Note(field) if job.inputs[field].is_null() => Some(field),
        _ => None,
    }
}

/// The name that an object has until its id is recorded, under [`Marker::Name`].
pub(super) fn marked_name(job: &Job, field: &str) -> Json {
    format!("{} {}", plain(&job.inputs[field]), job.mark()).into()
}

/// The objects that this resource's POST may have made.
fn candidates(job: &mut Job, marked: bool) -> Result<Vec<Json>> {
    let search = |job: &mut Job| unless_gone(job.search()).map(Option::unwrap_or_default);
    if let (Marker::Name(field), true) = (job.resource.marker, marked) {
        let name = marked_name(job, field);
        let declared = std::mem::replace(&mut job.inputs[field], name);
        let found = search(job);
        job.inputs[field] = declared;
        return found;
    }
    let mut found = search(job)?;
    found.retain(|object| match marked {
        true => job.bears_token(object),
        false => !items(&job.private[PREEXISTING]).contains(&object[job.resource.id_field]),
    });
    Ok(found)
}

/// Whether an unmarked object is ours: no other can have its identity, and it is as it was sent.
fn is_proven(job: &mut Job, object: &Json) -> Result<bool> {
    let shown = job.view(object)?;
    let mut sent = job.resource.fields().filter(|field| {
        field.is_readable() && !field.is(Flag::BySteps) && !job.inputs[field.name].is_null()
    });
    Ok((job.resource.unique || job.resource.identity_is_proof)
        && sent.all(|field| field.agrees(&job.inputs[field.name], &shown[field.name])))
}

/// The object that this resource's POST made, if it made one. Fails where only the user can tell.
pub(super) fn find_created(job: &mut Job) -> Result<Option<Json>> {
    let marked = marker(job).is_some() && job.private.get(PREEXISTING).is_none();
    let mut found = candidates(job, marked)?;
    let doubt = match found.as_slice() {
        [] => None,
        [only] if marked || is_proven(job, only)? => None,
        [_] => Some("this may be the one that was created, or somebody else's"),
        _ => Some("any of these may be the one that was created"),
    };
    if let Some(doubt) = doubt {
        let ids: Vec<_> =
            found.iter().map(|object| plain(&object[job.resource.id_field])).collect();
        let address = job.private[ADDRESS].as_str().unwrap_or(&job.call.address);
        return Err(Error::new(format!("{doubt}: {}", ids.join(", "))).help(format!(
            "look, and then run one of these:\n  \
             isoform state settle '{address}' --id ID\n  \
             isoform state settle '{address}' --not-created"
        )));
    }
    job.private[RECOVERED] = (!found.is_empty()).into();
    Ok(found.pop())
}

/// Finds the object and records its id.
pub(super) fn recover(job: &mut Job) -> Result<Option<Json>> {
    let object = find_created(job)?;
    object.iter().try_for_each(|object| record_id(job, object))?;
    Ok(object)
}

pub(super) fn record_id(job: &mut Job, object: &Json) -> Result<()> {
    if job.resource.is_key(ID) {
        let id = plain(&object[job.resource.id_field]);
        if !is_valid_key(&id) {
            let error = Error::new("the API's reply gives the new object no id");
            return Err(error.because(Cause::Unsure));
        }
        job.keys[ID] = id.into();
    }
    take(&mut job.private, PREEXISTING);
    take(&mut job.private, ADDRESS);
    if !job.resource.is_done_at_once() {
        job.private[UNSEEN_SINCE] = system::now().into();
    }
    // Whatever else fails now, the id must reach the state. The next read fills in the rest.
    if let Ok(shown) = job.observe(object) {
        job.absorb(&shown);
    }
    Ok(())
}
