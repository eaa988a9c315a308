//! The ways to say where a provider is.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use isoform_model::Diagnostic;

use crate::{Digest, Result};

const SCHEME: &str = "oci://";

/// Where an outside provider is. It prints as the lock file spells it.
#[derive(Clone, Debug)]
pub enum Source {
    /// A file.
    File {
        /// Absolute, without `.` or `..`.
        path: PathBuf,
        /// Relative to the project, unless it was written absolute and lies outside.
        shown: String,
    },
    /// An artifact in an OCI registry.
    Registry(Reference),
}

/// `oci://HOST/REPOSITORY`, with a tag, the digest of a manifest, or both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub(crate) host: String,
    pub(crate) repository: String,
    /// Its tag.
    pub tag: Option<String>,
    /// The digest of its manifest, which overrules the tag.
    pub digest: Option<Digest>,
}

impl Source {
    /// Whether `text` is a path or a reference, and so no bundled provider's name.
    pub fn is_outside(text: &str) -> bool {
        text.contains(['/', '.', ':'])
    }

    /// Reads a reference, or a path that is relative to `base`. Both directories are absolute.
    pub fn parse(text: &str, base: &Path, project: &Path) -> Result<Self> {
        if text.contains("://") {
            let reference = Reference::parse(text)?;
            if reference.tag.is_none() && reference.digest.is_none() {
                let error = Diagnostic::mistake(format!("`{text}` names no version"));
                return Err(error.with_help(format!("add a tag, as in `{text}:1.0.0`")));
            }
            return Ok(Self::Registry(reference));
        }
        let (path, project) = (normal(&base.join(text)), normal(project));
        let shared = project.ancestors().enumerate().find_map(|(levels, ancestor)| {
            Some((levels, path.strip_prefix(ancestor).ok()?.display()))
        });
        let shown = match shared {
            Some((0, rest)) => format!("./{rest}"),
            Some((up, rest)) if Path::new(text).is_relative() => {
                format!("{}{rest}", "../".repeat(up))
            }
            _ => path.display().to_string(),
        };
        Ok(Self::File { path, shown })
    }

    /// Equal for all spellings of one source.
    pub(crate) fn identity(&self) -> String {
        match self {
            Self::File { path, .. } => path.display().to_string(),
            Self::Registry(reference) => reference.to_string(),
        }
    }
}

fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}

impl Reference {
    /// Reads a reference, which may lack both tag and digest.
    pub fn parse(text: &str) -> Result<Self> {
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
        if tag.is_some_and(|tag| {
            !is_made_of(tag, "._-") || tag.starts_with(['.', '-']) || tag.len() > 128
        }) {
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

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { shown, .. } => f.write_str(shown),
            Self::Registry(reference) => write!(f, "{reference}"),
        }
    }
}
