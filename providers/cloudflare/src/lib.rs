//! The Cloudflare provider.

mod access;
mod api;
mod certificate;
mod dns;
mod form;
mod lookups;
mod names;
mod ruleset;
mod service_token;
mod storage;
mod tunnel;
mod worker;
mod worker_route;
mod zone;

use isoform_sdk::{Catalog, Json, Lookup, Resource, json};

use crate::api::API;

struct Cloudflare;

impl Catalog for Cloudflare {
    const RESOURCES: &[(&str, &dyn Resource)] = &[
        ("AccessApplication", &API.serve(&access::APPLICATION)),
        ("AccessPolicy", &API.serve(&access::POLICY)),
        ("AccessServiceToken", &API.serve(&service_token::SERVICE_TOKEN)),
        ("DnsRecord", &API.serve(&dns::RECORD)),
        ("KvNamespace", &API.serve(&storage::NAMESPACE)),
        ("OriginCertificate", &API.serve(&certificate::CERTIFICATE)),
        ("R2Bucket", &API.serve(&storage::BUCKET)),
        ("Ruleset", &API.serve(&ruleset::RULESET)),
        ("Tunnel", &API.serve(&tunnel::TUNNEL)),
        ("TunnelConfig", &API.serve(&tunnel::CONFIG)),
        ("TunnelRoute", &API.serve(&tunnel::ROUTE)),
        ("WorkerRoute", &API.serve(&worker_route::ROUTE)),
        ("WorkerScript", &API.serve(&worker::SCRIPT)),
        ("Zone", &API.serve(&zone::ZONE)),
        ("ZoneSetting", &API.serve(&zone::SETTING)),
    ];

    const LOOKUPS: &[(&str, &dyn Lookup)] = &[
        ("Account", &API.serve(&lookups::ACCOUNT)),
        ("DnsRecord", &API.serve(&lookups::DNS_RECORD)),
        ("Tunnel", &API.serve(&lookups::TUNNEL)),
        ("Zone", &API.serve(&lookups::ZONE)),
    ];

    fn manifest() -> Json {
        let token = json!({
            "type": "string",
            "description": "An API token, of a user or an account.",
            "x-credential": true,
            "x-env": ["CLOUDFLARE_API_TOKEN"],
        });
        let account = json!({
            "type": "string",
            "description": "The account of resources that name none.",
            "x-env": ["CLOUDFLARE_ACCOUNT_ID"],
        });
        let url = json!({
            "type": "string",
            "description": "The API's address, with `/client/v4`.",
            "x-url": true,
            "x-env": ["CLOUDFLARE_BASE_URL"],
        });
        let auth = json!({"scheme": "bearer", "token": "token"});
        json!({
            "name": "cloudflare",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "DNS, tunnels, Access, rules, Workers and storage at Cloudflare.",
            "config": {
                "type": "object",
                "properties": {"token": token, "account_id": account, "url": url},
                "required": ["token"],
                "additionalProperties": false,
            },
            "plansDeletes": true,
            "grants": {
                "http": [{"url": API.default_url, "property": "url", "auth": auth}],
                "files": "read",
            },
        })
    }
}

isoform_sdk::export!(Cloudflare);
