//! A node whose needs are finished, with what it gets from them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use isoform_model::formula::Formula;
use isoform_model::program::{Body, Evaluation, Node, NodeId, NodeKind, Scope};
use isoform_model::record::Record;
use isoform_model::{Address, Value};

use super::{NodeResult, Novelty, Upstream};
use crate::diagnostics::{Fallible, Locator};
use crate::run::Run;

/// What a walk is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Checking, with no connection to anything.
    Offline,
    /// Reaching providers and targets, with resources as the state has them.
    Connect,
    Plan,
    Apply,
}

pub(crate) struct NodeContext<'a> {
    pub(crate) run: &'a Run,
    pub(crate) phase: Phase,
    pub(crate) id: NodeId,
    pub(crate) upstream: Upstream,
    pub(crate) locator: Locator,
    pub(super) needs: HashMap<NodeId, Arc<NodeResult>>,
    /// The group that it lies in.
    pub(super) outer: Option<Arc<Self>>,
    body: Arc<dyn Body>,
}

struct Values<'a> {
    node: &'a NodeContext<'a>,
    persistent: bool,
}

impl Scope for Values<'_> {
    fn value(&self, id: &NodeId) -> Option<Value> {
        let need = self.node.need(id)?;
        Some(if self.persistent { need.persistent_value() } else { &need.value }.clone())
    }

    fn formula(&self, id: &NodeId) -> Option<Formula> {
        self.node.need(id)?.formula.clone()
    }
}

impl<'a> NodeContext<'a> {
    /// Takes in what is upstream of its group and of its needs. Of a group that it uses only in
    /// part, that is the part alone, or a thousand pairs of resources would have a million edges.
    pub(super) fn new(
        run: &'a Run,
        phase: Phase,
        Node { id, needs: ids, body }: Node,
        finished: &HashMap<NodeId, Arc<NodeResult>>,
        outer: Option<Arc<Self>>,
    ) -> Self {
        let needs = ids.iter().filter_map(|id| Some((id.clone(), finished.get(id)?.clone())));
        let address = (id.kind == NodeKind::Resource).then(|| id.address.clone());
        let locator = Locator { address: address.unwrap_or_default(), body: Some(body.clone()) };
        let mut upstream = outer.as_ref().map(|outer| outer.upstream.clone()).unwrap_or_default();
        let needs = needs.collect();
        let node = Self { run, phase, id, upstream: <_>::default(), locator, needs, outer, body };
        let narrowed = node.body.narrowed(&Values { node: &node, persistent: false });
        for (id, need) in ids.iter().filter_map(|id| Some((id, node.needs.get(id)?))) {
            let parts = narrowed.iter().find(|(group, _)| !need.inside.is_empty() && group == id);
            let parts: Option<Vec<_>> =
                parts.and_then(|(_, used)| used.iter().map(|id| need.inside.get(id)).collect());
            parts.unwrap_or_else(|| vec![need]).iter().for_each(|it| upstream.absorb(&it.upstream));
        }
        Self { upstream, ..node }
    }

    pub(crate) fn address(&self) -> &Address {
        &self.id.address
    }

    /// In a rollback, the record that its resource is to return to.
    pub(crate) fn earlier(&self) -> Option<&'a Arc<Record>> {
        let revision = self.run.revision.as_ref().filter(|_| self.phase != Phase::Connect)?;
        revision.records.get(self.address())
    }

    /// Whether it gives the value of a group whose nodes are finished.
    pub(super) fn closes_group(&self) -> bool {
        self.outer.as_ref().is_some_and(|group| group.id == self.id)
    }

    pub(super) fn need(&self, id: &NodeId) -> Option<&NodeResult> {
        self.needs.get(id).map(|need| &**need).or_else(|| self.outer.as_ref()?.need(id))
    }

    /// The fingerprints of what `restartOn` or `replaceOn` lists; none for one that is unknown.
    pub(crate) fn fingerprints(&self, ids: &[NodeId]) -> BTreeMap<Address, Option<String>> {
        ids.iter().map(|id| (id.address.clone(), self.fingerprint(id))).collect()
    }

    /// The fingerprint of `id` as the state has it, or an empty one if the run makes it. The state
    /// has none of a variable or a lookup, so those count as they are now.
    pub(crate) fn fingerprint_before_run(&self, id: &NodeId) -> String {
        let resource =
            self.watched(id).filter(|(_, found)| *found && id.kind == NodeKind::Resource);
        let recorded = resource.map(|(result, _)| self.recorded_fingerprint(id, result));
        recorded.unwrap_or_else(|| self.fingerprint(id)).unwrap_or_default()
    }

    fn recorded_fingerprint(&self, id: &NodeId, result: &NodeResult) -> Option<String> {
        if !result.inside.is_empty() {
            let inside = result.inside.iter().filter(|(id, _)| id.kind == NodeKind::Resource);
            let parts: Vec<_> = inside.map(|(id, it)| self.recorded_fingerprint(id, it)).collect();
            return self.run.seeds.digest_of_set(parts.iter());
        }
        let recorded =
            self.run.state.current(&id.address).map(|it| it.metadata.fingerprint.clone());
        let is_new = result.upstream.novelty != Novelty::Existing;
        // An import has none until it is declared.
        let imported = || if is_new { Some(String::new()) } else { result.fingerprint.clone() };
        recorded.filter(|it| !it.is_empty()).or_else(imported)
    }

    /// The [`fingerprints`](Self::fingerprints), to be compared with the `stored` ones. That of a
    /// group, lookup or value takes the stack's salt, so a run without the key keeps the stored one
    /// unless it sees a cause for a change.
    pub(crate) fn fingerprints_since(
        &self,
        ids: &[NodeId],
        stored: &BTreeMap<Address, String>,
    ) -> BTreeMap<Address, Option<String>> {
        let mut now = self.fingerprints(ids);
        for id in ids.iter().filter(|_| self.run.is_redacted) {
            let Some((result, true)) = self.watched(id) else { continue };
            let has_record = result.inside.is_empty() && self.run.state.knows(&id.address);
            let is_same = || !has_record && self.is_as_recorded(id, result);
            if let Some(stored) = stored.get(&id.address).filter(|_| is_same()) {
                now.insert(id.address.clone(), Some(stored.clone()));
            }
        }
        now
    }

    fn is_as_recorded(&self, id: &NodeId, result: &NodeResult) -> bool {
        let state = &self.run.state;
        if id.kind != NodeKind::Resource {
            return !result.value.has_unknown()
                && !state.observed.lock().follow_settings.contains_key(id);
        }
        if let Some(record) = state.current(&id.address).filter(|_| result.inside.is_empty()) {
            return result.fingerprint.as_ref() == Some(&record.metadata.fingerprint);
        }
        let inside = || result.inside.iter().filter(|(id, _)| id.kind == NodeKind::Resource);
        let is_declared = |address| inside().any(|(own, _)| own.address.contains(address));
        let records = state.all();
        let mut recorded = records.iter().filter(|it| id.address.contains(&it.address));
        // What has neither a record nor members is a lookup, or else is new.
        (result.upstream.novelty == Novelty::Existing || !result.inside.is_empty())
            && result.fingerprint.is_some()
            && recorded.all(|it| !it.status.is_current() || is_declared(&it.address))
            && inside().all(|(id, result)| self.is_as_recorded(id, result))
    }

    /// That of a resource that `when` turns off, or of a missing key of a `forEach`, is empty.
    fn fingerprint(&self, id: &NodeId) -> Option<String> {
        let (result, found) = self.watched(id)?;
        if !found {
            return (!result.value.is_unknown()).then(String::new);
        }
        if id.kind == NodeKind::Resource {
            return result.fingerprint.clone();
        }
        let digest = || self.run.seeds.digest([&*result.persistent_value().to_json_text()]);
        (!result.value.has_unknown()).then(digest)
    }

    /// The node `id`, which may lie inside a group that this one needs. For a node that is not
    /// there, the innermost group around it, and false.
    fn watched(&self, id: &NodeId) -> Option<(&NodeResult, bool)> {
        if let Some(need) = self.need(id) {
            return Some((need, true));
        }
        let around = |(group, _): &(&NodeId, _)| {
            group.kind == NodeKind::Resource && group.address.contains(&id.address)
        };
        let mut group = self.needs.iter().filter(around).max_by_key(|(group, _)| *group)?.1;
        loop {
            if let Some(inner) = group.inside.get(id) {
                return Some((inner, true));
            }
            match group.inside.iter().find(around) {
                Some((_, inner)) => group = inner,
                None => return Some((group, false)),
            }
        }
    }

    pub(super) fn evaluate(&self) -> Fallible<Evaluation> {
        self.body.evaluate(&Values { node: self, persistent: false })
    }

    /// How its value, or a resource's properties, follow from resources' outputs, if they do.
    pub(crate) fn formula(&self) -> Option<Formula> {
        if self.phase != Phase::Apply || self.upstream.keys.is_empty() {
            return None;
        }
        let formula = self.body.formula(&Values { node: self, persistent: false });
        formula.filter(|formula| formula.constant().is_none())
    }

    /// Its value, or a resource's properties, with ephemeral outputs as unknowns; none if it uses
    /// no such output.
    pub(crate) fn persistent(&self) -> Option<Value> {
        let differs = self.needs.values().any(|need| need.persistent.is_some());
        differs.then(|| match self.body.evaluate(&Values { node: self, persistent: true }) {
            Ok(Evaluation::Value(value)) => value,
            Ok(Evaluation::Resource(spec)) => spec.subject.properties,
            _ => Value::Unknown,
        })
    }
}
