//! Accounts, zones and zone settings.

use serde_json::{Value, json};

use super::dns::ascii_name;
use super::protocol::{ensure, error, fetch, ok, page, take, unsupported, update};
use crate::message::{Answer, Reply, Request, now, overlay};
use crate::store::Store;

pub(super) fn handle(store: &mut Store, request: &Request, route: &[&str]) -> Answer {
    let path = &request.path;
    match (request.method.as_str(), route) {
        ("GET", [collection]) => {
            let filters = [("name", "/name"), ("account.id", "/account/id")];
            page(request, store.filtered(request, &filters), 20, *collection == "zones")
        }
        ("GET", [_, _]) => ok(fetch(store, path, 1001)?),
        ("POST", ["zones"]) => create(store, request),
        ("PATCH", ["zones", _]) => {
            let is_single = request.body.as_object().is_some_and(|fields| fields.len() == 1);
            ensure(is_single, 400, 1020, "Only one zone property can be changed at a time")?;
            update(store, path, 1001, &request.body)
        }
        ("DELETE", ["zones", id]) => take(store, path, 1001).and(ok(json!({"id": id}))),
        _ => unsupported(),
    }
}

/// Holds the id of every zone that there has been.
const ISSUED: &str = "zone ids";

pub(super) fn ensure_exists(store: &Store, id: &str) -> Result<(), Reply> {
    match (store.get(&format!("/zones/{id}")), store.get(&format!("{ISSUED}/{id}"))) {
        (Some(_), _) => Ok(()),
        (None, Some(_)) => Err(error(400, 1001, "Invalid zone identifier")),
        (None, None) => Err(error(403, 9109, "Invalid zone identifier")),
    }
}

fn create(store: &mut Store, request: &Request) -> Answer {
    let name = json!(ascii_name(request.text("name")));
    ensure(!store.has("/zones", "name", &name), 400, 1061, "The zone already exists")?;
    let id = store.hex();
    store.put(&format!("{ISSUED}/{id}"), Value::Null);
    let zone = json!({
        "id": id, "name": name, "account": request.body["account"], "status": "pending",
        "type": request.body["type"].as_str().unwrap_or("full"), "paused": false,
        "name_servers": ["ada.ns.cloudflare.com", "bob.ns.cloudflare.com"],
        "activated_on": null, "created_on": now(), "modified_on": now(), "development_mode": 0,
        "original_dnshost": null, "original_name_servers": null, "original_registrar": null,
        "meta": {}, "owner": {}, "plan": {"name": "Free Website", "legacy_id": "free"},
    });
    // The free plan does not allow changing `polish`.
    for (name, value) in [("min_tls_version", "1.0"), ("polish", "off"), ("ssl", "flexible")] {
        let setting =
            json!({"id": name, "value": value, "editable": name != "polish", "modified_on": null});
        store.save(&format!("/zones/{id}/settings"), setting);
    }
    ok(store.save("/zones", zone))
}

pub(super) fn setting(store: &mut Store, request: &Request, route: &[&str]) -> Answer {
    let undefined = || error(400, 1003, "Undefined zone setting");
    let setting = store.get(&request.path).ok_or_else(undefined)?;
    match (request.method.as_str(), route) {
        ("GET", [_]) => ok(setting),
        ("PATCH", [_]) if setting["editable"] == false => {
            Err(error(400, 1015, "Not allowed to edit this zone setting"))
        }
        ("PATCH", [_]) => {
            let change = json!({"value": request.body["value"], "modified_on": now()});
            ok(store.put(&request.path, overlay(setting, &change)))
        }
        _ => unsupported(),
    }
}
