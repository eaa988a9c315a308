//! What a change means beyond the object's own fields: the data that it loses, and whether a
//! replacement can be made before the old object is deleted.

use isoform_sdk::{Action, Details, Json, MemberChange, Options, Problem, Result};

use crate::api::{self, Context, access, records};
use crate::apply::Write;
use crate::delete::{claims, loss_of_replacing, losses};
use crate::object::{
    CLAIM, Meta, Reference, STACK_LABEL, Tracked, health, kinds, release_of, workload,
};
use crate::{items, text};

/// Adds the losses of taking this action on an object, and who it is taken from. `live` is the
/// object, if it has just been read.
pub fn review(
    write: &Write,
    action: Action,
    live: Option<Json>,
    details: &mut Details,
) -> Result<()> {
    let Write { context, object: new, old, .. } = *write;
    let (options, reference) = (context.options, new.reference());
    let imported = old.filter(|_| options.import);
    if let Some(stack) = imported.and_then(|old| context.other_stack(&old.live.json)) {
        details.owned_by = Some(format!("{reference} has the label {STACK_LABEL}={stack}"));
    }
    // For a resource that is one object, the engine asks about the old one and the new one apart.
    let replaces_member = action == Action::Replace && new.origin.is_some();
    if options.offline {
        details.losses.extend(losses::by_kind(&reference).filter(|_| replaces_member));
        return Ok(());
    }
    if let Some(old) = imported {
        review_release(context, &old.live.json, details);
    }
    let read = |old: &Tracked, details: &mut Details| match live {
        None => access::fetch_or_recorded(options, &reference, &old.live.json, details),
        live => Ok(live),
    };
    let predecessor = match (action, old) {
        (Action::Update, Some(old)) if reference.group_kind() == ("apps", "StatefulSet") => {
            // The recorded view is stale in a run that skips the refresh.
            let live = read(old, details)?.unwrap_or_default();
            details.losses.extend(claims::scaled_away(old, &live, new));
            return Ok(());
        }
        (Action::Replace, Some(old)) if replaces_member => {
            let live = read(old, details)?;
            details.losses.extend(live.and_then(|it| loss_of_replacing(&reference, &it)));
            old.live.json.clone()
        }
        (Action::Create, _) => replaced_set(options, details)?.unwrap_or_default(),
        _ => return Ok(()),
    };
    details.losses.extend(claims::abandoned(&predecessor, new.json()));
    claims::review(options, &predecessor, new, details)
}

/// Says so if an object to import is a member of a release, and so of that release's stack.
fn review_release(context: &Context, live: &Json, details: &mut Details) {
    let Some((namespace, name)) = release_of(live) else { return };
    let revisions = records::revisions(namespace, name).unwrap_or_default();
    let member = format!("{} is in the Helm release `{namespace}/{name}`", live.reference());
    let help = "Helm still changes and deletes it, until it leaves the chart";
    match records::stack_of(&revisions) {
        Some(stack) if stack != context.options.owner => details.owned_by = Some(member),
        _ if revisions.is_empty() => {}
        _ => details.warnings.push(Problem::new(member).help(help)),
    }
}

/// The live object that is being replaced, if it is a StatefulSet.
fn replaced_set(options: &Options, details: &mut Details) -> Result<Option<Json>> {
    let named =
        options.replacing.strip_prefix("apps/StatefulSet/").and_then(|it| it.split_once('/'));
    let Some((namespace, name)) = named else { return Ok(None) };
    let set = Reference::new("apps/v1", "StatefulSet", namespace, name);
    access::fetch_or_recorded(options, &set, &Json::Null, details)
}

/// Looks among a set's new members for a successor of the one that it drops. Says whether that one
/// must go first, in which case its successor is shown as its replacement.
pub fn must_go_first(
    context: &Context,
    dropped: &Tracked,
    members: &mut [MemberChange],
    details: &mut Details,
) -> bool {
    let kind = dropped.group_kind();
    if kinds::pod_template(kind).is_none() && kind != ("", "Service") {
        return false;
    }
    for member in members.iter_mut().filter(|member| member.action == Action::Create) {
        let Some(new) = &member.after else { continue };
        if !context.options.offline && claims::share_a_template(&dropped.live.json, &new.json) {
            details.losses.extend(claims::abandoned(&dropped.live.json, &new.json));
        }
        if let Some(reason) = why_delete_first(context, dropped, &new.json) {
            details.reasons.push(reason);
            (member.action, member.before) =
                (Action::Replace, Some(dropped.object.manifest.clone()));
            return true;
        }
    }
    false
}

/// Why an object with the manifest `new` cannot be made while `old` is there, if it cannot.
pub fn why_delete_first(context: &Context, old: &Tracked, new: &Json) -> Option<Problem> {
    let (live, reference) = (&old.live.json, old.reference());
    let successor = new.reference();
    if health::is_unfinished_job(live) && successor.group_kind() == reference.group_kind() {
        return Some(Problem::new(format!("{reference} has not finished, and goes first")));
    }
    let wanted = workload::node_ports(new);
    let port = workload::node_ports(live).into_iter().find(|port| wanted.contains(port));
    let is_neighbour = successor.namespace == reference.namespace && successor != reference;
    let claim = || {
        let wanted = workload::mounted_claims(new);
        let mut held = workload::mounted_claims(live).into_iter();
        let shared = held.find(|name| wanted.contains(name) && is_exclusive(&reference, name));
        shared.map(|name| format!("claim {name}"))
    };
    let held = port.or_else(|| (is_neighbour && !context.options.offline).then(claim)?)?;
    Some(Problem::new(format!("{reference} goes first, since its successor needs the {held}")))
}

/// Whether a claim beside `user` can be mounted by only one node or pod at a time.
fn is_exclusive(user: &Reference, claim: &str) -> bool {
    let claim = api::fetch(&Reference::new("v1", CLAIM.1, &user.namespace, claim));
    matches!(claim, Ok(Some(live))
        if items(&live["spec"]["accessModes"]).iter().all(|mode| text(mode).contains("Once")))
}
