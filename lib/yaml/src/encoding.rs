//! From the bytes that editors save to the text that the scanner expects.

use std::borrow::Cow;

use crate::error::{Error, Stage};

/// Decodes UTF-8, or UTF-16 if a byte-order mark says so.
// `encoding_rs` would add 160 KB to the Kubernetes provider, which has about 10 KB to spare.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    let utf8 = match bytes {
        [0xff, 0xfe, rest @ ..] => return utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => return utf16(rest, u16::from_be_bytes),
        [0, _, ..] | [_, 0, ..] => {
            return Err(error_after("", "this seems to be UTF-16 without a byte-order mark"));
        }
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => rest,
    };
    std::str::from_utf8(utf8).map(Cow::Borrowed).map_err(|_| {
        let good = utf8.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        error_after(good, "the text is not valid UTF-8")
    })
}

fn error_after(decoded: &str, message: &str) -> Error {
    Error::at(decoded, decoded.len(), Stage::Content, message)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Cow<'static, str>, Error> {
    let (pairs, odd) = bytes.as_chunks::<2>();
    let invalid = |decoded: &str| error_after(decoded, "the text is not valid UTF-16");
    let mut text = String::new();
    for c in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(c.map_err(|_| invalid(&text))?);
    }
    if odd.is_empty() { Ok(text.into()) } else { Err(invalid(&text)) }
}

/// Rejects control characters and turns every line ending into `\n`.
pub(crate) fn normalise(text: &str) -> Result<Cow<'_, str>, Error> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    if text.bytes().all(|b| matches!(b, b' '..=b'~' | b'\n' | b'\t')) {
        return Ok(Cow::Borrowed(text));
    }
    let text = text.replace("\r\n", "\n").replace(['\r', '\u{85}'], "\n");
    let banned =
        |c: char| c.is_control() && c != '\n' && c != '\t' || matches!(c, '\u{fffe}' | '\u{ffff}');
    match text.find(banned) {
        Some(at) => Err(Error::at(&text, at, Stage::Content, "control characters are not allowed")),
        None => Ok(Cow::Owned(text)),
    }
}
