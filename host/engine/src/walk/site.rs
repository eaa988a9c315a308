//! What a finished node hands on, and what a node gets from those before it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use isoform_model::program::{Evaluation, Node, NodeId, NodeKind, Scope, Subject};
use isoform_model::record::{Key, Record};
use isoform_model::{Address, Diagnostic, Value};

use crate::run::{Blame, Fallible, Link, Run, Session, Setup};

/// Whether a value comes from an object that the run makes.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Renewal {
    #[default]
    None,
    Created,
    Replaced,
}

#[derive(Clone, Default)]
pub(crate) enum Binding {
    #[default]
    None,
    Provider(Arc<Setup>),
    Cluster(Arc<Link>),
}

/// What passes through plain values, from the resources before them to those after.
#[derive(Clone, Default)]
pub(crate) struct Flow {
    /// The records that a resource here would depend on.
    pub(crate) keys: BTreeSet<Key>,
    /// The providers of the lookups among them, which have no records.
    pub(crate) consulted: BTreeSet<Arc<str>>,
    /// Whether any of them has a step in this run.
    pub(crate) changing: bool,
    pub(crate) renewal: Renewal,
    /// A resource before this one that the run leaves missing or unready.
    pub(crate) held: Option<Address>,
}

impl Flow {
    fn absorb(&mut self, other: &Self) {
        self.keys.extend(other.keys.iter().cloned());
        self.consulted.extend(other.consulted.iter().cloned());
        self.changing |= other.changing;
        self.renewal = self.renewal.max(other.renewal);
        self.held = self.held.take().or_else(|| other.held.clone());
    }
}

/// A finished node.
#[derive(Clone, Default)]
pub(crate) struct Done {
    pub(crate) value: Value,
    /// The value with ephemeral outputs as unknowns, if that differs. Evaluating with it shows what
    /// is computed from them.
    pub(crate) steady: Option<Value>,
    pub(crate) flow: Flow,
    /// A digest of what it is; none while that is unknown.
    pub(crate) fingerprint: Option<String>,
    pub(crate) binding: Binding,
    /// The nodes of a group.
    pub(crate) inside: HashMap<NodeId, Arc<Done>>,
}

impl Done {
    pub(crate) fn unknown(flow: Flow) -> Self {
        Self { value: Value::Unknown, flow, ..Self::default() }
    }

    /// A resource that the run leaves missing or unready.
    pub(crate) fn held(address: &Address) -> Self {
        Self::unknown(Flow { held: Some(address.clone()), ..Flow::default() })
    }

    /// A resource as its record has it.
    pub(crate) fn record(run: &Run, record: &Record) -> Self {
        Self {
            value: run.outputs(record),
            steady: run.with_ephemerals(record, |_| Value::Unknown),
            flow: Flow { keys: BTreeSet::from([record.key.clone()]), ..Flow::default() },
            fingerprint: Some(record.metadata.fingerprint.clone()),
            ..Self::default()
        }
    }
}

/// A node whose needs are finished.
pub(crate) struct Site {
    pub(crate) node: Node,
    pub(crate) flow: Flow,
    pub(super) needs: HashMap<NodeId, Arc<Done>>,
    /// The group that it lies in.
    pub(super) outer: Option<Arc<Site>>,
}

struct Seen<'a> {
    site: &'a Site,
    steady: bool,
}

impl Scope for Seen<'_> {
    fn value(&self, id: &NodeId) -> Option<Value> {
        let done = self.site.need(id)?;
        Some(done.steady.as_ref().filter(|_| self.steady).unwrap_or(&done.value).clone())
    }
}

impl Site {
    /// Takes in what flows from its group and from `needs`. Of a group that it uses only in part,
    /// that is the part alone, or a thousand pairs of resources would have a million edges.
    pub(super) fn new(
        node: Node,
        needs: HashMap<NodeId, Arc<Done>>,
        outer: Option<Arc<Self>>,
    ) -> Self {
        let site = Self { node, flow: Flow::default(), needs, outer };
        let narrowed = site.node.body.narrowed(&Seen { site: &site, steady: false });
        let mut flow = site.outer.as_ref().map(|outer| outer.flow.clone()).unwrap_or_default();
        for (id, need) in site.node.needs.iter().filter_map(|id| Some((id, site.needs.get(id)?))) {
            let expanded = !need.inside.is_empty();
            let used =
                narrowed.iter().find(|(group, _)| expanded && group == id).and_then(|(_, used)| {
                    used.iter().map(|id| need.inside.get(id)).collect::<Option<Vec<_>>>()
                });
            used.unwrap_or_else(|| vec![need]).iter().for_each(|done| flow.absorb(&done.flow));
        }
        Self { flow, ..site }
    }

    pub(crate) fn address(&self) -> &Address {
        &self.node.id.address
    }

    pub(crate) fn blame(&self) -> Blame {
        let is_resource = self.node.id.kind == NodeKind::Resource;
        let address = if is_resource { self.address().clone() } else { Address::default() };
        Blame { address, body: Some(self.node.body.clone()) }
    }

    pub(crate) fn need(&self, id: &NodeId) -> Option<&Done> {
        self.needs.get(id).map(|done| &**done).or_else(|| self.outer.as_ref()?.need(id))
    }

    /// What `restartOn` or `replaceOn` names, which may lie inside a group that the node needs.
    /// For something that is not there, the innermost group around it, and false.
    pub(crate) fn watched(&self, id: &NodeId) -> Option<(&Done, bool)> {
        if let Some(done) = self.need(id) {
            return Some((done, true));
        }
        let around = |(group, _): &(&NodeId, _)| {
            group.kind == NodeKind::Resource && group.address.contains(&id.address)
        };
        let mut done = self.needs.iter().filter(around).max_by_key(|(group, _)| *group)?.1;
        loop {
            if let Some(inner) = done.inside.get(id) {
                return Some((inner, true));
            }
            match done.inside.iter().find(around) {
                Some((_, inner)) => done = inner,
                None => return Some((done, false)),
            }
        }
    }

    /// A digest of what [`Site::watched`] finds; none while that is unknown.
    pub(crate) fn fingerprint(&self, run: &Run, id: &NodeId) -> Option<String> {
        let (done, found) = self.watched(id)?;
        if !found {
            return (!done.value.is_unknown()).then(String::new);
        }
        if id.kind == NodeKind::Resource {
            return done.fingerprint.clone();
        }
        let steady = done.steady.as_ref().unwrap_or(&done.value);
        (!done.value.has_unknown()).then(|| run.seeds.digest([steady.to_json_text().as_str()]))
    }

    pub(crate) fn named(&self, kind: NodeKind, name: &str) -> Option<&Done> {
        self.need(&NodeId::new(kind, name))
    }

    pub(crate) fn evaluate(&self) -> Fallible<Evaluation> {
        self.node.body.evaluate(&Seen { site: self, steady: false })
    }

    /// Its value, or a resource's properties, with ephemeral outputs as unknowns; none if that
    /// makes no difference.
    pub(crate) fn steady(&self) -> Option<Value> {
        let differs = self.needs.values().any(|done| done.steady.is_some());
        differs.then(|| match self.node.body.evaluate(&Seen { site: self, steady: true }) {
            Ok(Evaluation::Value(value)) => value,
            Ok(Evaluation::Resource(spec)) => spec.subject.properties,
            _ => Value::Unknown,
        })
    }

    /// The cluster called `name`, unless it is unknown.
    pub(crate) fn link(&self, name: &str) -> Option<&Arc<Link>> {
        match &self.named(NodeKind::Cluster, name)?.binding {
            Binding::Cluster(link) => Some(link),
            _ => None,
        }
    }

    /// The session of a resource or lookup: an offline one while its target is unknown, and
    /// none if its provider's node failed, which has been reported.
    pub(crate) async fn session(
        &self,
        run: &Run,
        subject: &Subject,
        offline: bool,
    ) -> Fallible<Option<Arc<Session>>> {
        let lost = || Diagnostic::error(format!("no provider `{}`", subject.provider));
        let provider = self.named(NodeKind::Provider, &subject.provider).ok_or_else(lost)?;
        let Binding::Provider(setup) = &provider.binding else { return Ok(None) };
        let link = subject.cluster.as_ref().map(|name| self.link(name));
        if offline || setup.record.config.has_unknown() || link.is_some_and(|link| link.is_none()) {
            return Ok(Some(run.offline_session(setup)));
        }
        run.session(setup, link.flatten().map(|link| &**link)).await.map(Some)
    }
}
