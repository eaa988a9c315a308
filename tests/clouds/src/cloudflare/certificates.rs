//! Origin CA certificates.

use serde_json::{Value, json};

use super::protocol::{ensure, fetch, ok, page, unsupported};
use crate::message::{Answer, Request, items, now, overlay, text, without};
use crate::store::Store;

pub(super) fn handle(store: &mut Store, request: &Request, route: &[&str]) -> Answer {
    let covers = |zone: &Value, host: &Value| {
        format!(".{}", text(host)).ends_with(&format!(".{}", text(&zone["name"])))
    };
    match (request.method.as_str(), route) {
        ("GET", []) => {
            let id = request.param("zone_id").unwrap_or_default();
            let zone = fetch(store, &format!("/zones/{id}"), 1001)?;
            let mut all = store.list(&request.path);
            all.retain(|one| {
                one["revoked_at"].is_null()
                    && items(&one["hostnames"]).iter().any(|host| covers(&zone, host))
            });
            page(request, all, 20, true)
        }
        ("POST", []) => {
            let hostnames = items(&request.body["hostnames"]);
            let is_ours = |host| store.iter("/zones").any(|zone| covers(zone, host));
            let message =
                "Failed to validate requested hostname: the zone is not part of your account";
            ensure(hostnames.iter().all(is_ours), 400, 1010, message)?;
            let id = store.number().to_string();
            let own = json!({
                "id": id, "expires_on": "2099-01-01 00:00:00 +0000 UTC",
                // Not a real one, but like one it holds the request's key.
                "certificate": request.text("csr").replace(" REQUEST-----", "-----"),
                "hostnames": hostnames.iter().rev().collect::<Vec<_>>(),
            });
            let issued = overlay(request.body.clone(), &own);
            store.save("/certificates", without(issued.clone(), &["csr", "requested_validity"]));
            ok(issued)
        }
        ("GET", [_]) => ok(fetch(store, &request.path, 1101)?),
        ("DELETE", [id]) => {
            let is_valid = fetch(store, &request.path, 1101)?["revoked_at"].is_null();
            ensure(is_valid, 400, 1014, "Certificate already revoked")?;
            let revoked = json!({"id": id, "revoked_at": now()});
            store.patch(&request.path, &revoked);
            ok(revoked)
        }
        _ => unsupported(),
    }
}
