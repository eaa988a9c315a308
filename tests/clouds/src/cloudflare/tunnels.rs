//! Tunnels, their configuration, and private network routes. Both are soft-deleted.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::protocol::{ACCOUNT, ensure, error, fetch, ok, page, unsupported};
use crate::message::{Answer, Reply, Request, items, now, overlay, text, without};
use crate::store::Store;

const DEFAULT_NETWORK: &str = "5ca1ab1e-0000-4000-8000-00000000000d";

fn is_live(object: &Value) -> bool {
    object["deleted_at"].is_null()
}

fn list(store: &Store, request: &Request) -> Answer {
    let filters = [("name", "/name"), ("comment", "/comment"), ("tunnel_id", "/tunnel_id")];
    let mut all = store.filtered(request, &filters);
    all.retain(|one| request.admits("is_deleted", &(!is_live(one)).to_string().into()));
    page(request, all, 20, false)
}

fn live(store: &Store, path: &str, code: u32) -> Result<Value, Reply> {
    store.get(path).filter(is_live).ok_or_else(|| error(404, code, "Not found"))
}

pub(super) fn tunnels(store: &mut Store, request: &Request, base: &str, route: &[&str]) -> Answer {
    let id = route.first().map_or_else(|| store.uuid(), |id| id.to_string());
    let path = format!("{base}/cfd_tunnel/{id}");
    match (request.method.as_str(), route) {
        ("GET", []) => list(store, request),
        ("POST", []) => {
            let blank = json!({
                "id": id, "account_tag": ACCOUNT, "config_src": "local",
                "status": "inactive", "tun_type": "cfd_tunnel", "created_at": now(),
                "deleted_at": null, "conns_active_at": null,
                "_secret": BASE64_STANDARD.encode(store.hex()), "_config": {"version": 0},
            });
            save(store, request, base, blank)
        }
        ("GET", [_]) => ok(fetch(store, &path, 1002)?),
        ("PATCH", [_]) => save(store, request, base, live(store, &path, 1002)?),
        ("DELETE", [_]) => {
            let tunnel = live(store, &path, 1002)?;
            let is_idle = tunnel["status"] != "healthy";
            ensure(is_idle, 400, 1022, "Cannot delete tunnel because it has active connections.")?;
            for route in store.list(&format!("{base}/teamnet/routes")) {
                if route["tunnel_id"] == id {
                    store.remove(&format!("{base}/teamnet/routes/{}", text(&route["id"])));
                }
            }
            ok(store.put(&path, overlay(tunnel, &json!({"deleted_at": now()}))))
        }
        ("DELETE", [_, "connections"]) => {
            live(store, &path, 1002)?;
            store.patch_later(&path, json!({"status": "down"}));
            ok(Value::Null)
        }
        ("GET", [_, "token"]) => {
            let secret = &live(store, &path, 1002)?["_secret"];
            let token = json!({"a": ACCOUNT, "t": id, "s": secret});
            ok(BASE64_STANDARD.encode(token.to_string()).into())
        }
        ("GET", [_, "configurations"]) => ok(configuration(&live(store, &path, 1002)?)),
        ("PUT", [_, "configurations"]) => {
            let mut tunnel = live(store, &path, 1002)?;
            let config =
                overlay(json!({"warp-routing": {"enabled": false}}), &request.body["config"]);
            let matches_all = |rule: &Value| {
                ["", "*"].contains(&text(&rule["hostname"])) && rule["path"].is_null()
            };
            let is_closed = items(&config["ingress"]).last().is_some_and(matches_all);
            ensure(is_closed, 400, 1056, "The last ingress rule must match all URLs")?;
            let version = tunnel["_config"]["version"].as_u64().unwrap_or_default() + 1;
            tunnel["_config"] = json!({"version": version, "config": config});
            ok(configuration(&store.put(&path, tunnel)))
        }
        _ => unsupported(),
    }
}

fn configuration(tunnel: &Value) -> Value {
    overlay(json!({"tunnel_id": tunnel["id"], "source": tunnel["config_src"]}), &tunnel["_config"])
}

fn save(store: &mut Store, request: &Request, base: &str, old: Value) -> Answer {
    let mut tunnel = overlay(old, &without(request.body.clone(), &["tunnel_secret"]));
    if let Some(secret) = request.body["tunnel_secret"].as_str() {
        let is_long = BASE64_STANDARD.decode(secret).is_ok_and(|bytes| bytes.len() >= 32);
        ensure(is_long, 400, 1001, "The tunnel secret must be at least 32 bytes in base64")?;
        tunnel["_secret"] = secret.into();
    }
    let collection = format!("{base}/cfd_tunnel");
    let is_free = !store.clashes(&collection, &tunnel, &["name"]);
    ensure(is_free, 409, 1013, "You already have a tunnel with this name.")?;
    ok(store.save(&collection, tunnel))
}

pub(super) fn routes(store: &mut Store, request: &Request, base: &str, route: &[&str]) -> Answer {
    let collection = format!("{base}/teamnet/routes");
    let old = match (request.method.as_str(), route) {
        ("GET", ["routes"]) => return list(store, request),
        ("GET", ["routes", _]) => return ok(fetch(store, &request.path, 1015)?),
        ("DELETE", ["routes", _]) => {
            let route = overlay(live(store, &request.path, 1015)?, &json!({"deleted_at": now()}));
            return ok(store.put(&request.path, route));
        }
        ("POST", ["routes"]) => json!({
            "id": store.uuid(), "comment": "", "virtual_network_id": DEFAULT_NETWORK,
            "created_at": now(), "deleted_at": null,
        }),
        ("PATCH", ["routes", _]) => live(store, &request.path, 1015)?,
        _ => return unsupported(),
    };
    let route = overlay(old, &request.body);
    live(store, &format!("{base}/cfd_tunnel/{}", text(&route["tunnel_id"])), 1002)?;
    let is_free = !store.clashes(&collection, &route, &["network", "virtual_network_id"]);
    ensure(is_free, 409, 1014, "You already have a route for this network.")?;
    ok(store.save(&collection, route))
}
