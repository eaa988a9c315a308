//! Which hooks a rollback runs, and what it says of the others.

use isoform_kube::{Meta, Object, Reference, Scopes, api, items, kinds, relate, running_pod, text};
use isoform_sdk::{Json, Problem, Result, json};

use super::target::recorded_hooks;
use crate::comparison::Comparison;
use crate::draft::Draft;
use crate::hooks::{Hook, hook};
use crate::write::skips_hooks;

/// A record that lists under `pre-rollback` and `post-rollback` the hooks that are to run.
///
/// These are the chart's rollback hooks, if the release is `installed`. Of the hooks of an upgrade,
/// or else of an install, they are the plain objects that the members need; or all, with `rerun`.
pub fn select(
    comparison: &Comparison,
    draft: &Draft,
    installed: bool,
    warnings: &mut Vec<Problem>,
) -> Result<Json> {
    let (release, record) = (comparison.release, &draft.record);
    if skips_hooks(comparison.inputs) || release.options.skip_hooks {
        return Ok(json!({"hooks": []}));
    }
    let (mut entries, used) = (items(&record["hooks"]).to_vec(), relate(&draft.objects).uses);
    let mut events = vec![Vec::new(); entries.len()];
    let mut scopes = Scopes::of(&draft.definitions);
    scopes.learn(&draft.objects);
    for phase in ["pre", "post"] {
        let event = format!("{phase}-rollback");
        let own = hook::recorded(record, &event).into_iter().filter(|_| installed);
        let mut chosen: Vec<_> = own.map(|(index, _)| index).collect();
        let usual = format!("{phase}-{}", if installed { "upgrade" } else { "install" });
        let hooks = Hook::all(release, record, &usual, &mut scopes)?;
        for hook in &hooks {
            // The objects of a List come and go together.
            let runs = hooks.iter().any(|other| other.index == hook.index && other.runs());
            let is_needed = !runs
                && !hook.has("hook-succeeded")
                && (!installed || used.contains(&hook.tracked.id()));
            let entry = &entries[hook.index];
            if release.options.rerun
                || (is_needed && (release.options.offline || is_amiss(hook, entry)?))
            {
                chosen.push(hook.index);
            } else if hook.runs() && !chosen.contains(&hook.index) {
                let message = format!("its {usual} hook {} is not run again", name(entry));
                let help = format!("to run it, pass `--rerun '{}'`", comparison.call.address);
                warnings.push(Problem::new(message).help(help));
            }
        }
        chosen.into_iter().for_each(|index| events[index].push(event.clone()));
    }
    for (entry, events) in entries.iter_mut().zip(events) {
        entry["events"] = events.into();
    }
    Ok(json!({"hooks": entries}))
}

/// Whether a hook's object is missing, or is configuration that an upgrade has changed. What only
/// an install writes may never have had the content of a later revision's record.
fn is_amiss(hook: &Hook, entry: &Json) -> Result<bool> {
    let object = &hook.tracked.object;
    let Some(live) = api::fetch(&object.reference())? else { return Ok(true) };
    Ok(kinds::holds_config(object.group_kind())
        && upgrade_event(entry).is_some()
        && !object.has_content_of(&Object::new(live, None)))
}

/// A warning for each Job or Pod that the release's upgrades run.
pub fn not_undone(comparison: &Comparison) -> Vec<Problem> {
    let warning = |entry: &Json| {
        let runs =
            matches!(text(&entry["kind"]), "Job" | "Pod") && !skips_hooks(&comparison.old.inputs);
        let event = upgrade_event(entry).filter(|_| runs)?;
        Some(Problem::new(format!(
            "what the {event} hook {} has done since is not undone",
            name(entry)
        )))
    };
    items(&recorded_hooks(&comparison.private)).iter().filter_map(warning).collect()
}

/// A warning if the rollback has to wait for the Job of an earlier run's hook.
pub fn awaited(comparison: &Comparison) -> Option<Problem> {
    let hook =
        comparison.private.started.as_ref().filter(|_| !comparison.release.options.offline)?;
    running_pod(&hook.left().ok()??.live.json)?;
    let Reference { name, namespace, .. } = hook.reference();
    let problem =
        Problem::new(format!("the rollback will wait for {hook}, which is still running"));
    Some(problem.help(format!("`kubectl delete job {name} -n {namespace}` ends the wait")))
}

fn upgrade_event(entry: &Json) -> Option<&str> {
    items(&entry["events"]).iter().map(text).find(|event| event.ends_with("-upgrade"))
}

/// `Kind/name`; for a hook whose name is generated, its template.
fn name(entry: &Json) -> String {
    match text(&entry["name"]) {
        "" => text(&entry["path"]).into(),
        name => format!("{}/{name}", text(&entry["kind"])),
    }
}
