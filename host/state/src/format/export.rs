//! A state as one JSON document, for people and their tools.

use std::io::Write;

use isoform_model::Diagnostic;
use isoform_model::state::State;
use serde::{Deserialize, Serialize};

use super::pack::SealedPack;
use super::stream::Decoder;
use super::{Format, PACK, SNAPSHOT, VERSION};
use crate::error::{ReadError, Result, check_version, damaged};
use crate::keys::{DataKey, Keyring};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    isoform_state: u32,
    /// Absent if the secrets are in the clear.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    state: State,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    isoform_state: u32,
}

pub(crate) fn write(mut state: State, key: Option<&DataKey>, mut out: impl Write) -> Result<()> {
    if let Some(key) = key {
        key.cipher.seal_values(state.values_mut())?;
    }
    let key = key.map(|key| key.wrapped.clone());
    serde_json::to_writer_pretty(&mut out, &Document { isoform_state: VERSION, key, state })
        .map_err(Into::into)
        .and_then(|()| out.write_all(b"\n"))
        .and_then(|()| out.flush())
        .map_err(|error| Diagnostic::error(format!("cannot write the state: {error}")))
}

/// Reads a document, or the parts of a snapshot joined together, after any packs that it needs.
/// Also names the lines of a snapshot that are left out, since their packs cannot be read.
pub(crate) fn read(bytes: &[u8], keyring: &Keyring) -> Result<(State, Vec<String>), ReadError> {
    if !bytes.trim_ascii_start().starts_with(b"{")
        && let Some(start) = titles(SNAPSHOT, bytes).next()
    {
        return read_snapshot(&bytes[..start], &bytes[start..], keyring);
    }
    let Version { isoform_state } = parse(bytes)?;
    check_version(isoform_state, VERSION)?;
    let Document { key, mut state, .. } = parse(bytes)?;
    if let Some(key) = key {
        keyring.unwrap(&key)?.cipher.open_values(state.values_mut())?;
    }
    Ok((state, Vec::new()))
}

fn read_snapshot(
    packs: &[u8],
    snapshot: &[u8],
    keyring: &Keyring,
) -> Result<(State, Vec<String>), ReadError> {
    let mut state = State::default();
    let mut decoder = Decoder::new(SNAPSHOT, keyring, &mut state).salvaging();
    let ends = titles(PACK, packs).skip(1).chain([packs.len()]);
    for (start, end) in titles(PACK, packs).zip(ends) {
        // What follows its two lines is what is left of a pack that has lost its title.
        let lines = packs[start..end].split_inclusive(|byte| *byte == b'\n').take(2);
        let pack = &packs[start..start + lines.map(<[u8]>::len).sum::<usize>()];
        // The snapshot may not need one that is damaged, and names it if it does.
        SealedPack::decode(pack).into_iter().for_each(|pack| decoder.add_pack(pack));
    }
    decoder.feed(snapshot)?;
    let skipped = decoder.finish()?.skipped;
    if !skipped.is_empty() {
        let State { intents, records, .. } = &mut state;
        intents.retain(|key, intent| intent.as_create().is_some() || records.contains_key(key));
    }
    Ok((state, skipped))
}

/// Where files of this kind start. After a file that is cut short, that is in the middle of a line.
fn titles(format: Format, bytes: &[u8]) -> impl Iterator<Item = usize> {
    let title = format!("{} ", format.name);
    (0..bytes.len()).filter(move |at| bytes[*at..].starts_with(title.as_bytes()))
}

fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, ReadError> {
    serde_json::from_slice(bytes)
        .or_else(|error| damaged(format!("it is not what `isoform state export` writes: {error}")))
}
