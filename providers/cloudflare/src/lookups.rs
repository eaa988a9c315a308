//! Things that are read and never owned.

use crate::api::{ACCOUNT_ID, ID, ZONE_ID};
use crate::{dns, names, tunnel, zone};
use isoform_sdk::rest::{Error, Field, Lookup, boolean, encode, integer, only_match, str_of, text};
use isoform_sdk::{Json, json};

const NAME: Field = text("name", "Its name.");

pub const ACCOUNT: Lookup = Lookup {
    description: "An account, by name or id; given neither, the only one that the token can see.",
    inputs: &[NAME, ID],
    outputs: &[ID, NAME],
    find: |client, wanted| only_match(client.list("/accounts", "/result", 50)?, wanted),
};

pub const ZONE: Lookup = Lookup {
    description: "A zone, by name.",
    inputs: &[
        NAME.required(),
        ACCOUNT_ID.described("Its account, if several have a zone of this name."),
    ],
    outputs: &[ID, NAME, text("account_id", "Its account."), zone::NAME_SERVERS, zone::STATUS],
    find: |client, wanted| {
        let zone =
            only_match(zone::named(client, &wanted["name"], &wanted["account_id"])?, &Json::Null)?;
        Ok(zone.map(|mut zone| {
            zone["account_id"] = zone["account"]["id"].clone();
            zone
        }))
    },
};

const CONTENT: Field = text("content", "Its value.");

pub const DNS_RECORD: Lookup = Lookup {
    description: "A DNS record, by name, and by type and content if the name has several.",
    inputs: &[
        ZONE_ID.required(),
        text("name", "Its name, relative or in full.").required(),
        dns::TYPE,
        CONTENT,
    ],
    outputs: &[
        ID,
        text("fqdn", "Its full name."),
        dns::TYPE,
        CONTENT,
        integer("ttl", "Its lifetime in seconds; 1 is automatic."),
        boolean("proxied", "Whether its traffic goes through Cloudflare."),
    ],
    find: |client, wanted| {
        let name =
            names::qualified(str_of(&wanted["name"]), &dns::zone_name(client, &wanted["zone_id"])?);
        let mut records = dns::named(client, &wanted["zone_id"], &name)?;
        records.retain(|record| {
            let content =
                |of: &Json| names::content(str_of(&record["type"]), str_of(&of["content"]));
            (wanted["type"].is_null() || wanted["type"] == record["type"])
                && (wanted["content"].is_null() || content(wanted) == content(record))
        });
        Ok(only_match(records, &Json::Null)?.map(|mut record| {
            record["fqdn"] = name.into();
            record
        }))
    },
};

pub const TUNNEL: Lookup = Lookup {
    description: "A tunnel, by name.",
    inputs: &[NAME.required(), ACCOUNT_ID],
    outputs: &[
        ID,
        NAME,
        tunnel::HOSTNAME,
        tunnel::TOKEN,
        text("status", "Whether connectors are attached."),
    ],
    find: |client, wanted| {
        let Some(account) = wanted["account_id"].as_str().or(client.config["account_id"].as_str())
        else {
            return Err(Error::new("`account_id` is missing")
                .help("give it here, or set CLOUDFLARE_ACCOUNT_ID"));
        };
        let collection = format!("/accounts/{}/cfd_tunnel", encode(account));
        let path =
            format!("{collection}?name={}&is_deleted=false", encode(str_of(&wanted["name"])));
        let found =
            only_match(client.list(&path, "/result", 1000)?, &json!({"name": wanted["name"]}))?;
        let Some(mut found) = found else { return Ok(None) };
        let path = format!("{collection}/{}", encode(str_of(&found["id"])));
        tunnel::complete(client, &path, &mut found)?;
        Ok(Some(found))
    },
};
