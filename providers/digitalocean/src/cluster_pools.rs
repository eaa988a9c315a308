//! The node pools that a cluster declares. Its other pools are left alone.

use isoform_sdk::host::system;
use isoform_sdk::rest::{Error, Job, Plan, Result, Step, items, refuse_if, str_of};
use isoform_sdk::{Json, json};

use crate::node_pool::{self, INLINE};
use crate::tags::has_tag;

/// Added to the name of a pool that makes way for one of another size.
const RETIRING: &str = "-retiring";

/// How long a pool whose request was not answered may take to show.
const LOST_MS: u64 = 15_000;

fn named<'a>(pools: &'a Json, name: &str) -> Option<&'a Json> {
    items(pools).iter().find(|pool| pool["name"] == name)
}

fn same_size(a: &Json, b: &Json) -> bool {
    str_of(&a["size"]).eq_ignore_ascii_case(str_of(&b["size"]))
}

pub fn check(pools: &Json) -> Result<()> {
    refuse_if(*pools == json!([]), "node_pools", "a cluster needs at least one node pool")?;
    for (index, pool) in items(pools).iter().enumerate() {
        let at = format!("node_pools[{index}].");
        node_pool::check(pool, &at)?;
        let repeats = items(pools)[..index].iter().any(|other| other["name"] == pool["name"]);
        refuse_if(pool["name"].is_string() && repeats, &(at + "name"), "two pools have this name")?;
    }
    Ok(())
}

pub fn plan(plan: &mut Plan) {
    for old in items(&plan.old["node_pools"]) {
        let name = str_of(&old["name"]);
        if named(&plan.new["node_pools"], name).is_some_and(|new| !same_size(old, new)) {
            let reason = "the pool is replaced: its old nodes go once the new ones are running";
            plan.explain(&format!("node_pools[name={name}].size"), reason);
        }
    }
}

/// Keeps the declared pools, in the declared order; or all, if none is declared yet.
pub fn show(cluster: &mut Json, declared: &Json) {
    let live = cluster["node_pools"].take();
    let order = if declared.is_null() { &live } else { declared };
    let pools = items(order).iter().filter_map(|wanted| {
        let pool = named(&live, str_of(&wanted["name"])).filter(|pool| pool.is_object())?;
        Some(shown(cluster, pool, if declared.is_null() { declared } else { wanted }))
    });
    cluster["node_pools"] = pools.collect();
}

/// A pool as it compares with its declaration: without the tags that it has from its cluster.
fn shown(cluster: &Json, pool: &Json, wanted: &Json) -> Json {
    let mut pool = pool.clone();
    node_pool::show(&mut pool, wanted);
    let own = |tag: &&Json| has_tag(wanted, tag) || !has_tag(cluster, tag);
    pool["tags"] = items(&pool["tags"]).iter().filter(own).cloned().collect();
    pool
}

/// Takes the next step towards the declared pools. Old pools go last, once the others are running.
pub fn converge(job: &mut Job, cluster: &Json) -> Step {
    if job.is_creating() {
        return Ok(None);
    }
    let (declared, live) = (job.inputs["node_pools"].clone(), &cluster["node_pools"]);
    // Stored, so that a pool dropped from the file is still deleted after an interrupted run.
    for pool in items(&job.previous["node_pools"]).iter().chain(items(&declared)) {
        job.private["pools"][str_of(&pool["name"])] = true.into();
    }
    if cluster["status"]["state"] == "provisioning" {
        return Ok(Some("the cluster is being provisioned".into()));
    }
    for wanted in items(&declared) {
        if let Some(busy) = converge_one(job, wanted, cluster)? {
            return Ok(Some(busy));
        }
    }
    let retired = items(live).iter().find(|pool| {
        let name = str_of(&pool["name"]);
        let owned = job.private["pools"][name.trim_end_matches(RETIRING)] == true;
        owned && named(&declared, name).is_none()
    });
    let Some(retired) = retired else {
        let names = items(&declared).iter().map(|pool| (str_of(&pool["name"]), true));
        job.private["pools"] = names.collect();
        return Ok(None);
    };
    for pool in items(&declared).iter().filter_map(|pool| named(live, str_of(&pool["name"]))) {
        if let Some(busy) = node_pool::unready(pool) {
            return Ok(Some(busy));
        }
    }
    let path = pool_path(job, retired);
    if job.first_time(&format!("delete {path}")) {
        job.client.delete(&path)?;
    }
    Ok(Some(format!("deleting the pool {}", str_of(&retired["name"]))))
}

fn pool_path(job: &Job, pool: &Json) -> String {
    job.path(&format!("/node_pools/{}", str_of(&pool["id"])))
}

fn converge_one(job: &mut Job, wanted: &Json, cluster: &Json) -> Step {
    let (name, live) = (str_of(&wanted["name"]), &cluster["node_pools"]);
    let mut body = wanted.clone();
    let Some(pool) = named(live, name) else {
        if job.first_time(&format!("add {name}")) {
            node_pool::set_count(&mut body, &Json::Null);
            match job.send("POST", "/node_pools", &body) {
                // Sent again, it might add a second pool. The next reads show whether it arrived.
                Err(error) if error.is_unsure() => job.memo["lost"][name] = system::now().into(),
                sent => drop(sent?),
            }
        }
        if job.memo["lost"][name].as_u64().is_some_and(|since| system::now() > since + LOST_MS) {
            let message = format!("the request for the pool {name} got no answer, and made none");
            return Err(Error::new(message).help("run again"));
        }
        return Ok(Some(format!("adding the pool {name}")));
    };
    let shown = shown(cluster, pool, wanted);
    let resized = !same_size(wanted, pool);
    // A PUT resets what it omits, so a pool that is only renamed is sent as it is.
    let source = if resized { &shown } else { wanted };
    body = json!({});
    for field in INLINE.iter().filter(|field| field.name != "size") {
        if let Some(value) = field.or_default(&source[field.name]) {
            body[field.name] = value;
        }
    }
    if resized {
        let mut spare = format!("{name}{RETIRING}");
        while named(live, &spare).is_some() {
            spare += RETIRING;
        }
        body["name"] = spare.into();
    } else if INLINE.iter().all(|field| field.agrees(&wanted[field.name], &shown[field.name])) {
        return Ok(None);
    }
    node_pool::set_count(&mut body, pool);
    let path = pool_path(job, pool);
    let first = job.first_time(&format!("change {path}"));
    if first {
        job.client.send("PUT", &path, &body)?;
    }
    Ok((first || resized).then(|| format!("changing the pool {name}")))
}
