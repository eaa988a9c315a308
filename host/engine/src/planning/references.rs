//! Whether more than an ordering ties one record to another that it depends on.

use isoform_model::Value;
use isoform_model::provider::Action;
use isoform_model::record::Record;

use super::Decision;
use crate::diagnostics::Fallible;
use crate::run::Run;

/// Whether the inputs of `user` hold the id or a name of `used`.
pub(super) fn mentions(user: &Record, used: &Record) -> bool {
    let mut mentioned = false;
    user.object.inputs.visit_strings(&mut |text, _| mentioned |= is_name(text, used));
    mentioned
}

/// For a resource that the program still has, and whose record is `old`.
pub(super) fn is_tied(decision: &Decision, old: &Record, used: &Record) -> bool {
    mentions(old, used)
        || decision.uncertain
        || old.metadata.replace_on.keys().any(|on| on.contains(&used.address))
}

/// Whether an orphan can outlast `used`. It can if its provider would point it
/// elsewhere without replacing it.
pub(super) async fn can_outlast(run: &Run, orphan: &Record, used: &Record) -> Fallible<bool> {
    if !mentions(orphan, used) {
        return Ok(true);
    }
    let provider = run.refresh_stored(orphan).await?;
    let activity = run.calls.prepare(format!("ordering the delete of {}", orphan.address));
    let call = activity.call_about(orphan, provider.options.clone());
    let inputs = without(&orphan.object.inputs, used);
    let difference =
        run.calls.work(provider.instance.diff(&call, Some(&orphan.object), &inputs)).await;
    // Its inputs may name files that are gone. Without an answer the stored order stands.
    activity.finish(Ok(difference.is_ok_and(|it| it.action != Action::Replace)))
}

fn is_name(text: &str, record: &Record) -> bool {
    text == record.object.id.as_str() || record.metadata.claims.iter().any(|name| name == text)
}

/// The value, with each mention of `used` unknown.
fn without(value: &Value, used: &Record) -> Value {
    match value {
        Value::String(text) if is_name(text, used) => Value::Unknown,
        Value::List(items) => Value::List(items.iter().map(|item| without(item, used)).collect()),
        Value::Map(map) => {
            let mut map = map.clone();
            map.values_mut().for_each(|field| *field = without(field, used));
            Value::Map(map)
        }
        Value::Secret(inner) => without(inner, used).secret(),
        other => other.clone(),
    }
}
