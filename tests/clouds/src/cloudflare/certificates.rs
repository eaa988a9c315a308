//! Origin CA certificates.

use serde_json::{Value, json};

use super::protocol::{error, fetch, ok, page, unsupported};
use crate::message::{Answer, Request, items, now, overlay, text, without};
use crate::store::Store;

pub(super) fn handle(store: &mut Store, request: &Request, route: &[&str]) -> Answer {
    let covers = |zone: &Value, host: &Value| {
        format!(".{}", text(host)).ends_with(&format!(".{}", text(&zone["name"])))
    };
    match (request.method.as_str(), route) {
        ("GET", []) => {
            let zone = fetch(
                store,
                &format!("/zones/{}", request.param("zone_id").unwrap_or_default()),
                1001,
            )?;
            let mut all = store.list(&request.path);
            all.retain(|one| {
                one["revoked_at"].is_null()
                    && items(&one["hostnames"]).iter().any(|host| covers(&zone, host))
            });
            page(request, all, 20, true)
        }
        ("POST", []) => {
            let hostnames = items(&request.body["hostnames"]);
            if !hostnames.iter().all(|host| store.iter("/zones").any(|zone| covers(zone, host))) {
                return Err(error(
                    400,
                    1010,
                    "Failed to validate requested hostname: the zone is not part of your account",
                ));
            }
            let id = store.number().to_string();
            let own = json!({
                "id": id, "expires_on": "2099-01-01 00:00:00 +0000 UTC",
                // Not a real one, but like one it holds the request's key.
                "certificate": request.text("csr").replace(" REQUEST-----", "-----"),
                "hostnames": hostnames.iter().rev().collect::<Vec<_>>(),
            });
            let issued = overlay(request.body.clone(), &own);
            let shown = without(issued.clone(), &["csr", "requested_validity"]);
            store.put(&format!("/certificates/{id}"), shown);
            ok(issued)
        }
        ("GET", [_]) => ok(fetch(store, &request.path, 1101)?),
        ("DELETE", [id]) => {
            if !fetch(store, &request.path, 1101)?["revoked_at"].is_null() {
                return Err(error(400, 1014, "Certificate already revoked"));
            }
            let revoked = json!({"id": id, "revoked_at": now()});
            store.patch(&request.path, &revoked);
            ok(revoked)
        }
        _ => unsupported(),
    }
}
