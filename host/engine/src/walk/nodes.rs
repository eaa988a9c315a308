//! Visiting one node. Values, providers and targets are dealt with here.

use std::sync::Arc;

use isoform_model::host::{Connection, ConnectionSource};
use isoform_model::program::{Evaluation, Group, NodeKind, ProviderSpec};
use isoform_model::state::ProviderRecord;
use isoform_model::{Diagnostic, Value};

use super::lookup::lookup;
use super::{Binding, NodeContext, NodeResult, Novelty, Phase, Visitor};
use crate::diagnostics::Fallible;

pub(super) enum Visit {
    Finished(Arc<NodeResult>),
    Group(Group),
    Undetermined,
}

pub(super) async fn visit(visitor: &impl Visitor, node: &NodeContext<'_>) -> Fallible<Visit> {
    if let Some(cause) = &node.upstream.blocked_by {
        if node.id.kind != NodeKind::Resource || node.closes_group() {
            return Ok(Visit::Finished(NodeResult::unknown(node.upstream.clone()).into()));
        }
        visitor.blocked(node, cause)?;
        return Ok(Visit::Finished(NodeResult::blocked(cause).into()));
    }
    let calls = &node.run.calls;
    let bound = |binding| NodeResult { upstream: node.upstream.clone(), binding, ..<_>::default() };
    let evaluation = node.evaluate()?;
    refuse_stand_ins(node, &evaluation)?;
    Ok(Visit::Finished(Arc::new(match evaluation {
        Evaluation::Value(evaluated) => value(node, evaluated),
        Evaluation::Provider(spec) => bound(calls.unless_interrupted(provider(node, spec)).await?),
        Evaluation::Cluster(settings) => {
            bound(calls.unless_interrupted(target(node, settings)).await?)
        }
        Evaluation::Lookup(spec) => calls.unless_interrupted(lookup(node, spec)).await?,
        Evaluation::Resource(spec) => Box::pin(visitor.resource(node, *spec)).await?,
        Evaluation::Group(group) => return Ok(Visit::Group(group)),
        Evaluation::Fingerprint(known) => NodeResult {
            fingerprint: known.or_else(|| fingerprint_of_group(node)),
            ..bound(Binding::None)
        },
        Evaluation::Undetermined if node.phase == Phase::Apply => return Err(still_unknown(node)),
        Evaluation::Undetermined => return Ok(Visit::Undetermined),
    })))
}

/// A run that has its own key meets a stand-in only in the outputs of another stack.
fn refuse_stand_ins(node: &NodeContext, evaluation: &Evaluation) -> Fallible<()> {
    let (part, is_redacted) = match evaluation {
        _ if node.run.is_redacted || node.phase == Phase::Offline => return Ok(()),
        Evaluation::Resource(spec) => ("properties", spec.subject.properties.has_redacted()),
        Evaluation::Lookup(spec) => ("properties", spec.subject.properties.has_redacted()),
        Evaluation::Provider(spec) => ("config", spec.config.has_redacted()),
        Evaluation::Cluster(settings) => ("", settings.as_ref().is_some_and(|it| it.is_redacted())),
        Evaluation::Value(value) => ("", node.id.kind == NodeKind::Output && value.has_redacted()),
        _ => return Ok(()),
    };
    if !is_redacted {
        return Ok(());
    }
    let message = "this uses a secret output of another stack, and there is no key to that stack";
    let help = "use only its plain outputs, or ask its team to run `isoform key add` for your key";
    Err(node.locator.at(part, Diagnostic::error(message).with_help(help)).into())
}

fn still_unknown(node: &NodeContext) -> Vec<Diagnostic> {
    node.locator.at("", Diagnostic::error(format!("`{}` is still unknown", node.id))).into()
}

fn value(node: &NodeContext, value: Value) -> NodeResult {
    let run = node.run;
    run.engine.scrubber.learn(&value);
    let persistent = node.persistent().filter(|persistent| *persistent != value);
    let (fingerprint, inside) = if node.closes_group() {
        (fingerprint_of_group(node), node.needs.clone())
    } else {
        (Some(String::new()), <_>::default())
    };
    // A resource that `when` turns off is null, and not what its properties would give.
    let formula = if value.is_null() { None } else { node.formula() };
    let upstream = node.upstream.clone();
    NodeResult { value, persistent, formula, upstream, fingerprint, inside, binding: Binding::None }
}

/// Without the resources' names, so that renaming what is in a group restarts nothing.
fn fingerprint_of_group(node: &NodeContext) -> Option<String> {
    let resources = node.needs.iter().filter(|(id, _)| id.kind == NodeKind::Resource);
    node.run.seeds.digest_of_set(resources.map(|(_, it)| &it.fingerprint))
}

async fn provider(node: &NodeContext<'_>, spec: ProviderSpec) -> Fallible<Binding> {
    let name: Arc<str> = node.address().as_str().into();
    let record = ProviderRecord { name: name.clone(), source: spec.source, config: spec.config };
    let config = node.run.providers.load(record, node.locator.clone()).await?;
    if !config.record.config.has_unknown() {
        node.run.providers.declared.lock().insert(name, config.clone());
    }
    Ok(Binding::Provider(config))
}

async fn target(node: &NodeContext<'_>, settings: Option<Connection>) -> Fallible<Binding> {
    let (run, name, upstream) = (node.run, node.address().as_str().into(), &node.upstream);
    let bound = match (settings.filter(|it| !it.is_redacted()), node.phase) {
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
            let explain = |errors| if is_computed { with_authors(node, errors) } else { errors };
            connected.map(Binding::Target).map_err(explain)
        }
    };
    bound.map_err(|errors| errors.into_iter().map(|error| node.locator.at("", error)).collect())
}

/// Says which providers wrote a kubeconfig, since the user did not.
fn with_authors(node: &NodeContext, mut errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let records = node.upstream.keys.iter().filter_map(|key| node.run.state.record(key));
    let mut authors = node.upstream.lookup_providers.clone();
    authors.extend(records.map(|record| record.package.clone()));
    for error in &mut errors {
        for author in &authors {
            error.message += &format!("\nthe kubeconfig comes from provider `{author}`");
        }
    }
    errors
}
