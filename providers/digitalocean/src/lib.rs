//! The DigitalOcean provider.

mod account;
mod api;
mod balancer;
mod cluster;
mod cluster_pools;
mod database;
mod database_parts;
mod dns;
mod droplet;
mod lookups;
mod network;
mod node_pool;
mod registry;
mod scopes;
mod tags;
mod versions;
mod volume;

use isoform_sdk::{Catalog, Json, Lookup, Resource, json};

use crate::api::API;

struct DigitalOcean;

impl Catalog for DigitalOcean {
    const RESOURCES: &[(&str, &dyn Resource)] = &[
        ("Certificate", &API.serve(&balancer::CERTIFICATE)),
        ("ContainerRegistry", &API.serve(&registry::REGISTRY)),
        ("Database", &API.serve(&database_parts::DATABASE)),
        ("DatabaseCluster", &API.serve(&database::CLUSTER)),
        ("DatabaseFirewall", &API.serve(&database_parts::FIREWALL)),
        ("DatabaseUser", &API.serve(&database_parts::USER)),
        ("DnsRecord", &API.serve(&dns::RECORD)),
        ("Domain", &API.serve(&dns::DOMAIN)),
        ("Droplet", &API.serve(&droplet::DROPLET)),
        ("Firewall", &API.serve(&network::FIREWALL)),
        ("KubernetesCluster", &API.serve(&cluster::CLUSTER)),
        ("KubernetesNodePool", &API.serve(&node_pool::NODE_POOL)),
        ("LoadBalancer", &API.serve(&balancer::LOAD_BALANCER)),
        ("Project", &API.serve(&account::PROJECT)),
        ("RegistryCredentials", &API.serve(&registry::CREDENTIALS)),
        ("ReservedIp", &API.serve(&network::RESERVED_IP)),
        ("SshKey", &API.serve(&account::SSH_KEY)),
        ("Volume", &API.serve(&volume::VOLUME)),
        ("VolumeAttachment", &API.serve(&volume::ATTACHMENT)),
        ("Vpc", &API.serve(&network::VPC)),
    ];

    const LOOKUPS: &[(&str, &dyn Lookup)] = &[
        ("Image", &API.serve(&lookups::IMAGE)),
        ("KubernetesCluster", &API.serve(&lookups::CLUSTER)),
        ("KubernetesVersions", &API.serve(&lookups::VERSIONS)),
        ("SshKey", &API.serve(&lookups::SSH_KEY)),
        ("Vpc", &API.serve(&lookups::VPC)),
    ];

    fn manifest() -> Json {
        let token = json!({
            "type": "string",
            "description": "A personal access token.",
            "x-credential": true,
            "x-env": ["DIGITALOCEAN_TOKEN", "DIGITALOCEAN_ACCESS_TOKEN"],
        });
        let url = json!({
            "type": "string",
            "description": "The API's address, without `/v2`.",
            "x-url": true,
            "x-env": ["DIGITALOCEAN_API_URL"],
        });
        let revocation_url = json!({
            "type": "string",
            "description": "Where registry credentials are revoked, if `url` is not the usual one.",
            "x-url": true,
            "x-env": ["DIGITALOCEAN_REVOCATION_URL"],
        });
        let auth = json!({"scheme": "bearer", "token": "token"});
        json!({
            "name": "digitalocean",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Clusters, droplets, networks, databases and DNS at DigitalOcean.",
            "config": {
                "type": "object",
                "properties": {"token": token, "url": url, "revocation_url": revocation_url},
                "required": ["token"],
                "additionalProperties": false,
            },
            "plansDeletes": true,
            "grants": {"http": [
                {"url": API.default_url, "property": "url", "auth": auth},
                {"url": registry::REVOCATION_URL, "property": "revocation_url"},
            ]},
        })
    }
}

isoform_sdk::export!(DigitalOcean);
