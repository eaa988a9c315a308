//! `isoform state rm`

use std::collections::BTreeSet;
use std::sync::Arc;

use clap::{ArgGroup, Args};
use isoform_model::record::{Key, Record};
use isoform_model::state::{Change, State};
use isoform_model::{Address, Diagnostic};

use super::records;
use crate::args::{LockArgs, address};
use crate::context::Context;
use crate::failure::Outcome;
use crate::project::{Held, Project};
use crate::view::words::plural;

/// Forget resources. Their live objects stay, and `history --restore` brings the records back
#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true))]
#[command(after_help = "Examples:
  isoform state rm database
  isoform state rm --cluster 0b6c1f0e-5b0e-4c55-9f3a-7d1f6f3c2a90")]
pub struct RmArgs {
    /// Resources or components
    #[arg(value_name = "ADDRESS", value_parser = address, group = "what")]
    addresses: Vec<Address>,
    /// Everything on a cluster that no longer exists; `state ls` shows the ids
    #[arg(long, value_name = "ID", group = "what")]
    cluster: Option<String>,
    /// Forget them even if they are protected, or others depend on them
    #[arg(long)]
    force: bool,
    /// Nothing is asked; accepted for scripts that pass it to every command that writes.
    #[arg(long, short, hide = true)]
    yes: bool,
    #[command(flatten)]
    lock: LockArgs,
}

pub async fn run(context: &Context, args: &RmArgs) -> Outcome {
    let forget = async |state: State, held: &mut Held| {
        let keys = match &args.cluster {
            Some(id) => on_cluster(&state, id)?,
            None => at_addresses(&state, &args.addresses, args.force)?,
        };
        records::edit(&state, held, changes(&state, &keys)).await?;
        let count = plural(keys.len(), "resource");
        held.summary = format!("forgot {count}");
        Ok(count)
    };
    let count = Project::open_for_state(context)?.locked("state rm", &args.lock, forget).await?;
    context.ui.done(&format!("Forgot {count}. No live object was touched."));
    Ok(())
}

/// What was made for the cluster by `perCluster` lives elsewhere, so it stays to be deleted.
fn on_cluster<'a>(state: &'a State, id: &str) -> Outcome<BTreeSet<&'a Key>> {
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
) -> Outcome<BTreeSet<&'a Key>> {
    let mut keys = BTreeSet::new();
    for address in addresses {
        keys.extend(records::inside(state, address)?.into_iter().map(|record| &record.key));
    }
    let objection = |record: &Arc<Record>| {
        if keys.contains(&record.key) {
            return record.metadata.protect.then(|| format!("`{}` is protected", record.address));
        }
        let needed = record.dependencies.iter().find(|key| keys.contains(key))?;
        Some(format!("`{}` depends on `{}`", record.address, state.records.get(needed)?.address))
    };
    let objections: Vec<_> = records::sorted(state).into_iter().filter_map(objection).collect();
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
    let staying = || state.records_and_intended().filter(|record| !keys.contains(&record.key));
    for id in state.providers.keys().filter(|id| staying().all(|it| it.provider != **id)) {
        changes.push(Change::DropProvider(id.clone()));
    }
    let places = staying().flat_map(|it| it.place.cluster.iter().chain(&it.place.per_cluster));
    let used: BTreeSet<_> = places.collect();
    let unused = state.clusters.keys().filter(|id| !used.contains(id));
    changes.extend(unused.cloned().map(Change::DropCluster));
    changes
}
