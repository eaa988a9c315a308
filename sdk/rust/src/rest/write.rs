//! Updates, deletes, and the polling that carries any write to its end.

use super::cursor::{Cursor, Phase};
use super::error::Cause;
use super::job::{PREVIOUS, UNSEEN_SINCE};
use super::recovery::{marked_name, recover};
use super::update::send;
use super::{Error, Job, Marker, Result, Step, create, marks, reset, take};
use crate::host::{report, system};
use crate::{Json, Outcome, Value};

/// How many polls in a row may fail for a passing reason.
const MOST_FAILURES: u64 = 5;
/// How many polls, about two minutes' worth, a new object may take to become readable.
const MOST_UNSEEN: u64 = 18;
const FIRST_PAUSE_MS: u64 = 100;
const LONGEST_PAUSE_MS: u64 = 10_000;

pub(super) fn update(mut job: Job, inputs: Value) -> Result<Outcome> {
    let before = job.redeclare(inputs);
    let live = match job.lacks_id() {
        true => recover(&mut job)?,
        false => job.fetch_patiently()?,
    };
    let live = match live {
        Some(live) => live,
        None if job.resource.part_of_parent => Json::Null,
        None => return Err(vanished()),
    };
    job.note_marks(&live);
    if let Some(mark) = job.ownership().other_owner() {
        return Err(marks::not_ours(mark));
    }
    job.live = live;
    if let Some(object) = send(&mut job, &before)?.filter(|_| job.resource.is_done_at_once()) {
        let shown = job.view(&object)?;
        if reset::unreset(&job, &shown).is_empty() {
            job.refresh(&object)?;
            take(&mut job.private, PREVIOUS);
            return Ok(Outcome::done(job.state()));
        }
    }
    Ok(poll(job, Cursor::at(Phase::Settle)))
}

fn vanished() -> Error {
    Error::new("it no longer exists").help("run again to create it anew")
}

pub(super) fn delete(mut job: Job) -> Result<Outcome> {
    if job.lacks_id() && recover(&mut job)?.is_none() {
        return Ok(Outcome::deleted());
    }
    // A DELETE that comes too early is answered as if the object were gone.
    if job.private.get(UNSEEN_SINCE).is_some() {
        job.fetch_patiently()?;
    }
    Ok(poll(job, Cursor::at(Phase::Remove)))
}

pub(super) fn advance(mut job: Job, cursor: &str) -> Outcome {
    let cursor = Cursor::read(cursor, &mut job);
    if cursor.phase == Phase::Send {
        return create::send(job);
    }
    let options = &job.call.options;
    if cursor.polls > 0 && !options.last_chance {
        let pause = (FIRST_PAUSE_MS << (cursor.polls - 1).min(16)).min(LONGEST_PAUSE_MS);
        let budget = if options.budget_ms == 0 { pause } else { options.budget_ms };
        system::sleep(pause.min(budget) as u32);
    }
    poll(job, cursor)
}

fn poll(mut job: Job, mut cursor: Cursor) -> Outcome {
    let memo = job.memo.clone();
    let is_deleting = matches!(cursor.phase, Phase::Remove | Phase::Vanish);
    let take_step = if is_deleting { remove } else { settle };
    let step = take_step(&mut job, &mut cursor);
    cursor.failures = if step.is_ok() { 0 } else { cursor.failures + 1 };
    let message = match step {
        Ok(None) if is_deleting => return Outcome::deleted(),
        Ok(None) => return Outcome::done(job.state()),
        Ok(Some(message)) => message,
        // The next poll reads the object first, so it repeats nothing that took effect.
        Err(error)
            if error.is_passing()
                && cursor.failures < MOST_FAILURES
                && !job.call.options.last_chance =>
        {
            job.memo = memo;
            error.problem.message
        }
        Err(error) => return Outcome::failed(job.state(), error),
    };
    if job.call.options.last_chance {
        return Outcome::failed(job.state(), Error::new(format!("time ran out: {message}")));
    }
    // Request ids make each refusal's message differ.
    let gist = message.split(" (request id").next().unwrap_or_default();
    cursor.polls = if gist == cursor.message { cursor.polls + 1 } else { 1 };
    cursor.message = gist.to_owned();
    match cursor.phase {
        Phase::Wait => Outcome::waiting(job.state(), message, cursor.write(&job)),
        _ => Outcome::working(job.state(), message, cursor.write(&job)),
    }
}

fn settle(job: &mut Job, cursor: &mut Cursor) -> Step {
    let steps = job.resource.steps.filter(|_| cursor.phase == Phase::Settle);
    let live = match job.fetch()? {
        Some(live) => live,
        None if job.resource.part_of_parent && steps.is_some() => Json::Null,
        None if !job.is_creating() => return Err(vanished()),
        None if cursor.polls < MOST_UNSEEN => return Ok(Some("it cannot be read yet".into())),
        None => {
            return Err(Error::new("it was accepted, but never came into being")
                .help("run again to create it anew"));
        }
    };
    if let Marker::Name(field) = job.resource.marker
        && job.is_creating()
        && live[field] == marked_name(job, field)
    {
        let declared = job.inputs.clone();
        job.live = live;
        return send(job, &declared).map(|_| Some("naming it".into()));
    }
    job.note_marks(&live);
    if let Some(message) = steps.map_or(Ok(None), |steps| steps(job, &live))? {
        return Ok(Some(message));
    }
    let shown = job.view(&live)?;
    if let Some(message) = reset::verify(job, &shown)? {
        return Ok(Some(message));
    }
    cursor.phase = Phase::Wait;
    take(&mut job.private, PREVIOUS);
    job.absorb(&shown);
    let awaited = job.resource.ready.map_or(Ok(None), |ready| ready(&shown))?;
    if awaited.is_none() {
        job.refresh(&live)?;
    }
    Ok(awaited)
}

/// Whether the object is another stack's by now, as its marks say at this moment.
fn is_taken(job: &mut Job) -> Result<bool> {
    if !matches!(job.resource.marker, Marker::Tag(_) | Marker::Note(_)) {
        return Ok(false);
    }
    let Some(live) = job.fetch()? else { return Ok(false) };
    job.note_marks(&live);
    let other = job.ownership().other_owner();
    Ok(other.inspect(|mark| report::warn(&marks::left_in_place(mark))).is_some())
}

fn delete_mark(job: &Job) {
    if let Some(mark) = job.ownership().own_mark() {
        // The object is gone either way, and the token need not be allowed to delete tags.
        drop((job.client.api.delete_tag)(job.client, mark));
    }
}

fn remove(job: &mut Job, cursor: &mut Cursor) -> Step {
    if cursor.phase == Phase::Remove {
        if job.first_time("owner") && is_taken(job)? {
            return Ok(None);
        }
        let removed = match job.resource.remove {
            Some(remove) => remove(job),
            None => job.delete(),
        };
        match removed {
            Ok(None) => cursor.phase = Phase::Vanish,
            Ok(Some(message)) => return Ok(Some(message)),
            Err(error) if (job.resource.busy)(&error) => return Ok(Some(error.problem.message)),
            // What a hook could not find need not be this object.
            Err(error)
                if error.cause == Cause::Gone
                    && (job.resource.remove.is_none() || job.fetch()?.is_none()) =>
            {
                // After an earlier poll, it is most likely our own DELETE that took it.
                job.confirm_account(cursor.polls > 0)?;
                delete_mark(job);
                return Ok(None);
            }
            Err(error) => return Err(error),
        }
    }
    if job.resource.lingers && job.fetch()?.is_some() {
        return Ok(Some("it is being deleted".into()));
    }
    delete_mark(job);
    Ok(None)
}
