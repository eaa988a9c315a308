//! The connections of a run: to what the program names, and to what only the state still knows.
//!
//! An account is known by the identity that its provider reports, and needs no connection. A
//! cluster is connected to by the host. The rest of the engine sees either as a `Target`.
//!
//! No resource slips to another target unnoticed: a wrong token or context in CI would otherwise
//! build a second copy of everything.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use futures::future::BoxFuture;
use isoform_model::host::{Cluster, ConnectError, Connection, ConnectionSource};
use isoform_model::provider::Report;
use isoform_model::record::{Key, Status, Target};
use isoform_model::state::{Change, ClusterRecord, State};
use isoform_model::{Diagnostic, Path, Value};
use parking_lot::Mutex;

use crate::TargetUse;
use crate::calls::Calls;
use crate::diagnostics::Fallible;
use crate::state::WorkingState;
use crate::sync::Memo;

/// A target that answered.
pub(crate) struct Connected {
    /// Its id in the state.
    pub(crate) id: Arc<str>,
    /// For providers alone to look into.
    pub(crate) connection: Cluster,
}

/// Connections by the ids of their clusters, which one run can hand to the next. Connecting may
/// run a credential plugin, or have a provider issue a token.
#[derive(Clone, Default)]
pub struct Connections(BTreeMap<Arc<str>, Arc<Connected>>);

impl Connections {
    /// Has the next run connect to this cluster anew.
    pub fn forget(&mut self, cluster: &str) {
        self.0.remove(cluster);
    }
}

type Reached = Fallible<Arc<Connected>>;

/// Reads a record anew and gives its outputs, ephemeral ones too.
type FreshOutputs<'a> = dyn Fn(Key) -> BoxFuture<'a, Option<Value>> + Sync + 'a;

pub(crate) struct Targets {
    calls: Calls,
    state: Arc<WorkingState>,
    /// The user allows any move.
    may_move: bool,
    /// The run is an `up`.
    converging: bool,
    /// The names whose target this run replaces.
    replaced: Mutex<HashSet<Arc<str>>>,
    /// The ids of the targets that a name was allowed to leave.
    released: Mutex<HashSet<Arc<str>>>,
    /// What the program's names have led to; none while unknown.
    named: Mutex<BTreeMap<Arc<str>, Option<Reached>>>,
    stored: Memo<Arc<str>, Reached>,
    /// The stored targets that have answered.
    answered: Mutex<Connections>,
}

impl Targets {
    pub(crate) fn new(
        calls: Calls,
        state: Arc<WorkingState>,
        may_move: bool,
        converging: bool,
    ) -> Self {
        let (replaced, released, named, stored, answered) = Default::default();
        Self { calls, state, may_move, converging, replaced, released, named, stored, answered }
    }

    pub(crate) fn uses(&self) -> Vec<TargetUse> {
        let named = self.named.lock().clone().into_iter().filter_map(|(name, reached)| {
            let target = reached.transpose().ok()?;
            Some(TargetUse {
                name: Some(name.to_string()),
                id: target.as_ref().map(|target| target.id.to_string()),
                label: target.map(|target| target.connection.label.clone()).unwrap_or_default(),
            })
        });
        let answered = self.answered.lock().0.clone();
        let labels = answered.into_iter().map(|(id, it)| (id, it.connection.label.clone()));
        let others = labels.filter(|(id, _)| self.declared(id).is_none());
        // With no stack file at hand, a target goes by the name that it had.
        let is_nameless = !self.converging && self.named.lock().is_empty();
        let stored = |(id, label): (Arc<str>, _)| {
            let name = self.state.view(|it| Some(it.clusters.get(&id)?.names.first()?.to_string()));
            TargetUse { name: name.filter(|_| is_nameless), id: Some(id.to_string()), label }
        };
        named.chain(others.map(stored)).collect()
    }

    /// Reaches stored targets through the connections of an earlier run.
    pub(crate) fn reuse(&self, connections: Connections) {
        *self.answered.lock() = connections;
    }

    /// The connections that a later run can reuse. The program's are the newest.
    pub(crate) fn connections(&self) -> Connections {
        let (mut all, named) = (self.answered.lock().clone(), self.named.lock());
        all.0.extend(named.values().flatten().flatten().map(|it| (it.id.clone(), it.clone())));
        all
    }

    fn declared(&self, id: &Arc<str>) -> Option<Arc<Connected>> {
        self.named.lock().values().flatten().flatten().find(|target| target.id == *id).cloned()
    }

    /// Connects to what the program calls `name`. `sources` are the records that the settings
    /// were computed from.
    pub(crate) async fn named(
        &self,
        name: &Arc<str>,
        settings: &Connection,
        sources: &BTreeSet<Key>,
    ) -> Reached {
        if let Some(Some(known)) = self.named.lock().get(name) {
            return known.clone();
        }
        let reached = self.bind(name, settings, sources).await;
        self.named.lock().insert(name.clone(), Some(reached.clone()));
        reached
    }

    /// Notes a target that is unknown until apply. One that is `new` cannot be the one that the
    /// name led to before.
    pub(crate) fn unknown(&self, name: &Arc<str>, new: bool, replaced: bool) -> Fallible<()> {
        self.named.lock().entry(name.clone()).or_default();
        self.replaced.lock().extend(replaced.then(|| name.clone()));
        if new { self.leave(name, None, "a cluster that this run creates") } else { Ok(()) }
    }

    async fn bind(
        &self,
        name: &Arc<str>,
        settings: &Connection,
        sources: &BTreeSet<Key>,
    ) -> Reached {
        let cluster = self.connect(name, settings).await.map_err(Diagnostic::from)?;
        let mut known = self.state.view(|state| state.clusters.clone());
        let same = known.iter().find(|(_, known)| known.identity.matches(&cluster.identity));
        let fresh = || cluster.identity.best().unwrap_or(&cluster.label).into();
        let id: Arc<str> = same.map_or_else(fresh, |(id, _)| id.clone());
        self.leave(name, Some(&id), &format!("{} (id {id})", cluster.label))?;

        let (identity, names) = known.remove(&id).map(|it| (it.identity, it.names)).unzip();
        let by_text = matches!(settings.source, ConnectionSource::Text { .. });
        let record = ClusterRecord {
            identity: cluster.identity.clone().merged(&identity.unwrap_or_default()),
            label: cluster.label.clone(),
            names: names.into_iter().flatten().chain([name.clone()]).collect(),
            declared: (!by_text).then(|| settings.clone()),
            pinned: cluster.pinned.clone(),
            origin: self.origin(settings, sources),
        };
        known.retain(|_, other| other.names.remove(name));
        let changed = known.into_iter().chain([(id.clone(), record)]);
        // Only `up` moves a name: the others act on what the state already has.
        if self.converging {
            let changes = changed.map(|(id, record)| Change::PutCluster(id, record.into()));
            self.state.commit(changes.collect()).await?;
        }
        Ok(Arc::new(Connected { id, connection: cluster }))
    }

    /// Refuses if `name` now leads away from a target that has resources.
    fn leave(&self, name: &Arc<str>, to: Option<&Arc<str>>, label: &str) -> Fallible<()> {
        let before = self.state.view(|state| {
            let (id, known) =
                state.clusters.iter().find(|(_, known)| known.names.contains(name))?;
            // A deposed origin is a replacement that an earlier run began.
            let origin = known.origin.as_ref().and_then(|(key, _)| state.records.get(key));
            let replacing = origin.is_some_and(|origin| origin.status == Status::Deposed);
            (Some(id) != to && is_occupied(state, id)).then(|| (id.clone(), replacing))
        });
        let Some((id, replacing)) = before else { return Ok(()) };
        if !replacing && !self.replaced.lock().contains(name) {
            self.refuse_move(&leads_away(name), &self.label(&id), label)?;
        }
        self.released.lock().insert(id);
        Ok(())
    }

    /// Refuses to move a resource of `provider` between targets. Names are checked on connecting;
    /// this catches a name that is new, and another account.
    pub(crate) fn check_move(&self, provider: &str, from: &Target, to: &Target) -> Fallible<()> {
        let may_leave = |id| self.released.lock().contains(id) || self.declared(id).is_some();
        match (&from.cluster, &to.cluster) {
            (Some(before), Some(now)) if before != now && !may_leave(before) => {
                let what = "the stack leads to another cluster";
                self.refuse_move(what, &self.label(before), &self.label(now))
            }
            _ if from.account != to.account => {
                let what = format!("provider `{provider}` leads somewhere else");
                self.refuse_move(&what, &from.account, &to.account)
            }
            _ => Ok(()),
        }
    }

    /// Refuses the move that `what` describes, unless the user allows it.
    fn refuse_move(&self, what: &str, before: &str, now: &str) -> Fallible<()> {
        if self.may_move {
            return Ok(());
        }
        let message = format!("{what} than last time\nbefore: {before}\nnow:    {now}");
        let help = if self.converging {
            "switch back, or move the stack with `up --move`; \
             `up --only-create` fills the new one and leaves the old one alone"
        } else {
            "switch back, or pass `--move` to reach each resource where it is"
        };
        Err(Diagnostic::error(message).with_help(help).into())
    }

    fn label(&self, id: &str) -> String {
        let label = self.state.view(|state| state.clusters.get(id).map(|it| it.label.clone()));
        format!("{} (id {id})", label.unwrap_or_default())
    }

    /// The ephemeral output that is this kubeconfig, if one is.
    fn origin(&self, settings: &Connection, sources: &BTreeSet<Key>) -> Option<(Key, String)> {
        let ConnectionSource::Text { kubeconfig, .. } = &settings.source else { return None };
        let observed = self.state.observed.lock();
        sources.iter().find_map(|key| {
            let mut outputs = observed.ephemerals.get(key)?.iter();
            let (path, _) = outputs.find(|(_, value)| value.same_data(kubeconfig))?;
            Some((key.clone(), path.to_pointer()))
        })
    }

    /// Connects to a target that the state knows; none if it needs no connection.
    pub(crate) async fn stored(
        &self,
        target: &Target,
        fresh: &FreshOutputs<'_>,
    ) -> Fallible<Option<Arc<Connected>>> {
        let Some(id) = &target.cluster else { return Ok(None) };
        match self.declared(id).or_else(|| self.answered.lock().0.get(id).cloned()) {
            None => self.stored.get(id.clone(), || self.reconnect(id, fresh)).await.map(Some),
            connected => Ok(connected),
        }
    }

    async fn reconnect(&self, id: &Arc<str>, fresh: &FreshOutputs<'_>) -> Reached {
        let known = self.state.view(|state| state.clusters.get(id).cloned());
        let known =
            known.ok_or_else(|| Diagnostic::error(format!("no cluster {id} in the state")))?;
        let name = known.names.first().unwrap_or(id);
        // The stack file has the last word: its failure is not papered over with old credentials.
        let named = self.named.lock().get(name).cloned();
        if let Some(Some(Err(errors))) = named {
            return Err(errors);
        }
        // With no stack file at hand, the settings that it had come first, and must not mislead.
        let as_declared = !self.converging && named.is_none() && !known.names.is_empty();
        let declared = |first| known.declared.clone().filter(|_| first == as_declared);
        let others =
            [fresh_settings(&known, fresh).await, Some(known.pinned.clone()), declared(false)];
        let candidates = [(declared(true), true)].into_iter().chain(others.map(|it| (it, false)));

        let (mut failure, mut unusable) = (None, None::<String>);
        for (settings, decisive) in candidates {
            let Some(settings) = settings else { continue };
            if settings.is_redacted() {
                failure = failure.or(unusable.clone());
                continue;
            }
            match self.connect(name, &settings).await {
                Ok(cluster) if cluster.identity.matches(&known.identity) => {
                    let connected = Arc::new(Connected { id: id.clone(), connection: cluster });
                    self.answered.lock().0.insert(id.clone(), connected.clone());
                    if let Some(why) = &unusable {
                        self.warn_of_stored_credentials(name, why);
                    }
                    return Ok(connected);
                }
                Ok(other) => {
                    if decisive {
                        self.refuse_move(&leads_away(name), &known.label, &other.label)?;
                        unusable = Some(format!("they lead to {}", other.label));
                    }
                    failure.get_or_insert("another cluster answers there".to_owned());
                }
                Err(ConnectError::Server(error)) if decisive => return Err(error.into()),
                Err(ConnectError::Settings(error)) if decisive => unusable = Some(error.message),
                Err(error) => drop(failure.get_or_insert(Diagnostic::from(error).message)),
            }
        }
        let (label, why) = (self.label(id), failure.unwrap_or_default());
        if !self.state.view(|state| is_occupied(state, id)) {
            let message = format!("cannot reach {label}, which the stack has left since\n{why}");
            let help = "if it no longer exists, check out the older stack file and run `up`";
            return Err(Diagnostic::error(message).with_help(help).into());
        }
        let message =
            format!("cannot reach {label}, which still has resources of this stack\n{why}");
        let help = format!("if it no longer exists, forget them: isoform state rm --cluster {id}");
        Err(Diagnostic::error(message).with_help(help).into())
    }

    /// Whoever has set no kubeconfig, or a wrong one, does not expect the run to have any access.
    fn warn_of_stored_credentials(&self, name: &str, why: &str) {
        let activity = self.calls.prepare(format!("connecting to cluster {name}"));
        activity.report(Report::Warning(format!(
            "cluster `{name}` is reached with the credentials that the state holds, \
             since its settings cannot be used here: {why}"
        )));
        activity.finish(Ok::<_, ()>(())).ok();
    }

    async fn connect(&self, name: &str, settings: &Connection) -> Result<Cluster, ConnectError> {
        let activity = self.calls.prepare(format!("connecting to cluster {name}"));
        activity.finish(self.calls.engine.host.connect(settings).await)
    }
}

/// Stored credentials go stale; the resource that they came from gives new ones.
async fn fresh_settings(known: &ClusterRecord, fresh: &FreshOutputs<'_>) -> Option<Connection> {
    let (key, pointer) = known.origin.as_ref()?;
    let kubeconfig = fresh(key.clone()).await?.get(&Path::from_pointer(pointer))?;
    let source = ConnectionSource::Text { kubeconfig, computed: true, allow_exec: Vec::new() };
    Some(Connection { id: known.identity.id.clone(), ..source.into() })
}

fn leads_away(name: &str) -> String {
    format!("cluster `{name}` leads to another cluster")
}

fn is_occupied(state: &State, id: &Arc<str>) -> bool {
    let mut records = state.records_and_intended().filter(|record| record.status != Status::Gone);
    records.any(|record| record.place.clusters().any(|on| on == id))
}
