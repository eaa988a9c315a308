//! Worker scripts and routes, and the storage that they bind: KV namespaces and R2 buckets.

use serde_json::{Value, json};

use super::protocol::{
    ACCOUNT, after_cursor, ensure, error, fetch, ok, page, take, unsupported, update, with_info,
};
use crate::message::{Answer, Reply, Request, items, now, overlay, text, without};
use crate::store::Store;

const NO_SCRIPT: u32 = 10007;

fn script_path(name: &str) -> String {
    format!("/accounts/{ACCOUNT}/workers/scripts/{name}")
}

pub(super) fn workers(store: &mut Store, request: &Request, route: &[&str]) -> Answer {
    let path = &request.path;
    match (request.method.as_str(), route) {
        ("GET", ["scripts" | "routes"]) => ok(store.list(path).into()),
        ("PUT", ["scripts", name]) => upload(store, request, name),
        ("GET", ["scripts", name, "settings"]) => {
            ok(fetch(store, &script_path(name), NO_SCRIPT)?["_settings"].take())
        }
        ("GET", ["scripts", name, "content", "v2"]) => {
            Ok(download(&fetch(store, &script_path(name), NO_SCRIPT)?))
        }
        ("DELETE", ["scripts", _]) => take(store, path, NO_SCRIPT).and(ok(Value::Null)),
        ("DELETE", ["scripts", name, "secrets", secret]) => {
            let mut script = fetch(store, &script_path(name), NO_SCRIPT)?;
            for list in ["/_bindings", "/_settings/bindings"] {
                if let Some(Value::Array(bindings)) = script.pointer_mut(list) {
                    bindings.retain(|binding| binding["name"] != *secret);
                }
            }
            script["_settings"]["annotations"] = json!({"workers/triggered_by": "secret"});
            store.put(&script_path(name), script);
            ok(Value::Null)
        }
        ("GET", ["routes", _]) => ok(fetch(store, path, 10005)?),
        ("POST", ["routes"]) => save_route(store, request, path, &store.hex()),
        ("PUT", ["routes", id]) => {
            fetch(store, path, 10005)?;
            save_route(store, request, path.trim_end_matches(id).trim_end_matches('/'), id)
        }
        ("DELETE", ["routes", id]) => take(store, path, 10005).and(ok(json!({"id": id}))),
        _ => unsupported(),
    }
}

fn upload(store: &mut Store, request: &Request, name: &str) -> Answer {
    let metadata = &request.body["metadata"];
    let main = text(&metadata["main_module"]);
    ensure(request.parts.contains_key(main), 400, 10021, &format!("No such module: {main}"))?;
    let previous = store.get(&request.path).unwrap_or_default();
    let mut all = items(&metadata["bindings"]).to_vec();
    for old in items(&previous["_bindings"]) {
        let kept = items(&metadata["keep_bindings"]).contains(&old["type"]);
        if kept && !all.iter().any(|binding| binding["name"] == old["name"]) {
            all.push(old.clone());
        }
    }
    let bindings = all.iter().rev().map(|binding| {
        without(binding.clone(), if binding["type"] == "secret_text" { &["text"] } else { &[] })
    });
    let defaults = json!({"compatibility_flags": [], "logpush": false, "usage_model": "standard"});
    let unshown = ["main_module", "keep_bindings", "keep_assets", "exports"];
    let mut settings = overlay(defaults, &without(metadata.clone(), &unshown));
    settings["bindings"] = bindings.collect();
    settings["annotations"] = json!({"workers/triggered_by": "upload"});
    let script = json!({
        "has_assets": previous["has_assets"] == true && metadata["keep_assets"] == true,
        "id": name, "etag": store.hex(), "has_modules": true, "modified_on": now(),
        "startup_time_ms": 1,
        "_settings": settings, "_modules": request.parts, "_main": main, "_bindings": all,
    });
    let exports = metadata.get("exports").map(|exports| json!({"exports": exports}));
    ok(store.put(&request.path, overlay(script, &exports.unwrap_or_default())))
}

fn download(script: &Value) -> Reply {
    const BOUNDARY: &str = "0f1e2d3c4b5a69788796a5b4c3d2e1f0";
    let mut form = String::new();
    for (name, code) in script["_modules"].as_object().into_iter().flatten() {
        form += &format!(
            "--{BOUNDARY}\r\n\
             Content-Disposition: form-data; name=\"{name}\"; filename=\"{name}\"\r\n\
             Content-Type: application/javascript+module\r\n\r\n{}\r\n",
            text(code)
        );
    }
    let kind = format!("multipart/form-data; boundary={BOUNDARY}");
    let mut reply = Reply::of_type(200, &kind, format!("{form}--{BOUNDARY}--\r\n"));
    reply.headers.push(("cf-entrypoint", text(&script["_main"]).to_owned()));
    reply
}

fn save_route(store: &mut Store, request: &Request, collection: &str, id: &str) -> Answer {
    let route = overlay(request.body.clone(), &json!({"id": id}));
    let is_free = !store.clashes(collection, &route, &["pattern"]);
    ensure(is_free, 409, 10020, "A route with the same pattern already exists.")?;
    let exists = route["script"].as_str().is_none_or(|it| store.get(&script_path(it)).is_some());
    ensure(exists, 400, 10019, "The route names a script that does not exist.")?;
    ok(store.save(collection, route))
}

pub(super) fn namespaces(store: &mut Store, request: &Request, route: &[&str]) -> Answer {
    let collection = format!("/accounts/{ACCOUNT}/storage/kv/namespaces");
    let id = match (request.method.as_str(), route) {
        ("GET", [_, _]) => return page(request, store.list(&collection), 20, false),
        ("GET", [_, _, _]) => return ok(fetch(store, &request.path, 10013)?),
        ("DELETE", [_, _, _]) => return take(store, &request.path, 10013).and(ok(json!({}))),
        ("POST", [_, _]) => store.hex(),
        ("PUT", [_, _, _]) => text(&fetch(store, &request.path, 10013)?["id"]).to_owned(),
        _ => return unsupported(),
    };
    let namespace =
        json!({"id": id, "title": request.body["title"], "supports_url_encoding": true});
    let is_free = !store.clashes(&collection, &namespace, &["title"]);
    ensure(is_free, 400, 10014, "a namespace with this account ID and title already exists")?;
    ok(store.save(&collection, namespace))
}

pub(super) fn buckets(store: &mut Store, request: &Request, base: &str, route: &[&str]) -> Answer {
    let jurisdiction = request.header("cf-r2-jurisdiction").unwrap_or("default");
    // Each jurisdiction has its own names, and a call sees only one of them.
    let collection = match jurisdiction {
        "default" => format!("{base}/r2/buckets"),
        other => format!("{base}/r2/{other}/buckets"),
    };
    let name = route.get(1).copied().unwrap_or(request.text("name"));
    let path = format!("{collection}/{name}");
    match (request.method.as_str(), route) {
        ("GET", [_]) => {
            let (shown, next) = after_cursor(request, store.list(&collection));
            let info = next.map_or(json!({}), |next| json!({"cursor": next}));
            with_info(json!({"buckets": shown}), info)
        }
        ("POST", [_]) if store.get(&path).is_some() => {
            Err(error(409, 10004, "The bucket you tried to create already exists, and you own it."))
        }
        ("POST", [_]) => ok(store.put(&path, json!({
            // The hint is only that: this account's buckets all land in one place.
            "name": name, "creation_date": now(), "jurisdiction": jurisdiction, "location": "weur",
            "storage_class": request.body["storageClass"].as_str().unwrap_or("Standard"),
        }))),
        ("GET", [_, _]) => ok(fetch(store, &path, 10006)?),
        ("PATCH", [_, _]) => {
            let class = json!({"storage_class": request.header("cf-r2-storage-class")});
            update(store, &path, 10006, &class)
        }
        ("DELETE", [_, _]) => take(store, &path, 10006).and(ok(json!({}))),
        _ => unsupported(),
    }
}
