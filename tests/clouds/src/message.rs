//! Requests and replies as plain values.

use std::collections::BTreeMap;

use serde_json::Value;

/// A handler's result. Both sides are sent; `Err` lets a refusal travel by `?`.
pub(crate) type Answer = Result<Reply, Reply>;
/// An object, or the refusal to send instead.
pub(crate) type Outcome = Result<Value, Reply>;

/// One request that came over the network.
#[derive(Clone, Debug)]
pub struct Exchange {
    /// In upper case.
    pub method: String,
    /// As in the vendor's OpenAPI file, with no query.
    pub path: String,
    /// `None` if a fault kept the reply back.
    pub status: Option<u16>,
}

#[derive(Default)]
pub(crate) struct Request {
    pub method: String,
    /// Relative to the vendor's base address, as in the OpenAPI file.
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub headers: BTreeMap<String, String>,
    /// The JSON body, or the `metadata` part of a form under that key. Null if there is none.
    pub body: Value,
    /// The other parts of a form, by file name.
    pub parts: BTreeMap<String, String>,
    /// The fields of a URL-encoded form.
    pub fields: BTreeMap<String, String>,
}

impl Request {
    pub fn new(method: &str, target: &str) -> Self {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Self {
            method: method.to_owned(),
            path: percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned(),
            query: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
            ..Self::default()
        }
    }

    pub fn read_body(&mut self, text: &str) -> Result<(), String> {
        if text.is_empty() {
            return Ok(());
        }
        let parse = |text: &str| serde_json::from_str::<Value>(text).map_err(|e| e.to_string());
        let kind = self.header("content-type").unwrap_or_default().to_owned();
        if kind.starts_with("application/json") {
            self.body = parse(text)?;
            return Ok(());
        }
        if kind == "application/x-www-form-urlencoded" {
            self.fields = url::form_urlencoded::parse(text.as_bytes()).into_owned().collect();
            return Ok(());
        }
        let Some((_, boundary)) = kind.split_once("boundary=") else {
            return Err(format!("a body of type `{kind}`"));
        };
        for part in text.split(&format!("--{boundary}")) {
            let Some((head, content)) = part.split_once("\r\n\r\n") else { continue };
            let attribute = |key| head.split(key).nth(1).and_then(|rest| rest.split('"').next());
            let content = content.strip_suffix("\r\n").ok_or("a form part is cut short")?;
            match attribute(" name=\"").ok_or("a form part has no name")? {
                "metadata" => self.body["metadata"] = parse(content)?,
                name => {
                    let name = attribute(" filename=\"").unwrap_or(name);
                    self.parts.insert(name.to_owned(), content.to_owned());
                }
            }
        }
        Ok(())
    }

    pub fn segments(&self) -> Vec<&str> {
        self.path.split('/').skip(1).collect()
    }

    pub fn param(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.param(name)?.parse().ok()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// A text field of the body, empty if absent.
    pub fn text(&self, field: &str) -> &str {
        text(&self.body[field])
    }

    /// Whether `value` passes the filter that the query parameter `name` sets, if it is given.
    pub fn admits(&self, name: &str, value: &Value) -> bool {
        self.param(name).is_none_or(|wanted| value == wanted)
    }
}

pub(crate) struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    /// An object is sent as JSON, a string as text, and null as nothing.
    pub body: Value,
}

impl Reply {
    pub fn empty(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: Value::Null }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::of_type(status, "application/json", without_notes(body))
    }

    pub fn of_type(status: u16, content_type: &str, body: impl Into<Value>) -> Self {
        Self { status, headers: vec![("content-type", content_type.to_owned())], body: body.into() }
    }
}

/// Drops the fields that start with `_`: what a vendor remembers but never shows.
fn without_notes(value: Value) -> Value {
    match value {
        Value::Object(map) => map
            .into_iter()
            .filter(|(key, _)| !key.starts_with('_'))
            .map(|(key, value)| (key, without_notes(value)))
            .collect(),
        Value::Array(items) => items.into_iter().map(without_notes).collect(),
        other => other,
    }
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string as it is, and anything else as JSON.
pub(crate) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// `base` with each top-level field of `top` put over it.
pub(crate) fn overlay(mut base: Value, top: &Value) -> Value {
    for (key, value) in top.as_object().into_iter().flatten() {
        base[key] = value.clone();
    }
    base
}

/// `value` less the named fields.
pub(crate) fn without(mut value: Value, fields: &[&str]) -> Value {
    if let Some(map) = value.as_object_mut() {
        map.retain(|key, _| !fields.contains(&key.as_str()));
    }
    value
}

pub(crate) fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}
