//! Which provider and which cluster a resource uses.

use std::sync::Arc;

use isoform_model::program::{NodeId, NodeKind};
use isoform_model::{Diagnostic, Value};

use super::globals::Globals;
use super::module::Item;
use super::options::OptionReader;
use crate::report::{Report, listed, mistake, suggest};

/// The choices of a resource and of the components around it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Bindings {
    /// The nearest first.
    providers: Vec<Choice>,
    cluster: Option<Choice>,
    per_cluster: Option<Choice>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Choice {
    Named(Arc<str>),
    /// It is unknown, or has a mistake.
    Undecided,
}

impl Choice {
    /// `refuse` gets the likely fix if `name` is not one of the `known`, which are `plural`.
    fn among(name: &str, known: &[Arc<str>], plural: &str, refuse: impl FnOnce(String)) -> Self {
        if let Some(name) = known.iter().find(|own| &***own == name) {
            return Self::Named(name.clone());
        }
        refuse(suggest(name, known.iter().map(|own| &**own), plural));
        Self::Undecided
    }
}

/// The names of a provider and, if that uses one, a cluster.
type Names = (Arc<str>, Option<Arc<str>>);

impl Bindings {
    /// These bindings, overruled by the options that `item` has `chosen`.
    pub fn inside(
        &self,
        item: &Item,
        chosen: &Value,
        globals: &Globals,
        report: &mut Report,
    ) -> Self {
        if chosen.as_map().is_some_and(|map| map.is_empty()) {
            return self.clone();
        }
        let mut reader = OptionReader::new(&item.entry, chosen, report);
        let (names, known, purpose): (_, Vec<_>, _) = match item.resource_type() {
            Some(own) => {
                let known = globals.serving(&own.provider).cloned().collect();
                (Vec::from_iter(reader.text("provider")), known, format!(" for `{own}`"))
            }
            // A component may name several, each for the types that it can serve.
            None => {
                (reader.texts("provider"), globals.providers.keys().cloned().collect(), "".into())
            }
        };
        let unknown = |key| chosen.field(key).is_some_and(Value::has_unknown);
        let mut providers = Vec::from_iter(unknown("provider").then_some(Choice::Undecided));
        for name in names {
            providers.push(Choice::among(&name, &known, "providers that fit", |help| {
                reader.refuse("provider", format!("there is no provider `{name}`{purpose}"), help);
            }));
        }
        providers.extend_from_slice(&self.providers);
        let mut cluster = |key| {
            let Some(name) = reader.text(key) else {
                return unknown(key).then_some(Choice::Undecided);
            };
            Some(Choice::among(&name, &globals.clusters, "clusters", |help| {
                reader.refuse(key, format!("there is no cluster `{name}`"), help);
            }))
        };
        Self {
            providers,
            cluster: cluster("cluster").or_else(|| self.cluster.clone()),
            per_cluster: cluster("perCluster"),
        }
    }

    pub fn is_decided(&self) -> bool {
        let mut choices = self.providers.iter().chain(&self.cluster).chain(&self.per_cluster);
        choices.all(|choice| *choice != Choice::Undecided)
    }

    pub fn per_cluster(&self) -> Option<Arc<str>> {
        if let Some(Choice::Named(name)) = &self.per_cluster { Some(name.clone()) } else { None }
    }

    /// The providers that may serve `item`: one, once this is decided.
    fn providers(&self, item: &Item, globals: &Globals) -> Vec<Arc<str>> {
        let Some(own_type) = item.resource_type() else { return Vec::new() };
        let mut serving: Vec<_> = globals.serving(&own_type.provider).cloned().collect();
        for choice in &self.providers {
            match choice {
                Choice::Undecided => return serving,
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
    pub fn needs(&self, item: &Item, globals: &Globals) -> Vec<NodeId> {
        let providers = self.providers(item, globals);
        let uses_cluster = providers.iter().any(|name| globals.uses_cluster(name));
        let own = uses_cluster.then(|| self.cluster.as_ref().unwrap_or(&Choice::Undecided));
        let clusters = own.into_iter().chain(&self.per_cluster).flat_map(|choice| match choice {
            Choice::Named(name) => vec![name.clone()],
            Choice::Undecided => globals.clusters.clone(),
        });
        let providers = providers.iter().map(|name| NodeId::new(NodeKind::Provider, name));
        let mut needs: Vec<_> =
            providers.chain(clusters.map(|name| NodeId::new(NodeKind::Cluster, &name))).collect();
        needs.dedup();
        needs
    }

    /// The provider and cluster of `item`; none while this is not decided.
    pub fn resolve(&self, item: &Item, globals: &Globals) -> Result<Option<Names>, Diagnostic> {
        let (entry, name) = (&item.entry, &item.entry.key);
        let only = |key: &str, names: &[Arc<str>]| match names {
            [only] => Ok(only.clone()),
            _ => {
                let names = listed(names.iter().map(|name| &**name));
                let message = format!("`{name}` must say which {key} it uses");
                let help = format!("set `options.{key}` to one of {names}");
                Err(mistake(&entry.key_span, message, help))
            }
        };
        if !self.is_decided() {
            return Ok(None);
        }
        let provider = only("provider", &self.providers(item, globals))?;
        if !globals.uses_cluster(&provider) {
            if entry.value.get("options").is_some_and(|options| options.get("cluster").is_some()) {
                let message = format!("the provider `{provider}` uses no cluster");
                let help = "to have one of these for each cluster, write `perCluster`";
                return Err(mistake(&entry.at(&["options", "cluster"]), message, help));
            }
            return Ok(Some((provider, None)));
        }
        let cluster = match &self.cluster {
            Some(Choice::Named(cluster)) => cluster.clone(),
            _ => only("cluster", &globals.clusters)?,
        };
        Ok(Some((provider, Some(cluster))))
    }
}
