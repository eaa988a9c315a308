//! Making an object exactly once, with no idempotency key to lean on.
//!
//! An object that can carry a marker is sent at once and known by it. For any other, `create`
//! only looks at what exists and has the engine record that; the POST follows in `advance`.

use super::client::{object_at, unless_gone};
use super::error::Cause;
use super::field::Flag;
use super::job::{ADDRESS, BYSTANDERS, RECOVERED, UNSEEN_SINCE};
use super::route::{ID, is_valid_key};
use super::write::{self, Phase};
use super::{Error, Job, Marker, Result, items, plain, take};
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
    let twins = if spared || job.resource.part_of_parent {
        Vec::new()
    } else {
        job.search().map_err(harmless)?
    };
    if let (true, Some(twin)) = (job.resource.unique, twins.first()) {
        return Err(clash(&job, twin));
    }
    if marked {
        return post(&mut job);
    }
    if job.is_unborn() {
        job.private[BYSTANDERS] =
            twins.iter().map(|twin| twin[job.resource.id_field].clone()).collect();
        // A later read is about many resources, and is not told this one's address.
        job.private[ADDRESS] = job.call.address.as_str().into();
    }
    Ok(write::begin(&job, Phase::Send, "creating"))
}

/// The second half of a `create` without a marker.
pub(super) fn send(mut job: Job) -> Outcome {
    let sent = match job.resource.write.is_some() || job.resource.part_of_parent {
        true => super::update::send(&mut job, &Json::Null)
            .map(|_| write::begin(&job, Phase::Settle, "creating")),
        false => post(&mut job),
    };
    sent.unwrap_or_else(|error| match error.cause {
        // The state says what to look for, and the next read will.
        Cause::Unsure => Outcome::failed(job.state(), error),
        _ => Outcome { existence: Existence::Absent, ..Outcome::failed(None, error) },
    })
}

pub(super) fn find(mut job: Job) -> Result<Finding> {
    if marker(&job).is_none() {
        return Ok(Finding::Absent);
    }
    let Some(object) = ours(&mut job)? else { return Ok(Finding::Absent) };
    job.remember_account()?;
    adopt(&mut job, &object)?;
    Ok(Finding::Found(job.state()))
}

/// The field that carries the marker, if one does.
fn marker(job: &Job) -> Option<&'static str> {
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

fn body(job: &mut Job) -> Result<Json> {
    let mut body = Json::Object(serde_json::Map::new());
    for field in job.resource.inputs {
        let declared = &job.inputs[field.name];
        let unsent =
            field.is(Flag::Local) || field.is(Flag::Derived) || job.resource.is_parent(field.name);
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
    adopt(job, &object)?;
    match job.resource.is_done_at_once() {
        true => Ok(Outcome::done(job.state())),
        false => Ok(write::begin(job, Phase::Settle, "created")),
    }
}

fn look_again(job: &mut Job, doubt: &Error) -> Result<Option<Json>> {
    report::progress("the reply was lost; looking whether it was created");
    for pause in SEARCH_PAUSES_MS {
        system::sleep(pause);
        let found = ours(job).map_err(|mut error| {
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
        false => !items(&job.private[BYSTANDERS]).contains(&object[job.resource.id_field]),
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
pub(super) fn ours(job: &mut Job) -> Result<Option<Json>> {
    let marked = marker(job).is_some() && job.private.get(BYSTANDERS).is_none();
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

pub(super) fn adopt(job: &mut Job, object: &Json) -> Result<()> {
    if job.resource.is_key(ID) {
        let id = plain(&object[job.resource.id_field]);
        if !is_valid_key(&id) {
            return Err(
                Error::new("the API's reply gives the new object no id").because(Cause::Unsure)
            );
        }
        job.keys[ID] = id.into();
    }
    take(&mut job.private, BYSTANDERS);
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

/// Adds the way out to a refusal that a twin has caused.
fn explain(job: &mut Job, refusal: Error) -> Error {
    if !job.resource.unique || !matches!(refusal.status, Some(400 | 409 | 422)) {
        return refusal;
    }
    let Some(twin) = job.search().unwrap_or_default().into_iter().next() else { return refusal };
    let mut clash = clash(job, &twin);
    clash.problem.message += &format!("\n{}", refusal.problem.message);
    clash
}

fn clash(job: &Job, twin: &Json) -> Error {
    let id = if job.resource.is_key(ID) { plain(&twin[job.resource.id_field]) } else { job.key() };
    let (vendor, kind) = (job.client.api.vendor, &job.call.kind);
    let mut help =
        format!("to take it over, add this line to the resource:\n  options: {{import: \"{id}\"}}");
    for field in job.resource.inputs.iter().filter(|field| field.is(Flag::Replaces)) {
        let (wanted, live) = (&job.inputs[field.name], &twin[field.name]);
        if wanted.is_string() && live.is_string() && !field.agrees(wanted, live) {
            help += &format!("\nand declare its `{}` as {live} until it is imported", field.name);
        }
    }
    Error::new(format!("{vendor} already has such a {kind}, and this stack does not manage it"))
        .help(help)
}
