//! Base 64, base 32 and digests. Text that cannot be decoded gives a message, not an error.

use base64::Engine as _;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use isoform_template::Value;
use isoform_template::text::{from_bytes, to_bytes};
use sha2::Digest;

use crate::Body::Pure;
use crate::{Function, Outcome, ok};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);
const BASE32: &[u8; 32] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

pub const FUNCTIONS: &[Function] = &[
    Function("b64enc", "s", Pure(|a| ok(base64(&to_bytes(a[0].str()))))),
    Function("b64dec", "s", Pure(|a| decoded(from_base64(a[0].str())))),
    Function("b32enc", "s", Pure(|a| ok(base32(&to_bytes(a[0].str()))))),
    Function("b32dec", "s", Pure(|a| decoded(from_base32(a[0].str())))),
    Function("sha1sum", "s", Pure(digest::<sha1::Sha1>)),
    Function("sha256sum", "s", Pure(digest::<sha2::Sha256>)),
    Function("sha512sum", "s", Pure(digest::<sha2::Sha512>)),
    Function(
        "adler32sum",
        "s",
        Pure(|a| ok(adler2::adler32_slice(&to_bytes(a[0].str())).to_string())),
    ),
];

fn digest<D: Digest>(a: &[Value]) -> Outcome {
    ok(hex(&D::digest(to_bytes(a[0].str()))))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

fn decoded(result: Outcome<Vec<u8>>) -> Outcome {
    result.map_or_else(ok, |bytes| ok(from_bytes(&bytes)))
}

pub fn base64(bytes: &[u8]) -> String {
    BASE64.encode(bytes)
}

pub fn from_base64(text: &str) -> Outcome<Vec<u8>> {
    let text = text.replace(['\r', '\n'], "");
    BASE64.decode(&text).map_err(|_| {
        let good =
            text.bytes().take_while(|b| b.is_ascii_alphanumeric() || b"+/".contains(b)).count();
        let at = match (&text.as_bytes()[good..], good % 4) {
            ([], partial) => good - partial,
            ([b'=', b'=', ..], 2) => good + 2,
            ([b'='], 2) | ([b'=', ..], 3) => good + 1,
            _ => good,
        };
        format!("illegal base64 data at input byte {at}")
    })
}

fn base32(bytes: &[u8]) -> String {
    let mut out = String::new();
    for group in bytes.chunks(5) {
        let bits =
            (0..5).fold(0_u64, |bits, at| bits << 8 | u64::from(*group.get(at).unwrap_or(&0)));
        let digit = |at: usize| char::from(BASE32[(bits >> (35 - 5 * at) & 31) as usize]);
        out.extend((0..8).map(|at| if at * 5 < group.len() * 8 { digit(at) } else { '=' }));
    }
    out
}

fn from_base32(text: &str) -> Outcome<Vec<u8>> {
    let text = text.replace(['\r', '\n'], "");
    let illegal = |at: usize| format!("illegal base32 data at input byte {at}");
    let (mut out, mut bits, mut held) = (Vec::new(), 0_usize, 0);
    for (at, letter) in text.trim_end_matches('=').bytes().enumerate() {
        bits = bits << 5 | BASE32.iter().position(|&b| b == letter).ok_or_else(|| illegal(at))?;
        held += 5;
        if held >= 8 {
            held -= 8;
            out.push((bits >> held) as u8);
        }
    }
    if text.len().is_multiple_of(8) { Ok(out) } else { Err(illegal(text.len() / 8 * 8)) }
}
