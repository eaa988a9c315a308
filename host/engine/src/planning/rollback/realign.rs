//! Giving each object of the revision that is still on record its old address and status back.
//!
//! After a failed rollout the old ConfigMap is deposed but not deleted. It becomes current again,
//! and its successor is deposed in its turn.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use isoform_model::Address;
use isoform_model::record::{Health, Key, Place, Record, Status};
use isoform_model::state::Change;

use crate::Mode;
use crate::diagnostics::Fallible;
use crate::planning::protection::protected;
use crate::run::Run;
use crate::state::put;

#[derive(Default)]
pub(super) struct Realigned {
    /// By the revision's address: the present one.
    pub(super) renamed: HashMap<Address, Address>,
    /// By address: the record that was current, and has had to make room.
    pub(super) displaced: HashMap<Address, Arc<Record>>,
}

pub(super) async fn realign(run: &Run) -> Fallible<Realigned> {
    let (state, options) = (&run.state, &run.options);
    let mut returning = survivors(run);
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
    state.commit(changes).await.map(|()| realigned)
}

/// The records that hold the revision's objects, each with the address that it had.
fn survivors(run: &Run) -> Vec<(Arc<Record>, Address)> {
    let mut records = run.state.all();
    records.retain(|record| record.status != Status::Dropped);
    // Of two records of one object, the current one counts.
    records.sort_by_key(|record| record.status == Status::Current);
    let existing = records.iter().filter(|record| record.status != Status::Gone);
    let mut by_object: HashMap<_, _> = existing.map(|record| (object(record), record)).collect();

    let (mut found, mut others) = (HashMap::new(), Vec::new());
    for earlier in run.revision.iter().flat_map(|revision| revision.records.values()) {
        match by_object.remove(&object(earlier)) {
            Some(own) => {
                drop(found.insert(own.key.clone(), (own.clone(), earlier.address.clone())))
            }
            None => others.push(earlier),
        }
    }
    // A replacement that deletes first keeps the key, and so is followed through a rename.
    for earlier in others {
        if let Some(own) = run.state.record(&earlier.key).filter(|it| it.status.is_current()) {
            found.entry(own.key.clone()).or_insert((own, earlier.address.clone()));
        }
    }
    found.into_values().collect()
}

/// What tells one object from all others.
fn object(record: &Record) -> (&Place, &str, &str, &str) {
    let kind = if record.place.target().is_shared() { "" } else { &record.object.kind };
    (&record.place, &record.package, kind, &record.object.id)
}

fn displace(run: &Run, occupant: &Record, by: &Record) -> Fallible<Change> {
    if occupant.status == Status::Gone {
        return Ok(Change::DropRecord(occupant.key.clone()));
    }
    if occupant.metadata.protect {
        return Err(protected("it would be replaced").about(&occupant.address).into());
    }
    Ok(match occupant.place == by.place && occupant.package == by.package {
        true => run.state.depose(occupant, by),
        false => put(occupant, |record| record.status = Status::Moved),
    })
}
