//! Packs, which hold the large lines of snapshots so that snapshots can share them.
//!
//! A large line is [`Split`] into two texts, each of which is cut into chunks. A pack is a list of
//! chunks, of which the secret ones are encrypted together. In the snapshot, [`Spans`] stand in the place of the line.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};
use isoform_model::Value;
use isoform_model::state::Change;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{PACK, cannot_encode};
use crate::error::{ReadError, Result, damaged};
use crate::keys::cipher::{hide_secrets, redact, restore_secrets};
use crate::keys::pack_key::PackKey;

const MISMATCH: &str = "its packs do not hold what it refers to";

/// The epoch that wrote a pack, and its number there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct PackId(pub u64, pub u64);

/// The ends of the keyed digests of a few of a pack's chunks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PackSamples(pub PackId, pub Vec<u32>);

/// Consecutive chunks: their pack, the first one's place in it, and how many they are.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Span(pub PackId, pub usize, pub usize);

/// Where the two texts of a [`Split`] are.
#[derive(Serialize, Deserialize)]
pub(crate) struct Spans {
    pub public: Vec<Span>,
    pub secret: Vec<Span>,
}

/// A line with its secrets apart. Unlike the line as it is stored in a journal, neither text holds
/// anything random, so they stay the same for as long as the line does.
pub(crate) struct Split {
    /// The line's JSON, with a number in the place of each secret.
    pub public: Bytes,
    /// The JSON of the secrets, one a line.
    pub secret: Bytes,
}

impl Split {
    pub(crate) fn of(mut changes: Vec<Change>) -> Result<Self> {
        let mut secrets = Vec::new();
        hide_secrets(changes.iter_mut().flat_map(Change::values_mut), |json| {
            secrets.push(json);
            Ok((secrets.len() - 1).to_string())
        })?;
        let public = serde_json::to_vec(&changes).map_err(cannot_encode)?;
        Ok(Self { public: public.into(), secret: secrets.join("\n").into() })
    }

    fn join(&self) -> Option<Vec<Change>> {
        let mut changes: Vec<Change> = serde_json::from_slice(&self.public).ok()?;
        let secrets: Vec<_> = str::from_utf8(&self.secret).ok()?.split('\n').collect();
        let secret = |at: &str| Value::from_json_text(secrets.get(at.parse::<usize>().ok()?)?).ok();
        restore_secrets(changes.iter_mut().flat_map(Change::values_mut), secret).ok()?;
        Some(changes)
    }
}

#[derive(Clone)]
pub(crate) struct Chunk {
    pub bytes: Bytes,
    /// Secrets are not compressed, since the size of the result would tell of them.
    pub is_secret: bool,
}

/// A pack as it is stored.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SealedPack {
    id: PackId,
    /// A deflate stream in base64. It has a line that lists the length of each public chunk, with
    /// null for a secret one, and then the public chunks. None in format 3.
    #[serde(default)]
    public: Option<String>,
    /// Encrypted: a line that lists the lengths of the secret chunks, and then those. In format 3:
    /// a deflate stream of the length and kind of each chunk and of the public ones, and then the
    /// secret ones.
    sealed: String,
}

impl SealedPack {
    pub(crate) fn encode(id: PackId, chunks: &[Chunk], key: &PackKey) -> Result<Bytes> {
        let of_kind = |is_secret| chunks.iter().filter(move |chunk| chunk.is_secret == is_secret);
        let lengths = chunks.iter().map(|it| (!it.is_secret).then_some(it.bytes.len())).collect();
        let public = listed(lengths, of_kind(false))?;
        let secret = listed(of_kind(true).map(|it| Some(it.bytes.len())).collect(), of_kind(true))?;
        let mut deflated = Vec::new();
        let mut encoder = DeflateEncoder::new(&public[..], Compression::fast());
        encoder.read_to_end(&mut deflated).map_err(cannot_encode)?;
        let public = Some(BASE64_STANDARD.encode(deflated));
        PACK.encode(&Self { id, public, sealed: key.cipher.seal_text(&secret)? })
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, ReadError> {
        PACK.decode(bytes).unwrap_or_else(|| damaged("its first line is wrong"))
    }

    /// None if it is under another key, or was tampered with. With no key, secret chunks are empty.
    pub(crate) fn open(&self, key: Option<&PackKey>) -> Option<Arc<[Chunk]>> {
        let decrypt = |key: &PackKey| key.cipher.open_text(&self.sealed).map(Bytes::from);
        let Some(public) = &self.public else { return open_format_3(&decrypt(key?)?) };
        let (mut public, _) = inflate(&BASE64_STANDARD.decode(public).ok()?.into())?;
        let mut secret = key.map_or(Some("[]\n".into()), decrypt)?;
        let mut secret_lengths = take_list::<usize>(&mut secret)?.into_iter();
        let lengths = take_list::<Option<usize>>(&mut public)?;
        let chunk = |length| match length {
            Some(length) => take_chunk(&mut public, length, false),
            None => take_chunk(&mut secret, secret_lengths.next().unwrap_or(0), true),
        };
        lengths.into_iter().map(chunk).collect()
    }
}

fn open_format_3(plain: &Bytes) -> Option<Arc<[Chunk]>> {
    let (mut public, mut secret) = inflate(plain)?;
    let list = take_list::<(usize, bool)>(&mut public)?;
    let chunk = |(length, is_secret)| {
        take_chunk(if is_secret { &mut secret } else { &mut public }, length, is_secret)
    };
    list.into_iter().map(chunk).collect()
}

/// A line of `lengths`, and then the chunks.
fn listed<'a>(lengths: Vec<Option<usize>>, of: impl Iterator<Item = &'a Chunk>) -> Result<Vec<u8>> {
    let mut text = serde_json::to_vec(&lengths).map_err(cannot_encode)?;
    text.push(b'\n');
    of.for_each(|chunk| text.extend_from_slice(&chunk.bytes));
    Ok(text)
}

/// The content of the deflate stream that `bytes` start with, and what follows that.
fn inflate(bytes: &Bytes) -> Option<(Bytes, Bytes)> {
    let (mut decoder, mut content) = (DeflateDecoder::new(&bytes[..]), Vec::new());
    decoder.read_to_end(&mut content).ok()?;
    Some((content.into(), bytes.slice_ref(decoder.into_inner())))
}

fn take_list<T: DeserializeOwned>(text: &mut Bytes) -> Option<Vec<T>> {
    serde_json::from_slice(&text.split_to(text.iter().position(|byte| *byte == b'\n')? + 1)).ok()
}

fn take_chunk(text: &mut Bytes, length: usize, is_secret: bool) -> Option<Chunk> {
    (length <= text.len()).then(|| Chunk { bytes: text.split_to(length), is_secret })
}

/// The packs that one snapshot is read with.
#[derive(Clone, Default)]
pub(crate) struct Packs {
    /// None before the snapshot's header is read, in formats 1 and 2, and without the user's key.
    pub key: Option<PackKey>,
    /// They are in format 3. No snapshot may share them, or it too would take a key to read.
    pub has_encrypted_whole: bool,
    pub opened: BTreeMap<PackId, Arc<[Chunk]>>,
    sealed: HashMap<PackId, SealedPack>,
}

impl Packs {
    /// Those of the opened ones that are `wanted`, for another snapshot to be read with.
    pub(crate) fn only(&self, wanted: &[PackId]) -> Self {
        let opened = wanted.iter().filter_map(|id| Some((*id, self.opened.get(id)?.clone())));
        Self { opened: opened.collect(), ..Self::default() }
    }

    pub(crate) fn add(&mut self, pack: SealedPack) {
        self.has_encrypted_whole |= pack.public.is_none();
        self.sealed.insert(pack.id, pack);
    }

    /// The line that `spans` stand for.
    pub(super) fn line(&mut self, spans: &Spans) -> Result<Vec<Change>, ReadError> {
        let split = Split { public: self.text(&spans.public)?, secret: self.text(&spans.secret)? };
        split.join().map_or_else(|| damaged(MISMATCH), Ok)
    }

    /// The same line with a stand-in for each secret, from the `public` ones of its spans.
    pub(super) fn redacted_line(&mut self, public: &[Span]) -> Result<Vec<Change>, ReadError> {
        let line = serde_json::from_slice(&self.text(public)?);
        let mut changes: Vec<Change> = line.or_else(|_| damaged(MISMATCH))?;
        redact(changes.iter_mut().flat_map(Change::values_mut));
        Ok(changes)
    }

    fn text(&mut self, spans: &[Span]) -> Result<Bytes, ReadError> {
        let mut text = Vec::new();
        for &Span(id, first, count) in spans {
            let opened = self.sealed.remove(&id).and_then(|pack| pack.open(self.key.as_ref()));
            self.opened.extend(opened.map(|chunks| (id, chunks)));
            let chunks = self.opened.get(&id).and_then(|pack| pack.get(first..)?.get(..count));
            let Some(chunks) = chunks else {
                let PackId(epoch, number) = id;
                return damaged(format!("pack/{epoch:06}-{number:06} is missing, or is another's"));
            };
            chunks.iter().for_each(|chunk| text.extend_from_slice(&chunk.bytes));
        }
        Ok(text.into())
    }
}
