//! A key pair that Isoform makes itself.

use std::sync::Arc;

use age::secrecy::{ExposeSecret, SecretString};
use age::{pq, x25519};
use zeroize::Zeroizing;

use crate::error::{ReadError, damaged};

#[derive(Clone)]
pub(super) struct KeyPair {
    pub public: String,
    /// As `age-keygen` prints it.
    pub private: Zeroizing<String>,
    identity: Arc<dyn age::Identity + Send + Sync>,
}

impl KeyPair {
    /// A post-quantum key adds 2 KB to each secret, and helps only if no classic one leads to it.
    pub(super) fn generate(post_quantum: bool) -> Self {
        #[expect(deprecated, reason = "most recipients are classic keys")]
        match post_quantum {
            true => Self::post_quantum(pq::Identity::generate()),
            false => Self::classic(x25519::Identity::generate()),
        }
    }

    pub(super) fn parse(private: &[u8]) -> Result<Self, ReadError> {
        let text = str::from_utf8(private).unwrap_or_default();
        let pair =
            text.parse().map(Self::classic).or_else(|_| text.parse().map(Self::post_quantum));
        pair.or_else(|_| damaged("its key is malformed"))
    }

    pub(super) fn identity(&self) -> &dyn age::Identity {
        &*self.identity
    }

    fn classic(own: x25519::Identity) -> Self {
        Self::new(own.to_public().to_string(), &own.to_string(), Arc::new(own))
    }

    fn post_quantum(own: pq::Identity) -> Self {
        Self::new(own.to_public().to_string(), &own.to_string(), Arc::new(own))
    }

    fn new(
        public: String,
        private: &SecretString,
        identity: Arc<dyn age::Identity + Send + Sync>,
    ) -> Self {
        Self { public, private: Zeroizing::new(private.expose_secret().into()), identity }
    }
}
