//! The records of a state, each view as the fields of an event and as lines.

use std::collections::BTreeSet;
use std::sync::Arc;

use isoform_model::record::{Health, Record, Status};
use isoform_model::state::{Intent, State};
use isoform_model::{Map, Value};
use serde_json::{Value as Json, json};

use super::{Cleaner, Line, Tone, json, name, table, value};

/// A row for each.
pub fn list(state: &State, records: &[&Arc<Record>], columns: Option<usize>) -> (Json, Vec<Line>) {
    let clusters: BTreeSet<_> = records.iter().flat_map(|it| &it.place.cluster).collect();
    let several = clusters.len() > 1;
    let rows = records.iter().map(|record| {
        [
            name(&record.address),
            name(record.resource_type()),
            status(state, record).into(),
            name(&record.object.id),
            record.place.cluster.as_ref().filter(|_| several).map(name).unwrap_or_default(),
        ]
    });
    let last = if several { "CLUSTER" } else { "" };
    let mut lines = table::lines(["ADDRESS", "TYPE", "STATUS", "ID", last], rows, columns);
    // An id takes half a line, so one that is the same in every row is given once.
    if let Some(only) = clusters.first().filter(|_| !several) {
        lines.extend([Line::blank(), Line::new(Tone::Faint, format!("Cluster: {}", name(only)))]);
    }
    let resources: Json = records.iter().map(|record| event(state, record)).collect();
    let clusters = state.clusters.iter();
    let clusters = clusters.map(|(id, it)| json!({"id": id, "label": it.label, "names": it.names}));
    (json!({"resources": resources, "clusters": clusters.collect::<Json>()}), lines)
}

/// All that the state holds of each.
pub fn show(state: &State, records: &[&Arc<Record>], show_secrets: bool) -> (Json, Vec<Line>) {
    // A secret may also stand, unmarked, inside another record's text.
    let cleaner = Cleaner::default();
    if !show_secrets {
        state.add_secrets_to(&cleaner.0);
    }
    let (mut lines, mut events) = (Vec::new(), Vec::new());
    for record in records {
        let marked = Value::Map(details(state, record));
        let shown = if show_secrets { marked.revealed() } else { marked };
        let status = status(state, record);
        let heading = format!("{} ({}, {status})", record.address, record.resource_type());
        lines.extend((!lines.is_empty()).then(Line::blank));
        lines.push(Line::new(Tone::Strong, name(heading)));
        lines.extend(value::entries(&shown, &cleaner).iter().map(Line::indented));

        let mut event = event(state, record);
        for (key, value) in shown.as_map().into_iter().flat_map(Map::iter) {
            event[key] = json::masked(value, &cleaner);
        }
        events.push(event);
    }
    (json!({"resources": events}), lines)
}

fn details(state: &State, record: &Record) -> Map {
    let Record { object, metadata, .. } = record;
    let list = |items: Vec<Value>| (!items.is_empty()).then(|| Value::from(items));
    let needed = record.dependencies.iter().filter_map(|key| state.records.get(key));
    let entries = [
        ("id", Some(object.id.value().clone())),
        ("cluster", record.place.cluster.as_deref().map(Value::from)),
        ("dependsOn", list(needed.map(|other| other.address.as_str().into()).collect())),
        ("protect", metadata.protect.then_some(true.into())),
        ("retainOnDelete", metadata.retain.then_some(true.into())),
        ("inputs", Some(object.inputs.clone())),
        ("declared", record.declared.as_ref().map(|declared| declared.inputs.clone())),
        ("outputs", Some(object.outputs.clone())),
        ("members", list(object.members.iter().map(|it| it.name.as_str().into()).collect())),
    ];
    entries.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

/// One word for a record's condition.
fn status(state: &State, record: &Record) -> &'static str {
    match (state.intents.get(&record.key), record.status, &record.health) {
        (Some(Intent::Create { .. }), ..) => "creating",
        (Some(Intent::Update { .. }), ..) => "updating",
        (Some(Intent::Delete), ..) => "deleting",
        (None, Status::Gone, _) => "gone",
        (None, Status::Moved, _) => "left",
        (None, Status::Deposed, _) => "replaced",
        (None, Status::Dropped, _) => "dropped",
        (None, Status::Current, Health::Ready) => "ready",
        (None, Status::Current, Health::Unready) => "unready",
        (None, Status::Current, Health::Troubled) => "troubled",
    }
}

/// The fields that name a record in an event.
fn event(state: &State, record: &Record) -> Json {
    json!({
        "address": record.address,
        "type": record.resource_type().to_string(),
        "id": record.object.id.to_string(),
        "status": status(state, record),
        "cluster": record.place.cluster,
    })
}
