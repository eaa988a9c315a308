//! Droplets, images, volumes, reserved addresses, tags, and the actions that change them.

use serde_json::{Value, json};

use super::account::DEFAULT_PROJECT;
use super::network;
use super::protocol::{
    REGIONS, SIZES, delete, ensure, fetch, list, make_tags, missing, one, page, put_unseen,
    refusal, region, show, slug, unsupported,
};
use crate::message::{Answer, Outcome, Reply, Request, items, now, overlay, plain, text, without};
use crate::store::Store;

const IMAGES: [(u64, &str, &str); 2] =
    [(101, "ubuntu-24-04-x64", "Ubuntu"), (102, "debian-13-x64", "Debian")];

pub(super) fn handle(store: &mut Store, request: &Request, route: &[&str]) -> Answer {
    let owner = request.path.trim_end_matches("/actions");
    match (request.method.as_str(), route) {
        ("GET", ["images"]) => page(request, "images", images().collect()),
        ("GET", ["images", key]) => one(200, "image", image(key).ok_or_else(missing)?),
        ("GET", ["droplets"]) if request.param("type") == Some("gpus") => {
            page(request, "droplets", Vec::new())
        }
        ("GET", ["volumes"]) => {
            let filters = [("name", "/name"), ("region", "/region/slug")];
            page(request, "volumes", store.filtered(request, &filters))
        }
        ("GET", [plural @ ("droplets" | "reserved_ips")]) => list(store, request, plural),
        ("GET", [plural, _]) => show(store, request, plural.trim_end_matches('s')),
        ("POST", ["droplets"]) => create_droplet(store, request),
        ("DELETE", ["droplets", _]) => delete_droplet(store, request),
        ("POST", ["droplets", _, "actions"]) => change_droplet(store, request, owner),
        ("POST", ["volumes"]) => create_volume(store, request),
        ("DELETE", ["volumes", _]) => {
            if !items(&fetch(store, owner)?["droplet_ids"]).is_empty() {
                return Err(refusal(409, "an attached volume cannot be deleted"));
            }
            delete(store, request)
        }
        ("POST", ["volumes", _, "actions"]) => change_volume(store, request, owner),
        ("POST", ["reserved_ips"]) => reserve(store, request),
        ("DELETE", ["reserved_ips", _]) => {
            ensure(fetch(store, owner)?["droplet"].is_null(), "the address is still assigned")?;
            delete(store, request)
        }
        ("POST", ["reserved_ips", _, "actions"]) => assign(store, request, owner),
        ("POST", ["tags"]) => {
            let path = format!("/v2/tags/{}", request.text("name"));
            one(201, "tag", store.put(&path, request.body.clone()))
        }
        ("DELETE", ["tags", _]) => delete(store, request),
        ("POST" | "DELETE", ["tags", tag, "resources"]) => retag(store, request, tag),
        _ => unsupported(),
    }
}

fn images() -> impl Iterator<Item = Value> {
    IMAGES.into_iter().map(|(id, slug, distribution)| {
        json!({
            "id": id, "slug": slug, "name": format!("{distribution} x64"), "type": "base",
            "distribution": distribution, "public": true, "regions": REGIONS,
            "min_disk_size": 7, "status": "available",
        })
    })
}

fn image(key: &str) -> Option<Value> {
    images().find(|image| image["slug"] == key || plain(&image["id"]) == key)
}

fn size(slug: &str) -> Value {
    json!({
        "slug": slug, "memory": 1024, "vcpus": 1, "disk": 25, "transfer": 1.0, "price_monthly": 6.0,
        "price_hourly": 0.009, "regions": REGIONS, "available": true, "description": "Basic",
    })
}

fn droplet_path(id: &Value) -> String {
    format!("/v2/droplets/{id}")
}

/// Begins an action that locks a droplet, if one is named, and ends by setting `fields` of the
/// object whose actions the request is for.
fn act(store: &mut Store, request: &Request, droplet: &Value, fields: Value) -> Outcome {
    if !droplet.is_null() {
        let path = droplet_path(droplet);
        ensure(fetch(store, &path)?["locked"] == false, "Droplet already has a pending event.")?;
        store.patch(&path, &json!({"locked": true}));
        store.patch_later(&path, json!({"locked": false}));
    }
    store.patch_later(request.path.trim_end_matches("/actions"), fields);
    let id = store.number();
    let path = format!("/v2/actions/{id}");
    store.patch_later(&path, json!({"status": "completed", "completed_at": now()}));
    let kind = request.text("type");
    let action = json!({"id": id, "type": kind, "status": "in-progress", "started_at": now()});
    Ok(put_unseen(store, &path, action))
}

fn create_droplet(store: &mut Store, request: &Request) -> Answer {
    let body = &request.body;
    // A prefix such as `nyc` stands for any region there.
    let wanted = request.text("region");
    let within = REGIONS.into_iter().rfind(|it| it.trim_end_matches(char::is_numeric) == wanted);
    let place = slug(within.unwrap_or(wanted), &REGIONS, "region")?;
    let size_slug = slug(request.text("size"), &SIZES, "size")?;
    let image = image(&plain(&body["image"]));
    ensure(image.is_some(), "You specified an invalid image for Droplet creation.")?;
    let vpc = network::place(store, &place, &body["vpc_uuid"])?;
    let features = ["backups", "ipv6", "monitoring"].into_iter().filter(|name| body[name] == true);
    let id = store.number();
    let path = droplet_path(&id.into());
    let droplet = json!({
        "id": id, "name": body["name"], "memory": 1024, "vcpus": 1, "disk": 25, "locked": true,
        "status": "new", "created_at": now(), "features": features.collect::<Value>(),
        "backup_ids": [], "next_backup_window": null, "snapshot_ids": [], "image": image,
        "volume_ids": [], "size": size(&size_slug), "size_slug": size_slug,
        "networks": {"v4": [], "v6": []}, "region": region(&place), "tags": items(&body["tags"]),
        "vpc_uuid": vpc, "_user_data": body["user_data"], "_ssh_keys": body["ssh_keys"],
    });
    let droplet = put_unseen(store, &path, droplet);
    make_tags(store, request);
    let networks = json!({"v6": [], "v4": [
        {"type": "private", "ip_address": format!("10.116.0.{}", id % 250)},
        {"type": "public", "ip_address": format!("192.0.2.{}", id % 250)},
    ]});
    store.patch_later(&path, json!({"status": "active", "locked": false, "networks": networks}));
    Ok(Reply::json(202, json!({"droplet": droplet, "links": {"actions": []}})))
}

fn delete_droplet(store: &mut Store, request: &Request) -> Answer {
    let droplet = store.get(&request.path).ok_or_else(missing)?;
    network::leave(store, &droplet["vpc_uuid"]);
    for volume in store.list("/v2/volumes") {
        if items(&volume["droplet_ids"]).contains(&droplet["id"]) {
            store.save("/v2/volumes", overlay(volume, &json!({"droplet_ids": []})));
        }
    }
    for address in store.list("/v2/reserved_ips") {
        if address["droplet"]["id"] == droplet["id"] {
            let path = format!("/v2/reserved_ips/{}", text(&address["ip"]));
            store.patch(&path, &json!({"droplet": null}));
        }
    }
    delete(store, request)
}

fn change_droplet(store: &mut Store, request: &Request, path: &str) -> Answer {
    let droplet = fetch(store, path)?;
    let feature = |name: &str, on: bool| {
        let others = items(&droplet["features"]).iter().map(text).filter(|had| *had != name);
        json!({"features": others.chain(on.then_some(name)).collect::<Value>()})
    };
    let fields = match request.text("type") {
        "power_off" | "shutdown" => json!({"status": "off"}),
        "power_on" => json!({"status": "active"}),
        "rename" => json!({"name": request.body["name"]}),
        "enable_backups" => feature("backups", true),
        "disable_backups" => feature("backups", false),
        "enable_ipv6" => feature("ipv6", true),
        "resize" => {
            ensure(droplet["status"] == "off", "Droplet is currently on. Please power it off.")?;
            let slug = slug(request.text("size"), &SIZES, "size")?;
            json!({"size": size(&slug), "size_slug": slug})
        }
        _ => return unsupported(),
    };
    one(201, "action", act(store, request, &droplet["id"], fields)?)
}

fn create_volume(store: &mut Store, request: &Request) -> Answer {
    let (name, place) = (request.text("name").to_lowercase(), request.text("region"));
    if store.iter(&request.path).any(|v| v["name"] == name && v["region"]["slug"] == place) {
        return Err(refusal(409, "a volume with that name already exists"));
    }
    make_tags(store, request);
    let id = store.uuid();
    let defaults = json!({
        "id": id, "description": "", "droplet_ids": [], "tags": null, "created_at": now(),
        "filesystem_type": "", "filesystem_label": "",
    });
    let given = without(request.body.clone(), &["snapshot_id"]);
    let volume =
        overlay(overlay(defaults, &given), &json!({"name": name, "region": region(place)}));
    one(201, "volume", store.save("/v2/volumes", volume))
}

fn change_volume(store: &mut Store, request: &Request, path: &str) -> Answer {
    let volume = fetch(store, path)?;
    let droplet = &request.body["droplet_id"];
    let attached = items(&volume["droplet_ids"]);
    let fields = match request.text("type") {
        "attach" => {
            ensure(attached.is_empty(), "the volume is already attached")?;
            json!({"droplet_ids": [droplet]})
        }
        "detach" => {
            ensure(attached.contains(droplet), "the volume is not attached to that Droplet")?;
            json!({"droplet_ids": []})
        }
        _ => {
            let size = &request.body["size_gigabytes"];
            ensure(size.as_u64() > volume["size_gigabytes"].as_u64(), "a volume can only grow")?;
            json!({"size_gigabytes": size})
        }
    };
    one(202, "action", act(store, request, droplet, fields)?)
}

fn reserve(store: &mut Store, request: &Request) -> Answer {
    let droplet = match &request.body["droplet_id"] {
        Value::Null => Value::Null,
        id => fetch(store, &droplet_path(id))?,
    };
    let place = droplet["region"]["slug"].as_str().unwrap_or(request.text("region"));
    let place = slug(place, &REGIONS, "region")?;
    let ip = format!("198.51.100.{}", store.number() % 250);
    let address = json!({
        "ip": ip, "region": region(&place), "droplet": droplet, "locked": false,
        "project_id": request.body["project_id"].as_str().unwrap_or(DEFAULT_PROJECT),
    });
    let address = store.put(&format!("/v2/reserved_ips/{ip}"), address);
    Ok(Reply::json(202, json!({"reserved_ip": address, "links": {}})))
}

fn assign(store: &mut Store, request: &Request, path: &str) -> Answer {
    let address = fetch(store, path)?;
    let (locks, droplet) = match &request.body["droplet_id"] {
        Value::Null => {
            ensure(!address["droplet"].is_null(), "the address is not assigned")?;
            (&address["droplet"]["id"], Value::Null)
        }
        id => (id, fetch(store, &droplet_path(id))?),
    };
    one(201, "action", act(store, request, locks, json!({"droplet": droplet}))?)
}

fn retag(store: &mut Store, request: &Request, tag: &str) -> Answer {
    fetch(store, &format!("/v2/tags/{tag}"))?;
    for target in items(&request.body["resources"]) {
        let path =
            format!("/v2/{}s/{}", text(&target["resource_type"]), text(&target["resource_id"]));
        let object = fetch(store, &path)?;
        let others = items(&object["tags"]).iter().map(text).filter(|had| *had != tag);
        let tags: Value = others.chain((request.method == "POST").then_some(tag)).collect();
        store.patch(&path, &json!({"tags": tags}));
    }
    Ok(Reply::empty(204))
}
