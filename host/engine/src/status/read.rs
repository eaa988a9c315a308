//! Reading live objects, such that one that fails hides no other.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use futures::future::join_all;
use isoform_model::description::Mark;
use isoform_model::grants::Access;
use isoform_model::provider::{Finding, INSPECTION, Inspection, Reading, Reply};
use isoform_model::record::{Object, Record, Status};
use isoform_model::state::Intent;
use isoform_model::{Diagnostic, MASK, Path, Step, Value};

use super::request::StatusRequest;
use super::rule;
use crate::calls::Activity;
use crate::diagnostics::{Fallible, Locator};
use crate::run::{BATCH, ConfiguredProvider, Run, written};
use crate::values::{Declaration, withheld_as_unknown};

/// What was seen of one record: none if its object does not exist.
pub(super) type Sighting = Fallible<Option<Found>>;

/// An object that exists.
#[derive(Clone)]
pub(super) struct Found {
    /// The record as a refresh would leave it.
    pub(super) record: Record,
    pub(super) own: Inspection,
    /// Whether the provider gave an inspection, and so has looked at its health.
    pub(super) is_inspected: bool,
    /// By name.
    pub(super) members: HashMap<String, Inspection>,
}

/// Reads in the batches that a refresh would, so that it takes no more requests.
pub(super) async fn all(
    run: &Run,
    request: StatusRequest<'_>,
    records: Vec<Arc<Record>>,
) -> Vec<(Arc<Record>, Sighting)> {
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for record in records {
        let Record { provider, place, object, metadata, .. } = &*record;
        let call = (object.kind.clone(), metadata.directory.clone(), metadata.skip_readiness);
        alike.entry((provider.clone(), place.target(), call)).or_default().push(record);
    }
    let batches: Vec<_> = alike.values().flat_map(|records| records.chunks(BATCH)).collect();
    let reads = batches.iter().map(|batch| run.calls.unless_interrupted(read(run, request, batch)));
    let results = join_all(reads.collect::<Vec<_>>()).await;
    let mut sightings = Vec::new();
    for (batch, result) in batches.into_iter().zip(results) {
        let seen = result.unwrap_or_else(|errors| vec![Err(errors); batch.len()]);
        sightings.extend(batch.iter().cloned().zip(seen));
    }
    sightings
}

async fn read(
    run: &Run,
    request: StatusRequest<'_>,
    batch: &[Arc<Record>],
) -> Fallible<Vec<Sighting>> {
    let provider = &*run.provider_of(&batch[0]).await?;
    if provider.is_offline() {
        return Err(needs_key("what leads to it is secret"));
    }
    let activity = run.calls.prepare(format!("reading {}", batch[0].resource_type()));
    let sightings = read_through(run, provider, &activity, request, batch).await;
    activity.finish(sightings)
}

async fn read_through(
    run: &Run,
    provider: &ConfiguredProvider,
    activity: &Activity,
    request: StatusRequest<'_>,
    batch: &[Arc<Record>],
) -> Fallible<Vec<Sighting>> {
    let (Record { object, metadata, .. }, state) = (&*batch[0], request.state);
    let mut located = Vec::new();
    for record in batch {
        located.push(locate(run, provider, activity, record, state.intents.get(&record.key)).await);
    }
    let asked: Vec<_> =
        located.iter().flatten().flatten().map(|it| with_lost_members(it)).collect();
    let mut call = activity.call(&object.kind, &metadata.directory, provider.options.clone());
    (call.options.inspect, call.options.skip_readiness) = (true, metadata.skip_readiness);
    let readings = match asked.is_empty() {
        true => Vec::new(),
        false => explained(run.calls.work(provider.instance.read(&call, &asked)).await)?,
    };
    let mut readings = readings.into_iter();
    let sighting = |located: Fallible<Option<Arc<Record>>>| {
        let Some(record) = located? else { return Ok(None) };
        let sighting = explained(match readings.next() {
            Some(Reading::Found { object, trouble }) => {
                found(run, provider, request, &record, object, trouble).map(Some)
            }
            Some(Reading::Missing) => Ok(None),
            Some(Reading::Failed(problems)) => Err(problems),
            None => Err(provider.breach("returned too few readings")),
        });
        if !request.has_directory && lives_in_project(provider, &record) {
            return Ok(Some(unchecked(&record, sighting)));
        }
        sighting
    };
    Ok(located.into_iter().map(sighting).collect())
}

/// Whether it names a path that its provider may write. A provider that only reads files, such as
/// a chart, keeps its objects somewhere else.
fn lives_in_project(provider: &ConfiguredProvider, record: &Record) -> bool {
    let names_path = provider.resource(&record.object.kind).is_ok_and(|described| {
        described.inputs.marked(Mark::Path).any(|it| !record.object.inputs.expand(it).is_empty())
    });
    names_path && provider.description().grants.files == Some(Access::Write)
}

/// The record as it is stored. A read in some other directory tells nothing of its files, though
/// the provider may know of a fatal trouble from the state.
fn unchecked(record: &Record, sighting: Sighting) -> Found {
    let own = sighting.ok().flatten().map(|found| found.own).filter(|own| own.fatal);
    let mut own = own.unwrap_or_default();
    own.notes.push("its files are not checked, as there is no project directory here".into());
    Found { record: record.clone(), own, is_inspected: false, members: HashMap::new() }
}

/// The record in a form that can be read; none if it is known to have no object.
async fn locate(
    run: &Run,
    provider: &ConfiguredProvider,
    activity: &Activity,
    record: &Arc<Record>,
    intent: Option<&Intent>,
) -> Fallible<Option<Arc<Record>>> {
    let Some(Intent::Create { seed, .. }) = intent else {
        if record.status == Status::Gone {
            return Ok(None);
        }
        if record.object.id.value().is_redacted() {
            return Err(needs_key("its id is secret"));
        }
        return run.upgraded(provider, activity, record).await.map(Some);
    };
    let mut call = activity.call_about(record, provider.options.clone());
    call.options.seed = seed.as_str().unwrap_or_default().to_owned();
    match explained(run.calls.work(provider.instance.find(&call, &record.object.inputs)).await)? {
        Finding::Found(object) => {
            let object = explained(run.validate_reply(provider, record, object))?;
            Ok(Some(Arc::new(written(record, object, record.health.clone()))))
        }
        Finding::Absent => Ok(None),
        Finding::Undecided(why) => {
            let error = Diagnostic::error(format!("it may or may not have been created\n{why}"));
            Err(error.with_help("look, and then tell `isoform state settle`").into())
        }
    }
}

/// The object, and the members that an earlier refresh found gone: they may be back.
fn with_lost_members(record: &Record) -> Object {
    let mut object = record.object.clone();
    if let Some(declared) = &record.declared {
        let seen: HashSet<_> = record.object.members.iter().map(|member| &member.id).collect();
        object.members.extend(declared.members.iter().filter(|it| !seen.contains(&it.id)).cloned());
    }
    object
}

fn found(
    run: &Run,
    provider: &ConfiguredProvider,
    request: StatusRequest<'_>,
    record: &Record,
    mut object: Object,
    trouble: Option<String>,
) -> Reply<Found> {
    let Object { outputs, members, .. } = &mut object;
    let is_inspected = outputs.field(INSPECTION).is_some();
    let mut take = |keys: &[&str]| {
        let malformed = |error| provider.breach(&format!("gave a wrong inspection: {error}"));
        take_inspection(outputs, keys).map_err(malformed)
    };
    let mut own = take(&[INSPECTION])?;
    if own.trouble.is_empty() {
        let in_words = |why: String| if why.is_empty() { "it is not ready".into() } else { why };
        own.trouble = trouble.map(in_words).unwrap_or_default();
    }
    let members =
        members.iter().map(|it| Ok((it.name.clone(), take(&["objects", &it.name, INSPECTION])?)));
    let mut members = members.collect::<Reply<HashMap<_, _>>>()?;
    let (object, mut record) = (run.validate_reading(provider, record, object)?, record.clone());
    record.observe(object);
    // Only a record that skips the provider's readiness can have a rule, so few are parsed.
    let declaration = record.metadata.skip_readiness.then_some(&record.declaration);
    let declaration = declaration.and_then(Declaration::from_value);
    if let Some(rule) = declaration.and_then(|it| it.rule(request.interpreter)) {
        let mut outputs = run.state.outputs(&record);
        if let Ok(described) = provider.resource(&record.object.kind) {
            withheld_as_unknown(&mut outputs, &described.outputs);
        }
        rule::apply(&rule, &outputs, &mut own, &mut members);
    }
    if run.is_redacted {
        if record.metadata.skip_readiness {
            own.notes.push("without the key, a `wait` rule is not checked".into());
        }
        for inspection in members.values_mut().chain([&mut own]) {
            if !std::mem::take(&mut inspection.log).is_empty() {
                inspection
                    .notes
                    .push("its log is left out, as masking secrets takes the key".into());
            }
        }
    }
    Ok(Found { record, own, is_inspected, members })
}

fn take_inspection(outputs: &mut Value, keys: &[&str]) -> serde_json::Result<Inspection> {
    let path = Path(keys.iter().map(|&key| Step::Key(key.into())).collect());
    let Some(mut inspection) = outputs.get(&path) else { return Ok(Inspection::default()) };
    outputs.remove(&path);
    inspection.replace_secrets(&mut |_| MASK.into());
    serde_json::from_value(inspection.to_json())
}

fn needs_key(why: &str) -> Vec<Diagnostic> {
    Diagnostic::error(format!("it cannot be read without the stack's key: {why}")).into()
}

fn explained<T>(reply: Reply<T>) -> Fallible<T> {
    reply.map_err(|problems| Locator::default().errors(problems))
}
