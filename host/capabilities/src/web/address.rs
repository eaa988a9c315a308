//! Addresses: what a grant or property names, and which are public. No I/O.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use isoform_model::grants::{Auth, HttpGrant};
use url::Url;

use crate::proxy::{is_loopback, literal_address};

/// Where Docker Hub's API is, whatever references call it.
pub(super) const DOCKER_HUB: &str = "registry-1.docker.io";

/// IPv4 networks that do not lead to the internet, from IANA's special-purpose registry, and the
/// one public address through which Azure serves a machine's secrets.
const INWARD_V4: [([u8; 4], u32); 15] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([168, 63, 129, 16], 32),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

/// The origin of a service.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub(super) url: Url,
    is_registry: bool,
}

impl Address {
    /// What `text` names for this grant; none if it is no address of that sort.
    pub fn of(grant: &HttpGrant, text: &str) -> Option<Self> {
        match grant.auth {
            Some(Auth::Registry { .. }) => Self::registry(text),
            _ => Self::web(text),
        }
    }

    pub(super) fn web(text: &str) -> Option<Self> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        Some(Self { url: url.origin().ascii_serialization().parse().ok()?, is_registry: false })
    }

    /// The registry of a URL or a reference. As with Docker, a first part that looks like no host
    /// is a name on Docker Hub.
    pub(super) fn registry(reference: &str) -> Option<Self> {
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
        let url = with_hub_api(Self::web(&format!("{scheme}://{host}"))?.url);
        Some(Self { url, is_registry: true })
    }

    /// Whether a request goes to this service. A registry on loopback may use either scheme.
    pub(super) fn admits(&self, url: &Url) -> bool {
        if !self.is_registry {
            return url.origin() == self.url.origin();
        }
        let url = with_hub_api(url.clone());
        (url.host(), url.port()) == (self.url.host(), self.url.port())
            && (url.scheme() == self.url.scheme() || is_loopback(&url))
    }
}

pub(super) fn with_hub_api(mut url: Url) -> Url {
    if matches!(url.domain(), Some("docker.io" | "index.docker.io")) {
        let _ = url.set_host(Some(DOCKER_HUB));
    }
    url
}

/// Whether an address leads to the internet, and not to this machine or its networks.
pub(super) fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(own) => !INWARD_V4.iter().any(|(network, length)| {
            (own.to_bits() ^ u32::from_be_bytes(*network)).leading_zeros() >= *length
        }),
        IpAddr::V6(own) => is_public_v6(own),
    }
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 leads wherever the IPv4 address in its last bits does.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] => {
            is_public(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into())
        }
        // Teredo and other protocol assignments, documentation, and 6to4.
        [0x2001, 0..0x200 | 0xdb8, ..] | [0x2002 | 0x3fff, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

/// Whether the URL is not public on the face of it. Other names are checked as they are resolved.
pub(super) fn is_plainly_inward(url: &Url) -> bool {
    let name = url.domain().unwrap_or_default().trim_end_matches('.');
    literal_address(url).is_some_and(|address| !is_public(address))
        || name == "localhost"
        || name.ends_with(".localhost")
}

/// Whether `path` ends in `pattern`, where `*` is any one segment.
pub(super) fn ends_with(path: &str, pattern: &str) -> bool {
    let mut segments = path.trim_end_matches('/').rsplit('/');
    let plain = |own: &str| !own.is_empty() && !own.contains([';', '%']);
    pattern.trim_matches('/').rsplit('/').all(|wanted| {
        segments.next().is_some_and(|own| plain(own) && (wanted == "*" || wanted == own))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Url {
        text.parse().unwrap()
    }

    #[test]
    fn only_the_internet_is_public() {
        for own in ["1.1.1.1", "172.32.0.1", "100.128.0.1", "2606:4700::1", "64:ff9b::101:101"] {
            assert!(is_public(own.parse().unwrap()), "{own}");
        }
        let inward = "0.0.0.0 10.1.2.3 100.100.100.200 127.9.9.9 169.254.169.254 172.31.0.1 \
            192.168.1.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::a00:1 64:ff9b::a9fe:a9fe \
            fd00:ec2::254 fe80::1 ff02::1 2002:a00:1:: 2001::1";
        for own in inward.split_whitespace() {
            assert!(!is_public(own.parse().unwrap()), "{own}");
        }
    }

    #[test]
    fn other_spellings_of_loopback_are_seen_through() {
        for host in ["2130706433", "0x7f.1", "[::ffff:7f00:1]", "LOCALHOST.", "a.localhost"] {
            assert!(is_plainly_inward(&url(&format!("http://{host}/"))), "{host}");
        }
        assert!(!is_plainly_inward(&url("http://example.com/")));
    }

    #[test]
    fn a_service_is_one_origin() {
        let service = Address::web("https://api.example.com/v2").unwrap();
        assert!(service.admits(&url("https://API.example.com:443/other")));
        for other in [
            "http://api.example.com/v2",
            "https://api.example.com:8443/v2",
            "https://api.example.com.other.test/v2",
            "https://api.example.com@other.test/v2",
        ] {
            assert!(!service.admits(&url(other)), "{other}");
        }
    }

    #[test]
    fn references_name_registries_as_in_docker() {
        let host = |text| Address::registry(text).map(|own| own.url.origin().ascii_serialization());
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
        let admits = |name, to| Address::registry(name).unwrap().admits(&url(to));
        assert!(admits("127.0.0.1:5000/a", "http://127.0.0.1:5000/v2/"));
        assert!(!admits("127.0.0.1:5000/a", "http://127.0.0.1:5001/v2/"));
        assert!(!admits("ghcr.io/a", "http://ghcr.io/v2/"));
        assert!(admits("nginx", "https://docker.io/v2/"));
    }

    #[test]
    fn read_only_posts_match_whole_segments() {
        assert!(ends_with("/v4/zones/7/search", "/zones/*/search"));
        assert!(!ends_with("/v4/zones/7/research", "/zones/*/search"));
        assert!(!ends_with("/v4/zones/7/search/x", "/zones/*/search"));
        assert!(!ends_with("/v4/zones/7%2Fpurge%3F/search", "/zones/*/search"));
        assert!(!ends_with("/anything", ""));
    }
}
