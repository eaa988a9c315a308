//! Random text and numbers.

use isoform_template::{Site, Value};
use sha2::{Digest, Sha256};

use crate::Body::Stateful;
use crate::encodings::{base64, from_base64, hex};
use crate::{Function, Library, Outcome};

const ALPHANUMERIC: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const MAX_RANDOM: usize = 1 << 20;

pub const FUNCTIONS: &[Function] = &[
    Function("randAlphaNum", "i", Stateful(|l, a, s| letters(l, a, s, ALPHANUMERIC))),
    Function("randAlpha", "i", Stateful(|l, a, s| letters(l, a, s, &ALPHANUMERIC[10..]))),
    Function("randNumeric", "i", Stateful(|l, a, s| letters(l, a, s, &ALPHANUMERIC[..10]))),
    Function(
        "randAscii",
        "i",
        Stateful(|l, a, s| letters(l, a, s, &(b' '..=b'~').collect::<Vec<_>>())),
    ),
    Function("randBytes", "i", Stateful(bytes)),
    Function("uuidv4", "", Stateful(uuid)),
    Function("shuffle", "s", Stateful(shuffle)),
    Function("randInt", "ii", Stateful(integer)),
];

/// SHA-256 in counter mode, under a key that belongs to one call.
pub struct Random {
    key: [u8; 32],
    counter: u64,
}

impl Random {
    pub fn new(key: [u8; 32]) -> Self {
        Self { key, counter: 0 }
    }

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
    pub fn below(&mut self, bound: u64) -> u64 {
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
    let count = length(&a[0])?;
    let fits = |text: &str| text.len() == count && text.bytes().all(|b| alphabet.contains(&b));
    library.chance.secret(&format!("letters{}", alphabet.len()), a, site, &fits, &|random| {
        let letter = |_| char::from(alphabet[random.below(alphabet.len() as u64) as usize]);
        Ok((0..count).map(letter).collect())
    })
}

fn bytes(library: &mut Library<'_>, a: &[Value], site: &Site<'_>) -> Outcome {
    let count = length(&a[0])?;
    let fits = |text: &str| from_base64(text).is_ok_and(|bytes| bytes.len() == count);
    library.chance.secret("randBytes", a, site, &fits, &|random| Ok(base64(&random.bytes(count))))
}

fn uuid(library: &mut Library<'_>, a: &[Value], site: &Site<'_>) -> Outcome {
    let fits = |text: &str| text.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    library.chance.secret("uuidv4", a, site, &fits, &|random| {
        let mut bytes = random.array::<16>();
        bytes[6] = bytes[6] & 0x0f | 0x40;
        bytes[8] = bytes[8] & 0x3f | 0x80;
        Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex(&bytes[group])).join("-"))
    })
}

fn shuffle(library: &mut Library<'_>, a: &[Value], site: &Site<'_>) -> Outcome {
    let text = a[0].str();
    // Random letters that are only ever seen shuffled could have been any.
    let is_random = a[0].is_secret() && library.chance.secrets.sources(a[0].masked_str()).is_some();
    let same_count = |other: &str, c| other.matches(c).count() == text.matches(c).count();
    let fits = |other: &str| {
        other.len() == text.len() && (is_random || text.chars().all(|c| same_count(other, c)))
    };
    library.chance.secret("shuffle", a, site, &fits, &|random| {
        let mut chars: Vec<_> = text.chars().collect();
        for last in (1..chars.len()).rev() {
            chars.swap(last, random.below(last as u64 + 1) as usize);
        }
        Ok(chars.into_iter().collect())
    })
}

fn integer(library: &mut Library<'_>, a: &[Value], site: &Site<'_>) -> Outcome {
    match a[0].int()..a[1].int() {
        range if range.is_empty() => Err("the range is empty".into()),
        range => library.chance.integer(a, site, range),
    }
}
