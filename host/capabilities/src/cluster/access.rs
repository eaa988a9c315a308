//! A client and credentials for one context, renewed as they expire.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;
use url::Url;

use super::kubeconfig::{Selection, User};
use super::plugin;
use crate::Settings;
use crate::error::root_cause;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// How long before its end a credential is renewed.
const MARGIN: SignedDuration = SignedDuration::from_secs(10);

/// How long a token file's content is trusted.
const TOKEN_FILE_AGE: SignedDuration = SignedDuration::from_secs(60);

/// What a request is sent with.
pub(super) struct Pass {
    pub client: kube::Client,
    pub authorization: Option<HeaderValue>,
    certificate: Option<String>,
    expires: Option<Timestamp>,
}

pub(super) struct Access {
    settings: Arc<Settings>,
    selection: Selection,
    /// Without the user.
    config: kube::Config,
    /// The server's address, without credentials.
    pub server: String,
    /// The fingerprint of the authority that vouches for the server, if one does.
    pub authority: Option<String>,
    current: Mutex<Option<Arc<Pass>>>,
}

impl Access {
    /// Checks the settings; sends nothing.
    pub fn new(settings: &Arc<Settings>, selection: Selection) -> Result<Self, String> {
        let (server, context) = (&selection.server, &selection.context);
        let wrong = |what: &str| format!("in the kubeconfig's context `{context}`, {what}");
        let address =
            server.server.as_deref().ok_or_else(|| wrong("the cluster has no `server`"))?;
        let scheme = if address.contains("://") { "" } else { "https://" };
        let url = Url::parse(&format!("{scheme}{address}")).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| wrong("`server` is not an HTTP address"))?;
        let shown = url.origin().ascii_serialization() + url.path().trim_end_matches('/');
        let mut config =
            kube::Config::new(shown.parse().map_err(|_| wrong("`server` is not valid"))?);
        config.default_namespace.clone_from(&selection.namespace);
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        config.default_retry = false;
        config.tls_server_name.clone_from(&server.tls_server_name);
        config.accept_invalid_certs = server.insecure_skip_tls_verify == Some(true);
        if let Some(data) = &server.certificate_authority_data {
            if config.accept_invalid_certs {
                return Err(wrong(
                    "`insecure-skip-tls-verify` and a certificate authority are both set",
                ));
            }
            let unreadable =
                || wrong("the certificate authority is not PEM, in a file or in base64");
            config.root_cert = Some(certificates(data).ok_or_else(unreadable)?);
        }
        let proxy = match &server.proxy_url {
            Some(proxy) => Some(Url::parse(proxy).map_err(|_| wrong("`proxy-url` is not a URL"))?),
            None => crate::proxy::proxy_for(settings, &url)?,
        };
        if let Some(proxy) = proxy {
            proxy.password().into_iter().for_each(|password| settings.scrubber.add(password));
            let known = matches!(proxy.scheme(), "http" | "https" | "socks5" | "socks5h");
            let uri = with_port(&proxy).parse().ok().filter(|_| known);
            config.proxy_url =
                Some(uri.ok_or_else(|| wrong("the proxy is not http, https or socks5"))?);
        }
        if let Some(provider) =
            selection.user.auth_provider.as_ref().filter(|own| own.name != "oidc")
        {
            let name = &provider.name;
            return Err(wrong(&format!(
                "the `auth-provider` `{name}` is retired; use its `exec` plugin"
            )));
        }
        let first = config.root_cert.iter().flatten().next().filter(|_| url.scheme() == "https");
        let authority = first.map(|der| format!("sha256:{}", hex::encode(Sha256::digest(der))));
        let settings = settings.clone();
        Ok(Self {
            settings,
            selection,
            config,
            server: shown,
            authority,
            current: Mutex::default(),
        })
    }

    pub fn namespace(&self) -> &str {
        &self.selection.namespace
    }

    /// Whether asking again can give other credentials.
    pub fn is_renewable(&self) -> bool {
        let user = &self.selection.user;
        user.token_file.is_some() || user.exec.is_some() && user.token.is_none()
    }

    /// Valid credentials; new ones if the server has `refused` those in hand. Parallel requests
    /// share one run of a plugin.
    pub async fn pass(&self, refused: Option<&Arc<Pass>>) -> Result<Arc<Pass>, String> {
        let mut current = self.current.lock().await;
        let good = |pass: &&Arc<Pass>| {
            !refused.is_some_and(|refused| Arc::ptr_eq(refused, pass))
                && pass.expires.is_none_or(|end| Timestamp::now().duration_until(end) > MARGIN)
        };
        if let Some(pass) = current.as_ref().filter(good) {
            return Ok(pass.clone());
        }
        let pass = Arc::new(self.issue(current.as_deref()).await?);
        Ok(current.insert(pass).clone())
    }

    async fn issue(&self, last: Option<&Pass>) -> Result<Pass, String> {
        let mut user = self.selection.user.clone();
        let mut expires = None;
        if let Some(path) = user.token_file.take() {
            user.token = tokio::fs::read_to_string(path).await.ok().or(user.token);
            expires = Timestamp::now().checked_add(TOKEN_FILE_AGE).ok();
        }
        if let Some(exec) = user.exec.take().filter(|_| user.token.is_none()) {
            let issued = plugin::run(&self.settings, &exec, &self.selection.server).await?;
            if let (Some(certificate), Some(key)) =
                (issued.client_certificate_data, issued.client_key_data)
            {
                user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
                user.client_key_data = Some(BASE64_STANDARD.encode(key));
            }
            (user.token, expires) = (issued.token, issued.expiration_timestamp);
        }
        self.teach(&user);
        let bearer = user.token.take().map(|token| format!("Bearer {}", token.trim()));
        let authorization = bearer.map(HeaderValue::try_from).transpose();
        let authorization =
            authorization.map_err(|_| "the cluster's token has a line break or control code")?;
        let certificate = user.client_certificate_data.clone();
        let client = match last.filter(|last| last.certificate == certificate) {
            Some(last) => last.client.clone(),
            None => self.client(&user)?,
        };
        Ok(Pass { client, authorization, certificate, expires })
    }

    fn client(&self, user: &User) -> Result<kube::Client, String> {
        let unusable = |error: &(dyn std::error::Error + 'static)| {
            let context = &self.selection.context;
            format!(
                "cannot use the certificates or user of context `{context}`: {}",
                root_cause(error)
            )
        };
        let mut config = self.config.clone();
        let user = serde_json::to_value(user).and_then(serde_json::from_value);
        config.auth_info = user.map_err(|error| unusable(&error))?;
        crate::choose_tls();
        kube::Client::try_from(config).map_err(|error| unusable(&error))
    }

    fn teach(&self, user: &User) {
        let oidc = user.auth_provider.iter().flat_map(|provider| &provider.config);
        let oidc = oidc.filter(|(key, _)| key.ends_with("-token") || key.ends_with("-secret"));
        let own = [&user.token, &user.password, &user.client_key_data].into_iter().flatten();
        own.chain(oidc.map(|(_, value)| value))
            .for_each(|secret| self.settings.scrubber.add(secret));
    }
}

fn certificates(base64: &str) -> Option<Vec<Vec<u8>>> {
    let pem = BASE64_STANDARD.decode(base64).ok()?;
    let each = CertificateDer::pem_slice_iter(&pem).map(|der| Some(der.ok()?.to_vec()));
    each.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
}

/// The connector knows no default port for SOCKS.
fn with_port(proxy: &Url) -> String {
    let mut proxy = proxy.clone();
    if proxy.port_or_known_default().is_none() {
        let _ = proxy.set_port(Some(1080));
    }
    proxy.into()
}
