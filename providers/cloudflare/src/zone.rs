//! Zones and their settings.

use crate::api::{ACCOUNT_ID, ENVELOPED, ID, ZONE_ID};
use crate::names;
use isoform_sdk::rest::{
    Client, Error, Field, Resource, Result, any, boolean, encode, refuse_if, str_of, text,
};
use isoform_sdk::{Json, json};

pub const NAME_SERVERS: Field =
    text("name_servers", "The name servers to enter at the registrar.").list().stable();
pub const STATUS: Field =
    text("status", "`pending` until the registrar points at those name servers, then `active`.");

pub const ZONE: Resource = Resource {
    description: "A domain on Cloudflare. Creating it does not wait for the registrar.",
    path: "/zones/{id}",
    inputs: &[
        text("name", "The domain, like `example.com`.").canon(names::ascii).required().replaces(),
        ACCOUNT_ID.replaces(),
        text("type", "Whether Cloudflare serves all of its DNS.")
            .one_of(&["full", "partial", "secondary", "internal"])
            .by_steps(),
        boolean("paused", "Serve DNS only, and proxy nothing.").default("false").by_steps(),
        text(
            "vanity_name_servers",
            "Your own names for the name servers, on plans that allow them.",
        )
        .set()
        .default("[]")
        .by_steps(),
    ],
    outputs: &[ID, NAME_SERVERS, STATUS],
    identity: &["name", "account_id"],
    refuses_twins: |_| true,
    holds_data: true,
    delete_warning: "all its records and settings go with it",
    body: |job, body| {
        *body = json!({"name": job.inputs["name"], "account": {"id": job.inputs["account_id"]}});
        if let Some(kind) = job.inputs.get("type") {
            body["type"] = kind.clone();
        }
        Ok(())
    },
    search: Some(|job| named(job.client, &job.inputs["name"], &job.inputs["account_id"])),
    view: |_, zone| {
        zone["account_id"] = zone["account"]["id"].clone();
        Ok(())
    },
    // A PATCH may change only one property.
    steps: Some(|job, zone| {
        for field in ["type", "paused", "vanity_name_servers"] {
            if job.differs(field, zone)? && job.first_time(field) {
                job.send("PATCH", "", &json!({field: job.wanted(field)}))?;
                return Ok(Some(format!("changing `{field}`")));
            }
        }
        Ok(None)
    }),
    ..ENVELOPED
};

pub fn named(client: &Client, name: &Json, account: &Json) -> Result<Vec<Json>> {
    let name = names::ascii(str_of(name));
    let mut path = format!("/zones?name={}", encode(&name));
    if let Some(account) = account.as_str() {
        path += &format!("&account.id={}", encode(account));
    }
    let mut zones = client.list(&path, "/result", 50)?;
    zones.retain(|zone| names::ascii(str_of(&zone["name"])) == name);
    Ok(zones)
}

const VALUE: Field = any(
    "value",
    "Its value, whose type depends on the setting: `strict` for `ssl`, `\"on\"` for a switch.",
)
.required();

pub const SETTING: Resource = Resource {
    description: "One setting of a zone. Deleting it restores the value that it had before.",
    path: "/zones/{zone_id}/settings/{setting_id}",
    inputs: &[
        ZONE_ID,
        text("setting_id", "The setting's name, like `ssl` or `always_use_https`.")
            .pattern("^[a-z0-9_]+$"),
        VALUE,
    ],
    part_of_parent: true,
    check: check_setting,
    plan: |plan| {
        let live = &plan.overwritten["value"];
        if !live.is_null() && !VALUE.agrees(&plan.new["value"], live) {
            plan.explain("value", &format!("it is {live} now"));
        }
        Ok(())
    },
    write: Some(|job| {
        let setting = job.client.get(&job.path(""))?["result"].clone();
        if VALUE.agrees(&job.inputs["value"], &setting["value"]) {
            return Ok(());
        }
        let message = "the zone's plan does not allow changing this setting";
        refuse_if(setting["editable"] == false, "setting_id", message)?;
        if job.private["original"].is_null() {
            job.private["original"] = setting["value"].clone();
        }
        job.send("PATCH", "", &json!({"value": job.inputs["value"]})).map(drop)
    }),
    remove: Some(|job| match &job.private["original"] {
        Json::Null => Ok(None),
        original => job.send("PATCH", "", &json!({"value": original})).map(|_| None),
    }),
    ..ENVELOPED
};

/// Cloudflare adds settings all the time, so only the values of the common ones are known here.
fn check_setting(setting: &mut Json) -> Result<()> {
    let (name, value) = (str_of(&setting["setting_id"]), &setting["value"]);
    if let Some(on) = value.as_bool() {
        return Err(Error::new("Cloudflare's switches are words, not true or false")
            .at("value")
            .help(format!("write `value: \"{}\"`", if on { "on" } else { "off" })));
    }
    let choices: &[&str] = match name {
        "ssl" => &["off", "flexible", "full", "strict"],
        "min_tls_version" => &["1.0", "1.1", "1.2", "1.3"],
        "always_use_https" | "automatic_https_rewrites" | "brotli" | "http3" | "websockets" => {
            &["on", "off"]
        }
        _ => return Ok(()),
    };
    if value.is_null() || choices.contains(&str_of(value)) {
        return Ok(());
    }
    let help = format!("write one of \"{}\", in quotes", choices.join("\", \""));
    Err(Error::new(format!("`{name}` cannot be {value}")).at("value").help(help))
}
