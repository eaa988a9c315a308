//! Signing in to OCI registries.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use http::header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderValue, Method, StatusCode};
use serde_json::Value as Json;
use tokio::sync::OnceCell;
use url::Url;

use super::address::{Address, with_hub_api};
use super::client::{Hop, Reach, Web};
use super::docker::{self, Login, TOKEN_USER};
use super::{HttpRequest, HttpResponse, Route, follow};
use crate::caller::Caller;
use crate::proxy::is_loopback;
use crate::{CapabilityError, lock};

const LONGEST_TOKEN_REPLY: usize = 1 << 20;

/// What a run has learnt of each registry, by host and port.
#[derive(Default)]
pub(super) struct SignIns(Mutex<HashMap<String, Arc<Known>>>);

#[derive(Default)]
struct Known {
    speaks_tls: OnceCell<bool>,
    /// By repository.
    stored: Mutex<HashMap<String, Arc<OnceCell<StoredLogin>>>>,
    passes: Mutex<HashMap<Purpose, HeaderValue>>,
}

/// What Docker's files and helpers have for a repository, or why they cannot be read.
type StoredLogin = Result<Option<Login>, String>;

/// What a token is good for.
#[derive(PartialEq, Eq, Hash)]
struct Purpose {
    login: Option<Login>,
    repository: String,
    reads: bool,
}

/// An OCI registry that signs in when it is asked to.
#[derive(Clone)]
pub struct Registry {
    web: Arc<Web>,
    address: Address,
    /// Takes the place of Docker's credentials.
    login: Option<Login>,
}

impl Registry {
    pub(crate) fn named(web: &Arc<Web>, reference: &str) -> Result<Self, CapabilityError> {
        let unknown = || CapabilityError::failed(format!("`{reference}` names no registry"));
        Ok(Self::new(web, Address::registry(reference).ok_or_else(unknown)?, None))
    }

    pub(super) fn new(web: &Arc<Web>, address: Address, login: Option<Login>) -> Self {
        Self { web: web.clone(), address, login }
    }

    /// Its origin, like `https://ghcr.io`. On loopback, requests use plain HTTP if they must.
    pub fn url(&self) -> &str {
        self.address.url.as_str().trim_end_matches('/')
    }

    /// Sends a request to a path, or to a URL that the registry gave, and follows redirects.
    /// Credentials go to the registry and its token service only.
    pub async fn send(
        &self,
        method: &str,
        target: &str,
        headers: &[(&str, &str)],
        body: Vec<u8>,
    ) -> Result<HttpResponse, CapabilityError> {
        let url = self.address.url.join(target).map_or_else(|_| target.to_owned(), String::from);
        let headers = headers.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let hop = HttpRequest { method: method.into(), url, headers, body }.into_hop()?;
        let route = |hop: &mut Hop, onward: Option<Reach>| {
            Ok(if self.address.admits(&hop.url) {
                Route::Registry(self.clone())
            } else {
                Route::Anonymous(onward.unwrap_or(Reach::Any))
            })
        };
        let inward = |hop: &Hop| {
            CapabilityError::denied(format!(
                "the registry redirected to {}, which is not public",
                hop.shown()
            ))
        };
        follow(&self.web, hop, &Caller::host(&self.web.settings), route, inward).await
    }

    /// One request. A 401 means that nothing was done, so it is sent again after signing in.
    pub(super) async fn exchange(
        &self,
        hop: &Hop,
        caller: &Caller,
    ) -> Result<reqwest::Response, CapabilityError> {
        let host = self.address.url.authority();
        let known = lock(&self.web.sign_ins.0).entry(host.to_owned()).or_default().clone();
        let mut hop = Hop { url: with_hub_api(hop.url.clone()), ..hop.clone() };
        if is_loopback(&hop.url) && hop.url.scheme() == "https" {
            let mut root = self.address.url.clone();
            root.set_path("/v2/");
            let probe = || async { root.scheme() == "https" && self.web.answers(&root).await };
            if !*known.speaks_tls.get_or_init(probe).await {
                let _ = hop.url.set_scheme("http");
            }
        }
        let purpose = Purpose {
            login: self.login.clone(),
            repository: repository(&hop.url).into(),
            reads: hop.is_read(),
        };
        let pass = lock(&known.passes).get(&purpose).cloned();
        hop.headers.extend(pass.map(|pass| (AUTHORIZATION, pass)));
        let response = self.web.exchange(&hop, Reach::Any, caller).await?;
        let challenge = response.headers().get(WWW_AUTHENTICATE).and_then(|own| own.to_str().ok());
        let Some(challenge) = challenge.filter(|_| response.status() == StatusCode::UNAUTHORIZED)
        else {
            return Ok(response);
        };
        let stored = match &self.login {
            Some(login) => Ok(Some(login.clone())),
            None => {
                let repository = &purpose.repository;
                let cell = lock(&known.stored).entry(repository.clone()).or_default().clone();
                let find = || docker::login(&self.web.settings, host, repository);
                cell.get_or_init(find).await.clone()
            }
        };
        // A broken helper matters only if the registry turns out to want credentials.
        let login = stored.clone().ok().flatten();
        let refused = || {
            CapabilityError::failed(match &stored {
                Ok(Some(login)) => {
                    format!("the registry {host} refused the sign-in of `{}` (401)", login.username)
                }
                Ok(None) => format!(
                    "the registry {host} wants a sign-in (401), and there are no credentials \
                     for it; run `docker login {host}`"
                ),
                Err(trouble) => format!("the registry {host} wants a sign-in (401), but {trouble}"),
            })
        };
        let (scheme, parameters) = parse_challenge(challenge);
        let uses_tokens = scheme.eq_ignore_ascii_case("bearer");
        let pass = if uses_tokens {
            let reach = if self.web.is_inward(&response) { Reach::Any } else { Reach::Public };
            let token = self.token(&parameters, login.as_ref(), reach, caller).await?;
            token.map(|token| format!("Bearer {token}"))
        } else {
            login.as_ref().map(Login::basic)
        };
        let mut pass =
            pass.and_then(|pass| HeaderValue::try_from(pass).ok()).ok_or_else(refused)?;
        pass.set_sensitive(true);
        hop.headers.insert(AUTHORIZATION, pass.clone());
        let response = self.web.exchange(&hop, Reach::Any, caller).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            // The token service took the login. Quay answers so until a repository's first push.
            if let Some(login) = login.as_ref().filter(|_| uses_tokens && hop.is_read()) {
                return Err(CapabilityError::not_found(format!(
                    "the registry {host} has no repository `{}` that `{}` may read (401)",
                    purpose.repository, login.username
                )));
            }
            let mut error = refused();
            error.message += &format!("; it was asked for {}", hop.url.path());
            return Err(error);
        }
        lock(&known.passes).insert(purpose, pass);
        Ok(response)
    }

    /// Trades the login for a token at the service that the challenge names. None if it refuses.
    async fn token(
        &self,
        challenge: &HashMap<String, String>,
        login: Option<&Login>,
        reach: Reach,
        caller: &Caller,
    ) -> Result<Option<String>, CapabilityError> {
        let failed = |why: &str| {
            CapabilityError::failed(format!(
                "cannot sign in to {}: {why}",
                self.address.url.authority()
            ))
        };
        let realm = challenge.get("realm").and_then(|realm| Url::parse(realm).ok());
        let mut hop = Hop::get(realm.ok_or_else(|| failed("it names no token service"))?);
        let plain_is_fine = self.address.url.scheme() == "http" || is_loopback(&hop.url);
        if !(hop.url.scheme() == "https" || hop.url.scheme() == "http" && plain_is_fine) {
            return Err(failed("its token service does not use HTTPS"));
        }
        let scopes = challenge.get("scope").map_or("", String::as_str);
        let service = challenge.get("service").map(|service| ("service", service.as_str()));
        match login {
            Some(login) if login.username == TOKEN_USER => {
                let grant = [("grant_type", "refresh_token"), ("refresh_token", &login.secret)];
                let mut form = url::form_urlencoded::Serializer::new(String::new());
                form.extend_pairs(grant)
                    .extend_pairs(service)
                    .extend_pairs([("client_id", "isoform"), ("scope", scopes)]);
                (hop.method, hop.body) = (Method::POST, form.finish().into());
                hop.headers.insert(
                    CONTENT_TYPE,
                    HeaderValue::from_static("application/x-www-form-urlencoded"),
                );
            }
            _ => {
                let scopes = scopes.split_whitespace().map(|scope| ("scope", scope));
                hop.url.query_pairs_mut().extend_pairs(service).extend_pairs(scopes);
                let basic = login.and_then(|login| HeaderValue::try_from(login.basic()).ok());
                hop.headers.extend(basic.map(|basic| (AUTHORIZATION, basic)));
            }
        }
        let reach = if self.address.admits(&hop.url) { Reach::Any } else { reach };
        let answer = self.web.exchange(&hop, reach, caller).await;
        let response = HttpResponse::new(
            answer.map_err(|why| failed(&CapabilityError::from(why).message))?,
            false,
        );
        match response.status {
            200 => {}
            400 | 401 | 403 => return Ok(None),
            status => return Err(failed(&format!("its token service answered {status}"))),
        }
        let reply = serde_json::from_slice::<Json>(&response.bytes(LONGEST_TOKEN_REPLY).await?)
            .unwrap_or_default();
        let token = ["token", "access_token"]
            .iter()
            .find_map(|key| reply[key].as_str().filter(|own| !own.is_empty()));
        let token = token.ok_or_else(|| failed("its token service sent no token"))?;
        self.web.settings.scrubber.add(token);
        Ok(Some(token.to_owned()))
    }
}

fn repository(url: &Url) -> &str {
    let path = url.path();
    let end = ["/manifests/", "/blobs/", "/tags/", "/referrers/"]
        .iter()
        .filter_map(|own| path.rfind(own))
        .max();
    path[..end.unwrap_or(0)].strip_prefix("/v2/").unwrap_or_default()
}

/// The scheme and parameters of a `WWW-Authenticate` header. Quoted values may hold commas.
fn parse_challenge(header: &str) -> (&str, HashMap<String, String>) {
    let (scheme, mut rest) = header.trim().split_once(' ').unwrap_or((header, ""));
    let mut parameters = HashMap::new();
    while let Some((key, after)) = rest.split_once('=') {
        let (after, end) = after.strip_prefix('"').map_or((after, ','), |quoted| (quoted, '"'));
        let (value, after) = after.split_once(end).unwrap_or((after, ""));
        parameters.insert(key.trim_matches([',', ' ']).to_ascii_lowercase(), value.to_owned());
        rest = after;
    }
    (scheme, parameters)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_keeps_its_commas() {
        let header = r#"Bearer realm="https://a.test/t?x=1", service=a.test,scope="repository:a/b:pull,push""#;
        let (scheme, parameters) = parse_challenge(header);
        assert_eq!(scheme, "Bearer");
        assert_eq!(parameters["realm"], "https://a.test/t?x=1");
        assert_eq!(parameters["service"], "a.test");
        assert_eq!(parameters["scope"], "repository:a/b:pull,push");
    }
}
