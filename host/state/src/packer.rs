//! Deciding where the chunks of a snapshot's large lines go: into packs that exist, or new ones.
//!
//! Texts are cut where their content says, so an edit changes only the chunks around it, even in
//! the middle of one long string.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use fastcdc::v2020::{FastCDC, Normalization};

use crate::error::Result;
use crate::format::pack::{Chunk, PackId, PackSamples, Packs, SealedPack, Span, Spans, Split};
use crate::keys::pack_key::PackKey;

/// The least, the usual and the greatest size of a chunk. An edit costs about the usual one.
const CHUNK: (usize, usize, usize) = (512, 2 << 10, 16 << 10);

/// The most content for one pack. In base64, it fits in a Secret.
const PACK_SIZE: usize = 640 << 10;

/// How many earlier packs a snapshot may use beyond those that its size calls for. What it needs
/// of any others is stored again, so that reading it takes few requests however many runs made it.
const SPARE_PACKS: usize = 8;

/// How many of a pack's chunks stand for it in the commit.
const SAMPLES: usize = 4;

/// A chunk with its digest.
type Known = (u128, Chunk);

/// The chunks of a snapshot's large lines: those of the public and the secret text of each.
pub(crate) struct Chunked(Vec<[Vec<Known>; 2]>);

/// Where the large lines of one snapshot are.
#[derive(Default)]
pub(crate) struct Packed {
    pub lines: Vec<Spans>,
    /// Every pack that they refer to.
    pub packs: Vec<PackId>,
    /// Those that are still to be stored.
    pub new: Vec<(PackSamples, Bytes)>,
}

pub(crate) struct Packer {
    pub key: PackKey,
    /// Only a pack that was read whole, or written, is shared. So a damaged one is never built on.
    known: BTreeMap<PackId, Arc<[Known]>>,
    next: PackId,
}

impl Packer {
    /// One that shares the packs that a snapshot was read with, and names new ones for `epoch`.
    pub(crate) fn new(packs: &Packs, epoch: u64) -> Result<Self> {
        let packs = if packs.has_encrypted_whole { &Packs::default() } else { packs };
        let key = packs.key.clone().map_or_else(PackKey::random, Ok)?;
        let mut packer = Self { key, known: BTreeMap::new(), next: PackId(epoch, 0) };
        packs.opened.iter().for_each(|(id, chunks)| packer.learn(*id, chunks));
        Ok(packer)
    }

    pub(crate) fn learn(&mut self, id: PackId, chunks: &[Chunk]) {
        let known = chunks.iter().map(|chunk| self.known_as(chunk.clone())).collect();
        self.known.insert(id, known);
    }

    fn known_as(&self, chunk: Chunk) -> Known {
        (self.key.digest(&chunk.bytes, chunk.is_secret), chunk)
    }

    pub(crate) fn cut(&self, lines: &[Split]) -> Chunked {
        let (least, usual, most) = CHUNK;
        let pieces = |text: &Bytes| -> Vec<Bytes> {
            let level = Normalization::Level1;
            let cuts = FastCDC::with_level_and_seed(text, least, usual, most, level, self.key.seed);
            cuts.map(|cut| text.slice(cut.offset..cut.offset + cut.length)).collect()
        };
        let lines: Vec<_> = lines.iter().map(|it| [&it.public, &it.secret].map(pieces)).collect();
        // A provider's private text may repeat a manifest that this snapshot has in the clear.
        let public: HashSet<&[u8]> = lines.iter().flat_map(|it| &it[0]).map(|it| &**it).collect();
        let known = |bytes: &Bytes| {
            self.known_as(Chunk { bytes: bytes.clone(), is_secret: !public.contains(&**bytes) })
        };
        let both =
            |texts: &[Vec<Bytes>; 2]| texts.each_ref().map(|it| it.iter().map(known).collect());
        Chunked(lines.iter().map(both).collect())
    }

    /// The packs that seem to have chunks which no known one has, as after a return to an earlier
    /// version of a chart.
    pub(crate) fn worth_reading(&self, lines: &Chunked, all: &[PackSamples]) -> Vec<PackId> {
        let known: HashSet<_> =
            self.known.values().flat_map(|it| it.iter()).map(|it| it.0).collect();
        let lacking = lines.chunks().map(|it| it.0).filter(|digest| !known.contains(digest));
        let lacking: HashSet<_> = lacking.map(sample).collect();
        let has_some = |pack: &&PackSamples| pack.1.iter().any(|sample| lacking.contains(sample));
        all.iter().filter(has_some).map(|pack| pack.0).collect()
    }

    pub(crate) fn pack(&mut self, lines: &Chunked) -> Result<Packed> {
        let (mut places, mut packed) = (HashMap::new(), Packed::default());
        packed.packs = self.share(lines, &mut places);
        let (mut open, mut size) = (Vec::new(), 0);
        for known @ (digest, chunk) in lines.chunks() {
            if places.contains_key(digest) {
                continue;
            }
            if size + chunk.bytes.len() > PACK_SIZE {
                self.close(std::mem::take(&mut open), &mut packed)?;
                size = 0;
            }
            places.insert(*digest, (self.next, open.len()));
            open.push(known.clone());
            size += chunk.bytes.len();
        }
        if !open.is_empty() {
            self.close(open, &mut packed)?;
        }
        let spans = |chunks: &[Known]| spans(chunks.iter().map(|(digest, _)| places[digest]));
        let line = |[public, secret]: &[Vec<Known>; 2]| Spans {
            public: spans(public),
            secret: spans(secret),
        };
        packed.lines = lines.0.iter().map(line).collect();
        Ok(packed)
    }

    /// Picks the known packs to use, the most useful first, and notes the places of their chunks.
    fn share(&self, lines: &Chunked, places: &mut HashMap<u128, (PackId, usize)>) -> Vec<PackId> {
        let mut wanted: HashMap<_, _> = lines.chunks().map(|it| (it.0, it.1.bytes.len())).collect();
        let most = SPARE_PACKS + wanted.values().sum::<usize>() / (PACK_SIZE / 2);
        let useful = |pack: &[Known], wanted: &HashMap<u128, usize>| {
            pack.iter().filter_map(|(digest, _)| wanted.get(digest)).sum::<usize>()
        };
        let mut candidates: Vec<_> = self.known.iter().collect();
        candidates.sort_by_cached_key(|(_, pack)| Reverse(useful(pack, &wanted)));
        let mut shared = Vec::new();
        for (id, pack) in candidates {
            // A pack stays for as long as any of it is used, so one that is mostly stale is let go.
            let size: usize = pack.iter().map(|(_, chunk)| chunk.bytes.len()).sum();
            if shared.len() == most || useful(pack, &wanted) * 4 < size {
                continue;
            }
            shared.push(*id);
            for (at, (digest, _)) in pack.iter().enumerate() {
                places.extend(wanted.remove(digest).map(|_| (*digest, (*id, at))));
            }
        }
        shared
    }

    fn close(&mut self, pack: Vec<Known>, into: &mut Packed) -> Result<()> {
        let (id, apart) = (self.next, pack.len().div_ceil(SAMPLES));
        let samples = pack.iter().skip(apart / 2).step_by(apart).map(|it| sample(it.0)).collect();
        let chunks: Vec<_> = pack.iter().map(|(_, chunk)| chunk.clone()).collect();
        into.new.push((PackSamples(id, samples), SealedPack::encode(id, &chunks, &self.key)?));
        into.packs.push(id);
        self.known.insert(id, pack.into());
        self.next.1 += 1;
        Ok(())
    }
}

impl Chunked {
    fn chunks(&self) -> impl Iterator<Item = &Known> {
        self.0.iter().flatten().flatten()
    }
}

/// Enough of a digest for a guess. A wrong guess costs one request.
fn sample(digest: u128) -> u32 {
    digest as u32
}

fn spans(places: impl Iterator<Item = (PackId, usize)>) -> Vec<Span> {
    let mut spans = Vec::new();
    for (id, at) in places {
        match spans.last_mut() {
            Some(Span(last, first, count)) if *last == id && *first + *count == at => *count += 1,
            _ => spans.push(Span(id, at, 1)),
        }
    }
    spans
}
