//! What wraps a data key: a passphrase, a key file, or a stack's key pair.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, io};

use argon2::{Algorithm, Argon2, Params, Version};
use isoform_model::Diagnostic;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use super::cipher::{Cipher, random};
use super::recipients::StackKey;
use crate::error::Result;
use crate::files;

pub(super) type Salt = [u8; 16];

pub(super) const BY_PASSPHRASE: &str = "argon2id";
pub(super) const BY_FILE: &str = "keyfile";

/// 19 MiB and two passes. They are part of the format: other costs need another label.
const MEMORY_KIB: u32 = 19 * 1024;
const PASSES: u32 = 2;

/// A key file is not stretched, so it must not hold a password.
const SHORTEST_KEY: usize = 32;

pub(super) enum Source {
    Passphrase(Passphrase),
    /// A file that the user named.
    File(PathBuf),
    /// The file in the user's settings, which need not exist.
    DefaultFile(PathBuf),
    /// The key pair of a stack that has recipients.
    Stack(Arc<StackKey>),
}

impl Source {
    pub(super) fn stack_key(&self) -> Option<&Arc<StackKey>> {
        if let Self::Stack(key) = self { Some(key) } else { None }
    }
}

pub(super) struct Passphrase {
    text: Zeroizing<String>,
    /// New keys are wrapped with the salt that was met first. That is the config file's, if there
    /// is one, so a stack soon has a single salt and a run needs one derivation.
    derived: Mutex<Vec<(Salt, Cipher)>>,
}

impl Passphrase {
    pub(super) fn new(text: &str) -> Self {
        Self { text: Zeroizing::new(text.into()), derived: Mutex::default() }
    }

    /// The key for `salt`, or for a salt of its own choice.
    pub(super) fn derive(&self, salt: Option<Salt>) -> Result<(Salt, Cipher)> {
        let mut derived = self.derived.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = derived.iter().find(|(own, _)| salt.is_none_or(|salt| salt == *own)) {
            return Ok(known.clone());
        }
        let salt = salt.map_or_else(random, Ok)?;
        let mut key = Zeroizing::new([0; 32]);
        Params::new(MEMORY_KIB, PASSES, 1, None)
            .map(|params| Argon2::new(Algorithm::Argon2id, Version::V0x13, params))
            .and_then(|argon2| argon2.hash_password_into(self.text.as_bytes(), &salt, &mut *key))
            .map_err(|error| Diagnostic::error(format!("cannot derive a key: {error}")))?;
        Ok(derived.push_mut((salt, Cipher::new(&key))).clone())
    }
}

pub(super) fn read_key_file(path: &Path, project_dir: Option<&Path>) -> Result<Cipher> {
    let shown = path.display();
    let content = fs::read(path).map(Zeroizing::new).map_err(|error| {
        Diagnostic::error(format!("cannot read the key file {shown}: {error}"))
            .with_help("to make a new key: `openssl rand -hex 32 > FILE`")
    })?;
    let real = |path: &Path| path.canonicalize().ok();
    if real(path).zip(project_dir.and_then(real)).is_some_and(|(key, dir)| key.starts_with(dir)) {
        return Err(Diagnostic::mistake(format!("the key file {shown} is inside the project"))
            .with_help("move it elsewhere, so that it cannot be committed beside the secrets"));
    }
    if content.trim_ascii().len() < SHORTEST_KEY {
        let message = format!("the key file {shown} holds fewer than {SHORTEST_KEY} bytes");
        return Err(Diagnostic::error(message).with_help(
            "fill it with `openssl rand -hex 32`, or put a passphrase in ISOFORM_PASSPHRASE",
        ));
    }
    let key = Zeroizing::new(<[u8; 32]>::from(Sha256::digest(content.trim_ascii())));
    Ok(Cipher::new(&key))
}

/// Makes a key file unless there is one. Of several runs that try at once, all use the first's.
pub(super) fn generate_key_file(path: &Path) -> Result<()> {
    let key = Zeroizing::new(hex::encode(random::<32>()?) + "\n");
    let draft = path.with_extension(hex::encode(random::<8>()?));
    let made = files::make_parent(path)
        .and_then(|()| files::write_new(&draft, key.as_bytes()))
        .and_then(|()| match fs::hard_link(&draft, path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            linked => linked,
        })
        .and_then(|()| files::sync_parent(path));
    let _ = fs::remove_file(&draft);
    made.map_err(|error| {
        Diagnostic::error(format!("cannot make the key file {}: {error}", path.display()))
            .with_help("set ISOFORM_PASSPHRASE or ISOFORM_KEY_FILE")
    })
}
