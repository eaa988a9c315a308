//! The provider and the target that the program gives a resource or lookup.

use std::sync::Arc;

use isoform_model::Diagnostic;
use isoform_model::program::{NodeId, NodeKind, ResourceSpec, Subject};
use isoform_model::record::Place;

use super::{Binding, NodeContext, NodeResult, Novelty, Phase};
use crate::diagnostics::Fallible;
use crate::run::ConfiguredProvider;
use crate::targets::Connected;

/// Where a resource lives, as far as that is known.
pub(crate) struct Placement {
    /// None while it is unknown.
    pub(crate) place: Option<Place>,
    /// It is unknown because this run makes what it comes from.
    pub(crate) moving: bool,
    /// Providers' keys are compared within one scope: the target, or else what it is called.
    pub(crate) scope: Arc<str>,
}

impl NodeContext<'_> {
    /// The provider of a resource or lookup: an offline one while its target is unknown, and
    /// none if the provider's node failed, which has been reported.
    pub(crate) async fn provider(
        &self,
        subject: &Subject,
    ) -> Fallible<Option<Arc<ConfiguredProvider>>> {
        if let Some(earlier) = self.earlier() {
            return self
                .run
                .calls
                .unless_interrupted(self.run.provider_of(earlier))
                .await
                .map(Some);
        }
        let lost = || Diagnostic::error(format!("no provider `{}`", subject.provider));
        let node = self.named(NodeKind::Provider, &subject.provider).ok_or_else(lost)?;
        let Binding::Provider(config) = &node.binding else { return Ok(None) };
        let target = subject.cluster.as_ref().map(|name| self.connected(name));
        let (providers, offline) = (&self.run.providers, self.phase == Phase::Offline);
        if offline || config.record.config.has_unknown() || target.is_some_and(|it| it.is_none()) {
            return Ok(Some(providers.offline(config)));
        }
        providers.configured(config, target.flatten()).await.map(Some)
    }

    pub(crate) fn placement(
        &self,
        spec: &ResourceSpec,
        provider: &ConfiguredProvider,
    ) -> Placement {
        let (subject, made_for) = (&spec.subject, &spec.options.per_cluster);
        let per_cluster = made_for.as_ref().map(|name| match self.earlier() {
            Some(earlier) => earlier.place.per_cluster.clone(),
            None => Some(self.connected(name)?.id.clone()),
        });
        let is_known = !provider.is_offline() && per_cluster != Some(None);
        let place = Place { per_cluster: per_cluster.flatten(), ..provider.place.clone() };

        let names = subject.cluster.iter().chain(made_for);
        let mut targets = names.filter_map(|name| self.named(NodeKind::Cluster, name));
        let is_made = |target: &NodeResult| {
            matches!(target.binding, Binding::None) && target.upstream.novelty != Novelty::Existing
        };
        let config = self.named(NodeKind::Provider, &subject.provider);
        let moving = targets.any(is_made)
            || (provider.config.record.config.has_unknown()
                && config.is_some_and(|config| config.upstream.novelty == Novelty::Replaced));

        let scope = match (&subject.cluster, &place.cluster) {
            (_, Some(id)) => format!("cluster {id}"),
            (Some(name), None) => format!("the cluster called {name}"),
            (None, None) if provider.is_offline() => format!("the provider {}", subject.provider),
            (None, None) => format!("{} {}", subject.resource_type.provider, place.account),
        };
        Placement { place: is_known.then_some(place), moving, scope: scope.into() }
    }

    fn named(&self, kind: NodeKind, name: &str) -> Option<&NodeResult> {
        self.need(&NodeId::new(kind, name))
    }

    /// The target called `name`, unless it is unknown.
    fn connected(&self, name: &str) -> Option<&Connected> {
        match &self.named(NodeKind::Cluster, name)?.binding {
            Binding::Target(target) => Some(target),
            _ => None,
        }
    }
}
