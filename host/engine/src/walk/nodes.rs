//! Visiting the nodes that are not resources: values, providers, clusters and lookups.

use std::sync::Arc;

use isoform_model::description::Mark;
use isoform_model::host::{Connection, ConnectionSource};
use isoform_model::program::{Evaluation, Group, LookupSpec, NodeKind, ProviderSpec};
use isoform_model::state::ProviderRecord;
use isoform_model::{Diagnostic, Value};

use super::{Binding, Done, Flow, Phase, Renewal, Site, Visitor};
use crate::TaskKind;
use crate::run::{Fallible, Run};
use crate::values::Secrets;

pub(super) enum Visit {
    Done(Done),
    Group(Group),
    Undetermined,
}

pub(super) async fn visit<V: Visitor>(visitor: &V, site: &Site, closing: bool) -> Fallible<Visit> {
    let run = visitor.run();
    if let Some(cause) = &site.flow.held {
        return Ok(Visit::Done(match site.node.id.kind {
            NodeKind::Resource if !closing => Box::pin(visitor.held(site, cause)).await?,
            _ => Done::unknown(site.flow.clone()),
        }));
    }
    Ok(Visit::Done(match site.evaluate()? {
        Evaluation::Value(evaluated) => value(run, site, evaluated, closing),
        Evaluation::Provider(spec) => run.unless_interrupted(provider(run, site, spec)).await?,
        Evaluation::Cluster(connection) => {
            run.unless_interrupted(cluster(run, site, connection, V::PHASE)).await?
        }
        Evaluation::Lookup(spec) => {
            run.unless_interrupted(lookup(run, site, spec, V::PHASE)).await?
        }
        Evaluation::Resource(spec) => Box::pin(visitor.resource(site, *spec)).await?,
        Evaluation::Group(group) => return Ok(Visit::Group(group)),
        Evaluation::Undetermined if V::PHASE == Phase::Apply => return Err(still_unknown(site)),
        Evaluation::Undetermined => return Ok(Visit::Undetermined),
    }))
}

fn still_unknown(site: &Site) -> Vec<Diagnostic> {
    site.blame().at("", Diagnostic::error(format!("`{}` is still unknown", site.node.id))).into()
}

fn value(run: &Run, site: &Site, value: Value, closing: bool) -> Done {
    run.engine.scrubber.learn(&value);
    let steady = site.steady().filter(|steady| *steady != value);
    let fingerprint = if closing {
        // Sorted and without names, so that renaming what is in a group restarts nothing.
        let inside = site.needs.iter().filter(|(id, _)| id.kind == NodeKind::Resource);
        let all: Option<Vec<&str>> = inside.map(|(_, done)| done.fingerprint.as_deref()).collect();
        all.map(|mut all| {
            all.sort_unstable();
            run.seeds.digest(all)
        })
    } else {
        Some(String::new())
    };
    let inside = if closing { site.needs.clone() } else { <_>::default() };
    Done { value, steady, flow: site.flow.clone(), fingerprint, inside, binding: Binding::None }
}

fn bound(site: &Site, binding: Binding) -> Done {
    Done { flow: site.flow.clone(), binding, ..Done::default() }
}

async fn provider(run: &Run, site: &Site, spec: ProviderSpec) -> Fallible<Done> {
    let name = site.address().as_str().into();
    let record = ProviderRecord { name, source: spec.source, config: spec.config };
    let setup = run.setup(record, site.blame()).await?;
    run.declare(&setup);
    Ok(bound(site, Binding::Provider(setup)))
}

async fn cluster(
    run: &Run,
    site: &Site,
    connection: Option<Connection>,
    phase: Phase,
) -> Fallible<Done> {
    let name: Arc<str> = site.address().as_str().into();
    let locate = |errors: Vec<Diagnostic>| -> Vec<_> {
        errors.into_iter().map(|error| site.blame().at("", error)).collect()
    };
    match (connection, phase) {
        (_, Phase::Offline) | (None, Phase::Passive) => Ok(bound(site, Binding::None)),
        (None, Phase::Apply) => Err(still_unknown(site)),
        (None, Phase::Plan) => {
            let renewal = site.flow.renewal;
            run.unknown_cluster(&name, renewal != Renewal::None, renewal == Renewal::Replaced)
                .map_err(locate)?;
            Ok(bound(site, Binding::None))
        }
        (Some(connection), _) => {
            let link = run.named_cluster(&name, &connection, &site.flow.keys).await;
            let link = link.map_err(|errors| locate(with_authors(run, site, &connection, errors)));
            Ok(bound(site, Binding::Cluster(link?)))
        }
    }
}

/// Says which providers wrote a kubeconfig, since the user did not.
fn with_authors(
    run: &Run,
    site: &Site,
    connection: &Connection,
    mut errors: Vec<Diagnostic>,
) -> Vec<Diagnostic> {
    if matches!(connection.source, ConnectionSource::Text { computed: true, .. }) {
        let records = site.flow.keys.iter().filter_map(|key| run.ledger.record(key));
        let mut authors = site.flow.consulted.clone();
        authors.extend(records.map(|record| record.package.clone()));
        for error in &mut errors {
            for author in &authors {
                error.message += &format!("\nthe kubeconfig comes from provider `{author}`");
            }
        }
    }
    errors
}

async fn lookup(run: &Run, site: &Site, spec: LookupSpec, phase: Phase) -> Fallible<Done> {
    let (subject, address, blame) = (&spec.subject, site.address(), site.blame());
    let mut flow = Flow { renewal: Renewal::None, ..site.flow.clone() };
    flow.consulted.insert(subject.resource_type.provider.clone());
    let Some(session) = site.session(run, subject, phase == Phase::Offline).await? else {
        return Ok(Done::unknown(flow));
    };
    let kind = &subject.resource_type.kind;
    let described = session.lookup(kind).map_err(|error| blame.at("type", error))?;
    let mut properties = subject.properties.clone();
    described.inputs.conceal(&mut properties);
    run.engine.scrubber.learn(&properties);
    let source = &session.setup.record.source;
    let problems = run.validate(source, format!("lookup {kind}"), &described.inputs, &properties);
    if !problems.is_empty() {
        return Err(blame.mistakes(problems));
    }
    if session.offline || properties.has_unknown() || (phase == Phase::Plan && flow.changing) {
        return Ok(Done::unknown(flow));
    }

    let planned = run.learned.lock().lookups.get(address).cloned();
    let mut value = match planned.filter(|(asked, _)| *asked == properties) {
        Some((_, value)) => value,
        None => {
            let activity = run.start(address, TaskKind::Preparing(format!("looking up {address}")));
            let call = activity.call(kind, &subject.directory, run.call_options(Some(&session)));
            let found = run.work(session.instance.lookup(&call, &properties)).await;
            let mut value = activity.finish(found).map_err(|problems| blame.errors(problems))?;
            if value.has_unknown() {
                return Err(blame.errors(vec![session.breach("looked up an unknown value")]));
            }
            Secrets::of(&properties).conceal(&mut value);
            described.outputs.conceal(&mut value);
            run.conceal_found(&mut value, &properties);
            run.engine.scrubber.learn(&value);
            run.learned.lock().lookups.insert(address.clone(), (properties, value.clone()));
            value
        }
    };
    if value.is_null() && !spec.optional {
        let error = Diagnostic::error(format!("no {} matches", subject.resource_type));
        let help = "with `optional: true` a lookup that finds nothing is null";
        return Err(blame.at("properties", error.with_help(help)).into());
    }
    if phase == Phase::Plan {
        crate::values::withheld_as_unknown(&mut value, &described.outputs);
    }
    let mut steady = value.clone();
    for pattern in described.outputs.marked(Mark::Ephemeral) {
        steady.modify(pattern, &mut |part| *part = Value::Unknown);
    }
    let fingerprint = Some(run.seeds.digest([steady.to_json_text().as_str()]));
    let steady = (steady != value).then_some(steady);
    Ok(Done { value, steady, flow, fingerprint, ..Done::default() })
}
