//! A stack's config file, together with the key of its secrets.

use std::collections::BTreeMap;

use isoform_model::Diagnostic;
use isoform_stack::{ConfigFile, Stored};
use isoform_state::{ConfigKey, Keyring, Recipients};

use crate::{Project, Result};

/// A config file whose secrets can be read and written.
pub struct Config {
    pub file: ConfigFile,
    pub recipients: Option<Recipients>,
    keyring: Keyring,
    key: Option<ConfigKey>,
}

impl Project {
    /// The current stack's config; empty if it has no file.
    pub(crate) fn read_config(&self) -> Result<Config> {
        let file = ConfigFile::read(self.directory(), &self.stack_name)?;
        let recipients = file.key().map(Recipients::of).transpose()?.flatten();
        // The list is there for people, so it must not tell a reviewer anything else than the key.
        if file.recipients() != shown(recipients.as_ref()) {
            let path = file.path().display();
            let error = Diagnostic::mistake(format!("`recipients` in {path} was edited by hand"));
            let help = "undo that, and use `isoform key add` or `isoform key rm`";
            return Err(error.with_help(help).into());
        }
        self.store.keyring.declare(recipients.clone());
        Ok(Config { file, recipients, keyring: self.store.keyring.clone(), key: None })
    }
}

/// The recipients as a config file lists them.
pub fn shown(recipients: Option<&Recipients>) -> BTreeMap<String, String> {
    let listed = recipients.into_iter().flat_map(Recipients::list);
    listed.map(|(name, key)| (name, key.unwrap_or_else(|| "shared".into()))).collect()
}

impl Config {
    /// Encrypts `text` as the setting `name`. The file gets a key if it has none.
    pub fn set_secret(&mut self, name: &str, text: &str) -> Result<(), Diagnostic> {
        if self.file.key().is_none() {
            let key = self.keyring.new_config_key()?;
            self.file.set_key(key.wrapped())?;
            self.key = Some(key);
        }
        let sealed = match &self.recipients {
            Some(recipients) => recipients.seal(text)?,
            None => self.key()?.seal(text)?,
        };
        self.file.set(name, &Stored::Secret(sealed))
    }

    /// Decrypts what is stored as the setting `name`.
    pub fn decrypt(&mut self, name: &str, sealed: &str) -> Result<String, Diagnostic> {
        let path = self.file.path().display().to_string();
        let damaged = |why: &str| {
            let error = Diagnostic::error(format!("cannot decrypt `{name}` in {path}: {why}"));
            error.with_help(format!("set it again with `isoform config set {name} --secret`"))
        };
        self.key()?.open(sealed).map_err(|error| damaged(&error.message))
    }

    /// Whether it has secrets, and the user holds no key to them.
    pub fn is_locked(&self) -> bool {
        self.file.entries().iter().any(|(_, stored)| matches!(stored, Stored::Secret(_)))
            && self.file.key().is_some_and(|wrapped| self.keyring.lacks_config_key(wrapped))
    }

    /// Every secret, decrypted.
    pub fn secrets(&mut self) -> Result<BTreeMap<String, String>, Diagnostic> {
        let mut secrets = BTreeMap::new();
        for (name, stored) in self.file.entries() {
            if let Stored::Secret(sealed) = stored {
                let text = self.decrypt(&name, &sealed)?;
                secrets.insert(name, text);
            }
        }
        Ok(secrets)
    }

    fn key(&mut self) -> Result<&ConfigKey, Diagnostic> {
        let key = match (self.key.take(), self.file.key()) {
            (Some(key), _) => key,
            (None, Some(wrapped)) => self.keyring.open_config_key(wrapped)?,
            (None, None) => {
                let path = self.file.path().display();
                let error = Diagnostic::mistake(format!("{path} has secrets, but not their key"));
                return Err(error.with_help("restore the file, or set each secret again"));
            }
        };
        Ok(self.key.insert(key))
    }
}
