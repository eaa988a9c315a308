//! What can be imported from a namespace: all that a person or a deployment tool put there.

use isoform_kube::api::{self, Served};
use isoform_kube::{Owner, Reference, STACK_LABEL, Table, items, kinds, namespaced_kinds, text};
use isoform_sdk::host::report;
use isoform_sdk::{Call, Error, Json, Result, Value, json};

use crate::lookup::typed;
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
    let (served_kinds, unavailable) = namespaced_kinds(&["list", "create", "patch"])?;
    for version in unavailable {
        report::warn(&format!("the API {version} is not available, so its objects are left out"));
    }
    for kind in served_kinds.into_iter().filter(|own| !matches!(&*own.kind, "Event" | "Lease")) {
        let Some(served) = Served::find(&kind, false)? else { continue };
        let listed = api::list(&served.collection(namespace), "", &mut |mut live| {
            isoform_kube::take(&mut live, "/data");
            found.push(typed(live, &kind));
        });
        unreadable.extend(listed.err().map(|_| kind.kind));
    }
    if !unreadable.is_empty() {
        report::warn(&format!("these kinds could not be listed: {}", unreadable.join(", ")));
    }
    let (owner, derived) = (Owner::stack(&call.options), derived(&found));
    found.retain(|live| !owner.owns(live) && !is_automatic(live, &derived));
    let mut releases = Table::default();
    found.retain(|live| {
        match live["metadata"]["annotations"]["meta.helm.sh/release-name"].as_str() {
            Some(release) => {
                releases.add(release);
                false
            }
            None => true,
        }
    });
    for release in releases.into_keys() {
        report::warn(&format!(
            "the Helm release `{release}` is left out: import it as a `helm:Release`"
        ));
    }
    Ok(entries(&kinds::in_order(found, Reference::of)).into())
}

/// What controllers make without an owner reference, as `Kind/name`; for claims, less the ordinal.
fn derived(all: &[Json]) -> Table {
    let mut derived = Table::default();
    for live in all {
        let name = text(&live["metadata"]["name"]);
        if live["kind"] == "Service"
            && (live["spec"]["selector"].is_object() || name == "kubernetes")
        {
            derived.add(format!("Endpoints/{name}"));
            derived.add(format!("EndpointSlice/{name}"));
        }
        for claim in items(&live["spec"]["volumeClaimTemplates"]) {
            derived
                .add(format!("PersistentVolumeClaim/{}-{name}-", text(&claim["metadata"]["name"])));
        }
    }
    derived
}

fn is_automatic(live: &Json, derived: &Table) -> bool {
    let (Reference { kind, namespace, name, .. }, metadata) =
        (Reference::of(live), &live["metadata"]);
    let stem =
        name.trim_end_matches(|c: char| c.is_ascii_digit() && kind == "PersistentVolumeClaim");
    let system = matches!(
        (&*kind, &*name),
        ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt")
    ) || (&*kind, &*namespace, &*name) == ("Service", "default", "kubernetes")
        || matches!(
            text(&live["type"]),
            "kubernetes.io/service-account-token" | "helm.sh/release.v1"
        )
        || metadata["annotations"]["cert-manager.io/certificate-name"].is_string()
        || live["type"] == "isoform/state";
    system
        || derived.contains(&format!("{kind}/{stem}"))
        || !items(&metadata["ownerReferences"]).is_empty()
        || !metadata["deletionTimestamp"].is_null()
}

/// Each gets a name of its own that expressions can use.
fn entries(objects: &[Json]) -> Json {
    let mut taken = Table::default();
    let entry = |live: &Json| {
        let (reference, owner) = (Reference::of(live), &live["metadata"]["labels"][STACK_LABEL]);
        let stem =
            naming::slug(&format!("{} {}", reference.name, reference.kind), 300).replace('-', "_");
        let numbered = (2..u32::MAX).map(|number| format!("{stem}_{number}"));
        let name = [stem.clone()].into_iter().chain(numbered).find(|name| taken.add(name));
        let kind = format!("{}/{}", reference.api_version, reference.kind);
        json!({"kind": kind, "name": name, "id": reference.id(), "ownedBy": owner})
    };
    objects.iter().map(entry).collect()
}
