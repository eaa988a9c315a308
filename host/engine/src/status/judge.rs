//! From what was seen of a record to its status. No I/O.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::Arc;

use isoform_model::provider::Inspection;
use isoform_model::record::{Health, Member, Object, Record};
use isoform_model::state::{Intent, State};
use isoform_model::{Diagnostic, Fragments, Scrubber, Value, masked};

use super::drift::Comparison;
use super::read::{Found, Sighting};
use super::report::{Condition, MemberStatus, ObjectStatus, ResourceStatus};
use crate::planning::without_ignored;

/// A pod can print anything, and so can a provider.
const MOST_LINES: usize = 20;
const LONGEST_LINE: usize = 2000;

/// Takes the secrets out of a provider's text.
type Scrub<'a> = &'a dyn Fn(&str) -> String;

pub(super) fn resource(
    state: &State,
    scrubber: &Scrubber,
    record: Arc<Record>,
    sighting: Sighting,
) -> ResourceStatus {
    let is_inspected = matches!(&sighting, Ok(Some(found)) if found.is_inspected);
    let (mut own, members) = match sighting {
        Ok(Some(found)) => existing(state, scrubber, &found),
        Ok(None) => (missing(), Vec::new()),
        Err(errors) => (unknown(errors), Vec::new()),
    };
    let unfinished = match state.intents.get(&record.key) {
        Some(Intent::Create { .. }) => Some("creation"),
        Some(Intent::Update { .. }) => Some("update"),
        Some(Intent::Delete) => Some("deletion"),
        None => None,
    };
    if let Some(write) = unfinished {
        own.condition = own.condition.max(Condition::Unfinished);
        own.notes.push(format!("its {write} has not ended: a run is at work, or was killed"));
    } else if record.health == Health::Unready {
        // One object that is seen to be healthy and as declared has got there after all. Of several,
        // the write may not have reached each, and a failed command leaves nothing to look at.
        if own.condition != Condition::Ready || !is_inspected || !members.is_empty() {
            own.condition = own.condition.max(Condition::Unfinished);
        }
        own.notes.push("its last change was not seen to finish, so `up` takes it up again".into());
    }
    ResourceStatus {
        key: record.key.clone(),
        address: record.address.clone(),
        resource_type: record.resource_type(),
        id: record.object.id.to_string(),
        cluster: record.place.cluster.as_deref().map(Into::into),
        own,
        members,
    }
}

fn missing() -> ObjectStatus {
    ObjectStatus { condition: Condition::Missing, ..ObjectStatus::default() }
}

fn unknown(errors: Vec<Diagnostic>) -> ObjectStatus {
    let reasons = errors.iter().flat_map(|error| error.message.lines()).map(Into::into).collect();
    let notes = errors.into_iter().filter_map(|error| error.help).collect();
    ObjectStatus { condition: Condition::Unknown, reasons, notes, ..ObjectStatus::default() }
}

fn existing(
    state: &State,
    scrubber: &Scrubber,
    found: &Found,
) -> (ObjectStatus, Vec<MemberStatus>) {
    let Found { record, own, members: inspections, .. } = found;
    // The state knows a URL with a password in it as one secret, and a log may print the password.
    let fragments = LazyCell::new(|| Fragments::of(&inputs_within_reach(state, record)));
    let scrub = |text: &str| {
        masked(text, [scrubber.find(text), fragments.find(text)].concat()).into_owned()
    };
    let ignored: Vec<_> = record.metadata.ignore_changes.iter().map(|it| it.0.clone()).collect();
    let [declared, live] = [record.as_declared(), record.object.clone()]
        .map(|object| without_ignored(&Record { object, ..Record::default() }, &ignored).object);
    let compare = |member, declared, live, whole| Comparison {
        member,
        declared,
        live,
        whole,
        ignored: &record.metadata.ignore_changes,
    };
    let own =
        object(own, &compare(None, &declared.inputs, &live.inputs, &record.object.inputs), &scrub);

    let mut wanted: HashMap<_, _> = declared.members.iter().map(|it| (&it.id, it)).collect();
    let (mut members, silent) = (Vec::new(), Inspection::default());
    for (Member { id, name, inputs }, whole) in live.members.iter().zip(&record.object.members) {
        let before = wanted.remove(id).map(|member| &member.inputs);
        let comparison =
            compare(Some(name.as_str()), before.unwrap_or(inputs), inputs, &whole.inputs);
        let mut status = object(inspections.get(name).unwrap_or(&silent), &comparison, &scrub);
        if before.is_none() {
            status.condition = status.condition.max(Condition::Drifted);
            status.notes.push("it became a member outside Isoform".into());
        }
        members.push(MemberStatus { name: name.clone(), status });
    }
    let gone = declared.members.iter().filter(|member| wanted.contains_key(&member.id));
    members.extend(gone.map(|it| MemberStatus { name: it.name.clone(), status: missing() }));
    (own, members)
}

fn object(inspection: &Inspection, comparison: &Comparison<'_>, scrub: Scrub<'_>) -> ObjectStatus {
    let Inspection { trouble, fatal: _, cause, events, log, unreadable, paused, notes, writers } =
        inspection;
    let drift = comparison.drift(writers);
    let condition = if !trouble.is_empty() {
        Condition::Unhealthy
    } else if !unreadable.is_empty() {
        Condition::Unknown
    } else if !drift.is_empty() {
        Condition::Drifted
    } else {
        Condition::Ready
    };
    let each = |texts: &[String]| {
        texts.iter().take(MOST_LINES).map(|text| shortened(&scrub(text))).collect()
    };
    ObjectStatus {
        condition,
        reasons: [trouble, cause, unreadable].into_iter().flat_map(|it| lines(it, scrub)).collect(),
        events: each(events),
        log: lines(log, scrub),
        paused: lines(paused, scrub).pop(),
        notes: each(notes),
        drift,
        added: comparison.additions(writers),
    }
}

/// The last lines of a text. It is scrubbed before it is cut, which could halve a secret.
fn lines(text: &str, scrub: Scrub<'_>) -> Vec<String> {
    let text = if text.is_empty() { String::new() } else { scrub(text) };
    let mut lines: Vec<_> = text.lines().rev().take(MOST_LINES).map(shortened).collect();
    lines.reverse();
    lines
}

fn shortened(line: &str) -> String {
    match line.split_at(line.floor_char_boundary(LONGEST_LINE)) {
        (whole, "") => whole.into(),
        (start, _) => format!("{start} [cut short]"),
    }
}

/// The inputs of a record, of those that it depends on, and of their members.
fn inputs_within_reach(state: &State, record: &Record) -> Vec<Value> {
    let used = record.dependencies.iter().filter_map(|key| state.records.get(key));
    let objects = used.map(|record| &record.object).chain([&record.object]);
    let inputs = |Object { inputs, members, .. }: &Object| -> Vec<Value> {
        members.iter().map(|member| &member.inputs).chain([inputs]).cloned().collect()
    };
    objects.flat_map(inputs).collect()
}
