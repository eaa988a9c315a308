//! Load balancers and their certificates.

use isoform_sdk::rest::{
    Error, Field, Job, Resource, Result, Update, boolean, encode, integer, list_at, object,
    require_inputs, str_of, take, text,
};
use isoform_sdk::{Json, json};

use crate::api::{CREATED, ID, REGION, URN, locate, until};
use crate::tags;

const RULE: &[Field] = &[
    text("entry_protocol", "The protocol that clients use.")
        .one_of(&["http", "https", "http2", "http3", "tcp", "udp"])
        .required(),
    integer("entry_port", "The port that clients use.").between(1, 65535).required(),
    text("target_protocol", "The protocol to the droplets.")
        .one_of(&["http", "https", "http2", "tcp", "udp"])
        .required(),
    integer("target_port", "The port on the droplets.").between(1, 65535).required(),
    text("certificate_id", "The certificate with which TLS ends here."),
    boolean("tls_passthrough", "Pass TLS on to the droplets instead."),
];

const HEALTH_CHECK: &[Field] = &[
    text("protocol", "The protocol of a probe.").one_of(&["http", "https", "tcp"]),
    integer("port", "The port that is probed.").between(1, 65535),
    text("path", "The path of an HTTP probe."),
    integer("check_interval_seconds", "The time between probes."),
    integer("response_timeout_seconds", "How long a probe may take."),
    integer("unhealthy_threshold", "The failures in a row that take a droplet out."),
    integer("healthy_threshold", "The successes in a row that bring it back."),
];

pub const LOAD_BALANCER: Resource = Resource {
    description: "A regional load balancer in front of droplets.",
    path: "/v2/load_balancers/{id}",
    one: "/load_balancer",
    many: "/load_balancers",
    inputs: &[
        text("name", "A name that no other load balancer of the team has.").required(),
        REGION.replaces().always_sent(),
        object("forwarding_rules", "What it listens on and where that goes.", RULE)
            .set()
            .required(),
        integer("droplet_ids", "The droplets behind it. Not with `tag`.").set(),
        text("tag", "Put the droplets with this tag behind it. Not with `droplet_ids`.").any_case(),
        integer("size_unit", "How many nodes it has. This can change once an hour.")
            .between(1, 100)
            .default("1"),
        object("health_check", "How droplets are probed.", HEALTH_CHECK),
        object(
            "sticky_sessions",
            "Keeping a client on one droplet.",
            &[
                text("type", "How clients are recognised.").one_of(&["cookies", "none"]),
                text("cookie_name", "The cookie's name."),
                integer("cookie_ttl_seconds", "The cookie's lifetime."),
            ],
        ),
        object(
            "firewall",
            "Who may connect, as `ip:ADDRESS` or `cidr:RANGE`.",
            &[text("allow", "Only these may.").set(), text("deny", "These may not.").set()],
        ),
        boolean("redirect_http_to_https", "Redirect port 80 to port 443."),
        boolean(
            "enable_proxy_protocol",
            "Tell the droplets the client's address by the PROXY protocol.",
        ),
        boolean("enable_backend_keepalive", "Reuse connections to the droplets."),
        boolean("disable_lets_encrypt_dns_records", "Make no DNS records for its certificates."),
        integer("http_idle_timeout_seconds", "When an idle connection is closed.")
            .between(30, 600)
            .default("60"),
        text("tls_cipher_policy", "Which ciphers are offered.")
            .one_of(&["DEFAULT", "STRONG"])
            .default("\"DEFAULT\""),
        text("project_id", "Its project.").sticky(),
        text("vpc_uuid", "Its VPC; by default the region's.").replaces().always_sent(),
        text("type", "Whether it works on requests or on packets.")
            .one_of(&["REGIONAL", "REGIONAL_NETWORK"])
            .replaces()
            .always_sent(),
        text("network", "Whether it has a public address.")
            .one_of(&["EXTERNAL", "INTERNAL"])
            .replaces()
            .always_sent(),
        text("network_stack", "Whether it also has IPv6.")
            .one_of(&["IPV4", "DUALSTACK"])
            .replaces()
            .always_sent(),
    ],
    outputs: &[
        ID,
        URN,
        CREATED,
        text("ip", "Its IPv4 address.").stable(),
        text("ipv6", "Its IPv6 address.").stable(),
    ],
    identity: &["name"],
    refuses_twins: |_| true,
    update: Update::Put,
    lingers: true,
    check: |inputs| match inputs.get("tag").and(inputs.get("droplet_ids")) {
        Some(_) => Err(Error::new("give `tag` or `droplet_ids`, not both").at("tag")),
        None => Ok(()),
    },
    body: |job, body| {
        let by_tag = job.inputs.get("droplet_ids").is_none() && !str_of(&body["tag"]).is_empty();
        take(body, if by_tag { "droplet_ids" } else { "tag" });
        if !by_tag && body["droplet_ids"].is_null() {
            body["droplet_ids"] = json!([]);
        }
        body["region"] = str_of(&body["region"]).to_lowercase().into();
        drop_inapplicable(body, &job.inputs);
        tags::create_missing(job.client, body.get("tag").into_iter())
    },
    view: |_, balancer| {
        locate(balancer, "loadbalancer", "id");
        if !str_of(&balancer["tag"]).is_empty() {
            balancer["droplet_ids"] = Json::Null;
        }
        Ok(())
    },
    ready: Some(|balancer| until(&balancer["status"], &["active"], "errored", "load balancer")),
    ..Resource::DEFAULT
};

/// Takes out the live settings that the declared ones leave no use for.
fn drop_inapplicable(body: &mut Json, declared: &Json) {
    for (object, switch, off, settings) in [
        ("health_check", "protocol", "tcp", &["path"][..]),
        ("sticky_sessions", "type", "none", &["cookie_name", "cookie_ttl_seconds"]),
    ] {
        let Some(sent) = body.get_mut(object).filter(|sent| sent[switch] == off) else { continue };
        for setting in settings.iter().filter(|setting| declared[object][setting].is_null()) {
            take(sent, setting);
        }
    }
}

/// Known by its name, because each renewal gives it a new id.
pub const CERTIFICATE: Resource = Resource {
    description: "A TLS certificate for load balancers: your own, or one from Let's Encrypt.",
    path: "/v2/certificates/{name}",
    one: "/certificate",
    many: "/certificates",
    inputs: &[
        text("name", "A name that no other certificate of the team has."),
        text("type", "Where it comes from; by default `custom`.")
            .one_of(&["custom", "lets_encrypt"])
            .replaces(),
        text("dns_names", "For Let's Encrypt: its names, in domains that DigitalOcean serves.")
            .any_case()
            .set()
            .replaces(),
        text("private_key", "For your own: the key, in PEM.").secret().replaces().unread(),
        text("leaf_certificate", "For your own: the certificate, in PEM.").replaces().unread(),
        text("certificate_chain", "For your own: the intermediate certificates, in PEM.")
            .replaces()
            .unread(),
    ],
    outputs: &[
        text("id", "Its present id. A renewal changes it."),
        text("not_after", "When it expires."),
        text("sha1_fingerprint", "Its SHA-1 fingerprint."),
    ],
    identity: &["name"],
    check: |inputs| {
        let needed: &[&str] = match inputs.get("type").map(str_of) {
            Some("") => &[],
            Some("lets_encrypt") => &["dns_names"],
            _ => &["private_key", "leaf_certificate"],
        };
        require_inputs(inputs, needed, "a certificate of this type")
    },
    plan: |plan| {
        if plan.is_replacement() && plan.old["name"] == plan.new["name"] {
            plan.explain(
                "name",
                "with the same name the old certificate must go first, which fails \
                 while it is in use; give the new one another name",
            );
        }
        Ok(())
    },
    fetch: Some(certificate),
    ready: Some(|certificate| until(&certificate["state"], &["verified"], "error", "certificate")),
    remove: Some(|job| match certificate(job)? {
        Some(found) => {
            job.client.delete(&format!("/v2/certificates/{}", str_of(&found["id"]))).map(|()| None)
        }
        None => Ok(None),
    }),
    busy: |error| {
        error.status() == Some(403) && (error.mentions("in use") || error.mentions("being used"))
    },
    ..Resource::DEFAULT
};

fn certificate(job: &mut Job) -> Result<Option<Json>> {
    let reply = job.client.get(&format!("/v2/certificates?name={}", encode(&job.key())))?;
    let listed = list_at(&reply, "/certificates")?;
    Ok(listed.iter().find(|found| found["name"] == job.key()).cloned())
}
