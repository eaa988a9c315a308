//! Keys. Each snapshot, journal, config file and saved plan has a random data key, stored with it
//! and wrapped by the user's passphrase or key file.

pub(crate) mod cipher;
pub(crate) mod pack_key;
mod source;

use std::path::PathBuf;
use std::sync::Arc;

use isoform_model::Diagnostic;
use zeroize::Zeroizing;

use self::cipher::{Cipher, random};
use self::source::{Passphrase, Salt, Source};
use crate::error::{ReadError, Result, check_version, damaged};
use crate::{Environment, Location};

/// The version of a wrapped key, which is apart from the state's.
const VERSION: u32 = 1;
const BY_PASSPHRASE: &str = "argon2id";
const BY_FILE: &str = "keyfile";

/// The user's passphrase and key files. Clones share the keys derived so far.
#[derive(Clone)]
pub struct Keyring {
    /// Any may unwrap a key; the first wraps new ones.
    sources: Vec<Arc<Source>>,
    project_dir: PathBuf,
    local: bool,
    ci: bool,
    rotating: bool,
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
    source: Arc<Source>,
}

/// The key of a config file's secrets.
pub struct ConfigKey(DataKey);

impl Keyring {
    /// Notes where keys may come from; nothing is read or derived until one is needed.
    pub fn new(environment: &Environment, location: &Location) -> Self {
        let passphrase = environment.get("ISOFORM_PASSPHRASE").map(Passphrase::new);
        let sources = [
            passphrase.map(Source::Passphrase),
            environment.get("ISOFORM_KEY_FILE").map(|path| Source::File(path.into())),
            environment.config_dir.as_ref().map(|dir| Source::DefaultFile(dir.join("key"))),
        ];
        Self {
            sources: sources.into_iter().flatten().map(Arc::new).collect(),
            project_dir: environment.project_dir.clone(),
            local: location.is_local(),
            ci: environment.is_ci(),
            rotating: false,
        }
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

    /// The key files that this keyring may read.
    pub fn files(&self) -> Vec<PathBuf> {
        let paths = self.sources.iter().filter_map(|source| match &**source {
            Source::File(path) | Source::DefaultFile(path) => Some(path.clone()),
            Source::Passphrase(_) => None,
        });
        paths.collect()
    }

    /// A key for a config file that has none.
    pub fn new_config_key(&self) -> Result<ConfigKey> {
        self.new_key(None).map(ConfigKey)
    }

    /// The key that a config file carries.
    pub fn open_config_key(&self, wrapped: &str) -> Result<ConfigKey> {
        self.unwrap(wrapped).map(ConfigKey).map_err(|why| why.explain("the config file"))
    }

    pub(crate) fn for_location(self, location: &Location) -> Self {
        Self { local: location.is_local(), ..self }
    }

    /// Fails if there is nothing to wrap a key with, and none may be generated.
    pub(crate) fn require(&self) -> Result<()> {
        match &**self.first()? {
            Source::File(path) => source::read_key_file(path, Some(&self.project_dir)).map(drop),
            Source::Passphrase(_) | Source::DefaultFile(_) => Ok(()),
        }
    }

    /// A fresh data key. It is wrapped by whatever opened `like`, so that a stray variable never
    /// changes what a stack is encrypted with.
    pub(crate) fn new_key(&self, like: Option<&DataKey>) -> Result<DataKey> {
        let source = match like {
            Some(like) if !self.rotating => &like.source,
            _ => self.first()?,
        };
        let (label, wrapper) = match &**source {
            Source::Passphrase(passphrase) => {
                let (salt, wrapper) = passphrase.derive(None)?;
                (format!("{BY_PASSPHRASE}:{}", hex::encode(salt)), wrapper)
            }
            Source::File(path) => {
                (BY_FILE.into(), source::read_key_file(path, Some(&self.project_dir))?)
            }
            Source::DefaultFile(path) => {
                if self.local && !path.exists() {
                    source::generate_key_file(path)?;
                }
                (BY_FILE.into(), source::read_key_file(path, None)?)
            }
        };
        let key = Zeroizing::new(random::<32>()?);
        let wrapped = format!("v{VERSION}:{label}:{}", wrapper.seal_text(&*key)?);
        Ok(DataKey { cipher: Cipher::new(&key), wrapped, source: source.clone() })
    }

    pub(crate) fn unwrap(&self, wrapped: &str) -> Result<DataKey, ReadError> {
        let (salt, sealed) = parse_wrapped(wrapped)?;
        let mut tried = None;
        for source in &self.sources {
            let (wrapper, name) = match (&**source, salt) {
                (Source::Passphrase(passphrase), Some(_)) => {
                    (passphrase.derive(salt).map(|derived| derived.1), "passphrase".into())
                }
                (Source::File(path), None) => (
                    source::read_key_file(path, Some(&self.project_dir)),
                    format!("key in {}", path.display()),
                ),
                (Source::DefaultFile(path), None) if path.exists() => {
                    (source::read_key_file(path, None), format!("key in {}", path.display()))
                }
                _ => continue,
            };
            let key = wrapper.map_err(ReadError::Key)?.open_text(sealed).map(Zeroizing::new);
            if let Some(key) = key.as_ref().and_then(|key| key.as_array()) {
                let (cipher, wrapped) = (Cipher::new(key), wrapped.into());
                return Ok(DataKey { cipher, wrapped, source: source.clone() });
            }
            tried.get_or_insert(name);
        }
        let (needed, variable) = match salt {
            Some(_) => ("passphrase", "ISOFORM_PASSPHRASE"),
            None => ("key file", "ISOFORM_KEY_FILE"),
        };
        let message = match tried {
            Some(name) => format!("wrong {name}"),
            None => format!("it is encrypted with a {needed}, and {variable} is not set"),
        };
        let help = format!("set {variable} to the {needed} that it was encrypted with");
        Err(ReadError::Key(Diagnostic::error(message).with_help(help)))
    }

    fn first(&self) -> Result<&Arc<Source>> {
        let usable = self.sources.first().filter(|source| match &***source {
            // On a runner, that file is gone with the job even if an earlier command made it.
            Source::DefaultFile(path) => self.local || (!self.ci && path.exists()),
            Source::Passphrase(_) | Source::File(_) => true,
        });
        usable.ok_or_else(|| {
            let why = if self.local {
                "there is no home directory to keep one in"
            } else {
                "none is generated for a remote backend, since it would vanish with this machine"
            };
            Diagnostic::error(format!("there is no key to encrypt secrets with\n{why}"))
                .with_help("set ISOFORM_PASSPHRASE, or ISOFORM_KEY_FILE to a file that you keep")
        })
    }
}

/// The passphrase's salt, if one wrapped the key, and the ciphertext.
fn parse_wrapped(wrapped: &str) -> Result<(Option<Salt>, &str), ReadError> {
    let parts: Vec<_> = wrapped.trim().split(':').collect();
    let version = parts.first().and_then(|part| part.strip_prefix('v')?.parse().ok());
    version.map_or(Ok(()), |found| check_version(found, VERSION))?;
    let mut salt = Salt::default();
    match (version, &parts[..]) {
        (Some(_), [_, BY_FILE, sealed]) => Ok((None, sealed)),
        (Some(_), [_, BY_PASSPHRASE, text, sealed])
            if hex::decode_to_slice(text, &mut salt).is_ok() =>
        {
            Ok((Some(salt), sealed))
        }
        _ => damaged("its key is malformed"),
    }
}

impl ConfigKey {
    /// The text to keep in the config file.
    pub fn wrapped(&self) -> &str {
        &self.0.wrapped
    }

    /// Encrypts one value, to a line of base64.
    pub fn seal(&self, plain: &[u8]) -> Result<String> {
        self.0.cipher.seal_text(plain)
    }

    /// Undoes [`Self::seal`].
    pub fn open(&self, sealed: &str) -> Result<Vec<u8>> {
        self.0.cipher.open_text(sealed.trim()).ok_or_else(|| {
            Diagnostic::error("a secret does not decrypt with the key of its config file")
                .with_help(
                    "it was edited or copied from another file: set it again with `--secret`",
                )
        })
    }
}
