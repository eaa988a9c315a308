//! Where a registry is. No I/O.

use isoform_net::{http_url, is_loopback};
use url::Url;

/// Where Docker Hub's API is, whatever references call it.
pub(crate) const DOCKER_HUB: &str = "registry-1.docker.io";

/// The origin of a registry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegistryAddress(pub(crate) Url);

impl RegistryAddress {
    /// The registry of a URL or a reference. As with Docker, a first part that looks like no host
    /// is a name on Docker Hub.
    pub fn parse(reference: &str) -> Option<Self> {
        let (scheme, rest) = reference.split_once("://").unwrap_or(("", reference));
        let (first, more) = rest.split_once('/').map_or((rest, false), |(first, _)| (first, true));
        let numeric = |text: &str| text.parse::<u16>().is_ok();
        let is_host = match first.rsplit_once(':') {
            _ if !scheme.is_empty() => true,
            // `nginx:1.27` is an image; `localhost:5000` and `example.com:5000` are hosts.
            Some((name, port)) if !more => {
                numeric(port) && (name == "localhost" || name.contains(['.', ']']))
            }
            Some(_) => true,
            None => first == "localhost" || first.contains('.'),
        };
        if first.is_empty() || first.starts_with('.') || is_host && first.contains('@') {
            return None;
        }
        let scheme = if matches!(scheme, "" | "oci") { "https" } else { scheme };
        let host = if is_host { first } else { DOCKER_HUB };
        let origin = http_url(&format!("{scheme}://{host}"))?.origin();
        Some(Self(with_hub_api(origin.ascii_serialization().parse().ok()?)))
    }

    /// Whether a request goes to this registry. One on loopback may use either scheme.
    pub fn admits(&self, url: &Url) -> bool {
        let url = with_hub_api(url.clone());
        (url.host(), url.port()) == (self.0.host(), self.0.port())
            && (url.scheme() == self.0.scheme() || is_loopback(&url))
    }
}

pub(crate) fn with_hub_api(mut url: Url) -> Url {
    if matches!(url.domain(), Some("docker.io" | "index.docker.io")) {
        let _ = url.set_host(Some(DOCKER_HUB));
    }
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_name_registries_as_in_docker() {
        let host = |text| Some(RegistryAddress::parse(text)?.0.origin().ascii_serialization());
        for hub in
            ["nginx", "nginx:1.27", "redis:7", "nginx@sha256:00", "bitnami/redis", "docker.io/a/b"]
        {
            assert_eq!(host(hub).unwrap(), "https://registry-1.docker.io", "{hub}");
        }
        assert_eq!(host("oci://ghcr.io/a/b:1").unwrap(), "https://ghcr.io");
        assert_eq!(host("localhost:5000").unwrap(), "https://localhost:5000");
        assert_eq!(host("registry:5000/app@sha256:00").unwrap(), "https://registry:5000");
        assert_eq!(host("http://registry.lan/app").unwrap(), "http://registry.lan");
        for other in ["./chart", "/chart", "", "file://a/b", "a.example@b.example/c"] {
            assert_eq!(host(other), None, "{other}");
        }
    }

    #[test]
    fn only_a_registry_on_loopback_may_drop_tls() {
        let admits =
            |name, to| RegistryAddress::parse(name).unwrap().admits(&Url::parse(to).unwrap());
        assert!(admits("127.0.0.1:5000/a", "http://127.0.0.1:5000/v2/"));
        assert!(!admits("127.0.0.1:5000/a", "http://127.0.0.1:5001/v2/"));
        assert!(!admits("ghcr.io/a", "http://ghcr.io/v2/"));
        assert!(admits("nginx", "https://docker.io/v2/"));
    }
}
