//! Parts of the secrets that one provider call was given.

use std::collections::HashSet;
use std::ops::Range;

use super::SHORTEST_PIECE;
use super::escapes::layers;
use crate::Value;

/// A longer secret is a document, such as a kubeconfig, most of which is ordinary words.
const LONGEST_PASSWORD: usize = 128;

/// The shortest word of a document that is taken for a key or a token.
const SHORTEST_TOKEN: usize = 20;

/// The shortest part that counts if it looks random.
const SHORTEST_RANDOM: usize = 5;

/// Finds parts of some secrets, in either case: a parser's error quotes from where it stumbled, and
/// a server cuts a long value short. A part is any eight bytes in a row, or five that look random.
///
/// That would garble too much if it were done with all of a run's secrets. It is for what a
/// provider says during a call that was given these.
#[derive(Default)]
pub struct Fragments(HashSet<Vec<u8>>);

impl Fragments {
    /// Those of the secrets in `inputs`, less any that the inputs also hold in the clear.
    pub fn of(inputs: &[Value]) -> Self {
        let mut found = Self::default();
        for value in inputs {
            value.visit_secrets(&mut |secret| match secret.len() {
                ..=LONGEST_PASSWORD => found.add(secret),
                _ => {
                    let words = secret.split_whitespace();
                    words.filter(|word| word.len() >= SHORTEST_TOKEN).for_each(|it| found.add(it));
                }
            });
        }
        if found.0.is_empty() {
            return found;
        }
        for clear in inputs.iter().map(|value| value.to_string().to_ascii_lowercase()) {
            places(clear.len()).for_each(|at| _ = found.0.remove(&clear.as_bytes()[at]));
        }
        found
    }

    fn add(&mut self, secret: &str) {
        // No word has a capital after a small letter, or a letter after a digit.
        let is_odd = |pair: &[u8]| {
            pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
                || pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic()
        };
        let parts = places(secret.len()).map(|at| &secret.as_bytes()[at]);
        let telling =
            parts.filter(|part| part.len() == SHORTEST_PIECE || part.windows(2).any(is_odd));
        self.0.extend(telling.map(<[u8]>::to_ascii_lowercase));
    }

    /// Where `text` holds one. The places may overlap.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for layer in layers(text).take_while(|_| !self.0.is_empty()) {
            let bytes = layer.bytes.to_ascii_lowercase();
            let parts = places(bytes.len()).filter(|at| self.0.contains(&bytes[at.clone()]));
            found.extend(parts.map(|at| layer.origin(at)));
        }
        found
    }
}

/// Each place that a part could have in so many bytes.
fn places(bytes: usize) -> impl Iterator<Item = Range<usize>> {
    let of_length = move |length| (length..=bytes).map(move |end| end - length..end);
    [SHORTEST_RANDOM, SHORTEST_PIECE].into_iter().flat_map(of_length)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn scrub(inputs: Value, text: &str) -> String {
        crate::masked(text, Fragments::of(&[inputs]).find(text)).into_owned()
    }

    #[test]
    fn a_part_of_a_secret_is_masked_unless_the_inputs_show_it_anyway() {
        let mut inputs = Value::from(json!({"password": "x{{marmalade42toast-password"}));
        inputs.conceal(&"password".parse().unwrap());
        let said = "password: no function \"marmalade42toast\" in X{{MARMAL...";
        assert_eq!(scrub(inputs, said), "password: no function \"[secret]\" in [secret]...");
    }

    #[test]
    fn of_a_document_only_the_tokens_count() {
        let document = "namespace: production\n".repeat(9) + "token: 0123456789abcdefghijklmn";
        let said = scrub(Value::from(document).secret(), "namespace: 6789abcdef");
        assert_eq!(said, "namespace: [secret]");
    }

    #[test]
    fn a_short_part_counts_only_if_it_looks_random() {
        assert_eq!(scrub(Value::from("Admin'xK4pz").secret(), "Admin xK4pz"), "Admin [secret]");
    }
}
