//! What a database cluster holds: databases, users and a firewall.

use isoform_sdk::rest::{
    Field, Resource, Update, boolean, items, object, plain, refuse_if, refuse_item, str_of, text,
};
use isoform_sdk::{Json, json};

use crate::tags;

const PARENT: Field = text("cluster_id", "The database cluster.");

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
        let reply = job.send("POST", "/reset_auth", &body)?;
        job.outputs["password"] = reply["user"]["password"].clone();
        Ok(Some("setting a new password".into()))
    }),
    ..Resource::DEFAULT
};

const RULES: Field = object(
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
.required();

pub const FIREWALL: Resource = Resource {
    description: "The whole list of who may connect to a database cluster.",
    path: "/v2/databases/{cluster_id}/firewall",
    inputs: &[PARENT, RULES],
    part_of_parent: true,
    update: Update::Put,
    delete_warning: "the database cluster will accept connections from anywhere",
    check: |inputs| {
        let ipv6 = |rule: &Json| rule["type"] == "ip_addr" && str_of(&rule["value"]).contains(':');
        refuse_item(inputs, ("rules", "value"), ipv6, "IPv6 is not supported here")?;
        refuse_if(items(&inputs["rules"]).len() > 100, "rules", "at most 100 rules are allowed")
    },
    plan: |plan| {
        plan.lose_undeclared("/rules", &RULES);
        Ok(())
    },
    body: |job, body| {
        for rule in body["rules"].as_array_mut().into_iter().flatten() {
            rule["value"] = plain(&rule["value"]).into();
        }
        let by_tag = items(&body["rules"]).iter().filter(|rule| rule["type"] == "tag");
        tags::create_missing(job.client, by_tag.map(|rule| &rule["value"]))
    },
    remove: Some(|job| job.send("PUT", "", &json!({"rules": []})).map(|_| None)),
    ..Resource::DEFAULT
};
