//! Domains and their records.

use serde_json::{Value, json};

use super::protocol::{delete, ensure, ensure_free, fetch, list, one, page, show, unsupported};
use crate::message::{Answer, Reply, Request, overlay, text};
use crate::store::Store;

pub(super) fn handle(store: &mut Store, request: &Request, route: &[&str]) -> Answer {
    if let [_, domain, ..] = route {
        fetch(store, &format!("/v2/domains/{domain}"))?;
    }
    match (request.method.as_str(), &route[1..]) {
        ("GET", []) => list(store, request, "domains"),
        ("POST", []) => {
            ensure_free(store, request)?;
            let name = request.text("name").to_lowercase();
            add(store, &name, &json!({"type": "SOA", "name": "@", "data": "1800"}))?;
            for n in 1..=3 {
                let server = format!("ns{n}.digitalocean.com.");
                add(store, &name, &json!({"type": "NS", "name": "@", "data": server}))?;
            }
            let domain =
                json!({"name": name, "ttl": 1800, "zone_file": format!("$ORIGIN {name}.\n")});
            one(201, "domain", store.put(&format!("/v2/domains/{name}"), domain))
        }
        ("GET", [_]) => show(store, request, "domain"),
        ("DELETE", [_] | [_, "records", _]) => delete(store, request),
        ("GET", [domain, "records"]) => {
            let mut all = store.list(&request.path);
            all.retain(|record| {
                let full = match text(&record["name"]) {
                    "@" => domain.to_string(),
                    name => format!("{name}.{domain}"),
                };
                request.admits("name", &full.into()) && request.admits("type", &record["type"])
            });
            page(request, "domain_records", all)
        }
        ("POST", [domain, "records"]) => {
            one(201, "domain_record", add(store, domain, &request.body)?)
        }
        ("GET", [_, "records", _]) => show(store, request, "domain_record"),
        ("PUT" | "PATCH", [domain, "records", _]) => {
            let old = fetch(store, &request.path)?;
            one(200, "domain_record", save(store, domain, old, &request.body)?)
        }
        _ => unsupported(),
    }
}

fn add(store: &mut Store, domain: &str, given: &Value) -> Result<Value, Reply> {
    let blank = json!({
        "id": store.number(), "ttl": 1800,
        "priority": null, "port": null, "weight": null, "flags": null, "tag": null,
    });
    save(store, domain, blank, given)
}

fn save(store: &mut Store, domain: &str, old: Value, given: &Value) -> Result<Value, Reply> {
    let mut record = overlay(old, given);
    record["name"] = text(&record["name"]).to_lowercase().into();
    let has_target = ["CNAME", "MX", "NS", "SRV", "CAA"].contains(&text(&record["type"]));
    if let Some(data) = given["data"].as_str().filter(|data| has_target && *data != "@") {
        let iodef = record["tag"] == "iodef";
        ensure(iodef || data.ends_with('.'), "Data needs to end with a dot (.)")?;
        ensure(!iodef || !data.ends_with('.'), "Data needs to be a valid URL")?;
        let target = data.trim_end_matches('.');
        record["data"] = if target == domain { "@" } else { target }.into();
    }
    let collection = format!("/v2/domains/{domain}/records");
    let mut siblings = store.list(&collection);
    siblings.retain(|other| other["name"] == record["name"] && other["id"] != record["id"]);
    let alone = siblings.iter().all(|other| other["type"] != "CNAME" && record["type"] != "CNAME");
    ensure(alone, "CNAME records cannot share a name with other records")?;
    for other in siblings.iter().filter(|other| other["type"] == record["type"]) {
        store.patch(&format!("{collection}/{}", other["id"]), &json!({"ttl": record["ttl"]}));
    }
    Ok(store.save(&collection, record))
}
