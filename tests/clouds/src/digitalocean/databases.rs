//! Database clusters, with their databases, users and firewall.

use serde_json::{Value, json};

use super::account::DEFAULT_PROJECT;
use super::network;
use super::protocol::{
    REGIONS, delete, ensure, ensure_free, fetch, has_tag, make_tags, one, put_unseen, show, slug,
    unsupported,
};
use crate::message::{Answer, Reply, Request, items, now, overlay, text, without};
use crate::store::Store;

pub(super) fn handle(store: &mut Store, request: &Request, route: &[&str]) -> Answer {
    match (request.method.as_str(), &route[1..]) {
        ("GET", []) => {
            let all = store.list(&request.path).into_iter();
            one(200, "databases", all.filter(|cluster| has_tag(request, cluster)).collect())
        }
        ("POST", []) => create(store, request),
        (_, [id, rest @ ..]) => cluster(store, request, &format!("/v2/databases/{id}"), rest),
        _ => unsupported(),
    }
}

/// The disk that comes with the requested size, in MiB.
fn base_storage(request: &Request) -> u64 {
    if request.text("size").ends_with("-1gb") { 10240 } else { 30720 }
}

fn create(store: &mut Store, request: &Request) -> Answer {
    ensure_free(store, request)?;
    ensure(request.body["version"].is_string(), "invalid cluster engine version")?;
    let region = slug(request.text("region"), &REGIONS, "region")?;
    let vpc = network::place(store, &region, &request.body["private_network_uuid"])?;
    make_tags(store, request);
    let (id, password) = (store.uuid(), format!("pw-{}", store.hex()));
    let path = format!("/v2/databases/{id}");
    let connection = |host: String| {
        json!({
            "uri": format!("db://doadmin:{password}@{host}:25060/defaultdb"), "host": host,
            "port": 25060, "user": "doadmin", "password": password,
            "database": "defaultdb", "ssl": true,
        })
    };
    let defaults = json!({
        "id": id, "project_id": DEFAULT_PROJECT, "tags": null, "status": "creating",
        "created_at": now(), "storage_size_mib": base_storage(request),
        "maintenance_window": {"day": "sunday", "hour": "03:00:00"},
        "connection": connection(format!("{id}.db.invalid")),
        "private_connection": connection(format!("private-{id}.db.invalid")),
    });
    let own = json!({"region": region, "private_network_uuid": vpc, "_rules": []});
    let cluster = overlay(overlay(defaults, &request.body), &own);
    let mut stored = cluster.clone();
    if cluster["engine"] == "mongodb" {
        for key in ["connection", "private_connection"] {
            stored[key] = without(stored[key].take(), &["password"]);
            stored[key]["uri"] =
                text(&stored[key]["uri"]).replace(&format!(":{password}"), "").into();
        }
    }
    put_unseen(store, &path, stored);
    store.patch_later(&path, json!({"status": "online"}));
    one(201, "database", cluster)
}

fn cluster(store: &mut Store, request: &Request, path: &str, route: &[&str]) -> Answer {
    let cluster = fetch(store, path)?;
    let body = &request.body;
    if request.method != "GET" && !route.is_empty() {
        ensure(cluster["status"] == "online", "the cluster is not online")?;
    }
    match (request.method.as_str(), route) {
        ("GET", []) => one(200, "database", cluster),
        ("DELETE", []) => {
            network::leave(store, &cluster["private_network_uuid"]);
            delete(store, request)
        }
        ("PUT", ["resize"]) => {
            let base = base_storage(request);
            let kept = cluster["storage_size_mib"].as_u64().unwrap_or_default().max(base);
            let storage = body["storage_size_mib"].as_u64().unwrap_or(kept);
            ensure(storage >= base, "storage_size_mib is below the base storage of this size")?;
            store.patch(path, &json!({"status": "resizing"}));
            let resized = json!({"status": "online", "storage_size_mib": storage});
            store.patch_later(path, overlay(resized, body));
            Ok(Reply::empty(202))
        }
        ("PUT", ["migrate"]) => {
            let vpc = network::place(store, request.text("region"), &body["private_network_uuid"])?;
            store.patch(path, &json!({"status": "migrating"}));
            let moved = json!({"status": "online", "private_network_uuid": vpc});
            store.patch_later(path, overlay(moved, body));
            Ok(Reply::empty(202))
        }
        ("PUT", ["upgrade"]) => {
            store.patch(path, body);
            Ok(Reply::empty(204))
        }
        ("PUT", ["maintenance"]) => {
            let hour = request.text("hour");
            let hour = if hour.len() == 5 { format!("{hour}:00") } else { hour.to_owned() };
            store.patch(path, &json!({"maintenance_window": {"day": body["day"], "hour": hour}}));
            Ok(Reply::empty(204))
        }
        ("GET", ["firewall"]) => one(200, "rules", cluster["_rules"].clone()),
        ("PUT", ["firewall"]) => {
            let given = items(&body["rules"]);
            ensure(given.len() <= 100, "at most 100 rules are allowed")?;
            let ipv6 =
                |rule: &Value| rule["type"] == "ip_addr" && text(&rule["value"]).contains(':');
            ensure(!given.iter().any(ipv6), "IPv6 rules are not supported")?;
            let rules = given.iter().rev().map(|rule| {
                overlay(json!({"uuid": store.uuid(), "cluster_uuid": cluster["id"]}), rule)
            });
            store.patch(path, &json!({"_rules": rules.collect::<Value>()}));
            Ok(Reply::empty(204))
        }
        ("POST", ["dbs"]) => {
            ensure_free(store, request)?;
            one(201, "db", store.put(&format!("{path}/dbs/{}", request.text("name")), body.clone()))
        }
        ("GET", ["dbs", _]) => show(store, request, "db"),
        ("POST", ["users"]) => {
            ensure_free(store, request)?;
            let mut user = json!({"role": "normal", "password": format!("pw-{}", store.hex())});
            if cluster["engine"] == "mysql" {
                user["mysql_settings"] = json!({"auth_plugin": "caching_sha2_password"});
            }
            let path = format!("{path}/users/{}", request.text("name"));
            one(201, "user", save_user(store, &cluster, &path, overlay(user, body)))
        }
        ("GET", ["users", _]) => show(store, request, "user"),
        ("PUT", ["users", _]) => {
            let user = overlay(fetch(store, &request.path)?, body);
            one(201, "user", save_user(store, &cluster, &request.path, user))
        }
        ("POST", ["users", _, "reset_auth"]) => {
            let path = request.path.trim_end_matches("/reset_auth");
            let mut user = overlay(fetch(store, path)?, body);
            user["password"] = format!("pw-{}", store.hex()).into();
            one(200, "user", save_user(store, &cluster, path, user))
        }
        ("DELETE", ["dbs" | "users", _]) => delete(store, request),
        _ => unsupported(),
    }
}

/// Stores what later reads show of a user, and returns all of it for the reply to the write.
fn save_user(store: &mut Store, cluster: &Value, path: &str, user: Value) -> Value {
    let hidden: &[&str] =
        if cluster["engine"] == "mongodb" { &["settings", "password"] } else { &["settings"] };
    let password = user.get("password").unwrap_or(&user["_password"]);
    let notes = json!({"_settings": user["settings"], "_password": password});
    store.put(path, overlay(without(user.clone(), hidden), &notes));
    user
}
