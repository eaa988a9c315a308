//! Managed database clusters.

use isoform_sdk::rest::{
    Field, Job, Marker, Paging, Plan, Resource, Result, Step, boolean, integer, object, plain,
    refuse_if, str_of, take, text,
};
use isoform_sdk::{Json, json};

use crate::account::{PROJECT_ID, assign_project, show_project};
use crate::api::{CREATED, ID, REGION, TAGS, URN, locate, until};
use crate::tags::retag;
use crate::versions::numbers;

const CONNECTION: &[Field] = &[
    text("uri", "The connection string, with the password.").secret(),
    text("host", "The host name."),
    integer("port", "The port."),
    text("database", "The default database."),
    text("user", "The administrator's name."),
    text("password", "The administrator's password.").secret(),
    boolean("ssl", "Whether TLS is required."),
];
const DAYS: &[&str] =
    &["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

pub const CLUSTER: Resource = Resource {
    description: "A managed database server.",
    path: "/v2/databases/{id}",
    one: "/database",
    many: "/databases",
    paging: Paging::Whole,
    inputs: &[
        text("name", "A name that no other database cluster of the team has.")
            .required()
            .replaces(),
        text("engine", "Which database it runs.")
            .one_of(&["pg", "mysql", "redis", "valkey", "mongodb", "kafka", "opensearch"])
            // DigitalOcean converts Redis clusters unasked.
            .canon(|engine| engine.replace("redis", "valkey"))
            .required()
            .replaces(),
        text(
            "version",
            "The engine's major version, like `17` or `\"8.4\"`. A new cluster needs it, and it \
             can only rise.",
        )
        .or_integer()
        .required_to_create()
        .by_steps(),
        REGION.described("The region's slug. A change migrates it.").by_steps(),
        text("size", "The nodes' size, like `db-s-1vcpu-1gb`.").any_case().required().by_steps(),
        integer("num_nodes", "How many nodes, standbys included.")
            .between(1, 15)
            .required()
            .by_steps(),
        integer("storage_size_mib", "The least size of its disk, in MiB.").by_steps(),
        object(
            "maintenance_window",
            "When updates may happen.",
            &[
                text("day", "The day of the week.").one_of(DAYS).required(),
                text("hour", "The time in UTC, like `13:00`.")
                    .pattern(r"^\d\d:\d\d(:00)?$")
                    .canon(|hour| hour.chars().take(5).collect())
                    .required(),
            ],
        )
        .by_steps(),
        text("private_network_uuid", "Its VPC; by default the region's. A change migrates it.")
            .by_steps(),
        PROJECT_ID,
        TAGS.by_steps(),
    ],
    outputs: &[
        ID,
        URN,
        CREATED,
        text("running_version", "The version that it runs, which DigitalOcean may have raised."),
        object("connection", "How to reach it from the internet.", CONNECTION).stable(),
        object("private_connection", "How to reach it from its VPC.", CONNECTION).stable(),
    ],
    identity: &["name"],
    marker: Marker::Tag("tags"),
    timeout_seconds: 1800,
    holds_data: true,
    plan,
    body: |_, body| {
        take(body, "maintenance_window");
        if let Some(version) = body.get_mut("version") {
            *version = plain(version).into();
        }
        Ok(())
    },
    view,
    steps: Some(steps),
    ready: Some(ready),
    ..Resource::DEFAULT
};

fn ready(cluster: &Json) -> Step {
    until(&cluster["status"], &["online"], "error", "database cluster")
}

fn plan(plan: &mut Plan) -> Result<()> {
    if plan.old.is_null() || plan.is_replacement() {
        return Ok(());
    }
    let (old, new) = (plain(&plan.outputs["version"]), plain(&plan.new["version"]));
    let goes_back = !new.is_empty() && numbers(&new) < numbers(&old);
    refuse_if(goes_back, "version", &format!("the cluster runs version {old} and cannot go back"))
}

fn view(job: &mut Job, cluster: &mut Json) -> Result<()> {
    locate(cluster, "dbaas", "id");
    show_project(job, cluster);
    cluster["running_version"] = cluster["version"].clone();
    // DigitalOcean raises a version at its end of life, and a disk with the size or when it fills.
    for field in ["version", "storage_size_mib"] {
        let declared = &job.inputs[field];
        let is_new = job.previous.is_object() && job.previous[field] != *declared;
        let is_ahead = numbers(&plain(&cluster[field])) > numbers(&plain(declared));
        if is_ahead && !declared.is_null() && (field == "version" || !is_new) {
            cluster[field] = declared.clone();
        }
    }
    // MongoDB, and a token without the scope for credentials, give a URI with no password.
    for key in ["connection", "private_connection"] {
        if cluster[key].is_object()
            && str_of(&cluster[key]["password"]).is_empty()
            && job.outputs[key]["password"].is_string()
        {
            cluster[key]["uri"] = Json::Null;
        }
    }
    Ok(())
}

const SIZE: &[&str] = &["size", "num_nodes", "storage_size_mib"];
const PLACE: &[&str] = &["region", "private_network_uuid"];

fn steps(job: &mut Job, cluster: &Json) -> Step {
    let inputs = job.inputs.clone();
    let given = |names: &[&str]| -> Json {
        names.iter().filter_map(|name| Some((*name, inputs.get(name)?.clone()))).collect()
    };
    let mut size = given(SIZE);
    // The disk may have outgrown what is declared, and a larger size refuses a smaller disk.
    if !job.differs("storage_size_mib", cluster)? {
        take(&mut size, "storage_size_mib");
    }
    let changes: [(&[&str], &str, Json); 4] = [
        (SIZE, "/resize", size),
        (PLACE, "/migrate", given(PLACE)),
        (&["version"], "/upgrade", json!({"version": plain(&inputs["version"])})),
        (&["maintenance_window"], "/maintenance", inputs["maintenance_window"].clone()),
    ];
    for (fields, path, body) in changes {
        for field in fields {
            if !job.differs(field, cluster)? {
                continue;
            }
            if let Some(busy) = ready(cluster)? {
                return Ok(Some(busy));
            }
            if job.first_time(field) {
                job.send("PUT", path, &body)?;
            }
            return Ok(Some(format!("changing `{field}`")));
        }
    }
    match assign_project(job, cluster)? {
        None => retag(job, cluster, "database"),
        busy => Ok(busy),
    }
}
