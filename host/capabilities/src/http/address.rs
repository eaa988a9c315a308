//! The address that a grant or a property names. No I/O.

use isoform_model::grants::{Auth, HttpGrant};
use isoform_net::http_url;
use isoform_oci::RegistryAddress;
use url::{Origin, Url};

/// The region of an AWS service for which no property names one.
pub(crate) const DEFAULT_REGION: &str = "us-east-1";

/// Where a service is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Address {
    Web(Origin),
    Registry(RegistryAddress),
}

impl Address {
    /// What `text` names for this grant; none if it is no address of that sort.
    pub fn of(grant: &HttpGrant, text: &str) -> Option<Self> {
        match grant.auth {
            Some(Auth::Registry { .. }) => RegistryAddress::parse(text).map(Self::Registry),
            _ => Some(Self::Web(http_url(text)?.origin())),
        }
    }

    /// What the grant's own `url` names. For an AWS service that can depend on the `region`.
    pub fn own(grant: &HttpGrant, region: &str) -> Option<Self> {
        let url = grant.url.as_ref()?;
        if grant.sigv4().is_none() {
            return Self::of(grant, url);
        }
        // A dot or a slash in the region would make it another host.
        isoform_aws::check_region(region).ok()?;
        Self::of(grant, &url.replace("{region}", region))
    }

    /// Whether a request goes to this service.
    pub fn admits(&self, url: &Url) -> bool {
        match self {
            Self::Web(origin) => url.origin() == *origin,
            Self::Registry(registry) => registry.admits(url),
        }
    }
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

    #[test]
    fn a_service_is_one_origin() {
        let service = Address::of(&HttpGrant::default(), "https://api.example.com/v2").unwrap();
        assert!(service.admits(&"https://API.example.com:443/other".parse().unwrap()));
        for other in [
            "http://api.example.com/v2",
            "https://api.example.com:8443/v2",
            "https://api.example.com.other.test/v2",
            "https://api.example.com@other.test/v2",
        ] {
            assert!(!service.admits(&other.parse().unwrap()), "{other}");
        }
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
