//! Cloudflare's protocol, and what its resource types share.

use isoform_sdk::Json;
use isoform_sdk::rest::{Api, Client, Error, Field, Resource, items, str_of, text};

pub const API: Api = Api {
    vendor: "Cloudflare",
    default_url: "https://api.cloudflare.com/client/v4",
    request_id_header: "cf-ray",
    page_size: 1000,
    // Not every product counts its pages; the last resort is an empty one.
    has_more: |page, seen| {
        page["result_info"]["total_count"].as_u64().is_none_or(|total| (seen as u64) < total)
    },
    complaint: |body| (body["success"] == false).then(|| causes(&body["errors"], 0)),
    is_misrouted: |body| items(&body["errors"]).iter().any(|error| error["code"] == 7000),
    is_deleted: |object| {
        ["deleted_at", "revoked_at"].iter().any(|field| !str_of(&object[field]).is_empty())
    },
    explain: |client, _, path, error| match is_zone_gone(client, path, &error) {
        true => error.gone(),
        false => error,
    },
    ..Api::DEFAULT
};

/// A deleted zone answers 400 with code 1001, and an unknown one 403 with 9109. Both codes have
/// other meanings too, so the message must agree and the list of zones must lack it.
fn is_zone_gone(client: &Client, path: &str, error: &Error) -> bool {
    let Some(id) = path.strip_prefix("/zones/").and_then(|rest| rest.split('/').next()) else {
        return false;
    };
    (has_code(error, 1001) || has_code(error, 9109))
        && error.mentions("invalid zone identifier")
        && client.list("/zones", "/result", 50).is_ok_and(|all| all.iter().all(|z| z["id"] != id))
}

/// An object in Cloudflare's envelope.
pub const ENVELOPED: Resource = Resource { one: "/result", many: "/result", ..Resource::DEFAULT };

const IDENTIFIER: &str = "^[0-9a-f]{32}$";

pub const ID: Field = text("id", "The id that Cloudflare gave it.").stable();
pub const ZONE_ID: Field = text("zone_id", "The id of its zone, not the name.").pattern(IDENTIFIER);
pub const ACCOUNT_ID: Field = text(
    "account_id",
    "The id of its account; by default the provider's `account_id`, or CLOUDFLARE_ACCOUNT_ID.",
)
.pattern(IDENTIFIER)
.configured();

/// Errors with their codes. The real cause is often nested under a general one.
fn causes(errors: &Json, depth: usize) -> String {
    let one = |error: &Json| {
        let mut line = str_of(&error["message"]).to_owned();
        if let Some(pointer) = error["source"]["pointer"].as_str() {
            line += &format!(" at {pointer}");
        }
        if error["code"].is_number() {
            line += &format!(" [code {}]", error["code"]);
        }
        if depth < 8 && !items(&error["error_chain"]).is_empty() {
            line += &format!(": {}", causes(&error["error_chain"], depth + 1));
        }
        line
    };
    items(errors).iter().map(one).collect::<Vec<_>>().join("; ")
}

pub fn has_code(error: &Error, code: u32) -> bool {
    error.mentions(&format!("[code {code}]"))
}
