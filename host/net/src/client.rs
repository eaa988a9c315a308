//! Sending one hop: proxies, pacing, and retries where they are safe.

use std::collections::HashMap;
use std::error::Error;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use isoform_system::{CapabilityError, Result, Settings, blocking, lock, root_cause};
use reqwest::Certificate;
use reqwest::dns::{Name, Resolve, Resolving};
use tokio::sync::OnceCell;
use tokio::time::Instant;
use url::Url;

use crate::address::{Reach, is_loopback, is_plainly_private, is_public};
use crate::caller::Caller;
use crate::hop::Hop;
use crate::pace::Pacer;
use crate::proxy::{proxy_for, proxy_rule};
use crate::response::HttpResponse;
use crate::retry::{Retries, jittered};

/// The `User-Agent` of the host's requests.
pub const AGENT: &str = concat!("isoform/", env!("CARGO_PKG_VERSION"));

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// The longest silence of a server.
const READ_TIMEOUT: Duration = Duration::from_secs(120);

/// The connections and rate limits of a run.
pub struct Client {
    /// What it was made from.
    pub settings: Arc<Settings>,
    /// By whether they reach only public addresses, and whether they are for long uploads.
    pools: [[OnceCell<reqwest::Client>; 2]; 2],
    pacers: Mutex<HashMap<url::Origin, Arc<Pacer>>>,
    /// Trusted beside the system's.
    authorities: Vec<Certificate>,
}

impl Client {
    /// Opens nothing until it is used.
    pub fn new(settings: Arc<Settings>) -> Self {
        Self {
            settings,
            pools: Default::default(),
            pacers: Mutex::default(),
            authorities: Vec::new(),
        }
    }

    /// One that also trusts the certificate authorities of a PEM bundle.
    pub fn trusting(settings: Arc<Settings>, bundle: &[u8]) -> Result<Self> {
        let authorities = Certificate::from_pem_bundle(bundle).map_err(unusable)?;
        Ok(Self { authorities, ..Self::new(settings) })
    }

    /// Sends again only what the server refused outright, or what may be done twice. The error is
    /// `Denied` if, and only if, the address is beyond `reach`.
    pub async fn send(&self, hop: &Hop, reach: Reach, caller: &Caller) -> Result<HttpResponse> {
        let pool = self.pool_for(&hop.url, reach, hop.spool.is_some()).await?;
        let host = hop.url.host_str().unwrap_or_default();
        let pacer = lock(&self.pacers).entry(hop.url.origin()).or_default().clone();
        let repeatable = hop.harmless || hop.method.is_idempotent();
        let (mut retries, mut effective) = (Retries::new(2..=11), false);
        loop {
            let turn =
                pacer.turn(host, caller).await.map_err(|error| error.effective(effective))?;
            let started = Instant::now();
            let answer = hop.request(pool).send().await.map_err(reqwest::Error::without_url);
            caller.trace(|| trace(hop, &answer, started));
            if !hop.harmless && may_have_acted(&answer) {
                caller.note_write();
                effective = true;
            }
            let pause = match answer {
                Ok(response) => {
                    turn.finish(response.headers());
                    let status = response.status().as_u16();
                    let pause = retries.after(status, response.headers(), repeatable);
                    let Some(pause) = pause.filter(|pause| caller.can_wait(*pause)) else {
                        return Ok(self.received(response));
                    };
                    if status == 429 {
                        pacer.close(pause);
                        continue;
                    }
                    pause
                }
                Err(error) if root_cause(&error) == NotPublic.to_string() => {
                    return Err(CapabilityError::denied(NotPublic.to_string()));
                }
                Err(error) => {
                    drop(turn);
                    let (sent, pause) = (was_sent(&error), retries.after_error(error.is_timeout()));
                    pause.filter(|_| repeatable || !sent).ok_or_else(|| {
                        let what = if sent { "got no reply" } else { "could not connect" };
                        let message = format!("{} {what}: {}", hop.shown(), root_cause(&error));
                        CapabilityError::failed(message).effective(effective)
                    })?
                }
            };
            let waited = caller.wait(jittered(pause), &format!("{host}, to try again")).await;
            waited.map_err(|error| error.effective(effective))?;
        }
    }

    /// Whether a GET gets any response at all, at the first try.
    pub async fn answers(&self, url: &Url) -> bool {
        let Ok(pool) = self.pool_for(url, Reach::Any, false).await else { return false };
        pool.get(url.clone()).timeout(CONNECT_TIMEOUT).send().await.is_ok()
    }

    fn received(&self, response: reqwest::Response) -> HttpResponse {
        let direct = proxy_for(&self.settings, response.url()).is_ok_and(|proxy| proxy.is_none());
        let is_private = is_loopback(response.url())
            || direct && response.remote_addr().is_some_and(|own| !is_public(own.ip()));
        HttpResponse::new(response, if is_private { Reach::Any } else { Reach::Public })
    }

    async fn pool_for(&self, url: &Url, reach: Reach, uploads: bool) -> Result<&reqwest::Client> {
        let proxied = proxy_for(&self.settings, url).map_err(CapabilityError::failed)?.is_some();
        if reach == Reach::Public {
            // A proxy resolves the name itself, so the most that can be done is to look first.
            let resolved = match url.domain().filter(|_| proxied) {
                Some(name) => public_addresses(name).await.err(),
                None => None,
            };
            if is_plainly_private(url) || resolved.is_some_and(|error| error.is::<NotPublic>()) {
                return Err(CapabilityError::denied(NotPublic.to_string()));
            }
        }
        let guarded = reach == Reach::Public && !proxied;
        let build = || {
            let (settings, authorities) = (self.settings.clone(), self.authorities.clone());
            blocking(move || build(&settings, authorities, guarded, uploads))
        };
        self.pools[usize::from(guarded)][usize::from(uploads)].get_or_try_init(build).await
    }
}

fn trace(hop: &Hop, answer: &reqwest::Result<reqwest::Response>, started: Instant) -> String {
    let query = hop.url.query().filter(|_| !hop.redirected).map(|query| format!("?{query}"));
    let result = answer.as_ref().map_or_else(|e| root_cause(e), |own| own.status().to_string());
    let time = started.elapsed().as_millis();
    format!("{}{} -> {result} ({time} ms)", hop.shown(), query.unwrap_or_default())
}

/// A redirect asks for the request to be sent elsewhere, but a 303 points at its result.
fn may_have_acted(answer: &reqwest::Result<reqwest::Response>) -> bool {
    match answer {
        Ok(response) => !matches!(response.status().as_u16(), 301 | 307 | 308 | 400..500),
        Err(error) => was_sent(error),
    }
}

fn was_sent(error: &reqwest::Error) -> bool {
    !error.is_connect() && !error.is_builder()
}

/// Makes ring the process's TLS back end, unless the program has chosen one.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds without cmake")]
pub fn choose_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn build(
    settings: &Settings,
    authorities: Vec<Certificate>,
    public_only: bool,
    uploads: bool,
) -> Result<reqwest::Client> {
    choose_tls();
    let builder = || {
        let builder = reqwest::Client::builder()
            .user_agent(AGENT)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            // An archive served as `Content-Encoding: gzip` must still match its digest.
            .no_gzip()
            .no_proxy();
        // The wait for a reply is timed from the first byte sent, and a layer can take an hour.
        let builder = if uploads { builder } else { builder.read_timeout(READ_TIMEOUT) };
        match public_only {
            true => builder.dns_resolver(PublicOnly),
            false => builder.proxy(proxy_rule(settings)),
        }
    };
    // A machine with no certificate authorities can still speak plain HTTP.
    let built = builder().tls_certs_merge(authorities.clone()).build();
    built.or_else(|_| builder().tls_certs_only(authorities).build()).map_err(unusable)
}

fn unusable(error: reqwest::Error) -> CapabilityError {
    CapabilityError::failed(format!("cannot set up HTTP: {}", root_cause(&error)))
}

#[derive(Debug, thiserror::Error)]
#[error("the address is not public")]
struct NotPublic;

/// Checks the very addresses that are then connected to, so a name cannot change in between.
struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        let found = async move { public_addresses(name.as_str()).await };
        Box::pin(async { Ok(Box::new(found.await?.into_iter()) as _) })
    }
}

async fn public_addresses(name: &str) -> Result<Vec<SocketAddr>, Box<dyn Error + Send + Sync>> {
    let addresses: Vec<_> = tokio::net::lookup_host((name, 0)).await?.collect();
    let are_public = addresses.iter().all(|own| is_public(own.ip()));
    if are_public { Ok(addresses) } else { Err(NotPublic.into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_that_resolves_to_loopback_is_refused_before_connecting() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://localhost:{}/", listener.local_addr().unwrap().port());
        let client = build(&Arc::default(), Vec::new(), true, false).unwrap();
        let error = client.get(url).send().await.unwrap_err();
        assert_eq!(root_cause(&error), NotPublic.to_string());
        listener.set_nonblocking(true).unwrap();
        assert!(listener.accept().is_err());
    }
}
