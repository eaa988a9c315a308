//! The key of a config file's secrets: a data key of its own, or the stack's key pair.

use std::sync::Arc;

use isoform_model::Diagnostic;

use super::keyring::{DataKey, Keyring};
use super::recipients::{Recipients, StackKey};
use super::source::Source;
use crate::error::{ReadError, Result};

/// The key of a config file's secrets.
pub struct ConfigKey(Kind);

enum Kind {
    Own(DataKey),
    Stack(Arc<StackKey>),
}

impl Keyring {
    /// A key for a config file that has none.
    pub fn new_config_key(&self) -> Result<ConfigKey> {
        self.config_key_from(self.first()?.clone())
    }

    /// The key that a config file carries.
    pub fn open_config_key(&self, wrapped: &str) -> Result<ConfigKey> {
        self.unwrap_config_key(wrapped).map_err(|why| why.explain("the config file"))
    }

    /// Whether the user holds nothing that could open a config file's key.
    pub fn lacks_config_key(&self, wrapped: &str) -> bool {
        matches!(self.unwrap_config_key(wrapped), Err(ReadError::NoKey(_)))
    }

    pub(super) fn config_key_from(&self, source: Arc<Source>) -> Result<ConfigKey> {
        Ok(ConfigKey(match source.stack_key() {
            Some(key) => Kind::Stack(key.clone()),
            None => Kind::Own(self.key_from(source)?),
        }))
    }

    pub(super) fn unwrap_config_key(&self, wrapped: &str) -> Result<ConfigKey, ReadError> {
        Ok(ConfigKey(match Recipients::parse(wrapped)? {
            Some(recipients) => Kind::Stack(self.open_stack_key(&recipients)?),
            None => Kind::Own(self.unwrap(wrapped)?),
        }))
    }
}

impl ConfigKey {
    /// The text to keep in the config file.
    pub fn wrapped(&self) -> &str {
        match &self.0 {
            Kind::Own(key) => &key.wrapped,
            Kind::Stack(key) => &key.wrapped,
        }
    }

    /// Who can open it; none if that is a passphrase or key file alone.
    pub fn recipients(&self) -> Option<&Recipients> {
        if let Kind::Stack(key) = &self.0 { Some(&key.recipients) } else { None }
    }

    /// Encrypts one value, to a line of base64.
    pub fn seal(&self, text: &str) -> Result<String> {
        match &self.0 {
            Kind::Own(key) => key.cipher.seal_text(text.as_bytes()),
            Kind::Stack(key) => key.recipients.seal(text),
        }
    }

    /// Undoes [`Self::seal`].
    pub fn open(&self, sealed: &str) -> Result<String> {
        let text = match &self.0 {
            Kind::Own(key) => {
                key.cipher.open_text(sealed.trim()).and_then(|it| String::from_utf8(it).ok())
            }
            Kind::Stack(key) => key.open_secret(sealed.trim()),
        };
        text.ok_or_else(|| {
            Diagnostic::error("a secret does not decrypt with the key of its config file")
                .with_help(
                    "it was edited or copied from another file: set it again with `--secret`",
                )
        })
    }

    pub(super) fn source(&self) -> Arc<Source> {
        match &self.0 {
            Kind::Own(key) => key.source.clone(),
            Kind::Stack(key) => Arc::new(Source::Stack(key.clone())),
        }
    }
}
