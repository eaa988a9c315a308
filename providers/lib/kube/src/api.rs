//! Requests to the cluster.

use std::fmt::Write;

use isoform_sdk::host::cluster::{self, Request};
use isoform_sdk::host::system;
use isoform_sdk::{Error, Json, Result};

use crate::refusal::Refusal;
use crate::{Reference, items, text};

/// Small enough that a page of large objects fits in memory as a tree.
const PAGE: usize = 250;

/// How long server errors and lost replies are retried.
pub(crate) const OUTAGE_MS: u64 = 15_000;

/// Asks for a list whose items have only their metadata.
pub const METADATA_ONLY: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/// A resource version that is older than that of any stored object.
pub(crate) const NO_VERSION: &str = "1";

/// The server's answer.
#[derive(Debug, Default)]
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// The body; a string if it is not JSON.
    pub body: Json,
    /// The server's warnings.
    pub warnings: Vec<String>,
}

impl Reply {
    /// Whether the request succeeded.
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Whether the API server, and not something in front of it, said "not found".
    pub fn is_not_found(&self) -> bool {
        self.status == 404 && self.body["reason"] == "NotFound"
    }

    /// What the server said of a failure.
    pub fn message(&self) -> String {
        let said = self.body["message"].as_str().or(self.body.as_str()).unwrap_or_default().trim();
        match self.status {
            401 => "the cluster refused the credentials (401 Unauthorized)".into(),
            403 => format!("{said} (403 Forbidden)"),
            _ if self.body.is_object() && !said.is_empty() => said.into(),
            status => {
                format!("the cluster answered {status} {}", said.lines().next().unwrap_or(""))
            }
        }
    }

    /// The body of a success.
    pub fn into_body(self) -> Result<Json> {
        if self.is_ok() { Ok(self.body) } else { Err(Error::new(self.message())) }
    }
}

/// Sends a request. `body` is a content type and the content.
pub fn send(method: &str, path: &str, body: Option<(&str, &Json)>) -> Result<Reply> {
    exchange(method, path, None, body)
}

/// Sends a write that does no harm if it arrives twice, again and again during an outage.
pub fn send_idempotent(method: &str, path: &str, body: Option<(&str, &Json)>) -> Result<Reply> {
    let started = system::now();
    loop {
        let result = send(method, path, body);
        let is_outage = match &result {
            Ok(reply) => matches!(Refusal::of(reply), Refusal::Unsure(_)),
            Err(error) => error.indeterminate,
        };
        let lasted = system::now().saturating_sub(started);
        if !is_outage || lasted >= OUTAGE_MS {
            return result;
        }
        system::sleep((lasted / 2).clamp(100, 2_000) as u32);
    }
}

fn exchange(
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
    let text = encode(json);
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

/// Sends a GET.
pub fn get(path: &str) -> Result<Reply> {
    send("GET", path, None)
}

/// Parses JSON text.
pub fn parse(json: &str) -> Result<Json> {
    Ok(serde_json::from_slice(json.as_bytes())?)
}

/// Writes JSON text, faster than `Display` does and with less code.
pub fn encode(json: &Json) -> String {
    serde_json::to_string(json).unwrap_or_default()
}

/// The namespace of the connection's context.
pub fn default_namespace() -> Result<String> {
    let info = parse(&cluster::info()?)?;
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
    let terms: Vec<_> = labels.map(|(key, value)| format!("{key}={value}")).collect();
    format!("labelSelector={}", escape(&terms.join(",")))
}

/// Hands each object of a collection to `each`, a page at a time. Items may lack their kind.
pub fn list(collection: &str, query: &str, each: &mut dyn FnMut(Json)) -> Result<()> {
    list_as(None, collection, query, each)
}

/// The same, in the representation that `accept` asks for.
pub(crate) fn list_as(
    accept: Option<&str>,
    collection: &str,
    query: &str,
    each: &mut dyn FnMut(Json),
) -> Result<()> {
    let mut next = String::new();
    loop {
        let path = format!("{collection}?limit={PAGE}&{query}{next}");
        let mut page = exchange("GET", &path, accept, None)?.into_body()?;
        if let Some(Json::Array(found)) = page.get_mut("items").map(Json::take) {
            found.into_iter().filter(Json::is_object).for_each(&mut *each);
        }
        match text(&page["metadata"]["continue"]) {
            "" => return Ok(()),
            token => next = format!("&continue={}", escape(token)),
        }
    }
}

/// All the objects of a collection that match a query.
pub fn list_all(collection: &str, query: &str) -> Result<Vec<Json>> {
    let mut found = Vec::new();
    list(collection, query, &mut |object| found.push(object))?;
    Ok(found)
}

/// The path under which an API version is served.
pub fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

/// A kind as the cluster serves it.
#[derive(Clone, Debug)]
pub struct Served {
    /// The version that it is served in.
    pub api_version: String,
    /// Whether its objects live in namespaces.
    pub namespaced: bool,
    plural: String,
    pub(crate) has_status: bool,
}

impl Served {
    /// Looks the kind up, in the host's cache unless `fresh`.
    pub fn find(reference: &Reference, fresh: bool) -> Result<Option<Self>> {
        let found = cluster::discover(&reference.api_version, &reference.kind, fresh)?;
        let Some(entry) = found.as_deref().map(parse).transpose()? else { return Ok(None) };
        Ok(Some(Self {
            api_version: reference.api_version.clone(),
            namespaced: entry["namespaced"] == true,
            plural: text(&entry["name"]).into(),
            has_status: items(&entry["subresources"]).iter().any(|name| name == "status"),
        }))
    }

    /// Looks the kind up, and asks the cluster again if the cache lacks it.
    pub fn find_current(reference: &Reference) -> Result<Option<Self>> {
        Self::find(reference, false)?.map_or_else(|| Self::find(reference, true), |s| Ok(Some(s)))
    }

    /// Looks the kind up in any version, since objects outlive the version they were written in.
    pub fn find_any_version(reference: &Reference) -> Result<Option<Self>> {
        let served = Self::find_current(reference)?;
        if served.is_some() || reference.group().is_empty() {
            return Ok(served);
        }
        let group = get(&format!("/apis/{}", escape(reference.group())))?;
        if group.status == 404 {
            return Ok(None);
        }
        for version in items(&group.into_body()?["versions"]) {
            let api_version = text(&version["groupVersion"]).into();
            if let Some(served) =
                Self::find(&Reference { api_version, ..reference.clone() }, false)?
            {
                return Ok(Some(served));
            }
        }
        Ok(None)
    }

    /// The path of its objects in a namespace, or everywhere if that is empty.
    pub fn collection(&self, namespace: &str) -> String {
        let root = root(&self.api_version);
        if self.namespaced && !namespace.is_empty() {
            format!("{root}/namespaces/{}/{}", escape(namespace), self.plural)
        } else {
            format!("{root}/{}", self.plural)
        }
    }

    /// The path of one object.
    pub fn path(&self, reference: &Reference) -> String {
        format!("{}/{}", self.collection(&reference.namespace), escape(&reference.name))
    }

    /// The live object, or none if there is certainly no such object.
    pub fn get(&self, reference: &Reference) -> Result<Option<Json>> {
        let reply = get(&self.path(reference))?;
        // A kind that has just been removed gives a bare 404, as a stray proxy would.
        if reply.is_not_found() || (reply.status == 404 && Self::find(reference, true)?.is_none()) {
            return Ok(None);
        }
        match reply.into_body()? {
            live if live["metadata"].is_object() => Ok(Some(live)),
            _ => Err(Error::new(format!("the cluster's answer for {reference} is no object"))),
        }
    }
}

/// The live object, or none if neither it nor its kind exists.
pub fn fetch(reference: &Reference) -> Result<Option<Json>> {
    Served::find_any_version(reference)?.map_or(Ok(None), |served| served.get(reference))
}

/// What may be meant by a kind that is not served: another version of it, or a similar name.
pub(crate) fn nearest_kind(reference: &Reference) -> Option<String> {
    if let Some(served) = Served::find_any_version(reference).ok()? {
        return Some(format!("{}/{}", served.api_version, reference.kind));
    }
    // Counts the letters that the names do not share, which forgives swaps and slips of case.
    let distance = |kind: &&str| -> usize {
        let count = |name: &str, letter| name.bytes().filter(|own| own | 0x20 == letter).count();
        (b'a'..=b'z')
            .map(|letter| count(kind, letter).abs_diff(count(&reference.kind, letter)))
            .sum()
    };
    let served = get(&root(&reference.api_version)).ok()?.body;
    let kinds = items(&served["resources"]).iter().map(|entry| text(&entry["kind"]));
    kinds.min_by_key(distance).filter(|kind| distance(kind) <= 2).map(str::to_owned)
}
