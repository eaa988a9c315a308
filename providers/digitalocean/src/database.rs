//! Managed database clusters, with their databases, users and firewall.

use isoform_sdk::rest::{
    Error, Field, Job, Marker, Paging, Plan, Resource, Result, Step, Update, boolean, integer,
    items, object, plain, str_of, take, text,
};
use isoform_sdk::{Json, json};

use crate::api::{CREATED, ID, REGION, TAGS, URN, locate, retag, until};
use crate::versions::numbers;

const PARENT: Field = text("cluster_id", "The database cluster.");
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
        text("version", "The engine's major version. It can only rise.").or_integer().by_steps(),
        REGION.described("The region's slug. A change migrates it.").by_steps(),
        text("size", "The nodes' size, like `db-s-1vcpu-1gb`.").any_case().required().by_steps(),
        integer("num_nodes", "How many nodes, standbys included.")
            .between(1, 15)
            .required()
            .by_steps(),
        integer("storage_size_mib", "Its disk, in MiB.").by_steps(),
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
        text("private_network_uuid", "Its VPC; by default the region's.").replaces(),
        text("project_id", "The project that it is created in.").replaces().unread(),
        TAGS.by_steps(),
    ],
    outputs: &[
        ID,
        URN,
        CREATED,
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
    let (old, new) = (plain(&plan.old["version"]), plain(&plan.new["version"]));
    if !new.is_empty() && numbers(&new) < numbers(&old) {
        return Err(
            Error::new(format!("the cluster runs version {old} and cannot go back")).at("version")
        );
    }
    Ok(())
}

fn view(job: &mut Job, cluster: &mut Json) -> Result<()> {
    locate(cluster, "dbaas", "id");
    // Redis versions are raised by force.
    let ahead = numbers(&plain(&cluster["version"])) > numbers(&plain(&job.inputs["version"]));
    if ahead
        && !job.inputs["version"].is_null()
        && ["redis", "valkey"].contains(&str_of(&cluster["engine"]))
    {
        cluster["version"] = job.inputs["version"].clone();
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

fn steps(job: &mut Job, cluster: &Json) -> Step {
    let inputs = job.inputs.clone();
    let mut resize = json!({"size": inputs["size"], "num_nodes": inputs["num_nodes"]});
    if let Some(storage) = inputs.get("storage_size_mib") {
        resize["storage_size_mib"] = storage.clone();
    }
    let changes: [(&[&str], &str, Json); 4] = [
        (&["size", "num_nodes", "storage_size_mib"], "/resize", resize),
        (&["region"], "/migrate", json!({"region": inputs["region"]})),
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
            if job.first_time(path) {
                job.client.send("PUT", &job.path(path), &body)?;
            }
            return Ok(Some(format!("changing `{field}`")));
        }
    }
    retag(job, cluster, "database")
}

pub const DATABASE: Resource = Resource {
    description: "A database in a database cluster.",
    path: "/v2/databases/{cluster_id}/dbs/{name}",
    one: "/db",
    inputs: &[PARENT, text("name", "Its name.")],
    identity: &["name"],
    holds_data: true,
    ..Resource::DEFAULT
};

const USER_SETTINGS: &[Field] = &[
    boolean("pg_allow_replication", "For PostgreSQL: let it replicate."),
    object(
        "acl",
        "For Kafka: its rights by topic.",
        &[
            text("topic", "A topic or a pattern.").required(),
            text("permission", "What it may do.")
                .one_of(&["admin", "consume", "produce", "produceconsume"])
                .required(),
        ],
    )
    .set(),
    object(
        "opensearch_acl",
        "For OpenSearch: its rights by index.",
        &[
            text("index", "An index or a pattern.").required(),
            text("permission", "What it may do.")
                .one_of(&["deny", "admin", "read", "readwrite", "write"])
                .required(),
        ],
    )
    .set(),
    object(
        "mongo_user_settings",
        "For MongoDB: its rights.",
        &[
            text("databases", "The databases that it may use.").set(),
            text("role", "What it may do in them.").one_of(&["readOnly", "readWrite", "dbAdmin"]),
        ],
    ),
];

pub const USER: Resource = Resource {
    description: "A user of a database cluster, with a generated password.",
    path: "/v2/databases/{cluster_id}/users/{name}",
    one: "/user",
    inputs: &[
        PARENT,
        text("name", "Its name."),
        object(
            "settings",
            "Its rights. The API does not show them, so drift in them is not seen.",
            USER_SETTINGS,
        )
        .unread()
        .default("{}"),
        object(
            "mysql_settings",
            "For MySQL. A change gives it a new password.",
            &[text("auth_plugin", "How it signs in.")
                .one_of(&["mysql_native_password", "caching_sha2_password"])
                .required()],
        )
        .by_steps(),
    ],
    outputs: &[
        text("role", "`primary` for the administrator, else `normal`.").stable(),
        text("password", "Its password.").secret(),
        text("access_cert", "For Kafka: its client certificate.").secret(),
        text("access_key", "For Kafka: its client key.").secret(),
    ],
    identity: &["name"],
    update: Update::Put,
    plan: |plan| {
        plan.lock("cluster_id");
        Ok(())
    },
    steps: Some(|job, user| {
        // MongoDB shows a password only once, and that reply may have been lost.
        let lost =
            job.was_recovered() && user["password"].is_null() && job.outputs["password"].is_null();
        if !(lost || job.differs("mysql_settings", user)?) || !job.first_time("reset") {
            return Ok(None);
        }
        let body = job
            .inputs
            .get("mysql_settings")
            .map_or(json!({}), |settings| json!({"mysql_settings": settings}));
        let reply = job.client.send("POST", &job.path("/reset_auth"), &body)?;
        job.outputs["password"] = reply["user"]["password"].clone();
        Ok(Some("setting a new password".into()))
    }),
    ..Resource::DEFAULT
};

pub const FIREWALL: Resource = Resource {
    description: "The whole list of who may connect to a database cluster.",
    path: "/v2/databases/{cluster_id}/firewall",
    inputs: &[
        PARENT,
        object(
            "rules",
            "The trusted sources, at most 100.",
            &[
                text("type", "What `value` names.")
                    .one_of(&["droplet", "k8s", "ip_addr", "tag", "app"])
                    .required(),
                text("value", "An id, a tag, or an IPv4 address or range.").or_integer().required(),
            ],
        )
        .set()
        .required(),
    ],
    part_of_parent: true,
    update: Update::Put,
    delete_warning: "the database cluster will accept connections from anywhere",
    check: |inputs| {
        let rules = items(&inputs["rules"]);
        let ipv6 = |rule: &Json| rule["type"] == "ip_addr" && str_of(&rule["value"]).contains(':');
        match rules.iter().position(ipv6) {
            Some(index) => {
                Err(Error::new("IPv6 is not supported here").at(format!("rules[{index}].value")))
            }
            None if rules.len() > 100 => {
                Err(Error::new("at most 100 rules are allowed").at("rules"))
            }
            None => Ok(()),
        }
    },
    body: |_, body| {
        for rule in body["rules"].as_array_mut().into_iter().flatten() {
            rule["value"] = plain(&rule["value"]).into();
        }
        Ok(())
    },
    remove: Some(|job| job.client.send("PUT", &job.path(""), &json!({"rules": []})).map(|_| None)),
    ..Resource::DEFAULT
};
