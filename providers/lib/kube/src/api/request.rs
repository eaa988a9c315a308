//! Requests to the cluster, by their paths.

use std::fmt::Write;

use isoform_sdk::host::cluster::{self, Request};
use isoform_sdk::host::system;
use isoform_sdk::{Json, Result};

use super::{Reply, WriteError};
use crate::json;

/// How long server errors and lost replies are retried.
pub(crate) const OUTAGE_MS: u64 = 15_000;

/// A resource version that is older than that of any stored object.
pub(crate) const NO_VERSION: &str = "1";

/// Sends a GET.
pub fn get(path: &str) -> Result<Reply> {
    send("GET", path, None, None)
}

/// The body of a GET for another representation than the usual one.
pub fn get_as(path: &str, accept: Option<&str>) -> Result<Json> {
    send("GET", path, accept, None)?.into_body()
}

/// Sends a write that does no harm if it arrives twice, again and again during an outage.
/// The body of a PATCH is a merge patch, and a null body is none.
pub fn send_idempotent(method: &str, path: &str, body: &Json) -> Result<Reply> {
    let sort = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
    let started = system::now();
    loop {
        let result = send(method, path, None, (!body.is_null()).then_some((sort, body)));
        let is_outage = match &result {
            Ok(reply) => matches!(WriteError::of(reply), WriteError::Unsure(_)),
            Err(error) => error.indeterminate,
        };
        let lasted = system::now().saturating_sub(started);
        if !is_outage || lasted >= OUTAGE_MS {
            return result;
        }
        system::sleep((lasted / 2).clamp(100, 2_000) as u32);
    }
}

/// Sends a request. `body` is a content type and the content.
pub(crate) fn send(
    method: &str,
    path: &str,
    accept: Option<&str>,
    body: Option<(&str, &Json)>,
) -> Result<Reply> {
    let response = cluster::send(&Request {
        method: method.into(),
        path: path.into(),
        content_type: body.map(|(content_type, _)| content_type.into()),
        accept: accept.map(Into::into),
        body: body.map(|(_, json)| encode_for_yaml(json).into_bytes()).unwrap_or_default(),
    })?;
    let body = serde_json::from_slice(&response.body)
        .unwrap_or_else(|_| String::from_utf8_lossy(&response.body).into());
    Ok(Reply { status: response.status, body, warnings: response.warnings })
}

/// JSON that means the same to a YAML parser, which is what reads an apply. That takes some
/// characters for line breaks and refuses others, unless they are escaped.
fn encode_for_yaml(json: &Json) -> String {
    let is_special = |c: char| {
        matches!(
            c,
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
    };
    let text = json::encode(json);
    if !text.contains(is_special) {
        return text;
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_special(c) {
            let _ = write!(escaped, "\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// The namespace of the connection's context.
pub fn default_namespace() -> Result<String> {
    let info = json::parse(&cluster::info()?)?;
    Ok(info["namespace"].as_str().filter(|name| !name.is_empty()).unwrap_or("default").into())
}

/// Makes text fit for a path segment or a query.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._~:".contains(&byte) {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "%{byte:02X}");
        }
    }
    escaped
}

/// The query that selects objects by their labels.
pub fn label_query<'a>(labels: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let requirements: Vec<_> = labels.map(|(key, value)| format!("{key}={value}")).collect();
    format!("labelSelector={}", escape(&requirements.join(",")))
}

/// The path under which an API version is served.
pub fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}
