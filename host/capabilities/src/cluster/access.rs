//! A client and credentials for one context, renewed as they expire.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{HeaderName, HeaderValue};
use jiff::{SignedDuration, Timestamp};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;
use url::Url;

use super::kubeconfig::User;
use super::oidc::Oidc;
use super::selection::Selection;
use super::tls::{self, Trust};
use super::{client, plugin};
use crate::Settings;
use crate::error::root_cause;
use crate::proxy::{is_loopback, proxy_for};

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
    /// With the tokens that were last issued.
    oidc: Option<Oidc>,
}

/// Whether a credential that ends then can still be used.
pub(super) fn is_valid(end: Timestamp) -> bool {
    Timestamp::now().duration_until(end) > MARGIN
}

pub(super) struct Access {
    settings: Arc<Settings>,
    selection: Selection,
    /// The address, and whom to impersonate.
    config: kube::Config,
    trust: Trust,
    proxy: Option<Url>,
    /// The server's address, without credentials.
    pub server: String,
    /// The fingerprint of the authority that vouches for the server, if one does.
    pub authority: Option<String>,
    current: Mutex<Option<Arc<Pass>>>,
}

/// The library's own fields for these take only ASCII.
fn impersonation(user: &User) -> http::Result<Vec<(HeaderName, HeaderValue)>> {
    let mut headers = Vec::new();
    let mut add = |name: &str, values: &[String]| -> http::Result<()> {
        let name = HeaderName::try_from(format!("impersonate-{name}"))?;
        for value in values {
            headers.push((name.clone(), HeaderValue::from_bytes(value.as_bytes())?));
        }
        Ok(())
    };
    add("user", user.r#as.as_slice())?;
    add("uid", user.as_uid.as_slice())?;
    add("group", user.as_groups.as_deref().unwrap_or_default())?;
    for (key, values) in user.as_user_extra.iter().flatten() {
        add(&format!("extra-{}", utf8_percent_encode(key, NON_ALPHANUMERIC)), values)?;
    }
    Ok(headers)
}

impl Access {
    /// Checks the settings; sends nothing.
    pub fn new(settings: &Arc<Settings>, mut selection: Selection) -> Result<Self, String> {
        let context = selection.context.clone();
        let wrong = |what: &str| format!("in the kubeconfig's context `{context}`, {what}");
        let url = address(&selection).map_err(wrong)?;
        let (server, user) = (&selection.server, &mut selection.user);
        let shown = url.origin().ascii_serialization() + url.path().trim_end_matches('/');
        let mut config =
            kube::Config::new(shown.parse().map_err(|_| wrong("`server` is not valid"))?);
        config.tls_server_name.clone_from(&server.tls_server_name);
        config.headers =
            impersonation(user).map_err(|_| wrong("`as` or an `as-` key is not valid"))?;

        let is_plain = url.scheme() == "http";
        let proxy = match &server.proxy_url {
            Some(proxy) => Some(Url::parse(proxy).map_err(|_| wrong("`proxy-url` is not a URL"))?),
            None => proxy_for(settings, &url)?,
        };
        if let Some(proxy) = &proxy {
            proxy.password().into_iter().for_each(|password| settings.scrubber.add(password));
            if !matches!(proxy.scheme(), "http" | "https" | "socks5" | "socks5h") {
                return Err(wrong("the proxy is not http, https or socks5"));
            }
        }
        let insecure = server.insecure_skip_tls_verify == Some(true);
        let trust = match &server.certificate_authority_data {
            // The machine need not have any authorities then.
            _ if is_plain && proxy.is_none() => Trust::Only(Vec::new()),
            Some(_) if insecure => {
                let both = "`insecure-skip-tls-verify` and a certificate authority are both set";
                return Err(wrong(both));
            }
            Some(data) => Trust::Only(tls::certificates(data).ok_or_else(|| {
                wrong("the certificate authority is not PEM, in a file or in base64")
            })?),
            None if insecure => Trust::Any,
            None => Trust::System,
        };
        let authority = match &trust {
            Trust::Only(all) if !is_plain => {
                all.first().map(|der| format!("sha256:{}", hex::encode(Sha256::digest(der))))
            }
            _ => None,
        };

        // Like kubectl, send no credential over a network in the clear.
        if is_plain && (proxy.is_some() || !is_loopback(&url)) {
            *user = User::default();
        }
        if let Some((name, password)) = client::userinfo(&url).filter(|_| !user.has_credentials()) {
            (user.username, user.password) = (Some(name), Some(password));
        }
        if let Some(provider) = user.auth_provider.as_ref().filter(|own| own.name != "oidc") {
            let name = &provider.name;
            return Err(wrong(&format!(
                "the `auth-provider` `{name}` is retired; use its `exec` plugin"
            )));
        }
        let (settings, current) = (settings.clone(), Mutex::default());
        Ok(Self { settings, selection, config, trust, proxy, server: shown, authority, current })
    }

    pub fn namespace(&self) -> &str {
        &self.selection.namespace
    }

    /// Whether asking again can give other credentials.
    pub fn is_renewable(&self) -> bool {
        let user = &self.selection.user;
        user.token_file.is_some() || user.plugin().is_some()
    }

    /// Valid credentials; new ones if the server has `refused` those in hand. Parallel requests
    /// share one run of a plugin.
    pub async fn pass(&self, refused: Option<&Arc<Pass>>) -> Result<Arc<Pass>, String> {
        let mut current = self.current.lock().await;
        let good = |pass: &&Arc<Pass>| {
            !refused.is_some_and(|refused| Arc::ptr_eq(refused, pass))
                && pass.expires.is_none_or(is_valid)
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
        if let Some(exec) = self.selection.user.plugin() {
            let issued = plugin::run(&self.settings, exec, &self.selection.server).await?;
            let encode = |pem: Option<String>| pem.map(|pem| BASE64_STANDARD.encode(pem));
            user.client_certificate_data = encode(issued.client_certificate_data);
            user.client_key_data = encode(issued.client_key_data);
            (user.token, expires) = (issued.token, issued.expiration_timestamp);
        }
        let declared = user.auth_provider.take().map(|provider| Oidc(provider.config));
        let mut oidc = last.and_then(|last| last.oidc.clone()).or(declared);
        if let Some(oidc) = oidc.as_mut().filter(|_| user.token.is_none()) {
            let (token, end) = oidc.id_token(&self.settings, &self.selection.files).await?;
            (user.token, expires) = (Some(token), end);
        }
        let own = [&user.token, &user.password, &user.client_key_data].into_iter().flatten();
        for secret in own.map(String::as_str).chain(oidc.iter().flat_map(Oidc::secrets)) {
            self.settings.scrubber.add(secret);
        }

        let password = user.password.as_deref().unwrap_or_default();
        let basic = || user.username.as_ref().map(|name| client::basic(name, password));
        let bearer = user.token.as_ref().map(|token| format!("Bearer {}", token.trim()));
        let authorization = bearer.or_else(basic).map(HeaderValue::try_from).transpose();
        let authorization =
            authorization.map_err(|_| "the cluster's token has a line break or control code")?;
        let certificate = user.client_certificate_data.clone();
        let client = match last.filter(|last| last.certificate == certificate) {
            Some(last) => last.client.clone(),
            None => self.client(&user)?,
        };
        Ok(Pass { client, authorization, certificate, expires, oidc })
    }

    fn client(&self, user: &User) -> Result<kube::Client, String> {
        let key = user.client_key_data.as_deref().unwrap_or_default();
        let identity = user.client_certificate_data.as_deref().map(|chain| (chain, key));
        let built = tls::config(&self.trust, identity).and_then(|tls| {
            let client = client::build(&self.config, &tls, self.proxy.as_ref());
            client.map_err(|error| root_cause(&*error))
        });
        let context = &self.selection.context;
        built.map_err(|why| {
            format!("cannot use the certificates or user of context `{context}`: {why}")
        })
    }
}

/// Without a scheme, the address is plain HTTP unless something in the context calls for TLS.
fn address(Selection { server, user, .. }: &Selection) -> Result<Url, &'static str> {
    let address = server.server.as_deref().ok_or("the cluster has no `server`")?;
    let is_secured = server.certificate_authority_data.is_some()
        || server.insecure_skip_tls_verify == Some(true)
        || user.has_credentials();
    let scheme = match address.contains("://") {
        true => "",
        false if is_secured => "https://",
        false => "http://",
    };
    let url = Url::parse(&format!("{scheme}{address}")).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("`server` is not an HTTP address")
}
