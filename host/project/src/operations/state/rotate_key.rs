use std::path::PathBuf;

use isoform_model::Diagnostic;
use isoform_stack::{ConfigFile, Stored};
use isoform_state::{Keyring, NewKey};

use crate::{Project, Result};

impl Project {
    /// Encrypts the state, its history and the config file with a new key. Returns the path of the
    /// config file if that changed.
    pub async fn rotate_key(&self, new: NewKey) -> Result<Option<PathBuf>> {
        let (store, name) = (&self.store, &self.stack_name);
        self.stack().await?;
        let keyring = store.keyring.rotating_to(match new {
            NewKey::File(path) => NewKey::File(self.settings.directory.join(path)),
            passphrase => passphrase,
        });
        // Done in memory first, so that a config that does not decrypt stops this before any write.
        let config = reencrypted(ConfigFile::read(self.directory(), name)?, &keyring)?;

        let opened = store.open(&store.location, keyring);
        let backend = self.wait("connecting to the state", opened).await?;
        let stack = backend.stack(&self.name().await?, name);
        let request = self.lock_request("state rotate-key");
        let rotated = stack.rotate_key(&request);
        self.frontend.diagnostics(&self.wait_to_end("encrypting the state anew", rotated).await?);
        config.iter().try_for_each(ConfigFile::save)?;
        Ok(config.map(|config| config.path().to_owned()))
    }
}

/// The file with a fresh key; none if it has no key.
fn reencrypted(mut file: ConfigFile, keyring: &Keyring) -> Result<Option<ConfigFile>> {
    let Some(wrapped) = file.key() else { return Ok(None) };
    let (old, new) = (keyring.open_config_key(wrapped)?, keyring.new_config_key()?);
    for (name, stored) in file.entries() {
        let Stored::Secret(sealed) = stored else { continue };
        let named = |error: Diagnostic| Diagnostic {
            message: format!("`{name}`: {}", error.message),
            ..error
        };
        file.set(&name, &Stored::Secret(new.seal(&old.open(&sealed).map_err(named)?)?))?;
    }
    file.set_key(new.wrapped())?;
    Ok(Some(file))
}
