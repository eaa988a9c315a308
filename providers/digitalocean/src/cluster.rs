//! Kubernetes clusters.

use isoform_sdk::host::report;
use isoform_sdk::rest::{
    Client, Error, Field, Job, Marker, Plan, Resource, Result, Step, Update, boolean, items,
    number, object, refuse_if, str_of, text,
};
use isoform_sdk::{Json, json};

use crate::api::{CREATED, ID, REGION, TAGS, URN, locate, until};
use crate::scopes::unless_forbidden;
use crate::{cluster_pools, node_pool, versions};

const SWITCH: &[Field] = &[boolean("enabled", "Whether it is on.").required()];
const WITH_ASSOCIATED: &str = "destroy_with_associated_resources";
const OFF: &str = r#"{"enabled": false}"#;
const DAYS: &[&str] =
    &["any", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

const INPUTS: &[Field] = &[
    text("name", "A name that no other cluster of the team has.").required(),
    REGION.replaces(),
    text(
        "version",
        "`latest`, a minor version like `1.33`, or a slug like \
         `1.33.1-do.2`. `latest` is resolved once, at creation.",
    )
    .pattern(r"^(latest|\d+\.\d+(\.\d+(-do\.\d+)?)?)$")
    .required()
    .by_steps(),
    object(
        "node_pools",
        "The pools that are managed with the cluster, told apart by name. A \
         new size replaces the pool, never the cluster.",
        node_pool::INLINE,
    )
    .list()
    .required()
    .by_steps(),
    text("vpc_uuid", "Its VPC; by default the region's.").replaces(),
    text("cluster_subnet", "The range of pod addresses.").replaces(),
    text("service_subnet", "The range of service addresses.").replaces(),
    text("worker_subnet_uuid", "The VPC subnet of the nodes.").replaces(),
    boolean("isolated_workers", "Give the nodes no public address.").replaces(),
    // From Kubernetes 1.36 on, DigitalOcean takes silence for a yes.
    boolean("ha", "Run a replicated control plane, which costs extra and cannot be switched off.")
        .default("false")
        .always_sent()
        .sticky(),
    boolean("auto_upgrade", "Take new patch releases in the maintenance window.").default("false"),
    boolean("surge_upgrade", "Add nodes before draining old ones in an upgrade.").default("false"),
    object(
        "maintenance_policy",
        "When upgrades may happen.",
        &[
            text("day", "The day of the week.").one_of(DAYS),
            text("start_time", "The time in UTC, like `03:00`.")
                .canon(|time| time.trim_start_matches('0').into()),
        ],
    )
    .sticky(),
    object(
        "control_plane_firewall",
        "Who may reach the API server.",
        &[
            boolean("enabled", "Whether access is restricted.").required(),
            text("allowed_addresses", "Addresses and ranges that are let in.").set().default("[]"),
        ],
    )
    .default(r#"{"enabled": false, "allowed_addresses": []}"#),
    object(
        "cluster_autoscaler_configuration",
        "How the autoscaler decides.",
        &[
            number(
                "scale_down_utilization_threshold",
                "The share of use below which a node may go.",
            ),
            text(
                "scale_down_unneeded_time",
                "How long a node must be unneeded first, like `1m0s`.",
            ),
            text("expanders", "How to choose the pool that grows.")
                .one_of(&["random", "priority", "least_waste", "least-waste"])
                .canon(|expander| expander.replace('-', "_"))
                .list()
                .default("[]"),
        ],
    ),
    object("routing_agent", "The agent that manages routes on the nodes.", SWITCH).default(OFF),
    object("coredns_autoscaler", "Scaling CoreDNS with the cluster.", SWITCH).sticky(),
    TAGS,
    boolean(
        WITH_ASSOCIATED,
        "On deletion, also delete the load balancers, volumes and \
         snapshots that the cluster made.",
    )
    .local(),
];

const OUTPUTS: &[Field] = &[
    ID,
    URN,
    CREATED,
    text("version_slug", "The version that it runs."),
    text("endpoint", "The API server's address.").stable(),
    text("ipv4", "The control plane's public address, if it has one."),
    text("kubeconfig", "A kubeconfig with a short-lived token, fetched anew in each run.")
        .ephemeral()
        .stable(),
];

pub const CLUSTER: Resource = Resource {
    description: "A managed Kubernetes cluster with its node pools.",
    path: "/v2/kubernetes/clusters/{id}",
    one: "/kubernetes_cluster",
    many: "/kubernetes_clusters",
    inputs: INPUTS,
    outputs: OUTPUTS,
    identity: &["name"],
    marker: Marker::Tag("tags"),
    update: Update::Put,
    timeout_seconds: 1800,
    lingers: true,
    holds_data: true,
    delete_warning: "everything that runs in the cluster goes with it",
    check: |inputs| cluster_pools::check(&inputs["node_pools"]),
    plan,
    plan_delete: |plan| {
        if plan.old[WITH_ASSOCIATED] == true {
            plan.lose("the load balancers, volumes and snapshots that it made are deleted too");
        }
    },
    body,
    view: |job, cluster| {
        cluster_pools::show(cluster, &job.inputs["node_pools"]);
        describe(cluster);
        let wanted = str_of(&job.inputs["version"]);
        let slug = str_of(&cluster["version"]);
        if !wanted.is_empty() && versions::satisfies(wanted, slug, cluster["auto_upgrade"] == true)
        {
            cluster["version"] = wanted.into();
        }
        Ok(())
    },
    steps: Some(|job, cluster| match cluster_pools::converge(job, cluster)? {
        None => upgrade(job, cluster),
        busy => Ok(busy),
    }),
    ready: Some(|cluster| {
        let mut pools = items(&cluster["node_pools"]).iter().filter_map(node_pool::unready);
        Ok(running(cluster)?.or_else(|| pools.next()))
    }),
    // Each kubeconfig is a new token in the account, and `status --watch` reads every few seconds.
    complete: Some(|job, cluster| match job.is_inspection() {
        true => Ok(()),
        false => add_kubeconfig(job.client, cluster),
    }),
    remove: Some(remove),
    ..Resource::DEFAULT
};

/// Adds the outputs that are derived from the API's fields.
pub fn describe(cluster: &mut Json) {
    locate(cluster, "kubernetes", "id");
    node_pool::hide_own_tags(cluster);
    cluster["version_slug"] = cluster["version"].clone();
}

pub fn add_kubeconfig(client: &Client, cluster: &mut Json) -> Result<()> {
    if !["provisioning", "error", "deleting", "deleted"]
        .contains(&str_of(&cluster["status"]["state"]))
    {
        // Six hours outlast any run. Without `type`, single sign-on gives one that runs a program.
        let id = str_of(&cluster["id"]);
        let path =
            format!("/v2/kubernetes/clusters/{id}/kubeconfig?expiry_seconds=21600&type=token");
        match unless_forbidden(client.get_text(&path))? {
            Some(kubeconfig) => cluster["kubeconfig"] = kubeconfig.into(),
            None => report::warn(&format!(
                "the cluster {} has no `kubeconfig` in this run: the token lacks the scope \
                 `kubernetes:access_cluster`",
                str_of(&cluster["name"])
            )),
        }
    }
    Ok(())
}

fn remove(job: &mut Job) -> Step {
    let associated = job.path("/destroy_with_associated_resources");
    if job.inputs[WITH_ASSOCIATED] == true {
        return job.client.delete(&(associated + "/dangerous")).map(|()| None);
    }
    // They cannot be listed afterwards, and a failure to list them is no reason to keep it.
    let left = job.client.get(&associated).unwrap_or_default();
    job.client.delete(&job.path(""))?;
    for kind in ["load_balancers", "volumes", "volume_snapshots"] {
        let names: Vec<_> = items(&left[kind]).iter().map(|one| str_of(&one["name"])).collect();
        if !names.is_empty() {
            let (kind, names) = (kind.replace('_', " "), names.join(", "));
            report::warn(&format!("these {kind} of the cluster stay, and are billed: {names}"));
        }
    }
    Ok(None)
}

fn running(cluster: &Json) -> Step {
    let status = &cluster["status"];
    // A degraded cluster still serves, and a deployment may be what mends it.
    until(&status["state"], &["running", "degraded"], "error", "cluster")
        .map_err(|error| error.help(status["message"].as_str().unwrap_or("see the control panel")))
}

fn body(job: &mut Job, body: &mut Json) -> Result<()> {
    if job.live.is_null() {
        let options = job.client.get("/v2/kubernetes/options")?;
        let offered = versions::slugs(&options["options"]["versions"]);
        let wanted = str_of(&job.inputs["version"]);
        let slug = offered.iter().find(|slug| versions::matches(wanted, slug));
        body["version"] = (*slug.ok_or_else(|| not_offered(wanted, &offered))?).into();
        for pool in body["node_pools"].as_array_mut().into_iter().flatten() {
            node_pool::set_count(pool, &Json::Null);
        }
    }
    Ok(())
}

fn not_offered(wanted: &str, offered: &[&str]) -> Error {
    let offered = if offered.is_empty() { "none".to_owned() } else { offered.join(", ") };
    Error::new(format!("DigitalOcean does not offer version {wanted} for this cluster"))
        .at("version")
        .help(format!("on offer: {offered}"))
}

fn plan(plan: &mut Plan) -> Result<()> {
    if plan.is_replacement() {
        return Ok(());
    }
    let drops_ha = plan.outputs["ha"] == true && plan.new["ha"] == false;
    refuse_if(drops_ha, "ha", "a replicated control plane cannot be switched off")?;
    let (wanted, slug) = (str_of(&plan.new["version"]), str_of(&plan.outputs["version_slug"]));
    if !wanted.is_empty()
        && !versions::satisfies(wanted, slug, plan.new["auto_upgrade"] == true)
        && versions::numbers(wanted) < versions::numbers(slug)
    {
        return Err(Error::new(format!("the cluster runs {slug} and cannot go back to {wanted}"))
            .at("version")
            .help(format!("write `version: {slug}`")));
    }
    cluster_pools::plan(plan);
    Ok(())
}

fn upgrade(job: &mut Job, cluster: &Json) -> Step {
    let (wanted, slug) = (str_of(&job.inputs["version"]), str_of(&cluster["version"]));
    if versions::satisfies(wanted, slug, cluster["auto_upgrade"] == true) {
        return Ok(None);
    }
    let message = format!("upgrading from {slug}");
    if job.memo["upgrading from"] == slug || running(cluster)?.is_some() {
        return Ok(Some(message));
    }
    let reply = job.client.get(&job.path("/upgrades"))?;
    let offered = versions::slugs(&reply["available_upgrade_versions"]);
    let next =
        versions::next_upgrade(wanted, &offered).ok_or_else(|| not_offered(wanted, &offered))?;
    job.send("POST", "/upgrade", &json!({"version": next}))?;
    job.memo["upgrading from"] = slug.into();
    Ok(Some(message))
}
