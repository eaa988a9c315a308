//! Which kinds there are, and which of them live in namespaces.

use isoform_sdk::{Options, Result};

use super::{ApiResource, escape, get, root};
use crate::object::{Meta, Object, Reference, kinds};
use crate::{Table, items, text};

/// Whether a kind lives in namespaces, if that can be told.
pub fn is_namespaced(options: &Options, reference: &Reference) -> Result<Option<bool>> {
    let served = match options {
        _ if options.offline => None,
        // An earlier step of the run may have defined the kind.
        _ if options.applying => ApiResource::find_current(reference)?,
        _ => ApiResource::find(reference)?,
    };
    Ok(served.map(|served| served.namespaced).or(kinds::is_namespaced(reference.group_kind())))
}

/// Whether the cluster serves a kind, in any version of its group.
pub fn is_served(group: &str, kind: &str) -> Result<bool> {
    let group = get(&format!("/apis/{}", escape(group)))?.body;
    for version in items(&group["versions"]) {
        if ApiResource::discover(text(&version["groupVersion"]), kind, false)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether kinds live in namespaces, for a set of objects that may bring their definitions along.
#[derive(Default)]
pub struct Scopes(Table<bool>);

impl Scopes {
    /// Knows the kinds that these objects define.
    pub fn of(objects: &[Object]) -> Self {
        let mut scopes = Self::default();
        scopes.learn(objects);
        scopes
    }

    /// Takes in the kinds that these objects define.
    pub fn learn(&mut self, objects: &[Object]) {
        for object in objects {
            if let Some(key) = object.defined_kind() {
                self.0.insert(key, object.manifest.get("/spec/scope") != "Cluster");
            }
        }
    }

    /// Learns from the objects, and puts those that need a namespace and name none in `default`.
    pub fn place(&mut self, options: &Options, all: &mut [Object], default: &str) -> Result<()> {
        self.learn(all);
        for object in all {
            let reference = object.reference();
            let known = self.0.slot(reference.kind_key());
            if known.is_none() {
                *known = is_namespaced(options, &reference)?;
            }
            object.place(*known.get_or_insert(true), default);
        }
        Ok(())
    }
}

/// The kinds that live in namespaces and have all these verbs, in the version that the cluster
/// prefers; and the API versions that did not answer.
pub fn namespaced_kinds(verbs: &[&str]) -> Result<(Vec<Reference>, Vec<String>)> {
    let groups = get("/apis")?.into_body()?;
    let (mut kinds, mut unavailable, mut seen) = (Vec::new(), Vec::new(), Table::default());
    // The preferred version comes first. A kind may be served only in a later one.
    let versions = items(&groups["groups"]).iter().flat_map(|group| items(&group["versions"]));
    for version in ["v1"].into_iter().chain(versions.map(|own| text(&own["groupVersion"]))) {
        let reply = get(&root(version))?;
        // A version whose definition has just come or gone has no objects.
        let is_served = reply.status != 404;
        let Ok(list) = reply.into_body() else {
            unavailable.extend(is_served.then(|| version.to_owned()));
            continue;
        };
        for entry in items(&list["resources"]).iter().filter(|entry| entry["namespaced"] == true) {
            let can = |verb: &&str| items(&entry["verbs"]).iter().any(|own| own == verb);
            let kind = Reference::new(version, text(&entry["kind"]), "", "");
            if verbs.iter().all(can) && seen.add(kind.kind_key()) {
                kinds.push(kind);
            }
        }
    }
    Ok((kinds, unavailable))
}

/// What may be meant by a kind that is not served: another version of it, or a similar name.
pub(crate) fn nearest_kind(reference: &Reference) -> Option<String> {
    if let Some(served) = ApiResource::find_any_version(reference).ok()? {
        return Some(format!("{}/{}", served.api_version, served.kind));
    }
    // Counts the letters that the names do not share, which forgives swaps and slips of case.
    let distance = |kind: &&str| -> usize {
        let uses = |name: &str, letter| name.bytes().filter(|own| own | 0x20 == letter).count();
        (b'a'..=b'z').map(|it| uses(kind, it).abs_diff(uses(&reference.kind, it))).sum()
    };
    let served = get(&root(&reference.api_version)).ok()?.body;
    let kinds = items(&served["resources"]).iter().map(|entry| text(&entry["kind"]));
    kinds.min_by_key(distance).filter(|kind| distance(kind) <= 2).map(str::to_owned)
}
