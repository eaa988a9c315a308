//! X.509 certificates with the fields that Sprig gives them.
//!
//! `x509-cert` with the key-format crates takes about as many lines to use, and adds 150 KB to the
//! Helm provider, all of which a first render has to compile.

use std::net::IpAddr;
use std::ops::Range;

use isoform_template::{Result, Value};
use sha2::{Digest, Sha256};

use super::der::{self, INTEGER, OCTETS, OID, bits, integer, sequence, tagged};
use super::issued::{Certificate, SUBJECT_KEY_ID};
use super::keys::Key;
use super::primes::number;
use crate::functions::time::format_unix;
use crate::generated::random::Random;

const KEY_USAGE: u8 = 15;
const ALTERNATIVE_NAMES: u8 = 17;
const BASIC_CONSTRAINTS: u8 = 19;
const AUTHORITY_KEY_ID: u8 = 35;
const EXTENDED_KEY_USAGE: u8 = 37;
const SERVER_AUTH: &[u8] = b"\x2b\x06\x01\x05\x05\x07\x03\x01";
const CLIENT_AUTH: &[u8] = b"\x2b\x06\x01\x05\x05\x07\x03\x02";

/// What a template asks of a certificate.
#[derive(Default)]
pub struct Request<'a> {
    pub name: &'a str,
    pub addresses: &'a [Value],
    pub hosts: &'a [Value],
    pub days: i64,
    pub authority: bool,
    /// The signer's certificate and key; without them the certificate signs itself.
    pub issuer: Option<(&'a str, &'a str)>,
}

fn flag(set: bool) -> Vec<u8> {
    if set { tagged(1, &[0xff]) } else { Vec::new() }
}

fn extension(id: u8, critical: bool, value: &[u8]) -> Vec<u8> {
    sequence(&[tagged(OID, &[0x55, 0x1d, id]), flag(critical), tagged(OCTETS, value)])
}

fn time(seconds: i64) -> Result<Vec<u8>> {
    let text = format_unix(seconds, "20060102150405Z")?;
    let short = ("1950".."2050").contains(&text.as_str());
    Ok(if short { tagged(0x17, &text.as_bytes()[2..]) } else { tagged(0x18, text.as_bytes()) })
}

impl Request<'_> {
    pub fn sign(&self, key: &Key, now: i64, random: &mut Random) -> Result<String> {
        let subject = self.subject();
        let (issuer, signer) = match self.issuer {
            Some((cert, key)) => (Some(Certificate::parse(cert)?), Some(Key::parse(key)?)),
            None => (None, None),
        };
        let signer = signer.as_ref().unwrap_or(key);
        let issuer_id = issuer.as_ref().and_then(|issuer| self.authority_id(issuer));
        let extensions = self.extensions(&key.public().1, issuer_id)?;
        let body = sequence(&[
            tagged(0xa0, &tagged(INTEGER, &[2])),
            integer(&number(128, random)),
            signer.signature_algorithm(),
            issuer.map_or_else(|| subject.clone(), |issuer| issuer.subject),
            sequence(&[time(now)?, time(now.saturating_add(self.days.saturating_mul(86_400)))?]),
            subject,
            key.public_info(),
            tagged(0xa3, &sequence(&extensions)),
        ]);
        let signature = bits(&signer.sign(&body));
        Ok(der::to_pem("CERTIFICATE", &sequence(&[body, signer.signature_algorithm(), signature])))
    }

    /// Whether a certificate is still valid, and says what this one would about its subject.
    pub fn is_met_by(&self, certificate: &Certificate, now: i64) -> bool {
        let lasts = |period: Range<i64>| (period.end - period.start + 60) / 86_400 == self.days;
        let constraints = sequence(&[flag(self.authority)]);
        let names = certificate.extension(ALTERNATIVE_NAMES);
        certificate.subject == self.subject()
            && certificate.period().is_some_and(|period| now < period.end && lasts(period))
            && certificate.extension(BASIC_CONSTRAINTS) == Some(&constraints[..])
            && self.names().is_ok_and(|own| own.as_deref() == names)
    }

    /// Whether a certificate names the signer that this one would.
    pub fn has_issuer_of(&self, certificate: &Certificate) -> bool {
        let Some((issuer, _)) = self.issuer else { return certificate.issuer == self.subject() };
        Certificate::parse(issuer).is_ok_and(|issuer| {
            certificate.issuer == issuer.subject
                && certificate.extension(AUTHORITY_KEY_ID) == self.authority_id(&issuer).as_deref()
        })
    }

    fn authority_id(&self, issuer: &Certificate) -> Option<Vec<u8>> {
        let id = issuer.key_id().filter(|_| issuer.subject != self.subject())?;
        Some(sequence(&[tagged(0x80, id)]))
    }

    fn subject(&self) -> Vec<u8> {
        if self.name.is_empty() {
            return sequence(&[]);
        }
        let printable =
            self.name.bytes().all(|b| b.is_ascii_alphanumeric() || b" '()+,-./:=?".contains(&b));
        let name = tagged(if printable { 0x13 } else { 0x0c }, self.name.as_bytes());
        sequence(&[tagged(0x31, &sequence(&[tagged(OID, b"\x55\x04\x03"), name]))])
    }

    fn extensions(&self, public: &[u8], issuer_id: Option<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        // Digital signature and key encipherment, and for an authority certificate signing.
        let usage = if self.authority { [2, 0xa4] } else { [5, 0xa0] };
        let purposes = sequence(&[tagged(OID, SERVER_AUTH), tagged(OID, CLIENT_AUTH)]);
        let mut list = vec![
            extension(KEY_USAGE, true, &tagged(3, &usage)),
            extension(EXTENDED_KEY_USAGE, false, &purposes),
            extension(BASIC_CONSTRAINTS, true, &sequence(&[flag(self.authority)])),
        ];
        let own_id = tagged(OCTETS, &Sha256::digest(public)[..20]);
        list.extend(self.authority.then(|| extension(SUBJECT_KEY_ID, false, &own_id)));
        list.extend(issuer_id.map(|id| extension(AUTHORITY_KEY_ID, false, &id)));
        let critical = self.name.is_empty();
        list.extend(self.names()?.map(|names| extension(ALTERNATIVE_NAMES, critical, &names)));
        Ok(list)
    }

    /// The alternative names, if there are any.
    fn names(&self) -> Result<Option<Vec<u8>>> {
        let shown = |value: &Value| match value {
            Value::Secret(secret) => secret.masked.to_string(),
            Value::List(..) | Value::Map(..) | Value::Struct(_) => value.type_name().into(),
            scalar => scalar.print().unwrap_or_default(),
        };
        let mut names = Vec::new();
        for host in self.hosts {
            match host.bare() {
                Value::Str(host) if host.is_ascii() => names.push(tagged(0x82, host.as_bytes())),
                _ => return Err(format!("error processing alternate dns name: {}", shown(host))),
            }
        }
        for address in self.addresses {
            names.push(match address.str().parse::<IpAddr>().map(|ip| ip.to_canonical()) {
                Ok(IpAddr::V4(ip)) => tagged(0x87, &ip.octets()),
                Ok(IpAddr::V6(ip)) => tagged(0x87, &ip.octets()),
                Err(_) => return Err(format!("error parsing ip: {}", shown(address))),
            });
        }
        Ok((!names.is_empty()).then(|| sequence(&names)))
    }
}
