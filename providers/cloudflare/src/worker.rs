//! Worker scripts.

use isoform_sdk::host::files;
use isoform_sdk::rest::{
    Error, Job, Resource, Result, any, boolean, encode, items, object, str_of, take, text,
};
use isoform_sdk::{Json, json};

use crate::api::{ACCOUNT_ID, ENVELOPED};
use crate::form::{self, Part, digest};

/// What an upload resets if it omits it. Those that are not declared are sent as they are.
const SETTINGS: [&str; 12] = [
    "bindings",
    "cache_options",
    "compatibility_date",
    "compatibility_flags",
    "exports",
    "limits",
    "logpush",
    "observability",
    "placement",
    "tags",
    "tail_consumers",
    "usage_model",
];
/// The types of binding whose values are never shown.
const SECRETS: [&str; 2] = ["secret_text", "secret_key"];

pub const SCRIPT: Resource = Resource {
    description: "A Worker's main ES module and settings. Its other modules, its assets and the \
         secrets that were set by other means survive its uploads.",
    path: "/accounts/{account_id}/workers/scripts/{name}",
    inputs: &[
        ACCOUNT_ID,
        text("name", "A name that no other Worker of the account has.")
            .pattern("^[a-z0-9_][a-z0-9_-]*$"),
        text("content", "The module's code, which is not interpolated. Not with `content_file`.")
            .literal()
            .unread(),
        text("content_file", "A file with the module's code, as a bundler leaves it.")
            .file()
            .unread(),
        text(
            "content_sha256",
            "The code's digest, by which changes are seen. It is filled in for you.",
        )
        .derived(),
        object(
            "bindings",
            "What the code finds in `env`. Each has the further fields \
             of its type, like `namespace_id`.",
            &[
                text("name", "Its name in `env`.").required(),
                text(
                    "type",
                    "Its type, like `plain_text`, `secret_text`, `kv_namespace` or `r2_bucket`.",
                )
                .required(),
                text("text", "For `plain_text` and `secret_text`: the value.").secret(),
            ],
        )
        .open()
        .set()
        .default("[]"),
        text("compatibility_date", "The day whose runtime behaviour it expects.")
            .pattern(r"^\d{4}-\d\d-\d\d$"),
        text("compatibility_flags", "Switches of the runtime, like `nodejs_compat`.")
            .set()
            .default("[]"),
        boolean("logpush", "Send its trace events to Logpush.").default("false"),
        any("observability", "Logs and traces, like `{enabled: true}`."),
        any("placement", "Where it runs, like `{mode: smart}`.").default("{}"),
        any("limits", "Its limits, like `{cpu_ms: 50}`."),
        text("tags", "Its tags.").set().default("[]"),
    ],
    outputs: &[text("durable_objects", "The Durable Object classes whose data it holds.").set()],
    identity: &["name"],
    check: |script| {
        script["content_sha256"] = code(script)?.map(|code| digest(&code)).into();
        Ok(())
    },
    plan_delete: |plan| {
        for class in items(&plan.outputs["durable_objects"]) {
            plan.lose(format!("the data of its Durable Objects of class {} goes", str_of(class)));
        }
    },
    fetch: Some(fetch),
    view,
    write: Some(upload),
    ..ENVELOPED
};

/// The declared code, unless it is unknown.
fn code(script: &Json) -> Result<Option<Vec<u8>>> {
    match (script.get("content"), script.get("content_file")) {
        (Some(content), None) => Ok(content.as_str().map(|code| code.as_bytes().to_vec())),
        (None, Some(Json::String(path))) => files::read(path)
            .map(Some)
            .map_err(|error| Error::new(error.message).at("content_file")),
        (None, Some(_)) => Ok(None),
        _ => Err(Error::new("give either `content` or `content_file`").at("content")),
    }
}

fn fetch(job: &mut Job) -> Result<Option<Json>> {
    let Some(mut script) = job.client.find_at(&job.path("/settings"), "/result")? else {
        return Ok(None);
    };
    // Only the list of all Workers shows this.
    let all = job.client.list(&job.collection(), "/result", 0)?;
    let listed = all.iter().find(|listed| listed["id"] == job.key());
    script["exports"] = listed.map(|listed| listed["exports"].clone()).unwrap_or_default();
    let main = download(job)?.into_iter().next().map(|main| main.content).unwrap_or_default();
    script["content_sha256"] = digest(&main).into();
    if job.inputs.get("name").is_none() {
        script["content"] = String::from_utf8_lossy(&main).into();
    }
    Ok(Some(script))
}

/// The live modules, the main one first.
fn download(job: &Job) -> Result<Vec<Part>> {
    let reply = job.client.exchange(&job.request("GET", &job.path("/content/v2")))?;
    let header = |name: &str| {
        reply.headers.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value)
    };
    if header("content-type").starts_with("text/html") {
        return Err(Error::new("an HTML page came in place of the Worker's code"));
    }
    let Some((_, boundary)) = header("content-type").split_once("boundary=") else {
        return Ok(vec![main_module(reply.body)]);
    };
    let mut modules = form::parse(&reply.body, boundary.trim_matches('"'));
    if let Some(main) = modules.iter().position(|module| module.name == header("cf-entrypoint")) {
        modules.swap(0, main);
    }
    Ok(modules)
}

fn main_module(content: Vec<u8>) -> Part {
    Part { name: "worker.js".into(), content_type: "application/javascript+module".into(), content }
}

fn is_secret(binding: &Json) -> bool {
    SECRETS.contains(&str_of(&binding["type"]))
}

fn binding<'a>(script: &'a Json, like: &Json) -> Option<&'a Json> {
    items(&script["bindings"]).iter().find(|binding| binding["name"] == like["name"])
}

fn view(job: &mut Job, script: &mut Json) -> Result<()> {
    script["durable_objects"] = durable_objects(script).into();
    // Secrets are never shown. A declared one is trusted unless the Worker's last change was to a
    // secret, and any other is not ours.
    let is_trusted = script["annotations"]["workers/triggered_by"] != "secret";
    let shown = items(&script["bindings"]).iter().filter_map(|live| match is_secret(live) {
        true => binding(&job.inputs, live)
            .map(|own| if is_secret(own) && is_trusted { own } else { live }),
        false => Some(live),
    });
    script["bindings"] = shown.cloned().collect();
    if let Some(placement) = script.get_mut("placement") {
        take(placement, "status");
        take(placement, "last_analyzed_at");
    }
    Ok(())
}

/// The Durable Object classes that the script itself exports or binds.
fn durable_objects(script: &Json) -> Vec<String> {
    let exports = script["exports"].as_object().into_iter().flatten();
    let mut classes: Vec<_> = exports
        .filter(|(_, export)| export["type"] == "durable-object")
        .map(|(class, _)| class.clone())
        .collect();
    for binding in items(&script["bindings"]) {
        let is_own = ["", str_of(&script["name"])].contains(&str_of(&binding["script_name"]));
        let class = str_of(&binding["class_name"]).to_owned();
        if binding["type"] == "durable_object_namespace" && is_own && !classes.contains(&class) {
            classes.push(class);
        }
    }
    classes
}

fn upload(job: &mut Job) -> Result<()> {
    let code = code(&job.inputs)?.unwrap_or_default();
    if job.inputs["content_sha256"] != digest(&code) {
        return Err(Error::new("the file has changed since the preview")
            .at("content_file")
            .help("run again"));
    }
    let live = job.live.clone();
    let shown = job.view(&live)?;
    let mut modules = if live.is_null() { Vec::new() } else { download(job)? };
    match modules.first_mut() {
        Some(main) => main.content = code,
        None => modules.push(main_module(code)),
    }
    // Without `migrations`, the Worker stays at the one that it has.
    let mut metadata = json!({"main_module": modules[0].name, "keep_bindings": SECRETS});
    if !live.is_null() {
        metadata["keep_assets"] = true.into();
    }
    for name in SETTINGS {
        let value = if job.inputs[name].is_null() && job.previous[name].is_null() {
            shown[name].clone()
        } else {
            job.wanted(name)
        };
        if !value.is_null() && value != json!({}) && value != "" {
            metadata[name] = value;
        }
    }
    let (boundary, body) = form::encode(&metadata.to_string(), &modules);
    let mut request = job
        .request("PUT", &job.path(""))
        .header("content-type", format!("multipart/form-data; boundary={boundary}"));
    request.body = body;
    job.client.json(&request)?;

    let mut dropped = items(&live["bindings"]).to_vec();
    dropped.retain(|live| {
        is_secret(live)
            && binding(&job.previous, live).is_some()
            && binding(&job.inputs, live).is_none()
    });
    for secret in &dropped {
        job.client.delete(&job.path(&format!("/secrets/{}", encode(str_of(&secret["name"])))))?;
    }
    // The last change must be an upload, for the next read to trust the declared secrets.
    if !dropped.is_empty() && items(&job.inputs["bindings"]).iter().any(is_secret) {
        job.client.json(&request)?;
    }
    Ok(())
}
