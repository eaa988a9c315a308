//! A user's `wait` rule takes the place of the provider's idea of readiness, as it does in `up`.

use std::collections::HashMap;
use std::mem::take;

use isoform_model::program::Condition;
use isoform_model::provider::Inspection;
use isoform_model::{Path, Step, Value};

use crate::values::Rule;

/// Amends the inspections of a resource and its members by what `rule` makes of the `outputs`.
pub(super) fn apply(
    rule: &Rule,
    outputs: &Value,
    own: &mut Inspection,
    members: &mut HashMap<String, Inspection>,
) {
    match rule.verdict(outputs) {
        Some(false) => own.trouble = format!("`{}` does not hold\n{}", rule.text(), own.trouble),
        Some(true) => {
            excuse(own);
            // A rule about one Deployment says nothing of another that crashes beside it.
            let troubled = members.iter_mut().filter(|(_, member)| !member.trouble.is_empty());
            troubled
                .filter(|(name, _)| rests_on(rule, outputs, name))
                .for_each(|(_, it)| excuse(it));
        }
        None => {}
    }
}

/// Whether a rule that holds would not without this member.
fn rests_on(rule: &Rule, outputs: &Value, member: &str) -> bool {
    let mut without = outputs.clone();
    without.set(&Path(["objects", member].map(|key| Step::Key(key.into())).into()), Value::Null);
    rule.verdict(&without) != Some(true)
}

/// Turns a lack of readiness into notes.
fn excuse(inspection: &mut Inspection) {
    let Inspection { trouble, fatal, cause, notes, .. } = inspection;
    if !trouble.is_empty() && !*fatal {
        notes.push(format!("its `wait` rule holds, although {}", take(trouble)));
        notes.extend(take(cause).lines().map(Into::into));
    }
}
