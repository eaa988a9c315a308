//! The claims that a StatefulSet makes from its templates. Its controller never changes one, and
//! finds them again only by their names: `TEMPLATE-SET-ORDINAL`.

use isoform_sdk::host::report;
use isoform_sdk::{Details, Json, Loss, Options, Problem, Result, json};

use crate::api::{self, ApiResource, Reply, WriteError};
use crate::fields::drift;
use crate::object::{CLAIM, Meta, Object, Tracked, quantity};
use crate::{at, count, items, json};

const SIZE: &str = "/spec/resources/requests/storage";
/// What a claim keeps for life.
const FIXED: [&str; 4] = ["storageClassName", "accessModes", "volumeMode", "selector"];

/// The claims in a namespace, or everywhere, that are not being deleted.
pub fn list(namespace: &str) -> Result<Vec<Json>> {
    let mut claims = ApiResource::built_in("v1", CLAIM.1).list(namespace, "")?;
    claims.retain(|claim| !claim.is_terminating());
    Ok(claims)
}

fn templates(set: &Json) -> &[Json] {
    match set.group_kind() {
        ("apps", "StatefulSet") => items(&set["spec"]["volumeClaimTemplates"]),
        _ => &[],
    }
}

/// The set's template that the claim is named after, and the claim's ordinal.
fn origin<'a>(claim: &Json, set: &'a Json) -> Option<(&'a Json, i64)> {
    let (stem, ordinal) = claim.name().rsplit_once('-')?;
    let is_origin = |template: &&Json| stem == format!("{}-{}", template.name(), set.name());
    let near = claim.meta("namespace") == set.meta("namespace");
    Some((templates(set).iter().find(is_origin).filter(|_| near)?, ordinal.parse().ok()?))
}

pub fn is_of(claim: &Json, set: &Json) -> bool {
    origin(claim, set).is_some()
}

/// The existing claims of a set, whether or not the set exists.
fn of_set(set: &Json) -> Result<Vec<Json>> {
    if templates(set).is_empty() || set.namespace().is_empty() {
        return Ok(Vec::new());
    }
    Ok(list(set.namespace())?.into_iter().filter(|claim| is_of(claim, set)).collect())
}

/// Whether deleting the set deletes its claims.
pub fn go_with_set(set: &Json) -> bool {
    deletes_claims(set, "whenDeleted")
}

fn deletes_claims(set: &Json, when: &str) -> bool {
    !templates(set).is_empty()
        && set["spec"]["persistentVolumeClaimRetentionPolicy"][when] == "Delete"
}

/// Whether both are StatefulSets with a claim template of the same name.
pub fn share_a_template(one: &Json, other: &Json) -> bool {
    templates(one).iter().any(|own| templates(other).iter().any(|their| own.name() == their.name()))
}

/// The loss of a set's claims that match `lost`. If they cannot be listed, any may.
fn loss(set: &Json, what: &str, lost: &dyn Fn(&Json) -> bool) -> Option<Loss> {
    let message = format!("{} {what}", set.reference());
    match of_set(set) {
        Ok(claims) => {
            let contents: Vec<_> =
                claims.iter().filter(|claim| lost(claim)).map(Json::id).collect();
            (!contents.is_empty()).then_some(Loss { message, contents })
        }
        Err(error) => Some(Loss::new(format!("{message} that cannot be listed: {error}"))),
    }
}

/// The claims that an update deletes along with the pods that it no longer wants.
pub fn scaled_away(old: &Tracked, live: &Json, new: &Object) -> Option<Loss> {
    let wanted = new.json();
    let was_declared = !old.object.manifest.get("/spec/replicas").is_null();
    let replicas = match wanted["spec"]["replicas"].as_i64() {
        _ if !new.manifest.is_known("/spec/replicas") => return None,
        Some(replicas) => replicas,
        None if was_declared => 1,
        None => count(&live["spec"]["replicas"]),
    };
    let ordinals = |set: &Json, replicas: i64| {
        let first = count(&set["spec"]["ordinals"]["start"]);
        first..first.saturating_add(replicas)
    };
    let (before, after) =
        (ordinals(live, count(&live["spec"]["replicas"])), ordinals(wanted, replicas));
    let shrinks = !before.is_empty() && (before.start < after.start || before.end > after.end);
    let goes = |claim: &Json| {
        origin(claim, live).is_some_and(|(_, at)| before.contains(&at) && !after.contains(&at))
    };
    // A policy that neither manifest has was set by someone else, and stays.
    let policy = "/spec/persistentVolumeClaimRetentionPolicy/whenScaled";
    let is_declared = [&old.object, new].iter().any(|it| !it.manifest.get(policy).is_null());
    let deletes = shrinks && deletes_claims(if is_declared { wanted } else { live }, "whenScaled");
    deletes.then(|| loss(live, "is scaled down, which deletes the claims", &goes))?
}

/// The claims of a set that its successor will not find.
pub fn abandoned(old: &Json, new: &Json) -> Option<Loss> {
    let is_kept = |template: &Json| templates(new).iter().any(|own| own.name() == template.name());
    if old.id() == new.id() && templates(old).iter().all(is_kept) {
        return None;
    }
    let what = "gets a successor that starts without the data in the claims";
    let Loss { message, contents } = loss(old, what, &|claim| !is_of(claim, new))?;
    // These claims stay, so they are named but are no contents.
    Some(Loss::new(format!("{message} {}", contents.join(", "))))
}

/// Tells how the claims that a new set will find compare with its templates. If a template has
/// changed since the set's `predecessor` and a claim cannot follow, that is an error.
pub fn review(
    options: &Options,
    predecessor: &Json,
    new: &Object,
    details: &mut Details,
) -> Result<()> {
    let set = new.json();
    if !new.manifest.is_known("/spec/volumeClaimTemplates") {
        return Ok(());
    }
    let mut problems = Vec::new();
    for claim in &of_set(set).unwrap_or_default() {
        let Some((template, _)) = origin(claim, set) else { continue };
        let former = origin(claim, predecessor).map(|(former, _)| former);
        let mut mismatch = |changed: bool, why: String| {
            let problem = Problem::new(format!("the claim {} {why}", claim.name()));
            let problem = problem.at("spec.volumeClaimTemplates");
            if changed {
                let help = "undo the change, or delete the StatefulSet yourself first, \
                            and the claims that are to be made anew";
                problems.push(new.locate(problem.help(help)));
            } else {
                details.warnings.push(new.locate(problem));
            }
        };
        for field in FIXED {
            let wanted = &template["spec"][field];
            let differs = |other: &Json| !drift::satisfies(&other["spec"][field], wanted);
            if !wanted.is_null() && differs(claim) {
                mismatch(former.is_some_and(differs), format!("would keep its {field}"));
            }
        }
        if size(template) > size(claim) {
            let reply = resize(claim, template, "?dryRun=All")?;
            if reply.is_ok() || WriteError::of(&reply).is_excused(options) {
                let [has, wants] = [claim, template].map(|it| json::unquoted(at(it, SIZE)));
                let reason = format!("the claim {} grows from {has} to {wants}", claim.name());
                details.reasons.push(Problem::new(reason));
            } else {
                let changed = former.is_some_and(|former| size(former) != size(template));
                mismatch(changed, format!("cannot grow: {}", reply.message()));
            }
        } else if size(template) < size(claim) && size(template) < former.and_then(size) {
            mismatch(true, "cannot shrink".into());
        }
    }
    if problems.is_empty() { Ok(()) } else { Err(problems.into()) }
}

/// Raises the claims that a new set will find to the sizes in its templates.
pub fn grow(set: &Json) -> Result<()> {
    for claim in &of_set(set).unwrap_or_default() {
        let larger = origin(claim, set).filter(|(template, _)| size(template) > size(claim));
        let Some((template, _)) = larger else { continue };
        let reply = resize(claim, template, "")?;
        // Its predecessor is gone by now, so the set must be made in any case.
        if !reply.is_ok() {
            report::warn(&format!("the claim {} did not grow: {}", claim.name(), reply.message()));
        }
    }
    Ok(())
}

fn size(claim: &Json) -> Option<i128> {
    quantity::amount(at(claim, SIZE))
}

fn resize(claim: &Json, template: &Json, query: &str) -> Result<Reply> {
    let path = ApiResource::built_in("v1", CLAIM.1).path(&claim.reference()) + query;
    let patch = json!({"spec": {"resources": {"requests": {"storage": at(template, SIZE)}}}});
    api::send_idempotent("PATCH", &path, &patch)
}
