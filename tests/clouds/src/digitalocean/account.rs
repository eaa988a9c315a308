//! The account, its SSH keys, projects and container registries.

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use serde_json::{Value, json};

use super::protocol::{
    delete, ensure, ensure_free, fetch, list, missing, one, page, put_unseen, refusal, show,
    unsupported,
};
use crate::message::{Answer, Reply, Request, items, now, overlay, text};
use crate::store::Store;

pub(super) const REVOCATION: &str = "/v1/oauth/revoke";
const TEAM: &str = "5ca1ab1e-0000-4000-8000-000000000002";
pub(super) const DEFAULT_PROJECT: &str = "5ca1ab1e-0000-4000-8000-000000000001";
/// Holds, under each URN, the project that it belongs to.
const MEMBERS: &str = "members";
const SUBSCRIPTION: &str = "subscription";
const PURPOSES: [&str; 9] = [
    "Just trying out DigitalOcean",
    "Class project / Educational purposes",
    "Website or blog",
    "Web Application",
    "Service or API",
    "Mobile Application",
    "Machine learning / AI / Data processing",
    "IoT",
    "Operational / Developer tooling",
];

pub(super) fn open(store: &mut Store) {
    let account = json!({
        "uuid": "user", "email": "user@example.com", "email_verified": true, "status": "active",
        "status_message": "", "droplet_limit": 25, "floating_ip_limit": 5,
        "team": {"uuid": TEAM, "name": "Example"},
    });
    store.put("/v2/account", account);
    let project = json!({
        "id": DEFAULT_PROJECT, "name": "first-project", "is_default": true, "owner_uuid": TEAM,
    });
    store.save("/v2/projects", project);
}

pub(super) fn handle(store: &mut Store, request: &Request, route: &[&str]) -> Answer {
    match route {
        ["account"] => show(store, request, "account"),
        ["account", "keys", rest @ ..] => keys(store, request, rest),
        ["projects", rest @ ..] => projects(store, request, rest),
        ["registries", rest @ ..] => registries(store, request, rest),
        _ => unsupported(),
    }
}

fn keys(store: &mut Store, request: &Request, route: &[&str]) -> Answer {
    const KEYS: &str = "/v2/account/keys";
    let path = |key: &str| {
        let by_print = store.iter(KEYS).find(|stored| stored["fingerprint"] == key);
        by_print.map_or_else(|| request.path.clone(), |stored| format!("{KEYS}/{}", stored["id"]))
    };
    match (request.method.as_str(), route) {
        ("GET", []) => list(store, request, "ssh_keys"),
        ("POST", []) => {
            let public_key = request.text("public_key").trim();
            let blob = public_key.split(' ').nth(1).and_then(|b| BASE64_STANDARD.decode(b).ok());
            let blob = blob.ok_or_else(|| {
                refusal(422, "Key invalid, key should be of the format `type key [comment]`")
            })?;
            let bytes: Vec<_> =
                Md5::digest(blob).iter().map(|byte| format!("{byte:02x}")).collect();
            let fingerprint = json!(bytes.join(":"));
            let is_new = !store.has(KEYS, "fingerprint", &fingerprint);
            ensure(is_new, "SSH Key is already in use on your account")?;
            let id = store.number();
            let key = json!({
                "id": id, "name": request.body["name"], "public_key": public_key,
                "fingerprint": fingerprint,
            });
            one(201, "ssh_key", put_unseen(store, &format!("{KEYS}/{id}"), key))
        }
        ("GET", [key]) => one(200, "ssh_key", fetch(store, &path(key))?),
        ("PUT", [key]) => {
            let path = path(key);
            one(200, "ssh_key", store.patch(&path, &request.body).ok_or_else(missing)?)
        }
        ("DELETE", [_]) => delete(store, request),
        _ => unsupported(),
    }
}

fn projects(store: &mut Store, request: &Request, route: &[&str]) -> Answer {
    let id = match route.first() {
        Some(&"default") => DEFAULT_PROJECT.to_owned(),
        Some(id) => id.to_string(),
        None => store.uuid(),
    };
    let path = format!("/v2/projects/{id}");
    let members: Vec<_> = store.iter(MEMBERS).filter(|m| m["_project"] == id).cloned().collect();
    let save = |store: &mut Store, old: Value| {
        let mut project = overlay(old, &request.body);
        if let Some(purpose) = request.body["purpose"].as_str().filter(|p| !PURPOSES.contains(p)) {
            project["purpose"] = format!("Other: {purpose}").into();
        }
        store.put(&path, project)
    };
    match (request.method.as_str(), route) {
        ("GET", []) => list(store, request, "projects"),
        ("POST", []) => {
            ensure_free(store, request).map_err(|_| refusal(409, "name is already in use"))?;
            let blank =
                json!({"id": id, "description": "", "is_default": false, "created_at": now()});
            one(201, "project", save(store, blank))
        }
        ("GET", [_]) => one(200, "project", fetch(store, &path)?),
        ("PUT" | "PATCH", [_]) => one(200, "project", save(store, fetch(store, &path)?)),
        ("DELETE", [_]) if members.is_empty() => delete(store, request),
        ("DELETE", [_]) => Err(refusal(412, "cannot delete a project with resources")),
        ("GET", [_, "resources"]) => {
            fetch(store, &path)?;
            page(request, "resources", members)
        }
        ("POST", [_, "resources"]) => {
            fetch(store, &path)?;
            let moved = items(&request.body["resources"]).iter().map(|urn| {
                let path = format!("{MEMBERS}/{}", text(urn));
                let member = json!({"urn": urn, "status": "ok", "_project": id});
                match store.get(&path) {
                    Some(_) => store.patch_later(&path, member.clone()),
                    None => drop(store.put(&path, member.clone())),
                }
                let collection = match text(urn).split(':').nth(1) {
                    Some("dbaas") => "databases",
                    _ => "reserved_ips",
                };
                let key = text(urn).rsplit(':').next().unwrap_or_default();
                store.patch_later(&format!("/v2/{collection}/{key}"), json!({"project_id": id}));
                member
            });
            one(200, "resources", moved.collect())
        }
        _ => unsupported(),
    }
}

fn registries(store: &mut Store, request: &Request, route: &[&str]) -> Answer {
    let subscribe =
        |store: &mut Store, tier: &str| store.put(SUBSCRIPTION, json!({"tier": {"slug": tier}}));
    match (request.method.as_str(), route) {
        ("GET", []) => one(200, "registries", store.list(&request.path).into()),
        ("POST", []) => {
            ensure_free(store, request).map_err(|_| refusal(409, "name is already in use"))?;
            if let Some(tier) = request.body["subscription_tier_slug"].as_str() {
                subscribe(store, tier);
            }
            ensure(store.get(SUBSCRIPTION).is_some(), "a subscription tier is required")?;
            let (name, region) = (request.text("name"), request.body["region"].as_str());
            let registry =
                json!({"name": name, "region": region.unwrap_or("sfo3"), "created_at": now()});
            one(201, "registry", store.put(&format!("/v2/registries/{name}"), registry))
        }
        ("GET", ["subscription"]) => one(200, "subscription", fetch(store, SUBSCRIPTION)?),
        ("POST", ["subscription"]) => {
            one(200, "subscription", subscribe(store, request.text("tier_slug")))
        }
        ("GET", [_]) => show(store, request, "registry"),
        ("DELETE", [_]) => delete(store, request),
        ("GET", [name, "docker-credentials"]) => {
            fetch(store, &format!("/v2/registries/{name}"))?;
            let token = store.hex();
            let grant = json!({
                "read_write": request.param("read_write"),
                "expiry_seconds": request.number("expiry_seconds"),
            });
            store.put(&format!("{}/{token}", request.path), grant);
            store.put(&format!("registry tokens/{token}"), json!({"registry": name}));
            let auth = BASE64_STANDARD.encode(format!("{token}:{token}"));
            Ok(Reply::json(200, json!({"auths": {"registry.digitalocean.com": {"auth": auth}}})))
        }
        _ => unsupported(),
    }
}

pub(super) fn revoke(store: &mut Store, request: &Request) -> Answer {
    let token = request.fields.get("token").map_or("", String::as_str);
    let revoked = store.remove(&format!("registry tokens/{token}"));
    revoked.map(|_| Reply::empty(200)).ok_or_else(|| refusal(401, "Unable to authenticate you"))
}
