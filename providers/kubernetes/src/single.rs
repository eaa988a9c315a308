//! A resource that is one object.

use isoform_kube::{
    Context, Inspector, Inventory, Meta, Object, Rollout, Seen, Tracked, api, kinds,
    leave_replicas_to_autoscaler, note_irreversible, note_scaling, outputs, past_runs, plan_object,
    provider, refresh, relate, why_delete_first,
};
use isoform_sdk::{
    Action, Call, Checked, Details, Difference, Finding, Outcome, Problem, Reading, Result, State,
    Value,
};

use crate::{import, naming, resource, work};

pub fn check(call: &Call, declared: Value, old: Option<Value>) -> Result<Checked> {
    let mut warnings = Vec::new();
    if !declared.get("/status").is_null() {
        let message = "`status` is ignored, since only controllers write it";
        warnings.push(Problem::new(message).at("status"));
    }
    let mut new = resource::object(&call.kind, declared)?;
    let old = old.map(|old| resource::object(&call.kind, old)).transpose()?;
    let reference = new.reference();
    // In a rollback, content gets the name back under which the revision's other records know it.
    let restored = resource::object(&call.kind, call.options.restore.part("/inputs"))?;
    let returns = kinds::holds_config(new.group_kind())
        && !call.options.rerun
        && !restored.name().is_empty()
        && new.has_content_of(&restored);
    naming::name(call, &mut new, if returns { Some(&restored) } else { old.as_ref() });

    let earlier = old.map(|old| old.reference().namespace);
    let namespaced = api::is_namespaced(&call.options, &reference)?
        .or(earlier.as_ref().map(|name| !name.is_empty()));
    let unplaced = reference.namespace.is_empty() && new.manifest.is_known("/metadata/namespace");
    match namespaced {
        Some(false) => new.place(false, ""),
        // The kind's definition is still to come; `diff` says so.
        None if !call.options.applying => {}
        _ if unplaced => {
            new.place(true, &naming::namespace(call, &earlier.unwrap_or_default(), &mut warnings)?)
        }
        _ => {}
    }
    let restarts = kinds::rolls_out(new.group_kind()) || new.group_kind() == ("batch", "Job");
    if let Some(digest) = provider::restart_digest(&call.options).filter(|_| restarts) {
        new.restart_on(digest);
    }
    if !call.options.restore.json.is_null() {
        warnings.extend(leave_replicas_to_autoscaler(&call.options, &mut new));
    }
    new.validate()?;
    let mut details = Details { warnings, ..relate([&new]) };
    note_scaling(&[&new], &mut details);
    Ok(Checked { inputs: resource::inputs(new), details })
}

pub fn diff(call: &Call, old: Option<State>, inputs: Value) -> Result<Difference> {
    let (new, old) =
        (resource::object(&call.kind, inputs)?, old.map(resource::tracked).transpose()?);
    let context = &Context::stack(&call.options);
    let mut difference = match old.as_ref().and_then(|old| replacement(call, &old.object, &new)) {
        Some(difference) => difference,
        None => {
            let (action, details, sides) = plan_object(context, old.as_ref(), &new)?;
            let (before, after) = sides.map(|sides| (sides.before, sides.after)).unzip();
            let (before, after) = (before.map(resource::inputs), after.map(resource::inputs));
            Difference { details, before, after, ..action.into() }
        }
    };
    // Whatever the action: the user may ask for a replacement.
    let obstacle = |old| why_delete_first(context, old, new.json());
    if let Some(reason) = old.as_ref().and_then(obstacle) {
        difference.details.delete_first = true;
        difference.details.reasons.extend((difference.action == Action::Replace).then_some(reason));
    }
    let id = old.as_ref().map_or_else(|| new.id(), Tracked::id);
    note_irreversible(call, &id, difference.action, &mut difference.details);
    if !matches!(difference.action, Action::Same | Action::Replace) {
        let old = old.filter(|old| !old.is_going());
        difference.outputs = Some(outputs::expected(&new, old.as_ref(), &call.options));
    }
    if !call.options.replacing.is_empty() && call.options.replacing == new.id() {
        difference.details.delete_first = true;
        // Its users keep the name, and so will not notice.
        difference.details.changed.push(call.options.replacing.clone());
    }
    Ok(difference)
}

/// The replacement that follows if `new` is another object than `old`.
fn replacement(call: &Call, old: &Object, new: &Object) -> Option<Difference> {
    let (before, after) = (old.reference(), new.reference());
    let generated = after.name.is_empty() || after.name.ends_with(naming::suffix(call));
    let changed = |path: &str, pointer| {
        let reason = Problem::new(format!("{path} cannot be changed in place"));
        (reason.at(path), new.manifest.is_known(pointer))
    };
    let (reason, certain) = if before.group_kind() != after.group_kind() {
        (Problem::new(format!("it is no longer a {}", before.kind)), true)
    } else if before.namespace != after.namespace {
        changed("metadata.namespace", "/metadata/namespace")
    } else if before.name == after.name {
        return None;
    } else if generated && kinds::holds_config(after.group_kind()) && !new.has_content_of(old) {
        let reason =
            "its content changes and its name is generated, so its users roll over to a successor";
        (Problem::new(reason), new.is_content_known())
    } else {
        changed("metadata.name", "/metadata/name")
    };
    let mut difference = Difference::from(Action::Replace);
    difference.details.reasons.push(reason);
    difference.details.uncertain = !certain;
    Some(difference)
}

pub fn write(call: &Call, old: Option<State>, inputs: Value) -> Result<Outcome> {
    let mut inventory = Inventory(old.map(resource::tracked).transpose()?.into_iter().collect());
    let (context, new) = (Context::stack(&call.options), resource::object(&call.kind, inputs)?);
    let rollout =
        Rollout::start(&context, &mut inventory, vec![new], &[]).skipping(past_runs(&call.options));
    work::roll(call, State::default(), rollout, inventory)
}

pub fn read(call: &Call, batch: Vec<State>) -> Result<Vec<Reading>> {
    let mut objects = Vec::with_capacity(batch.len());
    for state in batch {
        let typed = call.options.import && state.outputs.json.is_null();
        objects.push(if typed { import::named(call, state)? } else { resource::tracked(state)? });
    }
    let seen = refresh(&Context::stack(&call.options), &mut Inspector::default(), &mut objects);
    let reading = |(tracked, seen)| match seen {
        Ok(Seen::Found(trouble)) => Reading::Found { state: resource::state(tracked), trouble },
        Ok(Seen::Missing) => Reading::Missing,
        Err(error) => Reading::Failed(error),
    };
    Ok(objects.into_iter().zip(seen).map(reading).collect())
}

/// The name was chosen before the create, so the owner's mark settles it.
pub fn find(call: &Call, inputs: Value) -> Result<Finding> {
    let mut objects = Inventory::of(vec![resource::object(&call.kind, inputs)?]);
    objects.refresh(&Context::stack(&call.options), &mut Inspector::default())?;
    // A preview that may not read it has not seen it.
    let found = objects.0.pop().filter(Tracked::is_written);
    Ok(found.map_or(Finding::Absent, |found| Finding::Found(resource::state(found))))
}
