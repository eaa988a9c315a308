//! Packs, which hold the large lines of snapshots so that snapshots can share them.
//!
//! A large line is [`Split`] into two texts, each of which is cut into chunks. A pack is a list of
//! chunks, encrypted as a whole. In the snapshot, [`Spans`] stand in the place of the line.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};
use std::sync::Arc;

use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder};
use isoform_model::Value;
use isoform_model::state::Change;
use serde::{Deserialize, Serialize};

use super::{PACK, cannot_encode};
use crate::error::{ReadError, Result, damaged};
use crate::keys::cipher::{hide_secrets, restore_secrets};
use crate::keys::pack_key::PackKey;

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
    /// Encrypted: a deflate stream, and then the secret chunks. The stream has a line that lists
    /// the length and kind of each chunk, and then the public chunks.
    sealed: String,
}

impl SealedPack {
    pub(crate) fn encode(id: PackId, chunks: &[Chunk], key: &PackKey) -> Result<Bytes> {
        let of_kind = |is_secret| chunks.iter().filter(move |chunk| chunk.is_secret == is_secret);
        let list: Vec<_> = chunks.iter().map(|it| (it.bytes.len(), it.is_secret)).collect();
        let mut public = serde_json::to_vec(&list).map_err(cannot_encode)?;
        public.push(b'\n');
        of_kind(false).for_each(|chunk| public.extend_from_slice(&chunk.bytes));
        let mut plain = Vec::new();
        let mut deflated = DeflateEncoder::new(&public[..], Compression::fast());
        deflated.read_to_end(&mut plain).map_err(cannot_encode)?;
        of_kind(true).for_each(|chunk| plain.extend_from_slice(&chunk.bytes));
        PACK.encode(&Self { id, sealed: key.cipher.seal_text(&plain)? })
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, ReadError> {
        PACK.decode(bytes).unwrap_or_else(|| damaged("its first line is wrong"))
    }

    /// None if it is under another key, or was tampered with.
    pub(crate) fn open(&self, key: &PackKey) -> Option<Arc<[Chunk]>> {
        let plain = Bytes::from(key.cipher.open_text(&self.sealed)?);
        let (mut inflated, mut public) = (DeflateDecoder::new(&plain[..]), Vec::new());
        io::copy(&mut inflated, &mut public).ok()?;
        let (mut secret, mut public) =
            (plain.slice_ref(inflated.into_inner()), Bytes::from(public));
        let list = public.split_to(public.iter().position(|byte| *byte == b'\n')? + 1);
        let chunk = |(length, is_secret): (usize, bool)| {
            let rest = if is_secret { &mut secret } else { &mut public };
            (length <= rest.len()).then(|| Chunk { bytes: rest.split_to(length), is_secret })
        };
        serde_json::from_slice::<Vec<_>>(&list).ok()?.into_iter().map(chunk).collect()
    }
}

/// The packs that one snapshot is read with.
#[derive(Clone, Default)]
pub(crate) struct Packs {
    /// None before the snapshot's header is read, and in formats 1 and 2.
    pub key: Option<PackKey>,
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
        self.sealed.insert(pack.id, pack);
    }

    /// The line that `spans` stand for.
    pub(super) fn line(&mut self, spans: &Spans) -> Result<Vec<Change>, ReadError> {
        let split = Split { public: self.text(&spans.public)?, secret: self.text(&spans.secret)? };
        split.join().map_or_else(|| damaged("its packs do not hold what it refers to"), Ok)
    }

    fn text(&mut self, spans: &[Span]) -> Result<Bytes, ReadError> {
        let mut text = Vec::new();
        for &Span(id, first, count) in spans {
            let sealed = self.sealed.remove(&id).zip(self.key.as_ref());
            self.opened.extend(sealed.and_then(|(pack, key)| Some((id, pack.open(key)?))));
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
