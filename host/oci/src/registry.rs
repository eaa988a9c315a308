//! Requests to a registry, signed in when it asks for that.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue, Method};
use isoform_net::{Caller, Client, Hop, HttpResponse, Reach, Router, follow, is_loopback};
use isoform_system::{CapabilityError, CapabilityErrorKind, Result, lock};
use tokio::sync::OnceCell;
use url::Url;

use crate::address::{RegistryAddress, with_hub_api};
use crate::docker::{self, Login};
use crate::token::Challenge;

/// What a run has learnt of each registry, by host and port.
#[derive(Default)]
pub struct Registries(Mutex<HashMap<String, Arc<Known>>>);

#[derive(Default)]
struct Known {
    speaks_tls: OnceCell<bool>,
    /// By repository.
    stored: Mutex<HashMap<String, Arc<OnceCell<StoredLogin>>>>,
    authorizations: Mutex<HashMap<Purpose, HeaderValue>>,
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
    client: Arc<Client>,
    address: RegistryAddress,
    known: Arc<Known>,
    /// Takes the place of Docker's credentials.
    pub login: Option<Login>,
}

impl Registries {
    /// The registry at `address`, with Docker's credentials.
    pub fn get(&self, client: &Arc<Client>, address: RegistryAddress) -> Registry {
        let known = lock(&self.0).entry(address.0.authority().to_owned()).or_default().clone();
        Registry { client: client.clone(), address, known, login: None }
    }
}

impl Router for Registry {
    async fn send_hop(&self, hop: &mut Hop) -> Result<HttpResponse> {
        let caller = Caller::host(&self.client.settings);
        if self.address.admits(&hop.url) {
            return self.exchange(hop, &caller).await;
        }
        let mut sent = self.client.send(hop, hop.onward.unwrap_or(Reach::Any), &caller).await;
        if let Some(error) = sent.as_mut().err().filter(|e| e.kind == CapabilityErrorKind::Denied) {
            error.message =
                format!("the registry redirected to {}, which is not public", hop.shown());
        }
        sent
    }
}

impl Registry {
    /// Sends a request of the host's own to a path, or to a URL that the registry gave, and
    /// follows redirects. Credentials go to the registry and its token service only.
    pub async fn send(
        &self,
        method: Method,
        target: &str,
        header: Option<(HeaderName, &'static str)>,
        body: &[u8],
    ) -> Result<HttpResponse> {
        let invalid = |_| CapabilityError::failed(format!("`{target}` is not a URL"));
        let url = self.address.0.join(target).map_err(invalid)?;
        let mut hop = Hop::new(method, url, body.to_vec());
        hop.headers.extend(header.map(|(name, value)| (name, HeaderValue::from_static(value))));
        follow(self, hop).await
    }

    /// Sends one hop, and notes in it how far the registry may redirect it.
    pub async fn exchange(&self, hop: &mut Hop, caller: &Caller) -> Result<HttpResponse> {
        let url = self.api_url(&hop.url).await;
        let response = self.signed_in(Hop { url, ..hop.clone() }, caller).await?;
        hop.onward = Some(response.reach);
        Ok(response)
    }

    /// Where the API really is. On loopback, that is plain HTTP unless the registry speaks TLS.
    async fn api_url(&self, url: &Url) -> Url {
        let mut url = with_hub_api(url.clone());
        if is_loopback(&url) && url.scheme() == "https" {
            let mut root = self.address.0.clone();
            root.set_path("/v2/");
            let probe = || async { root.scheme() == "https" && self.client.answers(&root).await };
            if !*self.known.speaks_tls.get_or_init(probe).await {
                let _ = url.set_scheme("http");
            }
        }
        url
    }

    /// A 401 means that nothing was done, so the request is sent again after signing in.
    async fn signed_in(&self, mut hop: Hop, caller: &Caller) -> Result<HttpResponse> {
        let (host, repository) = (self.address.0.authority(), repository(&hop.url).to_owned());
        let purpose = Purpose { login: self.login.clone(), repository, reads: hop.is_read() };
        let last = lock(&self.known.authorizations).get(&purpose).cloned();
        hop.headers.extend(last.map(|last| (AUTHORIZATION, last)));
        let response = self.client.send(&hop, Reach::Any, caller).await?;
        let challenge = response.header("www-authenticate").filter(|_| response.status == 401);
        let Some(challenge) = challenge.map(Challenge::parse) else { return Ok(response) };

        let stored = self.login_for(&purpose.repository).await;
        // A broken helper matters only if the registry turns out to want credentials.
        let login = stored.as_ref().ok().and_then(Option::as_ref);
        let authorization = if challenge.is_bearer {
            let registry = (&self.address, response.reach);
            let token = challenge.token(&self.client, registry, login, caller).await?;
            token.map(|token| format!("Bearer {token}"))
        } else {
            login.map(Login::basic)
        };
        let Some(Ok(mut authorization)) = authorization.map(HeaderValue::try_from) else {
            return Err(CapabilityError::failed(refusal(host, &stored)));
        };
        authorization.set_sensitive(true);
        hop.headers.insert(AUTHORIZATION, authorization.clone());
        let response = self.client.send(&hop, Reach::Any, caller).await?;
        if response.status != 401 {
            lock(&self.known.authorizations).insert(purpose, authorization);
            return Ok(response);
        }
        // The token service took the login. Quay answers so until a repository's first push.
        if let Some(login) = login.filter(|_| challenge.is_bearer && hop.is_read()) {
            return Err(CapabilityError::not_found(format!(
                "the registry {host} has no repository `{}` that `{}` may read (401)",
                purpose.repository, login.username
            )));
        }
        let message = format!("{}; it was asked for {}", refusal(host, &stored), hop.url.path());
        Err(CapabilityError::failed(message))
    }

    async fn login_for(&self, repository: &str) -> StoredLogin {
        if self.login.is_some() {
            return Ok(self.login.clone());
        }
        let cell = lock(&self.known.stored).entry(repository.to_owned()).or_default().clone();
        let find = || docker::login(&self.client.settings, self.address.0.authority(), repository);
        cell.get_or_init(find).await.clone()
    }
}

fn refusal(host: &str, login: &StoredLogin) -> String {
    match login {
        Ok(Some(login)) => {
            format!("the registry {host} refused the sign-in of `{}` (401)", login.username)
        }
        Ok(None) => format!(
            "the registry {host} wants a sign-in (401), and there are no credentials for it; \
             run `docker login {host}`"
        ),
        Err(trouble) => format!("the registry {host} wants a sign-in (401), but {trouble}"),
    }
}

fn repository(url: &Url) -> &str {
    let (path, parts) = (url.path(), ["/manifests/", "/blobs/", "/tags/", "/referrers/"]);
    let end = parts.iter().filter_map(|part| path.rfind(part)).max();
    path[..end.unwrap_or(0)].strip_prefix("/v2/").unwrap_or_default()
}
