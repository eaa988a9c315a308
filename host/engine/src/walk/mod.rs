//! The parallel walk: each node is visited once all that it needs is finished.

mod nodes;
mod site;

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use isoform_model::program::{Group, Node, NodeId, NodeKind, Program, ResourceSpec};
use isoform_model::{Address, Diagnostic};
use nodes::Visit;
pub(crate) use site::{Binding, Done, Flow, Renewal, Site};

use crate::run::{Fallible, Run};

/// What a walk is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Checking, with no connection to anything.
    Offline,
    /// Reaching providers and clusters, with resources as the state has them.
    Passive,
    Plan,
    Apply,
}

/// What a walk does at resources. All other nodes are treated alike in every walk.
pub(crate) trait Visitor: Sync {
    const PHASE: Phase;

    fn run(&self) -> &Run;

    fn resource(
        &self,
        site: &Site,
        spec: ResourceSpec,
    ) -> impl Future<Output = Fallible<Done>> + Send;

    /// Visits a resource node that follows `cause`, which the run leaves missing or unready.
    fn held(&self, site: &Site, cause: &Address) -> impl Future<Output = Fallible<Done>> + Send {
        let _ = site;
        std::future::ready(Ok(Done::held(cause)))
    }

    /// Whether nothing more may start.
    fn stopped(&self, failed: bool) -> bool {
        let _ = failed;
        self.run().engine.interrupt.is_cancelled()
    }
}

/// Orderings that the program does not state.
#[derive(Clone, Default)]
pub(crate) struct Extra {
    /// Resources that this one depends on, as its provider's keys show.
    pub(crate) uses: Vec<NodeId>,
    /// Resources that must merely be out of its way.
    pub(crate) after: Vec<NodeId>,
}

#[derive(Default)]
pub(crate) struct Walked {
    pub(crate) done: HashMap<NodeId, Arc<Done>>,
    /// Each node with one that it waited for. A group's nodes wait for [`start_of`] it.
    pub(crate) edges: Vec<(NodeId, NodeId)>,
    pub(crate) errors: Vec<Diagnostic>,
    /// Where there is no telling which resources are wanted.
    pub(crate) incomplete: Vec<Address>,
    /// Whether every node was finished.
    pub(crate) complete: bool,
}

struct Slot {
    node: Node,
    waiting: HashSet<NodeId>,
    outer: Option<Arc<Site>>,
    /// It gives the value of a group whose nodes are finished.
    closing: bool,
}

struct Schedule<'a> {
    extra: &'a HashMap<NodeId, Extra>,
    /// Top-level nodes that nothing has asked for yet.
    dormant: HashMap<NodeId, Node>,
    slots: HashMap<NodeId, Slot>,
    dependents: HashMap<NodeId, Vec<NodeId>>,
    ready: VecDeque<NodeId>,
    walked: Walked,
}

fn start_of(group: &NodeId) -> NodeId {
    NodeId::new(NodeKind::Value, &format!("the start of {group}"))
}

/// Visits the top-level nodes that `wanted` accepts, and all that they need.
pub(crate) async fn walk<V: Visitor>(
    visitor: &V,
    program: &Program,
    wanted: impl Fn(&NodeId) -> bool,
    extra: &HashMap<NodeId, Extra>,
) -> Walked {
    let mut schedule = Schedule {
        extra,
        dormant: program.nodes.iter().map(|node| (node.id.clone(), node.clone())).collect(),
        slots: HashMap::new(),
        dependents: HashMap::new(),
        ready: VecDeque::new(),
        walked: Walked::default(),
    };
    for node in program.nodes.iter().filter(|node| wanted(&node.id)) {
        if let Some(node) = schedule.dormant.remove(&node.id) {
            schedule.add(node, None, false);
        }
    }
    let mut running = FuturesUnordered::new();
    let mut failed = false;
    loop {
        while running.len() < visitor.run().window() && !visitor.stopped(failed) {
            let Some((site, closing)) = schedule.next() else { break };
            running.push(async move { (nodes::visit(visitor, &site, closing).await, site) });
        }
        let Some((visit, site)) = running.next().await else {
            if !failed && !visitor.stopped(failed) && schedule.drop_vain_waits() {
                continue;
            }
            break;
        };
        match visit {
            Ok(Visit::Done(done)) => schedule.finish(&site, done),
            Ok(Visit::Group(group)) => schedule.expand(site, group),
            Ok(Visit::Undetermined) => schedule.give_up(&site),
            Err(errors) => {
                failed = true;
                schedule.walked.errors.extend(errors);
                // Short of a write, going on with an unknown finds the other mistakes too.
                match V::PHASE {
                    Phase::Apply => {}
                    Phase::Passive => schedule.finish(&site, Done::held(site.address())),
                    Phase::Offline | Phase::Plan => schedule.give_up(&site),
                }
            }
        }
    }
    let mut walked = schedule.walked;
    walked.complete = !failed && schedule.slots.is_empty();
    if !walked.complete && !failed {
        let stuck = schedule.slots.keys().min().filter(|_| !visitor.stopped(false));
        walked.errors.push(Diagnostic::error(match stuck {
            Some(id) => format!("`{id}` waits for something that never comes"),
            None => "interrupted".to_owned(),
        }));
    }
    walked
}

impl Schedule<'_> {
    fn add(&mut self, node: Node, outer: Option<Arc<Site>>, closing: bool) {
        let mut queue = vec![Slot { node, waiting: HashSet::new(), outer, closing }];
        while let Some(mut slot) = queue.pop() {
            let id = slot.node.id.clone();
            let extra = self.extra.get(&id).filter(|_| !slot.closing).into_iter();
            for need in
                slot.node.needs.iter().chain(extra.flat_map(|e| e.uses.iter().chain(&e.after)))
            {
                if let Some(node) = self.dormant.remove(need) {
                    queue.push(Slot { node, waiting: HashSet::new(), outer: None, closing: false });
                }
                if !self.walked.done.contains_key(need) && slot.waiting.insert(need.clone()) {
                    self.dependents.entry(need.clone()).or_default().push(id.clone());
                }
            }
            if slot.waiting.is_empty() {
                self.ready.push_back(id.clone());
            }
            self.slots.insert(id, slot);
        }
    }

    fn next(&mut self) -> Option<(Arc<Site>, bool)> {
        let Slot { node, outer, closing, .. } = self.slots.remove(&self.ready.pop_front()?)?;
        let done = &self.walked.done;
        let finished = |id: &NodeId| Some((id.clone(), done.get(id)?.clone()));
        let needs: HashMap<_, _> = node.needs.iter().filter_map(finished).collect();
        let mut site = Site::new(node, needs, outer);
        let used = self.extra.get(&site.node.id).into_iter().flat_map(|extra| &extra.uses);
        for used in used.filter_map(|id| done.get(id)) {
            site.flow.keys.extend(used.flow.keys.iter().cloned());
            site.flow.changing |= used.flow.changing;
        }
        Some((Arc::new(site), closing))
    }

    fn finish(&mut self, site: &Site, done: Done) {
        let id = &site.node.id;
        self.note_edges(id, site);
        self.walked.done.insert(id.clone(), Arc::new(done));
        for dependent in self.dependents.remove(id).unwrap_or_default() {
            let Some(slot) = self.slots.get_mut(&dependent) else { continue };
            if slot.waiting.remove(id) && slot.waiting.is_empty() {
                self.ready.push_back(dependent);
            }
        }
    }

    fn give_up(&mut self, site: &Site) {
        if site.node.id.kind == NodeKind::Resource {
            self.walked.incomplete.push(site.address().clone());
        }
        self.finish(site, Done::unknown(Flow { changing: true, ..site.flow.clone() }));
    }

    fn expand(&mut self, site: Arc<Site>, group: Group) {
        let id = site.node.id.clone();
        self.note_edges(&start_of(&id), &site);
        let needs = group.nodes.iter().map(|node| node.id.clone()).collect();
        for node in group.nodes {
            self.add(node, Some(site.clone()), false);
        }
        self.add(Node { id, needs, body: group.result }, Some(site), true);
    }

    fn note_edges(&mut self, from: &NodeId, site: &Site) {
        let outer = site.outer.as_ref().map(|outer| start_of(&outer.node.id));
        let needs = site.node.needs.iter().cloned().chain(outer);
        self.walked.edges.extend(needs.map(|need| (from.clone(), need)));
    }

    /// Once nothing runs, stops waiting for resources that the plan had and the apply has not.
    fn drop_vain_waits(&mut self) -> bool {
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
