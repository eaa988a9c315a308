//! A state as one JSON document, for people and their tools.

use std::io::Write;

use isoform_model::Diagnostic;
use isoform_model::state::State;
use serde::{Deserialize, Serialize};

use super::pack::SealedPack;
use super::stream::Decoder;
use super::{PACK, SNAPSHOT, VERSION};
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
pub(crate) fn read(bytes: &[u8], keyring: &Keyring) -> Result<State, ReadError> {
    if [SNAPSHOT, PACK].iter().any(|format| bytes.starts_with(format.name.as_bytes())) {
        return read_snapshot(bytes, keyring);
    }
    let Version { isoform_state } = parse(bytes)?;
    check_version(isoform_state, VERSION)?;
    let Document { key, mut state, .. } = parse(bytes)?;
    if let Some(key) = key {
        keyring.unwrap(&key)?.cipher.open_values(state.values_mut())?;
    }
    Ok(state)
}

fn read_snapshot(mut bytes: &[u8], keyring: &Keyring) -> Result<State, ReadError> {
    let mut state = State::default();
    let mut decoder = Decoder::new(SNAPSHOT, keyring, &mut state);
    while bytes.starts_with(PACK.name.as_bytes()) {
        let lines = bytes.split_inclusive(|byte| *byte == b'\n');
        let pack;
        (pack, bytes) = bytes.split_at(lines.take(2).map(<[u8]>::len).sum());
        // The snapshot may not need one that is damaged, and names it if it does.
        SealedPack::decode(pack).into_iter().for_each(|pack| decoder.add_pack(pack));
    }
    decoder.feed(bytes)?;
    decoder.finish()?;
    Ok(state)
}

fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, ReadError> {
    serde_json::from_slice(bytes)
        .or_else(|error| damaged(format!("it is not what `isoform state export` writes: {error}")))
}
