//! What can be imported from a namespace: all that a person or a deployment tool put there.

use isoform_kube::kinds::{self, CLAIM};
use isoform_kube::{
    ApiResource, Meta, Owner, RELEASE_NAME, Reference, STACK_LABEL, Table, api, items, take, text,
};
use isoform_sdk::host::report;
use isoform_sdk::{Call, Error, Json, Result, Value, json};

use crate::naming;

pub fn discover(call: &Call, namespace: &str) -> Result<Value> {
    let own = Reference::new("v1", "Namespace", "", namespace);
    let mut found = Vec::new();
    match api::fetch(&own) {
        Ok(None) => return Err(Error::new(format!("the namespace `{namespace}` does not exist"))),
        Ok(Some(live)) if namespace != "default" && !namespace.starts_with("kube-") => {
            found.push(live)
        }
        // An account that is limited to the namespace can still import what is in it.
        _ => {}
    }
    let mut unreadable = Vec::new();
    let (served_kinds, unavailable) = api::namespaced_kinds(&["list", "create", "patch"])?;
    for version in unavailable {
        report::warn(&format!("the API {version} is not available, so its objects are left out"));
    }
    for kind in served_kinds.into_iter().filter(|own| !matches!(&*own.kind, "Event" | "Lease")) {
        let Some(served) = ApiResource::find(&kind)? else { continue };
        let listed = served.for_each(namespace, "", &mut |mut live| {
            take(&mut live, "/data");
            found.push(live);
        });
        unreadable.extend(listed.err().map(|_| kind.kind));
    }
    if !unreadable.is_empty() {
        report::warn(&format!("these kinds could not be listed: {}", unreadable.join(", ")));
    }
    let (owner, derived) = (Owner::stack(&call.options), derived(&found));
    found.retain(|live| !owner.owns(live) && !is_automatic(live, &derived));
    let members = found.extract_if(.., |live| live.annotation(RELEASE_NAME).is_string());
    let releases: Table =
        members.map(|live| text(live.annotation(RELEASE_NAME)).to_owned()).collect();
    for release in releases.into_keys() {
        let help = "import it as a `helm:Release`";
        report::warn(&format!("the Helm release `{release}` is left out: {help}"));
    }
    Ok(listing(&kinds::in_order(found, Json::group_kind)).into())
}

/// What controllers make without an owner reference, as `Kind/name`; for claims, less the ordinal.
fn derived(all: &[Json]) -> Table {
    let mut derived = Table::default();
    for live in all {
        let name = live.name();
        let has_endpoints = live["spec"]["selector"].is_object() || name == "kubernetes";
        if live["kind"] == "Service" && has_endpoints {
            derived.add(format!("Endpoints/{name}"));
            derived.add(format!("EndpointSlice/{name}"));
        }
        for claim in items(&live["spec"]["volumeClaimTemplates"]) {
            derived.add(format!("PersistentVolumeClaim/{}-{name}-", claim.name()));
        }
    }
    derived
}

fn is_automatic(live: &Json, derived: &Table) -> bool {
    let (kind, name) = (text(&live["kind"]), live.name());
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() && kind == CLAIM.1);
    let secrets = ["kubernetes.io/service-account-token", "helm.sh/release.v1", "isoform/state"];
    kinds::comes_with_namespace(kind, name)
        || (kind, live.namespace(), name) == ("Service", "default", "kubernetes")
        || secrets.contains(&text(&live["type"]))
        || live.annotation("cert-manager.io/certificate-name").is_string()
        || derived.contains(&format!("{kind}/{stem}"))
        || !live.owner_references().is_empty()
        || live.is_terminating()
}

/// Each gets a name of its own that expressions can use.
fn listing(objects: &[Json]) -> Json {
    let mut taken = Table::default();
    let entry = |live: &Json| {
        let (reference, owner) = (live.reference(), live.label(STACK_LABEL));
        let stem =
            naming::slug(&format!("{} {}", reference.name, reference.kind), 300).replace('-', "_");
        let numbered = (2..u32::MAX).map(|number| format!("{stem}_{number}"));
        let name = [stem.clone()].into_iter().chain(numbered).find(|name| taken.add(name));
        json!({"kind": reference.type_name(), "name": name, "id": reference.id(), "ownedBy": owner})
    };
    objects.iter().map(entry).collect()
}
