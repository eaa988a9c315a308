//! An HTTP client for one API server. kube's own builder takes no TLS settings from outside.

use std::error::Error;
use std::time::Duration;

use http::{HeaderValue, Uri};
use hyper::rt::{Read, Write};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use isoform_net::basic_auth;
use kube::client::{Body, ConfigExt};
use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use tower::{BoxError, Service, ServiceBuilder};
use url::Url;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const SOCKS_PORT: u16 = 1080;

/// Of `config`, this heeds the address, the TLS server name and whom to impersonate.
pub(crate) fn build(
    config: &kube::Config,
    tls: &ClientConfig,
    proxy: Option<&Url>,
) -> Result<kube::Client, BoxError> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    let Some(proxy) = proxy else { return over(tcp, config, tls) };
    let port = proxy.port_or_known_default().unwrap_or(SOCKS_PORT);
    let host = proxy.host_str().unwrap_or_default();
    let address: Uri = format!("{}://{host}:{port}", proxy.scheme()).parse()?;
    if proxy.scheme().starts_with("socks") {
        let mut socks = SocksV5::new(address, tcp);
        if let Some((user, password)) = userinfo(proxy) {
            socks = socks.with_auth(user, password);
        }
        return over(socks, config, tls);
    }
    let mut tunnel = Tunnel::new(address, secured(tls, None, tcp)?);
    if let Some((user, password)) = userinfo(proxy) {
        tunnel = tunnel.with_auth(HeaderValue::try_from(basic_auth(&user, &password))?);
    }
    over(tunnel, config, tls)
}

/// The user and password in a URL.
pub(crate) fn userinfo(url: &Url) -> Option<(String, String)> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (user, password) = (url.username(), url.password().unwrap_or_default());
    (!user.is_empty()).then(|| (decode(user), decode(password)))
}

/// Adds TLS to the connections that go to an `https` address.
fn secured<C>(
    tls: &ClientConfig,
    server_name: Option<&str>,
    connector: C,
) -> Result<HttpsConnector<C>, BoxError> {
    let mut builder = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http();
    if let Some(name) = server_name {
        let resolver = FixedServerNameResolver::new(name.to_owned().try_into()?);
        builder = builder.with_server_name_resolver(resolver);
    }
    Ok(builder.enable_http1().wrap_connector(connector))
}

fn over<C>(
    connector: C,
    config: &kube::Config,
    tls: &ClientConfig,
) -> Result<kube::Client, BoxError>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + Read + Write + Send + Unpin + 'static,
    C::Future: Send + 'static,
    C::Error: Error + Send + Sync + 'static,
{
    let connector = secured(tls, config.tls_server_name.as_deref(), connector)?;
    let mut connector = TimeoutConnector::new(connector);
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let client: Client<_, Body> =
        Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(config.extra_headers_layer()?)
        .service(client);
    Ok(kube::Client::new(service, &config.default_namespace))
}
