//! Updates, deletes, and the polling that carries any write to its end.

use super::client::object_at;
use super::error::Cause;
use super::field::Flag;
use super::job::{PREVIOUS, UNSEEN_SINCE};
use super::{Error, Job, Result, Update, create, str_of, take};
use crate::host::system;
use crate::{Json, Outcome, Value, json};

/// How many polls in a row may fail for a passing reason.
const MOST_FAILURES: u64 = 5;
/// How many polls, about two minutes' worth, a new object may take to become readable.
const MOST_UNSEEN: u64 = 18;
const FIRST_PAUSE_MS: u64 = 100;
const LONGEST_PAUSE_MS: u64 = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    /// Only readiness is awaited. An empty cursor means this.
    Wait,
    /// The object is yet to be created.
    Send,
    /// Steps are taken, and then readiness is awaited.
    Settle,
    /// The object is yet to be deleted.
    Remove,
    /// Its deletion has been accepted.
    Vanish,
}

/// Where a write stands between two calls.
struct Cursor {
    phase: Phase,
    /// Polls since the message last changed.
    polls: u64,
    failures: u64,
    message: String,
}

impl Cursor {
    fn at(phase: Phase) -> Self {
        Self { phase, polls: 0, failures: 0, message: String::new() }
    }

    fn read(text: &str, job: &mut Job) -> Self {
        use Phase::{Remove, Send, Settle, Vanish, Wait};
        let json: Json = serde_json::from_str(text).unwrap_or_default();
        let number = |index: usize| json[index].as_u64().unwrap_or_default();
        if json[4].is_object() {
            job.memo = json[4].clone();
        }
        let phase =
            [Send, Settle, Remove, Vanish].into_iter().find(|phase| *phase as u64 == number(0));
        Self {
            phase: phase.unwrap_or(Wait),
            polls: number(1),
            failures: number(2),
            message: str_of(&json[3]).into(),
        }
    }

    fn write(&self, job: &Job) -> String {
        json!([self.phase as u64, self.polls, self.failures, self.message, job.memo]).to_string()
    }
}

/// Hands the state to the engine, to go on at once when it is recorded.
pub(super) fn begin(job: &Job, phase: Phase, message: &str) -> Outcome {
    Outcome::working(job.state(), message, Cursor::at(phase).write(job))
}

pub(super) fn update(mut job: Job, inputs: Value) -> Result<Outcome> {
    let before = job.redeclare(inputs);
    let live = match job.is_unborn() {
        true => create::ours(&mut job)?,
        false => job.fetch_patiently()?,
    };
    job.live = match live {
        Some(live) => live,
        None if job.resource.part_of_parent => Json::Null,
        None => return Err(vanished()),
    };
    if job.is_unborn() {
        let live = job.live.clone();
        create::adopt(&mut job, &live)?;
    }
    match send(&mut job, &before)? {
        Some(object) if job.resource.is_done_at_once() => finish(&mut job, &object),
        _ => Ok(poll(job, Cursor::at(Phase::Settle))),
    }
}

fn vanished() -> Error {
    Error::new("it no longer exists").help("run again to create it anew")
}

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
        let apart = [Flag::Replaces, Flag::BySteps, Flag::Local, Flag::Derived]
            .into_iter()
            .any(|flag| field.is(flag));
        if apart && !field.is(Flag::AlwaysSent) {
            continue;
        }
        let (wanted, had) = (job.wanted(field.name), &job.previous[field.name]);
        let changed = match field.is(Flag::Unread) {
            true => before[field.name] != job.inputs[field.name] && (put || !wanted.is_null()),
            false if wanted.is_null() => put && !had.is_null(),
            // The second test sees a part that is no longer declared, and so is to be reset.
            false => {
                !field.agrees(&wanted, &shown[field.name])
                    || put && !had.is_null() && !field.agrees(had, &wanted)
            }
        };
        needed |= changed && !apart;
        let value = match wanted {
            Json::Null if (had.is_null() || apart) && shown[field.name] != "" => {
                field.project(&shown[field.name])
            }
            wanted => wanted,
        };
        if !value.is_null() && (put || changed || field.is(Flag::AlwaysSent)) {
            body[field.name] = value;
        }
    }
    if !needed || job.resource.update == Update::None {
        return Ok(Some(live));
    }
    (job.resource.body)(job, &mut body)?;
    let request = job.request(if put { "PUT" } else { "PATCH" }, &job.path("")).json(&body);
    Ok(object_at(job.client.json(&request)?, job.resource.one).ok())
}

fn finish(job: &mut Job, live: &Json) -> Result<Outcome> {
    let mut shown = job.view(live)?;
    if let Some(complete) = job.resource.complete {
        complete(job, &mut shown)?;
    }
    job.absorb(&shown);
    take(&mut job.private, PREVIOUS);
    Ok(Outcome::done(job.state()))
}

pub(super) fn delete(mut job: Job) -> Result<Outcome> {
    if job.is_unborn() {
        let Some(object) = create::ours(&mut job)? else { return Ok(Outcome::deleted()) };
        create::adopt(&mut job, &object)?;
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

/// What one look at the object led to.
enum Turn {
    End(Box<Outcome>),
    Pending(String),
}

fn poll(mut job: Job, mut cursor: Cursor) -> Outcome {
    let memo = job.memo.clone();
    let turn = match cursor.phase {
        Phase::Remove | Phase::Vanish => remove(&mut job, &mut cursor),
        _ => settle(&mut job, &mut cursor),
    };
    cursor.failures = if turn.is_ok() { 0 } else { cursor.failures + 1 };
    let message = match turn {
        Ok(Turn::End(outcome)) => return *outcome,
        Ok(Turn::Pending(message)) => message,
        // The next turn reads the object first, so it repeats nothing that took effect.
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

fn settle(job: &mut Job, cursor: &mut Cursor) -> Result<Turn> {
    let steps = job.resource.steps.filter(|_| cursor.phase == Phase::Settle);
    let live = match job.fetch()? {
        Some(live) => live,
        None if job.resource.part_of_parent && steps.is_some() => Json::Null,
        None if !job.is_creating() => return Err(vanished()),
        None if cursor.polls < MOST_UNSEEN => {
            return Ok(Turn::Pending("it cannot be read yet".into()));
        }
        None => {
            return Err(Error::new("it was accepted, but never came into being")
                .help("run again to create it anew"));
        }
    };
    if let Some(message) = steps.map_or(Ok(None), |steps| steps(job, &live))? {
        return Ok(Turn::Pending(message));
    }
    cursor.phase = Phase::Wait;
    take(&mut job.private, PREVIOUS);
    let shown = job.view(&live)?;
    job.absorb(&shown);
    match job.resource.ready.map_or(Ok(None), |ready| ready(&shown))? {
        Some(message) => Ok(Turn::Pending(message)),
        None => Ok(Turn::End(finish(job, &live)?.into())),
    }
}

fn remove(job: &mut Job, cursor: &mut Cursor) -> Result<Turn> {
    if cursor.phase == Phase::Remove {
        let removed = match job.resource.remove {
            Some(remove) => remove(job),
            None => job.client.json(&job.request("DELETE", &job.path(""))).map(|_| None),
        };
        match removed {
            Ok(None) => cursor.phase = Phase::Vanish,
            Ok(Some(message)) => return Ok(Turn::Pending(message)),
            Err(error) if (job.resource.busy)(&error) => {
                return Ok(Turn::Pending(error.problem.message));
            }
            // What a hook could not find need not be this object.
            Err(error)
                if error.cause == Cause::Gone
                    && (job.resource.remove.is_none() || job.fetch()?.is_none()) =>
            {
                job.confirm_account()?;
                return Ok(Turn::End(Outcome::deleted().into()));
            }
            Err(error) => return Err(error),
        }
    }
    if job.resource.lingers && job.fetch()?.is_some() {
        return Ok(Turn::Pending("it is being deleted".into()));
    }
    Ok(Turn::End(Outcome::deleted().into()))
}
