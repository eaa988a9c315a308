//! Removing known secrets and terminal codes from free text.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, PoisonError, RwLock};

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use crate::Value;

/// What stands in the place of a secret.
pub const MASK: &str = "[secret]";

/// Shorter secrets occur in ordinary text by chance, and masking them there would give them away.
const SHORTEST: usize = 4;

/// The shortest line of a secret, or piece of its base64, that is masked on its own.
const SHORTEST_PIECE: usize = 8;

type ByPrefix = HashMap<[u8; SHORTEST], BTreeSet<Box<str>>>;

/// The secrets that a run has met so far. Clones share them.
#[derive(Clone, Default)]
pub struct Scrubber(Arc<RwLock<ByPrefix>>);

impl Scrubber {
    /// Learns a secret: as it is, line by line, escaped for JSON, and in base64.
    pub fn add(&self, secret: &str) {
        let secret = secret.trim();
        if secret.len() < SHORTEST {
            return;
        }
        let quoted = serde_json::Value::from(secret).to_string();
        let whole = [secret, &quoted[1..quoted.len() - 1], &BASE64_STANDARD_NO_PAD.encode(secret)]
            .map(str::to_owned);
        let lines = secret.lines().map(|line| line.trim().to_owned());
        let pieces = lines.chain(embedded_base64(secret)).filter(|p| p.len() >= SHORTEST_PIECE);
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        for form in whole.into_iter().chain(pieces) {
            if let Some(prefix) = form.as_bytes().first_chunk() {
                known.entry(*prefix).or_default().insert(form.into());
            }
        }
    }

    /// Learns the strings in the secret parts of a value.
    pub fn learn(&self, value: &Value) {
        value.visit_strings(&mut |text, secret| {
            if secret {
                self.add(text);
            }
        });
    }

    /// Whether no secret is known.
    pub fn is_empty(&self) -> bool {
        self.0.read().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    /// `text` with a mask in the place of each known secret.
    pub fn scrub<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let mut clean = String::new();
        let mut copied = 0;
        for (start, _) in text.char_indices() {
            let rest = &text[start..];
            let forms = rest.as_bytes().first_chunk().and_then(|prefix| known.get(prefix));
            // Of two forms that both match, the longer sorts last.
            let form = forms.and_then(|forms| forms.iter().rfind(|f| rest.starts_with(&***f)));
            let Some(form) = form else { continue };
            if start >= copied {
                clean.push_str(&text[copied..start]);
                clean.push_str(MASK);
            }
            copied = copied.max(start + form.len());
        }
        if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(clean + &text[copied..]) }
    }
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
    fn tiny_secrets_do_not_shred_text() {
        assert_eq!(knowing(&["1"]).scrub("1 of 1 ready"), "1 of 1 ready");
    }

    #[test]
    fn terminal_codes_become_text() {
        assert_eq!(printable("a\x1b[2J\rb\r\n"), "a\\u{1b}[2J\\rb\n");
    }
}
