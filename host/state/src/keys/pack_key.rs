//! The key of a stack's packs.

use std::sync::Arc;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use zeroize::Zeroizing;

use super::cipher::{Cipher, random};
use crate::error::Result;

/// The key of the cipher, that of the digests, and the seed.
const LENGTH: usize = 32 + 64 + 8;

/// Encrypts the secrets in packs, and keys all that is computed from their content. Each snapshot carries it
/// under its own data key and hands it on to the next, until the user's key is rotated.
#[derive(Clone)]
pub(crate) struct PackKey {
    pub cipher: Cipher,
    /// Makes the places where a text is cut into chunks differ from stack to stack.
    pub seed: u64,
    mac: Hmac<Sha256>,
    bytes: Arc<Zeroizing<[u8; LENGTH]>>,
}

impl PackKey {
    pub(crate) fn random() -> Result<Self> {
        Ok(Self::new(Zeroizing::new(random()?)))
    }

    fn new(bytes: Zeroizing<[u8; LENGTH]>) -> Self {
        Self {
            cipher: Cipher::new(&part(&*bytes, 0)),
            mac: Hmac::new(&part::<64>(&*bytes, 32).into()),
            seed: u64::from_le_bytes(part(&*bytes, 96)),
            bytes: Arc::new(bytes),
        }
    }

    pub(crate) fn seal(&self, with: &Cipher) -> Result<String> {
        with.seal_text(&**self.bytes)
    }

    /// Undoes [`Self::seal`].
    pub(crate) fn open(sealed: &str, with: &Cipher) -> Option<Self> {
        let bytes = Zeroizing::new(with.open_text(sealed)?);
        Some(Self::new(Zeroizing::new(*bytes.as_array()?)))
    }

    /// What tells one chunk from another, and tells nothing to whoever lacks this key. A chunk
    /// that was secret and is public, or the reverse, must not keep its place.
    pub(crate) fn digest(&self, chunk: &[u8], is_secret: bool) -> u128 {
        let mac = self.mac.clone().chain_update([u8::from(is_secret)]).chain_update(chunk);
        u128::from_le_bytes(part(&mac.finalize().into_bytes(), 0))
    }
}

fn part<const N: usize>(bytes: &[u8], start: usize) -> [u8; N] {
    std::array::from_fn(|at| bytes[start + at])
}
