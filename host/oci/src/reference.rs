//! The name of an artifact in a registry.

use std::fmt;

use isoform_model::Diagnostic;

use crate::digest::Digest;

const SCHEME: &str = "oci://";

/// `oci://HOST/REPOSITORY`, with a tag, the digest of a manifest, or both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    host: String,
    pub(crate) repository: String,
    /// Its tag.
    pub tag: Option<String>,
    /// The digest of its manifest, which overrules the tag.
    pub digest: Option<Digest>,
}

impl Reference {
    /// Reads a reference, which may lack both tag and digest.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let wrong = |why: &str| {
            Diagnostic::mistake(format!("`{text}` is not a provider's reference: {why}"))
                .with_help("write oci://HOST/REPOSITORY:TAG or oci://HOST/REPOSITORY@sha256:...")
        };
        let rest = text.strip_prefix(SCHEME).ok_or_else(|| wrong("it must start with oci://"))?;
        let (host, rest) = rest.split_once('/').ok_or_else(|| wrong("it has no repository"))?;
        let (rest, digest) = rest.split_once('@').map_or((rest, None), |(a, b)| (a, Some(b)));
        let (repository, tag) = rest.split_once(':').map_or((rest, None), |(a, b)| (a, Some(b)));
        if !is_made_of(host, ".-:[]") {
            return Err(wrong("its host is not valid"));
        }
        let is_segment = |segment: &str| {
            is_made_of(segment, "._-") && !segment.starts_with('.') && !segment.ends_with('.')
        };
        if !repository.split('/').all(is_segment) || repository != repository.to_lowercase() {
            return Err(wrong("a repository has only lowercase letters, digits and `._-/`"));
        }
        let is_tag = |tag| is_made_of(tag, "._-") && !tag.starts_with(['.', '-']);
        if tag.is_some_and(|tag| !is_tag(tag) || tag.len() > 128) {
            return Err(wrong("a tag has only letters, digits and `._-`"));
        }
        let digest = digest.map(|digest| Digest::try_from(digest.to_owned()));
        Ok(Self {
            host: host.to_lowercase(),
            repository: repository.into(),
            tag: tag.map(Into::into),
            digest: digest.transpose().map_err(|why| wrong(&why))?,
        })
    }
}

fn is_made_of(text: &str, signs: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SCHEME}{}/{}", self.host, self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}
