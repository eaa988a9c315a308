//! Comparing values whose secrets have stand-ins. A secret that stays a secret is taken to be the
//! same; one that is added, removed or unknown is still a change.

use std::sync::Arc;

use isoform_model::provider::{Action, Difference, MemberChange, Problem};
use isoform_model::record::Object;
use isoform_model::state::State;
use isoform_model::{Path, Value};

use super::{changes, keep_old};

/// Gives a redacted state the records that a run can work with.
pub(crate) fn prepare_redacted(state: &mut State) {
    for record in state.records.values_mut().map(Arc::make_mut) {
        // A provider that tells drift by a digest in its private data has to find it anew.
        (record.object, record.declared) = (record.as_declared(), None);
        if record.object.id.value().is_redacted() {
            // Two records with one id would pass for two owners of one object.
            record.object.id = format!("{}{}", record.object.id.as_str(), record.key).into();
            record.object.id.conceal();
        }
    }
}

/// Where `old` and `new` differ only in a secret that `new` knows too.
pub(crate) fn incomparable(old: &Value, new: &Value) -> Vec<Path> {
    if !old.has_secret() {
        return Vec::new();
    }
    let is_hidden = |path: &Path| {
        let Some((old, new)) = old.get(path).zip(new.get(path)) else { return false };
        let hides_other = (old.is_secret() && new.has_secret()) || new.is_redacted();
        hides_other && old.has_secret() && !new.has_unknown()
    };
    changes(Some(old), Some(new)).into_iter().map(|change| change.path).filter(is_hidden).collect()
}

/// Gives `new` the secrets of `old`, and tells whether that changed it.
pub(crate) fn assume_same_secrets(old: &Value, new: &mut Value) -> bool {
    let paths = incomparable(old, new);
    keep_old(new, old, &paths);
    !paths.is_empty()
}

/// The same for what a `read` has `seen` of the `known` object.
pub(crate) fn assume_no_drift_in_secrets(known: &Object, seen: &mut Object) {
    assume_same_secrets(&known.inputs, &mut seen.inputs);
    for known in known.members.iter().filter(|member| member.inputs.has_secret()) {
        let same = seen.members.iter_mut().filter(|member| member.id == known.id);
        same.for_each(|seen| _ = assume_same_secrets(&known.inputs, &mut seen.inputs));
    }
}

/// Drops from `inputs`, and from their `difference` from `old`, the fields that cannot be compared.
/// Tells whether the provider had seen a change in any.
pub(crate) fn drop_incomparable_fields(
    old: &Object,
    inputs: &mut Value,
    difference: &mut Difference,
) -> bool {
    assume_same_secrets(&old.inputs, inputs);
    let drop = |before: &Option<Value>, after: &mut Option<Value>| {
        let sides = before.as_ref().zip(after.as_mut());
        sides.is_some_and(|(before, after)| assume_same_secrets(before, after))
    };
    let mut dropped = drop(&difference.before, &mut difference.after);
    for member in difference.members.iter_mut().filter(|member| member.action != Action::Same) {
        if drop(&member.before, &mut member.after) {
            dropped = true;
            if changes(member.before.as_ref(), member.after.as_ref()).is_empty() {
                member.action = Action::Same;
            }
        }
    }
    dropped
}

/// The same, and the whole change if that leaves nothing of it.
pub(crate) fn drop_incomparable(old: &Object, inputs: &mut Value, difference: &mut Difference) {
    let dropped = drop_incomparable_fields(old, inputs, difference);
    let comes_or_goes = |it: &MemberChange| matches!(it.action, Action::Create | Action::Delete);
    let is_edited = !old.inputs.same_data(inputs);
    if is_edited && inputs.has_redacted() && difference.members.iter().any(comes_or_goes) {
        let why = "its secrets have stand-ins here, so a template that tests one may add or drop \
                   other objects than these";
        difference.details.reasons.push(Problem::new(why));
        difference.details.uncertain = true;
    }
    if !dropped {
        return;
    }
    let Difference { before, after, members, details, .. } = difference;
    let own = changes(before.as_ref().or(Some(&old.inputs)), after.as_ref().or(Some(inputs)));
    if own.is_empty() && members.iter().all(|member| member.action == Action::Same) {
        (details.reasons, details.losses, details.changed, details.needs_consent) = <_>::default();
        (difference.action, difference.outputs) = (Action::Same, None);
    }
}

/// Whether its provider would get a stand-in with it.
pub(crate) fn holds_redacted(object: &Object) -> bool {
    let members = object.members.iter().map(|member| &member.inputs);
    let own = [object.id.value(), &object.private, &object.inputs, &object.outputs];
    own.into_iter().chain(members).any(Value::has_redacted)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_secret_that_stays_one_is_taken_to_be_the_same() {
        let path = |text: &str| text.parse::<Path>().unwrap();
        let mut old = Value::from(json!({"hidden": "was clear", "size": 1}));
        for key in ["kept", "changed", "removed", "revealed"] {
            old.set(&path(key), Value::redacted());
        }
        let mut new = Value::from(json!({"revealed": "x", "size": 2}));
        new.set(&path("kept"), Value::from("literal").secret());
        new.set(&path("changed"), Value::Unknown.secret());
        for key in ["added", "hidden"] {
            new.set(&path(key), Value::redacted());
        }

        assert!(assume_same_secrets(&old, &mut new));
        let shown = changes(Some(&old), Some(&new)).into_iter().map(|it| it.path.to_string());
        let expected = ["added", "changed", "hidden", "removed", "revealed", "size"];
        assert_eq!(shown.collect::<Vec<_>>(), expected);
    }
}
