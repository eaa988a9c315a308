//! What it takes to get a resource from its recorded objects to the wanted ones.

use isoform_sdk::path::Step;
use isoform_sdk::{Action, Details, MemberChange, Problem, Result, Value};

use super::action::decide;
use super::{Sides, replacement};
use crate::Table;
use crate::api::Context;
use crate::apply::{ScaleTargets, Write};
use crate::fields::{ignore, outputs, redacted};
use crate::object::{Inventory, Meta, Object, Tracked, by_name, dependencies, relate};

/// The changes to a set of objects.
#[derive(Debug, Default)]
pub struct Plan {
    /// The members that change, dropped ones included.
    pub members: Vec<MemberChange>,
    /// The ids of those that must be deleted and made anew.
    pub replaced: Vec<String>,
    /// What is known of the output `objects`.
    pub objects: Value,
    /// Keys, reasons and warnings for the whole set.
    pub details: Details,
}

/// Compares a set with its record, and has the cluster validate what changes.
pub fn plan(context: &Context, old: &Inventory, wanted: &[Object]) -> Result<Plan> {
    let mut positions = old.positions();
    let mut plan = Plan { details: relate(wanted), ..Plan::default() };
    let (scaled, mut upcoming) = (ScaleTargets::of(wanted), Table::default());
    let (mut outputs, mut problems) = (Vec::new(), Vec::new());
    for Tracked { name, mut object, .. } in Inventory::of(wanted.to_vec()).0 {
        let id = object.id();
        if let Some(origin) = object.origin.as_ref().filter(|_| context.options.checks_members) {
            plan.details.origins.push((id.clone(), origin.clone()));
        }
        let before = positions.remove(&id).map(|index| &old.0[index]).filter(|it| it.is_written());
        let ignored = &ignore::paths(context.options, &object, &name);
        if let Some(before) = before {
            ignore::keep(ignored, &before.object.manifest, &mut object.manifest);
            redacted::keep(&before.object.manifest, &mut object.manifest);
        }
        let autoscaled = scaled.contains(object.json());
        let write = Write { ignored, autoscaled, ..Write::dry_run(context, &object, before) };
        let (action, sides) = decide(write, &upcoming, &mut plan.details).unwrap_or_else(|error| {
            problems.extend(error.problems);
            (Action::Update, None)
        });
        if let Some(before) = before.filter(|_| action == Action::Same) {
            outputs.push((name, before.live.clone()));
            continue;
        }
        if action == Action::Replace {
            plan.replaced.push(id.clone());
        }
        for key in dependencies::provided(&object) {
            upcoming.add(key);
        }
        let updated = before.filter(|old| action == Action::Update && !old.is_going());
        outputs.push((name.clone(), outputs::expected(&object, updated, context.options)));
        let (before, after) = match sides {
            Some(sides) => (Some(sides.before.manifest), sides.after.manifest),
            None => (before.map(|before| before.object.manifest.clone()), object.manifest),
        };
        plan.members.push(MemberChange { id, name, action, before, after: Some(after) });
    }
    for (id, index) in positions.into_entries() {
        let dropped = &old.0[index];
        if replacement::must_go_first(context, dropped, &mut plan.members, &mut plan.details) {
            plan.replaced.push(id.clone());
        }
        let (name, before) = (dropped.name.clone(), Some(dropped.object.manifest.clone()));
        plan.members.push(MemberChange { id, name, action: Action::Delete, before, after: None });
    }
    let is_used = |path: &Vec<Step>| outputs.iter().any(|(name, _)| ignore::is_about(path, name));
    if !context.options.ignore_changes.iter().all(is_used) {
        let problem = Problem::new("a path in `ignoreChanges` names none of its objects");
        let help = "write it like `objects['Deployment/api'].spec.replicas`";
        plan.details.warnings.push(problem.help(help));
    }
    plan.objects = by_name(outputs);
    if problems.is_empty() { Ok(plan) } else { Err(problems.into()) }
}

/// The same for a resource that is one object, and that `old` names too.
pub fn plan_object(
    context: &Context,
    old: Option<&Tracked>,
    new: &Object,
) -> Result<(Action, Details, Option<Sides>)> {
    let mut details = relate([new]);
    let ignored = &ignore::paths(context.options, new, "");
    let is_unused = |path, old: &Tracked| ignore::leads_nowhere(path, new, &old.live.json);
    if old.is_some_and(|old| ignored.iter().any(|path| is_unused(path, old))) {
        let message = "a path in `ignoreChanges` leads nowhere in this object";
        details.warnings.push(Problem::new(message));
    }
    let write = Write { ignored, ..Write::dry_run(context, new, old) };
    let (action, sides) = decide(write, &Table::default(), &mut details)?;
    if old.is_none() {
        // The resource is new, even if it takes an object over.
        return Ok((Action::Create, details, sides));
    }
    // An adopted object must get the owner's mark.
    let is_adopted = action == Action::Same && context.options.import;
    Ok((if is_adopted { Action::Update } else { action }, details, sides))
}
