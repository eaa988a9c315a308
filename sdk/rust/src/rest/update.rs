//! The PUT or PATCH of an update.

use super::client::object_at;
use super::field::Flag;
use super::{Job, Marker, Result, Update, items};
use crate::{Json, json};

/// Sends the fields that a PUT or PATCH covers, if any has changed since `before` or differs
/// from the live object. Returns the object as it is then, if that is known.
pub(super) fn send(job: &mut Job, before: &Json) -> Result<Option<Json>> {
    if let Some(write) = job.resource.write {
        return write(job).map(|()| None);
    }
    let (live, put) = (job.live.clone(), job.resource.update == Update::Put);
    let shown = job.view(&live)?;
    let (mut body, mut needed) = (json!({}), live.is_null());
    for field in job.resource.fields() {
        let apart = field.is_any(&[Flag::Replaces, Flag::BySteps, Flag::Local, Flag::Derived]);
        if apart && !field.is(Flag::AlwaysSent) {
            continue;
        }
        let name = field.name;
        let is_kept = apart || field.is(Flag::Sticky);
        let (wanted, had) =
            (job.wanted(name), if is_kept { &Json::Null } else { &job.previous[name] });
        let changed = match field.is(Flag::Unread) {
            true => before[name] != job.inputs[name] && (put || !wanted.is_null()),
            false if wanted.is_null() => put && !had.is_null(),
            // The second test sees a part that is no longer declared, and so is to be reset.
            false => {
                !field.agrees(&wanted, &shown[name])
                    || put && !had.is_null() && !field.agrees(had, &wanted)
                    || field.has_unread_part() && !field.is_same(&before[name], &job.inputs[name])
            }
        };
        needed |= changed && !apart;
        let current = if shown[name] == "" { Json::Null } else { field.project(&shown[name]) };
        let value = field.merge(had, &job.inputs[name], &current);
        if !value.is_null() && (put || changed || field.is(Flag::AlwaysSent)) {
            body[field.name] = value;
        }
    }
    needed |= add_marks(job, &shown, &mut body);
    if !needed || job.resource.update == Update::None {
        return Ok(Some(live));
    }
    (job.resource.body)(job, &mut body)?;
    let reply = job.send(if put { "PUT" } else { "PATCH" }, "", &body)?;
    Ok(object_at(reply, job.resource.one).ok())
}

/// Keeps an update from wiping the object's marks. Returns whether it must be sent to change them.
fn add_marks(job: &Job, shown: &Json, body: &mut Json) -> bool {
    let (Marker::Tag(name) | Marker::Note(name)) = job.resource.marker else { return false };
    let (mut marks, changes) = (job.wanted_marks(), job.ownership().former_owner().is_some());
    let is_sent = changes || job.resource.update == Update::Put || body.get(name).is_some();
    let by_steps = job.resource.field(name).is_some_and(|field| field.is(Flag::BySteps));
    if marks.is_empty() || by_steps || !is_sent {
        return false;
    }
    if matches!(job.resource.marker, Marker::Tag(_)) {
        marks.extend_from_slice(items(body.get(name).unwrap_or(&shown[name])));
        body[name] = marks.into();
    } else if job.inputs[name].is_null() {
        body[name] = marks.swap_remove(0);
    }
    changes
}
