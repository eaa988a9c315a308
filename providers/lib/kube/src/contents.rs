//! The objects that go with a Namespace or a CustomResourceDefinition.

use isoform_sdk::{Error, Json, Result};

use crate::api::{self, Served};
use crate::dependents::{self, Owners};
use crate::{Reference, Table, items, kinds, text};

/// Kinds that only describe or coordinate other objects.
const BOOKKEEPING: [&str; 4] = ["Endpoints", "EndpointSlice", "Event", "Lease"];

/// What Kubernetes, OpenShift and Istio put in every namespace.
const UBIQUITOUS: [(&str, &str); 4] = [
    ("ServiceAccount", "default"),
    ("ConfigMap", "kube-root-ca.crt"),
    ("ConfigMap", "openshift-service-ca.crt"),
    ("ConfigMap", "istio-ca-root-cert"),
];

/// The kinds that live in namespaces and have all these verbs, in the version that the cluster
/// prefers; and the API versions that did not answer.
pub fn namespaced_kinds(verbs: &[&str]) -> Result<(Vec<Reference>, Vec<String>)> {
    let groups = api::get("/apis")?.into_body()?;
    let (mut kinds, mut unavailable, mut seen) = (Vec::new(), Vec::new(), Table::default());
    // The preferred version comes first. A kind may be served only in a later one.
    let versions = items(&groups["groups"]).iter().flat_map(|group| items(&group["versions"]));
    for version in ["v1"].into_iter().chain(versions.map(|own| text(&own["groupVersion"]))) {
        let reply = api::get(&api::root(version))?;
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

/// Whether the system makes such an object by itself. `metadata` is the object's.
fn is_system_made(reference: &Reference, metadata: &Json) -> bool {
    let issued = ["kubernetes.io/service-account.name", "cert-manager.io/certificate-name"];
    match reference.group_kind() {
        ("", "Secret") => issued.iter().any(|key| metadata["annotations"][key].is_string()),
        ("", kind) => UBIQUITOUS.contains(&(kind, &reference.name)),
        _ => false,
    }
}

/// The ids of what someone put in a namespace. An object that goes with another, as a pod does with
/// its ReplicaSet, is represented by that one, and so is the record of a Helm release.
pub(crate) fn of_namespace(namespace: &str) -> Result<Vec<String>> {
    let (kinds, unavailable) = namespaced_kinds(&["list", "delete"])?;
    if !unavailable.is_empty() {
        return Err(Error::new(format!("the API {} is not available", unavailable.join(", "))));
    }
    let mut ids = Table::default();
    for kind in kinds {
        if kinds::is_built_in(kind.group()) && BOOKKEEPING.contains(&kind.kind.as_str()) {
            continue;
        }
        each_object(&kind, namespace, &mut |reference, object| {
            if let Some(id) = representative(&reference, &object) {
                ids.add(id);
            }
        })?;
    }
    Ok(ids.into_keys())
}

fn representative(reference: &Reference, object: &Json) -> Option<String> {
    let metadata = &object["metadata"];
    if let Some(owner) = dependents::owner(object) {
        // An owner in the namespace is listed itself.
        return owner.namespace.is_empty().then(|| owner.id());
    }
    let labels = &metadata["labels"];
    if labels["owner"] == "helm" && reference.name.starts_with("sh.helm.release.v1.") {
        return Some(format!("{}/{}", reference.namespace, text(&labels["name"])));
    }
    // Uninstalling leaves hooks behind. While their release stands, its record counts.
    let is_hook = metadata["annotations"]["helm.sh/hook"].is_string()
        && !kinds::holds_data(reference.group_kind());
    (!is_hook && !is_system_made(reference, metadata)).then(|| reference.id())
}

/// The ids of a definition's objects, each represented by its topmost owner if it has one.
pub(crate) fn of_definition(definition: &Json, owners: &mut Owners) -> Result<Vec<String>> {
    let spec = &definition["spec"];
    let served = items(&spec["versions"]).iter().filter(|version| version["served"] == true);
    // The stored version can be listed even while a conversion webhook is down.
    let version = served.max_by_key(|version| version["storage"] == true);
    let version = version.ok_or_else(|| Error::new("none of its versions is served"))?;
    let api_version = format!("{}/{}", text(&spec["group"]), text(&version["name"]));
    let kind = Reference::new(&api_version, text(&spec["names"]["kind"]), "", "");
    let mut ids = Table::default();
    each_object(&kind, "", &mut |reference, object| {
        if let Some(mut chain) = owners.of(&object) {
            ids.add(chain.pop().unwrap_or_else(|| reference.id()));
        }
    })?;
    Ok(ids.into_keys())
}

/// Hands `each` the metadata of the objects that are not being deleted already.
fn each_object(
    kind: &Reference,
    namespace: &str,
    each: &mut dyn FnMut(Reference, Json),
) -> Result<()> {
    let Some(served) = Served::find_current(kind)? else { return Ok(()) };
    let collection = served.collection(namespace);
    let listed = api::list_as(Some(api::METADATA_ONLY), &collection, "", &mut |object| {
        if object["metadata"]["deletionTimestamp"].is_null() {
            let Reference { namespace, name, .. } = Reference::of(&object);
            each(Reference { namespace, name, ..kind.clone() }, object);
        }
    });
    // The kind's definition may have been deleted meanwhile, and its objects with it.
    let is_gone = || api::get(&format!("{collection}?limit=1")).is_ok_and(|it| it.status == 404);
    listed.or_else(|error| if is_gone() { Ok(()) } else { Err(error) })
}
