//! What a change means beyond the object's own fields: the data that it loses, and whether a
//! successor can stand beside its predecessor.

use isoform_sdk::{Action, Details, Json, MemberChange, Problem, Result};

use crate::relations::{mounted_claims, pod_spec, ports};
use crate::{Object, Reference, STACK_LABEL, Session, Tracked};
use crate::{api, claims, items, kinds, losses, readiness, records, text};

/// Adds the losses of taking this action on an object, and who it is taken from.
pub(crate) fn review(
    session: &Session,
    old: Option<&Tracked>,
    new: &Object,
    action: Action,
    details: &mut Details,
) -> Result<()> {
    let (options, reference) = (session.options, new.reference());
    let imported = old.filter(|_| options.import);
    if let Some(stack) = imported.and_then(|old| session.other_stack(&old.live.json)) {
        details.owned_by = Some(format!("{reference} has the label {STACK_LABEL}={stack}"));
    }
    // For a resource that is one object, the engine asks about the old one and the new one apart.
    let replaces_member = action == Action::Replace && new.origin.is_some();
    if options.offline {
        details.losses.extend(losses::by_kind(&reference).filter(|_| replaces_member));
        return Ok(());
    }
    if let Some(old) = imported {
        review_release(session, &old.live.json, details);
    }
    if replaces_member && let Some(live) = api::fetch(&reference)? {
        details.losses.extend(losses::loss_of_replacing(&reference, &live));
    }
    let predecessor = match (action, old) {
        (Action::Update, Some(old)) if reference.group_kind() == ("apps", "StatefulSet") => {
            // The recorded view is stale in a run that skips the refresh.
            let live = api::fetch(&reference)?.unwrap_or_default();
            details.losses.extend(claims::scaled_away(old, &live, new));
            return Ok(());
        }
        (Action::Replace, Some(old)) if replaces_member => old.live.json.clone(),
        (Action::Create, _) => replaced_set(&options.replacing)?.unwrap_or_default(),
        _ => return Ok(()),
    };
    details.losses.extend(claims::abandoned(&predecessor, &new.manifest.json));
    claims::review(&predecessor, new, details)
}

/// Says so if an object to import is a member of a release, and so of that release's stack.
fn review_release(session: &Session, live: &Json, details: &mut Details) {
    let Some((namespace, name)) = records::release_of(live) else { return };
    let revisions = records::revisions(namespace, name).unwrap_or_default();
    let member = format!("{} is in the Helm release `{namespace}/{name}`", Reference::of(live));
    match records::stack_of(&revisions) {
        Some(stack) if stack != session.options.owner => details.owned_by = Some(member),
        _ if revisions.is_empty() => {}
        _ => details.warnings.push(
            Problem::new(member)
                .help("Helm still changes and deletes it, until it leaves the chart"),
        ),
    }
}

/// The live StatefulSet with this id, if it is the id of one.
fn replaced_set(id: &str) -> Result<Option<Json>> {
    match id.strip_prefix("apps/StatefulSet/").and_then(|rest| rest.split_once('/')) {
        Some((namespace, name)) => {
            api::fetch(&Reference::new("apps/v1", "StatefulSet", namespace, name))
        }
        None => Ok(None),
    }
}

/// Looks among a set's new members for a successor of the one that it drops. Says whether that one
/// must go first, in which case its successor is shown as its replacement.
pub(crate) fn must_make_way(
    session: &Session,
    dropped: &Tracked,
    members: &mut [MemberChange],
    details: &mut Details,
) -> bool {
    let kind = dropped.object.reference();
    if kinds::pod_template(kind.group_kind()).is_none() && kind.group_kind() != ("", "Service") {
        return false;
    }
    let created = members.iter_mut().filter(|member| member.action == Action::Create);
    for member in created {
        let Some(new) = &member.after else { continue };
        if !session.options.offline && claims::share_a_template(&dropped.live.json, &new.json) {
            details.losses.extend(claims::abandoned(&dropped.live.json, &new.json));
        }
        if let Some(reason) = why_delete_first(session, dropped, &new.json) {
            details.reasons.push(reason);
            (member.action, member.before) =
                (Action::Replace, Some(dropped.object.manifest.clone()));
            return true;
        }
    }
    false
}

/// Why an object with the manifest `new` cannot be made while `old` is there, if it cannot.
pub fn why_delete_first(session: &Session, old: &Tracked, new: &Json) -> Option<Problem> {
    let (live, reference) = (&old.live.json, old.object.reference());
    let successor = Reference::of(new);
    if readiness::is_unfinished_job(live) && successor.group_kind() == reference.group_kind() {
        return Some(Problem::new(format!("{reference} has not finished, and goes first")));
    }
    let wanted = ports(new);
    let port = ports(live).into_iter().find(|port| wanted.contains(port));
    let is_neighbour = successor.namespace == reference.namespace && successor != reference;
    let claim = || {
        let wanted = mounted_claims(pod_spec(&successor, new));
        let mut held = mounted_claims(pod_spec(&reference, live)).into_iter();
        let shared = held.find(|name| wanted.contains(name) && is_exclusive(&reference, name));
        shared.map(|name| format!("claim {name}"))
    };
    let held = port.or_else(|| (is_neighbour && !session.options.offline).then(claim)?)?;
    Some(Problem::new(format!("{reference} goes first, since its successor needs the {held}")))
}

/// Whether a claim beside `user` can be mounted by only one node or pod at a time.
fn is_exclusive(user: &Reference, claim: &str) -> bool {
    let claim = api::fetch(&Reference::new("v1", claims::KIND, &user.namespace, claim));
    matches!(claim, Ok(Some(live))
        if items(&live["spec"]["accessModes"]).iter().all(|mode| text(mode).contains("Once")))
}
