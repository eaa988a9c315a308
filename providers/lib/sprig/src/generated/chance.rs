//! Randomness and the clock, made repeatable.
//!
//! Each result is stored under the place of its call (see [`Site::path`]) with a digest of its
//! arguments. It is reused for as long as both stay the same, unless `restore` finds another.

use std::collections::BTreeMap;
use std::ops::Range;

use data_encoding::HEXLOWER;
use isoform_template::{Result, Site, Value};
use sha2::{Digest, Sha256};

use super::memo::{Entry, Memo, Previous};
use super::random::Random;
use crate::secrets::{Origin, Secrets};

/// The source of all that would differ between two renders.
pub struct Chance {
    seed: [u8; 32],
    pub(crate) now: i64,
    pub(super) memo: Memo,
    /// How often each site has been reached in each run of its file.
    visits: BTreeMap<(String, usize), usize>,
    /// The secrets of the last render.
    pub(crate) secrets: Secrets,
    /// The private keys that have signed a new certificate in the last render.
    pub(crate) signers: Vec<String>,
    /// What each call should give in the next render if it can, by the key of the call.
    pub(super) previous: BTreeMap<String, Previous>,
    /// The keys of the calls for which restoring has been tried, and is not tried again.
    pub(super) tried: Vec<String>,
    /// What the render before generated, but put in no field.
    pub(crate) unused: Vec<String>,
}

/// A call of a function that generates something.
pub struct Call<'a> {
    chance: &'a mut Chance,
    key: String,
    arguments: String,
    /// Whether the result says nothing about the arguments, unlike a password's hash.
    is_random: bool,
    random: Random,
}

/// Makes an entry of the previous results, if the call could have given them.
type Restore<'a> = &'a dyn Fn(Previous, &mut Random) -> Option<Entry>;
type Make<'a, T> = &'a dyn Fn(&mut Random) -> Result<T>;
/// Whether the call could have given a result: `randAlpha 8` gives no digits.
type Fits<'a> = &'a dyn Fn(&str) -> bool;

fn digest(text: &str) -> String {
    HEXLOWER.encode(&Sha256::digest(text)[..16])
}

fn digest_of(args: &[Value]) -> Result<String> {
    Ok(digest(&args.iter().map(Value::print).collect::<Result<Vec<_>>>()?.join("\0")))
}

impl Chance {
    /// `seed` must be secret and truly random; `now` is in Unix seconds. Both matter only to
    /// calls that the memo does not answer.
    pub fn new(seed: [u8; 32], now: i64, mut memo: Memo) -> Self {
        memo.0.values_mut().for_each(|entry| entry.fresh = false);
        let (visits, secrets, signers, previous, tried, unused) = Default::default();
        Self { seed, now, memo, visits, secrets, signers, previous, tried, unused }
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

    pub(crate) fn call(&mut self, name: &str, args: &[Value], site: Site<'_>) -> Result<Call<'_>> {
        let (path, run) = site.path();
        let path = format!("{path}\0{name}");
        let visit = self.visits.entry((path.clone(), run)).or_default();
        *visit += 1;
        let (key, arguments) = (digest(&format!("{path}\0{visit}")), digest_of(args)?);
        let stream = Sha256::new_with_prefix(self.seed).chain_update(&key).chain_update(&arguments);
        let random = Random::new(stream.finalize().into());
        let is_random = args.iter().all(|arg| arg.str().is_empty());
        Ok(Call { chance: self, key, arguments, is_random, random })
    }

    /// The `result` of a function of random values, unless a previous one has been restored.
    pub(crate) fn derived(
        &mut self,
        name: &str,
        args: &[Value],
        sources: Vec<String>,
        result: &str,
    ) -> Result {
        let arguments = digest_of(args)?;
        let key = digest(&format!("{name}\0{arguments}"));
        let is_alike = |text: &String| {
            text.len() == result.len()
                && (result.contains(char::is_whitespace) || !text.contains(char::is_whitespace))
        };
        if let Some(text) = self.previous.remove(&key).and_then(|[text, _]| text).filter(is_alike) {
            let entry = Entry { arguments, results: vec![text], secret: true, ..Entry::default() };
            self.memo.0.insert(key.clone(), entry);
        }
        let restored = self.memo.0.get(&key).map(|entry| entry.results.concat());
        let origin = Origin::Derived { key, sources, restored: restored.is_some() };
        Ok(self.secrets.add(&restored.as_deref().unwrap_or(result).into(), origin))
    }
}

impl Call<'_> {
    /// The previous results if they can be restored, else the memo's, else new ones.
    fn entry(&mut self, secret: bool, restore: Restore, make: Make<Vec<String>>) -> Result<Entry> {
        let Self { chance, key, arguments, random, .. } = self;
        let restored = chance.previous.remove(key).and_then(|previous| restore(previous, random));
        let stored = chance.memo.0.get(key).filter(|entry| entry.arguments == *arguments);
        let entry = match (restored, stored) {
            (Some(restored), _) => restored,
            (None, Some(stored)) => return Ok(stored.clone()),
            (None, None) => Entry { results: make(random)?, fresh: true, ..Entry::default() },
        };
        let entry = Entry { arguments: arguments.clone(), secret, ..entry };
        chance.memo.0.insert(key.clone(), entry.clone());
        Ok(entry)
    }

    fn single(&mut self, secret: bool, fits: Fits, make: Make<String>) -> Result<String> {
        let restore = |[text, _]: Previous, _: &mut Random| {
            Some(Entry { results: vec![text.filter(|text| fits(text))?], ..Entry::default() })
        };
        Ok(self.entry(secret, &restore, &|random| Ok(vec![make(random)?]))?.results.concat())
    }

    fn conceal(&mut self, result: Value, index: usize, random: bool) -> Value {
        self.chance.secrets.add(&result, Origin::Generated { key: self.key.clone(), index, random })
    }

    /// The secret results of a call that has several, and whether they are new.
    pub fn secrets(
        mut self,
        restore: Restore,
        make: Make<Vec<String>>,
    ) -> Result<(Vec<Value>, bool)> {
        let Entry { results, fresh, .. } = self.entry(true, restore, make)?;
        let results = results.into_iter().enumerate();
        Ok((results.map(|(index, text)| self.conceal(text.into(), index, false)).collect(), fresh))
    }

    pub fn secret(mut self, fits: Fits, make: Make<String>) -> Result {
        let text = self.single(true, fits, make)?;
        Ok(self.conceal(text.into(), 0, self.is_random))
    }

    /// A secret integer in a range that is not empty.
    pub fn integer(mut self, range: Range<i64>) -> Result {
        let fits = |text: &str| text.parse().is_ok_and(|number| range.contains(&number));
        let text = self.single(false, &fits, &|random| {
            let offset = random.below(range.end.abs_diff(range.start));
            Ok(range.start.wrapping_add_unsigned(offset).to_string())
        })?;
        Ok(self.conceal(Value::Int(number(&text)?), 0, true))
    }

    /// In Unix seconds.
    pub fn time(mut self) -> Result<i64> {
        let now = self.chance.now;
        number(&self.single(false, &|_| false, &|_| Ok(now.to_string()))?)
    }
}

fn number(stored: &str) -> Result<i64> {
    stored.parse().map_err(|_| "the stored value is damaged".into())
}
