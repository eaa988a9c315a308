//! The http capability: requests to granted hosts, signed by the host and checked at each redirect.

pub(crate) mod address;
mod routes;
mod signing;
mod sigv4;

use http::{HeaderName, HeaderValue, Method};
use isoform_net::{Hop, HttpResponse, Reach, Router, Spool, follow, http_url};
use isoform_system::{CapabilityError, CapabilityErrorKind, Result, lock};

use self::routes::{Route, grant_for};
use crate::context::CallContext;
use crate::refusal::Refusal;

/// The header that names a URL to take the request's body from. It is not sent on.
const BODY_FROM: &str = "isoform-body-from";

const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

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
    fn into_hop(self) -> Result<Hop> {
        let invalid =
            |what: String| CapabilityError::failed(format!("cannot send the request: {what}"));
        let not_http = || invalid(format!("`{}` is not an http or https URL", self.url));
        let url = http_url(&self.url).ok_or_else(not_http)?;
        let method = self.method.to_ascii_uppercase().parse::<Method>().ok();
        let method = method.filter(|own| METHODS.contains(&own.as_str()));
        let unsupported = || invalid(format!("`{}` is not a supported method", self.method));
        let mut hop = Hop::new(method.ok_or_else(unsupported)?, url, self.body);
        for (name, value) in self.headers {
            let wrong = || invalid(format!("the header `{name}` is not valid"));
            let own = HeaderName::try_from(&name).map_err(|_| wrong())?;
            if !TRANSPORT_HEADERS.contains(&own.as_str()) {
                let value = HeaderValue::try_from(value).map_err(|_| wrong())?;
                hop.headers.try_append(own, value).map_err(|_| wrong())?;
            }
        }
        Ok(hop)
    }
}

impl CallContext {
    /// Sends a request that the grants allow.
    pub async fn http_send(&self, request: HttpRequest) -> Result<HttpResponse> {
        let mut hop = request.into_hop()?;
        if let Some(source) = hop.headers.remove(BODY_FROM) {
            let url = String::from_utf8_lossy(source.as_bytes()).into_owned();
            let get = HttpRequest { method: "GET".into(), url, ..HttpRequest::default() };
            hop.spool = Some(self.spool(get.into_hop()?).await?);
        }
        let response = follow(self, hop).await?;
        lock(&self.uploads).extend(response.upload.clone());
        Ok(response)
    }

    async fn spool(&self, source: Hop) -> Result<Spool> {
        let shown = source.shown();
        let response = follow(self, source).await?;
        match response.status {
            200 => Spool::download(response).await,
            status => Err(CapabilityError::failed(format!("{shown} answered {status}"))),
        }
    }
}

impl Router for CallContext {
    async fn send_hop(&self, hop: &mut Hop) -> Result<HttpResponse> {
        let client = &self.binding.shared.client;
        match self.route(hop)? {
            Route::Registry(registry) => registry.exchange(hop, &self.caller).await,
            Route::Signed(signature, aws) => {
                let mut signed = hop.clone();
                signed.headers.extend(signature);
                match aws {
                    Some(signer) => self.send_to_aws(signed, signer).await,
                    None => client.send(&signed, Reach::Any, &self.caller).await,
                }
            }
            Route::Anonymous(reach) => match client.send(hop, reach, &self.caller).await {
                Err(CapabilityError { kind: CapabilityErrorKind::Denied, message }) => {
                    let why = format!("{message}, so it needs the grant `{}`", grant_for(&hop.url));
                    Err(self.refuse(Refusal::new(format!("send {}", hop.shown()), why)))
                }
                sent => sent,
            },
        }
    }
}
