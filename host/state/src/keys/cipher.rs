//! XChaCha20-Poly1305 with random nonces, and secret values encrypted with it one by one.
//!
//! The `age` crate cannot stand in here: it reads and writes only its own envelope, with a header
//! for each message, while stored keys and values are bare XChaCha20.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chacha20poly1305::aead::{Aead, KeyInit};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use isoform_model::{Diagnostic, Value};

use crate::error::{ReadError, Result, damaged};

const NONCE: usize = 24;

/// Secrets are padded to a multiple of this, or `true` could be told from `false` by its length.
const BLOCK: usize = 16;

/// JSON is read up to a depth of 128, and the stored form wraps a value in a few levels.
const DEEP: usize = 110;
const TOO_DEEP: usize = 128;

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| Diagnostic::error(format!("cannot get random bytes: {error}")))?;
    Ok(bytes)
}

/// JSON with spaces after it, which every reader skips.
pub(super) fn padded(mut json: String) -> String {
    json.extend(std::iter::repeat_n(' ', json.len().next_multiple_of(BLOCK) - json.len()));
    json
}

#[derive(Clone)]
pub(crate) struct Cipher(XChaCha20Poly1305);

impl Cipher {
    pub(super) fn new(key: &[u8; 32]) -> Self {
        Self(XChaCha20Poly1305::new(key.into()))
    }

    /// The nonce and then the ciphertext, in base64.
    pub(crate) fn seal_text(&self, plain: &[u8]) -> Result<String> {
        let nonce = random::<NONCE>()?;
        let sealed = self.0.encrypt(&XNonce::from(nonce), plain);
        let sealed = sealed.map_err(|_| Diagnostic::error("a value is too large to encrypt"))?;
        Ok(BASE64_STANDARD.encode([&nonce[..], &sealed].concat()))
    }

    pub(crate) fn open_text(&self, sealed: &str) -> Option<Vec<u8>> {
        let sealed = BASE64_STANDARD.decode(sealed).ok()?;
        let (nonce, rest) = sealed.split_first_chunk::<NONCE>()?;
        self.0.decrypt(&XNonce::from(*nonce), rest).ok()
    }

    /// Turns each secret part into a secret string that holds its encrypted JSON.
    pub(crate) fn seal_values<'a>(
        &self,
        values: impl Iterator<Item = &'a mut Value>,
    ) -> Result<()> {
        hide_secrets(values, |json| self.seal_text(json.as_bytes()))
    }

    /// Undoes [`Self::seal_values`].
    pub(crate) fn open_values<'a>(
        &self,
        values: impl Iterator<Item = &'a mut Value>,
    ) -> Result<(), ReadError> {
        restore_secrets(values, |sealed| {
            Value::from_json_text(&String::from_utf8(self.open_text(sealed)?).ok()?).ok()
        })
    }
}

/// Turns each secret part into a secret string that holds what `hide` makes of its JSON.
pub(crate) fn hide_secrets<'a>(
    values: impl Iterator<Item = &'a mut Value>,
    mut hide: impl FnMut(String) -> Result<String>,
) -> Result<()> {
    let mut result = Ok(());
    for value in values {
        match depth(value) {
            0..DEEP => {}
            // As a secret it is stored as text, where its depth does no harm.
            DEEP..TOO_DEEP => *value = std::mem::take(value).secret(),
            _ => return Err(Diagnostic::error("a value is nested too deeply to be stored")),
        }
        value.replace_secrets(&mut |plain| {
            let hidden = hide(padded(plain.to_json_text()));
            Value::from(hidden.map_err(|error| result = Err(error)).unwrap_or_default()).secret()
        });
    }
    result
}

/// Undoes [`hide_secrets`].
pub(crate) fn restore_secrets<'a>(
    values: impl Iterator<Item = &'a mut Value>,
    restore: impl Fn(&str) -> Option<Value>,
) -> Result<(), ReadError> {
    let mut intact = true;
    for value in values {
        value.replace_secrets(&mut |hidden| {
            let plain = hidden.as_str().and_then(&restore);
            intact &= plain.is_some();
            plain.unwrap_or_default().secret()
        });
    }
    if intact { Ok(()) } else { damaged("a secret does not decrypt") }
}

/// What is left of [`Cipher::open_values`] without the key.
pub(crate) fn redact<'a>(values: impl Iterator<Item = &'a mut Value>) {
    values.for_each(|value| value.replace_secrets(&mut |_| Value::redacted()));
}

fn depth(value: &Value) -> usize {
    match value.unwrapped() {
        Value::List(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Map(map) => 1 + map.iter().map(|(_, item)| depth(item)).max().unwrap_or(0),
        _ => 0,
    }
}
