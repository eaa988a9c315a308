//! The keys that the user holds, and new data keys wrapped with them.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use isoform_model::Diagnostic;
use zeroize::Zeroizing;

use super::age::{self, Identity, KeyPrompt, Prompt};
use super::cipher::{Cipher, random};
use super::recipients::{Recipients, StackKey};
use super::source::{self, BY_FILE, BY_PASSPHRASE, Passphrase, Source};
use crate::error::Result;
use crate::{Environment, Location};

/// The user's passphrase, key files and age keys. Clones share the keys that are open so far.
#[derive(Clone)]
pub struct Keyring {
    /// Any may unwrap a key; the first wraps new ones.
    pub(super) sources: Vec<Arc<Source>>,
    pub(super) project_dir: PathBuf,
    pub(super) prompt: Prompt,
    pub(super) rotating: bool,
    pub(super) redact: Redact,
    local: bool,
    ci: bool,
    age: Arc<AgeKeys>,
}

#[derive(Default)]
struct AgeKeys {
    text: Option<Zeroizing<String>>,
    file: Option<PathBuf>,
    identities: OnceLock<Result<Vec<Identity>>>,
    opened: Mutex<Vec<Arc<StackKey>>>,
    /// Those of the stack's config file.
    declared: Mutex<Option<Recipients>>,
}

/// When a state is read with a stand-in for each secret, instead of not at all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Redact {
    /// Never.
    Never,
    /// If the user holds no key to it. A passphrase that is wrong is still an error.
    WithoutKey,
    /// If it does not open, for whatever reason: the user's keys are meant for another stack.
    UnlessOpened,
    /// Whatever keys the user holds.
    Always,
}

/// What to rotate to.
pub enum NewKey {
    /// A passphrase.
    Passphrase(String),
    /// A key file that exists.
    File(PathBuf),
}

/// A data key.
#[derive(Clone)]
pub(crate) struct DataKey {
    pub cipher: Cipher,
    pub wrapped: String,
    pub(super) source: Arc<Source>,
}

impl DataKey {
    pub(crate) fn recipients(&self) -> Option<&Recipients> {
        self.source.stack_key().map(|key| &key.recipients)
    }
}

impl Keyring {
    /// Notes where keys may come from; nothing is read or derived until one is needed.
    pub fn new(environment: &Environment, location: &Location) -> Self {
        let passphrase = environment.get("ISOFORM_PASSPHRASE").map(Passphrase::new);
        let sources = [
            passphrase.map(Source::Passphrase),
            environment.get("ISOFORM_KEY_FILE").map(|path| Source::File(path.into())),
            environment.config_dir.as_ref().map(|dir| Source::DefaultFile(dir.join("key"))),
        ];
        let age = AgeKeys {
            text: environment.get("ISOFORM_AGE_KEY").map(|text| Zeroizing::new(text.into())),
            file: environment.get("ISOFORM_AGE_KEY_FILE").map(Into::into),
            ..AgeKeys::default()
        };
        Self {
            sources: sources.into_iter().flatten().map(Arc::new).collect(),
            project_dir: environment.project_dir.clone(),
            prompt: Prompt::default(),
            rotating: false,
            redact: Redact::Never,
            local: location.is_local(),
            ci: environment.is_ci(),
            age: Arc::new(age),
        }
    }

    /// A keyring whose keys can ask for a PIN or a passphrase.
    #[must_use]
    pub fn asking(self, prompt: Arc<dyn KeyPrompt>) -> Self {
        Self { prompt: Prompt(Some(prompt)), ..self }
    }

    /// A keyring that writes with `new` and reads with either, so that a rotation that was cut
    /// short can be run again.
    #[must_use]
    pub fn rotating_to(&self, new: NewKey) -> Self {
        let new = match new {
            NewKey::Passphrase(text) => Source::Passphrase(Passphrase::new(&Zeroizing::new(text))),
            NewKey::File(path) => Source::File(path),
        };
        let sources = [Arc::new(new)].into_iter().chain(self.sources.iter().cloned()).collect();
        Self { sources, rotating: true, ..self.clone() }
    }

    /// Says which recipients the stack's config file has. A new state gets those, and a state
    /// whose key pair does not descend from theirs is not written to.
    pub fn declare(&self, recipients: Option<Recipients>) {
        *lock(&self.age.declared) = recipients;
    }

    /// The key files that this keyring may read.
    pub fn files(&self) -> Vec<PathBuf> {
        let paths = self.sources.iter().filter_map(|source| match &**source {
            Source::File(path) | Source::DefaultFile(path) => Some(path.clone()),
            Source::Passphrase(_) | Source::Stack(_) => None,
        });
        paths.chain(self.age.file.clone()).collect()
    }

    /// Whether the user has given an age or SSH key.
    pub fn has_age_key(&self) -> bool {
        self.age.text.is_some() || self.age.file.is_some()
    }

    pub(crate) fn for_location(self, location: &Location) -> Self {
        Self { local: location.is_local(), ..self }
    }

    pub(crate) fn redacting(self, redact: Redact) -> Self {
        Self { redact, ..self }
    }

    /// Fails if there is nothing to wrap a key with, and none may be generated.
    pub(crate) fn require(&self) -> Result<()> {
        if self.redact != Redact::Never {
            return Err(Diagnostic::error(
                "a state that is read without its key cannot be changed",
            ));
        }
        // Only the state can tell whether that key opens it.
        if self.has_age_key() || lock(&self.age.declared).is_some() {
            return Ok(());
        }
        match &**self.first()? {
            Source::File(path) => source::read_key_file(path, Some(&self.project_dir)).map(drop),
            _ => Ok(()),
        }
    }

    /// A fresh data key. It is wrapped by whatever opened `like`, so that a stray variable never
    /// changes what a stack is encrypted with.
    pub(crate) fn new_key(&self, like: Option<&DataKey>) -> Result<DataKey> {
        let declared = lock(&self.age.declared).clone();
        let source = match (like, &declared) {
            (Some(like), _) => like.source.clone(),
            (None, Some(declared)) => {
                let key = self.open_stack_key(declared).map_err(|why| why.explain("the stack"))?;
                Arc::new(Source::Stack(key))
            }
            (None, None) => self.first()?.clone(),
        };
        // Anyone can encrypt to the recipients, so whoever may write to the backend could put a
        // state there under a key pair of their own, and would be sent the config's secrets.
        if source.stack_key().zip(declared).is_some_and(|(own, it)| own.pair_of(&it).is_none()) {
            let message = "the state's key pair is not that of the config file, nor a later one\n\
                           one of the two was replaced, or is from a backup";
            let help =
                "if `isoform key ls` shows the right recipients, run `isoform state rotate-key`";
            return Err(Diagnostic::error(message).with_help(help));
        }
        self.key_from(source)
    }

    pub(super) fn key_from(&self, source: Arc<Source>) -> Result<DataKey> {
        let key = Zeroizing::new(random::<32>()?);
        Ok(DataKey { cipher: Cipher::new(&key), wrapped: self.wrap(&source, &*key)?, source })
    }

    pub(super) fn wrap(&self, source: &Source, key: &[u8]) -> Result<String> {
        let (label, wrapper) = match source {
            Source::Passphrase(passphrase) => {
                let (salt, wrapper) = passphrase.derive(None)?;
                (format!("v1:{BY_PASSPHRASE}:{}", hex::encode(salt)), wrapper)
            }
            Source::File(path) => {
                (format!("v1:{BY_FILE}"), source::read_key_file(path, Some(&self.project_dir))?)
            }
            Source::DefaultFile(path) => {
                if self.local && !path.exists() {
                    source::generate_key_file(path)?;
                }
                (format!("v1:{BY_FILE}"), source::read_key_file(path, None)?)
            }
            Source::Stack(own) => (own.wrapped.clone(), own.cipher.clone()),
        };
        Ok(format!("{label}:{}", wrapper.seal_text(key)?))
    }

    /// What a stack without recipients gets.
    pub(super) fn first(&self) -> Result<&Arc<Source>> {
        let usable = self.sources.first().filter(|source| match &***source {
            // On a runner, that file is gone with the job even if an earlier command made it.
            Source::DefaultFile(path) => self.local || (!self.ci && path.exists()),
            _ => true,
        });
        usable.ok_or_else(|| {
            let why = if self.local {
                "there is no home directory to keep one in"
            } else {
                "none is generated for a remote backend, since it would vanish with this machine"
            };
            Diagnostic::error(format!("there is no key to encrypt secrets with\n{why}")).with_help(
                "set ISOFORM_PASSPHRASE, or ISOFORM_KEY_FILE to a file that you keep; or give the \
                 stack a recipient with `isoform key add`",
            )
        })
    }

    /// The user's private age keys, which are read once.
    pub(super) fn identities(&self) -> Result<&[Identity]> {
        let AgeKeys { text, file, identities, .. } = &*self.age;
        let read = || {
            let given = text.iter().map(|it| age::identities(it, "ISOFORM_AGE_KEY", &self.prompt));
            let both = given.chain(file.iter().map(|it| age::read_identities(it, &self.prompt)));
            Ok(both.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
        };
        identities.get_or_init(read).as_deref().map_err(Clone::clone)
    }

    pub(super) fn opened(&self) -> MutexGuard<'_, Vec<Arc<StackKey>>> {
        lock(&self.age.opened)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
