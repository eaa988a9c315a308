//! One request to one address: proxies, pacing, and retries where they are safe.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method};
use reqwest::dns::{Name, Resolve, Resolving};
use tokio::sync::OnceCell;
use tokio::time::Instant;
use url::Url;

use super::address::{is_plainly_inward, is_public};
use super::pace::Pacer;
use super::registry::SignIns;
use super::spool::Spool;
use crate::caller::{Caller, backoff, retry_after};
use crate::error::root_cause;
use crate::proxy::{is_loopback, proxy_for};
use crate::{CapabilityError, Settings, blocking, lock};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// The longest silence of a server.
const READ_TIMEOUT: Duration = Duration::from_secs(120);

/// Retries after a reset or a 5xx.
const RETRIES: u32 = 3;

/// Retries after a 429.
const THROTTLED_RETRIES: u32 = 10;

/// A request, or the next step of a redirected one.
#[derive(Clone)]
pub(super) struct Hop {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Takes the place of `body`.
    pub spool: Option<Spool>,
    /// It changes nothing, whatever its method.
    pub harmless: bool,
    /// A server chose the URL, so its query may hold a signature.
    pub redirected: bool,
}

impl Hop {
    pub fn get(url: Url) -> Self {
        let (headers, body, spool) = (HeaderMap::new(), Bytes::new(), None);
        Self { method: Method::GET, url, headers, body, spool, harmless: true, redirected: false }
    }

    pub fn is_read(&self) -> bool {
        self.method == Method::GET || self.method == Method::HEAD
    }

    /// Method and address, without what may be secret.
    pub fn shown(&self) -> String {
        format!("{} {}{}", self.method, self.url.origin().ascii_serialization(), self.url.path())
    }
}

/// Which addresses a request may end up at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Any,
    Public,
}

/// Why a request got no response.
pub(super) enum Failure {
    /// The address is not public.
    Inward,
    Other(CapabilityError),
}

impl From<CapabilityError> for Failure {
    fn from(error: CapabilityError) -> Self {
        Self::Other(error)
    }
}

impl From<Failure> for CapabilityError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Inward => Self::denied(NotPublic.to_string()),
            Failure::Other(error) => error,
        }
    }
}

/// The connections and rate limits of a run.
pub(crate) struct Web {
    pub(super) settings: Arc<Settings>,
    pub(super) sign_ins: SignIns,
    /// By whether they reach only public addresses, and whether they are for long uploads.
    clients: [[OnceCell<reqwest::Client>; 2]; 2],
    pacers: Mutex<HashMap<url::Origin, Arc<Pacer>>>,
}

impl Web {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self {
            settings,
            sign_ins: SignIns::default(),
            clients: Default::default(),
            pacers: Mutex::default(),
        }
    }

    /// Sends again only what the server refused outright, or what may be done twice.
    pub(super) async fn exchange(
        &self,
        hop: &Hop,
        reach: Reach,
        caller: &Caller,
    ) -> Result<reqwest::Response, Failure> {
        let client = self.client_for(&hop.url, reach, hop.spool.is_some()).await?;
        let host = hop.url.host_str().unwrap_or_default();
        let pacer = lock(&self.pacers)
            .entry(hop.url.origin())
            .or_insert_with(|| Arc::new(Pacer::new()))
            .clone();
        let repeatable = hop.harmless || hop.method.is_idempotent();
        let (mut failures, mut throttles, mut effective) = (0, 0, false);
        loop {
            let turn =
                pacer.turn(host, caller).await.map_err(|error| error.effective(effective))?;
            let started = Instant::now();
            let answer = request(client, hop).send().await.map_err(reqwest::Error::without_url);
            caller.trace(|| {
                let query =
                    hop.url.query().filter(|_| !hop.redirected).map(|query| format!("?{query}"));
                let result = answer
                    .as_ref()
                    .map_or_else(|error| root_cause(error), |own| own.status().to_string());
                let time = started.elapsed().as_millis();
                format!("{}{} -> {result} ({time} ms)", hop.shown(), query.unwrap_or_default())
            });
            if !hop.harmless && may_have_acted(&answer) {
                caller.note_write();
            }
            let pause = match answer {
                Ok(response) => {
                    let asked = retry_after(response.headers());
                    turn.finish(response.headers());
                    match response.status().as_u16() {
                        429 if throttles < THROTTLED_RETRIES => {
                            throttles += 1;
                            let pause = asked.unwrap_or_else(|| backoff(throttles + 1));
                            if !caller.can_wait(pause) {
                                return Ok(response);
                            }
                            pacer.close(pause);
                            continue;
                        }
                        500 | 502..=504 if repeatable && failures < RETRIES => failures += 1,
                        _ => return Ok(response),
                    }
                    effective = !hop.harmless;
                    let pause = asked.unwrap_or_else(|| backoff(failures));
                    if !caller.can_wait(pause) {
                        return Ok(response);
                    }
                    pause
                }
                Err(error) if root_cause(&error) == NotPublic.to_string() => {
                    return Err(Failure::Inward);
                }
                Err(error) => {
                    drop(turn);
                    let sent = !error.is_connect() && !error.is_builder();
                    effective |= sent && !hop.harmless;
                    failures += if error.is_timeout() { 2 } else { 1 };
                    if sent && !repeatable || failures > RETRIES {
                        let what = if sent { "got no reply" } else { "could not connect" };
                        let message = format!("{} {what}: {}", hop.shown(), root_cause(&error));
                        return Err(CapabilityError::failed(message).effective(effective).into());
                    }
                    backoff(failures)
                }
            };
            let waited = caller.wait(pause, &format!("{host}, to try again")).await;
            waited.map_err(|error| error.effective(effective))?;
        }
    }

    /// Whether a GET gets any response at all, at the first try.
    pub(super) async fn answers(&self, url: &Url) -> bool {
        let Ok(client) = self.client_for(url, Reach::Any, false).await else { return false };
        client.get(url.clone()).timeout(CONNECT_TIMEOUT).send().await.is_ok()
    }

    /// Whether a response came from this machine or its own networks.
    pub(super) fn is_inward(&self, response: &reqwest::Response) -> bool {
        let direct = proxy_for(&self.settings, response.url()).is_ok_and(|proxy| proxy.is_none());
        is_loopback(response.url())
            || direct && response.remote_addr().is_some_and(|own| !is_public(own.ip()))
    }

    async fn client_for(
        &self,
        url: &Url,
        reach: Reach,
        uploads: bool,
    ) -> Result<&reqwest::Client, Failure> {
        let proxied = proxy_for(&self.settings, url).map_err(CapabilityError::failed)?.is_some();
        if reach == Reach::Public {
            // A proxy resolves the name itself, so the most that can be done is to look first.
            let name = url.domain().filter(|_| proxied);
            let resolved = match name {
                Some(name) => public_addresses(name).await.err(),
                None => None,
            };
            if is_plainly_inward(url) || resolved.is_some_and(|error| error.is::<NotPublic>()) {
                return Err(Failure::Inward);
            }
        }
        let guarded = reach == Reach::Public && !proxied;
        let settings = self.settings.clone();
        let build = || blocking(move || build(&settings, guarded, uploads));
        Ok(self.clients[usize::from(guarded)][usize::from(uploads)].get_or_try_init(build).await?)
    }
}

/// A redirect asks for the request to be sent elsewhere, but a 303 points at its result.
fn may_have_acted(answer: &reqwest::Result<reqwest::Response>) -> bool {
    match answer {
        Ok(response) => !matches!(response.status().as_u16(), 301 | 307 | 308 | 400..500),
        Err(error) => !error.is_connect() && !error.is_builder(),
    }
}

fn request(client: &reqwest::Client, hop: &Hop) -> reqwest::RequestBuilder {
    let request = client.request(hop.method.clone(), hop.url.clone()).headers(hop.headers.clone());
    if let Some(spool) = &hop.spool {
        return request.header("content-length", spool.length).body(spool.body());
    }
    match (hop.body.is_empty(), &hop.method) {
        (false, _) => request.body(hop.body.clone()),
        // Some servers refuse these methods without a length.
        (true, &Method::POST | &Method::PUT | &Method::PATCH) => {
            request.header("content-length", 0)
        }
        (true, _) => request,
    }
}

fn build(
    settings: &Arc<Settings>,
    public_only: bool,
    uploads: bool,
) -> Result<reqwest::Client, CapabilityError> {
    crate::choose_tls();
    let builder = || {
        let settings = settings.clone();
        let builder = reqwest::Client::builder()
            .user_agent(super::AGENT)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            // An archive served as `Content-Encoding: gzip` must still match its digest.
            .no_gzip()
            .no_proxy();
        // The wait for a reply is timed from the first byte sent, and a layer can take an hour.
        let builder = if uploads { builder } else { builder.read_timeout(READ_TIMEOUT) };
        if public_only {
            builder.dns_resolver(PublicOnly)
        } else {
            builder.proxy(reqwest::Proxy::custom(move |url| proxy_for(&settings, url).ok()?))
        }
    };
    // A machine with no certificate authorities can still speak plain HTTP.
    let built = builder().build().or_else(|_| builder().tls_certs_only([]).build());
    built.map_err(|error| {
        CapabilityError::failed(format!("cannot set up HTTP: {}", root_cause(&error)))
    })
}

#[derive(Debug, thiserror::Error)]
#[error("the address is not public")]
struct NotPublic;

/// Checks the very addresses that are then connected to, so a name cannot change in between.
struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(
            async move { Ok(Box::new(public_addresses(name.as_str()).await?.into_iter()) as _) },
        )
    }
}

async fn public_addresses(
    name: &str,
) -> Result<Vec<SocketAddr>, Box<dyn std::error::Error + Send + Sync>> {
    let addresses: Vec<_> = tokio::net::lookup_host((name, 0)).await?.collect();
    if addresses.iter().all(|own| is_public(own.ip())) {
        Ok(addresses)
    } else {
        Err(NotPublic.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_that_resolves_to_loopback_is_refused_before_connecting() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://localhost:{}/", listener.local_addr().unwrap().port());
        let error = build(&Arc::default(), true, false).unwrap().get(url).send().await.unwrap_err();
        assert_eq!(root_cause(&error), NotPublic.to_string());
        listener.set_nonblocking(true).unwrap();
        assert!(listener.accept().is_err());
    }
}
