//! The randomness of one run, and the digests that are keyed by it.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use hmac::{Hmac, KeyInit, Mac};
use isoform_model::state::Lineage;
use isoform_model::{Address, Diagnostic, REDACTED, Value};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

/// All that makes two plans of one program differ. A plan keeps it, so that it can be made again.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Seeds {
    pub(crate) owner: Arc<str>,
    pub(crate) time: u64,
    salt: String,
    run: String,
}

impl Seeds {
    pub(crate) fn new(lineage: Option<&Lineage>) -> Result<Self, Diagnostic> {
        let (owner, salt) = match lineage {
            Some(Lineage { id, salt }) => (id.clone(), salt.as_str().unwrap_or_default().into()),
            None => (random::<10>()?.into(), random::<32>()?),
        };
        let time = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
        Ok(Self { owner, time, salt, run: random::<32>()? })
    }

    /// Seeds that give each resource the same one in every run. Digests stay keyed.
    pub(crate) fn repeatable(self) -> Self {
        Self { run: String::new(), ..self }
    }

    pub(crate) fn lineage(&self) -> Lineage {
        Lineage { id: self.owner.clone(), salt: Value::from(self.salt.as_str()).secret() }
    }

    /// The seed of one resource in this run.
    pub(crate) fn seed(&self, address: &Address) -> String {
        keyed(&self.run, [address.as_str()])
    }

    /// A digest that is the same in every run, and tells nothing of the secrets in it. Without the
    /// stack's key it is a stand-in, like the salt.
    pub(crate) fn digest<'a>(&self, parts: impl IntoIterator<Item = &'a str>) -> String {
        if self.salt == REDACTED {
            return REDACTED.into();
        }
        keyed(&self.salt, parts)[..32].to_owned()
    }

    /// The same of parts in any order, or none if one of them is unknown.
    pub(crate) fn digest_of_set<'a>(
        &self,
        parts: impl Iterator<Item = &'a Option<String>>,
    ) -> Option<String> {
        let mut parts: Vec<&str> = parts.map(Option::as_deref).collect::<Option<_>>()?;
        parts.sort_unstable();
        Some(self.digest(parts))
    }
}

/// A public name drawn from a secret seed.
pub(crate) fn token(seed: &str, purpose: &str) -> String {
    keyed(seed, [purpose])[..20].to_owned()
}

fn keyed<'a>(key: &str, parts: impl IntoIterator<Item = &'a str>) -> String {
    #[expect(clippy::expect_used, reason = "HMAC takes a key of any length")]
    let mut mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("any key will do");
    for part in parts {
        mac.update(&(part.len() as u64).to_le_bytes());
        mac.update(part.as_bytes());
    }
    hex::encode(mac.finalize().into_bytes())
}

fn random<const BYTES: usize>() -> Result<String, Diagnostic> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|error| Diagnostic::error(format!("the system gives no randomness: {error}")))?;
    Ok(hex::encode(bytes))
}
