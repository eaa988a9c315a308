//! Requests to the service.

use isoform_sdk::host::http::Request;
use isoform_sdk::{Error, Json, Result};

use crate::Config;

impl Config {
    /// The reply's JSON, or none for a 404.
    pub fn send(&self, method: &str, path: &str, body: Option<Json>) -> Result<Option<Json>> {
        let url = self.url.strip_suffix('/').unwrap_or(&self.url);
        let mut request = Request::new(method, format!("{url}{path}"));
        if let Some(body) = body {
            request = request.json(&body);
        }
        let mut response = request.send()?;
        match response.status {
            200..300 => response.json().map(Some),
            404 => Ok(None),
            status => {
                let body = response.bytes()?;
                let text = String::from_utf8_lossy(&body);
                let error = Error::new(format!("{method} {path} returned {status}: {text}"));
                // A server that fails may still have made the change.
                Err(if status >= 500 { error.indeterminate() } else { error })
            }
        }
    }

    /// Like [`Config::send`], where a 404 is an error.
    pub fn expect(&self, method: &str, path: &str, body: Option<Json>) -> Result<Json> {
        let reply = self.send(method, path, body)?;
        reply.ok_or_else(|| Error::new(format!("{method} {path} returned 404")))
    }
}
