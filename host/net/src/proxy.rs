//! The proxy that the environment names for an address.

use std::net::IpAddr;

use ipnet::IpNet;
use isoform_system::Settings;
use url::Url;

use crate::address::{is_loopback, literal_address};

/// Follows `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` as kubectl and Docker do: loopback is never
/// proxied. A proxy that cannot be read is an error, not a reason to go round it.
pub fn proxy_for(settings: &Settings, url: &Url) -> Result<Option<Url>, String> {
    let either =
        |name: &str| settings.variable(name).or_else(|| settings.variable(&name.to_lowercase()));
    let name = if url.scheme() == "https" { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    let Some(proxy) = either(name) else { return Ok(None) };
    let mut exceptions = either("NO_PROXY").unwrap_or_default().split([',', ' ']);
    if is_loopback(url) || exceptions.any(|entry| exempts(&entry.to_lowercase(), url)) {
        return Ok(None);
    }
    let scheme = if proxy.contains("://") { "" } else { "http://" };
    let proxy = Url::parse(&format!("{scheme}{proxy}"));
    let proxy = proxy.map_err(|error| format!("{name} is not a URL: {error}"))?;
    proxy.password().into_iter().for_each(|password| settings.scrubber.add(password));
    Ok(Some(proxy))
}

/// [`proxy_for`], in the form that a client's builder takes.
pub fn proxy_rule(settings: &Settings) -> reqwest::Proxy {
    let settings = settings.clone();
    reqwest::Proxy::custom(move |url| proxy_for(&settings, url).ok()?)
}

/// The `NO_PROXY` of reqwest and hyper knows no ports, which Go's does.
fn exempts(entry: &str, url: &Url) -> bool {
    if let Ok(network) = entry.parse().or_else(|_| entry.parse::<IpAddr>().map(IpNet::from)) {
        return literal_address(url).is_some_and(|address| network.contains(&address));
    }
    let port = entry.rsplit_once(':').and_then(|(name, port)| Some((name, port.parse().ok()?)));
    if port.is_some_and(|(_, port)| Some(port) != url.port_or_known_default()) {
        return false;
    }
    let name = port.map_or(entry, |(name, _)| name).trim_start_matches(['*', '.']);
    let rest = url.host_str().and_then(|host| host.strip_suffix(name));
    entry == "*" || !name.is_empty() && rest.is_some_and(|r| r.is_empty() || r.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxied(no_proxy: &str, url: &str) -> bool {
        let variables = [("https_proxy", "proxy.example:3128"), ("NO_PROXY", no_proxy)];
        let environment = variables.map(|(k, v)| (k.to_owned(), v.to_owned())).into();
        let settings = Settings { environment, ..Settings::default() };
        proxy_for(&settings, &url.parse().unwrap()).unwrap().is_some()
    }

    #[test]
    fn exceptions_are_names_networks_and_ports() {
        let list = "example.com, .corp,10.0.0.0/8,192.0.2.7,api.test:6443";
        for direct in ["example.com", "a.example.com", "x.corp", "10.9.8.7", "192.0.2.7"] {
            assert!(!proxied(list, &format!("https://{direct}")), "{direct}");
        }
        for far in ["notexample.com", "11.0.0.1", "192.0.2.8", "api.test"] {
            assert!(proxied(list, &format!("https://{far}")), "{far}");
        }
        assert!(!proxied(list, "https://api.test:6443"));
        assert!(!proxied("*", "https://example.org"));
    }

    #[test]
    fn loopback_and_other_schemes_go_direct() {
        for url in ["https://localhost:1", "https://127.0.0.1", "https://[::1]", "http://a.test"] {
            assert!(!proxied("", url), "{url}");
        }
    }
}
