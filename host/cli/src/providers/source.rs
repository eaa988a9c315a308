//! What a provider's `source` stands for.

use std::path::Path;

use isoform_model::{Diagnostic, closest};
use isoform_sources::Source;

/// The components that the build script embedded, by name.
static BUNDLED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

/// The name of the one provider that is part of the host, since it reads state.
pub const NATIVE: &str = "isoform";

/// Where a provider's code is.
pub enum Resolved {
    /// In the host.
    Native,
    /// In this component, which the binary holds.
    Bundled(&'static [u8]),
    /// In a file or a registry.
    Outside(Source),
}

/// The providers that need no entry in the stack file.
pub fn bundled_names() -> Vec<&'static str> {
    BUNDLED.iter().map(|(name, _)| *name).chain([NATIVE]).collect()
}

/// The code of a bundled provider, unless it is part of the host.
pub fn bundled_component(name: &str) -> Option<&'static [u8]> {
    BUNDLED.iter().find(|(own, _)| *own == name).map(|(_, bytes)| *bytes)
}

/// Finds the provider from `source`, in which a path is relative to `project`.
pub fn resolve(source: &str, project: &Path) -> Result<Resolved, Diagnostic> {
    if source == NATIVE {
        return Ok(Resolved::Native);
    }
    if let Some(bytes) = bundled_component(source) {
        return Ok(Resolved::Bundled(bytes));
    }
    if Source::is_outside(source) {
        return Source::parse(source, project, project).map(Resolved::Outside);
    }
    let names = bundled_names();
    let message = format!("there is no bundled provider `{source}`");
    Err(Diagnostic::mistake(message).with_help(match closest(source, names.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("the bundled providers are {}", names.join(", ")),
    }))
}
