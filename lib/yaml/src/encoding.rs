//! From the bytes that editors save to the text that the scanner expects.

use std::borrow::Cow;

use crate::error::{Error, Stage};

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=0x7f, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=0x7f, ..] => utf16(bytes, u16::from_be_bytes),
        _ => {
            let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
            std::str::from_utf8(bytes).map(Cow::Borrowed).map_err(|_| {
                let good = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
                Error::at(good, good.len(), Stage::Content, "the text is not valid UTF-8")
            })
        }
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Cow<'static, str>, Error> {
    let (pairs, odd) = bytes.as_chunks::<2>();
    let mut text = String::with_capacity(pairs.len());
    let bad =
        |text: &str| Error::at(text, text.len(), Stage::Content, "the text is not valid UTF-16");
    for c in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(c.map_err(|_| bad(&text))?);
    }
    if odd.is_empty() { Ok(Cow::Owned(text)) } else { Err(bad(&text)) }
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
