//! Node pools, on their own and as parts of a cluster.

use isoform_sdk::Json;
use isoform_sdk::rest::{
    Field, Marker, Paging, Resource, Result, Update, boolean, integer, items, map, object,
    refuse_if, str_of, text,
};

use crate::api::{ID, TAGS};
use crate::tags::has_tag;

const TAINT: &[Field] = &[
    text("key", "The taint's key.").required(),
    text("value", "The taint's value."),
    text("effect", "What happens to pods that do not tolerate it.")
        .one_of(&["NoSchedule", "PreferNoSchedule", "NoExecute"])
        .required(),
];

const FIELDS: &[Field] = &[
    text("cluster_id", "The cluster that it belongs to."),
    text("name", "A name that no other pool of the cluster has.").required(),
    text("size", "The nodes' size, like `s-2vcpu-4gb`.").any_case().required().replaces(),
    integer("count", "How many nodes. Under `auto_scale`, only how many to start with.")
        .between(0, 512),
    boolean("auto_scale", "Let the number of nodes follow demand.").default("false"),
    integer("min_nodes", "The fewest nodes under `auto_scale`.").between(0, 512),
    integer("max_nodes", "The most nodes under `auto_scale`.").between(0, 512),
    map("labels", "Kubernetes labels for the nodes.").default("{}"),
    object("taints", "Kubernetes taints for the nodes.", TAINT).set().default("[]"),
    TAGS,
];

/// The fields of a pool that is declared within its cluster.
pub const INLINE: &[Field] = FIELDS.split_at(1).1;

pub const NODE_POOL: Resource = Resource {
    description: "A group of nodes added to a cluster, apart from those in its `node_pools`.",
    path: "/v2/kubernetes/clusters/{cluster_id}/node_pools/{id}",
    one: "/node_pool",
    many: "/node_pools",
    paging: Paging::Whole,
    inputs: FIELDS,
    outputs: &[ID],
    identity: &["name"],
    marker: Marker::Tag("tags"),
    update: Update::Put,
    timeout_seconds: 1800,
    lingers: true,
    check: |inputs| check(inputs, ""),
    body: |job, body| {
        set_count(body, &job.live);
        Ok(())
    },
    view: |job, pool| {
        show(pool, &job.inputs);
        // The cluster's tags show on its pools too, so only those declared here are watched.
        let ours = |tag: &Json| has_tag(&job.inputs, tag) || has_tag(&job.previous, tag);
        pool["tags"] = items(&pool["tags"]).iter().filter(|tag| ours(tag)).cloned().collect();
        Ok(())
    },
    ready: Some(|pool| Ok(unready(pool))),
    ..Resource::DEFAULT
};

/// Checks the fields of a pool against each other. `at` is the path that leads to it.
pub fn check(pool: &Json, at: &str) -> Result<()> {
    let refuse = |wrong, field: &str, message| refuse_if(wrong, &format!("{at}{field}"), message);
    let is_unbounded = pool["auto_scale"] == true && pool.get("max_nodes").is_none();
    refuse(is_unbounded, "auto_scale", "a pool that scales needs `max_nodes`")?;
    let scales = pool.get("auto_scale").is_some_and(|scales| *scales != false);
    let lacks_count = pool.is_object() && !scales && pool.get("count").is_none();
    refuse(lacks_count, "name", "a pool needs `count`, or `auto_scale` and `max_nodes`")?;
    let bounds = pool["min_nodes"].as_u64().zip(pool["max_nodes"].as_u64());
    refuse(
        bounds.is_some_and(|(min, max)| min > max),
        "min_nodes",
        "`min_nodes` is above `max_nodes`",
    )
}

/// The API always wants a count. A pool that scales keeps the one it has, within its bounds.
pub fn set_count(pool: &mut Json, live: &Json) {
    if pool["auto_scale"] == true {
        let min = pool["min_nodes"].as_u64().unwrap_or(0);
        let max = pool["max_nodes"].as_u64().unwrap_or(u64::MAX);
        let count = live["count"].as_u64().or(pool["count"].as_u64()).unwrap_or(1);
        pool["count"] = count.max(min).min(max).into();
    }
}

/// Hides what DigitalOcean and the autoscaler change by themselves.
pub fn show(pool: &mut Json, declared: &Json) {
    hide_own_tags(pool);
    let idle: &[&str] =
        if pool["auto_scale"] == true { &["count"] } else { &["min_nodes", "max_nodes"] };
    for field in idle {
        pool[field] = declared[field].clone();
    }
}

pub fn hide_own_tags(object: &mut Json) {
    if let Some(tags) = object.get_mut("tags").and_then(Json::as_array_mut) {
        let own = |tag: &str| {
            ["k8s", "k8s-worker"].contains(&tag)
                || tag.starts_with("k8s:")
                || tag.starts_with("isoform:")
        };
        tags.retain(|tag| !own(str_of(tag)));
    }
}

/// What a pool is waiting for, if anything.
pub fn unready(pool: &Json) -> Option<String> {
    let nodes = items(&pool["nodes"]);
    let running = nodes.iter().filter(|node| node["status"]["state"] == "running").count() as u64;
    let scales = pool["auto_scale"] == true;
    let needed = match pool[if scales { "min_nodes" } else { "count" }].as_u64().unwrap_or(0) {
        0 if scales => nodes.len().min(1) as u64,
        needed => needed,
    };
    let name = str_of(&pool["name"]);
    (running < needed)
        .then(|| format!("{running} of {needed} nodes of the pool {name} are running"))
}
