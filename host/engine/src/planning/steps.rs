//! Listing a plan's steps in order.

use std::collections::{BTreeSet, HashMap, HashSet};

use isoform_model::Address;
use isoform_model::program::NodeId;
use isoform_model::record::Key;
use petgraph::algo::toposort;
use petgraph::graph::DiGraph;

use super::{Fate, Heirs, Leftovers, Notes, Way, show};
use crate::Step;
use crate::run::Run;
use crate::walk::Extra;

/// The steps of the program's resources, each after those that it follows.
pub(super) fn of_program(run: &Run, notes: &Notes, extra: &HashMap<NodeId, Extra>) -> Vec<Step> {
    let drafts = notes.decisions.values().map(|decision| &decision.draft);
    let drafts: HashMap<&Key, &Address> =
        drafts.map(|draft| (&draft.key, &draft.address)).collect();
    let heirs = Heirs::of(notes);
    let step = |address: &Address| {
        let mut step = match notes.decisions.get(address) {
            None => show::unchanged(run, &*run.ledger.current(address)?),
            Some(decision) => {
                let stated = decision.draft.dependencies.iter().filter_map(|key| {
                    let stored = || Some(run.ledger.record(key)?.address.clone());
                    drafts.get(key).map(|address| (*address).clone()).or_else(stored)
                });
                let implied = extra.get(&NodeId::resource(address.clone())).into_iter();
                let implied = implied.flat_map(|extra| &extra.uses).map(|id| id.address.clone());
                let dependencies: BTreeSet<Address> = stated.chain(implied).collect();
                show::decided(run, decision, &heirs, dependencies.into_iter().collect())
            }
        };
        step.moved_from = notes.moved.get(address).cloned();
        Some(step)
    };
    in_order(notes.order.iter().filter_map(step).collect())
}

/// The steps of the leftovers, each before those that it depends on.
pub(super) fn of_leftovers(
    run: &Run,
    notes: &Notes,
    leftovers: &Leftovers,
    ways: &HashMap<Address, Way>,
) -> Vec<Step> {
    let heirs = Heirs::of(notes);
    let early: HashSet<&Key> =
        ways.values().flat_map(|way| way.own.iter().chain(&way.names)).collect();
    let shown = leftovers.fates.values().filter_map(|(record, fate)| {
        let successor = notes.decisions.get(&record.address);
        let replaced =
            successor.and_then(|d| d.old.as_ref()).is_some_and(|old| old.key == record.key);
        // What goes early is gone before anyone can take its members over.
        let heirs = (!early.contains(&record.key)).then_some(&heirs);
        // A replacement's step stands for the delete of its old object too.
        (!replaced || !matches!(fate, Fate::Delete))
            .then(|| show::fated(run, record, fate, heirs, successor.is_some()))
    });
    let mut steps = in_order(shown.collect());
    steps.reverse();
    steps
}

/// Sorted by depth in the graph and then by address, so that equal plans read the same.
fn in_order(mut steps: Vec<Step>) -> Vec<Step> {
    let mut graph = DiGraph::<&Address, ()>::new();
    let mut nodes = HashMap::new();
    for step in &steps {
        for on in &step.dependencies {
            let ends = [on, &step.address]
                .map(|at| *nodes.entry(at).or_insert_with(|| graph.add_node(at)));
            graph.add_edge(ends[0], ends[1], ());
        }
    }
    let mut depths: HashMap<Address, usize> = HashMap::new();
    for node in toposort(&graph, None).unwrap_or_default() {
        let before = graph.neighbors_directed(node, petgraph::Incoming);
        let depth = before.filter_map(|on| depths.get(graph[on])).max().map_or(0, |most| most + 1);
        depths.insert(graph[node].clone(), depth);
    }
    steps.sort_by_cached_key(|step| {
        (depths.get(&step.address).copied().unwrap_or(0), step.address.clone())
    });
    steps
}
