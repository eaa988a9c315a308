//! Reading, for drift and for import.

use std::collections::BTreeMap;

use super::client::unless_gone;
use super::field::Flag;
use super::route::ID;
use super::{Job, Result, compare, create, plain};
use crate::{Json, Reading};

/// From this many objects of one collection on, listing it takes fewer requests.
const WORTH_LISTING: usize = 3;

pub(super) fn batch(jobs: Vec<Result<Job>>) -> Result<Vec<Reading>> {
    let mut collections: BTreeMap<String, Vec<&Job>> = BTreeMap::new();
    for job in jobs.iter().flatten().filter(|job| job.resource.read_by_listing) {
        collections.entry(job.collection()).or_default().push(job);
    }
    let mut listed = BTreeMap::new();
    for (collection, jobs) in collections.iter().filter(|(_, jobs)| jobs.len() >= WORTH_LISTING) {
        for object in unless_gone(jobs[0].list(""))?.unwrap_or_default() {
            let id = plain(&object[jobs[0].resource.id_field]);
            listed.insert((collection.clone(), id), object);
        }
    }
    let read = |job: Result<Job>| {
        let job = job?;
        // Pages shift while they are read, so what a list lacks is still asked for by itself.
        let object = listed.get(&(job.collection(), plain(&job.keys[ID]))).cloned();
        one(job, object)
    };
    Ok(jobs
        .into_iter()
        .map(read)
        .map(|r| r.unwrap_or_else(|e| Reading::Failed(e.into())))
        .collect())
}

pub(super) fn one(mut job: Job, listed: Option<Json>) -> Result<Reading> {
    let live = match listed {
        Some(object) => Some(object),
        None if job.is_unborn() => create::ours(&mut job)?,
        None => job.fetch_patiently()?,
    };
    let Some(live) = live else {
        job.confirm_account()?;
        return Ok(Reading::Missing);
    };
    if job.is_unborn() {
        create::adopt(&mut job, &live)?;
    }
    if job.call.options.import {
        job.remember_account()?;
    }
    let mut shown = job.view(&live)?;
    if let Some(complete) = job.resource.complete {
        complete(&mut job, &mut shown)?;
    }
    job.absorb(&shown);
    let trouble = job.resource.ready.and_then(|ready| ready(&shown).err());
    fold(&mut job, &shown);
    Ok(Reading::Found { state: job.state(), trouble: trouble.map(|error| error.problem.message) })
}

fn fold(job: &mut Job, shown: &Json) {
    let mut fields: Vec<_> = job.resource.fields().collect();
    if job.inputs.as_object().is_some_and(|declared| declared.is_empty()) {
        fields.retain(|field| !field.is(Flag::Derived));
        job.inputs = compare::project(&fields, shown);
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
