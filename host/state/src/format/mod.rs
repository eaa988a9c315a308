//! The stored formats. Each starts with a title such as `isoform-journal 1`, and goes on in lines
//! of the form `CRC32 NUMBER JSON`.

pub(crate) mod closing;
pub(crate) mod export;
pub(crate) mod stream;

use std::io::Write;

use isoform_model::Diagnostic;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Result, Unreadable, damaged};

/// Raise it whenever an older Isoform would misread, or drop, part of what this one writes.
pub(crate) const VERSION: u32 = 1;

pub(crate) const JOURNAL: &str = "isoform-journal";
pub(crate) const SNAPSHOT: &str = "isoform-snapshot";
pub(crate) const CLOSING: &str = "isoform-closing";
pub(crate) const PLAN: &str = "isoform-plan";

/// The checksum in hexadecimal, and a space.
const PREFIX: usize = 9;

pub(crate) fn title(kind: &str) -> String {
    format!("{kind} {VERSION}\n")
}

/// What follows the title, or none if the bytes are not of this kind.
pub(crate) fn after_title<'a>(kind: &str, bytes: &'a [u8]) -> Option<Result<&'a [u8], Unreadable>> {
    let rest = bytes.strip_prefix(kind.as_bytes())?.strip_prefix(b" ")?;
    let end = rest.iter().position(|byte| *byte == b'\n')?;
    match str::from_utf8(&rest[..end]).ok()?.trim_end().parse().ok()? {
        0 => None,
        version if version > VERSION => Some(Err(Unreadable::Newer(version))),
        _ => Some(Ok(&rest[end + 1..])),
    }
}

fn write_line(out: &mut Vec<u8>, number: u64, content: &impl Serialize) -> Result<()> {
    let start = out.len();
    let written = write!(out, "00000000 {number} ")
        .and_then(|()| Ok(serde_json::to_writer(&mut *out, content)?));
    if let Err(error) = written {
        out.truncate(start);
        return Err(Diagnostic::error(format!("cannot encode the state: {error}")));
    }
    let checksum = checksum(&out[start + PREFIX..]);
    out[start..start + PREFIX].copy_from_slice(checksum.as_bytes());
    out.push(b'\n');
    Ok(())
}

/// Reads a line without its line feed.
fn read_line<T: DeserializeOwned>(line: &[u8], number: u64) -> Result<T, Unreadable> {
    let Some(body) = checked(line) else {
        return damaged(format!("entry {number} does not match its checksum"));
    };
    let Some(json) = body.strip_prefix(format!("{number} ").as_bytes()) else {
        return damaged(format!("entry {number} is missing or out of order"));
    };
    serde_json::from_slice(json).or_else(|error| damaged(format!("entry {number}: {error}")))
}

fn checked(line: &[u8]) -> Option<&[u8]> {
    let (prefix, body) = line.split_at_checked(PREFIX)?;
    (prefix == checksum(body).as_bytes()).then_some(body)
}

fn checksum(body: &[u8]) -> String {
    format!("{:08x} ", crc32fast::hash(body))
}
