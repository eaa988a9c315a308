//! Giving each object of the revision that is still on record its old address and status back.
//!
//! After a failed rollout the old ConfigMap is deposed but not deleted. It becomes current again,
//! and its successor is deposed in its turn.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use isoform_model::Address;
use isoform_model::record::{Health, Key, Record, Status};
use isoform_model::state::Change;

use super::survivors::survivors;
use crate::Mode;
use crate::diagnostics::Fallible;
use crate::planning::protection::protected;
use crate::run::{Revision, Run};
use crate::state::put;
use crate::values::Declaration;

#[derive(Default)]
pub(super) struct Realigned {
    /// By the revision's address: the present one.
    pub(super) renamed: HashMap<Address, Address>,
    /// By address: the record that was current, and has had to make room.
    pub(super) displaced: HashMap<Address, Arc<Record>>,
}

pub(super) async fn realign(run: &Run, revision: &Revision) -> Fallible<Realigned> {
    let (state, options) = (&run.state, &run.options);
    let mut returning = state.view(|state| survivors(revision, state));
    returning.retain(|(own, address)| {
        let is_deposed = own.status == Status::Deposed;
        (own.address != *address || is_deposed)
            && options.selects(address)
            && options.selects(&own.address)
            && !(is_deposed && options.mode == Mode::OnlyCreate)
    });
    let leaving: HashSet<&Key> = returning.iter().map(|(own, _)| &own.key).collect();
    let (mut realigned, mut changes) = (Realigned::default(), Vec::new());
    for (own, address) in &returning {
        let mut record = Record { address: address.clone(), ..(**own).clone() };
        if own.status == Status::Deposed {
            // Nobody has watched it since, so it is written and waited for.
            (record.status, record.health) = (Status::Current, Health::Unready);
            state.observed.lock().revived.insert(own.key.clone());
        }
        let occupant = state.current(address);
        let occupant =
            occupant.filter(|it| record.status.is_current() && !leaving.contains(&it.key));
        if let Some(occupant) = occupant {
            record.metadata.retain |= occupant.metadata.retain;
            changes.push(displace(run, &occupant, &record)?);
            realigned.displaced.insert(address.clone(), occupant);
        }
        if own.address != *address {
            realigned.renamed.insert(address.clone(), own.address.clone());
        }
        changes.push(Change::PutRecord(Arc::new(record)));
    }
    state.commit(changes).await?;
    state.commit(undeclare_imports(run, revision)).await.map(|()| realigned)
}

/// Has what `isoform import` has added since the revision wait to be declared again, which is how
/// that command left it. Without a record, the next `up` would make its object a second time.
fn undeclare_imports(run: &Run, revision: &Revision) -> Vec<Change> {
    let mut records = run.state.all();
    records.retain(|record| {
        revision.is_imported_since(record)
            && record.status == Status::Current
            && run.options.selects(&record.address)
            && !revision.records.contains_key(&record.address)
            && Declaration::from_value(&record.declaration).is_none_or(|it| !it.imports)
    });
    records.iter().map(|it| put(it, |record| record.metadata.fingerprint.clear())).collect()
}

fn displace(run: &Run, occupant: &Record, by: &Record) -> Fallible<Change> {
    if occupant.status == Status::Gone {
        return Ok(Change::DropRecord(occupant.key.clone()));
    }
    if occupant.metadata.protect {
        return Err(protected("it would be replaced").about(&occupant.address).into());
    }
    Ok(match occupant.place == by.place && occupant.package == by.package {
        true => run.depose(occupant, by),
        false => put(occupant, |record| record.status = Status::Moved),
    })
}
