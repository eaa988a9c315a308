use std::collections::BTreeSet;
use std::sync::Arc;

use isoform_model::record::{Key, Record};
use isoform_model::state::{Change, State};
use isoform_model::{Address, Diagnostic};

use super::records::{edit, records, sorted};
use crate::lock::Transaction;
use crate::words::plural;
use crate::{Project, Result};

/// Which resources to forget.
pub enum ResourceSelector<'a> {
    /// These, and what lies inside them.
    Addresses(&'a [Address]),
    /// All on the cluster with this id.
    Cluster(&'a str),
}

impl Project {
    /// Drops resources from the state, and returns how many. It takes `force` to name one that is
    /// protected, or that others depend on.
    pub async fn forget(&self, selector: ResourceSelector<'_>, force: bool) -> Result<usize> {
        let forget = async |state: State, transaction: &mut Transaction| {
            let keys = match selector {
                ResourceSelector::Cluster(id) => on_cluster(&state, id)?,
                ResourceSelector::Addresses(addresses) => at_addresses(&state, addresses, force)?,
            };
            edit(&state, transaction, changes(&state, &keys)).await?;
            transaction.summary = format!("forgot {}", plural(keys.len(), "resource"));
            Ok(keys.len())
        };
        self.locked("state rm", forget).await
    }
}

/// What was made for the cluster by `perCluster` lives elsewhere, so it stays to be deleted.
fn on_cluster<'a>(state: &'a State, id: &str) -> Result<BTreeSet<&'a Key>> {
    if !state.clusters.contains_key(id) {
        let known = state.clusters.iter().map(|(id, cluster)| format!("\n{id}: {}", cluster.label));
        let known = Some(known.collect::<String>()).filter(|list| !list.is_empty());
        let error = Diagnostic::mistake(format!("the state has no cluster with the id `{id}`"));
        let help = known.map_or("it has none".into(), |list| format!("it has these:{list}"));
        return Err(error.with_help(help).into());
    }
    let here = state.records_and_intended().filter(|r| r.place.cluster.as_deref() == Some(id));
    Ok(here.map(|record| &record.key).collect())
}

fn at_addresses<'a>(
    state: &'a State,
    addresses: &[Address],
    force: bool,
) -> Result<BTreeSet<&'a Key>> {
    let mut keys = BTreeSet::new();
    for address in addresses {
        keys.extend(records(state, Some(address))?.into_iter().map(|record| &record.key));
    }
    let objection = |record: &Arc<Record>| {
        if keys.contains(&record.key) {
            return record.metadata.protect.then(|| format!("`{}` is protected", record.address));
        }
        let needed = record.dependencies.iter().find(|key| keys.contains(key))?;
        Some(format!("`{}` depends on `{}`", record.address, state.records.get(needed)?.address))
    };
    let objections: Vec<_> = sorted(state).into_iter().filter_map(objection).collect();
    if force || objections.is_empty() {
        return Ok(keys);
    }
    let error = Diagnostic::error(format!("nothing was forgotten\n{}", objections.join("\n")));
    Err(error.with_help("pass --force to forget them all the same").into())
}

/// Drops the records, every edge to them, and the providers and clusters that only they needed.
fn changes(state: &State, keys: &BTreeSet<&Key>) -> Vec<Change> {
    let dropped =
        |key: &&Key| [Change::CloseIntent((*key).clone()), Change::DropRecord((*key).clone())];
    let mut changes: Vec<_> = keys.iter().flat_map(dropped).collect();
    for record in state.records.values().filter(|record| !keys.contains(&record.key)) {
        if record.dependencies.iter().any(|key| keys.contains(key)) {
            let mut record = Record::clone(record);
            record.dependencies.retain(|key| !keys.contains(key));
            changes.push(Change::PutRecord(record.into()));
        }
    }
    let mut after = state.clone();
    after.apply(changes.iter().cloned());
    changes.extend(after.unused());
    changes
}
