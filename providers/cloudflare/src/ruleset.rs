//! A zone's rules for one phase.

use crate::api::{ENVELOPED, ID, ZONE_ID};
use isoform_sdk::Json;
use isoform_sdk::rest::{
    Field, Job, Resource, Result, Update, any, boolean, encode, items, list_at, object, refuse_if,
    str_of, take, text,
};

const PHASES: &[&str] = &[
    "ddos_l7",
    "http_config_settings",
    "http_custom_errors",
    "http_log_custom_fields",
    "http_ratelimit",
    "http_request_cache_settings",
    "http_request_dynamic_redirect",
    "http_request_firewall_custom",
    "http_request_firewall_managed",
    "http_request_late_transform",
    "http_request_origin",
    "http_request_sanitize",
    "http_request_sbfm",
    "http_request_transform",
    "http_response_cache_settings",
    "http_response_compression",
    "http_response_firewall_managed",
    "http_response_headers_transform",
];

const ACTIONS: &[&str] = &[
    "block",
    "challenge",
    "compress_response",
    "ddos_dynamic",
    "execute",
    "force_connection_close",
    "js_challenge",
    "log",
    "log_custom_field",
    "managed_challenge",
    "redirect",
    "rewrite",
    "route",
    "score",
    "serve_error",
    "set_cache_control",
    "set_cache_settings",
    "set_cache_tags",
    "set_config",
    "skip",
    "transform_response_html",
];

const RULE: &[Field] = &[
    text("ref", "A name that keeps the rule's id, and so its statistics, through changes."),
    text("expression", "Which requests it applies to, in Cloudflare's rules language.").required(),
    text("action", "What it does.").one_of(ACTIONS).required(),
    any("action_parameters", "The action's settings, in the API's form.").default("{}"),
    text("description", "What it is for."),
    boolean("enabled", "Whether it is in force.").default("true"),
    any("ratelimit", "For rate limiting: what is counted, and how many are allowed."),
    any("logging", "For `skip`: `{enabled: false}` keeps matches out of the log."),
    any("exposed_credential_check", "Where a request's user name and password are found."),
];

pub const RULESET: Resource = Resource {
    description: "All of a zone's rules for one phase. If the phase has rules already, \
         import them: they are never overwritten unseen.",
    path: "/zones/{zone_id}/rulesets/{id}",
    inputs: &[
        ZONE_ID,
        text("phase", "When in a request's course the rules run.")
            .one_of(PHASES)
            .required()
            .replaces(),
        text(
            "kind",
            "`zone`, the default, is the phase's entry point; a \
             `custom` one runs when a rule executes it.",
        )
        .one_of(&["zone", "custom"])
        .replaces(),
        text("name", "Its name; by default `default`.").replaces(),
        text("description", "What it is for.").default("\"\""),
        object("rules", "The rules, in the order in which they run.", RULE).list().required(),
    ],
    outputs: &[ID],
    identity: &["phase", "kind", "name"],
    update: Update::Put,
    check: |ruleset| {
        let rules = items(&ruleset["rules"]);
        for (index, rule) in rules.iter().enumerate().filter(|(_, rule)| rule["ref"].is_string()) {
            let repeats = rules[..index].iter().any(|earlier| earlier["ref"] == rule["ref"]);
            refuse_if(repeats, &format!("rules[{index}].ref"), "two rules have this `ref`")?;
        }
        Ok(())
    },
    plan: |plan| {
        plan.delete_first =
            plan.new["kind"] != "custom" && !plan.changes("phase") && !plan.changes("zone_id");
        Ok(())
    },
    body,
    search: Some(search),
    view,
    ..ENVELOPED
};

fn body(job: &mut Job, body: &mut Json) -> Result<()> {
    if job.live.is_null() {
        for (field, default) in [("kind", "zone"), ("name", "default")] {
            body[field] = job.inputs[field].as_str().unwrap_or(default).into();
        }
    }
    // A rule with no `ref` of its own keeps its id for as long as it matches the same requests.
    let mut unnamed: Vec<_> =
        items(&job.live["rules"]).iter().filter(|rule| rule["ref"] == rule["id"]).collect();
    for rule in
        body["rules"].as_array_mut().into_iter().flatten().filter(|rule| rule["ref"].is_null())
    {
        if let Some(index) =
            unnamed.iter().position(|live| live["expression"] == rule["expression"])
        {
            rule["ref"] = unnamed.remove(index)["ref"].clone();
        }
    }
    Ok(())
}

/// Hides what Cloudflare fills in.
fn view(job: &mut Job, ruleset: &mut Json) -> Result<()> {
    let declared = items(&job.inputs["rules"]);
    for rule in ruleset["rules"].as_array_mut().into_iter().flatten() {
        if rule["ref"] == rule["id"] && !declared.iter().any(|own| own["ref"] == rule["ref"]) {
            take(rule, "ref");
        }
        let logs =
            |own: &Json| own["expression"] == rule["expression"] && own["logging"].is_object();
        if rule["logging"]["enabled"] == true && !declared.iter().any(logs) {
            take(rule, "logging");
        }
    }
    Ok(())
}

fn search(job: &mut Job) -> Result<Vec<Json>> {
    if job.inputs["kind"] != "custom" {
        let path =
            format!("{}/phases/{}/entrypoint", job.collection(), str_of(&job.inputs["phase"]));
        return Ok(job.client.find_at(&path, "/result")?.into_iter().collect());
    }
    let name = job.inputs["name"].as_str().unwrap_or("default");
    let (mut found, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = job.client.get(&format!("{}?per_page=50{cursor}", job.collection()))?;
        let listed = list_at(&page, "/result")?;
        let alike = |one: &&Json| {
            one["kind"] == "custom" && one["name"] == name && one["phase"] == job.inputs["phase"]
        };
        for one in listed.iter().filter(alike) {
            let path = format!("{}/{}", job.collection(), encode(str_of(&one["id"])));
            found.extend(job.client.find_at(&path, "/result")?);
        }
        match str_of(&page["result_info"]["cursors"]["after"]) {
            after if after.is_empty() || listed.is_empty() => return Ok(found),
            after => cursor = format!("&cursor={}", encode(after)),
        }
    }
}
