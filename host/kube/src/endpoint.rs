//! How to reach one API server: its address, its proxy and what vouches for it.

use http::{HeaderName, HeaderValue};
use isoform_net::{http_url, is_loopback, proxy_for};
use isoform_system::{Settings, root_cause};
use kube::config::AuthInfo;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};
use url::Url;

use crate::connector;
use crate::selection::Selection;
use crate::tls::{self, Trust};

pub(crate) struct Endpoint {
    pub url: Url,
    /// The address, without credentials.
    pub server: String,
    /// The address, and whom to impersonate.
    config: kube::Config,
    trust: Trust,
    proxy: Option<Url>,
}

impl Endpoint {
    /// Checks the settings; sends nothing.
    pub fn new(settings: &Settings, selection: &Selection) -> Result<Self, String> {
        let (cluster, url) = (&selection.cluster, address(selection)?);
        let server = url.origin().ascii_serialization() + url.path().trim_end_matches('/');
        let mut config = kube::Config::new(server.parse().map_err(|_| "`server` is not valid")?);
        config.tls_server_name.clone_from(&cluster.tls_server_name);
        config.headers =
            impersonation(&selection.user).map_err(|_| "`as` or an `as-` key is not valid")?;

        let proxy = match &cluster.proxy_url {
            Some(proxy) => Some(Url::parse(proxy).map_err(|_| "`proxy-url` is not a URL")?),
            None => proxy_for(settings, &url)?,
        };
        if let Some(proxy) = &proxy {
            proxy.password().into_iter().for_each(|password| settings.scrubber.add(password));
            if !matches!(proxy.scheme(), "http" | "https" | "socks5" | "socks5h") {
                return Err("the proxy is not http, https or socks5".into());
            }
        }
        let insecure = cluster.insecure_skip_tls_verify == Some(true);
        let both = "`insecure-skip-tls-verify` and a certificate authority are both set";
        let unreadable = "the certificate authority is not PEM, in a file or in base64";
        let trust = match &cluster.certificate_authority_data {
            // The machine need not have any authorities then.
            _ if url.scheme() == "http" && proxy.is_none() => Trust::Only(Vec::new()),
            Some(_) if insecure => return Err(both.into()),
            Some(data) => Trust::Only(tls::certificates(data).ok_or(unreadable)?),
            None if insecure => Trust::Any,
            None => Trust::System,
        };
        Ok(Self { url, server, config, trust, proxy })
    }

    /// The fingerprint of the authority that vouches for the server, if one does.
    pub fn authority(&self) -> Option<String> {
        let ("https", Trust::Only(all)) = (self.url.scheme(), &self.trust) else { return None };
        Some(format!("sha256:{}", hex::encode(Sha256::digest(all.first()?))))
    }

    /// Whether requests cross a network in the clear.
    pub fn is_exposed(&self) -> bool {
        self.url.scheme() == "http" && (self.proxy.is_some() || !is_loopback(&self.url))
    }

    /// A client that presents this certificate and key.
    pub fn client(&self, identity: Option<(&str, &str)>) -> Result<kube::Client, String> {
        let tls = tls::config(&self.trust, identity)?;
        connector::build(&self.config, &tls, self.proxy.as_ref()).map_err(|e| root_cause(&*e))
    }
}

/// Without a scheme, the address is plain HTTP unless something in the context calls for TLS.
fn address(selection: &Selection) -> Result<Url, &'static str> {
    let address = selection.cluster.server.as_deref().ok_or("the cluster has no `server`")?;
    let is_secured = selection.cluster.certificate_authority_data.is_some()
        || selection.cluster.insecure_skip_tls_verify == Some(true)
        || selection.has_credentials();
    let scheme = match address.contains("://") {
        true => "",
        false if is_secured => "https://",
        false => "http://",
    };
    http_url(&format!("{scheme}{address}")).ok_or("`server` is not an HTTP address")
}

/// kube's own layer for these takes only ASCII.
fn impersonation(user: &AuthInfo) -> http::Result<Vec<(HeaderName, HeaderValue)>> {
    let mut headers = Vec::new();
    let mut add = |name: &str, values: &[String]| -> http::Result<()> {
        let name = HeaderName::try_from(format!("impersonate-{name}"))?;
        for value in values {
            headers.push((name.clone(), HeaderValue::from_bytes(value.as_bytes())?));
        }
        Ok(())
    };
    add("user", user.impersonate.as_slice())?;
    add("uid", user.impersonate_uid.as_slice())?;
    add("group", user.impersonate_groups.as_deref().unwrap_or_default())?;
    for (key, values) in user.impersonate_user_extra.iter().flatten() {
        add(&format!("extra-{}", utf8_percent_encode(key, NON_ALPHANUMERIC)), values)?;
    }
    Ok(headers)
}
