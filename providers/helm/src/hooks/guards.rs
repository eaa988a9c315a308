//! Hooks delete and overwrite by name alone, so they are held to the rules on ownership, data and
//! use here.

use isoform_kube::{
    HELM_MANAGER, Meta, RELEASE_NAME, Reference, STACK_LABEL, Scopes, api, kinds,
    loss_of_replacing, why_needed,
};
use isoform_sdk::host::report;
use isoform_sdk::{Json, Loss, Problem, Result};

use super::Hook;
use crate::release::Release;

/// The data that the hooks of these events would destroy. Fails as [`check_name`] does.
pub fn losses(
    release: &Release,
    record: &Json,
    events: [&str; 2],
    scopes: &mut Scopes,
) -> Result<Vec<Loss>> {
    let mut losses = Vec::new();
    for event in events.into_iter().filter(|_| !release.options.offline) {
        let hooks = Hook::all(release, record, event, scopes)?;
        for hook in hooks.iter().filter(|hook| hook.is_deletable()) {
            let reference = hook.tracked.reference();
            let Some(live) = check_name(release, &reference, hook.is_list_item())? else {
                continue;
            };
            losses.extend(loss_of_replacing(&reference, &live).map(|loss| Loss {
                message: format!("for its {event} hook, {}", loss.message),
                ..loss
            }));
        }
    }
    Ok(losses)
}

/// The object that has a hook's name, if any. Fails unless it is a hook or this release's member.
pub fn check_name(release: &Release, hook: &Reference, is_list_item: bool) -> Result<Option<Json>> {
    match api::fetch(hook).or_else(|error| release.access.skip(&release.options, hook, error))? {
        Some(live) if !is_hook(&live, is_list_item) && !release.owner().owns(&live) => {
            let message = format!("a hook would replace {hook}, which this release did not create");
            Err(Problem::new(message).help("rename the hook, or delete that object first").into())
        }
        live => Ok(live),
    }
}

fn is_hook(live: &Json, is_list_item: bool) -> bool {
    let has = |annotation| live.annotation(annotation).is_string();
    // The items of a List lack its annotation, but Helm marks all else that it writes.
    let is_by_helm = |entry: &Json| entry["manager"] == HELM_MANAGER;
    // An object that has only a name has no field manager.
    let managers = live.managed_fields();
    let is_item = is_list_item
        && (managers.is_empty() || managers.iter().any(is_by_helm))
        && !has(RELEASE_NAME);
    live.label(STACK_LABEL).is_null() && (has("helm.sh/hook") || is_item)
}

/// Whether a hook that has done its work must stay, since a pod needs it. Warns if so.
pub fn is_in_use(hook: &Reference) -> bool {
    let why = kinds::holds_config(hook.group_kind()).then(|| why_needed(hook)).flatten();
    why.inspect(|why| report::warn(&format!("the hook {hook} is left in place: {why}"))).is_some()
}
