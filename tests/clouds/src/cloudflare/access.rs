//! Access applications, reusable policies and service tokens.

use serde_json::{Value, json};

use super::protocol::{ACCOUNT, answer, ensure, error, fetch, ok, page, unsupported};
use crate::message::{Answer, Reply, Request, items, now, overlay, text};
use crate::store::Store;

const NOT_FOUND: u32 = 12128;

pub(super) fn handle(store: &mut Store, request: &Request, base: &str, route: &[&str]) -> Answer {
    let Some((kind, route)) = route.split_first() else { return unsupported() };
    let id = route.first().map_or_else(|| store.uuid(), |id| id.to_string());
    let path = format!("{base}/access/{kind}/{id}");
    let old = if route.is_empty() {
        json!({"id": id, "created_at": now()})
    } else {
        fetch(store, &path, NOT_FOUND)?
    };
    match (request.method.as_str(), *kind, route) {
        ("GET", _, []) => {
            let filters = [("name", "/name"), ("domain", "/domain")];
            page(request, store.filtered(request, &filters), 100, true)
        }
        ("GET", _, [_]) => ok(old),
        ("POST", _, []) | ("PUT", _, [_]) => {
            // A write is whole: only the object's identity outlives it.
            let given =
                overlay(request.body.clone(), &json!({"id": id, "created_at": old["created_at"]}));
            let object = match *kind {
                "apps" => application(store, base, given)?,
                "policies" => policy(given),
                _ => {
                    let own = json!({"duration": "8760h", "client_id": format!("{id}.access")});
                    let token = overlay(overlay(own, &old), &given);
                    if route.is_empty() { with_full_life(token) } else { token }
                }
            };
            let object = store.put(&path, object);
            match (request.method.as_str(), *kind) {
                ("PUT", _) => ok(object),
                (_, "service_tokens") => answer(201, issue_secret(store, &path, object)),
                _ => answer(201, object),
            }
        }
        ("POST", "service_tokens", [_, "rotate"]) => ok(issue_secret(store, &path, old)),
        ("POST", "service_tokens", [_, "refresh"]) => ok(store.put(&path, with_full_life(old))),
        ("DELETE", _, [_]) => {
            let uses =
                |app: &Value| items(&app["policies"]).iter().any(|policy| policy["id"] == id);
            let is_free = !store.iter(&format!("{base}/access/apps")).any(uses);
            ensure(is_free, 409, 12132, "access.api.error.conflict: the policy is in use")?;
            store.remove(&path);
            if *kind == "service_tokens" { ok(old) } else { answer(202, json!({"id": id})) }
        }
        _ => unsupported(),
    }
}

fn with_full_life(mut token: Value) -> Value {
    if let Ok(life) = text(&token["duration"]).parse::<jiff::SignedDuration>() {
        token["expires_at"] = format!("{:.0}", jiff::Timestamp::now() + life).into();
    }
    token
}

fn issue_secret(store: &mut Store, path: &str, token: Value) -> Value {
    let secret = format!("secret-{}", store.hex());
    store.patch(path, &json!({"_secret": secret}));
    overlay(token, &json!({"client_secret": secret}))
}

fn policy(given: Value) -> Value {
    let mut policy = overlay(json!({"exclude": [], "require": [], "reusable": true}), &given);
    if let Some(fields) = policy.as_object_mut() {
        fields.retain(|_, value| *value != false);
    }
    policy
}

fn application(store: &Store, base: &str, given: Value) -> Result<Value, Reply> {
    let is_free = !store.clashes(&format!("{base}/access/apps"), &given, &["domain"]);
    ensure(is_free, 409, 11010, "access.api.error.application_already_exists")?;
    let defaults = json!({
        "aud": text(&given["id"]).replace('-', "").repeat(2), "name": given["domain"],
        "session_duration": "24h", "app_launcher_visible": true, "allowed_idps": [], "tags": [],
        "auto_redirect_to_identity": false, "enable_binding_cookie": false,
        "http_only_cookie_attribute": true,
        "destinations": [{"type": "public", "uri": given["domain"]}],
    });
    let mut app = overlay(defaults, &given);
    let uris = items(&app["destinations"]).iter().filter_map(|to| to.get("uri").cloned());
    app["self_hosted_domains"] = uris.collect();
    let policies = items(&given["policies"]).iter().enumerate().map(|(index, link)| {
        let id = link.as_str().unwrap_or(text(&link["id"]));
        let policy = store.get(&format!("/accounts/{ACCOUNT}/access/policies/{id}"));
        let policy = policy
            .ok_or_else(|| error(400, 12130, "access.api.error.invalid_request: no such policy"))?;
        Ok(overlay(policy, &json!({"precedence": index + 1})))
    });
    app["policies"] = policies.collect::<Result<_, Reply>>()?;
    Ok(app)
}
