//! Showing the errors of a command that was given secrets.
//!
//! A command may print a secret in any form: quoted, reversed, hashed. No search finds them all,
//! so only words that are known to be no secret are shown.

use std::collections::BTreeSet;

use isoform_sdk::{Json, Value};

const MASK: &str = "[secret]";

/// What shells, the C library and network clients commonly say.
const COMMON: &str = "a access address already an argument authentication bad bash by cannot \
    certificate command connect connection could denied device directory does error exist exists \
    failed fatal file for forbidden found from host in invalid is left line missing name network \
    no not of on open operation option or out parameter peer permission permitted port refused \
    required reset resolve returned server set sh space such syntax the timed timeout to unable \
    unauthorized unbound unexpected unknown unreachable usage variable warning was with";

/// The most punctuation that is shown on either side of a word.
const MOST_PUNCTUATION: usize = 2;

/// The words that may be shown, in lower case.
pub struct Vocabulary(BTreeSet<String>);

impl Vocabulary {
    /// Common words of errors, and those that `inputs` hold in the clear, such as a script's own.
    pub fn of(inputs: &Value) -> Self {
        let mut clear = inputs.json.clone();
        for mark in &inputs.secret {
            clear.pointer_mut(mark).map(Json::take);
        }
        let mut vocabulary = Self(COMMON.split_whitespace().map(str::to_owned).collect());
        vocabulary.learn(&clear);
        vocabulary
    }

    fn learn(&mut self, json: &Json) {
        match json {
            Json::String(text) => self.learn_words(text),
            Json::Array(items) => items.iter().for_each(|item| self.learn(item)),
            Json::Object(entries) => entries.iter().for_each(|(key, value)| {
                self.learn_words(key);
                self.learn(value);
            }),
            _ => {}
        }
    }

    fn learn_words(&mut self, text: &str) {
        let whole = text.split_whitespace().map(|word| word.trim_matches(is_punctuation));
        self.0.extend(whole.chain(text.split(is_punctuation)).map(str::to_ascii_lowercase));
    }

    /// `line` with one mask in the place of each run of other words.
    pub fn censor(&self, line: &str) -> String {
        let shown = line.split_whitespace().map(|word| if self.has(word) { word } else { MASK });
        let mut shown: Vec<_> = shown.collect();
        shown.dedup_by(|a, b| *a == MASK && *b == MASK);
        shown.join(" ")
    }

    fn has(&self, word: &str) -> bool {
        let start = word.trim_start_matches(is_punctuation);
        let core = start.trim_end_matches(is_punctuation);
        (word.len() - start.len()).max(start.len() - core.len()) <= MOST_PUNCTUATION
            && (core.is_empty() && word.is_ascii() || self.0.contains(&core.to_ascii_lowercase()))
    }
}

fn is_punctuation(c: char) -> bool {
    c.is_ascii_punctuation() || c.is_ascii_whitespace()
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    #[test]
    fn only_the_scripts_own_words_and_common_ones_are_shown() {
        let mut inputs =
            Value::from(json!({"create": "login --as \"$PIN\"", "env": {"PIN": "tulip"}}));
        inputs.conceal("/env/PIN");
        let vocabulary = Vocabulary::of(&inputs);
        assert_eq!(vocabulary.censor("+ login --as 'tulip'"), "+ login --as [secret]");
        assert_eq!(vocabulary.censor("pilut 74 75 !#%*: No such file"), "[secret] No such file");
    }
}
