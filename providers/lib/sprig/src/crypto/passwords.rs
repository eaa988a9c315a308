//! bcrypt, AES-256-CBC and the Master Password algorithm.

use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use base64::Engine as _;
use base64::engine::{GeneralPurpose, general_purpose::NO_PAD};
use hmac::{Hmac, Mac};
use isoform_template::Value;
use isoform_template::text::{from_bytes, to_bytes};

use crate::encodings::{base64, from_base64};
use crate::random::Random;
use crate::{Outcome, ok};

const BCRYPT: GeneralPurpose = GeneralPurpose::new(&base64::alphabet::BCRYPT, NO_PAD);

pub fn bcrypt(password: &str, salt: [u8; 16]) -> String {
    const COST: u32 = 10;
    const LONGEST: usize = 72;
    let mut key = to_bytes(password).into_owned();
    if key.len() > LONGEST {
        return "failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes"
            .into();
    }
    key.extend((key.len() < LONGEST).then_some(0));
    let hash = bcrypt::bcrypt(COST, salt, &key);
    format!("$2a${COST}${}{}", BCRYPT.encode(salt), BCRYPT.encode(&hash[..23]))
}

pub fn is_bcrypt_of(password: &str, hash: &str) -> bool {
    let salt = hash.get(7..29).and_then(|salt| BCRYPT.decode(salt).ok()?.try_into().ok());
    salt.is_some_and(|salt| bcrypt(password, salt) == hash)
}

/// Sprig uses the password itself as the key, cut or padded with zeros.
fn cipher(password: &str) -> aes::Aes256 {
    let password = to_bytes(password);
    let key: [u8; 32] = std::array::from_fn(|at| password.get(at).copied().unwrap_or(0));
    aes::Aes256::new(&key.into())
}

fn xor(a: [u8; 16], b: [u8; 16]) -> [u8; 16] {
    std::array::from_fn(|at| a[at] ^ b[at])
}

pub fn encrypt(password: &str, text: &str, random: &mut Random) -> String {
    if text.is_empty() {
        return String::new();
    }
    let (cipher, mut plain) = (cipher(password), to_bytes(text).into_owned());
    let padding = 16 - plain.len() % 16;
    plain.resize(plain.len() + padding, padding as u8);
    let mut previous = random.array();
    let mut out = previous.to_vec();
    for block in plain.as_chunks().0 {
        let mut block = xor(*block, previous).into();
        cipher.encrypt_block(&mut block);
        previous = block.into();
        out.extend(previous);
    }
    base64(&out)
}

pub fn decrypt(password: &str, text: &str) -> Outcome {
    if text.is_empty() {
        return ok("");
    }
    let (cipher, bytes) = (cipher(password), from_base64(text)?);
    let (blocks, rest) = bytes.as_chunks::<16>();
    let mut plain = Vec::new();
    for pair in blocks.windows(2) {
        let mut block = pair[1].into();
        cipher.decrypt_block(&mut block);
        plain.extend(xor(block.into(), pair[0]));
    }
    let length = plain.last().and_then(|&padding| plain.len().checked_sub(padding.into()));
    let length =
        length.filter(|_| rest.is_empty()).ok_or("the password is wrong or the text is damaged")?;
    ok(from_bytes(&plain[..length]))
}

fn patterns(kind: &str) -> Option<&'static str> {
    Some(match kind {
        "maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        "long" => {
            "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv \
             CvccCvcvCvcvno CvcvnoCvccCvcv CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc \
             CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv CvccCvccCvcvno \
             CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc \
             CvccCvcvCvccno"
        }
        "medium" => "CvcnoCvc CvcCvcno",
        "short" => "Cvcn",
        "basic" => "aaanaaan aannaaan aaannaaa",
        "pin" => "nnnn",
        _ => return None,
    })
}

fn alphabet(class: u8) -> &'static [u8] {
    match class {
        b'C' => b"BCDFGHJKLMNPQRSTVWXYZ",
        b'v' => b"aeiou",
        b'c' => b"bcdfghjklmnpqrstvwxyz",
        b'a' => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz",
        b'n' => b"0123456789",
        b'o' => b"@&%?,=[]_:-+*$#!'^~;()/.",
        _ => b"AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()",
    }
}

pub fn derive(a: &[Value]) -> Outcome {
    const FAILED: &str = "failed to derive password";
    let Some(patterns) = patterns(a[1].str()) else {
        return ok(format!("cannot find password template {}", a[1].str()));
    };
    let scoped = |name: &str| {
        [b"com.lyndir.masterpassword", &(name.len() as u32).to_be_bytes()[..], name.as_bytes()]
            .concat()
    };
    let (mut key, cost) = ([0; 64], scrypt::Params::new(15, 8, 2).map_err(|_| FAILED)?);
    scrypt::scrypt(a[2].str().as_bytes(), &scoped(a[3].str()), &cost, &mut key)
        .map_err(|_| FAILED)?;
    let mac = <Hmac<sha2::Sha256> as hmac::KeyInit>::new_from_slice(&key).map_err(|_| FAILED)?;
    let seed = mac
        .chain_update(scoped(a[4].str()))
        .chain_update((a[0].int() as u32).to_be_bytes())
        .finalize()
        .into_bytes();
    let patterns: Vec<_> = patterns.split(' ').collect();
    let classes = patterns[usize::from(seed[0]) % patterns.len()].bytes().map(alphabet);
    ok(classes
        .zip(&seed[1..])
        .map(|(letters, &byte)| char::from(letters[usize::from(byte) % letters.len()]))
        .collect::<String>())
}
