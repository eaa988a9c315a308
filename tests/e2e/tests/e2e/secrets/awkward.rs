//! Secrets that are hard to mask, and the forms in which a leak of one would show.

use base64::prelude::BASE64_STANDARD_NO_PAD;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

use super::*;

const LETTERS: &str = "bcdfghjkmnpqrstvwxzBCDFGHJKLMNPQRSTVWXZ";

pub struct Secret {
    /// What is awkward about it, which is also its key in the config.
    pub name: &'static str,
    pub text: String,
}

/// One secret of each kind. The same seed gives the same ones.
pub fn secrets(seed: u64) -> Vec<Secret> {
    let mut random = Random(seed);
    let quotes =
        ["\"", "'", "\\", "\\n", "`", "$", "{{", "%41", "&", "<", ": ", " #", "\\\"", "''"];
    let kinds = [
        ("quotes", random.words(&quotes)),
        ("lines", random.words(&["\n", "\r\n", "\n\n", "\n  ", "\t"]) + "\n"),
        ("unicode", random.words(&["é", "ß", "€", "密", "🔑", "\u{a0}", "\u{2028}"])),
        // With only letters, so short a text would turn up in ciphertext by chance.
        ("short", random.text(LETTERS, 2) + &random.text("\"'\\~é&", 1) + &random.text(LETTERS, 1)),
        ("digits", random.text("123456789", 12)),
    ];
    kinds.map(|(name, text)| Secret { name, text }).into()
}

impl Secret {
    /// Each form, with its name. One word of a secret is a leak, however the rest was escaped.
    pub fn forms(&self) -> Vec<(&'static str, String)> {
        let text = &self.text;
        let words = text.split(|c| !LETTERS.contains(c)).filter(|word| word.len() >= 6);
        let mut forms: Vec<_> =
            words.map(|word| ("a part", word[word.len() - 6..].into())).collect();
        let json = |text: &str| json!(text).to_string().trim_matches('"').to_owned();
        let escape = |c: char| match c.is_ascii_alphanumeric() {
            true => c.to_string(),
            false => format!("\\u{:04x}", u32::from(c)),
        };
        forms.extend([
            ("the text", text.clone()),
            ("JSON", json(text)),
            ("JSON in JSON", json(&json(text))),
            ("\\u escapes", text.chars().map(escape).collect()),
            ("a shell's quotes", text.replace('\'', r"'\''")),
            ("YAML's quotes", text.replace('\'', "''")),
            ("percent-encoding", utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()),
            ("base64", BASE64_STANDARD_NO_PAD.encode(text)),
            ("hex", hex::encode(text)),
            ("upper-case hex", hex::encode_upper(text)),
            ("upper case", text.to_ascii_uppercase()),
            ("its digest", hex::encode(&Sha256::digest(text)[..8])),
        ]);
        let shifted = (0..3).filter_map(|skip| text.as_bytes().get(skip..skip + 9));
        forms.extend(shifted.map(|bytes| ("part of base64", BASE64_STANDARD_NO_PAD.encode(bytes))));
        forms
    }
}

impl Random {
    fn text(&mut self, alphabet: &str, length: usize) -> String {
        let alphabet: Vec<char> = alphabet.chars().collect();
        (0..length).map(|_| alphabet[self.below(alphabet.len())]).collect()
    }

    /// Four words, with one of the `separators` between each two.
    fn words(&mut self, separators: &[&str]) -> String {
        let mut text = self.text(LETTERS, 6);
        for _ in 0..3 {
            text += separators[self.below(separators.len())];
            text += &self.text(LETTERS, 6);
        }
        text
    }
}
