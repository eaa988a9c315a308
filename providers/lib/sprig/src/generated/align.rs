//! Finds a generated value's predecessor in the earlier text of a field: given the new text
//! `postgres://app:VALUE@db`, it finds `s3cret` in `postgres://app:s3cret@old-db`.

use crate::secrets::{Origin, Part};

const PEM: &str = "-----BEGIN ";
/// The score of a match in a text that has not changed otherwise.
pub const EXACT: usize = usize::MAX;

/// A text, cut at the values that are looked for. Value `n` stands between the texts `n` and `n + 1`.
pub struct Pattern<'a> {
    pub texts: Vec<String>,
    pub values: Vec<&'a Part>,
}

/// An earlier value. The higher its score, the more of the text around it is the same.
#[derive(Clone)]
pub struct Match {
    pub text: String,
    pub score: usize,
}

pub fn is_pem(text: &str) -> bool {
    text.starts_with(PEM)
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric()
}

impl Pattern<'_> {
    /// What `earlier` has for each value.
    pub fn find(&self, earlier: &str) -> Vec<Option<Match>> {
        match self.whole(earlier) {
            Some(found) => found.into_iter().map(|text| Some(Match::new(text, EXACT))).collect(),
            None => (0..self.values.len()).map(|index| self.nearby(index, earlier)).collect(),
        }
    }

    /// The values, if all the rest is the same.
    fn whole<'e>(&self, earlier: &'e str) -> Option<Vec<&'e str>> {
        if self.values.len() == 1 && self.texts.iter().all(String::is_empty) {
            return Some(vec![earlier]);
        }
        let (mut rest, mut found) = (earlier.strip_prefix(self.texts.first()?)?, Vec::new());
        for (index, after) in self.texts.iter().skip(1).enumerate() {
            let value = self.value_at(index, rest)?;
            rest = &rest[value.len()..];
            rest = match is_pem(value) {
                true => rest.trim_start().strip_prefix(after.trim_start())?,
                false => rest.strip_prefix(after)?,
            };
            found.push(value);
        }
        rest.is_empty().then_some(found)
    }

    /// One value, by the word before it, as in `password = VALUE`, or else by the word after it,
    /// as in `VALUE@db`.
    fn nearby(&self, index: usize, earlier: &str) -> Option<Match> {
        let (before, after, own) = (&self.texts[index], &self.texts[index + 1], self.values[index]);
        let word_end = before.trim_end_matches(|c| !is_word(c));
        let lead = &before[word_end.trim_end_matches(is_word).len()..];
        let mut starts: Vec<_> = match word_end {
            "" => {
                Vec::from_iter((index == 0 && earlier.starts_with(before)).then_some(before.len()))
            }
            _ => earlier.match_indices(lead).map(|(at, _)| at + lead.len()).collect(),
        };
        let word_start = after.trim_start_matches(|c| !is_word(c));
        let tail = &after[..after.len() - word_start.trim_start_matches(is_word).len()];
        if starts.is_empty() && !word_start.is_empty() && !tail.contains('\n') {
            let ends = earlier.match_indices(tail);
            starts.extend(ends.filter_map(|(end, _)| end.checked_sub(own.text.len())));
            starts.retain(|&at| earlier.get(..at).is_some_and(|text| !text.ends_with(is_word)));
        }
        let matches = starts.into_iter().filter_map(|start| {
            let (left, right) = earlier.split_at_checked(start)?;
            let value = self.value_at(index, right)?;
            let same = common(left.bytes().rev(), before.bytes().rev())
                + common(right[value.len()..].bytes(), after.bytes());
            // What the template still spells out was never generated.
            let is_literal = self.texts.iter().any(|text| text.contains(value));
            (!is_literal).then(|| Match::new(value, 2 * same + usize::from(*own.text == *value)))
        });
        matches.max_by_key(|found| found.score)
    }

    /// The start of `rest`, as far as a value like that at `index` would reach.
    fn value_at<'e>(&self, index: usize, rest: &'e str) -> Option<&'e str> {
        let (own, after) = (self.values[index], &self.texts[index + 1]);
        let run = |within: fn(char) -> bool| rest.split(|c| !within(c)).next();
        if is_pem(&own.text) {
            let label = rest.find("-----END ").filter(|_| is_pem(rest))? + "-----END ".len();
            return rest.get(..label + rest[label..].find("-----")? + "-----".len());
        }
        let runs_on =
            after.starts_with(is_word) || after.is_empty() && index + 1 < self.values.len();
        match rest.split_at_checked(own.text.len()) {
            Some((value, _)) if runs_on => Some(value),
            _ if matches!(own.origin, Origin::Base64(_)) => {
                run(|c| is_word(c) || "+/=".contains(c))
            }
            _ if own.text.bytes().all(|byte| byte.is_ascii_digit()) => run(is_word),
            Some((value, next)) if !next.starts_with(is_word) => Some(value),
            _ => run(is_word),
        }
    }
}

impl Match {
    /// A key or a certificate may have been indented or escaped on its way.
    fn new(text: &str, score: usize) -> Self {
        let text = match is_pem(text) {
            true => {
                text.replace("\\n", "\n").trim().lines().flat_map(|l| [l.trim(), "\n"]).collect()
            }
            false => text.into(),
        };
        Self { text, score }
    }
}

fn common(a: impl Iterator<Item = u8>, b: impl Iterator<Item = u8>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}
