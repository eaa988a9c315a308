//! Random text and numbers.

use data_encoding::HEXLOWER;
use isoform_template::{Result, Value};

use crate::function::{Context, Function, stateful};
use crate::go::base64;

const ALPHANUMERIC: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const MAX_RANDOM: usize = 1 << 20;

pub const FUNCTIONS: &[Function] = &[
    stateful("randAlphaNum", "i", |c, a| letters(c, a, ALPHANUMERIC)),
    stateful("randAlpha", "i", |c, a| letters(c, a, &ALPHANUMERIC[10..])),
    stateful("randNumeric", "i", |c, a| letters(c, a, &ALPHANUMERIC[..10])),
    stateful("randAscii", "i", |c, a| letters(c, a, &(b' '..=b'~').collect::<Vec<_>>())),
    stateful("randBytes", "i", bytes),
    stateful("uuidv4", "", uuid),
    stateful("shuffle", "s", shuffle),
    stateful("randInt", "ii", integer),
];

fn length(value: &Value) -> Result<usize> {
    match usize::try_from(value.int().max(0)) {
        Ok(count @ ..=MAX_RANDOM) => Ok(count),
        _ => Err(format!("at most {MAX_RANDOM} characters can be generated")),
    }
}

fn letters(context: &mut Context<'_>, a: &[Value], alphabet: &[u8]) -> Result {
    let count = length(&a[0])?;
    let fits = |text: &str| text.len() == count && text.bytes().all(|b| alphabet.contains(&b));
    let name = format!("letters{}", alphabet.len());
    context.chance.call(&name, a, context.site)?.secret(&fits, &|random| {
        let letter = |_| char::from(alphabet[random.below(alphabet.len() as u64) as usize]);
        Ok((0..count).map(letter).collect())
    })
}

fn bytes(context: &mut Context<'_>, a: &[Value]) -> Result {
    let count = length(&a[0])?;
    let fits = |text: &str| base64::decode(text).is_ok_and(|bytes| bytes.len() == count);
    context
        .chance
        .call("randBytes", a, context.site)?
        .secret(&fits, &|random| Ok(base64::encode(&random.bytes(count))))
}

fn uuid(context: &mut Context<'_>, a: &[Value]) -> Result {
    let fits = |text: &str| text.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    context.chance.call("uuidv4", a, context.site)?.secret(&fits, &|random| {
        let mut bytes = random.array::<16>();
        bytes[6] = bytes[6] & 0x0f | 0x40;
        bytes[8] = bytes[8] & 0x3f | 0x80;
        Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|group| HEXLOWER.encode(&bytes[group])).join("-"))
    })
}

fn shuffle(context: &mut Context<'_>, a: &[Value]) -> Result {
    let text = a[0].str();
    // Random letters that are only ever seen shuffled could have been any.
    let is_random = a[0].is_secret() && context.chance.secrets.sources(a[0].masked_str()).is_some();
    let same_count = |other: &str, c| other.matches(c).count() == text.matches(c).count();
    let fits = |other: &str| {
        other.len() == text.len() && (is_random || text.chars().all(|c| same_count(other, c)))
    };
    context.chance.call("shuffle", a, context.site)?.secret(&fits, &|random| {
        let mut chars: Vec<_> = text.chars().collect();
        for last in (1..chars.len()).rev() {
            chars.swap(last, random.below(last as u64 + 1) as usize);
        }
        Ok(chars.into_iter().collect())
    })
}

fn integer(context: &mut Context<'_>, a: &[Value]) -> Result {
    match a[0].int()..a[1].int() {
        range if range.is_empty() => Err("the range is empty".into()),
        range => context.chance.call("randInt", a, context.site)?.integer(range),
    }
}
