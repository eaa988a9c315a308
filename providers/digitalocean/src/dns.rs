//! Domains and their records.

use isoform_sdk::Json;
use isoform_sdk::rest::{Error, Job, Resource, Result, Update, encode, integer, str_of, text};

use crate::api::{URN, locate};

pub const DOMAIN: Resource = Resource {
    description: "A DNS zone that DigitalOcean's name servers serve.",
    path: "/v2/domains/{name}",
    one: "/domain",
    many: "/domains",
    inputs: &[text("name", "The domain, like `example.com`.").any_case()],
    outputs: &[URN, integer("ttl", "The default lifetime of its records, in seconds.")],
    identity: &["name"],
    refuses_twins: |_| true,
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
            .between(30, 2_147_483_647),
        integer("priority", "For MX and SRV: lower is tried first.").between(0, 65535),
        integer("port", "For SRV: the service's port.").between(0, 65535),
        integer("weight", "For SRV: its share among equal priorities.").between(0, 65535),
        integer("flags", "For CAA: the flags.").between(0, 255),
        text("tag", "For CAA: what it says.").one_of(&["issue", "issuewild", "iodef"]),
    ],
    outputs: &[
        integer("id", "The id that DigitalOcean gave it.").stable(),
        text("fqdn", "Its full name."),
    ],
    identity: &["type", "name", "data", "tag", "port"],
    update: Update::Patch,
    read_by_listing: true,
    check: |inputs| {
        let valid = match (str_of(&inputs["type"]), inputs["data"].as_str()) {
            ("A", Some(address)) => address.parse::<std::net::Ipv4Addr>().is_ok(),
            ("AAAA", Some(address)) => address.parse::<std::net::Ipv6Addr>().is_ok(),
            _ => true,
        };
        if !valid {
            let error =
                Error::new("an A record holds an IPv4 address, and an AAAA record an IPv6 one");
            return Err(error.at("data").help("to point at a host name, use `type: CNAME`"));
        }
        let needed: &[&str] = match str_of(&inputs["type"]) {
            "MX" => &["priority"],
            "SRV" => &["priority", "port", "weight"],
            "CAA" => &["flags", "tag"],
            _ => &[],
        };
        match needed.iter().find(|field| inputs.get(field).is_none()) {
            Some(field) => {
                Err(Error::new(format!("a record of this type needs `{field}`")).at("type"))
            }
            None => Ok(()),
        }
    },
    plan: |plan| {
        // A CNAME cannot share its name with any other record.
        plan.delete_first = [plan.old, plan.new].iter().any(|record| record["type"] == "CNAME");
        Ok(())
    },
    body: |job, body| {
        body["name"] = relative(&job.inputs["name"], job).into();
        let data = str_of(&job.inputs["data"]);
        if names_a_host(&job.inputs) && data != "@" && !data.ends_with('.') {
            body["data"] = format!("{data}.").into();
        }
        Ok(())
    },
    search: Some(search),
    view: |job, record| {
        record["fqdn"] = full(str_of(&record["name"]), job).into();
        if job.inputs["name"].is_string() && record["name"] == relative(&job.inputs["name"], job) {
            record["name"] = job.inputs["name"].clone();
        }
        if same_data(record, job) {
            record["data"] = job.inputs["data"].clone();
        }
        Ok(())
    },
    ..Resource::DEFAULT
};

fn domain(job: &Job) -> String {
    str_of(&job.inputs["domain_id"]).to_lowercase()
}

fn relative(name: &Json, job: &Job) -> String {
    let (name, domain) = (str_of(name).trim_end_matches('.').to_lowercase(), domain(job));
    match name.strip_suffix(&format!(".{domain}")) {
        Some(relative) => relative.to_owned(),
        None if name == domain => "@".to_owned(),
        None => name,
    }
}

fn full(relative: &str, job: &Job) -> String {
    if relative == "@" { domain(job) } else { format!("{relative}.{}", domain(job)) }
}

fn names_a_host(record: &Json) -> bool {
    match str_of(&record["type"]) {
        "CAA" => record["tag"] != "iodef" && record["data"] != ";",
        other => ["CNAME", "MX", "NS", "SRV"].contains(&other),
    }
}

fn same_data(record: &Json, job: &Job) -> bool {
    let canon = |data: &Json| match str_of(data) {
        "@" if names_a_host(record) => domain(job),
        data if names_a_host(record) => data.trim_end_matches('.').to_lowercase(),
        data if record["type"] == "AAAA" => {
            data.parse::<std::net::Ipv6Addr>().map_or(data.into(), |ip| ip.to_string())
        }
        data => data.to_owned(),
    };
    canon(&record["data"]) == canon(&job.inputs["data"])
}

/// The records that this one would duplicate. A name has only one CNAME, whatever its target.
fn search(job: &mut Job) -> Result<Vec<Json>> {
    let name = encode(&full(&relative(&job.inputs["name"], job), job));
    let path = format!("{}?name={name}&type={}", job.collection(), str_of(&job.inputs["type"]));
    let mut records = job.client.list(&path, "/domain_records", 200)?;
    records.retain(|record| {
        let alike =
            |field: &&str| job.inputs[field].is_null() || record[field] == job.inputs[field];
        record["type"] == "CNAME" || same_data(record, job) && ["tag", "port"].iter().all(alike)
    });
    Ok(records)
}
