//! One request to one address.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{HeaderMap, Method};
use url::Url;

use crate::address::Reach;
use crate::spool::Spool;

/// A request, or the next step of a redirected one.
#[derive(Clone)]
pub struct Hop {
    /// Its method.
    pub method: Method,
    /// Where it goes.
    pub url: Url,
    /// Its headers.
    pub headers: HeaderMap,
    /// May be empty.
    pub body: Bytes,
    /// Takes the place of `body`.
    pub spool: Option<Spool>,
    /// It changes nothing, whatever its method.
    pub harmless: bool,
    /// A server chose the URL, so its query may hold a signature.
    pub redirected: bool,
    /// How far it may follow redirects without a grant. A registry sets this, since registries
    /// serve blobs from other hosts.
    pub onward: Option<Reach>,
}

impl Hop {
    /// A request with no headers.
    pub fn new(method: Method, url: Url, body: impl Into<Bytes>) -> Self {
        let (headers, body, harmless) = (HeaderMap::new(), body.into(), method.is_safe());
        Self { method, url, headers, body, spool: None, harmless, redirected: false, onward: None }
    }

    /// Whether it is a GET or a HEAD.
    pub fn is_read(&self) -> bool {
        self.method == Method::GET || self.method == Method::HEAD
    }

    /// Method and address, without what may be secret.
    pub fn shown(&self) -> String {
        format!("{} {}{}", self.method, self.url.origin().ascii_serialization(), self.url.path())
    }

    pub(crate) fn request(&self, client: &reqwest::Client) -> reqwest::RequestBuilder {
        let request = client.request(self.method.clone(), self.url.clone());
        let request = request.headers(self.headers.clone());
        // Some servers refuse these methods without a length.
        let needs_length = matches!(self.method, Method::POST | Method::PUT | Method::PATCH);
        match &self.spool {
            Some(spool) => request.header("content-length", spool.length).body(spool.body()),
            None if !self.body.is_empty() => request.body(self.body.clone()),
            None if needs_length => request.header("content-length", 0),
            None => request,
        }
    }
}

/// The value of an `Authorization` header.
pub fn basic_auth(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}
