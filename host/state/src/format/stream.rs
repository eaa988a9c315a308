//! Journals and snapshots. Both are a header and then lists of changes, written and read a piece
//! at a time. In a journal each list is an entry; a snapshot ends with an empty one, and
//! keeps its large lists in packs.

use bytes::Bytes;
use isoform_model::Diagnostic;
use isoform_model::state::{Change, State};
use serde::{Deserialize, Serialize};

use super::pack::{Packs, SealedPack, Span, Spans, Split};
use super::revision::Run;
use super::{
    Format, JOURNAL, SNAPSHOT, cannot_encode, checked, json_of, parse, read_line, write_line,
};
use crate::error::{ReadError, Result, damaged};
use crate::keys::cipher::redact;
use crate::keys::pack_key::PackKey;
use crate::keys::{DataKey, Keyring};
use crate::touched::Writes;

/// Zeros that stand where a power cut kept part of a write from reaching the disk.
const HOLE: [u8; 32] = [0; 32];

/// A snapshot's line of this many bytes goes into packs.
const LARGE: usize = 16 << 10;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    key: String,
    /// A snapshot's serial, or that of the state which a journal continues.
    serial: u64,
    /// In a snapshot: the key of its packs, encrypted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pack_key: Option<String>,
    /// In a journal that has entries: whose they are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    run: Option<Run>,
}

/// What stands in a snapshot in the place of a large line.
#[derive(Serialize, Deserialize)]
struct PackedLine {
    /// Its [`Spans`], encrypted, since they show which secrets are equal.
    packed: String,
    /// The public ones again, for a reader without the key. None in format 3.
    #[serde(default)]
    public: Option<Vec<Span>>,
    /// What it holds, for people, should its packs be lost.
    #[serde(default)]
    name: Option<String>,
}

impl Header {
    fn new(key: &DataKey, serial: u64) -> Self {
        Self { key: key.wrapped.clone(), serial, pack_key: None, run: None }
    }
}

/// The title and the header of a run's journal.
pub(crate) fn journal_start(key: &DataKey, serial: u64, run: Run) -> Result<Bytes> {
    JOURNAL.encode(&Header { run: Some(run), ..Header::new(key, serial) })
}

/// What the start of a journal says of its run; none if no whole entry follows. It takes no key.
pub(crate) fn run_of(journal: &[u8]) -> Option<Run> {
    let lines = JOURNAL.after_title(journal)?.ok()?.split_inclusive(|byte| *byte == b'\n');
    let mut lines = lines.filter_map(|line| line.strip_suffix(b"\n"));
    let header: Header = read_line(lines.next()?, 0).ok()?;
    json_of(lines.next()?, 1).ok().map(|_| header.run.unwrap_or_else(Run::unknown))
}

pub(crate) struct Encoder {
    key: DataKey,
    next: u64,
    /// What has been encoded and not yet taken away.
    pub bytes: Vec<u8>,
}

impl Encoder {
    pub(crate) fn new(format: Format, key: &DataKey, serial: u64) -> Result<Self> {
        let bytes = format.encode(&Header::new(key, serial))?.into();
        Ok(Self { bytes, ..Self::after_header(key) })
    }

    pub(crate) fn for_snapshot(key: &DataKey, serial: u64, pack_key: &PackKey) -> Result<Self> {
        let pack_key = Some(pack_key.seal(&key.cipher)?);
        let bytes = SNAPSHOT.encode(&Header { pack_key, ..Header::new(key, serial) })?.into();
        Ok(Self { bytes, ..Self::after_header(key) })
    }

    /// One for the lines that follow a [`journal_start`].
    pub(crate) fn after_header(key: &DataKey) -> Self {
        Self { key: key.clone(), next: 1, bytes: Vec::new() }
    }

    pub(crate) fn push(&mut self, mut changes: Vec<Change>) -> Result<()> {
        self.key.cipher.seal_values(changes.iter_mut().flat_map(Change::values_mut))?;
        self.push_line(&changes)
    }

    /// Hands back a line that belongs in packs, with its name.
    pub(crate) fn push_unless_large(
        &mut self,
        changes: Vec<Change>,
    ) -> Result<Option<(Option<String>, Split)>> {
        let start = self.bytes.len();
        self.push(changes.clone())?;
        if self.bytes.len() - start < LARGE {
            return Ok(None);
        }
        self.bytes.truncate(start);
        self.next -= 1;
        Ok(Some((changes.first().and_then(name_of), Split::of(changes)?)))
    }

    pub(crate) fn push_packed(&mut self, name: Option<String>, spans: &Spans) -> Result<()> {
        let json = serde_json::to_vec(spans).map_err(cannot_encode)?;
        let (packed, public) = (self.key.cipher.seal_text(&json)?, Some(spans.public.clone()));
        self.push_line(&PackedLine { packed, public, name })
    }

    pub(crate) fn end_snapshot(&mut self) -> Result<()> {
        self.push(Vec::new())
    }

    fn push_line(&mut self, content: &impl Serialize) -> Result<()> {
        write_line(&mut self.bytes, self.next, content)?;
        self.next += 1;
        Ok(())
    }
}

fn name_of(change: &Change) -> Option<String> {
    Some(match change {
        Change::PutRecord(record) => format!("`{}`", record.address),
        Change::OpenIntent(_, intent) => {
            format!("the create of `{}`", intent.as_create()?.0.address)
        }
        Change::PutProvider(_, provider) => format!("the provider `{}`", provider.name),
        Change::PutCluster(id, _) => format!("the cluster {id}"),
        Change::SetOutputs(_) | Change::DeclareOutputs(_) => "the stack's outputs".into(),
        Change::SetPolicies(_) => "the stack's policies".into(),
        Change::SetConfig(_) => "the stack's config".into(),
        _ => return None,
    })
}

/// The lines of a state's snapshot, made as they are asked for. Their order means nothing.
pub(crate) fn snapshot_lines(state: &State) -> Box<dyn Iterator<Item = Vec<Change>> + Send + '_> {
    // Taken apart so that a new field cannot be forgotten here.
    let State {
        lineage,
        serial: _,
        records,
        intents,
        providers,
        clusters,
        outputs,
        outputs_declaration,
        policies,
        config,
    } = state;
    let changes = (lineage.iter().cloned().map(Change::Begin))
        .chain(providers.iter().map(|(id, it)| Change::PutProvider(id.clone(), it.clone())))
        .chain(clusters.iter().map(|(id, it)| Change::PutCluster(id.clone(), it.clone().into())))
        .chain(records.values().cloned().map(Change::PutRecord))
        .chain(intents.iter().map(|(key, it)| Change::OpenIntent(key.clone(), it.clone())))
        .chain((!policies.is_empty()).then(|| Change::SetPolicies(policies.clone())))
        .chain((!config.is_empty()).then(|| Change::SetConfig(config.clone().into())))
        .chain([Change::SetOutputs(outputs.clone())])
        .chain([Change::DeclareOutputs(outputs_declaration.clone())]);
    Box::new(changes.map(|change| vec![change]))
}

/// What a stream holds besides its changes.
#[derive(Default)]
pub(crate) struct Decoded {
    /// Its wrapped key. None if not even the header was written.
    pub wrapped: Option<String>,
    /// That key, unless the keyring reads on without it.
    pub key: Option<DataKey>,
    /// A snapshot's packs.
    pub packs: Packs,
    /// The name of each line that was skipped, and why.
    pub skipped: Vec<String>,
    /// The run of a journal, and the writes that it announced.
    pub run: Option<Run>,
    pub writes: Writes,
}

/// Reads a stream into a state.
pub(crate) struct Decoder<'a> {
    format: Format,
    keyring: &'a Keyring,
    state: &'a mut State,
    /// The start of a line whose end has not come yet.
    partial: Vec<u8>,
    titled: bool,
    decoded: Decoded,
    next: u64,
    ended: bool,
    is_salvaging: bool,
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(format: Format, keyring: &'a Keyring, state: &'a mut State) -> Self {
        let (partial, decoded) = Default::default();
        Self {
            format,
            keyring,
            state,
            partial,
            titled: false,
            decoded,
            next: 0,
            ended: false,
            is_salvaging: false,
        }
    }

    /// Starts with packs that are open already.
    pub(crate) fn with_packs(mut self, packs: Packs) -> Self {
        self.decoded.packs = packs;
        self
    }

    /// Skips the lines whose packs cannot be read.
    pub(crate) fn salvaging(self) -> Self {
        Self { is_salvaging: true, ..self }
    }

    /// A pack must be added before the line that refers to it is fed.
    pub(crate) fn add_pack(&mut self, pack: SealedPack) {
        self.decoded.packs.add(pack);
    }

    pub(crate) fn feed(&mut self, bytes: &[u8]) -> Result<(), ReadError> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.partial.ends_with(b"\n") {
                return damaged(format!("entry {} is partly zeros", self.next));
            }
            let mut line = std::mem::take(&mut self.partial);
            line.extend_from_slice(piece);
            if line.ends_with(b"\n") {
                match self.line(&line) {
                    Ok(()) => line.clear(),
                    // Kept as unfinished, which is in order only if nothing follows.
                    Err(ReadError::Damaged(_)) if line.windows(HOLE.len()).any(|w| w == HOLE) => {}
                    Err(error) => return Err(error),
                }
            }
            self.partial = line;
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<Decoded, ReadError> {
        if self.format == SNAPSHOT && !(self.ended && self.partial.is_empty()) {
            return damaged("it is cut short");
        }
        // A torn entry was never confirmed, so nothing relies on it. But a whole entry with
        // something else in the place of its line feed is not torn.
        if matches!(&self.partial[..], [line @ .., last] if *last != 0 && checked(line).is_some()) {
            return damaged(format!("entry {} does not end where it should", self.next));
        }
        if !self.titled
            && !self.format.is_torn_title(&self.partial)
            && !self.partial.starts_with(&HOLE)
        {
            return damaged("it does not start like a journal");
        }
        Ok(self.decoded)
    }

    fn line(&mut self, line: &[u8]) -> Result<(), ReadError> {
        if !self.titled {
            self.format.after_title(line).unwrap_or_else(|| damaged("its first line is wrong"))?;
            self.titled = true;
            return Ok(());
        }
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        match &self.decoded.wrapped {
            None => self.header(read_line(line, 0)?)?,
            Some(_) if self.ended => return damaged("something follows its end"),
            Some(_) => match json_of(line, self.next)? {
                json if json.starts_with(b"{") => self.unpack(parse(json, self.next)?)?,
                json => {
                    let mut changes: Vec<Change> = parse(json, self.next)?;
                    let values = changes.iter_mut().flat_map(Change::values_mut);
                    match &self.decoded.key {
                        Some(key) => key.cipher.open_values(values)?,
                        None => redact(values),
                    }
                    self.take_in(changes);
                }
            },
        }
        self.next += 1;
        Ok(())
    }

    fn unpack(&mut self, PackedLine { packed, public, name }: PackedLine) -> Result<(), ReadError> {
        let (Decoded { key, packs, skipped, .. }, number) = (&mut self.decoded, self.next);
        let line = match (key.as_ref().map(|key| key.cipher.open_text(&packed)), public) {
            (Some(Some(spans)), _) => packs.line(&parse(&spans, number)?),
            (Some(None), _) => return damaged(format!("entry {number} does not decrypt")),
            (None, Some(public)) => packs.redacted_line(&public),
            (None, None) => {
                let error = Diagnostic::error("its large records are encrypted as a whole");
                let help = "use its key; after the next `up` it can be read without one";
                return Err(ReadError::NoKey(error.with_help(help)));
            }
        };
        match line {
            Err(ReadError::Damaged(why)) if self.is_salvaging => {
                skipped.push(format!("{}: {why}", name.unwrap_or(format!("entry {number}"))));
            }
            changes => self.take_in(changes?),
        }
        Ok(())
    }

    fn take_in(&mut self, changes: Vec<Change>) {
        if self.format == JOURNAL {
            self.state.apply(changes.iter().cloned());
            self.decoded.writes.note(self.state, &changes);
        } else {
            self.ended = changes.is_empty();
            changes.into_iter().for_each(|change| self.state.change(change));
        }
    }

    fn header(&mut self, header: Header) -> Result<(), ReadError> {
        if self.format == JOURNAL && header.serial != self.state.serial {
            return damaged(format!(
                "it continues from change {}, but what is stored before it ends at change {}",
                header.serial, self.state.serial
            ));
        }
        let key = self.keyring.unwrap_or_redact(&header.key)?;
        let pack_key = header.pack_key.zip(key.as_ref());
        self.decoded.packs.key = pack_key.and_then(|(it, key)| PackKey::open(&it, &key.cipher));
        (self.decoded.wrapped, self.decoded.key) = (Some(header.key), key);
        self.decoded.run = header.run;
        self.state.serial = header.serial;
        Ok(())
    }
}
