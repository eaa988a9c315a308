//! Finding and editing records.

use std::sync::Arc;

use isoform_model::record::Record;
use isoform_model::state::{Change, State};
use isoform_model::{Address, Diagnostic};

use crate::Result;
use crate::lock::Transaction;

/// The records of a state by address, with those of unfinished creates; the current one of an
/// address comes first. With `inside`, only those at or inside it, of which there must be one.
pub fn records<'a>(state: &'a State, inside: Option<&Address>) -> Result<Vec<&'a Arc<Record>>> {
    let mut found = sorted(state);
    let Some(address) = inside else { return Ok(found) };
    found.retain(|record| address.contains(&record.address));
    if found.is_empty() {
        let known = state.records_and_intended().map(|record| record.address.as_str());
        let error = Diagnostic::mistake(format!("the state has no resource `{address}`"));
        let error = error.with_help("`isoform state ls` lists what it has");
        return Err(error.suggesting(address.as_str(), known).into());
    }
    Ok(found)
}

pub fn sorted(state: &State) -> Vec<&Arc<Record>> {
    let mut records: Vec<_> = state.records_and_intended().collect();
    records.sort_by_key(|record| (&record.address, !record.status.is_current()));
    records
}

/// Stores the changes as one entry, unless they would give the state a fault that it lacks now.
pub async fn edit(state: &State, transaction: &Transaction, changes: Vec<Change>) -> Result {
    let (known, mut after) = (state.verify(), state.clone());
    after.apply(changes.iter().cloned());
    let faults = after.verify();
    if faults.len() > known.len() {
        let new: Vec<_> = faults.into_iter().filter(|fault| !known.contains(fault)).collect();
        let message = format!("that would make the state invalid\n{}", new.join("\n"));
        return Err(Diagnostic::error(message).into());
    }
    Ok(transaction.journal.append(changes).await?)
}
