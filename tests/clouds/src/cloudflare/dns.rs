//! DNS records.

use std::net::{Ipv4Addr, Ipv6Addr};

use serde_json::{Value, json};

use super::protocol::{ensure, failure, fetch, ok, page, take, unsupported};
use crate::message::{Answer, Reply, Request, items, now, overlay, plain, text};
use crate::store::Store;

const FILTERS: [(&str, &str); 4] =
    [("name", "/name"), ("name.exact", "/name"), ("type", "/type"), ("content.exact", "/content")];

pub(super) fn handle(store: &mut Store, request: &Request, zone: &Value, route: &[&str]) -> Answer {
    let path = &request.path;
    let written = |id: &str, created: &Value| {
        let blank = json!({
            "id": id, "proxied": false, "comment": null, "tags": [], "settings": {}, "meta": {},
            "created_on": created, "modified_on": now(),
        });
        overlay(blank, &request.body)
    };
    match (request.method.as_str(), route) {
        ("GET", []) => page(request, store.filtered(request, &FILTERS), 100, true),
        ("POST", []) => save(store, zone, written(&store.hex(), &now().into())),
        ("GET", [_]) => ok(fetch(store, path, 81044)?),
        ("PUT", [id]) => save(store, zone, written(id, &fetch(store, path, 81044)?["created_on"])),
        ("PATCH", [_]) => save(store, zone, overlay(fetch(store, path, 81044)?, &request.body)),
        ("DELETE", [id]) => take(store, path, 81044).and(ok(json!({"id": id}))),
        _ => unsupported(),
    }
}

/// In lower case and Punycode, with no final dot.
pub(super) fn ascii_name(name: &str) -> String {
    let name = name.trim_end_matches('.');
    url::Host::parse(name).map_or_else(|_| name.to_lowercase(), |host| host.to_string())
}

/// An error whose real cause is nested under a general one.
fn invalid(code: u32, cause: &str) -> Reply {
    let chain = json!([{"code": code, "message": cause}]);
    failure(400, json!({"code": 1004, "message": "DNS Validation Error", "error_chain": chain}))
}

fn validate(holds: bool, code: u32, cause: &str) -> Result<(), Reply> {
    if holds { Ok(()) } else { Err(invalid(code, cause)) }
}

fn save(store: &mut Store, zone: &Value, mut record: Value) -> Answer {
    let apex = text(&zone["name"]);
    record["name"] = match ascii_name(text(&record["name"])) {
        name if name == "@" => apex.to_owned(),
        name if name == apex || name.ends_with(&format!(".{apex}")) => name,
        name => format!("{name}.{apex}"),
    }
    .into();
    record["content"] = content(&record, apex)?.into();
    let proxiable = is_address(&record) || record["type"] == "CNAME";
    record["proxiable"] = proxiable.into();
    if record["proxied"] == true {
        validate(proxiable, 9004, "This record type cannot be proxied.")?;
        record["ttl"] = 1.into();
    }
    let is_short = record["ttl"].as_u64().is_some_and(|ttl| (2..60).contains(&ttl));
    let message = "TTL must be between 60 and 86400 seconds, or 1 for Automatic.";
    validate(!is_short || zone["plan"]["legacy_id"] == "enterprise", 9021, message)?;
    let message = "DNS record comment exceeds the maximum length of 100 characters.";
    validate(text(&record["comment"]).chars().count() <= 100, 9313, message)?;
    let message = "DNS record has tags, exceeding the quota of 0.";
    validate(items(&record["tags"]).is_empty(), 9300, message)?;
    let collection = format!("/zones/{}/dns_records", text(&zone["id"]));
    let siblings =
        store.iter(&collection).filter(|o| o["name"] == record["name"] && o["id"] != record["id"]);
    for other in siblings {
        let excludes =
            |a: &Value, b: &Value| a["type"] == "CNAME" && (is_address(b) || b["type"] == "CNAME");
        let message = "An A, AAAA, or CNAME record with that host already exists.";
        ensure(!excludes(other, &record) && !excludes(&record, other), 400, 81053, message)?;
        let same = other["type"] == record["type"] && other["content"] == record["content"];
        let message = "An identical record already exists.";
        ensure(!same || record["type"] == "SRV", 400, 81058, message)?;
    }
    ok(store.save(&collection, record))
}

fn is_address(record: &Value) -> bool {
    record["type"] == "A" || record["type"] == "AAAA"
}

/// The content as it reads back.
fn content(record: &Value, apex: &str) -> Result<String, Reply> {
    let (given, data) = (text(&record["content"]), &record["data"]);
    Ok(match text(&record["type"]) {
        "A" => given
            .parse::<Ipv4Addr>()
            .map_err(|_| invalid(9005, "Content for A record must be a valid IPv4 address."))?
            .to_string(),
        "AAAA" => given
            .parse::<Ipv6Addr>()
            .map_err(|_| invalid(9006, "Content for AAAA record must be a valid IPv6 address."))?
            .to_string(),
        "CNAME" | "MX" | "NS" | "PTR" if given == "@" => apex.to_owned(),
        "CNAME" | "MX" | "NS" | "PTR" => ascii_name(given),
        "TXT" => {
            let quoted = given.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            let joined =
                quoted.map_or_else(|| given.to_owned(), |inner| inner.replace("\" \"", ""));
            let pieces = joined.as_bytes().chunks(255).map(String::from_utf8_lossy);
            pieces.map(|piece| format!("\"{piece}\"")).collect::<Vec<_>>().join(" ")
        }
        "CAA" => format!("{} {} {}", data["flags"], text(&data["tag"]), data["value"]),
        _ => match data.as_object() {
            Some(fields) => fields.values().map(plain).collect::<Vec<_>>().join(" "),
            None => given.to_owned(),
        },
    })
}
