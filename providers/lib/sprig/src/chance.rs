//! Randomness and the clock, made repeatable.
//!
//! Each result is filed under the place of its call (see [`Site::path`]) with a digest of its
//! arguments. It is reused for as long as both stay the same, unless `restore` offers another.

use std::collections::BTreeMap;

use isoform_template::{Site, Value};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Outcome;
use crate::encodings::hex;
use crate::random::Random;
use crate::secrets::{Origin, Secrets};

/// What earlier renders of a release generated. It holds passwords and private keys.
///
/// Entries outlive the calls that made them: a chart that generates a password only while
/// `lookup` finds none gets the same one back if its Secret is deleted.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Memo(BTreeMap<String, Entry>);

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Entry {
    arguments: String,
    results: Vec<String>,
    secret: bool,
    /// See [`Restored::stand_ins`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    stand_ins: Vec<String>,
    /// Whether it has just come from the seed or the clock.
    #[serde(skip)]
    fresh: bool,
}

impl Memo {
    /// Every generated password, uuid, hash, key and certificate; no times or integers.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.0
            .values()
            .filter(|entry| entry.secret)
            .flat_map(|entry| &entry.results)
            .map(String::as_str)
    }

    /// Adds a result to an offer, with the other of its call if that is known here.
    pub(crate) fn complete(&self, offer: &mut Offer, index: usize, text: &str) {
        let has_it = |entry: &&Entry| entry.results.get(index).is_some_and(|own| own == text);
        let entry = self.0.values().find(has_it);
        for (at, result) in offer.iter_mut().enumerate() {
            let known =
                entry.and_then(|e| e.results.get(at).filter(|it| !e.stand_ins.contains(it)));
            *result =
                if at == index { Some(text.into()) } else { result.take().or(known.cloned()) };
        }
    }

    /// The keys of the entries with a stand-in that is in use.
    pub(crate) fn relying_on(&self, is_used: &dyn Fn(&str) -> bool) -> Vec<String> {
        let relies = |entry: &Entry| entry.stand_ins.iter().any(|text| is_used(text));
        self.0.iter().filter(|(_, entry)| relies(entry)).map(|(key, _)| key.clone()).collect()
    }

    pub(crate) fn is_fresh(&self, key: &str) -> bool {
        self.0.get(key).is_some_and(|entry| entry.fresh)
    }

    pub(crate) fn forget(&mut self, key: &str) {
        self.0.remove(key);
    }
}

/// Those results of a call that an earlier revision shows, in their order. Only a certificate
/// has two: itself and its key.
pub type Offer = [Option<String>; 2];

/// The results that a call has taken from an [`Offer`].
pub struct Restored {
    pub results: Vec<String>,
    /// Keys and certificates that the render has in the place of lost ones, such as the key of an
    /// authority that Helm made. The results hold only while nothing uses these.
    pub stand_ins: Vec<String>,
}

/// A call of a function that generates something.
pub struct Call {
    key: String,
    arguments: String,
    pub random: Random,
}

/// The source of all that would differ between two renders.
pub struct Chance {
    seed: [u8; 32],
    pub(crate) now: i64,
    pub(crate) memo: Memo,
    /// How often each site has been reached in each run of its file.
    visits: BTreeMap<(String, usize), usize>,
    /// Those of the last render.
    pub(crate) secrets: Secrets,
    /// The keys that have signed a new certificate in the last render.
    pub(crate) signers: Vec<String>,
    /// For the next render, by the key of the call.
    pub(crate) offers: Vec<(String, Offer)>,
    /// The keys that get no further offer.
    pub(crate) settled: Vec<String>,
    /// What the render before generated, but put in no field.
    pub(crate) unseen: Vec<String>,
}

fn digest(text: &str) -> String {
    hex(&Sha256::digest(text)[..16])
}

fn digest_of(args: &[Value]) -> Outcome<String> {
    Ok(digest(&args.iter().map(Value::print).collect::<Outcome<Vec<_>>>()?.join("\0")))
}

impl Chance {
    /// `seed` must be secret and truly random; `now` is in Unix seconds. Both matter only to
    /// calls that the memo does not answer.
    pub fn new(seed: [u8; 32], now: i64, mut memo: Memo) -> Self {
        memo.0.values_mut().for_each(|entry| entry.fresh = false);
        let (visits, secrets, signers, offers, settled, unseen) = Default::default();
        Self { seed, now, memo, visits, secrets, signers, offers, settled, unseen }
    }

    /// The memo to keep for the next render.
    pub fn memo(&self) -> &Memo {
        &self.memo
    }

    /// The results that were neither in the memo nor restored, times (as Unix seconds) and
    /// integers included. If there are none, the render depended on neither the seed nor the clock.
    pub fn fresh(&self) -> Vec<&str> {
        let entries = self.memo.0.values().filter(|entry| entry.fresh);
        entries.flat_map(|entry| &entry.results).map(String::as_str).collect()
    }

    pub(crate) fn start_render(&mut self) {
        (self.visits, self.secrets, self.signers) = Default::default();
    }

    pub(crate) fn call(
        &mut self,
        function: &str,
        args: &[Value],
        site: &Site<'_>,
    ) -> Outcome<Call> {
        let (path, run) = site.path();
        let path = format!("{path}\0{function}");
        let visit = self.visits.entry((path.clone(), run)).or_default();
        *visit += 1;
        let (key, arguments) = (digest(&format!("{path}\0{visit}")), digest_of(args)?);
        let stream =
            Sha256::new().chain_update(self.seed).chain_update(&key).chain_update(&arguments);
        Ok(Call { key, arguments, random: Random::new(stream.finalize().into()) })
    }

    fn take_offer(&mut self, key: &str) -> Option<Offer> {
        let index = self.offers.iter().position(|(own, _)| own == key)?;
        Some(self.offers.swap_remove(index).1)
    }

    /// The results of a call: what `take` makes of an offer, else the memo's, else new ones.
    fn results(
        &mut self,
        call: &mut Call,
        secret: bool,
        take: &dyn Fn(&Self, Offer, &mut Random) -> Option<Restored>,
        make: &dyn Fn(&mut Random) -> Outcome<Vec<String>>,
    ) -> Outcome<Vec<String>> {
        let Call { key, arguments, random } = call;
        let taken = self.take_offer(key).and_then(|offer| take(self, offer, random));
        let known = self.memo.0.get(key).filter(|entry| entry.arguments == *arguments);
        let (Restored { results, stand_ins }, fresh) = match (taken, known) {
            (Some(restored), _) => (restored, false),
            (None, Some(entry)) => return Ok(entry.results.clone()),
            (None, None) => (Restored { results: make(random)?, stand_ins: Vec::new() }, true),
        };
        let arguments = arguments.clone();
        let entry = Entry { arguments, results: results.clone(), secret, stand_ins, fresh };
        self.memo.0.insert(key.clone(), entry);
        Ok(results)
    }

    /// The secret results of a call that has several, and whether they are new.
    pub(crate) fn secrets(
        &mut self,
        mut call: Call,
        take: &dyn Fn(&Self, Offer, &mut Random) -> Option<Restored>,
        make: &dyn Fn(&mut Random) -> Outcome<Vec<String>>,
    ) -> Outcome<(Vec<Value>, bool)> {
        let results = self.results(&mut call, true, take, make)?.into_iter().enumerate();
        let results = results.map(|(index, text)| {
            let origin = Origin::Generated { key: call.key.clone(), index, random: false };
            self.secrets.add(&text.into(), origin)
        });
        Ok((results.collect(), self.memo.is_fresh(&call.key)))
    }

    /// The result of a call, which `fits` tells from what the call could not have made.
    fn single(
        &mut self,
        call: &mut Call,
        secret: bool,
        fits: &dyn Fn(&str) -> bool,
        make: &dyn Fn(&mut Random) -> Outcome<String>,
    ) -> Outcome<String> {
        let take = |_: &Self, [text, _]: Offer, _: &mut Random| {
            let text = text.filter(|text| fits(text))?;
            Some(Restored { results: vec![text], stand_ins: Vec::new() })
        };
        Ok(self.results(call, secret, &take, &|random| Ok(vec![make(random)?]))?.concat())
    }

    pub(crate) fn secret(
        &mut self,
        function: &str,
        args: &[Value],
        site: &Site<'_>,
        fits: &dyn Fn(&str) -> bool,
        make: &dyn Fn(&mut Random) -> Outcome<String>,
    ) -> Outcome {
        let mut call = self.call(function, args, site)?;
        let text = self.single(&mut call, true, fits, make)?;
        let random = args.iter().all(|arg| arg.str().is_empty());
        Ok(self.secrets.add(&text.into(), Origin::Generated { key: call.key, index: 0, random }))
    }

    /// A secret integer in a range that is not empty.
    pub(crate) fn integer(
        &mut self,
        args: &[Value],
        site: &Site<'_>,
        range: std::ops::Range<i64>,
    ) -> Outcome {
        let mut call = self.call("randInt", args, site)?;
        let fits = |text: &str| text.parse().is_ok_and(|number| range.contains(&number));
        let text = self.single(&mut call, false, &fits, &|random| {
            let offset = random.below(range.end.abs_diff(range.start));
            Ok(range.start.wrapping_add_unsigned(offset).to_string())
        })?;
        let origin = Origin::Generated { key: call.key, index: 0, random: true };
        Ok(self.secrets.add(&Value::Int(number(&text)?), origin))
    }

    /// In Unix seconds.
    pub(crate) fn time(&mut self, site: &Site<'_>) -> Outcome<i64> {
        let (mut call, now) = (self.call("now", &[], site)?, self.now);
        number(&self.single(&mut call, false, &|_| false, &|_| Ok(now.to_string()))?)
    }

    /// The `result` of a function of random values, unless an earlier one has been restored.
    pub(crate) fn derived(
        &mut self,
        function: &str,
        args: &[Value],
        sources: Vec<String>,
        result: &str,
    ) -> Outcome {
        let arguments = digest_of(args)?;
        let key = digest(&format!("{function}\0{arguments}"));
        let is_alike = |text: &String| {
            text.len() == result.len()
                && (result.contains(char::is_whitespace) || !text.contains(char::is_whitespace))
        };
        if let Some(text) = self.take_offer(&key).and_then(|[text, _]| text).filter(is_alike) {
            let entry = Entry { arguments, results: vec![text], secret: true, ..Entry::default() };
            self.memo.0.insert(key.clone(), entry);
        }
        let restored = self.memo.0.get(&key).map(|entry| entry.results.concat());
        let origin = Origin::Derived { key, sources, restored: restored.is_some() };
        Ok(self.secrets.add(&restored.as_deref().unwrap_or(result).into(), origin))
    }
}

fn number(stored: &str) -> Outcome<i64> {
    stored.parse().map_err(|_| "the stored value is damaged".into())
}
