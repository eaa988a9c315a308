//! VPCs, firewalls, load balancers and certificates.

use serde_json::{Value, json};

use super::protocol::{
    REGIONS, delete, ensure, ensure_free, fetch, list, one, refusal, region, show, slug,
    unsupported,
};
use crate::message::{Answer, Reply, Request, items, now, overlay, text};
use crate::store::Store;

pub(super) fn handle(store: &mut Store, request: &Request, route: &[&str]) -> Answer {
    let (path, body) = (&request.path, &request.body);
    match (request.method.as_str(), route) {
        ("GET", [plural]) => list(store, request, plural),
        ("GET", [plural, _]) => show(store, request, plural.trim_end_matches('s')),
        ("POST", ["vpcs"]) => {
            ensure_free(store, request)?;
            let place = slug(request.text("region"), &REGIONS, "region")?;
            one(201, "vpc", add_vpc(store, &place, body))
        }
        ("PUT" | "PATCH", ["vpcs", _]) => {
            let vpc = overlay(fetch(store, path)?, body);
            one(200, "vpc", store.put(path, vpc))
        }
        ("DELETE", ["vpcs", id]) => delete_vpc(store, request, id),
        ("POST", ["firewalls"]) => one(202, "firewall", save_firewall(store, &store.uuid(), body)?),
        ("PUT", ["firewalls", id]) => {
            fetch(store, path)?;
            one(200, "firewall", save_firewall(store, id, body)?)
        }
        ("POST", ["load_balancers"]) => {
            ensure_free(store, request)?;
            let id = store.uuid();
            let path = format!("{path}/{id}");
            let vpc = place(store, request.text("region"), &body["vpc_uuid"])?;
            let own =
                json!({"id": id, "ip": "", "status": "new", "created_at": now(), "vpc_uuid": vpc});
            let balancer = balancer(store, &own, request)?;
            let ip = format!("203.0.113.{}", store.number() % 250);
            store.patch_later(&path, json!({"status": "active", "ip": ip}));
            one(202, "load_balancer", store.put(&path, balancer))
        }
        ("PUT", ["load_balancers", _]) => {
            let balancer = balancer(store, &fetch(store, path)?, request)?;
            one(200, "load_balancer", store.put(path, balancer))
        }
        ("POST", ["certificates"]) => create_certificate(store, request),
        ("DELETE", ["certificates", id]) => {
            let uses = |lb: &Value| {
                items(&lb["forwarding_rules"]).iter().any(|r| r["certificate_id"] == *id)
            };
            if store.iter("/v2/load_balancers").any(uses) {
                let message = "Make sure the certificate is not in use before deleting it";
                return Err(refusal(403, message));
            }
            delete(store, request)
        }
        ("DELETE", [_, _]) => {
            leave(store, &fetch(store, path)?["vpc_uuid"]);
            delete(store, request)
        }
        _ => unsupported(),
    }
}

/// The VPC of a new member: the one asked for, or the region's default, made on first use.
pub(super) fn place(store: &mut Store, region: &str, wanted: &Value) -> Result<Value, Reply> {
    let mut local = store.list("/v2/vpcs").into_iter().filter(|vpc| vpc["region"] == region);
    if !wanted.is_null() {
        ensure(local.any(|vpc| vpc["id"] == *wanted), "no such VPC in this region")?;
        return Ok(wanted.clone());
    }
    let default = local.find(|vpc| vpc["default"] == true);
    let name = json!({"name": format!("default-{region}")});
    Ok(default.unwrap_or_else(|| add_vpc(store, region, &name))["id"].clone())
}

/// A deleted member still counts against its VPC for a while.
pub(super) fn leave(store: &mut Store, vpc: &Value) {
    store.linger(&format!("leaving/{}/{}", text(vpc), store.number()));
}

fn add_vpc(store: &mut Store, region: &str, given: &Value) -> Value {
    let id = store.uuid();
    let range = format!("10.{}.0.0/20", 100 + store.list("/v2/vpcs").len());
    let own = json!({
        "id": id, "urn": format!("do:vpc:{id}"), "region": region, "created_at": now(),
        "default": !store.has("/v2/vpcs", "region", &json!(region)),
    });
    let vpc = overlay(overlay(json!({"description": "", "ip_range": range}), given), &own);
    store.put(&format!("/v2/vpcs/{id}"), vpc)
}

fn delete_vpc(store: &mut Store, request: &Request, id: &str) -> Answer {
    if fetch(store, &request.path)?["default"] == true {
        return Err(refusal(403, "Can not delete default VPCs"));
    }
    let members = [
        ("/v2/droplets", "vpc_uuid"),
        ("/v2/kubernetes/clusters", "vpc_uuid"),
        ("/v2/load_balancers", "vpc_uuid"),
        ("/v2/databases", "private_network_uuid"),
    ];
    if members.iter().any(|(collection, field)| store.has(collection, field, &json!(id)))
        || !store.list(&format!("leaving/{id}")).is_empty()
    {
        return Err(refusal(409, "Can not delete VPC with members"));
    }
    delete(store, request)
}

fn save_firewall(store: &mut Store, id: &str, given: &Value) -> Result<Value, Reply> {
    let defaults = json!({
        "id": id, "status": "waiting", "created_at": now(), "pending_changes": [],
        "droplet_ids": [], "tags": [], "inbound_rules": [], "outbound_rules": [],
    });
    let mut firewall = overlay(defaults, given);
    let rules = ["inbound_rules", "outbound_rules"].into_iter().flat_map(|it| items(&given[it]));
    let selectors = rules.flat_map(|rule| [&rule["sources"], &rule["destinations"]]).chain([given]);
    for tag in selectors.flat_map(|selector| items(&selector["tags"])).map(text) {
        let exists = store.get(&format!("/v2/tags/{tag}")).is_some();
        ensure(exists, &format!("tag {tag} does not exist"))?;
    }
    for direction in ["inbound_rules", "outbound_rules"] {
        let Some(rules) = firewall[direction].as_array_mut() else { continue };
        // Rules are a set: the order in which they were given is not kept.
        rules.reverse();
        for rule in rules {
            let icmp = rule["protocol"] == "icmp";
            ensure(rule["ports"] != "0", "You must specify a positive value for ports.")?;
            if icmp || rule["ports"] == "all" {
                rule["ports"] = "0".into();
            }
        }
    }
    let path = format!("/v2/firewalls/{id}");
    store.patch_later(&path, json!({"status": "succeeded"}));
    Ok(store.put(&path, firewall))
}

/// A load balancer as a POST or PUT leaves it: what the request omits is reset.
fn balancer(store: &Store, old: &Value, request: &Request) -> Result<Value, Reply> {
    let given = &request.body;
    for rule in items(&given["forwarding_rules"]) {
        let certificate = &rule["certificate_id"];
        let known =
            text(certificate).is_empty() || store.has("/v2/certificates", "id", certificate);
        ensure(known, "certificate not found")?;
    }
    let defaults = json!({
        "size_unit": 1, "droplet_ids": [], "tag": "", "redirect_http_to_https": false,
        "enable_proxy_protocol": false, "enable_backend_keepalive": false,
        "http_idle_timeout_seconds": 60, "disable_lets_encrypt_dns_records": false,
        "sticky_sessions": {"type": "none"}, "type": "REGIONAL", "network": "EXTERNAL",
        "network_stack": "IPV4", "tls_cipher_policy": "DEFAULT",
    });
    let check = json!({
        "protocol": "http", "port": 80, "path": "/", "check_interval_seconds": 10,
        "response_timeout_seconds": 5, "unhealthy_threshold": 3, "healthy_threshold": 5,
    });
    let mut balancer = overlay(defaults, given);
    for field in ["id", "ip", "status", "created_at", "vpc_uuid"] {
        balancer[field] = old[field].clone();
    }
    balancer["region"] = region(request.text("region"));
    balancer["health_check"] = overlay(check, &given["health_check"]);
    let rule = |given| overlay(json!({"certificate_id": "", "tls_passthrough": false}), given);
    balancer["forwarding_rules"] =
        items(&given["forwarding_rules"]).iter().rev().map(rule).collect();
    if let Some(tag) = given.get("tag") {
        let tagged = store.iter("/v2/droplets").filter(|d| items(&d["tags"]).contains(tag));
        balancer["droplet_ids"] = tagged.map(|droplet| droplet["id"].clone()).collect();
    }
    Ok(balancer)
}

fn create_certificate(store: &mut Store, request: &Request) -> Answer {
    ensure_free(store, request)?;
    let id = store.uuid();
    let path = format!("/v2/certificates/{id}");
    let managed = request.text("type") == "lets_encrypt";
    let certificate = json!({
        "id": id, "name": request.body["name"], "dns_names": items(&request.body["dns_names"]),
        "type": if managed { "lets_encrypt" } else { "custom" },
        "state": if managed { "pending" } else { "verified" },
        "not_after": "2099-01-01T00:00:00Z", "sha1_fingerprint": store.hex(), "created_at": now(),
    });
    store.patch_later(&path, json!({"state": "verified"}));
    one(201, "certificate", store.put(&path, certificate))
}
