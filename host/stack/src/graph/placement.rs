//! Which provider and which cluster a resource uses.

use std::sync::Arc;

use isoform_model::program::{NodeId, NodeKind};
use isoform_model::{Diagnostic, ResourceType, Value};

use super::{Item, Reader, World};
use crate::report::{Report, listed, mistake, suggest};

/// The name of the ambient cluster, in a stack that declares none.
const DEFAULT_CLUSTER: &str = "default";

/// The choices of a resource and of the components around it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Placement {
    /// The nearest first.
    providers: Vec<Choice>,
    cluster: Option<Choice>,
    per_cluster: Option<Choice>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Choice {
    Named(Arc<str>),
    /// It is unknown, or has a mistake.
    Open,
}

/// The names of a provider and, if that uses one, a cluster.
type Names = (Arc<str>, Option<Arc<str>>);

impl World {
    /// The providers that can serve types that start with `prefix`; the one of that name first.
    pub fn serving<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a Arc<str>> {
        let named = self.providers.get_key_value(prefix);
        let others = self.providers.iter().filter(move |(name, provider)| {
            let alike = named.is_some_and(|(_, named)| named.source == provider.source);
            &***name != prefix && (alike || provider.description.name == prefix)
        });
        named.into_iter().chain(others).map(|(name, _)| name)
    }

    fn cluster_names(&self) -> Vec<Arc<str>> {
        if self.clusters.is_empty() { vec![DEFAULT_CLUSTER.into()] } else { self.clusters.clone() }
    }

    fn uses_cluster(&self, provider: &str) -> bool {
        self.providers.get(provider).is_some_and(|provider| provider.description.uses_cluster())
    }
}

impl Placement {
    /// This, overruled by the options that `item` has `chosen`.
    pub fn inside(&self, item: &Item, chosen: &Value, world: &World, report: &mut Report) -> Self {
        if chosen.as_map().is_some_and(|map| map.is_empty()) {
            return self.clone();
        }
        let own_type = item.resource().and_then(|resource| resource.subject.resource_type());
        let mut reader = Reader::new(&item.entry, chosen, report);
        let mut choices = |key: &str, known: &[Arc<str>], noun: &str, plural: &str| {
            let several = key == "provider" && own_type.is_none();
            let names = if several { reader.texts(key) } else { Vec::from_iter(reader.text(key)) };
            let choices =
                names.into_iter().map(|name| match known.iter().find(|own| ***own == name) {
                    Some(name) => Choice::Named(name.clone()),
                    None => {
                        let help = suggest(&name, known.iter().map(|own| &**own), plural);
                        reader.refuse(
                            key,
                            format!("there is no {noun} `{name}`{}", suffix(key, own_type)),
                            help,
                        );
                        Choice::Open
                    }
                });
            let open = chosen.field(key).is_some_and(Value::has_unknown).then_some(Choice::Open);
            open.into_iter().chain(choices).collect::<Vec<_>>()
        };
        let providers: Vec<_> = match own_type {
            Some(own_type) => world.serving(&own_type.provider).cloned().collect(),
            None => world.providers.keys().cloned().collect(),
        };
        let clusters = world.cluster_names();
        let mut providers = choices("provider", &providers, "provider", "providers that fit");
        providers.extend_from_slice(&self.providers);
        let mut cluster = |key| choices(key, &clusters, "cluster", "clusters").pop();
        Self {
            providers,
            cluster: cluster("cluster").or_else(|| self.cluster.clone()),
            per_cluster: cluster("perCluster"),
        }
    }

    pub fn is_decided(&self) -> bool {
        self.providers
            .iter()
            .chain(&self.cluster)
            .chain(&self.per_cluster)
            .all(|c| *c != Choice::Open)
    }

    pub fn per_cluster(&self) -> Option<Arc<str>> {
        if let Some(Choice::Named(name)) = &self.per_cluster { Some(name.clone()) } else { None }
    }

    /// The providers that may serve `item`: one, once this is decided.
    fn providers(&self, item: &Item, world: &World) -> Vec<Arc<str>> {
        let Some(own_type) = item.resource().and_then(|own| own.subject.resource_type()) else {
            return Vec::new();
        };
        let mut serving: Vec<_> = world.serving(&own_type.provider).cloned().collect();
        for choice in &self.providers {
            match choice {
                Choice::Open => return serving,
                Choice::Named(name) if serving.contains(name) => return vec![name.clone()],
                Choice::Named(_) => {}
            }
        }
        if serving.first() == Some(&own_type.provider) {
            serving.truncate(1);
        }
        serving
    }

    /// The nodes of all providers and clusters that `item` may turn out to use.
    pub fn needs(&self, item: &Item, world: &World) -> Vec<NodeId> {
        let providers = self.providers(item, world);
        let uses_cluster = providers.iter().any(|name| world.uses_cluster(name));
        let own = uses_cluster.then(|| self.cluster.as_ref().unwrap_or(&Choice::Open));
        let clusters = own.into_iter().chain(&self.per_cluster).flat_map(|choice| match choice {
            Choice::Named(name) => vec![name.clone()],
            Choice::Open => world.cluster_names(),
        });
        let providers = providers.iter().map(|name| NodeId::new(NodeKind::Provider, name));
        let mut needs: Vec<_> =
            providers.chain(clusters.map(|name| NodeId::new(NodeKind::Cluster, &name))).collect();
        needs.dedup();
        needs
    }

    /// The provider and cluster of `item`; none while this is not decided.
    pub fn settle(&self, item: &Item, world: &World) -> Result<Option<Names>, Diagnostic> {
        let (entry, name) = (&item.entry, &item.entry.key);
        let only = |key: &str, names: &[Arc<str>]| match names {
            [only] => Ok(only.clone()),
            _ => {
                let names = listed(names.iter().map(|name| &**name));
                let message = format!("`{name}` must say which {key} it uses");
                Err(mistake(
                    &entry.key_span,
                    message,
                    format!("set `options.{key}` to one of {names}"),
                ))
            }
        };
        if !self.is_decided() {
            return Ok(None);
        }
        let provider = only("provider", &self.providers(item, world))?;
        if !world.uses_cluster(&provider) {
            if entry.value.get("options").is_some_and(|options| options.get("cluster").is_some()) {
                let message = format!("the provider `{provider}` uses no cluster");
                let help = "to have one of these for each cluster, write `perCluster`";
                return Err(mistake(&entry.at(&["options", "cluster"]), message, help));
            }
            return Ok(Some((provider, None)));
        }
        let cluster = match &self.cluster {
            Some(Choice::Named(cluster)) => cluster.clone(),
            _ => only("cluster", &world.cluster_names())?,
        };
        Ok(Some((provider, Some(cluster))))
    }
}

fn suffix(key: &str, own_type: Option<&ResourceType>) -> String {
    own_type.filter(|_| key == "provider").map(|own| format!(" for `{own}`")).unwrap_or_default()
}
