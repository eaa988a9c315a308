//! The ways to say where a provider is.

use std::fmt;
use std::path::{Path, PathBuf};

use isoform_model::Diagnostic;
use isoform_oci::Reference;
use isoform_system::normalised;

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

impl Source {
    /// Whether `text` is a path or a reference, and so no bundled provider's name.
    pub fn is_outside(text: &str) -> bool {
        text.contains(['/', '.', ':'])
    }

    /// Reads a reference, or a path that is relative to `base`. Both directories are absolute.
    pub fn parse(text: &str, base: &Path, project: &Path) -> Result<Self, Diagnostic> {
        if text.contains("://") {
            let reference = Reference::parse(text)?;
            if reference.tag.is_none() && reference.digest.is_none() {
                let error = Diagnostic::mistake(format!("`{text}` names no version"));
                return Err(error.with_help(format!("add a tag, as in `{text}:1.0.0`")));
            }
            return Ok(Self::Registry(reference));
        }
        let (path, project) = (normalised(&base.join(text)), normalised(project));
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

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { shown, .. } => f.write_str(shown),
            Self::Registry(reference) => write!(f, "{reference}"),
        }
    }
}
