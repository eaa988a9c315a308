//! The data that is destroyed by deleting an object.

use isoform_sdk::{Json, Loss, Result};

use super::garbage::{self, Owners};
use super::{claims, contents};
use crate::object::{CLAIM, CRD, GroupKind, Meta, Reference, kinds};
use crate::{Table, api, text};

/// Judges the objects that are deleted together.
pub struct Losses<'a> {
    /// The ids of all those objects.
    deleted: &'a Table,
    /// Whether successors take their places, in which case a StatefulSet's claims are kept.
    replaced: bool,
    owners: Owners,
    /// By namespace.
    claims: Table<Result<Vec<Json>>>,
}

impl<'a> Losses<'a> {
    pub fn new(deleted: &'a Table, replaced: bool) -> Self {
        Self { deleted, replaced, owners: Owners::default(), claims: Table::default() }
    }

    /// What deleting the live object destroys.
    pub fn of(&mut self, reference: &Reference, live: &Json) -> Option<Loss> {
        let spec = &live["spec"];
        let loss = |what: &str| Loss::new(format!("deleting {reference} {what}"));
        match reference.group_kind() {
            _ if live.is_terminating() => None,
            ("", "Namespace") => {
                let contents = contents::of_namespace(&reference.name);
                self.unless_empty(loss("deletes everything in it"), contents)
            }
            CRD => {
                let what = format!("deletes every {} on the cluster", text(&spec["names"]["kind"]));
                let contents = contents::of_definition(live, &mut self.owners);
                self.unless_empty(loss(&what), contents)
            }
            CLAIM => Some(loss(match reclaim_policy(live).as_deref() {
                Some("Retain") => "releases its volume, which no new claim will get",
                Some(_) => "deletes its volume and the data on it",
                None => "may delete its volume and the data on it",
            })),
            ("", "PersistentVolume") if spec["persistentVolumeReclaimPolicy"] != "Retain" => {
                Some(loss("deletes the data on it"))
            }
            ("", "PersistentVolume") if live["status"]["phase"] == "Bound" => {
                let (namespace, name) = (&spec["claimRef"]["namespace"], &spec["claimRef"]["name"]);
                let claim = Reference::new("v1", CLAIM.1, text(namespace), text(name));
                self.unless_empty(loss(&format!("takes it from {claim}")), Ok(vec![claim.id()]))
            }
            kind if kinds::is_snapshot(kind) => {
                (spec["deletionPolicy"] != "Retain").then(|| loss("deletes the snapshot's data"))
            }
            ("apps", "StatefulSet") if !self.replaced && claims::go_with_set(live) => {
                let claims = self.claim_ids(reference, &|claim, _| claims::is_of(claim, live));
                self.unless_empty(loss("deletes its claims"), claims)
            }
            ("apps", "StatefulSet") => None,
            // An operator's object may stand for a database, and its claims go with their owner.
            kind if may_own_claims(kind) => {
                let is_dependent = |claim: &Json, owners: &mut Owners| {
                    // An ephemeral volume goes with its pod anyway.
                    garbage::owner(claim).is_some_and(|owner| owner.kind != "Pod")
                        && owners.of(claim).is_some_and(|ids| ids.contains(&reference.id()))
                };
                let claims = self.claim_ids(reference, &is_dependent).ok()?;
                self.unless_empty(loss("deletes the claims that it owns"), Ok(claims))
            }
            _ => None,
        }
    }

    /// The loss of a container's `contents`, less those that are deleted with it in any case.
    fn unless_empty(&self, loss: Loss, contents: Result<Vec<String>>) -> Option<Loss> {
        match contents {
            Ok(mut contents) => {
                contents.retain(|id| !self.deleted.contains(id));
                (!contents.is_empty()).then_some(Loss { contents, ..loss })
            }
            Err(error) => {
                Some(Loss::new(format!("{}, and that cannot be listed: {error}", loss.message)))
            }
        }
    }

    /// The ids of the chosen claims in the object's namespace.
    fn claim_ids(&mut self, object: &Reference, chosen: Chosen) -> Result<Vec<String>> {
        let namespace = &object.namespace;
        let all = self.claims.slot(namespace).get_or_insert_with(|| claims::list(namespace));
        let all = all.as_ref().map_err(Clone::clone)?;
        let chosen = all.iter().filter(|claim| chosen(claim, &mut self.owners));
        Ok(chosen.map(Json::id).collect())
    }
}

type Chosen<'a> = &'a dyn Fn(&Json, &mut Owners) -> bool;

/// The other built-in kinds are not made owners, and asking costs a request for each.
fn may_own_claims(kind: GroupKind) -> bool {
    !kinds::is_built_in(kind.0) || kinds::holds_config(kind) || kinds::pod_template(kind).is_some()
}

/// What is destroyed when the live object makes way for a successor.
pub fn loss_of_replacing(reference: &Reference, live: &Json) -> Option<Loss> {
    Losses::new(&Table::default(), true).of(reference, live)
}

/// What can be said without the cluster.
pub fn by_kind(reference: &Reference) -> Option<Loss> {
    kinds::holds_data(reference.group_kind())
        .then(|| Loss::new(format!("deleting {reference} may destroy the data in it")))
}

/// The reclaim policy of a claim's volume, if it has one that may be read.
fn reclaim_policy(claim: &Json) -> Option<String> {
    let name = claim["spec"]["volumeName"].as_str()?;
    let volume = api::fetch(&Reference::new("v1", "PersistentVolume", "", name)).ok()??;
    volume["spec"]["persistentVolumeReclaimPolicy"].as_str().map(Into::into)
}
