//! Clusters, node pools, credentials and versions.

use serde_json::{Value, json};

use super::network;
use super::protocol::{
    REGIONS, SIZES, ensure, ensure_free, fetch, make_tags, one, page, slug, unsupported,
};
use crate::message::{Answer, Reply, Request, items, now, overlay, text, without};
use crate::store::Store;

pub(super) const KUBECONFIG: &str = "kubeconfig";

/// Oldest first. `1.33.10` is there to catch a client that orders them as text.
const VERSIONS: [&str; 5] =
    ["1.33.9-do.1", "1.33.10-do.1", "1.34.1-do.1", "1.34.1-do.2", "1.36.0-do.0"];

pub(super) fn handle(store: &mut Store, request: &Request, route: &[&str]) -> Answer {
    match (request.method.as_str(), &route[1..]) {
        ("GET", ["options"]) => {
            let named = |slug: &&str| json!({"name": slug, "slug": slug});
            let options = json!({
                "regions": REGIONS.iter().map(named).collect::<Value>(),
                "sizes": SIZES.iter().map(named).collect::<Value>(),
                "versions": VERSIONS.iter().rev().map(|slug| version(slug)).collect::<Value>(),
            });
            one(200, "options", options)
        }
        ("GET", ["clusters"]) => {
            let all = store.list(&request.path).into_iter().map(|c| with_pools(store, c));
            page(request, "kubernetes_clusters", all.collect())
        }
        ("POST", ["clusters"]) => create(store, request),
        (_, ["clusters", id, rest @ ..]) => cluster(store, request, id, rest),
        _ => unsupported(),
    }
}

fn path_of(id: &str) -> String {
    format!("/v2/kubernetes/clusters/{id}")
}

fn version(slug: &str) -> Value {
    json!({"slug": slug, "kubernetes_version": slug.split('-').next(), "supported_features": []})
}

fn upgrades(cluster: &Value) -> impl Iterator<Item = &'static str> {
    VERSIONS.into_iter().skip_while(|slug| cluster["version"] != *slug).skip(1)
}

fn with_pools(store: &Store, mut cluster: Value) -> Value {
    let pools = format!("{}/node_pools", path_of(text(&cluster["id"])));
    cluster["node_pools"] = store.list(&pools).into();
    cluster
}

fn tags(given: &Value, own: &[String]) -> Value {
    let given = items(given).iter().map(text).filter(|tag| !own.iter().any(|own| own == tag));
    given.chain(own.iter().map(String::as_str)).collect()
}

fn create(store: &mut Store, request: &Request) -> Answer {
    ensure_free(store, request)?;
    let region = slug(request.text("region"), &REGIONS, "region")?;
    let wanted = request.text("version");
    let fits =
        |v: &&str| wanted == "latest" || *v == wanted || v.starts_with(&format!("{wanted}."));
    let version = VERSIONS.into_iter().rfind(fits).unwrap_or_default();
    ensure(!version.is_empty(), "validation error: invalid version slug")?;
    let pools = items(&request.body["node_pools"]);
    ensure(!pools.is_empty(), "a cluster needs at least one node pool")?;
    for pool in pools {
        slug(text(&pool["size"]), &SIZES, "size")?;
    }
    let vpc = network::place(store, &region, &request.body["vpc_uuid"])?;
    make_tags(store, request);
    let id = store.uuid();
    let defaults = json!({
        "cluster_subnet": "10.244.0.0/16", "service_subnet": "10.245.0.0/16",
        "auto_upgrade": false, "surge_upgrade": false, "ha": version >= "1.36",
        "registry_enabled": false, "created_at": now(), "updated_at": now(),
        "maintenance_policy": {"start_time": "00:00", "duration": "4h0m0s", "day": "any"},
    });
    let chosen = json!({
        "id": id, "region": region, "version": version, "vpc_uuid": vpc, "endpoint": "", "ipv4": "",
        "tags": tags(&request.body["tags"], &["k8s".into(), format!("k8s:{id}")]),
        "status": {"state": "provisioning"},
    });
    let given = without(request.body.clone(), &["node_pools"]);
    let cluster = store.put(&path_of(&id), overlay(overlay(defaults, &given), &chosen));
    let endpoint = format!("https://{id}.k8s.invalid");
    store.patch_later(&path_of(&id), json!({"status": {"state": "running"}, "endpoint": endpoint}));
    for pool in pools {
        add_pool(store, &id, pool)?;
    }
    one(201, "kubernetes_cluster", with_pools(store, cluster))
}

fn cluster(store: &mut Store, request: &Request, id: &str, route: &[&str]) -> Answer {
    let path = path_of(id);
    let cluster = fetch(store, &path)?;
    match (request.method.as_str(), route) {
        ("GET", []) => one(200, "kubernetes_cluster", with_pools(store, cluster)),
        ("PUT", []) => {
            ensure(cluster["ha"] != true || request.body["ha"] != false, "ha cannot be disabled")?;
            let mut cluster = overlay(cluster, &request.body);
            cluster["tags"] = tags(&request.body["tags"], &["k8s".into(), format!("k8s:{id}")]);
            let cluster = store.put(&path, cluster);
            one(202, "kubernetes_cluster", with_pools(store, cluster))
        }
        ("DELETE", [] | ["destroy_with_associated_resources", "dangerous"]) => {
            store.patch(&path, &json!({"status": {"state": "deleting"}}));
            store.remove_later(&path);
            network::leave(store, &cluster["vpc_uuid"]);
            Ok(Reply::empty(204))
        }
        ("GET", ["destroy_with_associated_resources"]) => {
            let none = json!({"load_balancers": [], "volumes": [], "volume_snapshots": []});
            Ok(Reply::json(200, overlay(none, &cluster["_associated"])))
        }
        ("GET", ["kubeconfig"]) => {
            let kubeconfig = store.get(KUBECONFIG).unwrap_or_default();
            // The vendor mints a token each time, so no two answers are the same.
            let minted = format!("{}\n# issue {}\n", text(&kubeconfig), store.number());
            Ok(Reply::of_type(200, "application/yaml", minted))
        }
        ("GET", ["upgrades"]) => {
            one(200, "available_upgrade_versions", upgrades(&cluster).map(version).collect())
        }
        ("POST", ["upgrade"]) => {
            let wanted = request.text("version");
            ensure(upgrades(&cluster).any(|slug| slug == wanted), "invalid upgrade path")?;
            store.patch(&path, &json!({"status": {"state": "upgrading"}}));
            store.patch_later(&path, json!({"status": {"state": "running"}, "version": wanted}));
            Ok(Reply::empty(202))
        }
        ("GET", ["node_pools"]) => one(200, "node_pools", store.list(&request.path).into()),
        ("POST", ["node_pools"]) => {
            ensure_free(store, request)?;
            one(201, "node_pool", add_pool(store, id, &request.body)?)
        }
        ("GET", ["node_pools", _]) => one(200, "node_pool", fetch(store, &request.path)?),
        ("PUT", ["node_pools", _]) => {
            let pool = overlay(fetch(store, &request.path)?, &request.body);
            one(202, "node_pool", save_pool(store, id, pool))
        }
        ("DELETE", ["node_pools", _]) => {
            fetch(store, &request.path)?;
            let pools = store.list(&format!("{path}/node_pools"));
            ensure(pools.len() > 1, "a cluster needs at least one node pool")?;
            store.remove_later(&request.path);
            Ok(Reply::empty(204))
        }
        _ => unsupported(),
    }
}

fn add_pool(store: &mut Store, cluster: &str, given: &Value) -> Result<Value, Reply> {
    let defaults = json!({
        "id": store.uuid(), "labels": null, "taints": [], "nodes": [],
        "auto_scale": false, "min_nodes": 0, "max_nodes": 0,
    });
    let mut pool = overlay(defaults, given);
    pool["size"] = slug(text(&given["size"]), &SIZES, "size")?.into();
    Ok(save_pool(store, cluster, pool))
}

/// Stores a pool, and starts the nodes that its count calls for.
fn save_pool(store: &mut Store, cluster: &str, mut pool: Value) -> Value {
    let inherited = store.get(&path_of(cluster)).unwrap_or_default()["tags"].take();
    let own = items(&inherited).iter().map(text).chain(["k8s-worker"]).map(String::from);
    let own: Vec<_> = own.collect();
    pool["tags"] = tags(&pool["tags"], &own);
    let had = items(&pool["nodes"]).len() as u64;
    let nodes = |state_of_new: &str| -> Value {
        (0..pool["count"].as_u64().unwrap_or_default())
            .map(|n| {
                let state = if n < had { "running" } else { state_of_new };
                json!({"name": format!("{}-{n}", text(&pool["name"])), "status": {"state": state}})
            })
            .collect()
    };
    let path = format!("{}/node_pools/{}", path_of(cluster), text(&pool["id"]));
    store.patch_later(&path, json!({"nodes": nodes("running")}));
    pool["nodes"] = nodes("provisioning");
    store.put(&path, pool)
}
