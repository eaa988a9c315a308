//! A stack's own key pair, whose private half is encrypted to each of its recipients.
//!
//! Secrets are encrypted to the stack's key and not to the recipients. So adding a person changes
//! no secret, a secret that was set on another branch opens for them too, and a hardware token is
//! touched once in a run.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use isoform_model::Diagnostic;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use super::age::{Prompt, decrypt, encrypt, is_post_quantum};
use super::cipher::{Cipher, padded};
use super::key_pair::KeyPair;
use crate::error::{ReadError, Result, damaged};

/// How a wrapped key starts if a stack's key pair wraps it.
pub(super) const PREFIX: &str = "v2:age:";

/// Who can open a stack. All of it is public.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipients {
    /// The stack's public key.
    public: String,
    pub(super) members: BTreeMap<String, Member>,
    /// A [`Sealed`], encrypted with the stack's private key.
    sealed: String,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Member {
    pub recipient: String,
    /// The stack's private key, encrypted to the recipient.
    pub key: String,
    /// A passphrase or key file stands behind a key pair of its own, whose private half this is,
    /// wrapped. Someone else can then be removed without knowing the passphrase.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Sealed {
    /// The stack's earlier private keys, for secrets that were set on a branch from before.
    retired: Vec<String>,
    /// Of the members, so that nobody is slipped in to receive the next key.
    digest: String,
}

impl Recipients {
    /// Those of a config file's or a state's wrapped key; none if it has only a passphrase.
    pub fn of(wrapped: &str) -> Result<Option<Self>> {
        Self::parse(wrapped).map_err(|why| why.explain("the list of recipients"))
    }

    pub(super) fn parse(wrapped: &str) -> Result<Option<Self>, ReadError> {
        let Some(rest) = wrapped.trim().strip_prefix(PREFIX) else { return Ok(None) };
        let json = BASE64_STANDARD.decode(rest.split(':').next().unwrap_or_default());
        let parsed = json.ok().and_then(|json| serde_json::from_slice(&json).ok());
        parsed.map_or_else(|| damaged("its key is malformed"), |it| Ok(Some(it)))
    }

    /// Each one's public key, by name. A passphrase or key file has none.
    pub fn list(&self) -> BTreeMap<String, Option<String>> {
        let shown = |it: &Member| it.identity.is_none().then(|| it.recipient.clone());
        self.members.iter().map(|(name, member)| (name.clone(), shown(member))).collect()
    }

    /// Whether both have the same key pair, so that what is encrypted for one opens for the other.
    pub fn shares_key_with(&self, other: &Self) -> bool {
        self.public == other.public
    }

    /// Encrypts one text, to a line of base64. It takes no private key.
    pub fn seal(&self, text: &str) -> Result<String> {
        let json = padded(serde_json::Value::from(text).to_string());
        encrypt(&self.public, Zeroizing::new(json).as_bytes(), &Prompt::default())
    }
}

fn digest(members: &BTreeMap<String, Member>) -> String {
    let line = |(name, it): (&String, &Member)| format!("{name:?} {:?}\n", it.recipient);
    hex::encode(Sha256::digest(members.iter().map(line).collect::<String>()))
}

/// A stack's key pair, opened.
pub(super) struct StackKey {
    pub recipients: Recipients,
    /// The recipients as a config file stores them, and as a wrapped data key starts.
    pub wrapped: String,
    pub cipher: Cipher,
    /// Its own, and then the retired ones.
    pairs: Vec<KeyPair>,
}

impl StackKey {
    /// A fresh key pair for `members`, which retires that of `before`.
    pub(super) fn generate(
        members: BTreeMap<String, Member>,
        before: Option<&Self>,
        prompt: &Prompt,
    ) -> Result<Self> {
        let retired = before.into_iter().flat_map(|before| before.pairs.iter().cloned());
        let own = KeyPair::generate(members.values().all(|it| is_post_quantum(&it.recipient)));
        let pairs = [own].into_iter().chain(retired).collect();
        let unwrapped = |(name, member)| (name, Member { key: String::new(), ..member });
        Self::new(pairs, members.into_iter().map(unwrapped).collect(), prompt)
    }

    /// The same key pair for other `members`.
    pub(super) fn given_to(
        &self,
        members: BTreeMap<String, Member>,
        prompt: &Prompt,
    ) -> Result<Self> {
        Self::new(self.pairs.clone(), members, prompt)
    }

    fn new(
        pairs: Vec<KeyPair>,
        mut members: BTreeMap<String, Member>,
        prompt: &Prompt,
    ) -> Result<Self> {
        let (own, cipher) = (&pairs[0], cipher_of(&pairs[0]));
        for member in members.values_mut().filter(|member| member.key.is_empty()) {
            member.key = encrypt(&member.recipient, own.private.as_bytes(), prompt)?;
        }
        let retired = pairs[1..].iter().map(|it| it.private.to_string()).collect();
        let sealed = Zeroizing::new(to_json(&Sealed { retired, digest: digest(&members) })?);
        let (public, sealed) = (own.public.clone(), cipher.seal_text(&sealed)?);
        let recipients = Recipients { public, members, sealed };
        Ok(Self { wrapped: wrapped(&recipients)?, recipients, cipher, pairs })
    }

    /// Opens `recipients` with the private key that one of them has decrypted.
    pub(super) fn open(recipients: &Recipients, own: KeyPair) -> Result<Self, ReadError> {
        let cipher = cipher_of(&own);
        let json = cipher.open_text(&recipients.sealed).map(Zeroizing::new);
        let sealed = json.and_then(|json| serde_json::from_slice::<Sealed>(&json).ok());
        let is_whole = |sealed: &Sealed| {
            sealed.digest == digest(&recipients.members) && own.public == recipients.public
        };
        let Some(sealed) = sealed.filter(is_whole) else {
            return damaged("its recipients were changed, and not by `isoform key`");
        };
        let retired = sealed.retired.iter().filter_map(|text| KeyPair::parse(text.as_bytes()).ok());
        let pairs = [own].into_iter().chain(retired).collect();
        let (wrapped, recipients) = (wrapped(recipients)?, recipients.clone());
        Ok(Self { recipients, wrapped, cipher, pairs })
    }

    /// The key pair of `other`, if that is this one or a retired one.
    pub(super) fn pair_of(&self, other: &Recipients) -> Option<&KeyPair> {
        self.pairs.iter().find(|it| it.public == other.public)
    }

    /// Undoes [`Recipients::seal`].
    pub(super) fn open_secret(&self, sealed: &str) -> Option<String> {
        let pairs = self.pairs.iter().map(KeyPair::identity);
        serde_json::from_slice(&decrypt(pairs, sealed).ok()?).ok()
    }
}

fn cipher_of(pair: &KeyPair) -> Cipher {
    let digest = Sha256::new().chain_update("isoform stack key\n").chain_update(&pair.private);
    Cipher::new(&Zeroizing::new(<[u8; 32]>::from(digest.finalize())))
}

fn wrapped(recipients: &Recipients) -> Result<String> {
    Ok(format!("{PREFIX}{}", BASE64_STANDARD.encode(to_json(recipients)?)))
}

fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value)
        .map_err(|why| Diagnostic::error(format!("cannot encode a key: {why}")))
}
