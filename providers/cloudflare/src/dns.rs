//! DNS records.

use std::net::{Ipv4Addr, Ipv6Addr};

use crate::api::{ENVELOPED, ID, ZONE_ID};
use crate::names;
use isoform_sdk::Json;
use isoform_sdk::rest::{
    Client, Error, Field, Job, Marker, Paging, Plan, Resource, Result, Update, any, boolean,
    encode, integer, object, refuse_if, require_inputs, str_of, take, text,
};

const TYPES: &[&str] = &[
    "A",
    "AAAA",
    "CNAME",
    "MX",
    "NS",
    "OPENPGPKEY",
    "PTR",
    "TXT",
    "CAA",
    "CERT",
    "DNSKEY",
    "DS",
    "HTTPS",
    "LOC",
    "NAPTR",
    "SMIMEA",
    "SRV",
    "SSHFP",
    "SVCB",
    "TLSA",
    "URI",
];
/// The types whose value is `data`, from which Cloudflare derives `content`.
const STRUCTURED: &[&str] = TYPES.split_at(8).1;
const PROXIABLE: [&str; 3] = ["A", "AAAA", "CNAME"];
const PRIORITISED: [&str; 2] = ["MX", "URI"];

pub const TYPE: Field = text("type", "The record's type.").one_of(TYPES);
const DATA: Field = any(
    "data",
    "The value of a CAA, SRV or other record with several parts, like \
         `{flags: 0, tag: issue, value: ca.example}`.",
);

pub const RECORD: Resource = Resource {
    description: "A record in a zone.",
    path: "/zones/{zone_id}/dns_records/{id}",
    inputs: &[
        ZONE_ID,
        TYPE.required().replaces().always_sent(),
        text("name", "Its name, relative or in full; `@` is the zone itself.")
            .canon(names::ascii)
            .required()
            .always_sent(),
        text("content", "The value of an A, AAAA, CNAME, MX, NS, PTR or TXT record."),
        DATA,
        integer("priority", "For MX and URI: lower is tried first.").between(0, 65535),
        integer(
            "ttl",
            "Its lifetime in seconds, from 60, or from 30 in an Enterprise zone. The default, 1, \
             leaves it to Cloudflare, as a proxied record always does.",
        )
        .between(1, 86400)
        .default("1")
        .always_sent(),
        boolean("proxied", "Send its traffic through Cloudflare.").default("false"),
        text("comment", "A note. Without one, a new record is given `isoform:` and a token.")
            .default("\"\""),
        text("tags", "Tags, as `name:value`. Not on the free plan.").set().default("[]"),
        object(
            "settings",
            "How it is answered.",
            &[
                boolean("ipv4_only", "Answer a proxied name with IPv4 addresses only."),
                boolean("ipv6_only", "Answer a proxied name with IPv6 addresses only."),
                boolean("flatten_cname", "Answer a CNAME with its target's addresses."),
            ],
        ),
    ],
    outputs: &[ID, text("fqdn", "Its full name, in Punycode.")],
    identity: &["type", "name", "content", "data", "priority"],
    marker: Marker::Note("comment"),
    refuses_twins: |record| record["type"] != "SRV",
    update: Update::Put,
    paging: Paging::Size(5000),
    read_by_listing: true,
    check,
    plan: |plan| {
        // A CNAME cannot share its name with an address, even for a moment.
        plan.delete_first = !plan.changes("zone_id")
            && [plan.old, plan.new].iter().any(|record| record["type"] == "CNAME");
        check_short_ttl(plan)
    },
    search: Some(search),
    view,
    ..ENVELOPED
};

/// The input that holds the value of a record of this type, and the one that must not.
fn value_fields(kind: &str) -> (&'static str, &'static str) {
    if STRUCTURED.contains(&kind) { ("data", "content") } else { ("content", "data") }
}

fn check(record: &mut Json) -> Result<()> {
    let is_short = record["ttl"].as_u64().is_some_and(|ttl| (2..30).contains(&ttl));
    refuse_if(is_short, "ttl", "a lifetime is 1, for automatic, or at least 30 seconds")?;
    let Some(kind) = record["type"].as_str() else { return Ok(()) };
    let (subject, (value, other)) = (format!("a record of type {kind}"), value_fields(kind));
    let message = format!("{subject} takes `{value}`, not `{other}`");
    refuse_if(record.get(other).is_some(), other, &message)?;
    let needed: &[&str] = if PRIORITISED.contains(&kind) { &[value, "priority"] } else { &[value] };
    require_inputs(record, needed, &subject)?;
    let parts: &[&str] = match kind {
        "CAA" => &["flags", "tag", "value"],
        "SRV" => &["priority", "weight", "port", "target"],
        _ => &[],
    };
    let mut keys = record["data"].as_object().into_iter().flat_map(|data| data.keys());
    if let Some(key) = keys.find(|key| !parts.is_empty() && !parts.contains(&key.as_str())) {
        let error = Error::new(format!("the data of a {kind} record has no `{key}`"));
        return Err(error.at(format!("data.{key}")).help(format!("it has {}", parts.join(", "))));
    }
    let cannot_proxy = record["proxied"] == true && !PROXIABLE.contains(&kind);
    refuse_if(cannot_proxy, "proxied", "only A, AAAA and CNAME records can be proxied")?;
    let (family, valid) = match (kind, record["content"].as_str()) {
        ("A", Some(address)) => ("IPv4", address.parse::<Ipv4Addr>().is_ok()),
        ("AAAA", Some(address)) => ("IPv6", address.parse::<Ipv6Addr>().is_ok()),
        _ => return Ok(()),
    };
    refuse_if(!valid, "content", &format!("{subject} holds an {family} address"))
        .map_err(|error| error.help("to point at a host name, use `type: CNAME`"))
}

/// Refuses, before the run writes anything, a lifetime that the zone's plan does not allow.
fn check_short_ttl(plan: &Plan) -> Result<()> {
    let is_short = plan.new["ttl"].as_u64().is_some_and(|ttl| (30..60).contains(&ttl));
    let is_sent = plan.new["proxied"] != true && (plan.old.is_null() || plan.changes("ttl"));
    let Some((client, zone_id)) =
        plan.client.zip(plan.new["zone_id"].as_str()).filter(|_| is_short && is_sent)
    else {
        return Ok(());
    };
    // If the plan cannot be read, Cloudflare has the last word.
    let zone = client.get(&format!("/zones/{}", encode(zone_id))).unwrap_or_default();
    let is_basic =
        zone["result"]["plan"]["legacy_id"].as_str().is_some_and(|id| id != "enterprise");
    refuse_if(is_basic, "ttl", "only an Enterprise zone allows less than 60 seconds")
}

pub fn zone_name(client: &Client, zone_id: &Json) -> Result<String> {
    let reply = client.get(&format!("/zones/{}", encode(str_of(zone_id))))?;
    let name = reply["result"]["name"].as_str().map(names::ascii);
    name.ok_or_else(|| Error::new("Cloudflare's reply gives the zone no name"))
}

/// A zone's records with this full name.
pub fn named(client: &Client, zone_id: &Json, name: &str) -> Result<Vec<Json>> {
    let (zone, name) = (encode(str_of(zone_id)), encode(name));
    client.list(&format!("/zones/{zone}/dns_records?name.exact={name}"), "/result", 5000)
}

/// The zone's name, which records do not show. It is asked for once and then stored.
fn apex(job: &mut Job, zone_id: &Json) -> Result<String> {
    if job.private["apex"].is_null() {
        job.private["apex"] = zone_name(job.client, zone_id)?.into();
    }
    Ok(str_of(&job.private["apex"]).to_owned())
}

fn same_value(job: &Job, record: &Json) -> bool {
    let kind = str_of(&record["type"]);
    if STRUCTURED.contains(&kind) {
        let without_dot = |data: &Json| {
            let mut data = data.clone();
            if let Some(Json::String(target)) = data.get_mut("target") {
                *target = names::ascii(target);
            }
            data
        };
        return DATA.agrees(&without_dot(&job.inputs["data"]), &without_dot(&record["data"]));
    }
    let declared = match str_of(&job.inputs["content"]) {
        "@" if kind != "TXT" => str_of(&job.private["apex"]),
        content => content,
    };
    names::content(kind, declared) == names::content(kind, str_of(&record["content"]))
}

fn view(job: &mut Job, record: &mut Json) -> Result<()> {
    let (declared, full) =
        (names::ascii(str_of(&job.inputs["name"])), str_of(&record["name"]).to_owned());
    // A new record's full name reveals the zone's, which saves a request for each record.
    if job.is_creating() && job.private["apex"].is_null() {
        let apex = if declared == "@" {
            Some(full.as_str())
        } else {
            full.strip_prefix(&format!("{declared}."))
        };
        job.private["apex"] = apex.into();
    }
    if job.inputs["content"] == "@" {
        apex(job, &record["zone_id"])?;
    }
    if !declared.is_empty()
        && declared != full
        && names::qualified(&declared, &apex(job, &record["zone_id"])?) == full
    {
        record["name"] = declared.into();
    }
    record["fqdn"] = full.into();
    let (value, derived) = value_fields(str_of(&record["type"]));
    take(record, derived);
    if !job.inputs[value].is_null() && same_value(job, record) {
        record[value] = job.inputs[value].clone();
    }
    if !PRIORITISED.contains(&str_of(&record["type"])) {
        record["priority"] = job.inputs["priority"].clone();
    }
    if record["proxied"] == true && job.inputs["ttl"].is_number() {
        record["ttl"] = job.inputs["ttl"].clone();
    }
    Ok(())
}

/// The records that this one cannot stand beside.
fn search(job: &mut Job) -> Result<Vec<Json>> {
    let zone_id = job.inputs["zone_id"].clone();
    let apex = apex(job, &zone_id)?;
    let name = names::qualified(str_of(&job.inputs["name"]), &apex);
    let mut records = named(job.client, &zone_id, &name)?;
    let kind = str_of(&job.inputs["type"]);
    records.retain(|record| {
        let kinds = [kind, str_of(&record["type"])];
        let same_priority =
            job.inputs["priority"].is_null() || record["priority"] == job.inputs["priority"];
        kinds.contains(&"CNAME") && kinds.iter().all(|kind| PROXIABLE.contains(kind))
            || record["type"] == kind && same_priority && same_value(job, record)
    });
    Ok(records)
}
