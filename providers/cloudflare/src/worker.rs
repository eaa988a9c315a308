//! Worker scripts and their routes.

use isoform_sdk::host::files;
use isoform_sdk::rest::{
    Error, Job, Paging, Resource, Result, Update, any, boolean, encode, items, object, str_of, text,
};
use isoform_sdk::{Json, json};
use sha2::{Digest, Sha256};

use crate::api::{ACCOUNT_ID, ENVELOPED, ID, ZONE_ID};

const MODULE: &str = "worker.js";
/// The inputs that go into an upload's metadata as they are.
const SETTINGS: [&str; 8] = [
    "bindings",
    "compatibility_date",
    "compatibility_flags",
    "logpush",
    "observability",
    "placement",
    "limits",
    "tags",
];

pub const SCRIPT: Resource = Resource {
    description: "A Worker made of one ES module. Secrets that were set by \
         other means survive its uploads.",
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
        text("tags", "Its tags.").set(),
    ],
    identity: &["name"],
    check: |script| {
        script["content_sha256"] = code(script)?.map(|code| digest(&code)).into();
        Ok(())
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

fn digest(code: &[u8]) -> String {
    Sha256::digest(code).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn fetch(job: &mut Job) -> Result<Option<Json>> {
    let Some(mut script) = job.client.find_at(&job.path("/settings"), "/result")? else {
        return Ok(None);
    };
    let reply = job.client.exchange(&job.request("GET", &job.path("/content/v2")))?;
    let header = |name: &str| {
        reply.headers.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value)
    };
    if header("content-type").starts_with("text/html") {
        return Err(Error::new("an HTML page came in place of the Worker's code"));
    }
    let body = String::from_utf8_lossy(&reply.body);
    let code = match header("content-type").split_once("boundary=") {
        Some((_, boundary)) => {
            main_module(&body, boundary.trim_matches('"'), header("cf-entrypoint"))
        }
        None => &body,
    };
    script["content_sha256"] = digest(code.as_bytes()).into();
    if job.inputs.get("name").is_none() {
        script["content"] = code.into();
    }
    Ok(Some(script))
}

/// The part of a form with this name, or else the first.
fn main_module<'a>(form: &'a str, boundary: &str, name: &str) -> &'a str {
    let delimiter = format!("\r\n--{boundary}");
    let parts: Vec<_> =
        form.split(&delimiter).filter_map(|part| part.split_once("\r\n\r\n")).collect();
    let named = parts.iter().find(|(head, _)| head.contains(&format!(" name=\"{name}\"")));
    named.or(parts.first()).map_or("", |(_, code)| code)
}

fn is_secret(binding: &Json) -> bool {
    binding["type"] == "secret_text"
}

fn binding<'a>(script: &'a Json, like: &Json) -> Option<&'a Json> {
    items(&script["bindings"]).iter().find(|binding| binding["name"] == like["name"])
}

/// Secrets are never shown: a declared one is trusted, and any other is not ours.
fn view(job: &mut Job, script: &mut Json) -> Result<()> {
    let shown = items(&script["bindings"]).iter().filter_map(|live| match is_secret(live) {
        true => binding(&job.inputs, live).map(|own| if is_secret(own) { own } else { live }),
        false => Some(live),
    });
    script["bindings"] = shown.cloned().collect();
    Ok(())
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
    let mut metadata =
        json!({"main_module": MODULE, "keep_bindings": ["secret_text", "secret_key"]});
    for name in SETTINGS {
        // An upload resets what it omits.
        let value = if job.inputs[name].is_null() && job.previous[name].is_null() {
            shown[name].clone()
        } else {
            job.wanted(name)
        };
        if !value.is_null() && value != json!({}) && value != "" {
            metadata[name] = value;
        }
    }
    let dropped = items(&live["bindings"]).iter().filter(|live| {
        is_secret(live)
            && binding(&job.previous, live).is_some()
            && binding(&job.inputs, live).is_none()
    });

    // No text contains its own digest.
    let boundary = digest(&[&code, metadata.to_string().as_bytes()].concat());
    let head = format!(
        "--{boundary}\r\nContent-Disposition: form-data; name=\"metadata\"\r\n\
         Content-Type: application/json\r\n\r\n{metadata}\r\n\
         --{boundary}\r\n\
         Content-Disposition: form-data; name=\"{MODULE}\"; filename=\"{MODULE}\"\r\n\
         Content-Type: application/javascript+module\r\n\r\n"
    );
    let mut request = job
        .request("PUT", &job.path(""))
        .header("content-type", format!("multipart/form-data; boundary={boundary}"));
    request.body = [head.as_bytes(), &code, format!("\r\n--{boundary}--\r\n").as_bytes()].concat();
    job.client.json(&request)?;
    for secret in dropped {
        job.client.delete(&job.path(&format!("/secrets/{}", encode(str_of(&secret["name"])))))?;
    }
    Ok(())
}

pub const ROUTE: Resource = Resource {
    description: "The addresses in a zone that a Worker answers.",
    path: "/zones/{zone_id}/workers/routes/{id}",
    inputs: &[
        ZONE_ID,
        text("pattern", "The addresses, like `example.com/api/*`.").required(),
        text("script", "The Worker's name. Without one, no Worker runs there."),
    ],
    outputs: &[ID],
    identity: &["pattern"],
    paging: Paging::Whole,
    update: Update::Put,
    ..ENVELOPED
};
