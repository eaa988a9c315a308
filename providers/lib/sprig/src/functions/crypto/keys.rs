//! Private keys in the PEM forms that Sprig writes, and signatures made with them.
//!
//! The `rsa` crate does not fit: with it and `x509-cert` the Helm provider has 2,580 KB even when
//! they are compiled for size, and 2,500 KB is the limit. The `dsa` crate rests on the same
//! arithmetic, and took 9.0 s for a key in WebAssembly against 3.4 s here.
//!
//! RSA signing here is not constant-time. It signs a chart's own certificates, once each, where
//! nobody else can time it.

use isoform_template::Result;
use num_bigint::BigUint;
use p256::ecdsa::signature::Signer;
use sha2::{Digest, Sha256};

use super::der::{self, INTEGER, OCTETS, OID, SEQUENCE, bits, integer, sequence, tagged};
use super::primes::{number, prime};
use crate::generated::random::Random;

const RSA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01";
const RSA_SHA256: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0b";
const EC: &[u8] = b"\x2a\x86\x48\xce\x3d\x02\x01";
const EC_SHA256: &[u8] = b"\x2a\x86\x48\xce\x3d\x04\x03\x02";
const P256: &[u8] = b"\x2a\x86\x48\xce\x3d\x03\x01\x07";
const ED25519: &[u8] = b"\x2b\x65\x70";
const SHA256_INFO: &[u8] =
    b"\x30\x31\x30\x0d\x06\x09\x60\x86\x48\x01\x65\x03\x04\x02\x01\x05\x00\x04\x20";

pub enum Key {
    /// The numbers of PKCS #1 in order: version, n, e, d, p, q, dp, dq and the inverse of q.
    Rsa(Box<[BigUint; 9]>),
    P256(Box<p256::ecdsa::SigningKey>),
    Ed25519(Box<ed25519_dalek::SigningKey>),
}

pub fn generate(kind: &str, random: &mut Random) -> Result<String> {
    Ok(match kind {
        "" | "rsa" => Key::rsa(4096, random)?.pem(),
        "ecdsa" => loop {
            if let Some(key) = Key::p256(&random.array::<32>()) {
                break key.pem();
            }
        },
        "ed25519" => Key::ed25519(&random.array()).pem(),
        "dsa" => dsa(random),
        _ => format!("Unknown type {kind}"),
    })
}

/// Whether [`generate`] could have made the key.
pub fn is_of_kind(kind: &str, pem: &str) -> bool {
    let kinds = [("", "RSA "), ("rsa", "RSA "), ("ecdsa", "EC "), ("ed25519", ""), ("dsa", "DSA ")];
    let prefix = der::from_pem(pem).and_then(|(label, _)| label.strip_suffix("PRIVATE KEY"));
    prefix.is_some_and(|prefix| kinds.contains(&(kind, prefix)))
}

fn dsa(random: &mut Random) -> String {
    let q = prime(256, &2_u32.into(), random);
    let p = prime(2048, &(&q * 2_u32), random);
    let g = number(2040, random).modpow(&((&p - 1_u32) / &q), &p);
    let x = number(384, random) % (&q - 1_u32) + 1_u32;
    let y = g.modpow(&x, &p);
    der::to_pem("DSA PRIVATE KEY", &sequence(&[&BigUint::ZERO, &p, &q, &g, &y, &x].map(integer)))
}

/// Accepts any private key, also of a kind that cannot sign here.
pub fn check(pem: &str) -> Result<()> {
    let valid = der::from_pem(pem).is_some_and(|(label, bytes)| {
        label.ends_with("PRIVATE KEY") && der::open(&bytes).is_some()
    });
    if valid { Ok(()) } else { Err("error parsing private key: no PEM data in input".into()) }
}

impl Key {
    pub fn rsa(size: usize, random: &mut Random) -> Result<Self> {
        let e = BigUint::from(65537_u32);
        let mut factor = || loop {
            let p = prime(size / 2, &2_u32.into(), random);
            if let Some(exponent) = e.modinv(&(&p - 1_u32)) {
                return (p, exponent);
            }
        };
        let ((p, dp), (q, dq)) = (factor(), factor());
        let inverses = e.modinv(&((&p - 1_u32) * (&q - 1_u32))).zip(q.modinv(&p));
        let (d, q_inverse) = inverses.ok_or("error generating rsa key")?;
        Ok(Self::Rsa([BigUint::ZERO, &p * &q, e, d, p, q, dp, dq, q_inverse].into()))
    }

    fn p256(secret: &[u8]) -> Option<Self> {
        p256::ecdsa::SigningKey::from_slice(secret).ok().map(|key| Self::P256(key.into()))
    }

    fn ed25519(secret: &[u8; 32]) -> Self {
        Self::Ed25519(ed25519_dalek::SigningKey::from_bytes(secret).into())
    }

    pub fn parse(pem: &str) -> Result<Self> {
        check(pem)?;
        let key = der::from_pem(pem).and_then(|(_, bytes)| Self::from_der(&bytes, true));
        key.ok_or_else(|| {
            "error parsing private key: it must be RSA, ECDSA on P-256, or Ed25519".into()
        })
    }

    /// Tells PKCS #1, SEC 1 and (if `outer`) PKCS #8 apart by their shape.
    fn from_der(bytes: &[u8], outer: bool) -> Option<Self> {
        match der::open(bytes)?[..] {
            [_, (SEQUENCE, algorithm), (OCTETS, inner), ..] if outer => {
                match der::split(algorithm)?[..] {
                    [(OID, ED25519)] => {
                        Some(Self::ed25519(der::split(inner)?.first()?.1.try_into().ok()?))
                    }
                    [(OID, RSA), ..] | [(OID, EC), (OID, P256)] => Self::from_der(inner, false),
                    _ => None,
                }
            }
            [_, (OCTETS, secret), ref rest @ ..] => {
                let other_curve =
                    rest.iter().any(|(tag, curve)| *tag == 0xa0 && !curve.ends_with(P256));
                Self::p256(secret).filter(|_| !other_curve)
            }
            ref fields => {
                let integers = fields.iter().filter(|(tag, _)| *tag == INTEGER);
                let numbers = integers.map(|(_, n)| BigUint::from_bytes_be(n));
                let numbers: Box<[_; 9]> = numbers.collect::<Vec<_>>().try_into().ok()?;
                ((512..=16384).contains(&numbers[1].bits()) && numbers[3] < numbers[1])
                    .then_some(Self::Rsa(numbers))
            }
        }
    }

    pub fn pem(&self) -> String {
        match self {
            Self::Rsa(numbers) => {
                der::to_pem("RSA PRIVATE KEY", &sequence(&numbers.each_ref().map(integer)))
            }
            Self::P256(key) => {
                let parts = [
                    tagged(INTEGER, &[1]),
                    tagged(OCTETS, &key.to_bytes()),
                    tagged(0xa0, &tagged(OID, P256)),
                    tagged(0xa1, &bits(&self.public().1)),
                ];
                der::to_pem("EC PRIVATE KEY", &sequence(&parts))
            }
            Self::Ed25519(key) => {
                let secret = tagged(OCTETS, &tagged(OCTETS, key.as_bytes()));
                let parts = [tagged(INTEGER, &[0]), self.public().0, secret];
                der::to_pem("PRIVATE KEY", &sequence(&parts))
            }
        }
    }

    /// The algorithm identifier and the public key.
    pub fn public(&self) -> (Vec<u8>, Vec<u8>) {
        match self {
            Self::Rsa(numbers) => (
                sequence(&[tagged(OID, RSA), tagged(5, &[])]),
                sequence(&[integer(&numbers[1]), integer(&numbers[2])]),
            ),
            Self::P256(key) => (
                sequence(&[tagged(OID, EC), tagged(OID, P256)]),
                key.verifying_key().to_sec1_point(false).as_bytes().into(),
            ),
            Self::Ed25519(key) => {
                (self.signature_algorithm(), key.verifying_key().as_bytes().into())
            }
        }
    }

    /// The same as a certificate holds it.
    pub fn public_info(&self) -> Vec<u8> {
        let (algorithm, public) = self.public();
        sequence(&[algorithm, bits(&public)])
    }

    pub fn signature_algorithm(&self) -> Vec<u8> {
        match self {
            Self::Rsa(_) => sequence(&[tagged(OID, RSA_SHA256), tagged(5, &[])]),
            Self::P256(_) => sequence(&[tagged(OID, EC_SHA256)]),
            Self::Ed25519(_) => sequence(&[tagged(OID, ED25519)]),
        }
    }

    pub fn sign(&self, message: &[u8]) -> Vec<u8> {
        match self {
            Self::Rsa(numbers) => {
                let length = numbers[1].bits().div_ceil(8) as usize;
                let padding = vec![0xff; length - SHA256_INFO.len() - 35];
                let block =
                    [&[1], &padding[..], &[0], SHA256_INFO, &Sha256::digest(message)].concat();
                let signature =
                    BigUint::from_bytes_be(&block).modpow(&numbers[3], &numbers[1]).to_bytes_be();
                [vec![0; length - signature.len()], signature].concat()
            }
            Self::P256(key) => {
                let signature: p256::ecdsa::Signature = Signer::sign(&**key, message);
                let (r, s) = signature.split_bytes();
                sequence(&[r, s].map(|half| integer(&BigUint::from_bytes_be(&half))))
            }
            Self::Ed25519(key) => key.sign(message).to_bytes().into(),
        }
    }
}
