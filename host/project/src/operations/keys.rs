//! Who can open a stack: its recipients, and changing its keys.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use isoform_model::Diagnostic;
use isoform_model::state::State;
use isoform_stack::{ConfigFile, Stored};
use isoform_state::{ConfigKey, KeyChange, Keyring, NewKey, Recipients, Rekey};

use crate::{Project, Result};

/// How long `config set` waits for a backend that it can do without.
const PATIENCE: Duration = Duration::from_secs(5);

const SYNC: &str = "merge the commit that changed the keys, or give the file those of the state with \
                    `isoform state rotate-key`";

/// Each recipient's public key, by name. A passphrase or key file among them has none.
pub type Keys = BTreeMap<String, Option<String>>;

/// What a change of keys has led to.
pub struct KeysChanged {
    /// The stack's recipients; none if it has only a passphrase or key file.
    pub keys: Keys,
    /// The config file, if that was written and is to be committed.
    pub config_file: Option<PathBuf>,
}

impl Project {
    /// The stack's recipients, as its state has them, or else its config file. It takes no key.
    pub async fn keys(&self) -> Result<Keys> {
        let (declared, stack) = (self.read_config()?.recipients, self.stack().await?);
        let Some(wrapped) = self.wait("reading the state", stack.wrapped_key()).await? else {
            return Ok(declared.as_ref().map(Recipients::list).unwrap_or_default());
        };
        let stored = Recipients::of(&wrapped)?;
        self.warn_of_other_keys(stored.as_ref());
        Ok(stored.as_ref().map(Recipients::list).unwrap_or_default())
    }

    /// Lets an age or SSH public key open the stack. A passphrase that it has keeps working.
    pub async fn add_key(&self, name: &str, recipient: &str) -> Result<KeysChanged> {
        self.change_keys("key add", KeyChange::Add { name, recipient }, None).await
    }

    /// Encrypts the state, its history and the config file anew, for all recipients but this one.
    pub async fn remove_key(&self, name: &str) -> Result<KeysChanged> {
        self.change_keys("key rm", KeyChange::Remove(name), None).await
    }

    /// Encrypts the state, its history and the config file with a new key. Returns the path of the
    /// config file if that changed.
    pub async fn rotate_key(&self, new: NewKey) -> Result<Option<PathBuf>> {
        Ok(self.rotate_keys(Some(new)).await?.config_file)
    }

    /// [`Self::rotate_key`]. A stack with recipients keeps them, and so needs no `new` key.
    pub async fn rotate_keys(&self, new: Option<NewKey>) -> Result<KeysChanged> {
        let keyring = new.map(|new| {
            self.store.keyring.rotating_to(match new {
                NewKey::File(path) => NewKey::File(self.settings.directory.join(path)),
                passphrase => passphrase,
            })
        });
        self.change_keys("state rotate-key", KeyChange::Rotate, keyring).await
    }

    async fn change_keys(
        &self,
        command: &str,
        change: KeyChange<'_>,
        keyring: Option<Keyring>,
    ) -> Result<KeysChanged> {
        let (store, before) = (&self.store, self.read_config()?.file);
        self.stack().await?;
        let keyring = keyring.unwrap_or_else(|| store.keyring.clone());
        let opened = store.open(&store.location, keyring.clone());
        let backend = self.wait("connecting to the state", opened).await?;
        let stack = backend.stack(&self.name().await?, &self.stack_name);

        let has_secrets = before.entries().iter().any(|it| matches!(it.1, Stored::Secret(_)));
        let rekey = Rekey { change, config_key: before.key(), has_secrets };
        let (mut config, mut keys, request) = (None, Keys::new(), self.lock_request(command));
        // The file is changed in memory first, so that a secret that does not decrypt stops this
        // before any write.
        let changed = stack.change_keys(&request, rekey, |new, state| {
            keys = new.recipients().map(Recipients::list).unwrap_or_default();
            if before.key().is_some() || (!keys.is_empty() && self.file().is_ok()) {
                config = Some(under_key(before.clone(), &keyring, new, state)?);
            }
            Ok(())
        });
        self.frontend.diagnostics(&self.wait_to_end("encrypting the state anew", changed).await?);
        config.iter().try_for_each(ConfigFile::save)?;
        if config.is_none() && !keys.is_empty() {
            let warning = Diagnostic::warning(
                "there is no checkout here, so the config file has the old keys",
            );
            let help = "run the same command in a checkout, and commit the file";
            self.frontend.diagnostics(&[warning.with_help(help)]);
        }
        Ok(KeysChanged { keys, config_file: config.map(|config| config.path().to_owned()) })
    }

    /// Fails if the state has a later key pair than the config file, as after a `key rm` that this
    /// checkout lacks. Setting a secret needs no backend, so one that does not answer is no error.
    pub(super) async fn refuse_retired_key(&self, stack: &str, file: &ConfigFile) -> Result {
        let Some(declared) = &file.key().map(Recipients::of).transpose()?.flatten() else {
            return Ok(());
        };
        let read = async {
            Recipients::of(&self.stack_named(stack).await.ok()?.wrapped_key().await.ok()??).ok()?
        };
        match tokio::time::timeout(PATIENCE, read).await.ok().flatten() {
            Some(stored) if !stored.shares_key_with(declared) => {
                let message = "the stack's key has changed since this checkout's config file\n\
                               a secret that is set here would open for whoever was removed";
                Err(Diagnostic::error(message).with_help(SYNC).into())
            }
            _ => Ok(()),
        }
    }

    /// Warns if the config file's keys are not the `stored` ones, which are the state's.
    pub(crate) fn warn_of_other_keys(&self, stored: Option<&Recipients>) {
        let Some(config) = self.file().ok().and_then(|_| self.read_config().ok()) else { return };
        if config.recipients.as_ref() == stored {
            return;
        }
        let names = |recipients: Option<&Recipients>| match recipients {
            Some(recipients) => Vec::from_iter(recipients.list().into_keys()).join(", "),
            None => "no recipients".into(),
        };
        let message = format!(
            "the config file has other keys than the state\nthe file:  {}\nthe state: {}",
            names(config.recipients.as_ref()),
            names(stored),
        );
        self.frontend.diagnostics(&[Diagnostic::warning(message).with_help(SYNC)]);
    }
}

/// The file with the `new` key. The `state` goes on knowing each secret that is encrypted anew as
/// the one that it has deployed.
fn under_key(
    mut file: ConfigFile,
    keyring: &Keyring,
    new: &ConfigKey,
    state: &mut State,
) -> Result<ConfigFile, Diagnostic> {
    let listed = file.key().map(Recipients::of).transpose()?.flatten();
    let stays = listed.zip(new.recipients()).is_some_and(|(old, new)| old.shares_key_with(new));
    for (name, stored) in file.entries().into_iter().filter(|_| !stays) {
        let Stored::Secret(sealed) = stored else { continue };
        let named = |error: Diagnostic| Diagnostic {
            message: format!("`{name}`: {}", error.message),
            ..error
        };
        let old = keyring.open_config_key(file.key().unwrap_or_default())?;
        let resealed = new.seal(&old.open(&sealed).map_err(named)?)?;
        state.config.resealed(&name, &sealed, &resealed);
        file.set(&name, &Stored::Secret(resealed))?;
    }
    file.set_recipients(&crate::config::shown(new.recipients()))?;
    file.set_key(new.wrapped())?;
    Ok(file)
}
