//! As much of DER and PEM as keys and certificates need.

use num_bigint::BigUint;

use crate::go::base64;

pub const INTEGER: u8 = 2;
pub const OCTETS: u8 = 4;
pub const OID: u8 = 6;
pub const SEQUENCE: u8 = 0x30;

pub fn tagged(tag: u8, content: &[u8]) -> Vec<u8> {
    let length: Vec<u8> = content.len().to_be_bytes().into_iter().skip_while(|&b| b == 0).collect();
    match content.len() {
        short @ ..0x80 => [&[tag, short as u8], content].concat(),
        _ => [&[tag, 0x80 | length.len() as u8], &length[..], content].concat(),
    }
}

pub fn sequence(parts: &[Vec<u8>]) -> Vec<u8> {
    tagged(SEQUENCE, &parts.concat())
}

pub fn integer(value: &BigUint) -> Vec<u8> {
    let sign: &[u8] = if value.bits() > 0 && value.bits().is_multiple_of(8) { &[0] } else { &[] };
    tagged(INTEGER, &[sign, &value.to_bytes_be()].concat())
}

pub fn bits(bytes: &[u8]) -> Vec<u8> {
    tagged(3, &[&[0], bytes].concat())
}

/// The tag and content of each element in some content.
pub fn split(mut bytes: &[u8]) -> Option<Vec<(u8, &[u8])>> {
    let mut elements = Vec::new();
    while let [tag, first, rest @ ..] = bytes {
        let (length, rest) = match first {
            ..=0x7f => (usize::from(*first), rest),
            0x81..=0x83 => {
                let (digits, rest) = rest.split_at_checked(usize::from(first & 3))?;
                (digits.iter().fold(0, |length, &b| length << 8 | usize::from(b)), rest)
            }
            _ => return None,
        };
        let (content, rest) = rest.split_at_checked(length)?;
        elements.push((*tag, content));
        bytes = rest;
    }
    bytes.is_empty().then_some(elements)
}

/// The elements inside the first element.
pub fn open(bytes: &[u8]) -> Option<Vec<(u8, &[u8])>> {
    split(split(bytes)?.first()?.1)
}

pub fn to_pem(label: &str, bytes: &[u8]) -> String {
    let lines: String = bytes.chunks(48).map(|line| base64::encode(line) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}

pub fn from_pem(text: &str) -> Option<(&str, Vec<u8>)> {
    let (label, rest) = text.split_once("-----BEGIN ")?.1.split_once("-----")?;
    let body = rest.split_once("-----END ")?.0.replace([' ', '\t'], "");
    Some((label, base64::decode(&body).ok()?))
}
