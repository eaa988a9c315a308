//! Reading, for drift and for import.

use std::collections::{BTreeMap, BTreeSet};

use super::client::unless_gone;
use super::field::Flag;
use super::recovery::recover;
use super::route::ID;
use super::{Job, Result, compare, plain};
use crate::{Json, Reading};

/// From this many objects of one collection on, listing it takes fewer requests.
const WORTH_LISTING: usize = 3;

pub(super) fn batch(jobs: Vec<Result<Job>>) -> Result<Vec<Reading>> {
    let mut collections: BTreeMap<String, Vec<&Job>> = BTreeMap::new();
    for job in jobs.iter().flatten().filter(|job| job.resource.read_by_listing) {
        collections.entry(job.collection()).or_default().push(job);
    }
    let (mut listed, mut gone) = (BTreeMap::new(), BTreeSet::new());
    for (collection, jobs) in collections.iter().filter(|(_, jobs)| jobs.len() >= WORTH_LISTING) {
        let Some(objects) = unless_gone(jobs[0].list(""))? else {
            gone.insert(collection.clone());
            continue;
        };
        for object in objects {
            let id = plain(&object[jobs[0].resource.id_field]);
            listed.insert((collection.clone(), id), object);
        }
    }
    let read = |job: &mut Job| {
        if gone.contains(&job.collection()) {
            return Ok(Reading::Missing);
        }
        // Pages shift while they are read, so what a list lacks is still asked for by itself.
        let object = listed.get(&(job.collection(), plain(&job.keys[ID]))).cloned();
        look(job, object)
    };
    let readings: Vec<Result<_>> =
        jobs.into_iter().map(|job| job.and_then(|mut job| Ok((read(&mut job)?, job)))).collect();
    // One recorded object that is there shows that the credential leads to their account.
    let is_confirmed =
        readings.iter().flatten().any(|(reading, _)| !matches!(reading, Reading::Missing));
    Ok(readings
        .into_iter()
        .map(|read| read.and_then(|(reading, job)| confirm(&job, reading, is_confirmed)))
        .map(|reading| reading.unwrap_or_else(|error| Reading::Failed(error.into())))
        .collect())
}

pub(super) fn one(mut job: Job) -> Result<Reading> {
    let reading = look(&mut job, None)?;
    confirm(&job, reading, false)
}

fn confirm(job: &Job, reading: Reading, is_confirmed: bool) -> Result<Reading> {
    if matches!(reading, Reading::Missing) {
        // An object that was never seen has not vanished.
        job.confirm_account(is_confirmed || job.lacks_id() || job.call.options.import)?;
    }
    Ok(reading)
}

fn look(job: &mut Job, listed: Option<Json>) -> Result<Reading> {
    let live = match listed {
        _ if job.lacks_id() => recover(job)?,
        Some(object) => Some(object),
        None => job.fetch_patiently()?,
    };
    let Some(live) = live else { return Ok(Reading::Missing) };
    if job.call.options.import {
        job.note_import(&live);
    }
    job.remember_account()?;
    let shown = job.refresh(&live)?;
    let trouble = job.resource.ready.and_then(|ready| ready(&shown).err());
    fold(job, &shown);
    Ok(Reading::Found { state: job.state(), trouble: trouble.map(|error| error.problem.message) })
}

fn fold(job: &mut Job, shown: &Json) {
    let mut fields: Vec<_> = job.resource.fields().collect();
    if job.inputs.as_object().is_some_and(|declared| declared.is_empty()) {
        fields.retain(|field| !field.is(Flag::Derived));
        job.inputs = compare::project(fields.iter(), shown);
        return;
    }
    for field in fields.iter().filter(|field| field.is_readable()) {
        let (declared, live) = (&job.inputs[field.name], &shown[field.name]);
        let folded = match declared {
            Json::Null if field.is(Flag::Derived) || job.resource.is_key(field.name) => {
                live.clone()
            }
            Json::Null => continue,
            declared => field.fold(declared, live),
        };
        job.inputs[field.name] = folded;
    }
}
