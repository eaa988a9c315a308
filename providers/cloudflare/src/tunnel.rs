//! Tunnels, their configuration, and routes to private networks.

use crate::api::{ACCOUNT_ID, ENVELOPED, ID, has_code};
use isoform_sdk::rest::{
    Client, Error, Field, Marker, Resource, Result, Update, boolean, integer, object, str_of, text,
};
use isoform_sdk::{Json, json};

pub const HOSTNAME: Field =
    text("hostname", "The target for a proxied CNAME record that leads into it.").stable();
pub const TOKEN: Field = text("token", "What `cloudflared` takes as TUNNEL_TOKEN.").secret();
const TUNNEL_ID: Field = text("tunnel_id", "The tunnel.");

pub const TUNNEL: Resource = Resource {
    description: "A tunnel, through which `cloudflared` serves traffic with no open port.",
    path: "/accounts/{account_id}/cfd_tunnel/{id}",
    inputs: &[
        ACCOUNT_ID,
        text("name", "A name that no other tunnel of the account has.").required(),
        text(
            "config_src",
            "`cloudflare`, the default, to configure it by a TunnelConfig; \
             `local` for a file of cloudflared's.",
        )
        .one_of(&["cloudflare", "local"])
        .replaces(),
        text("tunnel_secret", "At least 32 bytes in base64; by default Cloudflare makes one.")
            .pattern("^[A-Za-z0-9+/]{43,}={0,2}$")
            .secret()
            .unread(),
    ],
    outputs: &[ID, HOSTNAME, TOKEN],
    identity: &["name"],
    refuses_twins: |_| true,
    filter: "name={name}&is_deleted=false",
    update: Update::Patch,
    timeout_seconds: 300,
    body: |job, body| {
        if job.live.is_null() && body["config_src"].is_null() {
            body["config_src"] = "cloudflare".into();
        }
        Ok(())
    },
    complete: Some(|job, tunnel| complete(job.client, &job.path(""), tunnel)),
    remove: Some(|job| {
        let deleted = job.delete();
        if deleted.as_ref().is_err_and(is_connected) {
            job.client.delete(&job.path("/connections"))?;
        }
        deleted
    }),
    // Routes that have just been deleted can still block it.
    busy: |error| is_connected(error) || has_code(error, 1023),
    ..ENVELOPED
};

fn is_connected(error: &Error) -> bool {
    has_code(error, 1022)
}

pub fn complete(client: &Client, path: &str, tunnel: &mut Json) -> Result<()> {
    tunnel["hostname"] = format!("{}.cfargotunnel.com", str_of(&tunnel["id"])).into();
    tunnel["token"] = match client.get(&format!("{path}/token")) {
        Ok(reply) => reply["result"].clone(),
        // It takes write permission, which a token meant for previews lacks.
        Err(error) if error.status() == Some(403) => Json::Null,
        Err(error) => return Err(error),
    };
    Ok(())
}

const ORIGIN: &[Field] = &[
    integer("connectTimeout", "Seconds to wait for a connection."),
    integer("tlsTimeout", "Seconds to wait for a TLS handshake."),
    integer("tcpKeepAlive", "Seconds between keep-alive packets."),
    integer("keepAliveConnections", "The most idle connections to keep."),
    integer("keepAliveTimeout", "Seconds after which an idle connection is closed."),
    text("httpHostHeader", "The Host header to send."),
    text("originServerName", "The name expected in the service's certificate."),
    text("caPool", "A file of trusted authorities, where cloudflared runs."),
    text("proxyType", "`socks` to act as a SOCKS proxy."),
    boolean("noTLSVerify", "Accept any certificate."),
    boolean("matchSNItoHost", "Use the request's host as the TLS server name."),
    boolean("http2Origin", "Speak HTTP/2 to the service."),
    boolean("disableChunkedEncoding", "Never send a body in chunks."),
    boolean("noHappyEyeballs", "Do not race IPv4 against IPv6."),
    object(
        "access",
        "Have cloudflared check Access tokens.",
        &[
            boolean("required", "Refuse requests without a valid one."),
            text("teamName", "The Zero Trust team.").required(),
            text("audTag", "The `aud` of each accepted application.").set().required(),
        ],
    ),
];

const INGRESS: Field = object(
    "ingress",
    "Rules, of which the first that matches counts. The last must match everything.",
    &[
        text("hostname", "The host that it matches; by default any.").any_case(),
        text("path", "A regular expression for the paths that it matches."),
        text("service", "Where requests go, like `http://web.shop:80` or `http_status:404`.")
            .required(),
        object("originRequest", "How the service is reached.", ORIGIN),
    ],
)
.list()
.required();

pub const CONFIG: Resource = Resource {
    description: "Where a tunnel sends its traffic. Deleting it makes the \
         tunnel answer 404 to everything.",
    path: "/accounts/{account_id}/cfd_tunnel/{tunnel_id}/configurations",
    inputs: &[
        ACCOUNT_ID,
        TUNNEL_ID,
        object(
            "config",
            "The whole configuration.",
            &[
                INGRESS,
                object(
                    "originRequest",
                    "How services are reached, unless a rule says otherwise.",
                    ORIGIN,
                ),
            ],
        )
        .required(),
    ],
    part_of_parent: true,
    update: Update::Put,
    check: |inputs| {
        let Some(rules) = inputs["config"]["ingress"].as_array() else { return Ok(()) };
        let narrows = |rule: &Json, field| !["", "*"].contains(&str_of(&rule[field]));
        match rules.last() {
            Some(last) if !narrows(last, "hostname") && !narrows(last, "path") => Ok(()),
            _ => Err(Error::new("the last rule must match every request")
                .at("config.ingress")
                .help("add `{service: \"http_status:404\"}` at the end")),
        }
    },
    plan: |plan| {
        if plan.overwritten["config"]["ingress"] != closed()["config"]["ingress"] {
            plan.lose_undeclared("/config/ingress", &INGRESS);
        }
        Ok(())
    },
    remove: Some(|job| job.send("PUT", "", &closed()).map(|_| None)),
    ..ENVELOPED
};

/// What a deleted configuration leaves behind.
fn closed() -> Json {
    json!({"config": {"ingress": [{"service": "http_status:404"}]}})
}

pub const ROUTE: Resource = Resource {
    description: "A private network that is reached through a tunnel.",
    path: "/accounts/{account_id}/teamnet/routes/{id}",
    inputs: &[
        ACCOUNT_ID,
        TUNNEL_ID.required(),
        text("network", "The range, like `10.0.0.0/16`.")
            .pattern(r"^[0-9a-fA-F:.]+/\d{1,3}$")
            .canon(range)
            .required(),
        text("virtual_network_id", "Its virtual network; by default the account's."),
        text("comment", "A note. Without one, a new route is given `isoform:` and a token.")
            .pattern("^.{0,100}$")
            .default("\"\""),
    ],
    outputs: &[ID],
    identity: &["network", "virtual_network_id"],
    marker: Marker::Note("comment"),
    // Only the API knows which virtual network a route without one lands in.
    refuses_twins: |_| true,
    filter: "is_deleted=false",
    update: Update::Patch,
    ..ENVELOPED
};

fn range(network: &str) -> String {
    let (address, length) = network.split_once('/').unwrap_or((network, ""));
    format!("{}/{length}", crate::names::content("AAAA", address))
}
