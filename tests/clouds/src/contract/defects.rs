//! The known defects of the vendors' OpenAPI files: every exception that the checks make.

use serde_json::{Value, json};

/// Many of Cloudflare's error schemas reject its own plain error envelope, so all errors are held
/// to this one.
pub(super) const CLOUDFLARE_ERROR_SCHEMA: &str = "dns-records_api-response-common-failure";

pub(super) struct Defect {
    name: &'static str,
    /// JSON pointers into the file.
    at: &'static [&'static str],
    mend: fn(&mut Value),
}

pub(super) const CLOUDFLARE: &[Defect] = &[
    Defect {
        name: "every DNS record requires `data`, which only some types have",
        at: &["/components/schemas/dns-records_dns-record-response"],
        mend: |schema| make_optional(schema, &["data"]),
    },
    Defect {
        name: "fields that are null until set are not nullable",
        at: &[
            "/components/schemas/dns-records_comment",
            "/components/schemas/tunnel_cfd_tunnel/properties/conns_active_at",
            "/components/schemas/tunnel_cfd_tunnel/properties/deleted_at",
            "/components/schemas/tunnel_route/properties/deleted_at",
            "/components/schemas/tunnel_teamnet/properties/deleted_at",
        ],
        mend: |schema| schema["nullable"] = true.into(),
    },
    Defect {
        name: "an ingress rule requires `hostname`, which the closing catch-all rule cannot have",
        at: &["/components/schemas/tunnel_ingressRule"],
        mend: |schema| make_optional(schema, &["hostname"]),
    },
    Defect {
        name: "an origin certificate requires two fields that no read returns",
        at: &["/components/schemas/tls-certificates-and-hostnames_certificates"],
        mend: |schema| make_optional(schema, &["csr", "requested_validity"]),
    },
];

pub(super) const DIGITALOCEAN: &[Defect] = &[
    Defect {
        name: "an expander lacks the spelling that the vendor's Terraform provider documents",
        at: &["/components/schemas/cluster_autoscaler_configuration/properties/expanders/items"],
        mend: |schema| push(&mut schema["enum"], json!("least-waste")),
    },
    Defect {
        name: "a database's migration lacks the VPC that the vendor's own clients send",
        at: &["/paths/~1v2~1databases~1{database_cluster_uuid}~1migrate/put/requestBody/content/\
               application~1json/schema"],
        mend: |schema| schema["properties"]["private_network_uuid"] = json!({"type": "string"}),
    },
    Defect {
        name: "tokens are revoked at another host, which the file does not describe",
        at: &["/paths"],
        mend: |paths| paths["/v1/oauth/revoke"] = json!({"post": {"responses": {"200": {}}}}),
    },
    Defect {
        name: "NS, SRV and TXT records require `flags` and `tag`, which are for CAA records only",
        at: &[
            "/components/schemas/domain_record_ns/allOf/1",
            "/components/schemas/domain_record_srv/allOf/1",
            "/components/schemas/domain_record_txt/allOf/1",
        ],
        mend: |schema| make_optional(schema, &["flags", "tag"]),
    },
    Defect {
        name: "docker-credentials describes two parameters in its text but does not declare them",
        at: &["/paths/~1v2~1registries~1{registry_name}~1docker-credentials/get/parameters"],
        mend: |parameters| {
            for (name, of) in [("expiry_seconds", "integer"), ("read_write", "boolean")] {
                push(parameters, json!({"in": "query", "name": name, "schema": {"type": of}}));
            }
        },
    },
    Defect {
        name: "the operation's text lets databases be tagged, and its schema does not",
        at: &[
            "/components/schemas/tags_resource/properties/resources/items/properties/resource_type",
        ],
        mend: |schema| push(&mut schema["enum"], json!("database")),
    },
];

/// Mends a vendor's file. Panics if a listed defect is no longer there.
pub(super) fn mend(defects: &[Defect], document: &mut Value) {
    for defect in defects {
        for pointer in defect.at {
            let changed = document.pointer_mut(pointer).is_some_and(|node| {
                let before = node.clone();
                (defect.mend)(node);
                *node != before
            });
            assert!(changed, "the defect \"{}\" is not at {pointer}", defect.name);
        }
    }
}

fn push(list: &mut Value, item: Value) {
    list.as_array_mut().expect("a defect is in a list").push(item);
}

fn make_optional(schema: &mut Value, fields: &[&str]) {
    let required = schema["required"].as_array_mut().expect("a defect is in `required`");
    required.retain(|name| !fields.iter().any(|field| name == field));
}
