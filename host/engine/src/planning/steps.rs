//! Listing a plan's steps in order.

use std::collections::{BTreeSet, HashMap, HashSet};

use isoform_model::Address;
use isoform_model::program::NodeId;
use isoform_model::provider::Action;
use isoform_model::record::{Key, Record};
use petgraph::algo::toposort;
use petgraph::graph::DiGraph;

use super::{Deletions, Fate, Heirs, Leftovers, Losses, Notes, show};
use crate::Step;
use crate::run::Run;
use crate::walk::Extra;

/// All that is known of a plan's steps.
pub(super) struct Listing<'a> {
    pub(super) run: &'a Run,
    pub(super) notes: &'a Notes,
    pub(super) deletions: &'a Deletions,
    pub(super) losses: &'a Losses,
}

impl Listing<'_> {
    /// The steps of the program's resources, each after those that it follows.
    pub(super) fn of_program(&self, extra: &HashMap<NodeId, Extra>) -> Vec<Step> {
        let Self { run, notes, .. } = *self;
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
                    let implied = implied.flat_map(|it| &it.uses).map(|id| id.address.clone());
                    let dependencies: BTreeSet<Address> = stated.chain(implied).collect();
                    let step = show::decided(run, decision, &heirs, Vec::from_iter(dependencies));
                    self.with_effects(step, decision.holder())
                }
            };
            step.moved_from = notes.moved.get(address).cloned();
            Some(step)
        };
        in_order(notes.order.iter().filter_map(step).collect())
    }

    /// The steps of the leftovers, each before those that it depends on. What goes `early` is
    /// gone before anyone can take its members over.
    pub(super) fn of_leftovers(&self, leftovers: &Leftovers, early: &HashSet<&Key>) -> Vec<Step> {
        let heirs = Heirs::of(self.notes);
        let shown = leftovers.fates.values().filter_map(|(record, fate)| {
            let successor = self.notes.decisions.get(&record.address);
            let replaced =
                successor.and_then(|d| d.old.as_ref()).is_some_and(|old| old.key == record.key);
            let heirs = (!early.contains(&record.key)).then_some(&heirs);
            // A replacement's step stands for the delete of its old object too.
            (!replaced || !matches!(fate, Fate::Delete)).then(|| {
                let step =
                    show::fated(self.run, (record, fate), leftovers, heirs, successor.is_some());
                if replaced { step } else { self.with_effects(step, record) }
            })
        });
        let mut steps = in_order(shown.collect());
        steps.reverse();
        steps
    }

    /// Adds what the step does to the object of `record`: the data lost, and the members left.
    fn with_effects(&self, mut step: Step, record: &Record) -> Step {
        if let Some((_, effects)) = self.deletions.get(&record.key) {
            let spared = record.object.members.iter().filter(|it| effects.spared.contains(&it.id));
            let spared: HashSet<&String> = spared.map(|member| &member.name).collect();
            step.members.retain(|it| it.action != Action::Delete || !spared.contains(&it.name));
            // That a container takes its contents along is worth saying even where that is no loss.
            let containers = effects.losses.iter().map(|loss| &loss.message);
            step.reasons.extend(effects.reasons.iter().chain(containers).cloned());
        }
        if let Some(losses) = self.losses.by_record.get(&record.key) {
            step.reasons.retain(|reason| !losses.iter().any(|loss| loss.starts_with(reason)));
            step.losses.clone_from(losses);
        }
        step
    }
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
