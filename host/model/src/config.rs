//! What a state knows of its stack's config.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Value;

/// The config of a state. In a program, what the state is to have once that is deployed in full.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConfigRecord {
    /// The settings of the last deployment that succeeded and left nothing out.
    pub deployed: BTreeMap<String, Setting>,
    /// The keys to which a later run has given another value. That run failed, left something out,
    /// or is under way, so resources may have either value.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unfinished: BTreeSet<String>,
    /// The keys that the last runs took from `--config`. A state lists none that it remembers.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub overridden: BTreeSet<String>,
    /// They count only for keys with `remember: true`. Other values from `--config` are here too,
    /// so that adding `remember` to a declaration keeps the value that is deployed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub remembered: RememberedValues,
}

/// Remembered values, by key.
pub type RememberedValues = BTreeMap<String, Remembered>;

/// The value of one config key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Setting {
    /// Marked if it is secret.
    pub value: Value,
    /// Where it came from.
    pub source: Source,
    /// For a secret of the config file, the SHA-256 of its ciphertext, in hex. The ciphertext has a
    /// random nonce, so this shows that the secret was set anew, and nothing about its value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ciphertext_digest: Option<String>,
    /// Those of the ciphertexts that the same value had before a change of keys.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub former_digests: Vec<String>,
}

impl Setting {
    fn has(&self, ciphertext: &str) -> bool {
        let digest = digest_of_ciphertext(ciphertext);
        self.ciphertext_digest.iter().chain(&self.former_digests).any(|own| *own == digest)
    }
}

/// Where a setting comes from, in the order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    /// `--config`, for one run.
    Flag,
    /// The state, or a `--config` that the state is to remember.
    Remembered,
    /// The stack's config file.
    File,
    /// The config file that all stacks share.
    Shared,
    /// An environment variable.
    Env,
    /// The declaration.
    Default,
}

impl Source {
    /// Its name in a sentence.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Flag => "--config",
            Self::Remembered => "the remembered value",
            Self::File => "the stack's config file",
            Self::Shared => "the shared config file",
            Self::Env => "the environment",
            Self::Default => "the default",
        }
    }
}

/// A value that holds until another is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remembered {
    /// The value.
    pub value: Value,
    /// The value of the stack's config file that it took the place of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overrules: Option<Value>,
}

impl Remembered {
    /// Whether it holds while the stack's config file has this value. A value that is new in the
    /// file was given later, and wins.
    pub fn holds(&self, in_file: Option<&Value>) -> bool {
        in_file.is_none_or(|now| self.overrules.as_ref().is_some_and(|then| then.same_data(now)))
    }
}

impl ConfigRecord {
    /// Whether nothing is recorded.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The deployed value of `key`.
    pub fn value(&self, key: &str) -> Option<&Value> {
        self.deployed.get(key).map(|setting| &setting.value)
    }

    /// Whether the secret `key` is deployed, everywhere, from this ciphertext of a config file.
    pub fn has_ciphertext(&self, key: &str, ciphertext: &str) -> bool {
        self.deployed.get(key).is_some_and(|it| it.has(ciphertext))
            && !self.unfinished.contains(key)
    }

    /// Notes that a `new` ciphertext of `key` has the same value as the `old` one. Other checkouts
    /// still have that, and so does this one if the run is cut short.
    pub fn resealed(&mut self, key: &str, old: &str, new: &str) {
        if let Some(setting) = self.deployed.get_mut(key).filter(|setting| setting.has(old)) {
            let former = setting.ciphertext_digest.replace(digest_of_ciphertext(new));
            setting.former_digests.extend(former);
        }
    }

    /// Every value in it, with its key.
    pub fn values_mut(&mut self) -> impl Iterator<Item = (&str, &mut Value)> {
        let remembered = self.remembered.iter_mut().flat_map(|(key, it)| {
            it.overrules.iter_mut().chain([&mut it.value]).map(|value| (key.as_str(), value))
        });
        self.deployed.iter_mut().map(|(key, it)| (key.as_str(), &mut it.value)).chain(remembered)
    }

    /// Marks as secret what is secret under the same key in `model`.
    pub fn conceal_like(&mut self, model: &Self) {
        for (key, value) in self.values_mut() {
            model.value(key).into_iter().for_each(|model| value.conceal_like(model));
        }
    }
}

/// See [`Setting::ciphertext_digest`].
pub fn digest_of_ciphertext(ciphertext: &str) -> String {
    hex::encode(Sha256::digest(ciphertext))
}
