//! What must stay: protected and retained resources, their members, and what would go along with
//! a container, as objects do with their namespace.

use std::collections::{HashMap, HashSet};

use isoform_model::provider::Action;
use isoform_model::record::{Metadata, Record, Status, Target};
use isoform_model::{Address, Diagnostic};

use super::Decision;
use super::context::Context;
use super::deletion::Deletions;
use super::orphans::{Orphans, Removal};
use crate::Operation;

/// An error for all that is to stay and would go.
pub(super) fn review(cx: &Context, orphans: &Orphans) -> Vec<Diagnostic> {
    let declared = cx.decisions.iter().filter_map(|decision| match decision.effective() {
        Operation::Update => protected_member(cx, decision).or_else(|| retained_member(decision)),
        operation if operation.replaces() && is_protected(cx, decision) => {
            Some(decision.locator.at("options.protect", protected("it would be replaced")))
        }
        _ => None,
    });
    let removed = orphans.all.values().filter(|(it, removal)| is_protected_from(cx, it, removal));
    let removed = removed.map(|(it, _)| protected("it would be deleted").about(&it.address));
    declared.chain(removed).chain(contained(cx, orphans)).collect()
}

/// Nobody can lift the protection in a revision, so in a rollback only the present one counts.
fn is_protected(cx: &Context, decision: &Decision) -> bool {
    (decision.draft.metadata.protect && cx.revision.is_none())
        || decision.live().is_some_and(|old| old.metadata.protect)
}

fn is_protected_from(cx: &Context, record: &Record, removal: &Removal) -> bool {
    let goes = matches!(removal, Removal::Delete)
        || (matches!(removal, Removal::Forget(_)) && record.metadata.retain);
    // A replacement has an error of its own.
    let is_replaced = cx.decisions.on(record).is_some_and(|it| it.effective().replaces());
    goes && match record.status {
        Status::Current => record.metadata.protect && !is_replaced,
        // The program can no longer lift its protection but through its successor's.
        Status::Moved => {
            cx.state.current(&record.address).as_deref().unwrap_or(record).metadata.protect
        }
        Status::Gone | Status::Deposed | Status::Dropped => false,
    }
}

fn protected_member(cx: &Context, decision: &Decision) -> Option<Diagnostic> {
    let (draft, mut members) = (&decision.draft, decision.difference.members.iter());
    let deletes = cx.may_delete() && !draft.metadata.retain;
    let (member, done) = members.find_map(|member| match member.action {
        Action::Replace => Some((&member.name, "replaced")),
        Action::Delete if deletes && cx.claimant(&draft.place, &member.id).is_none() => {
            Some((&member.name, "deleted"))
        }
        _ => None,
    })?;
    let error = protected(&format!("its {member} would be {done}"));
    is_protected(cx, decision).then(|| decision.locator.at("options.protect", error))
}

/// A member is replaced in its own place, so one that holds data cannot be left there too.
fn retained_member(decision: &Decision) -> Option<Diagnostic> {
    let loses_data = decision.draft.metadata.retain && !decision.details().losses.is_empty();
    let mut members = decision.difference.members.iter();
    let member = members.find(|member| loses_data && member.action == Action::Replace)?;
    let message = format!("its {} would be replaced, but it is retained", member.name);
    let help = "give the successor another name, or remove `retainOnDelete`";
    Some(decision.error("options.retainOnDelete", message, help))
}

pub(super) fn protected(what: &str) -> Diagnostic {
    Diagnostic::error(format!("{what}, but it is protected"))
        .with_help("first run `up` with only `protect: false` changed")
}

fn on_target<'a>(
    record: &'a Record,
    keys: &'a [String],
) -> impl Iterator<Item = (Target, &'a str)> {
    keys.iter().map(|key| (record.place.target(), key.as_str()))
}

/// The keys whose users the run would take along, and the resource that each goes with.
fn containers<'a>(
    cx: &'a Context,
    orphans: &'a Orphans,
) -> HashMap<(Target, &'a str), &'a Address> {
    let contents = |record: &'a Record| on_target(record, &record.metadata.contains);
    let declared: HashSet<_> = cx.decisions.iter().flat_map(|it| contents(&it.draft)).collect();
    let deleted = orphans.deleted().map(|record| (&**record, false));
    let changed = cx.decisions.iter().filter(|it| !it.uncertain && !it.draft.metadata.retain);
    let changed = changed.filter(|_| cx.may_delete());
    let changed = changed.filter_map(|it| Some((&**it.live()?, it.deleted_first().is_some())));
    let mut found = HashMap::new();
    for (record, is_made_anew) in deleted.chain(changed) {
        let going = contents(record).filter(|key| is_made_anew || !declared.contains(key));
        found.extend(going.map(|key| (key, &record.address)));
    }
    found
}

fn contained(cx: &Context, orphans: &Orphans) -> Vec<Diagnostic> {
    let containers = containers(cx, orphans);
    if containers.is_empty() {
        return Vec::new();
    }
    let cause = |record: &Record, uses: &[String]| {
        on_target(record, uses).find_map(|key| containers.get(&key).map(|it| (*it).clone()))
    };
    let declared = cx.decisions.iter().filter(|it| !it.effective().creates()).filter_map(|it| {
        let cause = cause(&it.draft, &it.details().uses)?;
        let help = "keep that, or else remove or `--replace` this resource too";
        Some(it.error("", format!("it would be deleted along with `{cause}`"), help))
    });
    let mut others = cx.state.all();
    others.retain(|record| record.status != Status::Gone && !cx.decisions.has(&record.address));
    let others = others.iter().filter_map(|it| overruled(it, &cause(it, &it.metadata.uses)?));
    declared.chain(others).collect()
}

/// The same for what a provider says a step takes along, as an owner does its claims.
pub(super) fn review_contents(cx: &Context, deletions: &Deletions) -> Vec<Diagnostic> {
    let deleted = deletions.values().map(|(it, effects)| (&*it.record, &effects.losses));
    let changed = cx.decisions.taken().map(|it| (it.affected(), &it.details().losses));
    let mut found = Vec::new();
    for (record, losses) in deleted.chain(changed) {
        let contents = losses.iter().flat_map(|loss| &loss.contents);
        let owners = contents.flat_map(|id| cx.state.other_owners(record, id));
        found.extend(owners.filter_map(|owner| overruled(&owner, &record.address)));
    }
    found
}

/// The error for a record that would go with `cause`, if an option says that it must stay.
fn overruled(record: &Record, cause: &Address) -> Option<Diagnostic> {
    let option = match record.metadata {
        Metadata { protect: true, .. } => "protect",
        Metadata { retain: true, .. } => "retainOnDelete",
        _ => return None,
    };
    let message = format!("it would be deleted along with `{cause}`, in spite of `{option}`");
    let help = format!(
        "keep `{cause}` too: first apply `retainOnDelete` to it, or run \
         `isoform state rm --force '{cause}'`"
    );
    Some(Diagnostic::error(message).with_help(help).about(&record.address))
}
