//! What the commands that show and edit records share.

use std::sync::Arc;

use isoform_model::record::{Health, Record, Status};
use isoform_model::state::{Change, Intent, State};
use isoform_model::{Address, Diagnostic, closest};
use serde_json::{Value as Json, json};

use crate::failure::Outcome;
use crate::project::Held;

/// The records at or inside `address`, with those of unfinished creates. None is an error.
pub fn inside<'a>(state: &'a State, address: &Address) -> Outcome<Vec<&'a Arc<Record>>> {
    let found: Vec<_> =
        sorted(state).into_iter().filter(|r| address.contains(&r.address)).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let known = state.records_and_intended().map(|record| record.address.as_str());
    let help = closest(address.as_str(), known)
        .map_or("`isoform state ls` lists what it has".into(), |it| {
            format!("did you mean `{it}`?")
        });
    Err(Diagnostic::mistake(format!("the state has no resource `{address}`"))
        .with_help(help)
        .into())
}

/// Every record, by address; the current one of an address comes first.
pub fn sorted(state: &State) -> Vec<&Arc<Record>> {
    let mut records: Vec<_> = state.records_and_intended().collect();
    records.sort_by_key(|record| (&record.address, !record.status.is_current()));
    records
}

/// One word for a record's condition.
pub fn status(state: &State, record: &Record) -> &'static str {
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
pub fn event(state: &State, record: &Record) -> Json {
    json!({
        "address": record.address,
        "type": record.resource_type().to_string(),
        "id": record.object.id.to_string(),
        "status": status(state, record),
        "cluster": record.place.cluster,
    })
}

/// Stores the changes as one entry, unless they would give the state a fault that it lacks now.
pub async fn edit(state: &State, held: &Held, changes: Vec<Change>) -> Outcome {
    let (known, mut after) = (state.verify(), state.clone());
    after.apply(changes.iter().cloned());
    let faults = after.verify();
    if faults.len() > known.len() {
        let new: Vec<_> = faults.into_iter().filter(|fault| !known.contains(fault)).collect();
        let message = format!("that would make the state invalid\n{}", new.join("\n"));
        return Err(Diagnostic::error(message).into());
    }
    Ok(held.journal.append(changes).await?)
}
