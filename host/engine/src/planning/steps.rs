//! Turning decisions and orphans into the steps of a plan, in order.

use std::collections::{BTreeSet, HashMap, HashSet};

use isoform_model::Address;
use isoform_model::program::NodeId;
use isoform_model::provider::{Action, MemberChange};
use isoform_model::record::{Key, Member, Record, Status};
use petgraph::algo::toposort;
use petgraph::graph::DiGraph;

use super::context::Context;
use super::deletion::Deletions;
use super::drift::Causes;
use super::orphans::{Orphans, Removal};
use super::{Decision, Losses, drift};
use crate::state::WorkingState;
use crate::values::changes;
use crate::walk::ImplicitEdges;
use crate::{MemberStep, Operation, Step};

/// All that is known of a plan's steps.
pub(super) struct Steps<'a> {
    pub(super) cx: &'a Context<'a>,
    pub(super) orphans: &'a Orphans,
    /// What is deleted before a step, and so before anyone can take its members over.
    pub(super) early: &'a HashSet<&'a Key>,
    pub(super) deletions: &'a Deletions,
    pub(super) losses: &'a Losses,
}

impl Steps<'_> {
    /// The program's resources, each after those that it follows; then the orphans, each before.
    pub(super) fn list(&self, implicit: &HashMap<NodeId, ImplicitEdges>) -> Vec<Step> {
        let Context { state, decisions, .. } = *self.cx;
        let drafts: HashMap<&Key, &Address> =
            decisions.iter().map(|it| (&it.draft.key, &it.draft.address)).collect();
        let address_of = |key| match drafts.get(key) {
            Some(address) => Some((*address).clone()),
            None => Some(state.record(key)?.address.clone()),
        };
        let declared = decisions.order.iter().filter_map(|address| {
            let step = match decisions.get(address) {
                None => unchanged(state, &*state.current(address)?),
                Some(decision) => {
                    let stated = decision.draft.dependencies.iter().filter_map(address_of);
                    let implied = implicit.get(&NodeId::resource(address.clone())).into_iter();
                    let implied = implied.flat_map(|it| &it.uses).map(|id| &id.address);
                    let dependencies: BTreeSet<_> =
                        stated.chain(implied.clone().cloned()).collect();
                    let mut step = self.with_effects(self.decided(decision), decision.affected());
                    step.dependencies = dependencies.into_iter().collect();
                    // Its provider was asked before these edges were known, so a chart that looks
                    // up a Secret of the stack could not say that it depends on that step.
                    let mut used = implied.filter_map(|address| decisions.get(address));
                    if used.any(|used| used.effective() != Operation::Same) {
                        step.planned.iter_mut().for_each(|planned| planned.is_final = false);
                    }
                    step
                }
            };
            Some(Step { moved_from: decisions.renamed.get(address).cloned(), ..step })
        });
        let orphaned = self.orphans.all.values().filter_map(|(record, removal)| {
            let old = decisions.get(&record.address).and_then(|it| it.old.as_ref());
            match (old.is_some_and(|old| old.key == record.key), removal) {
                // A replacement's step stands for the delete of its old object too.
                (true, Removal::Delete) => None,
                (true, _) => Some(self.orphaned(record, removal)),
                (false, _) => Some(self.with_effects(self.orphaned(record, removal), record)),
            }
        });
        let orphaned = in_order(orphaned.collect()).into_iter().rev();
        let mut declared = in_order(declared.collect());
        drift::attribute(&mut declared);
        declared.into_iter().chain(orphaned.map(|it| Step { undeployed: true, ..it })).collect()
    }

    fn decided(&self, decision: &Decision) -> Step {
        let (difference, old) = (&decision.difference, decision.live());
        let mut step = Step {
            operation: decision.operation,
            withheld: decision.withheld,
            uncertain: decision.uncertain && decision.operation != Operation::Same,
            retained: decision.operation.replaces() && decision.draft.metadata.retain,
            id: old.map(|old| old.object.id.to_string()),
            reasons: decision.reasons.clone(),
            planned: Some(decision.planned.clone()),
            ..unchanged(self.cx.state, &decision.draft)
        };
        if old.is_some_and(|old| self.cx.generations.kept.contains(&old.key)) {
            step.reasons.push("`keepPrevious` keeps the old object".into());
        }
        if difference.action == Action::Same {
            return step;
        }
        let before = difference.before.as_ref().or(old.map(|old| &old.object.inputs));
        let after = difference.after.as_ref().unwrap_or(&decision.draft.object.inputs);
        step.changes = changes(before, Some(after));
        let restarted = &difference.details.restarts;
        step.restarts =
            old.is_some_and(|old| restarted.iter().any(|id| id == old.object.id.as_str()));
        for MemberChange { id, name, action, before, after } in &decision.planned.members {
            if *action == Action::Delete {
                self.drop_member(&mut step, decision, id, name);
            } else {
                let changes = changes(before.as_ref(), after.as_ref());
                let restarts = restarted.contains(id);
                step.members
                    .push(MemberStep { restarts, ..MemberStep::new(name, *action, changes) });
            }
        }
        // A successor's diff knows nothing of the members that go with the old object.
        if let Some(old) = old.filter(|_| decision.operation.replaces()) {
            for Member { id, name, .. } in &old.object.members {
                self.drop_member(&mut step, decision, id, name);
            }
            step.reasons.extend(old.metadata.delete_warning.clone());
        }
        let Causes { drift, undeployed } = Causes::of(decision, self.cx.state);
        Step { drift, undeployed, ..step }
    }

    /// Lists the delete of a member, or says why this run will not delete it.
    fn drop_member(&self, step: &mut Step, decision: &Decision, id: &str, name: &str) {
        let claimant = self.cx.claimant(&decision.affected().place, id);
        let why = match claimant.filter(|_| decision.operation != Operation::DeleteThenCreate) {
            Some(claimant) => taken_over(claimant, name),
            None if decision.draft.metadata.retain => {
                format!("`retainOnDelete` leaves its {name} in place")
            }
            None if !self.cx.may_delete() => format!("a later run will delete its {name}"),
            None => return step.members.push(MemberStep::delete(name)),
        };
        step.reasons.push(why);
    }

    fn orphaned(&self, record: &Record, removal: &Removal) -> Step {
        let cx = self.cx;
        let mut step = Step { operation: Operation::Delete, ..unchanged(cx.state, record) };
        let is_declared = cx.decisions.has(&record.address);
        step.reasons.extend(match record.status {
            Status::Deposed => Some("an earlier run replaced it".into()),
            Status::Dropped => Some("an earlier run dropped these members".into()),
            _ => is_declared.then(|| "another object has its address now".into()),
        });
        match removal {
            Removal::Forget(why) => {
                return Step { operation: Operation::Forget, reasons: vec![why.clone()], ..step };
            }
            Removal::Withhold(why) => {
                step.withheld = true;
                step.reasons.extend(why.clone());
            }
            Removal::Delete => {}
        }
        step.reasons.extend(record.metadata.delete_warning.clone());
        for Member { id, name, .. } in &record.object.members {
            let claimant = cx.claimant(&record.place, id);
            if let Some(claimant) = claimant.filter(|_| !self.early.contains(&record.key)) {
                step.reasons.push(taken_over(claimant, name));
            } else if let Some(owner) = self.orphans.remaining_owner(cx, record, id) {
                step.reasons.push(format!("`{owner}` manages its {name} too"));
            } else {
                step.members.push(MemberStep::delete(name));
            }
        }
        step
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

fn taken_over(claimant: &Decision, member: &str) -> String {
    format!("`{}` manages its {member} now", claimant.draft.address)
}

/// What a refresh records of one record.
pub(super) fn refreshed(state: &WorkingState, record: &Record) -> Step {
    let mut step = unchanged(state, record);
    let observed = state.observed.lock();
    let trouble = observed.trouble.get(&record.key).filter(|_| !record.metadata.skip_readiness);
    step.reasons.extend(trouble.map(|why| format!("not ready: {why}")));
    if record.status == Status::Gone {
        step.reasons.push("it no longer exists".into());
        return Step { operation: Operation::Forget, ..step };
    }
    if let Some(before) = observed.before_drift.get(&record.key) {
        step.changes = changes(Some(&before.object.inputs), Some(&record.object.inputs));
        step.members = drift::of_members(before, record);
    }
    if !step.changes.is_empty() || !step.members.is_empty() {
        step.operation = Operation::Refresh;
    }
    step
}

/// A step that does nothing to a record.
fn unchanged(state: &WorkingState, record: &Record) -> Step {
    let dependencies = record.dependencies.iter().filter_map(|key| state.record(key));
    let dependencies: BTreeSet<Address> = dependencies.map(|on| on.address.clone()).collect();
    Step {
        id: (record.status != Status::Gone).then(|| record.object.id.to_string()),
        target: record.place.cluster.as_deref().map(str::to_owned),
        dependencies: dependencies.into_iter().collect(),
        ..Step::new(record.address.clone(), record.resource_type(), Operation::Same)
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
