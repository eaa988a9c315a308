//! Requests and responses as plain values. No I/O.

use std::fmt::Display;

use isoform_system::CapabilityError;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value as Json;

/// `text` as one segment of a path, or one value of a query.
pub fn escaped(text: &str) -> impl Display {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, ESCAPED)
}

/// A request to an API server.
#[derive(Clone, Default)]
pub struct ClusterRequest {
    /// In upper case.
    pub method: String,
    /// Path and query.
    pub path: String,
    /// JSON, unless this says otherwise.
    pub content_type: Option<String>,
    /// JSON or else anything, unless this says otherwise.
    pub accept: Option<String>,
    /// May be empty.
    pub body: Vec<u8>,
}

impl ClusterRequest {
    /// A GET of a path and query.
    pub fn get(path: &str) -> Self {
        Self { method: "GET".into(), path: path.into(), ..Self::default() }
    }

    /// Whether the request is a read or a dry run.
    pub fn is_harmless(&self) -> bool {
        let query = self.path.split_once('?').map_or("", |(_, query)| query);
        match self.method.as_str() {
            "GET" => true,
            // The server ignores the query of a DELETE that has options in its body.
            "DELETE" if !self.body.is_empty() => {
                let options = serde_json::from_slice::<Json>(&self.body);
                self.content_type.as_deref().is_none_or(|own| own == "application/json")
                    && options.is_ok_and(|options| options["dryRun"] == serde_json::json!(["All"]))
            }
            _ => query.split('&').any(|pair| pair == "dryRun=All"),
        }
    }
}

/// What an API server answered.
#[derive(Clone, Debug)]
pub struct ClusterResponse {
    /// The HTTP status.
    pub status: u16,
    /// The texts of its `Warning` headers.
    pub warnings: Vec<String>,
    /// The whole body.
    pub body: Vec<u8>,
}

impl ClusterResponse {
    pub(crate) fn json(&self) -> Option<Json> {
        serde_json::from_slice(&self.body).ok()
    }

    /// A 404 of the API server's own, and not a gateway's page.
    pub(crate) fn is_not_found(&self) -> bool {
        self.status == 404
            && (self.body.trim_ascii() == b"404 page not found"
                || self.json().is_some_and(|body| body["kind"] == "Status"))
    }

    pub(crate) fn failure(&self, action: &str) -> CapabilityError {
        let said = match self.json().unwrap_or_default()["message"].as_str() {
            Some(message) => message.to_owned(),
            None => String::from_utf8_lossy(&self.body).trim().chars().take(200).collect(),
        };
        let status = self.status;
        CapabilityError::failed(format!("cannot {action}: the server answered {status}: {said}"))
    }
}
