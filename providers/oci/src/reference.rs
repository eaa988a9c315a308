//! The names of registries, repositories, tags and digests. No I/O.

use isoform_sdk::{Problem, Result, Value};

const HUB: &str = "docker.io";

/// A repository, with what Docker's short names leave out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    pub host: String,
    pub path: String,
}

impl Repository {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let (host, path) = match text.split_once('/') {
            Some((first, rest)) if first == "localhost" || first.contains(['.', ':']) => {
                (canonical(first), rest)
            }
            _ => (HUB.to_owned(), text),
        };
        let is_name = |part: &str| {
            let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
            part.starts_with(plain)
                && part.ends_with(plain)
                && part.chars().all(|c| plain(c) || "._-".contains(c))
        };
        if !is_host(&host) || !path.split('/').all(is_name) {
            return Err(Problem::new(format!("`{text}` is not the name of a repository")).help(
                "write it like `registry.example.com/shop/api`: in lower case, with no scheme, \
                 tag or digest",
            ));
        }
        let library = if host == HUB && !path.contains('/') { "library/" } else { "" };
        Ok(Self { path: format!("{library}{path}"), host })
    }

    /// The one that the input `repository` names.
    pub fn of(inputs: &Value) -> Result<Self> {
        let parsed = Self::parse(inputs.str("/repository").unwrap_or_default());
        Ok(parsed.map_err(|problem| problem.at("repository"))?)
    }

    pub fn is_on_loopback(&self) -> bool {
        let name = self.host.split(':').next().unwrap_or_default();
        name == "localhost"
            || self.host.starts_with("[::1]")
            || name.parse::<std::net::Ipv4Addr>().is_ok_and(|address| address.is_loopback())
    }

    /// Its registry's key in Docker's `config.json`.
    pub fn sign_in_key(&self) -> &str {
        if self.host == HUB { "https://index.docker.io/v1/" } else { &self.host }
    }
}

impl std::fmt::Display for Repository {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.host, self.path)
    }
}

fn canonical(host: &str) -> String {
    match host {
        "index.docker.io" | "registry-1.docker.io" => HUB.into(),
        _ => host.to_ascii_lowercase(),
    }
}

fn is_host(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '[')
        && !text.ends_with(':')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-:[]".contains(c))
}

/// The host that the configuration's `registry` names.
pub fn registry_host(text: &str) -> Result<String, Problem> {
    let (host, slash) = text.split_once('/').map_or((text, false), |(host, _)| (host, true));
    // Anything else reads as a name on Docker Hub, which must not get the password.
    let name = host.split(':').next().unwrap_or_default();
    let plain = name == "localhost" || host.contains(['.', ']']) || slash && host.contains(':');
    if is_host(host) && plain {
        return Ok(canonical(host));
    }
    Err(Problem::new(format!("`{text}` is not the host of a registry"))
        .help("write it like `registry.example.com`, or like `registry:5000/` if it has no dot"))
}

/// Splits an image's name into its repository and its digest, or else its tag.
pub fn split(image: &str) -> Result<(Repository, &str), Problem> {
    let (name, digest) = image.split_once('@').map_or((image, None), |(a, b)| (a, Some(b)));
    let tagged = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (name, tag) = tagged.unwrap_or((name, "latest"));
    check_tag(tag)?;
    if let Some(digest) = digest.filter(|digest| !is_digest(digest)) {
        return Err(Problem::new(format!("`{digest}` is not a SHA-256 digest")));
    }
    Ok((Repository::parse(name)?, digest.unwrap_or(tag)))
}

/// The tag of the image that was built from sources with this hash.
pub fn hash_tag(hash: &str) -> String {
    format!("isoform-{hash}")
}

pub fn is_digest(text: &str) -> bool {
    let is_hex = |hex: &str| hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    text.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && is_hex(hex))
}

fn check_tag(tag: &str) -> Result<(), Problem> {
    let word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if tag.len() <= 128 && tag.starts_with(word) && tag.chars().all(|c| word(c) || ".-".contains(c))
    {
        return Ok(());
    }
    Err(Problem::new(format!("`{tag}` is not a tag")).help(
        "use up to 128 letters, digits, `_`, `.` and `-`, and start with neither `.` nor `-`",
    ))
}

/// Checks the inputs `repository` and `tag`, as far as they are known.
pub fn check(inputs: &Value) -> Result<()> {
    if inputs.is_known("/repository") {
        Repository::of(inputs)?;
    }
    Ok(inputs.str("/tag").map_or(Ok(()), check_tag).map_err(|problem| problem.at("tag"))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(image: &str) -> Option<String> {
        split(image).ok().map(|(repository, version)| format!("{repository} {version}"))
    }

    #[test]
    fn names_are_read_as_docker_reads_them() {
        let digest = format!("sha256:{}", "a".repeat(64));
        for (image, wanted) in [
            ("app", "docker.io/library/app latest"),
            ("shop/app:1.2", "docker.io/shop/app 1.2"),
            ("localhost:5000/a/b", "localhost:5000/a/b latest"),
            (&format!("r.test/app:1@{digest}"), &format!("r.test/app {digest}")),
        ] {
            assert_eq!(parts(image).as_deref(), Some(wanted));
        }
        for wrong in ["", "App", "https://r.test/a", "r.test/a/../b", "r.test/a:-x", "a@sha256:1"] {
            assert_eq!(parts(wrong), None, "{wrong}");
        }
    }

    #[test]
    fn a_registry_is_never_taken_for_a_name_on_docker_hub() {
        for wrong in ["registry", "registry:5000", "registry/shop", "https://r.test", ""] {
            assert!(registry_host(wrong).is_err(), "{wrong}");
        }
        assert_eq!(registry_host("registry:5000/").ok().as_deref(), Some("registry:5000"));
        assert_eq!(registry_host("r.test/shop").ok().as_deref(), Some("r.test"));
    }
}
