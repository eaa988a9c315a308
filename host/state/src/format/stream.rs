//! Journals and snapshots. Both are a header and then lists of changes, written and read a piece
//! at a time. In a journal each list is an entry; a snapshot ends with an empty one.

use isoform_model::state::{Change, State};
use serde::{Deserialize, Serialize};

use super::{Format, JOURNAL, SNAPSHOT, checked, read_line, write_line};
use crate::error::{ReadError, Result, damaged};
use crate::keys::{DataKey, Keyring};

/// Zeros that stand where a power cut kept part of a write from reaching the disk.
const HOLE: [u8; 32] = [0; 32];

#[derive(Serialize, Deserialize)]
struct Header {
    key: String,
    /// A snapshot's serial, or that of the state which a journal continues.
    serial: u64,
}

pub(crate) struct Encoder {
    key: DataKey,
    next: u64,
    /// What has been encoded and not yet taken away.
    pub bytes: Vec<u8>,
}

impl Encoder {
    pub(crate) fn new(format: Format, key: &DataKey, serial: u64) -> Result<Self> {
        let mut bytes = format.title().into_bytes();
        write_line(&mut bytes, 0, &Header { key: key.wrapped.clone(), serial })?;
        Ok(Self { key: key.clone(), next: 1, bytes })
    }

    pub(crate) fn push(&mut self, mut changes: Vec<Change>) -> Result<()> {
        self.key.cipher.seal_values(changes.iter_mut().flat_map(Change::values_mut))?;
        write_line(&mut self.bytes, self.next, &changes)?;
        self.next += 1;
        Ok(())
    }
}

/// The lines of a state's snapshot, made as they are asked for.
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
    } = state;
    let changes = (lineage.iter().cloned().map(Change::Begin))
        .chain(providers.iter().map(|(id, it)| Change::PutProvider(id.clone(), it.clone())))
        .chain(clusters.iter().map(|(id, it)| Change::PutCluster(id.clone(), it.clone().into())))
        .chain(records.values().cloned().map(Change::PutRecord))
        .chain(intents.iter().map(|(key, it)| Change::OpenIntent(key.clone(), it.clone())))
        .chain((!policies.is_empty()).then(|| Change::SetPolicies(policies.clone())))
        .chain([Change::SetOutputs(outputs.clone())])
        .chain([Change::DeclareOutputs(outputs_declaration.clone())]);
    Box::new(changes.map(|change| vec![change]).chain([Vec::new()]))
}

/// Reads a stream into a state.
pub(crate) struct Decoder<'a> {
    format: Format,
    keyring: &'a Keyring,
    state: &'a mut State,
    /// The start of a line whose end has not come yet.
    partial: Vec<u8>,
    titled: bool,
    key: Option<DataKey>,
    next: u64,
    ended: bool,
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(format: Format, keyring: &'a Keyring, state: &'a mut State) -> Self {
        let partial = Vec::new();
        Self { format, keyring, state, partial, titled: false, key: None, next: 0, ended: false }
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

    /// Ends the stream, and returns its key unless not even the header was written.
    pub(crate) fn finish(self) -> Result<Option<DataKey>, ReadError> {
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
        Ok(self.key)
    }

    fn line(&mut self, line: &[u8]) -> Result<(), ReadError> {
        if !self.titled {
            self.format.after_title(line).unwrap_or_else(|| damaged("its first line is wrong"))?;
            self.titled = true;
            return Ok(());
        }
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        match &self.key {
            None => self.header(&read_line(line, 0)?)?,
            Some(_) if self.ended => return damaged("something follows its end"),
            Some(key) => {
                let mut changes: Vec<Change> = read_line(line, self.next)?;
                key.cipher.open_values(changes.iter_mut().flat_map(Change::values_mut))?;
                if self.format == JOURNAL {
                    self.state.apply(changes);
                } else {
                    self.ended = changes.is_empty();
                    changes.into_iter().for_each(|change| self.state.change(change));
                }
            }
        }
        self.next += 1;
        Ok(())
    }

    fn header(&mut self, header: &Header) -> Result<(), ReadError> {
        if self.format == JOURNAL && header.serial != self.state.serial {
            return damaged(format!(
                "it continues from change {}, but what is stored before it ends at change {}",
                header.serial, self.state.serial
            ));
        }
        self.key = Some(self.keyring.unwrap(&header.key)?);
        self.state.serial = header.serial;
        Ok(())
    }
}
