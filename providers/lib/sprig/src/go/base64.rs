//! Base 64, with the leniency and the messages of Go's decoder.

use base64::Engine as _;
use base64::engine::GeneralPurpose;
use base64::engine::general_purpose::PAD;

const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));

pub fn encode(bytes: &[u8]) -> String {
    BASE64.encode(bytes)
}

pub fn decode(text: &str) -> Result<Vec<u8>, String> {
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
