//! Rulesets.

use serde_json::{Value, json};

use super::protocol::{after_cursor, ensure, error, fetch, ok, take, unsupported, with_info};
use crate::message::{Answer, Reply, Request, items, now, overlay, text, without};
use crate::store::Store;

const NOT_FOUND: u32 = 10003;

pub(super) fn handle(store: &mut Store, request: &Request, base: &str, route: &[&str]) -> Answer {
    let (collection, path) = (format!("{base}/rulesets"), &request.path);
    let is_entry = |ruleset: &Value| ruleset["kind"] != "custom";
    let entry_point =
        |phase: &str| store.iter(&collection).find(|r| is_entry(r) && r["phase"] == phase).cloned();
    match (request.method.as_str(), route) {
        ("GET", []) => {
            let all =
                store.list(&collection).into_iter().map(|ruleset| without(ruleset, &["rules"]));
            let (shown, next) = after_cursor(request, all.collect());
            with_info(shown, next.map_or(json!({}), |after| json!({"cursors": {"after": after}})))
        }
        ("GET", ["phases", phase, "entrypoint"]) => ok(entry_point(phase).ok_or_else(|| {
            error(404, NOT_FOUND, "could not find entrypoint ruleset in the phase")
        })?),
        ("POST", []) => {
            let is_free = !is_entry(&request.body) || entry_point(request.text("phase")).is_none();
            let message = "exceeded maximum number of entry point rulesets for the phase";
            ensure(is_free, 400, 20217, message)?;
            let blank = json!({"id": store.hex(), "version": "0", "description": ""});
            save(store, &collection, blank, &request.body)
        }
        ("GET", [_]) => ok(fetch(store, path, NOT_FOUND)?),
        ("PUT", [_]) => save(store, &collection, fetch(store, path, NOT_FOUND)?, &request.body),
        ("DELETE", [_]) => take(store, path, NOT_FOUND).map(|_| Reply::empty(204)),
        _ => unsupported(),
    }
}

/// Overwrites all rules. A rule keeps its id only if it keeps its `ref`.
fn save(store: &mut Store, collection: &str, old: Value, given: &Value) -> Answer {
    let version = (text(&old["version"]).parse().unwrap_or(0) + 1).to_string();
    let stamp = json!({"version": version, "last_updated": now()});
    let rules = items(&given["rules"]).iter().map(|rule| {
        let kept = items(&old["rules"]).iter().find(|had| had["ref"] == rule["ref"]);
        let id = kept.map_or_else(|| store.hex().into(), |had| had["id"].clone());
        overlay(overlay(json!({"id": id, "ref": id, "enabled": true}), rule), &stamp)
    });
    let mut ruleset = overlay(overlay(old.clone(), given), &stamp);
    ruleset["rules"] = rules.collect();
    ok(store.save(collection, ruleset))
}
