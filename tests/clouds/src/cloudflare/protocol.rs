//! Cloudflare's envelope, paging, errors and headers.

use serde_json::{Value, json};

use crate::limit::Limit;
use crate::message::{Answer, Reply, Request, overlay};
use crate::store::Store;

pub(super) const ACCOUNT: &str = "acc0acc0acc0acc0acc0acc0acc0acc0";

pub(super) fn failure(status: u16, error: Value) -> Reply {
    let body = json!({"success": false, "errors": [error], "messages": [], "result": null});
    Reply::json(status, body)
}

pub(super) fn error(status: u16, code: u32, message: &str) -> Reply {
    failure(status, json!({"code": code, "message": message}))
}

/// Refuses unless `holds`.
pub(super) fn ensure(holds: bool, status: u16, code: u32, message: &str) -> Result<(), Reply> {
    if holds { Ok(()) } else { Err(error(status, code, message)) }
}

pub(super) fn refusal(status: u16, message: &str) -> Reply {
    error(status, 10000, message)
}

pub(super) fn unsupported() -> Answer {
    Err(refusal(501, "The stand-in does not implement this operation"))
}

pub(super) fn stamp(reply: &mut Reply, serial: usize, limit: &Limit) {
    reply.headers.extend([
        ("cf-ray", format!("8f00{serial:012x}-LHR")),
        ("ratelimit", format!("\"default\";r={};t={}", limit.remaining(), limit.reset_seconds())),
        ("ratelimit-policy", format!("\"default\";q={};w={}", limit.quota, limit.window.as_secs())),
    ]);
}

/// The stored object, or a 404 with the product's own code.
pub(super) fn fetch(store: &Store, path: &str, code: u32) -> Result<Value, Reply> {
    store.get(path).ok_or_else(|| error(404, code, "The object could not be found"))
}

/// As [`fetch`], for an object that is then removed.
pub(super) fn take(store: &mut Store, path: &str, code: u32) -> Result<Value, Reply> {
    fetch(store, path, code).inspect(|_| drop(store.remove(path)))
}

/// Puts `fields` over the stored object, and answers with it.
pub(super) fn update(store: &mut Store, path: &str, code: u32, fields: &Value) -> Answer {
    let object = overlay(fetch(store, path, code)?, fields);
    ok(store.put(path, object))
}

fn envelope(result: Value) -> Value {
    json!({"success": true, "errors": [], "messages": [], "result": result})
}

pub(super) fn ok(result: Value) -> Answer {
    answer(200, result)
}

pub(super) fn answer(status: u16, result: Value) -> Answer {
    Ok(Reply::json(status, envelope(result)))
}

pub(super) fn with_info(result: Value, info: Value) -> Answer {
    let mut body = envelope(result);
    body["result_info"] = info;
    Ok(Reply::json(200, body))
}

/// One numbered page. Only some products say how many pages there are.
pub(super) fn page(request: &Request, all: Vec<Value>, default: usize, has_total: bool) -> Answer {
    let size = request.number("per_page").unwrap_or(default).max(1);
    let number = request.number("page").unwrap_or(1).max(1);
    let total = all.len();
    let shown: Vec<_> = all.into_iter().skip((number - 1) * size).take(size).collect();
    let mut info =
        json!({"page": number, "per_page": size, "count": shown.len(), "total_count": total});
    if has_total {
        info["total_pages"] = total.div_ceil(size).into();
    }
    with_info(shown.into(), info)
}

/// One page by cursor, and the cursor of the next if there is one.
pub(super) fn after_cursor(request: &Request, all: Vec<Value>) -> (Value, Option<String>) {
    let start =
        request.param("cursor").and_then(|c| c.strip_prefix('c')?.parse().ok()).unwrap_or(0);
    let end = start + request.number("per_page").unwrap_or(20);
    let next = (end < all.len()).then(|| format!("c{end}"));
    (all.into_iter().take(end).skip(start).collect(), next)
}
