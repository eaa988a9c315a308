//! Randomness and the clock, made repeatable.
//!
//! Each result is filed under the place of its call (see [`Site::path`]) with a digest of its
//! arguments. It is reused for as long as both stay the same, whatever else is rendered.

use std::collections::BTreeMap;

use isoform_template::{Site, Value};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Body::Stateful;
use crate::encodings::{base64, hex};
use crate::{Function, Library, Outcome, ok};

const ALPHANUMERIC: &str = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const MAX_RANDOM: usize = 1 << 20;

pub const FUNCTIONS: &[Function] = &[
    Function("randAlphaNum", "i", Stateful(|l, a, s| letters(l, a, s, ALPHANUMERIC.as_bytes()))),
    Function(
        "randAlpha",
        "i",
        Stateful(|l, a, s| letters(l, a, s, &ALPHANUMERIC.as_bytes()[10..])),
    ),
    Function(
        "randNumeric",
        "i",
        Stateful(|l, a, s| letters(l, a, s, &ALPHANUMERIC.as_bytes()[..10])),
    ),
    Function(
        "randAscii",
        "i",
        Stateful(|l, a, s| letters(l, a, s, &(b' '..=b'~').collect::<Vec<_>>())),
    ),
    Function(
        "randBytes",
        "i",
        Stateful(|l, a, s| {
            l.chance.secret("randBytes", a, s, |r| Ok(base64(&r.bytes(length(&a[0])?))))
        }),
    ),
    Function("uuidv4", "", Stateful(|l, a, s| l.chance.secret("uuidv4", a, s, |r| Ok(uuid(r))))),
    Function(
        "shuffle",
        "s",
        Stateful(|l, a, s| l.chance.secret("shuffle", a, s, |r| Ok(shuffle(a[0].str(), r)))),
    ),
    Function("randInt", "ii", Stateful(integer)),
];

/// What earlier renders of a release generated. It holds passwords and private keys.
///
/// Entries outlive the calls that made them: a chart that generates a password only while
/// `lookup` finds none gets the same one back if its Secret is deleted.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Memo(BTreeMap<String, Entry>);

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Entry {
    arguments: String,
    results: Vec<String>,
    secret: bool,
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
}

/// The source of all that would differ between two renders.
pub struct Chance {
    seed: [u8; 32],
    pub(crate) now: i64,
    memo: Memo,
    fresh: Vec<String>,
    /// How often each site has been reached in each run of its file.
    visits: BTreeMap<(String, usize), usize>,
}

impl Chance {
    /// `seed` must be secret and truly random; `now` is in Unix seconds. Both matter only to
    /// calls that the memo does not answer.
    pub fn new(seed: [u8; 32], now: i64, memo: Memo) -> Self {
        Self { seed, now, memo, fresh: Vec::new(), visits: BTreeMap::new() }
    }

    /// The memo to keep for the next render.
    pub fn memo(&self) -> &Memo {
        &self.memo
    }

    /// The results that were not in the memo, times (as Unix seconds) and integers included.
    /// If there are none, the render depended on neither the seed nor the clock.
    pub fn fresh(&self) -> &[String] {
        &self.fresh
    }

    pub(crate) fn start_render(&mut self) {
        self.visits.clear();
    }

    pub(crate) fn remember(
        &mut self,
        function: &str,
        args: &[Value],
        site: &Site<'_>,
        secret: bool,
        make: &dyn Fn(&mut Random) -> Outcome<Vec<String>>,
    ) -> Outcome<Vec<String>> {
        let digest = |text: &str| hex(&Sha256::digest(text)[..16]);
        let (path, run) = site.path();
        let path = format!("{path}\0{function}");
        let visit = self.visits.entry((path.clone(), run)).or_default();
        *visit += 1;
        let key = digest(&format!("{path}\0{visit}"));
        let arguments =
            digest(&args.iter().map(Value::print).collect::<Outcome<Vec<_>>>()?.join("\0"));
        if let Some(entry) = self.memo.0.get(&key).filter(|entry| entry.arguments == arguments) {
            return Ok(entry.results.clone());
        }
        let stream =
            Sha256::new().chain_update(self.seed).chain_update(&key).chain_update(&arguments);
        let results = make(&mut Random { key: stream.finalize().into(), counter: 0 })?;
        self.fresh.extend(results.iter().cloned());
        self.memo.0.insert(key, Entry { arguments, results: results.clone(), secret });
        Ok(results)
    }

    pub(crate) fn secret(
        &mut self,
        function: &str,
        args: &[Value],
        site: &Site<'_>,
        make: impl Fn(&mut Random) -> Outcome<String>,
    ) -> Outcome {
        ok(self.remember(function, args, site, true, &|random| Ok(vec![make(random)?]))?.concat())
    }

    pub(crate) fn number(
        &mut self,
        function: &str,
        args: &[Value],
        site: &Site<'_>,
        make: impl Fn(&mut Random) -> i64,
    ) -> Outcome<i64> {
        let text = self
            .remember(function, args, site, false, &|random| Ok(vec![make(random).to_string()]))?;
        text.concat().parse().map_err(|_| "the stored value is damaged".into())
    }
}

/// SHA-256 in counter mode, under a key that belongs to one call.
pub struct Random {
    key: [u8; 32],
    counter: u64,
}

impl Random {
    /// At most 32 bytes.
    pub fn array<const N: usize>(&mut self) -> [u8; N] {
        self.counter += 1;
        let block = Sha256::new()
            .chain_update(self.key)
            .chain_update(self.counter.to_le_bytes())
            .finalize();
        std::array::from_fn(|at| block[at])
    }

    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        std::iter::repeat_with(|| self.array::<32>()).flatten().take(count).collect()
    }

    /// The bias is below one part in 2^64.
    fn below(&mut self, bound: u64) -> u64 {
        (u128::from_le_bytes(self.array()) % u128::from(bound.max(1))) as u64
    }
}

fn length(value: &Value) -> Outcome<usize> {
    match usize::try_from(value.int().max(0)) {
        Ok(count @ ..=MAX_RANDOM) => Ok(count),
        _ => Err(format!("at most {MAX_RANDOM} characters can be generated")),
    }
}

fn letters(library: &mut Library<'_>, a: &[Value], site: &Site<'_>, alphabet: &[u8]) -> Outcome {
    library.chance.secret(&format!("letters{}", alphabet.len()), a, site, |random| {
        let letter = |_| char::from(alphabet[random.below(alphabet.len() as u64) as usize]);
        Ok((0..length(&a[0])?).map(letter).collect())
    })
}

fn uuid(random: &mut Random) -> String {
    let mut bytes = random.array::<16>();
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex(&bytes[group])).join("-")
}

fn shuffle(text: &str, random: &mut Random) -> String {
    let mut chars: Vec<_> = text.chars().collect();
    for last in (1..chars.len()).rev() {
        chars.swap(last, random.below(last as u64 + 1) as usize);
    }
    chars.into_iter().collect()
}

fn integer(library: &mut Library<'_>, a: &[Value], site: &Site<'_>) -> Outcome {
    let (low, high) = (a[0].int(), a[1].int());
    if high <= low {
        return Err("the range is empty".into());
    }
    let pick = |random: &mut Random| low.wrapping_add_unsigned(random.below(high.abs_diff(low)));
    library.chance.number("randInt", a, site, pick).map(Value::Int)
}
