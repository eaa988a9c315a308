//! Responses, read a part at a time.

use bytes::Bytes;
use http::{HeaderName, HeaderValue};
use isoform_system::{CapabilityError, Result, root_cause};
use url::Url;

use crate::address::Reach;

/// A response whose body is still to be read.
pub struct HttpResponse {
    /// The HTTP status.
    pub status: u16,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    /// How far its server may send a client on: to a private address only if it has one itself.
    pub reach: Reach,
    /// Where a registry said to go on with an upload.
    pub upload: Option<(Url, Reach)>,
    /// The request may have changed something, so losing the body leaves its outcome unknown.
    pub(crate) effective: bool,
    pub(crate) inner: reqwest::Response,
    unread: Bytes,
}

impl HttpResponse {
    pub(crate) fn new(inner: reqwest::Response, reach: Reach) -> Self {
        let text = |(name, value): (&HeaderName, &HeaderValue)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        };
        let (status, headers) =
            (inner.status().as_u16(), inner.headers().iter().map(text).collect());
        Self { status, headers, reach, upload: None, effective: false, inner, unread: Bytes::new() }
    }

    /// The first header of this name, if it is plain text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.inner.headers().get(name)?.to_str().ok()
    }

    /// The next part of the body; empty at its end.
    pub async fn read(&mut self, most: usize) -> Result<Vec<u8>> {
        while self.unread.is_empty() {
            let chunk = self.inner.chunk().await.map_err(|error| {
                let host = self.inner.url().host_str().unwrap_or_default();
                let message = format!("the reply from {host} broke off: {}", root_cause(&error));
                CapabilityError::failed(message).effective(self.effective)
            })?;
            let Some(chunk) = chunk else { break };
            self.unread = chunk;
        }
        Ok(self.unread.split_to(most.max(1).min(self.unread.len())).to_vec())
    }

    /// The rest of the body, which may be `limit` bytes long at most.
    pub async fn bytes(mut self, limit: usize) -> Result<Vec<u8>> {
        let mut whole = Vec::new();
        loop {
            let part = self.read(usize::MAX).await?;
            if part.is_empty() {
                return Ok(whole);
            }
            if whole.len() + part.len() > limit {
                let message = format!("the reply is longer than {limit} bytes");
                return Err(CapabilityError::failed(message).effective(self.effective));
            }
            whole.extend(part);
        }
    }
}
