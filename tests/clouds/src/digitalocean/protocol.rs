//! DigitalOcean's envelopes, paging, errors and headers.

use serde_json::{Value, json};

use crate::limit::Limit;
use crate::message::{Answer, Reply, Request, items, overlay, text};
use crate::store::Store;

pub(super) const REGIONS: [&str; 6] = ["ams3", "fra1", "lon1", "nyc1", "nyc3", "sfo3"];
pub(super) const SIZES: [&str; 4] = ["s-1vcpu-1gb", "s-1vcpu-2gb", "s-2vcpu-4gb", "s-4vcpu-8gb"];

pub(super) fn refusal(status: u16, message: &str) -> Reply {
    let id = match status {
        400 => "bad_request",
        401 => "unauthorized",
        403 => "forbidden",
        404 => "not_found",
        409 => "conflict",
        412 => "precondition_failed",
        422 => "unprocessable_entity",
        429 => "too_many_requests",
        _ => "server_error",
    };
    Reply::json(status, json!({"id": id, "message": message}))
}

pub(super) fn stamp(reply: &mut Reply, serial: usize, limit: &Limit) {
    let id = format!("4e9be571-0000-4000-8000-{serial:012}");
    if let (400.., Value::Object(body)) = (reply.status, &mut reply.body) {
        body.insert("request_id".into(), json!(id));
    }
    let reset = jiff::Timestamp::now().as_second().unsigned_abs() + limit.reset_seconds() + 1;
    reply.headers.extend([
        ("x-request-id", id),
        ("ratelimit-limit", limit.quota.to_string()),
        ("ratelimit-remaining", limit.remaining().to_string()),
        ("ratelimit-reset", reset.to_string()),
    ]);
}

pub(super) fn unsupported() -> Answer {
    Err(refusal(501, "The stand-in does not implement this operation"))
}

pub(super) fn missing() -> Reply {
    refusal(404, "The resource you were accessing could not be found.")
}

/// Refuses with 422 unless `holds`.
pub(super) fn ensure(holds: bool, message: &str) -> Result<(), Reply> {
    if holds { Ok(()) } else { Err(refusal(422, message)) }
}

/// Refuses a name that another object of the collection has.
pub(super) fn ensure_free(store: &Store, request: &Request) -> Result<(), Reply> {
    ensure(!store.has(&request.path, "name", &request.body["name"]), "name is already in use")
}

/// The stored object, unless it is so new that it cannot be read yet.
pub(super) fn fetch(store: &Store, path: &str) -> Result<Value, Reply> {
    store.get(path).filter(|object| object["_unseen"] != true).ok_or_else(missing)
}

/// Stores a new object, which reads as 404 for a moment.
pub(super) fn put_unseen(store: &mut Store, path: &str, object: Value) -> Value {
    store.patch_later(path, json!({"_unseen": false}));
    store.put(path, overlay(object, &json!({"_unseen": true})))
}

pub(super) fn one(status: u16, key: &str, object: Value) -> Answer {
    Ok(Reply::json(status, json!({key: object})))
}

pub(super) fn show(store: &Store, request: &Request, key: &str) -> Answer {
    one(200, key, fetch(store, &request.path)?)
}

pub(super) fn delete(store: &mut Store, request: &Request) -> Answer {
    store.remove(&request.path).map(|_| Reply::empty(204)).ok_or_else(missing)
}

/// One page of the objects that pass the `name` and `tag_name` filters.
pub(super) fn list(store: &Store, request: &Request, key: &str) -> Answer {
    let mut all = store.filtered(request, &[("name", "/name")]);
    all.retain(|object| has_tag(request, object));
    page(request, key, all)
}

pub(super) fn has_tag(request: &Request, object: &Value) -> bool {
    request.param("tag_name").is_none_or(|tag| items(&object["tags"]).contains(&json!(tag)))
}

/// A new object's tags come to exist with it.
pub(super) fn make_tags(store: &mut Store, request: &Request) {
    for tag in items(&request.body["tags"]) {
        store.put(&format!("/v2/tags/{}", text(tag)), json!({"name": tag}));
    }
}

pub(super) fn page(request: &Request, key: &str, all: Vec<Value>) -> Answer {
    let size = request.number("per_page").unwrap_or(20).clamp(1, 200);
    let number = request.number("page").unwrap_or(1).max(1);
    let total = all.len();
    // Absolute, like the vendor's, but on a name that never resolves: clients must not follow it.
    let link =
        |page: usize| format!("https://api.invalid{}?page={page}&per_page={size}", request.path);
    let mut links = json!({});
    if number * size < total {
        links["pages"] = json!({"next": link(number + 1), "last": link(total.div_ceil(size))});
    }
    let shown: Vec<_> = all.into_iter().skip((number - 1) * size).take(size).collect();
    Ok(Reply::json(200, json!({key: shown, "links": links, "meta": {"total": total}})))
}

/// A region or size as it is stored, if it is on offer.
pub(super) fn slug(given: &str, offered: &[&str], what: &str) -> Result<String, Reply> {
    let slug = given.to_lowercase();
    ensure(offered.contains(&slug.as_str()), &format!("invalid {what} slug: {given}"))?;
    Ok(slug)
}

pub(super) fn region(slug: &str) -> Value {
    json!({
        "name": slug.to_uppercase(), "slug": slug, "features": [], "available": true,
        "sizes": SIZES,
    })
}
