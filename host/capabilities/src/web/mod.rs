//! The http door: requests to granted hosts, signed by the host and checked at every redirect.

mod address;
mod client;
mod docker;
mod pace;
mod registry;
mod routes;
mod spool;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE, LOCATION};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use url::Url;

pub(crate) use address::Address;
use client::{Failure, Hop};
pub(crate) use client::{Reach, Web};
pub use registry::Registry;
use spool::{BODY_FROM, Spool};

use crate::caller::Caller;
use crate::error::{Refusal, root_cause};
use crate::{CallContext, CapabilityError, lock};

pub(crate) const AGENT: &str = concat!("isoform/", env!("CARGO_PKG_VERSION"));

const MOST_REDIRECTS: usize = 10;

/// Headers that steer the connection. The host sets them itself.
const TRANSPORT_HEADERS: [&str; 7] = [
    "host",
    "connection",
    "content-length",
    "transfer-encoding",
    "upgrade",
    "te",
    "proxy-authorization",
];

/// A request to a service.
#[derive(Clone, Default)]
pub struct HttpRequest {
    /// In upper case.
    pub method: String,
    /// An `http` or `https` URL.
    pub url: String,
    /// Names and values.
    pub headers: Vec<(String, String)>,
    /// May be empty.
    pub body: Vec<u8>,
}

impl HttpRequest {
    fn into_hop(self) -> Result<Hop, CapabilityError> {
        let invalid =
            |what: String| CapabilityError::failed(format!("cannot send the request: {what}"));
        let url = Url::parse(&self.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or_else(|| invalid(format!("`{}` is not an http or https URL", self.url)))?;
        let method = [
            Method::GET,
            Method::HEAD,
            Method::POST,
            Method::PUT,
            Method::PATCH,
            Method::DELETE,
            Method::OPTIONS,
        ]
        .into_iter()
        .find(|own| own.as_str().eq_ignore_ascii_case(&self.method))
        .ok_or_else(|| invalid(format!("`{}` is not a supported method", self.method)))?;
        let mut headers = HeaderMap::new();
        for (name, value) in self.headers {
            let wrong = || invalid(format!("the header `{name}` is not valid"));
            let own = HeaderName::try_from(&name).map_err(|_| wrong())?;
            if !TRANSPORT_HEADERS.contains(&own.as_str()) {
                let value = HeaderValue::try_from(value).map_err(|_| wrong())?;
                headers.try_append(own, value).map_err(|_| wrong())?;
            }
        }
        let harmless = method.is_safe();
        Ok(Hop { method, headers, body: self.body.into(), harmless, ..Hop::get(url) })
    }
}

/// A response whose body is still to be read.
pub struct HttpResponse {
    /// The HTTP status.
    pub status: u16,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    body: reqwest::Response,
    unread: Bytes,
    /// The request may have changed something, so losing the body leaves its outcome unknown.
    effective: bool,
    /// Where a registry said to go on with an upload.
    upload: Option<(Url, Reach)>,
}

impl HttpResponse {
    fn new(response: reqwest::Response, effective: bool) -> Self {
        let text = |(name, value): (&HeaderName, &HeaderValue)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        };
        let (status, headers) =
            (response.status().as_u16(), response.headers().iter().map(text).collect());
        Self { status, headers, body: response, unread: Bytes::new(), effective, upload: None }
    }

    /// The first header of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// The next part of the body; empty at its end.
    pub async fn read(&mut self, most: usize) -> Result<Vec<u8>, CapabilityError> {
        while self.unread.is_empty() {
            let chunk = self.body.chunk().await.map_err(|error| {
                let (host, cause) =
                    (self.body.url().host_str().unwrap_or_default(), root_cause(&error));
                CapabilityError::failed(format!("the reply from {host} broke off: {cause}"))
                    .effective(self.effective)
            })?;
            let Some(chunk) = chunk else { break };
            self.unread = chunk;
        }
        Ok(self.unread.split_to(most.max(1).min(self.unread.len())).to_vec())
    }

    /// The rest of the body, which may be `limit` bytes long at most.
    pub async fn bytes(mut self, limit: usize) -> Result<Vec<u8>, CapabilityError> {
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

/// How one hop is sent.
enum Route {
    /// With these headers added.
    Signed(HeaderMap),
    Registry(Registry),
    Anonymous(Reach),
}

impl CallContext {
    /// Sends a request that the grants allow.
    pub async fn http_send(&self, request: HttpRequest) -> Result<HttpResponse, CapabilityError> {
        let mut hop = request.into_hop()?;
        if let Some(source) = hop.headers.remove(BODY_FROM) {
            let url = String::from_utf8_lossy(source.as_bytes()).into_owned();
            let get = HttpRequest { method: "GET".into(), url, ..HttpRequest::default() };
            hop.spool = Some(self.spool(get.into_hop()?).await?);
        }
        self.send_hop(hop).await
    }

    async fn spool(&self, source: Hop) -> Result<Spool, CapabilityError> {
        let shown = source.shown();
        match self.send_hop(source).await? {
            response if response.status == 200 => Spool::download(response).await,
            response => {
                Err(CapabilityError::failed(format!("{shown} answered {}", response.status)))
            }
        }
    }

    async fn send_hop(&self, hop: Hop) -> Result<HttpResponse, CapabilityError> {
        let inward = |hop: &Hop| {
            let grant = routes::grant_for(&hop.url);
            let reason = format!("the address is not public, so it needs the grant `{grant}`");
            self.refuse(Refusal::new(format!("send {}", hop.shown()), reason))
        };
        let route = |hop: &mut Hop, onward| self.route(hop, onward);
        let web = &self.binding.doors.web;
        let response = follow(web, hop, &self.caller, route, inward).await?;
        lock(&self.uploads).extend(response.upload.clone());
        Ok(response)
    }
}

/// Sends a request and follows its redirects. `route` decides each hop afresh, so a credential
/// goes only to its own origin.
async fn follow(
    web: &Web,
    mut hop: Hop,
    caller: &Caller,
    route: impl Fn(&mut Hop, Option<Reach>) -> Result<Route, CapabilityError>,
    inward: impl Fn(&Hop) -> CapabilityError,
) -> Result<HttpResponse, CapabilityError> {
    // Registries serve blobs from other hosts; only one that is inward itself may point inward.
    let mut onward = None;
    let mut effective = false;
    for _ in 0..=MOST_REDIRECTS {
        let route = route(&mut hop, onward).map_err(|error| error.effective(effective))?;
        let answer = match &route {
            Route::Registry(registry) => {
                registry.exchange(&hop, caller).await.map_err(Failure::Other)
            }
            Route::Anonymous(reach) => web.exchange(&hop, *reach, caller).await,
            Route::Signed(signature) => {
                let mut signed = hop.clone();
                signed.headers.extend(signature.clone());
                web.exchange(&signed, Reach::Any, caller).await
            }
        };
        let response = answer.map_err(|failure| match failure {
            Failure::Inward => inward(&hop).effective(effective),
            Failure::Other(error) => error.effective(effective),
        })?;
        let from_registry = matches!(route, Route::Registry(_));
        if from_registry || onward == Some(Reach::Any) {
            onward = Some(if web.is_inward(&response) { Reach::Any } else { Reach::Public });
        }
        let location = response.headers().get(LOCATION).and_then(|own| own.to_str().ok());
        let location = location.and_then(|own| response.url().join(own).ok());
        let location = location.filter(|url| matches!(url.scheme(), "http" | "https"));
        let status = response.status().as_u16();
        // Browsers turn a write that meets 301 or 302 into a GET, which would pass for success.
        let follows =
            matches!(status, 303 | 307 | 308) || matches!(status, 301 | 302) && hop.is_read();
        let Some(next) = location.clone().filter(|_| follows) else {
            let upload = location.filter(|_| status == 202 && !hop.harmless).zip(onward);
            return Ok(HttpResponse {
                upload,
                ..HttpResponse::new(response, effective || !hop.harmless)
            });
        };
        if response.url().scheme() == "https" && next.scheme() == "http" {
            let message = format!("{} was redirected from HTTPS to plain HTTP", hop.shown());
            return Err(CapabilityError::failed(message)
                .effective(effective || status == 303 && !hop.harmless));
        }
        if status == 303 && !hop.is_read() {
            effective |= !hop.harmless;
            (hop.method, hop.body, hop.harmless) = (Method::GET, Bytes::new(), true);
            hop.spool = None;
            hop.headers.remove(CONTENT_TYPE);
        }
        if next.origin() != hop.url.origin() {
            hop.headers.remove(AUTHORIZATION);
            hop.headers.remove(COOKIE);
        }
        (hop.url, hop.redirected) = (next, true);
    }
    Err(CapabilityError::failed(format!("{} was redirected too often", hop.shown()))
        .effective(effective))
}
