//! Reading a data source.

use isoform_model::description::Mark;
use isoform_model::program::LookupSpec;
use isoform_model::{Diagnostic, Value};

use super::{NodeContext, NodeResult, Novelty, Phase, Upstream};
use crate::diagnostics::Fallible;
use crate::unchecked::take_unreadable;
use crate::values::{Secrets, withheld_as_unknown};

/// A plan leaves unknown what follows a change, since the change may alter the answer.
pub(super) async fn lookup(node: &NodeContext<'_>, spec: LookupSpec) -> Fallible<NodeResult> {
    let (run, LookupSpec { subject, optional }) = (node.run, spec);
    let (address, locator, kind) = (node.address(), &node.locator, &subject.resource_type.kind);
    let mut upstream = Upstream { novelty: Novelty::Existing, ..node.upstream.clone() };
    upstream.follows_lookup |= !upstream.keys.is_empty();
    upstream.lookup_providers.insert(subject.resource_type.provider.clone());
    let Some(provider) = node.provider(&subject).await? else {
        return Ok(NodeResult::unknown(upstream));
    };
    let described = provider.lookup(kind).map_err(|error| locator.at("type", error))?;
    let (source, mut properties) =
        (&provider.config.record.source, subject.properties.clone().redacted_as_unknown());
    run.providers
        .validate(source, format!("lookup {kind}"), &described.inputs, &mut properties)
        .map_err(|problems| locator.mistakes(problems))?;
    let is_deferred = node.phase == Phase::Plan && upstream.changing;
    if provider.is_offline() || properties.has_unknown() || is_deferred {
        return Ok(NodeResult::unknown(upstream));
    }

    let planned = run.lookups.lock().get(address).cloned();
    let mut value = match planned.filter(|(asked, _)| *asked == properties) {
        Some((_, value)) => value,
        None => {
            let activity = run.calls.prepare_for("looking up", address);
            let mut call = activity.call(kind, &subject.directory, provider.options.clone());
            call.options.optional = optional;
            let found = run.calls.work(provider.instance.lookup(&call, &properties)).await;
            let mut value = activity.finish(found).map_err(|problems| locator.errors(problems))?;
            if provider.options.preview
                && let Some(gap) = take_unreadable(&mut value, &[])
            {
                run.state.observed.lock().unchecked.add(address, [gap]);
                return Ok(NodeResult::unknown(upstream));
            }
            if value.has_unknown() {
                return Err(locator.errors(provider.breach("looked up an unknown value")));
            }
            Secrets::of(&properties).conceal(&mut value);
            described.outputs.conceal(&mut value);
            run.secrets.conceal_found(&mut value, &properties, &run.state.all());
            run.engine.scrubber.learn(&value);
            run.lookups.lock().insert(address.clone(), (properties, value.clone()));
            value
        }
    };
    if value.is_null() && !optional {
        let error = Diagnostic::error(format!("no {} matches", subject.resource_type));
        let help = "with `optional: true` a lookup that finds nothing is null";
        return Err(locator.at("properties", error.with_help(help)).into());
    }
    if node.phase == Phase::Plan {
        withheld_as_unknown(&mut value, &described.outputs);
    }
    let mut persistent = value.clone();
    for pattern in described.outputs.marked(Mark::Ephemeral) {
        persistent.modify(pattern, &mut |part| *part = Value::Unknown);
    }
    let fingerprint = Some(run.seeds.digest([&*persistent.to_json_text()]));
    let persistent = (persistent != value).then_some(persistent);
    Ok(NodeResult { value, persistent, upstream, fingerprint, ..NodeResult::default() })
}
