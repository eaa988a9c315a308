//! Making an object exactly once, with no idempotency key to lean on.
//!
//! An object that can carry a marker is sent at once and known by it. For any other, `create`
//! only looks at what exists and has the engine record that; the POST follows in `advance`.

use super::client::object_at;
use super::cursor::{Phase, begin};
use super::error::Cause;
use super::field::Flag;
use super::job::{ADDRESS, PREEXISTING};
use super::recovery::{find_created, marked_name, marker, record_id, recover};
use super::route::ID;
use super::{Error, Job, Marker, Result, items, plain};
use crate::host::{report, system};
use crate::{Existence, Finding, Json, Outcome};

/// The pauses before each search for an object whose POST was not answered. Lists can lag.
const SEARCH_PAUSES_MS: [u32; 3] = [250, 1000, 3000];

pub(super) fn create(mut job: Job) -> Result<Outcome> {
    job.memo["creating"] = true.into();
    let marked = marker(&job).is_some();
    let spared = marked && (!job.resource.unique || (job.resource.refuses_twins)(&job.inputs));
    // No failure here leaves a doubt about the object, as nothing has been written.
    let harmless = |error: Error| error.because(Cause::Refused);
    job.remember_account().map_err(harmless)?;
    let searches = !spared && !job.resource.part_of_parent;
    let duplicates = if searches { job.search().map_err(harmless)? } else { Vec::new() };
    if let (true, Some(duplicate)) = (job.resource.unique, duplicates.first()) {
        return Err(clash(&job, duplicate));
    }
    if marked {
        return post(&mut job);
    }
    if job.lacks_id() {
        job.private[PREEXISTING] =
            duplicates.iter().map(|duplicate| duplicate[job.resource.id_field].clone()).collect();
        // A later read is about many resources, and is not told this one's address.
        job.private[ADDRESS] = job.call.address.as_str().into();
    }
    Ok(begin(&job, Phase::Send, "creating"))
}

/// The second half of a `create` without a marker.
pub(super) fn send(mut job: Job) -> Outcome {
    let sent = match job.resource.write.is_some() || job.resource.part_of_parent {
        true => super::update::send(&mut job, &Json::Null)
            .map(|_| begin(&job, Phase::Settle, "creating")),
        false => post(&mut job),
    };
    sent.unwrap_or_else(|error| match error.cause {
        // The state says what to look for, and the next read will.
        Cause::Unsure => Outcome::failed(job.state(), error),
        _ => Outcome { existence: Existence::Absent, ..Outcome::failed(None, error) },
    })
}

pub(super) fn find(mut job: Job) -> Result<Finding> {
    if marker(&job).is_none() || recover(&mut job)?.is_none() {
        return Ok(Finding::Absent);
    }
    job.remember_account()?;
    Ok(Finding::Found(job.state()))
}

fn body(job: &mut Job) -> Result<Json> {
    let mut body = Json::Object(serde_json::Map::new());
    for field in job.resource.inputs {
        let declared = &job.inputs[field.name];
        let unsent = field.is_any(&[Flag::Local, Flag::Derived, Flag::NotAtCreation])
            || job.resource.is_parent(field.name);
        let value = field
            .or_default(declared)
            .filter(|_| !declared.is_null() || field.is(Flag::AlwaysSent));
        if let (false, Some(value)) = (unsent, value) {
            body[field.name] = value;
        }
    }
    match (job.resource.marker, marker(job)) {
        (Marker::Tag(field), _) => {
            body[field] = items(&body[field]).iter().cloned().chain([job.mark().into()]).collect();
        }
        (Marker::Name(field), _) => body[field] = marked_name(job, field),
        (_, Some(field)) => body[field] = job.mark().into(),
        _ => {}
    }
    (job.resource.body)(job, &mut body)?;
    Ok(body)
}

fn post(job: &mut Job) -> Result<Outcome> {
    let body = body(job).map_err(|error| error.because(Cause::Refused))?;
    let request = job.request("POST", &job.collection()).json(&body);
    let attempt = |job: &Job| object_at(job.client.json(&request)?, job.resource.one);
    let object = match attempt(job) {
        Ok(object) => object,
        Err(doubt) if doubt.cause == Cause::Unsure => match look_again(job, &doubt)? {
            Some(object) => object,
            // Were the first still on its way, this one would clash with it, not double it.
            None if (job.resource.refuses_twins)(&job.inputs) => match attempt(job) {
                Ok(object) => object,
                Err(error) => look_again(job, &doubt)?.ok_or(error.because(Cause::Unsure))?,
            },
            None => return Err(doubt),
        },
        Err(refusal) => return Err(explain(job, refusal)),
    };
    record_id(job, &object)?;
    match job.resource.is_done_at_once() {
        true => Ok(Outcome::done(job.state())),
        false => Ok(begin(job, Phase::Settle, "created")),
    }
}

fn look_again(job: &mut Job, doubt: &Error) -> Result<Option<Json>> {
    report::progress("the reply was lost; looking whether it was created");
    for pause in SEARCH_PAUSES_MS {
        system::sleep(pause);
        let found = find_created(job).map_err(|mut error| {
            let failed = error.status.is_some() || error.is_passing();
            let lead = if failed { "the search for it failed too: " } else { "" };
            error.problem.message =
                format!("{}\n{lead}{}", doubt.problem.message, error.problem.message);
            error.because(Cause::Unsure)
        })?;
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

/// Adds the way out to a refusal that a duplicate has caused.
fn explain(job: &mut Job, refusal: Error) -> Error {
    if !job.resource.unique || !matches!(refusal.status, Some(400 | 409 | 422)) {
        return refusal;
    }
    let Some(duplicate) = job.search().unwrap_or_default().into_iter().next() else {
        return refusal;
    };
    let mut clash = clash(job, &duplicate);
    clash.problem.message += &format!("\n{}", refusal.problem.message);
    clash
}

fn clash(job: &Job, duplicate: &Json) -> Error {
    let id =
        if job.resource.is_key(ID) { plain(&duplicate[job.resource.id_field]) } else { job.key() };
    let (vendor, kind) = (job.client.api.vendor, &job.call.kind);
    let mut help =
        format!("to take it over, add this line to the resource:\n  options: {{import: \"{id}\"}}");
    for field in job.resource.inputs.iter().filter(|field| field.is(Flag::Replaces)) {
        let (wanted, live) = (&job.inputs[field.name], &duplicate[field.name]);
        if wanted.is_string() && live.is_string() && !field.agrees(wanted, live) {
            help += &format!("\nand declare its `{}` as {live} until it is imported", field.name);
        }
    }
    Error::new(format!("{vendor} already has such a {kind}, and this stack does not manage it"))
        .help(help)
}
