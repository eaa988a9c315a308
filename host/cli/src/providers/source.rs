//! What a provider's `source` stands for.

use std::borrow::Cow;

use isoform_model::{Diagnostic, closest};

/// The components that the build script embedded, by name.
static BUNDLED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

/// The name of the one provider that is part of the host, since it reads state.
pub const NATIVE: &str = "isoform";

/// Where a provider's code is.
pub enum Resolved {
    /// In the host.
    Native,
    /// In this component.
    Component(Cow<'static, [u8]>),
}

/// The providers that need no entry in the stack file.
pub fn bundled_names() -> Vec<&'static str> {
    BUNDLED.iter().map(|(name, _)| *name).chain([NATIVE]).collect()
}

/// Finds the code of the provider from `source`.
pub fn resolve(source: &str) -> Result<Resolved, Diagnostic> {
    if source == NATIVE {
        return Ok(Resolved::Native);
    }
    if let Some((_, bytes)) = BUNDLED.iter().find(|(name, _)| *name == source) {
        return Ok(Resolved::Component(Cow::Borrowed(bytes)));
    }
    let names = bundled_names();
    let message = if source.contains(['/', '.']) {
        format!("cannot load `{source}`: this version runs only its bundled providers")
    } else {
        format!("there is no bundled provider `{source}`")
    };
    Err(Diagnostic::mistake(message).with_help(match closest(source, names.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("the bundled providers are {}", names.join(", ")),
    }))
}
