//! Removing known secrets and terminal codes from free text.
//!
//! Values carry marks, which say exactly what is secret. This is the last net, for text that has
//! none: a server's error, a provider's log.

mod escapes;
mod fragments;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use parking_lot::RwLock;

use self::escapes::layers;
pub use self::fragments::Fragments;
use crate::{MASK, Value};

/// Shorter secrets occur in ordinary text by chance, and masking them there would give them away.
const SHORTEST: usize = 4;

/// The shortest piece of a secret, such as a line of a file, that is masked on its own.
const SHORTEST_PIECE: usize = 8;

/// A secret up to this size is no file of settings, so even its short lines are worth masking.
const LONGEST_PHRASE: usize = 64;

/// The secrets that a run has met so far. Clones share them.
#[derive(Clone, Default)]
pub struct Scrubber(Arc<RwLock<Known>>);

#[derive(Clone, Default)]
struct Known {
    secrets: HashSet<Box<str>>,
    /// Their forms, by their first bytes.
    forms: HashMap<[u8; SHORTEST], BTreeSet<Box<[u8]>>>,
}

impl Scrubber {
    /// Learns a secret: as it is, line by line, in base64 and in hex, each under any escapes.
    pub fn add(&self, secret: &str) {
        let secret = secret.trim();
        if secret.len() < SHORTEST || self.0.read().secrets.contains(secret) {
            return;
        }
        let forms = forms(secret);
        let mut known = self.0.write();
        known.secrets.insert(secret.into());
        for form in forms {
            if let Some(prefix) = form.first_chunk() {
                known.forms.entry(*prefix).or_default().insert(form.into());
            }
        }
    }

    /// Learns the secret parts of a value.
    pub fn learn(&self, value: &Value) {
        value.visit_secrets(&mut |secret| self.add(secret));
    }

    /// One that knows the same secrets now, and learns apart from this one.
    #[must_use]
    pub fn fork(&self) -> Self {
        Self(Arc::new(RwLock::new(self.0.read().clone())))
    }

    /// Whether no secret is known.
    pub fn is_empty(&self) -> bool {
        self.0.read().secrets.is_empty()
    }

    /// Whether `text` holds a known secret.
    pub fn is_in(&self, text: &str) -> bool {
        !self.find(text).is_empty()
    }

    /// Where `text` holds known secrets. The places may overlap.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let (known, mut places) = (self.0.read(), Vec::new());
        for layer in layers(text).take_while(|_| !known.secrets.is_empty()) {
            for (start, prefix) in layer.bytes.array_windows::<SHORTEST>().enumerate() {
                let Some(forms) = known.forms.get(prefix) else { continue };
                // Of two forms that both match, the longer sorts last.
                let form = forms.iter().rfind(|form| layer.bytes[start..].starts_with(form));
                places.extend(form.map(|form| layer.origin(start..start + form.len())));
            }
        }
        places
    }

    /// `text` with a mask in the place of each known secret.
    pub fn scrub<'a>(&self, text: &'a str) -> Cow<'a, str> {
        masked(text, self.find(text))
    }
}

/// `text` with a mask in each of these places, and one for those that overlap.
pub fn masked(text: &str, mut places: Vec<Range<usize>>) -> Cow<'_, str> {
    if places.is_empty() {
        return Cow::Borrowed(text);
    }
    places.sort_by_key(|place| place.start);
    let (mut clean, mut copied) = (String::new(), 0);
    for place in places {
        let start = text.floor_char_boundary(place.start);
        if start >= copied {
            clean.push_str(&text[copied..start]);
            clean.push_str(MASK);
        }
        copied = copied.max(text.ceil_char_boundary(place.end));
    }
    Cow::Owned(clean + &text[copied..])
}

/// The bytes to look for, in a text or in one of its layers.
fn forms(secret: &str) -> Vec<Vec<u8>> {
    let shortest_line = if secret.len() <= LONGEST_PHRASE { SHORTEST } else { SHORTEST_PIECE };
    let lines = secret.lines().map(str::trim).filter(|line| line.len() >= shortest_line);
    let plain = [
        secret.to_owned(),
        // As an HTML form sends it, and as a parser leaves it that took its quotes for syntax.
        secret.replace(' ', "+"),
        secret.replace(['"', '\'', '\\'], ""),
    ];
    let mut forms = Vec::new();
    for text in plain.iter().map(String::as_str).chain(lines) {
        // What looks like an escape in the secret itself is undone along with the real ones.
        forms.extend(layers(text).map(|layer| layer.bytes.into_owned()));
    }
    // Python writes `é` as `\xe9`, which is its number and not its bytes.
    let narrow = |c: char| u8::try_from(c).map_or_else(|_| c.to_string().into(), |byte| vec![byte]);
    if !secret.is_ascii() {
        forms.push(secret.chars().flat_map(narrow).collect());
    }
    let pieces = embedded_base64(secret).filter(|piece| piece.len() >= SHORTEST_PIECE);
    for encoded in pieces.chain([BASE64_STANDARD_NO_PAD.encode(secret)]) {
        forms.extend([encoded.replace('+', "-").replace('/', "_"), encoded].map(Vec::from));
    }
    forms.extend([hex::encode(secret), hex::encode_upper(secret)].map(Vec::from));
    forms
}

/// The part of its base64 that a secret fixes at each of its three alignments in a longer text.
fn embedded_base64(secret: &str) -> impl Iterator<Item = String> {
    (0..3).map(|skip| {
        let rest = secret.as_bytes().get(skip..).unwrap_or_default();
        BASE64_STANDARD_NO_PAD.encode(&rest[..rest.len() - rest.len() % 3])
    })
}

/// `text` with escapes in the place of characters that could steer a terminal or reorder a line.
/// Line feeds and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t'))
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return Cow::Borrowed(text);
    }
    let mut clean = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if steers(c) { clean.extend(c.escape_default()) } else { clean.push(c) }
    }
    Cow::Owned(clean)
}

#[cfg(test)]
mod tests {
    use base64::prelude::BASE64_STANDARD;

    use super::*;

    fn knowing(secrets: &[&str]) -> Scrubber {
        let scrubber = Scrubber::default();
        secrets.iter().for_each(|secret| scrubber.add(secret));
        scrubber
    }

    #[test]
    fn overlapping_secrets_leave_no_remainder() {
        let scrubber = knowing(&["abcdef", "defghi", "abcd"]);
        assert_eq!(scrubber.scrub("é abcdefghi!"), "é [secret]!");
    }

    #[test]
    fn base64_is_found_at_every_alignment() {
        let scrubber = knowing(&["correct-horse-battery"]);
        for user in ["", "u:", "us:", "use:"] {
            let encoded = BASE64_STANDARD.encode(format!("{user}correct-horse-battery@host"));
            assert!(scrubber.scrub(&encoded).contains(MASK), "{user}");
        }
    }

    #[test]
    fn lines_and_escaped_forms_are_found() {
        let scrubber = knowing(&["first \"line\"\nsecond line\n"]);
        assert_eq!(scrubber.scrub("> second line"), "> [secret]");
        assert_eq!(scrubber.scrub(r#"got first \"line\"\nsecond line"#), "got [secret]");
    }

    #[test]
    fn a_secret_is_found_under_the_escapes_of_any_language() {
        let scrubber = knowing(&["it's \"é🔑\" <a\\n>"]);
        for form in [
            r#"it's \"\u00e9\ud83d\udd11\" <a\\n>"#,
            r#"it's \\\"\\u00E9\\uD83D\\uDD11\\\" \\u003ca\\\\n\\u003e"#,
            r#"it\'s "\xe9\U0001f511" <a\\n>"#,
            r#"it's \"\u{e9}\u{1f511}\" <a\\n>"#,
            r#"it'\''s "é🔑" <a\n>"#,
            r#"it\'s\ \"\303\251\360\237\224\221\"\ \<a\\n\>"#,
            r#"it''s "é🔑" <a\n>"#,
            r"it&#39;s &quot;é&#x1f511;&quot; &lt;a\n&gt;",
            "it%27s%20%22%C3%A9%F0%9F%94%91%22%20%3Ca%5Cn%3E",
            "it%27s+%22%c3%a9%f0%9f%94%91%22+%3Ca%5Cn%3E",
            "its é🔑 <an>",
            "697427732022c3a9f09f949122203c615c6e3e",
        ] {
            assert_eq!(scrubber.scrub(&format!("ü\\t({form})")), "ü\\t([secret])", "{form}");
        }
    }

    #[test]
    fn a_secret_number_is_learned() {
        let scrubber = Scrubber::default();
        scrubber.learn(&Value::from(73_914).secret());
        assert_eq!(scrubber.scrub("no port 73914"), "no port [secret]");
    }

    #[test]
    fn tiny_secrets_do_not_shred_text() {
        assert_eq!(knowing(&["1"]).scrub("1 of 1 ready"), "1 of 1 ready");
    }

    #[test]
    fn terminal_codes_become_text() {
        assert_eq!(printable("a\x1b[2J\rb\r\n"), "a\\u{1b}[2J\\rb\n");
    }
}
