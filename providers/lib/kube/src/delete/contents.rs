//! The objects that go with a Namespace or a CustomResourceDefinition.

use isoform_sdk::{Error, Json, Result};

use super::garbage::{self, Owners};
use crate::api::{self, ApiResource};
use crate::object::{Meta, Reference, kinds};
use crate::{Table, items, text};

/// Kinds that only describe or coordinate other objects.
const BOOKKEEPING: [&str; 4] = ["Endpoints", "EndpointSlice", "Event", "Lease"];

/// Whether Kubernetes, OpenShift, Istio or cert-manager makes such an object by itself.
fn is_system_made(object: &Json) -> bool {
    let issued = ["kubernetes.io/service-account.name", "cert-manager.io/certificate-name"];
    match (object.group_kind(), object.name()) {
        (("", "Secret"), _) => issued.iter().any(|key| object.annotation(key).is_string()),
        (("", "ConfigMap"), "openshift-service-ca.crt" | "istio-ca-root-cert") => true,
        ((group, kind), name) => group.is_empty() && kinds::comes_with_namespace(kind, name),
    }
}

/// The ids of what someone put in a namespace. An object that goes with another, as a pod does with
/// its ReplicaSet, is represented by that one, and so is the record of a Helm release.
pub fn of_namespace(namespace: &str) -> Result<Vec<String>> {
    let (kinds, unavailable) = api::namespaced_kinds(&["list", "delete"])?;
    if !unavailable.is_empty() {
        return Err(Error::new(format!("the API {} is not available", unavailable.join(", "))));
    }
    let mut ids = Table::default();
    for kind in kinds {
        if kinds::is_built_in(kind.group()) && BOOKKEEPING.contains(&kind.kind.as_str()) {
            continue;
        }
        each_object(&kind, namespace, &mut |object| {
            if let Some(id) = representative(&object) {
                ids.add(id);
            }
        })?;
    }
    Ok(ids.into_keys())
}

fn representative(object: &Json) -> Option<String> {
    if let Some(owner) = garbage::owner(object) {
        // An owner in the namespace is listed itself.
        return owner.namespace.is_empty().then(|| owner.id());
    }
    if object.label("owner") == "helm" && object.name().starts_with("sh.helm.release.v1.") {
        return Some(format!("{}/{}", object.namespace(), text(object.label("name"))));
    }
    // Uninstalling leaves hooks behind. While their release stands, its record counts.
    let is_hook = object.annotation("helm.sh/hook").is_string();
    let is_leftover = is_hook && !kinds::holds_data(object.group_kind());
    (!is_leftover && !is_system_made(object)).then(|| object.id())
}

/// The ids of a definition's objects, each represented by its topmost owner if it has one.
pub fn of_definition(definition: &Json, owners: &mut Owners) -> Result<Vec<String>> {
    let spec = &definition["spec"];
    let served = items(&spec["versions"]).iter().filter(|version| version["served"] == true);
    // The stored version can be listed even while a conversion webhook is down.
    let version = served.max_by_key(|version| version["storage"] == true);
    let version = version.ok_or_else(|| Error::new("none of its versions is served"))?;
    let api_version = format!("{}/{}", text(&spec["group"]), text(&version["name"]));
    let kind = Reference::new(&api_version, text(&spec["names"]["kind"]), "", "");
    let mut ids = Table::default();
    each_object(&kind, "", &mut |object| {
        if let Some(mut chain) = owners.of(&object) {
            ids.add(chain.pop().unwrap_or_else(|| object.id()));
        }
    })?;
    Ok(ids.into_keys())
}

/// Hands `each` the metadata of the objects that are not being deleted already.
fn each_object(kind: &Reference, namespace: &str, each: &mut dyn FnMut(Json)) -> Result<()> {
    let Some(served) = ApiResource::find_current(kind)? else { return Ok(()) };
    let listed = served.for_each_metadata(namespace, "", &mut |object| {
        if !object.is_terminating() {
            each(object);
        }
    });
    let collection = served.collection(namespace);
    // The kind's definition may have been deleted meanwhile, and its objects with it.
    let is_gone = || api::get(&format!("{collection}?limit=1")).is_ok_and(|it| it.status == 404);
    listed.or_else(|error| if is_gone() { Ok(()) } else { Err(error) })
}
