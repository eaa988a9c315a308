//! Giving generated values back to the fields that had them.
//!
//! The memo knows a value by where it is made, which is only a guess: templates move, and Helm
//! keeps no memo. So after a render, each field in which a generated value lands is compared with
//! the same field of the earlier revision. What stood there is offered to the call that made the
//! value, which takes it in the next render if it could have made that too.

use isoform_template::text::from_bytes;

use crate::Chance;
use crate::align::{EXACT, Match, Pattern, is_pem};
use crate::chance::Offer;
use crate::encodings::from_base64;
use crate::secrets::{Origin, Part, Piece, Secrets, pieces};

/// A rendered field that holds a secret.
pub struct Landing {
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
struct Sighting<'a> {
    place: &'a str,
    part: &'a Part,
    earlier: Option<Match>,
}

impl<'a> Sighting<'a> {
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

fn sightings<'a>(secrets: &'a Secrets, landings: &'a [Landing]) -> Vec<Sighting<'a>> {
    let decode = |text: &str| Some(from_bytes(&from_base64(text).ok()?).into_owned());
    let mut found = Vec::new();
    for Landing { place, text, masked, earlier } in landings {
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
                    Origin::Base64(inner) => layers.push((
                        inner,
                        decode(&part.text).unwrap_or_default(),
                        earlier.and_then(|found| decode(&found.text)),
                    )),
                    _ => found.push(Sighting { place, part, earlier }),
                }
            }
        }
    }
    // An earlier value belongs to the field that matches it best: not to a new line that is like it.
    let matches: Vec<_> = found.iter().filter_map(|sighting| sighting.earlier.clone()).collect();
    for sighting in &mut found {
        let is_outdone =
            |own: &mut Match| matches.iter().any(|m| m.score > own.score && m.text == own.text);
        sighting.earlier.take_if(is_outdone);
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

impl Chance {
    /// Whether the last render called for any random value, key or hash.
    pub fn has_generated(&self) -> bool {
        self.secrets.parts().iter().any(|part| matches!(part.origin, Origin::Generated { .. }))
    }

    /// Prepares the next render to give the fields of the last one their earlier values, and tells
    /// whether that would change anything. `was_given` says that a text was not generated.
    pub fn restore(&mut self, landings: &[Landing], was_given: &dyn Fn(&str) -> bool) -> bool {
        let secrets = std::mem::take(&mut self.secrets);
        let seen = sightings(&secrets, landings);
        let is_seen = |text: &str| seen.iter().any(|sighting| *sighting.part.text == *text);
        let unseen = secrets
            .parts()
            .iter()
            .filter(|part| matches!(part.origin, Origin::Generated { .. }) && !is_seen(&part.text));
        self.unseen = unseen.map(|part| part.text.to_string()).collect();

        // Where the fields of one value disagree, the first counts.
        let (mut claims, mut offers) = (Vec::new(), Vec::<(String, Offer)>::new());
        for sighting in seen.iter().filter(|sighting| self.may_restore(sighting, &seen)) {
            let (key, index) = sighting.slot();
            let Some(Match { text, .. }) = &sighting.earlier else { continue };
            if was_given(text) || claims.contains(&(key, index)) {
                continue;
            }
            claims.push((key, index));
            if sighting.differs() && !self.settled.iter().any(|own| own == key) {
                let place = offers.iter().position(|(own, _)| own == key).unwrap_or(offers.len());
                offers.extend((place == offers.len()).then(|| (key.into(), Offer::default())));
                self.memo.complete(&mut offers[place].1, index, text);
            }
        }

        let has_signed = |text: &str| self.signers.iter().any(|own| own == text);
        let mut doomed = self.memo.relying_on(&|text| is_seen(text) || has_signed(text));
        self.settled.extend(doomed.iter().chain(offers.iter().map(|(key, _)| key)).cloned());
        // A new line may have got the value of the line below it from the memo.
        let is_offered =
            |text: &str| offers.iter().flat_map(|(_, o)| o).flatten().any(|t| t == text);
        let has_claim = |key: &str| claims.iter().any(|(own, _)| *own == key);
        for sighting in seen.iter().filter(|s| !has_claim(s.slot().0) && is_offered(&s.part.text)) {
            match &sighting.part.origin {
                Origin::Derived { sources, .. } => {
                    doomed.extend(sources.iter().filter(|key| !has_claim(key)).cloned());
                }
                _ => doomed.push(sighting.slot().0.into()),
            }
        }
        doomed.iter().for_each(|key| self.memo.forget(key));
        self.offers = offers;
        self.secrets = secrets;
        !doomed.is_empty() || !self.offers.is_empty()
    }

    /// There is no way back from `randAlpha 9 | sha256sum`, so the hash itself is restored. That is
    /// sound only if no field shows the random value, and if the memo had not the right one.
    fn may_restore(&self, sighting: &Sighting<'_>, seen: &[Sighting<'_>]) -> bool {
        let Origin::Derived { sources, .. } = &sighting.part.origin else { return true };
        let earlier = sighting.earlier.as_ref().map_or("", |earlier| &earlier.text);
        let is_wrong = sources.iter().any(|key| self.memo.is_fresh(key))
            || seen.iter().any(|other| *other.part.text == *earlier);
        is_wrong && !seen.iter().any(|other| sources.iter().any(|key| key == other.slot().0))
    }

    /// The places at which the last render put a generated value where another stood before.
    pub fn rotated(&self, landings: &[Landing]) -> Vec<String> {
        let seen = sightings(&self.secrets, landings);
        let rotated = seen.iter().filter(|own| own.differs() && self.may_restore(own, &seen));
        let mut places: Vec<_> = rotated.map(|sighting| sighting.place.into()).collect();
        places.dedup();
        places
    }
}
