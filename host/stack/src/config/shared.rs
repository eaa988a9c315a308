//! `Isoform.@shared.yaml`: the config values that all of a project's stacks have in common.

use std::path::Path;

use isoform_model::Diagnostic;

use super::file::ConfigFile;

/// What stands in the place of a stack's name, in which an `@` would be percent-encoded.
const SHARED: &str = "@shared";

impl ConfigFile {
    /// Reads the file that all stacks in `directory` share. One that does not exist is empty.
    pub fn read_shared(directory: &Path) -> Result<Self, Vec<Diagnostic>> {
        let file = Self::read_named(directory, SHARED)?;
        let secrets = file.written().filter(|entry| file.is_secret(&entry.key));
        let errors: Vec<_> = secrets
            .map(|entry| Self::unshareable(&entry.key, &format!(" at {:?}", entry.key_span)))
            .collect();
        if errors.is_empty() { Ok(file) } else { Err(errors) }
    }

    /// The error for a secret in the shared file. `place` may say where it is.
    pub fn unshareable(key: &str, place: &str) -> Diagnostic {
        let message = format!(
            "the secret `{key}`{place} cannot be shared\neach stack encrypts with a key of its own"
        );
        let help = format!("set it for each stack with `isoform config set {key} --secret`");
        Diagnostic::mistake(message).with_help(help)
    }
}
