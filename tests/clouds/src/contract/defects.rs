//! The known defects of the vendors' OpenAPI files: every exception that the checks make.

use serde_json::{Value, json};

/// Many of Cloudflare's error schemas reject its own plain error envelope, so all errors are held
/// to this one.
pub(super) const CLOUDFLARE_ERROR_SCHEMA: &str = "dns-records_api-response-common-failure";

struct Defect {
    vendor: &'static str,
    name: &'static str,
    /// JSON pointers into the file.
    at: &'static [&'static str],
    mend: Mend,
}

enum Mend {
    Optional(&'static [&'static str]),
    Nullable,
    /// Adds a value to an `enum`.
    Choice(&'static str),
    /// Adds a text field.
    Field(&'static str),
    /// Adds a path that takes a POST and answers 200, neither with JSON.
    Post(&'static str),
    /// Adds query parameters, each with its type.
    Parameters(&'static [(&'static str, &'static str)]),
}

const DEFECTS: &[Defect] = &[
    Defect {
        vendor: "cloudflare",
        name: "every DNS record requires `data`, which only some types have",
        at: &["/components/schemas/dns-records_dns-record-response"],
        mend: Mend::Optional(&["data"]),
    },
    Defect {
        vendor: "cloudflare",
        name: "fields that are null until set are not nullable",
        at: &[
            "/components/schemas/dns-records_comment",
            "/components/schemas/tunnel_cfd_tunnel/properties/conns_active_at",
            "/components/schemas/tunnel_cfd_tunnel/properties/deleted_at",
            "/components/schemas/tunnel_route/properties/deleted_at",
            "/components/schemas/tunnel_teamnet/properties/deleted_at",
        ],
        mend: Mend::Nullable,
    },
    Defect {
        vendor: "cloudflare",
        name: "an ingress rule requires `hostname`, which the closing catch-all rule cannot have",
        at: &["/components/schemas/tunnel_ingressRule"],
        mend: Mend::Optional(&["hostname"]),
    },
    Defect {
        vendor: "cloudflare",
        name: "an origin certificate requires two fields that no read returns",
        at: &["/components/schemas/tls-certificates-and-hostnames_certificates"],
        mend: Mend::Optional(&["csr", "requested_validity"]),
    },
    Defect {
        vendor: "digitalocean",
        name: "an expander lacks the spelling that the vendor's Terraform provider documents",
        at: &["/components/schemas/cluster_autoscaler_configuration/properties/expanders/items"],
        mend: Mend::Choice("least-waste"),
    },
    Defect {
        vendor: "digitalocean",
        name: "a database's migration lacks the VPC that the vendor's own clients send",
        at: &["/paths/~1v2~1databases~1{database_cluster_uuid}~1migrate/put/requestBody/content/\
               application~1json/schema"],
        mend: Mend::Field("private_network_uuid"),
    },
    Defect {
        vendor: "digitalocean",
        name: "tokens are revoked at another host, which the file does not describe",
        at: &["/paths"],
        mend: Mend::Post("/v1/oauth/revoke"),
    },
    Defect {
        vendor: "digitalocean",
        name: "NS, SRV and TXT records require `flags` and `tag`, which are for CAA records only",
        at: &[
            "/components/schemas/domain_record_ns/allOf/1",
            "/components/schemas/domain_record_srv/allOf/1",
            "/components/schemas/domain_record_txt/allOf/1",
        ],
        mend: Mend::Optional(&["flags", "tag"]),
    },
    Defect {
        vendor: "digitalocean",
        name: "docker-credentials describes two parameters in its text but does not declare them",
        at: &["/paths/~1v2~1registries~1{registry_name}~1docker-credentials/get/parameters"],
        mend: Mend::Parameters(&[("expiry_seconds", "integer"), ("read_write", "boolean")]),
    },
    Defect {
        vendor: "digitalocean",
        name: "the operation's text lets databases be tagged, and its schema does not",
        at: &[
            "/components/schemas/tags_resource/properties/resources/items/properties/resource_type",
        ],
        mend: Mend::Choice("database"),
    },
];

/// Mends a vendor's file. Panics if a listed defect is no longer there.
pub(super) fn mend(vendor: &str, document: &mut Value) {
    for defect in DEFECTS.iter().filter(|defect| defect.vendor == vendor) {
        for pointer in defect.at {
            let changed = document.pointer_mut(pointer).is_some_and(|node| {
                let before = node.clone();
                defect.mend.apply(node);
                *node != before
            });
            assert!(changed, "the defect \"{}\" is not at {pointer}", defect.name);
        }
    }
}

impl Mend {
    fn apply(&self, node: &mut Value) {
        match self {
            Self::Nullable => node["nullable"] = true.into(),
            Self::Field(name) => node["properties"][*name] = json!({"type": "string"}),
            Self::Post(path) => node[*path] = json!({"post": {"responses": {"200": {}}}}),
            Self::Choice(choice) => {
                if let Some(choices) = node["enum"].as_array_mut() {
                    choices.push((*choice).into());
                }
            }
            Self::Optional(fields) => {
                if let Some(required) = node.get_mut("required").and_then(Value::as_array_mut) {
                    required.retain(|name| !fields.iter().any(|field| name == field));
                }
            }
            Self::Parameters(parameters) => {
                if let Some(declared) = node.as_array_mut() {
                    declared.extend(parameters.iter().map(
                        |(name, of)| json!({"in": "query", "name": name, "schema": {"type": of}}),
                    ));
                }
            }
        }
    }
}
