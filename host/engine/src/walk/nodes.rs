//! Visiting one node. Values, providers and targets are dealt with here.

use std::sync::Arc;

use isoform_model::host::{Connection, ConnectionSource};
use isoform_model::program::{Evaluation, Group, NodeKind, ProviderSpec};
use isoform_model::state::ProviderRecord;
use isoform_model::{Diagnostic, Value};

use super::lookup::lookup;
use super::{Binding, NodeContext, NodeResult, Novelty, Phase, Visitor};
use crate::diagnostics::Fallible;
use crate::run::Run;

pub(super) enum Visit {
    Finished(NodeResult),
    Group(Group),
    Undetermined,
}

/// A `closing` node gives the value of a group whose nodes are finished.
pub(super) async fn visit<V: Visitor>(
    run: &Run,
    visitor: &V,
    node: &NodeContext,
    closing: bool,
) -> Fallible<Visit> {
    if let Some(cause) = &node.upstream.blocked_by {
        if node.id.kind != NodeKind::Resource || closing {
            return Ok(Visit::Finished(NodeResult::unknown(node.upstream.clone())));
        }
        visitor.blocked(run, node, cause)?;
        return Ok(Visit::Finished(NodeResult::blocked(cause)));
    }
    let calls = &run.calls;
    let bound = |binding| NodeResult { upstream: node.upstream.clone(), binding, ..<_>::default() };
    Ok(Visit::Finished(match node.evaluate()? {
        Evaluation::Value(evaluated) => value(run, node, evaluated, closing),
        Evaluation::Provider(spec) => {
            bound(calls.unless_interrupted(provider(run, node, spec)).await?)
        }
        Evaluation::Cluster(settings) => {
            bound(calls.unless_interrupted(target(run, node, settings, V::PHASE)).await?)
        }
        Evaluation::Lookup(spec) => {
            calls.unless_interrupted(lookup(run, node, spec, V::PHASE)).await?
        }
        Evaluation::Resource(spec) => Box::pin(visitor.resource(run, node, *spec)).await?,
        Evaluation::Group(group) => return Ok(Visit::Group(group)),
        Evaluation::Undetermined if V::PHASE == Phase::Apply => return Err(still_unknown(node)),
        Evaluation::Undetermined => return Ok(Visit::Undetermined),
    }))
}

fn still_unknown(node: &NodeContext) -> Vec<Diagnostic> {
    node.locator.at("", Diagnostic::error(format!("`{}` is still unknown", node.id))).into()
}

fn value(run: &Run, node: &NodeContext, value: Value, closing: bool) -> NodeResult {
    run.engine.scrubber.learn(&value);
    let persistent = node.persistent().filter(|persistent| *persistent != value);
    let (fingerprint, inside) = if closing {
        // Without their names, so that renaming what is in a group restarts nothing.
        let resources = node.needs.iter().filter(|(id, _)| id.kind == NodeKind::Resource);
        (run.seeds.digest_of_set(resources.map(|(_, it)| &it.fingerprint)), node.needs.clone())
    } else {
        (Some(String::new()), <_>::default())
    };
    let upstream = node.upstream.clone();
    NodeResult { value, persistent, upstream, fingerprint, inside, binding: Binding::None }
}

async fn provider(run: &Run, node: &NodeContext, spec: ProviderSpec) -> Fallible<Binding> {
    let name: Arc<str> = node.address().as_str().into();
    let record = ProviderRecord { name: name.clone(), source: spec.source, config: spec.config };
    let config = run.providers.load(record, node.locator.clone()).await?;
    if !config.record.config.has_unknown() {
        run.providers.declared.lock().insert(name, config.clone());
    }
    Ok(Binding::Provider(config))
}

async fn target(
    run: &Run,
    node: &NodeContext,
    settings: Option<Connection>,
    phase: Phase,
) -> Fallible<Binding> {
    let (name, upstream) = (node.address().as_str().into(), &node.upstream);
    let bound = match (settings, phase) {
        (_, Phase::Offline) | (None, Phase::Connect) => Ok(Binding::None),
        (None, Phase::Apply) => Err(still_unknown(node)),
        (None, Phase::Plan) => {
            let (new, replaced) =
                (upstream.novelty != Novelty::Existing, upstream.novelty == Novelty::Replaced);
            run.targets.unknown(&name, new, replaced).map(|()| Binding::None)
        }
        (Some(settings), _) => {
            let connected = run.targets.named(&name, &settings, &upstream.keys).await;
            let is_computed =
                matches!(settings.source, ConnectionSource::Text { computed: true, .. });
            let explain =
                |errors| if is_computed { with_authors(run, node, errors) } else { errors };
            connected.map(Binding::Target).map_err(explain)
        }
    };
    bound.map_err(|errors| errors.into_iter().map(|error| node.locator.at("", error)).collect())
}

/// Says which providers wrote a kubeconfig, since the user did not.
fn with_authors(run: &Run, node: &NodeContext, mut errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let records = node.upstream.keys.iter().filter_map(|key| run.state.record(key));
    let mut authors = node.upstream.lookup_providers.clone();
    authors.extend(records.map(|record| record.package.clone()));
    for error in &mut errors {
        for author in &authors {
            error.message += &format!("\nthe kubeconfig comes from provider `{author}`");
        }
    }
    errors
}
