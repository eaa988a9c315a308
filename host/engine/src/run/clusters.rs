//! Reaching clusters, and making sure that they are the ones that were meant.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use isoform_model::host::{Cluster, ConnectError, Connection, ConnectionSource};
use isoform_model::record::{Key, Status};
use isoform_model::state::{Change, ClusterRecord, State};
use isoform_model::{Diagnostic, Path};

use super::{Fallible, Memo, Run, Shared};
use crate::ClusterUse;

/// A cluster that answered, and its id in the state.
pub(crate) struct Link {
    pub(crate) id: Arc<str>,
    pub(crate) cluster: Cluster,
}

type Reached = Fallible<Arc<Link>>;

#[derive(Default)]
pub(crate) struct Clusters {
    /// What the program's names have led to; none while unknown.
    named: Shared<BTreeMap<Arc<str>, Option<Reached>>>,
    /// Names whose cluster this run replaces.
    renewed: Shared<HashSet<Arc<str>>>,
    /// Clusters that a name was allowed to leave.
    released: Shared<HashSet<Arc<str>>>,
    stored: Memo<Arc<str>, Reached>,
    reached: Shared<BTreeMap<Arc<str>, String>>,
}

impl Clusters {
    /// Whether resources may leave this cluster without the user saying so again.
    pub(crate) fn may_leave(&self, id: &Arc<str>) -> bool {
        self.released.lock().contains(id) || self.declared(id).is_some()
    }

    pub(crate) fn uses(&self) -> Vec<ClusterUse> {
        let named = self.named.lock().clone();
        let named = named.into_iter().filter_map(|(name, link)| {
            let link = link.transpose().ok()?;
            Some(ClusterUse {
                name: Some(name.to_string()),
                id: link.as_ref().map(|link| link.id.to_string()),
                label: link.map(|link| link.cluster.label.clone()).unwrap_or_default(),
            })
        });
        let reached = self.reached.lock().clone();
        let others = reached.into_iter().filter(|(id, _)| self.declared(id).is_none());
        let unnamed =
            |(id, label): (Arc<str>, _)| ClusterUse { name: None, id: Some(id.to_string()), label };
        named.chain(others.map(unnamed)).collect()
    }

    fn declared(&self, id: &Arc<str>) -> Option<Arc<Link>> {
        self.named.lock().values().flatten().flatten().find(|link| link.id == *id).cloned()
    }
}

impl Run {
    /// Connects to what the program calls `name`. `sources` are the records that the settings
    /// were computed from.
    pub(crate) async fn named_cluster(
        &self,
        name: &Arc<str>,
        connection: &Connection,
        sources: &BTreeSet<Key>,
    ) -> Fallible<Arc<Link>> {
        if let Some(Some(known)) = self.clusters.named.lock().get(name) {
            return known.clone();
        }
        let link = self.bind(name, connection, sources).await;
        self.clusters.named.lock().insert(name.clone(), Some(link.clone()));
        link
    }

    /// Notes a cluster that is unknown until apply. One that is `new` cannot be the one that the
    /// name led to before.
    pub(crate) fn unknown_cluster(
        &self,
        name: &Arc<str>,
        new: bool,
        replaced: bool,
    ) -> Fallible<()> {
        self.clusters.named.lock().entry(name.clone()).or_default();
        if replaced {
            self.clusters.renewed.lock().insert(name.clone());
        }
        if new { self.leave(name, None, "a cluster that this run creates") } else { Ok(()) }
    }

    async fn bind(
        &self,
        name: &Arc<str>,
        connection: &Connection,
        sources: &BTreeSet<Key>,
    ) -> Fallible<Arc<Link>> {
        let cluster = self.connect(name, connection).await.map_err(Diagnostic::from)?;
        let known = self.ledger.view(|state| {
            let mut clusters = state.clusters.iter();
            let found = clusters.find(|(_, known)| known.identity.matches(&cluster.identity));
            found.map(|(id, known)| (id.clone(), known.clone()))
        });
        let fresh = || cluster.identity.best().unwrap_or(&cluster.label).into();
        let id: Arc<str> = known.as_ref().map_or_else(fresh, |(id, _)| id.clone());
        self.leave(name, Some(&id), &format!("{} (id {id})", cluster.label))?;

        let mut changes: Vec<Change> = self.ledger.view(|state| {
            let others = state.clusters.iter().filter(|(other, _)| **other != id);
            let unbind = |(other, known): (&Arc<str>, &ClusterRecord)| {
                let mut known = known.clone();
                known.names.remove(name).then(|| Change::PutCluster(other.clone(), known.into()))
            };
            others.filter_map(unbind).collect()
        });
        let (identity, mut names) = match known {
            Some((_, known)) => (cluster.identity.clone().merged(&known.identity), known.names),
            None => (cluster.identity.clone(), BTreeSet::new()),
        };
        names.insert(name.clone());
        let by_text = matches!(connection.source, ConnectionSource::Text { .. });
        let record = ClusterRecord {
            identity,
            label: cluster.label.clone(),
            names,
            declared: (!by_text).then(|| connection.clone()),
            pinned: cluster.pinned.clone(),
            origin: self.origin(connection, sources),
        };
        changes.push(Change::PutCluster(id.clone(), record.into()));
        // Only `up` moves a name: the others act on what the state already has.
        if self.converging {
            self.ledger.commit(changes).await?;
        }
        Ok(Arc::new(Link { id, cluster }))
    }

    /// Refuses if `name` now leads away from a cluster that has resources.
    fn leave(&self, name: &Arc<str>, to: Option<&Arc<str>>, label: &str) -> Fallible<()> {
        let before = self.ledger.view(|state| {
            let (id, known) =
                state.clusters.iter().find(|(_, known)| known.names.contains(name))?;
            // A doomed origin is a replacement that an earlier run began.
            let origin = known.origin.as_ref().and_then(|(key, _)| state.records.get(key));
            let renewing = origin.is_some_and(|origin| origin.status == Status::Deposed);
            (Some(id) != to && is_occupied(state, id))
                .then(|| (id.clone(), known.label.clone(), renewing))
        });
        let Some((id, old, renewing)) = before else { return Ok(()) };
        if self.options.allow_move || renewing || self.clusters.renewed.lock().contains(name) {
            self.clusters.released.lock().insert(id);
            return Ok(());
        }
        Err(self.moved(name, &format!("{old} (id {id})"), label).into())
    }

    fn moved(&self, name: &str, before: &str, now: &str) -> Diagnostic {
        let message = format!(
            "cluster `{name}` leads to another cluster than last time\n\
             before: {before}\nnow:    {now}"
        );
        Diagnostic::error(message).with_help(if self.converging {
            "switch back, or move the stack with `up --move`; \
             `up --only-create` fills the new cluster and leaves the old one alone"
        } else {
            "switch back, or pass `--move` to reach each resource on the cluster that it is on"
        })
    }

    /// The ephemeral output that is this kubeconfig, if one is.
    fn origin(&self, connection: &Connection, sources: &BTreeSet<Key>) -> Option<(Key, String)> {
        let ConnectionSource::Text { kubeconfig, .. } = &connection.source else { return None };
        let learned = self.learned.lock();
        sources.iter().find_map(|key| {
            let mut outputs = learned.ephemerals.get(key)?.iter();
            let (path, _) = outputs.find(|(_, value)| value.same_data(kubeconfig))?;
            Some((key.clone(), path.to_pointer()))
        })
    }

    /// Connects to a cluster that the state knows.
    pub(crate) async fn stored_cluster(&self, id: &Arc<str>) -> Fallible<Arc<Link>> {
        if let Some(link) = self.clusters.declared(id) {
            return Ok(link);
        }
        self.clusters.stored.get(id.clone(), || self.reconnect(id)).await
    }

    async fn reconnect(&self, id: &Arc<str>) -> Fallible<Arc<Link>> {
        let known = self.ledger.view(|state| state.clusters.get(id).cloned());
        let known =
            known.ok_or_else(|| Diagnostic::error(format!("no cluster {id} in the state")))?;
        let name = known.names.first().unwrap_or(id);
        // The stack file has the last word: its failure is not papered over with old credentials.
        let spoken = self.clusters.named.lock().get(name).cloned();
        if let Some(Some(Err(errors))) = spoken {
            return Err(errors);
        }
        let as_declared = !self.converging && spoken.is_none() && !known.names.is_empty();
        let (first, last) = match as_declared {
            true => (known.declared.clone(), None),
            false => (None, known.declared.clone()),
        };
        let (asked_for, fresh) = (first.is_some(), self.fresh_kubeconfig(&known).await);
        let candidates = first.into_iter().chain(fresh).chain([known.pinned.clone()]).chain(last);

        let mut failure = None;
        for (attempt, connection) in candidates.enumerate() {
            let decisive = asked_for && attempt == 0;
            match self.connect(name, &connection).await {
                Ok(cluster) if cluster.identity.matches(&known.identity) => {
                    self.clusters.reached.lock().insert(id.clone(), cluster.label.clone());
                    return Ok(Arc::new(Link { id: id.clone(), cluster }));
                }
                Ok(other) if decisive && !self.options.allow_move => {
                    return Err(self.moved(name, &known.label, &other.label).into());
                }
                Ok(_) => drop(failure.get_or_insert("another cluster answers there".to_owned())),
                Err(ConnectError::Server(error)) if decisive => return Err(error.into()),
                Err(ConnectError::Settings(_)) if decisive => {}
                Err(error) => drop(failure.get_or_insert(Diagnostic::from(error).message)),
            }
        }
        let message = format!(
            "cannot reach {} (id {id}), which still has resources of this stack\n{}",
            known.label,
            failure.unwrap_or_default()
        );
        let help = format!("if it no longer exists, forget them: isoform state rm --cluster {id}");
        Err(Diagnostic::error(message).with_help(help).into())
    }

    /// Stored credentials go stale; the resource that they came from gives new ones.
    fn fresh_kubeconfig<'a>(
        &'a self,
        known: &'a ClusterRecord,
    ) -> futures::future::BoxFuture<'a, Option<Connection>> {
        Box::pin(async move {
            let (key, pointer) = known.origin.as_ref()?;
            let origin = self.ledger.record(key)?;
            self.load_stored(&origin).await.ok()?;
            let origin = self.ledger.record(key)?;
            let kubeconfig = self.outputs(&origin).get(&Path::from_pointer(pointer))?;
            let source = ConnectionSource::Text { kubeconfig, computed: true, allow_exec: vec![] };
            Some(Connection { source, context: None, id: known.identity.id.clone() })
        })
    }

    async fn connect(&self, name: &str, connection: &Connection) -> Result<Cluster, ConnectError> {
        let activity = self.prepare(format!("connecting to cluster {name}"));
        activity.finish(self.engine.host.connect(connection).await)
    }
}

fn is_occupied(state: &State, id: &Arc<str>) -> bool {
    state.records_and_intended().any(|record| {
        let on = [&record.place.cluster, &record.place.per_cluster];
        record.status != Status::Gone && on.iter().any(|cluster| cluster.as_ref() == Some(id))
    })
}
