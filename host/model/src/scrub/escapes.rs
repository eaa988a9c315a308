//! Undoing the escapes of JSON, YAML, C, shells, URLs and HTML, without knowing which of them a text uses.

use std::borrow::Cow;
use std::ops::Range;

/// How many layers of escapes are undone, as in a shell's trace inside JSON inside a URL.
const LAYERS: usize = 3;

const WORDS: [(&str, char); 20] = [
    (r"'\''", '\''),
    (r#"'"'"'"#, '\''),
    ("''", '\''),
    (r"\a", '\x07'),
    (r"\b", '\x08'),
    (r"\t", '\t'),
    (r"\n", '\n'),
    (r"\v", '\x0b'),
    (r"\f", '\x0c'),
    (r"\r", '\r'),
    (r"\e", '\x1b'),
    (r"\N", '\u{85}'),
    (r"\_", '\u{a0}'),
    (r"\L", '\u{2028}'),
    (r"\P", '\u{2029}'),
    ("&quot;", '"'),
    ("&apos;", '\''),
    ("&amp;", '&'),
    ("&lt;", '<'),
    ("&gt;", '>'),
];

/// A text with some layers of escapes undone.
pub(super) struct Layer<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// Where each byte, and the end, lies in the text. Empty for the text itself.
    origins: Vec<usize>,
}

/// The text itself, and then what each round of unescaping makes of it.
pub(super) fn layers(text: &str) -> impl Iterator<Item = Layer<'_>> {
    let first = Layer { bytes: text.as_bytes().into(), origins: Vec::new() };
    std::iter::successors(Some(first), Layer::unescaped).take(1 + LAYERS)
}

impl Layer<'_> {
    /// The part of the text that these bytes come from.
    pub fn origin(&self, range: Range<usize>) -> Range<usize> {
        self.origin_of(range.start)..self.origin_of(range.end)
    }

    fn origin_of(&self, at: usize) -> usize {
        self.origins.get(at).copied().unwrap_or(at)
    }

    /// None if there is no escape left.
    fn unescaped(&self) -> Option<Self> {
        let source = &*self.bytes;
        (0..source.len()).find_map(|at| escape(&source[at..]))?;
        let (mut bytes, mut origins, mut at) = (Vec::new(), Vec::new(), 0);
        while at < source.len() {
            let (length, meaning) = escape(&source[at..]).unwrap_or((1, Unit::Byte(source[at])));
            match meaning {
                Unit::Byte(byte) => bytes.push(byte),
                Unit::Char(c) => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            }
            origins.resize(bytes.len(), self.origin_of(at));
            at += length;
        }
        origins.push(self.origin_of(at));
        Some(Self { bytes: bytes.into(), origins })
    }
}

enum Unit {
    Byte(u8),
    Char(char),
}

/// The length and meaning of the escape that `text` starts with.
fn escape(text: &[u8]) -> Option<(usize, Unit)> {
    if !matches!(text.first()?, b'\\' | b'\'' | b'&' | b'%') {
        return None;
    }
    if let Some((word, c)) = WORDS.iter().find(|(word, _)| text.starts_with(word.as_bytes())) {
        return Some((word.len(), Unit::Char(*c)));
    }
    let number = |digits: Range<usize>, radix| {
        u32::from_str_radix(str::from_utf8(text.get(digits)?).ok()?, radix).ok()
    };
    let byte = |digits: Range<usize>, radix| {
        Some((digits.end, Unit::Byte(number(digits, radix)?.try_into().ok()?)))
    };
    let character = |length, code| Some((length, Unit::Char(char::from_u32(code)?)));
    let closed = |start, closer, radix| {
        let end = text.iter().take(12).position(|byte| *byte == closer)?;
        character(end + 1, number(start..end, radix)?)
    };
    match text {
        [b'%', ..] => byte(1..3, 16),
        [b'&', b'#', b'x' | b'X', ..] => closed(3, b';', 16),
        [b'&', b'#', ..] => closed(2, b';', 10),
        [b'\\', b'x', ..] => byte(2..4, 16),
        [b'\\', b'0'..=b'3', ..] => byte(1..4, 8),
        [b'\\', b'u', b'{', ..] => closed(3, b'}', 16),
        [b'\\', b'u', _, _, _, _, b'\\', b'u', ..]
            if char::from_u32(number(2..6, 16)?).is_none() =>
        {
            let pair = [number(2..6, 16)?, number(8..12, 16)?].map(|unit| unit as u16);
            Some((12, Unit::Char(char::decode_utf16(pair).next()?.ok()?)))
        }
        [b'\\', b'u', ..] => character(6, number(2..6, 16)?),
        [b'\\', b'U', ..] => character(10, number(2..10, 16)?),
        [b'\\', quoted, ..] if quoted.is_ascii_punctuation() || *quoted == b' ' => {
            Some((2, Unit::Byte(*quoted)))
        }
        _ => None,
    }
}
