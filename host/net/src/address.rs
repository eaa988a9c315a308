//! Which addresses are public. No I/O.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

/// IPv4 networks that do not lead to the internet, from IANA's special-purpose registry, and the
/// one public address through which Azure serves a machine's secrets.
const PRIVATE_V4: [([u8; 4], u32); 15] = [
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

/// Which addresses a request may end up at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// This machine and its networks too.
    Any,
    /// Only the internet.
    Public,
}

/// The URL, if it is one of `http` or `https`.
pub fn http_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// The URL's host, if it is written as an address.
pub(crate) fn literal_address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.to_canonical()),
        Host::Domain(_) => None,
    }
}

/// Whether the URL names this machine.
pub fn is_loopback(url: &Url) -> bool {
    url.domain() == Some("localhost") || literal_address(url).is_some_and(|ip| ip.is_loopback())
}

/// Whether an address leads to the internet, and not to this machine or its networks.
pub(crate) fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(own) => !PRIVATE_V4.iter().any(|(network, length)| {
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
pub(crate) fn is_plainly_private(url: &Url) -> bool {
    let name = url.domain().unwrap_or_default().trim_end_matches('.');
    literal_address(url).is_some_and(|address| !is_public(address))
        || name == "localhost"
        || name.ends_with(".localhost")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_internet_is_public() {
        for own in ["1.1.1.1", "172.32.0.1", "100.128.0.1", "2606:4700::1", "64:ff9b::101:101"] {
            assert!(is_public(own.parse().unwrap()), "{own}");
        }
        let private = "0.0.0.0 10.1.2.3 100.100.100.200 127.9.9.9 169.254.169.254 172.31.0.1 \
            192.168.1.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::a00:1 64:ff9b::a9fe:a9fe \
            fd00:ec2::254 fe80::1 ff02::1 2002:a00:1:: 2001::1";
        for own in private.split_whitespace() {
            assert!(!is_public(own.parse().unwrap()), "{own}");
        }
    }

    #[test]
    fn other_spellings_of_loopback_are_seen_through() {
        for host in ["2130706433", "0x7f.1", "[::ffff:7f00:1]", "LOCALHOST.", "a.localhost"] {
            assert!(is_plainly_private(&format!("http://{host}/").parse().unwrap()), "{host}");
        }
        assert!(!is_plainly_private(&"http://example.com/".parse().unwrap()));
    }
}
