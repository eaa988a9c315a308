//! The stored formats. Each starts with a title such as `isoform-journal 4`, and goes on in lines
//! of the form `CRC32 NUMBER JSON`.

pub(crate) mod commit;
pub(crate) mod export;
pub(crate) mod failure;
pub(crate) mod guards;
pub(crate) mod log;
pub(crate) mod pack;
mod plan;
pub(crate) mod revision;
pub(crate) mod stream;

use std::fmt::Display;
use std::io::Write;

use bytes::Bytes;
use isoform_model::Diagnostic;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{ReadError, Result, check_version, damaged};

/// Raise it whenever an older Isoform would misread, or drop, part of what this one writes.
///
/// Version 2 adds to a record its declared inputs, `occupies` and secret ids. Version 3 adds the
/// log, packs, and the run in a journal's header. Version 4 adds recipients, the deployed config and
/// the freeze, and encrypts only the secrets of a pack. All are optional, so earlier versions are
/// read as they are, and one stack may hold objects of several versions.
const VERSION: u32 = 4;

pub(crate) const JOURNAL: Format = Format { name: "isoform-journal", version: VERSION };
pub(crate) const SNAPSHOT: Format = Format { name: "isoform-snapshot", version: VERSION };
const PACK: Format = Format { name: "isoform-pack", version: VERSION };
const PAGE: Format = Format { name: "isoform-log", version: VERSION };
const COMMIT: Format = Format { name: "isoform-closing", version: VERSION };
/// A seal holds no data, so `state unlock` need not shut an older Isoform out of the stack.
const SEAL: Format = Format { version: 1, ..COMMIT };
const PLAN: Format = Format { name: "isoform-plan", version: 1 };

/// The checksum in hexadecimal, and a space.
const PREFIX: usize = 9;

/// A kind of file, with the version that is written. Earlier versions are read too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Format {
    name: &'static str,
    version: u32,
}

impl Format {
    fn title(self) -> String {
        format!("{} {}\n", self.name, self.version)
    }

    /// What follows the title, or none if the bytes are not of this kind.
    fn after_title(self, bytes: &[u8]) -> Option<Result<&[u8], ReadError>> {
        let rest = bytes.strip_prefix(self.name.as_bytes())?.strip_prefix(b" ")?;
        let end = rest.iter().position(|byte| *byte == b'\n')?;
        let found = str::from_utf8(&rest[..end]).ok()?.trim_end().parse().ok()?;
        (found > 0).then(|| check_version(found, self.version).map(|()| &rest[end + 1..]))
    }

    /// A file of this kind that has one line.
    fn encode(self, content: &impl Serialize) -> Result<Bytes> {
        let mut bytes = self.title().into_bytes();
        write_line(&mut bytes, 0, content)?;
        Ok(bytes.into())
    }

    /// Undoes [`Self::encode`]; none if the bytes are not of this kind.
    fn decode<T: DeserializeOwned>(self, bytes: &[u8]) -> Option<Result<T, ReadError>> {
        Some(self.after_title(bytes)?.and_then(|line| read_line(line.trim_ascii_end(), 0)))
    }

    /// Whether `bytes` are the start of the title of any version that is read.
    fn is_torn_title(self, bytes: &[u8]) -> bool {
        (1..=self.version)
            .any(|version| Self { version, ..self }.title().as_bytes().starts_with(bytes))
    }
}

fn write_line(out: &mut Vec<u8>, number: u64, content: &impl Serialize) -> Result<()> {
    let start = out.len();
    let written = write!(out, "00000000 {number} ")
        .and_then(|()| Ok(serde_json::to_writer(&mut *out, content)?));
    if let Err(error) = written {
        out.truncate(start);
        return Err(cannot_encode(error));
    }
    let checksum = checksum(&out[start + PREFIX..]);
    out[start..start + PREFIX].copy_from_slice(checksum.as_bytes());
    out.push(b'\n');
    Ok(())
}

fn cannot_encode(error: impl Display) -> Diagnostic {
    Diagnostic::error(format!("cannot encode the state: {error}"))
}

/// Reads a line without its line feed.
fn read_line<T: DeserializeOwned>(line: &[u8], number: u64) -> Result<T, ReadError> {
    parse(json_of(line, number)?, number)
}

fn json_of(line: &[u8], number: u64) -> Result<&[u8], ReadError> {
    let Some(body) = checked(line) else {
        return damaged(format!("entry {number} does not match its checksum"));
    };
    let json = body.strip_prefix(format!("{number} ").as_bytes());
    json.map_or_else(|| damaged(format!("entry {number} is missing or out of order")), Ok)
}

fn parse<T: DeserializeOwned>(json: &[u8], number: u64) -> Result<T, ReadError> {
    serde_json::from_slice(json).or_else(|error| damaged(format!("entry {number}: {error}")))
}

fn checked(line: &[u8]) -> Option<&[u8]> {
    let (prefix, body) = line.split_at_checked(PREFIX)?;
    (prefix == checksum(body).as_bytes()).then_some(body)
}

fn checksum(body: &[u8]) -> String {
    format!("{:08x} ", crc32fast::hash(body))
}
