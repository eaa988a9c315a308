//! Giving generated values back to the fields that had them.
//!
//! The memo knows a value by where it is made, which is only a guess: templates move, and Helm
//! keeps no memo. So after a render, each field in which a generated value lands is compared with
//! the same field of the earlier revision. What stood there is handed to the call that made the
//! value, which gives it in the next render if it could have made that too.

use std::collections::BTreeMap;

use isoform_template::text::from_bytes;

use super::align::{EXACT, Match, Pattern, is_pem};
use super::chance::Chance;
use super::memo::Previous;
use crate::go::base64;
use crate::secrets::{Origin, Part, Piece, Secrets, pieces};

/// A rendered field that holds a secret.
pub struct SecretField {
    /// The object and the field, for messages.
    pub place: String,
    /// What the field holds.
    pub text: String,
    /// The same with placeholders.
    pub masked: String,
    /// What it held in the earlier revision.
    pub earlier: Option<String>,
}

/// A generated or derived value in a field.
struct Occurrence<'a> {
    place: &'a str,
    part: &'a Part,
    earlier: Option<Match>,
}

impl<'a> Occurrence<'a> {
    /// The key of the call, and which of its results this is.
    fn slot(&self) -> (&'a str, usize) {
        match &self.part.origin {
            Origin::Generated { key, index, .. } => (key, *index),
            Origin::Derived { key, .. } => (key, 0),
            Origin::Other | Origin::Base64(_) => ("", 0),
        }
    }

    fn differs(&self) -> bool {
        self.earlier.as_ref().is_some_and(|earlier| earlier.text != *self.part.text)
    }
}

fn occurrences<'a>(secrets: &'a Secrets, fields: &'a [SecretField]) -> Vec<Occurrence<'a>> {
    let decode = |text: &str| Some(from_bytes(&base64::decode(text).ok()?).into_owned());
    let mut found = Vec::new();
    for SecretField { place, text, masked, earlier } in fields {
        let mut layers = vec![(masked.as_str(), text.clone(), earlier.clone())];
        while let Some((masked, text, earlier)) = layers.pop() {
            let pattern = pattern(secrets, masked);
            let same = |part: &&Part| Some(Match { text: part.text.to_string(), score: EXACT });
            let matches = match earlier {
                None => vec![None; pattern.values.len()],
                Some(earlier) if earlier == text => pattern.values.iter().map(same).collect(),
                Some(earlier) => pattern.find(&earlier),
            };
            for (part, earlier) in pattern.values.into_iter().zip(matches) {
                // A value that was escaped on its way cannot be read back.
                let is_verbatim = is_pem(&part.text) || text.contains(&*part.text);
                let earlier = earlier.filter(|found| is_verbatim || found.text == *part.text);
                match &part.origin {
                    Origin::Base64(inner) => {
                        let earlier = earlier.and_then(|found| decode(&found.text));
                        layers.push((inner, decode(&part.text).unwrap_or_default(), earlier));
                    }
                    _ => found.push(Occurrence { place, part, earlier }),
                }
            }
        }
    }
    // An earlier value belongs to the field that matches it best: not to a new line that is like it.
    let matches: Vec<_> =
        found.iter().filter_map(|occurrence| occurrence.earlier.clone()).collect();
    for occurrence in &mut found {
        let is_outdone =
            |own: &mut Match| matches.iter().any(|m| m.score > own.score && m.text == own.text);
        occurrence.earlier.take_if(is_outdone);
    }
    found
}

fn pattern<'a>(secrets: &'a Secrets, masked: &str) -> Pattern<'a> {
    let (mut texts, mut values, mut text) = (Vec::new(), Vec::new(), String::new());
    for piece in pieces(masked) {
        match piece {
            Piece::Public(public) => text += public,
            Piece::Placeholder(number) => match secrets.parts().get(number) {
                Some(Part { text: given, origin: Origin::Other }) => text += given,
                Some(part) => {
                    texts.push(std::mem::take(&mut text));
                    values.push(part);
                }
                None => {}
            },
        }
    }
    texts.push(text);
    Pattern { texts, values }
}

fn is_generated(part: &Part) -> bool {
    matches!(part.origin, Origin::Generated { .. })
}

impl Chance {
    /// Whether the last render called for any random value, key or hash.
    pub fn has_generated(&self) -> bool {
        self.secrets.parts().iter().any(is_generated)
    }

    /// Prepares the next render to give the fields of the last one their earlier values, and tells
    /// whether that would change anything. `was_given` says that a text was not generated.
    pub fn restore(&mut self, fields: &[SecretField], was_given: &dyn Fn(&str) -> bool) -> bool {
        let secrets = std::mem::take(&mut self.secrets);
        let seen = occurrences(&secrets, fields);
        let is_seen = |text: &str| seen.iter().any(|occurrence| *occurrence.part.text == *text);
        let generated = secrets.parts().iter().filter(|part| is_generated(part));
        let texts = generated.map(|part| part.text.to_string());
        self.unused = texts.filter(|text| !is_seen(text)).collect();

        // Where the fields of one value disagree, the first counts.
        let (mut claims, mut previous) = (Vec::new(), BTreeMap::<String, Previous>::new());
        for occurrence in seen.iter().filter(|occurrence| self.may_restore(occurrence, &seen)) {
            let (key, index) = occurrence.slot();
            let Some(Match { text, .. }) = &occurrence.earlier else { continue };
            if was_given(text) || claims.contains(&(key, index)) {
                continue;
            }
            claims.push((key, index));
            if occurrence.differs() && !self.tried.iter().any(|own| own == key) {
                self.memo.complete(previous.entry(key.into()).or_default(), index, text);
            }
        }

        let has_signed = |text: &str| self.signers.iter().any(|own| own == text);
        let mut stale = self.memo.relying_on(&|text| is_seen(text) || has_signed(text));
        self.tried.extend(stale.iter().chain(previous.keys()).cloned());
        // A new line may have got the value of the line below it from the memo.
        let is_taken = |text: &str| previous.values().flatten().flatten().any(|own| own == text);
        let has_claim = |key: &str| claims.iter().any(|(own, _)| *own == key);
        for occurrence in seen.iter().filter(|s| !has_claim(s.slot().0) && is_taken(&s.part.text)) {
            match &occurrence.part.origin {
                Origin::Derived { sources, .. } => {
                    stale.extend(sources.iter().filter(|key| !has_claim(key)).cloned());
                }
                _ => stale.push(occurrence.slot().0.into()),
            }
        }
        self.memo.0.retain(|key, _| !stale.contains(key));
        (self.previous, self.secrets) = (previous, secrets);
        !stale.is_empty() || !self.previous.is_empty()
    }

    /// There is no way back from `randAlpha 9 | sha256sum`, so the hash itself is restored. That is
    /// sound only if no field shows the random value, and if the memo lacked the right one.
    fn may_restore(&self, occurrence: &Occurrence<'_>, seen: &[Occurrence<'_>]) -> bool {
        let Origin::Derived { sources, .. } = &occurrence.part.origin else { return true };
        let earlier = occurrence.earlier.as_ref().map_or("", |earlier| &earlier.text);
        let is_fresh = |key| self.memo.0.get::<String>(key).is_some_and(|entry| entry.fresh);
        let is_wrong =
            sources.iter().any(is_fresh) || seen.iter().any(|other| *other.part.text == *earlier);
        is_wrong && !seen.iter().any(|other| sources.iter().any(|key| key == other.slot().0))
    }

    /// The places at which the last render put a generated value where another stood before.
    pub fn rotated(&self, fields: &[SecretField]) -> Vec<String> {
        let seen = occurrences(&self.secrets, fields);
        let rotated = seen.iter().filter(|own| own.differs() && self.may_restore(own, &seen));
        let mut places: Vec<_> = rotated.map(|occurrence| occurrence.place.into()).collect();
        places.dedup();
        places
    }
}
