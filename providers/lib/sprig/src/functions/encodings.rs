//! Base 64, base 32 and digests. Text that cannot be decoded gives a message, not an error.

use data_encoding::{BASE32, HEXLOWER};
use isoform_template::text::{from_bytes, to_bytes};
use isoform_template::{Result, Value};
use sha2::Digest;

use crate::function::{Function, ok, pure};
use crate::go::base64;

pub const FUNCTIONS: &[Function] = &[
    pure("b64enc", "s", |a| ok(base64::encode(&to_bytes(a[0].str())))),
    pure("b64dec", "s", |a| decoded(base64::decode(a[0].str()))),
    pure("b32enc", "s", |a| ok(BASE32.encode(&to_bytes(a[0].str())))),
    pure("b32dec", "s", |a| decoded(from_base32(a[0].str()))),
    pure("sha1sum", "s", digest::<sha1::Sha1>),
    pure("sha256sum", "s", digest::<sha2::Sha256>),
    pure("sha512sum", "s", digest::<sha2::Sha512>),
    pure("adler32sum", "s", |a| ok(adler2::adler32_slice(&to_bytes(a[0].str())).to_string())),
];

fn digest<D: Digest>(a: &[Value]) -> Result {
    ok(HEXLOWER.encode(&D::digest(to_bytes(a[0].str()))))
}

fn decoded(result: Result<Vec<u8>>) -> Result {
    result.map_or_else(ok, |bytes| ok(from_bytes(&bytes)))
}

fn from_base32(text: &str) -> Result<Vec<u8>> {
    let (text, mut lenient) = (text.replace(['\r', '\n'], ""), BASE32.specification());
    lenient.check_trailing_bits = false;
    let encoding = lenient.encoding().map_err(|error| error.to_string())?;
    encoding.decode(text.as_bytes()).map_err(|error| {
        // Go reports a wrong character before a wrong length.
        let wrong = text.trim_end_matches('=').find(|c| !lenient.symbols.contains(c));
        format!("illegal base32 data at input byte {}", wrong.unwrap_or(error.position))
    })
}
