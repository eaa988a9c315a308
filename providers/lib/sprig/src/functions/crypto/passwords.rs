//! bcrypt, AES-256-CBC and the Master Password algorithm.

use ::base64::Engine as _;
use ::base64::engine::{GeneralPurpose, general_purpose::NO_PAD};
use aes::Aes256;
use cbc::cipher::block_padding::{NoPadding, Pkcs7};
use cbc::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use hmac::{Hmac, KeyInit, Mac};
use isoform_template::text::{from_bytes, to_bytes};
use isoform_template::{Result, Value};

use crate::function::ok;
use crate::generated::random::Random;
use crate::go::base64;

const BCRYPT: GeneralPurpose = GeneralPurpose::new(&::base64::alphabet::BCRYPT, NO_PAD);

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
fn cipher<Mode: KeyIvInit>(password: &str, iv: &[u8]) -> Result<Mode> {
    let mut key = to_bytes(password).into_owned();
    key.resize(32, 0);
    Mode::new_from_slices(&key, iv).map_err(|error| error.to_string())
}

pub fn encrypt(password: &str, text: &str, random: &mut Random) -> Result<String> {
    if text.is_empty() {
        return Ok(String::new());
    }
    let iv = random.bytes(16);
    let cipher: cbc::Encryptor<Aes256> = cipher(password, &iv)?;
    Ok(base64::encode(&[iv, cipher.encrypt_padded_vec::<Pkcs7>(&to_bytes(text))].concat()))
}

pub fn decrypt(password: &str, text: &str) -> Result {
    const DAMAGED: &str = "the password is wrong or the text is damaged";
    if text.is_empty() {
        return ok("");
    }
    let bytes = base64::decode(text)?;
    let (iv, blocks) = bytes.split_at_checked(16).ok_or(DAMAGED)?;
    let cipher: cbc::Decryptor<Aes256> = cipher(password, iv)?;
    // Sprig reads only the last byte of the padding.
    let plain = cipher.decrypt_padded_vec::<NoPadding>(blocks).map_err(|_| DAMAGED)?;
    let length = plain.last().and_then(|&padding| plain.len().checked_sub(padding.into()));
    ok(from_bytes(&plain[..length.ok_or(DAMAGED)?]))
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

pub fn derive(a: &[Value]) -> Result {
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
    let mac = Hmac::<sha2::Sha256>::new_from_slice(&key).map_err(|_| FAILED)?;
    let site = [scoped(a[4].str()), (a[0].int() as u32).to_be_bytes().into()].concat();
    let seed = mac.chain_update(site).finalize().into_bytes();
    let patterns: Vec<_> = patterns.split(' ').collect();
    let classes = patterns[usize::from(seed[0]) % patterns.len()].bytes().map(alphabet);
    let pick =
        |(letters, &byte): (&[u8], &u8)| char::from(letters[usize::from(byte) % letters.len()]);
    ok(classes.zip(&seed[1..]).map(pick).collect::<String>())
}
