//! Domains and their records.

use isoform_sdk::Json;
use isoform_sdk::host::report;
use isoform_sdk::rest::{
    Client, Job, Plan, Resource, Result, Update, encode, integer, refuse_if, require_inputs,
    str_of, text,
};

use crate::api::{NUMERIC_ID, URN, locate};

pub const DOMAIN: Resource = Resource {
    description: "A DNS zone that DigitalOcean's name servers serve.",
    path: "/v2/domains/{name}",
    one: "/domain",
    many: "/domains",
    inputs: &[text("name", "The domain, like `example.com`.").any_case()],
    outputs: &[URN, integer("ttl", "The default lifetime of its records, in seconds.")],
    identity: &["name"],
    refuses_twins: |_| true,
    holds_data: true,
    delete_warning: "all its records go with it",
    view: |_, domain| {
        locate(domain, "domain", "name");
        Ok(())
    },
    ..Resource::DEFAULT
};

pub const RECORD: Resource = Resource {
    description: "A record in a domain.",
    path: "/v2/domains/{domain_id}/records/{id}",
    one: "/domain_record",
    many: "/domain_records",
    inputs: &[
        text("domain_id", "The domain's name.").any_case(),
        text("type", "The record's type.")
            .one_of(&["A", "AAAA", "CAA", "CNAME", "MX", "NS", "SRV", "TXT"])
            .required()
            .replaces()
            .always_sent(),
        text("name", "Its name, relative or in full; `@` is the domain itself.")
            .any_case()
            .required()
            .always_sent(),
        text("data", "Its value. A host name is taken as complete, with or without a final dot.")
            .required()
            .always_sent(),
        integer("ttl", "Its lifetime in seconds, which records of one name and type share.")
            .between(30, 2_147_483_647)
            .default("1800"),
        integer("priority", "For MX and SRV: lower is tried first.").between(0, 65535),
        integer("port", "For SRV: the service's port.").between(0, 65535),
        integer("weight", "For SRV: its share among equal priorities.").between(0, 65535),
        integer("flags", "For CAA: the flags.").between(0, 255),
        text("tag", "For CAA: what it says.").one_of(&["issue", "issuewild", "iodef"]),
    ],
    outputs: &[NUMERIC_ID, text("fqdn", "Its full name.")],
    identity: &["type", "name", "data", "tag", "port"],
    update: Update::Patch,
    read_by_listing: true,
    check: |inputs| {
        let valid = match (str_of(&inputs["type"]), inputs["data"].as_str()) {
            ("A", Some(address)) => address.parse::<std::net::Ipv4Addr>().is_ok(),
            ("AAAA", Some(address)) => address.parse::<std::net::Ipv6Addr>().is_ok(),
            _ => true,
        };
        let message = "an A record holds an IPv4 address, and an AAAA record an IPv6 one";
        refuse_if(!valid, "data", message)
            .map_err(|error| error.help("to point at a host name, use `type: CNAME`"))?;
        let needed: &[&str] = match str_of(&inputs["type"]) {
            "MX" => &["priority"],
            "SRV" => &["priority", "port", "weight"],
            "CAA" => &["flags", "tag"],
            _ => &[],
        };
        require_inputs(inputs, needed, "a record of this type")
    },
    plan: |plan| {
        // A CNAME cannot share its name with any other record.
        plan.delete_first = [plan.old, plan.new].iter().any(|record| record["type"] == "CNAME");
        note_shared_ttl(plan)
    },
    body: |job, body| {
        body["name"] = relative(&job.inputs).into();
        // A new record's lifetime becomes that of all with its name and type.
        match (&job.memo["shared ttl"], &job.inputs["ttl"]) {
            (Json::Null, _) => {}
            (shared, Json::Null) => body["ttl"] = shared.clone(),
            (shared, own) if shared != own => report::warn(&format!(
                "the other records of this name and type go from a `ttl` of {shared} to {own}"
            )),
            _ => {}
        }
        let data = str_of(&job.inputs["data"]);
        if names_a_host(&job.inputs) && data != "@" && !data.ends_with('.') {
            body["data"] = format!("{data}.").into();
        }
        Ok(())
    },
    search: Some(search),
    view: |job, record| {
        record["fqdn"] = full(str_of(&record["name"]), &job.inputs).into();
        if job.inputs["name"].is_string() && record["name"] == relative(&job.inputs) {
            record["name"] = job.inputs["name"].clone();
        }
        if same_data(record, job) {
            record["data"] = job.inputs["data"].clone();
        }
        Ok(())
    },
    ..Resource::DEFAULT
};

fn domain(declared: &Json) -> String {
    str_of(&declared["domain_id"]).to_lowercase()
}

fn relative(declared: &Json) -> String {
    let name = str_of(&declared["name"]).trim_end_matches('.').to_lowercase();
    let domain = domain(declared);
    match name.strip_suffix(&format!(".{domain}")) {
        Some(relative) => relative.to_owned(),
        None if name == domain => "@".to_owned(),
        None => name,
    }
}

fn full(relative: &str, declared: &Json) -> String {
    if relative == "@" { domain(declared) } else { format!("{relative}.{}", domain(declared)) }
}

fn names_a_host(record: &Json) -> bool {
    match str_of(&record["type"]) {
        "CAA" => record["tag"] != "iodef" && record["data"] != ";",
        other => ["CNAME", "MX", "NS", "SRV"].contains(&other),
    }
}

fn same_data(record: &Json, job: &Job) -> bool {
    let canon = |data: &Json| match str_of(data) {
        "@" if names_a_host(record) => domain(&job.inputs),
        data if names_a_host(record) => data.trim_end_matches('.').to_lowercase(),
        data if record["type"] == "AAAA" => {
            data.parse::<std::net::Ipv6Addr>().map_or(data.into(), |ip| ip.to_string())
        }
        data => data.to_owned(),
    };
    canon(&record["data"]) == canon(&job.inputs["data"])
}

/// The live records with a declaration's name and type.
fn record_set(client: &Client, declared: &Json) -> Result<Vec<Json>> {
    let (domain, name) = (encode(&domain(declared)), encode(&full(&relative(declared), declared)));
    let path =
        format!("/v2/domains/{domain}/records?name={name}&type={}", str_of(&declared["type"]));
    client.list(&path, "/domain_records", 200)
}

fn note_shared_ttl(plan: &mut Plan) -> Result<()> {
    let is_updated = plan.changes("ttl") && !plan.is_replacement() && plan.new["name"].is_string();
    let Some(client) = plan.client.filter(|_| is_updated) else { return Ok(()) };
    let records = record_set(client, plan.new)?;
    let others = records.iter().filter(|record| record["id"] != plan.outputs["id"]);
    let others: Vec<_> = others.map(|record| str_of(&record["data"])).collect();
    if !others.is_empty() {
        let others = others.join(", ");
        plan.explain("ttl", &format!("the records of this name and type share it: {others}"));
    }
    Ok(())
}

/// The records that this one would duplicate. A name has only one CNAME, whatever its target.
fn search(job: &mut Job) -> Result<Vec<Json>> {
    let mut records = record_set(job.client, &job.inputs)?;
    job.memo["shared ttl"] = records.first().map(|first| first["ttl"].clone()).unwrap_or_default();
    records.retain(|record| {
        let alike =
            |field: &&str| job.inputs[field].is_null() || record[field] == job.inputs[field];
        record["type"] == "CNAME" || same_data(record, job) && ["tag", "port"].iter().all(alike)
    });
    Ok(records)
}
