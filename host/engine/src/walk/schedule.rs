//! The order of a walk: which nodes are ready, and what becomes of those that fail or expand.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use isoform_model::program::{Group, Node, NodeId, NodeKind, Program};
use isoform_model::{Address, Diagnostic};

use super::nodes::{Visit, visit};
use super::{NodeContext, NodeResult, Phase, Upstream, Visitor};
use crate::run::Run;

/// Orderings that the program does not state.
#[derive(Clone, Default)]
pub(crate) struct ImplicitEdges {
    /// Resources that this one depends on, as its provider's keys show.
    pub(crate) uses: Vec<NodeId>,
    /// Resources that must merely be out of its way.
    pub(crate) after: Vec<NodeId>,
}

#[derive(Default)]
pub(crate) struct Walked {
    pub(crate) results: HashMap<NodeId, Arc<NodeResult>>,
    /// Each node with one that it waited for. A group's nodes wait for [`start_of`] it.
    pub(crate) edges: Vec<(NodeId, NodeId)>,
    pub(crate) errors: Vec<Diagnostic>,
    /// Where there is no telling which resources are wanted.
    pub(crate) incomplete: Vec<Address>,
    /// Whether every node was finished.
    pub(crate) complete: bool,
}

struct Slot<'a> {
    node: Node,
    waiting: HashSet<NodeId>,
    outer: Option<Arc<NodeContext<'a>>>,
}

struct Schedule<'a> {
    run: &'a Run,
    phase: Phase,
    implicit: &'a HashMap<NodeId, ImplicitEdges>,
    /// Top-level nodes that nothing has asked for yet.
    dormant: HashMap<NodeId, Node>,
    slots: HashMap<NodeId, Slot<'a>>,
    dependents: HashMap<NodeId, Vec<NodeId>>,
    ready: VecDeque<NodeId>,
    walked: Walked,
}

fn start_of(group: &NodeId) -> NodeId {
    NodeId::new(NodeKind::Value, &format!("the start of {group}"))
}

/// Visits the top-level nodes that `wanted` accepts, and all that they need.
pub(crate) async fn walk<V: Visitor>(
    run: &Run,
    visitor: &V,
    program: &Program,
    wanted: impl Fn(&NodeId) -> bool,
    implicit: &HashMap<NodeId, ImplicitEdges>,
) -> Walked {
    let mut schedule = Schedule {
        run,
        phase: V::PHASE,
        implicit,
        dormant: program.nodes.iter().map(|node| (node.id.clone(), node.clone())).collect(),
        slots: HashMap::new(),
        dependents: HashMap::new(),
        ready: VecDeque::new(),
        walked: Walked::default(),
    };
    for node in program.nodes.iter().filter(|node| wanted(&node.id)) {
        if let Some(node) = schedule.dormant.remove(&node.id) {
            schedule.add(node, None);
        }
    }
    let mut running = FuturesUnordered::new();
    let mut failed = false;
    let stopped = |failed| run.engine.interrupt.is_cancelled() || visitor.stopped(failed);
    loop {
        while running.len() < run.calls.window && !stopped(failed) {
            let Some(context) = schedule.next() else { break };
            running.push(async move { (visit(visitor, &context).await, context) });
        }
        let Some((visited, context)) = running.next().await else {
            if !failed && !stopped(failed) && schedule.stop_waiting_for_absent() {
                continue;
            }
            break;
        };
        match visited {
            Ok(Visit::Finished(result)) => schedule.finish(&context, result),
            Ok(Visit::Group(group)) => schedule.expand(context, group),
            Ok(Visit::Undetermined) => schedule.give_up(&context),
            Err(errors) => {
                failed = true;
                schedule.walked.errors.extend(errors);
                // Short of a write, going on with an unknown finds the other mistakes too.
                match V::PHASE {
                    Phase::Apply => {}
                    Phase::Connect => {
                        schedule.finish(&context, NodeResult::blocked(context.address()))
                    }
                    Phase::Offline | Phase::Plan => schedule.give_up(&context),
                }
            }
        }
    }
    let mut walked = schedule.walked;
    walked.complete = !failed && schedule.slots.is_empty();
    if !walked.complete && !failed {
        let stuck = schedule.slots.keys().min().filter(|_| !stopped(false));
        walked.errors.push(Diagnostic::error(match stuck {
            Some(id) => format!("`{id}` waits for something that never comes"),
            None => "interrupted".to_owned(),
        }));
    }
    walked
}

impl<'a> Schedule<'a> {
    fn add(&mut self, node: Node, outer: Option<Arc<NodeContext<'a>>>) {
        let mut queue = vec![Slot { node, waiting: HashSet::new(), outer }];
        while let Some(mut slot) = queue.pop() {
            let id = slot.node.id.clone();
            let closes_group = slot.outer.as_ref().is_some_and(|group| group.id == id);
            let implicit = self.implicit.get(&id).filter(|_| !closes_group).into_iter();
            let implicit = implicit.flat_map(|edges| edges.uses.iter().chain(&edges.after));
            for need in slot.node.needs.iter().chain(implicit) {
                if let Some(node) = self.dormant.remove(need) {
                    queue.push(Slot { node, waiting: HashSet::new(), outer: None });
                }
                if !self.walked.results.contains_key(need) && slot.waiting.insert(need.clone()) {
                    self.dependents.entry(need.clone()).or_default().push(id.clone());
                }
            }
            if slot.waiting.is_empty() {
                self.ready.push_back(id.clone());
            }
            self.slots.insert(id, slot);
        }
    }

    fn next(&mut self) -> Option<Arc<NodeContext<'a>>> {
        let Slot { node, outer, .. } = self.slots.remove(&self.ready.pop_front()?)?;
        let results = &self.walked.results;
        let mut context = NodeContext::new(self.run, self.phase, node, results, outer);
        let used = self.implicit.get(&context.id).into_iter().flat_map(|implicit| &implicit.uses);
        for used in used.filter_map(|id| results.get(id)) {
            context.upstream.keys.extend(used.upstream.keys.iter().cloned());
            context.upstream.changing |= used.upstream.changing;
        }
        Some(Arc::new(context))
    }

    fn finish(&mut self, context: &NodeContext, result: impl Into<Arc<NodeResult>>) {
        let id = &context.id;
        self.note_edges(id, context);
        self.walked.results.insert(id.clone(), result.into());
        for dependent in self.dependents.remove(id).unwrap_or_default() {
            let Some(slot) = self.slots.get_mut(&dependent) else { continue };
            if slot.waiting.remove(id) && slot.waiting.is_empty() {
                self.ready.push_back(dependent);
            }
        }
    }

    fn give_up(&mut self, context: &NodeContext) {
        if context.id.kind == NodeKind::Resource {
            self.walked.incomplete.push(context.address().clone());
        }
        let upstream = Upstream { changing: true, ..context.upstream.clone() };
        self.finish(context, NodeResult::unknown(upstream));
    }

    fn expand(&mut self, context: Arc<NodeContext<'a>>, group: Group) {
        let id = context.id.clone();
        self.note_edges(&start_of(&id), &context);
        let needs = group.nodes.iter().map(|node| node.id.clone()).collect();
        for node in group.nodes {
            self.add(node, Some(context.clone()));
        }
        self.add(Node { id, needs, body: group.result }, Some(context));
    }

    fn note_edges(&mut self, from: &NodeId, context: &NodeContext) {
        let outer = context.outer.as_ref().map(|outer| start_of(&outer.id));
        let needs = context.needs.keys().cloned().chain(outer);
        self.walked.edges.extend(needs.map(|need| (from.clone(), need)));
    }

    /// Once nothing runs, stops waiting for resources that the plan had and the apply has not.
    fn stop_waiting_for_absent(&mut self) -> bool {
        let existing: HashSet<NodeId> = self.slots.keys().cloned().collect();
        for (id, slot) in &mut self.slots {
            slot.waiting.retain(|need| existing.contains(need) || slot.node.needs.contains(need));
            if slot.waiting.is_empty() {
                self.ready.push_back(id.clone());
            }
        }
        !self.ready.is_empty()
    }
}
