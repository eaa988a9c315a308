//! Opening a wrapped key with what the user holds.

use std::sync::Arc;

use age::DecryptError;
use isoform_model::Diagnostic;
use zeroize::Zeroizing;

use super::age::decrypt;
use super::cipher::Cipher;
use super::key_pair::KeyPair;
use super::keyring::{DataKey, Keyring, Redact};
use super::recipients::{Recipients, StackKey};
use super::source::{self, BY_FILE, BY_PASSPHRASE, Salt, Source};
use crate::error::{ReadError, check_version, damaged};

/// The latest version of a wrapped key, which is apart from the state's. Version 2 is for
/// recipients, and a passphrase or key file keeps writing version 1.
const VERSION: u32 = 2;

type Result<T> = std::result::Result<T, ReadError>;
type Unwrapped = (Zeroizing<Vec<u8>>, Arc<Source>);

impl Keyring {
    pub(crate) fn unwrap(&self, wrapped: &str) -> Result<DataKey> {
        let (key, source) = match Recipients::parse(wrapped)? {
            Some(recipients) => {
                let own = self.open_stack_key(&recipients)?;
                let key = own.cipher.open_text(wrapped.trim().rsplit(':').next().unwrap_or(""));
                (Zeroizing::new(key.unwrap_or_default()), Arc::new(Source::Stack(own)))
            }
            None => self.unwrap_shared(wrapped)?,
        };
        let Some(key) = key.as_array() else { return damaged("its key is malformed") };
        Ok(DataKey { cipher: Cipher::new(key), wrapped: wrapped.into(), source })
    }

    /// None if the key does not open, and this keyring reads on without it.
    pub(crate) fn unwrap_or_redact(&self, wrapped: &str) -> Result<Option<DataKey>> {
        if self.redact == Redact::Always {
            return Ok(None);
        }
        match (self.unwrap(wrapped), self.redact) {
            (Err(ReadError::NoKey(_)), Redact::WithoutKey | Redact::UnlessOpened)
            | (Err(ReadError::Key(_)), Redact::UnlessOpened) => Ok(None),
            (result, _) => result.map(Some),
        }
    }

    /// Opens what a passphrase or key file wraps.
    fn unwrap_shared(&self, wrapped: &str) -> Result<Unwrapped> {
        let (salt, sealed) = parse_shared(wrapped)?;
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
            if let Some(key) = wrapper.map_err(ReadError::Key)?.open_text(sealed) {
                return Ok((Zeroizing::new(key), source.clone()));
            }
            tried.get_or_insert((name, !matches!(**source, Source::DefaultFile(_))));
        }
        let (needed, variable) = match salt {
            Some(_) => ("passphrase", "ISOFORM_PASSPHRASE"),
            None => ("key file", "ISOFORM_KEY_FILE"),
        };
        let message = match &tried {
            Some((name, _)) => format!("wrong {name}"),
            None => format!("it is encrypted with a {needed}, and {variable} is not set"),
        };
        let help = format!("set {variable} to the {needed} that it was encrypted with");
        let (error, was_given) = (Diagnostic::error(message).with_help(help), tried.map(|it| it.1));
        Err(if was_given == Some(true) { ReadError::Key(error) } else { ReadError::NoKey(error) })
    }

    pub(super) fn open_stack_key(&self, recipients: &Recipients) -> Result<Arc<StackKey>> {
        // Held throughout, so that a PIN is asked for once.
        let mut opened = self.opened();
        if let Some(same) = opened.iter().find(|key| key.recipients == *recipients) {
            return Ok(same.clone());
        }
        let known = opened.iter().find_map(|key| key.pair_of(recipients)).cloned();
        let pair = known.map_or_else(|| self.decrypt_stack_key(recipients), Ok)?;
        Ok(opened.push_mut(Arc::new(StackKey::open(recipients, pair)?)).clone())
    }

    fn decrypt_stack_key(&self, recipients: &Recipients) -> Result<KeyPair> {
        let (own, mut failure) = (self.identities().map_err(ReadError::Key)?, None);
        for member in recipients.members.values().filter(|member| member.identity.is_none()) {
            match decrypt(own.iter().map(|it| &**it as &dyn age::Identity), &member.key) {
                Ok(key) => return KeyPair::parse(&key),
                Err(DecryptError::NoMatchingKeys) => {}
                Err(why) => failure = Some(Diagnostic::error(why.to_string())),
            }
        }
        for member in recipients.members.values() {
            match member.identity.as_deref().map(|wrapped| self.unwrap_shared(wrapped)) {
                Some(Ok((identity, _))) => {
                    let pair = KeyPair::parse(&identity)?;
                    let key = decrypt([pair.identity()].into_iter(), &member.key);
                    return KeyPair::parse(&key.unwrap_or_default());
                }
                Some(Err(ReadError::Key(error))) => failure = failure.or(Some(error)),
                Some(Err(_)) | None => {}
            }
        }
        let message = match self.has_age_key() {
            true => "the age key that is set is not one of its recipients",
            false => "it is encrypted to recipients, and ISOFORM_AGE_KEY is not set",
        };
        let names: Vec<_> = recipients.members.keys().map(String::as_str).collect();
        let help = format!(
            "set ISOFORM_AGE_KEY or ISOFORM_AGE_KEY_FILE to the private key of one of: {}\n\
             any of them can add you, with `isoform key add NAME PUBLIC_KEY`",
            names.join(", ")
        );
        let absent = || ReadError::NoKey(Diagnostic::error(message).with_help(help));
        Err(failure.map_or_else(absent, ReadError::Key))
    }
}

/// The passphrase's salt, if one wrapped the key, and the ciphertext.
fn parse_shared(wrapped: &str) -> Result<(Option<Salt>, &str)> {
    let parts: Vec<_> = wrapped.trim().split(':').collect();
    let version = parts.first().and_then(|part| part.strip_prefix('v')?.parse().ok());
    version.map_or(Ok(()), |found| check_version(found, VERSION))?;
    let mut salt = Salt::default();
    match (version, &parts[..]) {
        (Some(1), [_, BY_FILE, sealed]) => Ok((None, sealed)),
        (Some(1), [_, BY_PASSPHRASE, text, sealed])
            if hex::decode_to_slice(text, &mut salt).is_ok() =>
        {
            Ok((Some(salt), sealed))
        }
        _ => damaged("its key is malformed"),
    }
}
