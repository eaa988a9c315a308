//! Go strings hold any bytes, and charts pass binary files through them to `b64enc`. Here a byte
//! that is not UTF-8 is kept as one of the last 128 private-use characters, so that strings
//! stay `str`.

use std::borrow::Cow;

const BASE: u32 = 0x10_ff00;
/// The first byte of each such character in UTF-8.
const LEAD: u8 = 0xf4;

/// The raw byte that a character stands for, if it does.
pub fn raw_byte(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(BASE)?).ok().filter(|byte| !byte.is_ascii())
}

/// Turns any bytes into a string from which [`to_bytes`] recovers them.
pub fn from_bytes(bytes: &[u8]) -> Cow<'_, str> {
    if !bytes.contains(&LEAD)
        && let Ok(text) = std::str::from_utf8(bytes)
    {
        return text.into();
    }
    let raw = |byte: u8| char::from_u32(BASE + u32::from(byte));
    let mut out = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match raw_byte(c) {
                Some(_) => out.extend(c.encode_utf8(&mut [0; 4]).bytes().filter_map(raw)),
                None => out.push(c),
            }
        }
        out.extend(chunk.invalid().iter().copied().filter_map(raw));
    }
    out.into()
}

/// The bytes that Go would see.
pub fn to_bytes(text: &str) -> Cow<'_, [u8]> {
    if !text.as_bytes().contains(&LEAD) {
        return text.as_bytes().into();
    }
    let mut out = Vec::with_capacity(text.len());
    for c in text.chars() {
        match raw_byte(c) {
            Some(byte) => out.push(byte),
            None => out.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    out.into()
}
