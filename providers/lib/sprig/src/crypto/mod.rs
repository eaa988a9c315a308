//! Keys, certificates, password hashes and encryption.

mod certificate;
mod der;
mod issued;
mod keys;
mod passwords;
mod primes;

use isoform_template::{Field, Site, Struct, Value};

use crate::Body::{Pure, Stateful};
use crate::chance::{Offer, Restored};
use crate::encodings::from_base64;
use crate::random::Random;
use crate::{Chance, Function, Library, Outcome, ok};
use certificate::Request;
use issued::Certificate;
use keys::Key;

pub const FUNCTIONS: &[Function] = &[
    Function("bcrypt", "s", Stateful(|l, a, s| bcrypt(l, "bcrypt", a, s))),
    Function("htpasswd", "ss", Stateful(htpasswd)),
    Function("derivePassword", "issss", Pure(passwords::derive)),
    Function("encryptAES", "ss", Stateful(encrypt)),
    Function("decryptAES", "ss", Pure(|a| passwords::decrypt(a[0].str(), a[1].str()))),
    Function("genPrivateKey", "s", Stateful(private_key)),
    Function("buildCustomCert", "ss", Pure(custom)),
    Function("genCA", "si", Stateful(|l, a, s| issue(l, a, s, authority(a), None))),
    Function("genCAWithKey", "sis", Stateful(|l, a, s| issue(l, a, s, authority(a), a.last()))),
    Function("genSelfSignedCert", "sLLi", Stateful(|l, a, s| issue(l, a, s, leaf(a, None), None))),
    Function(
        "genSelfSignedCertWithKey",
        "sLLis",
        Stateful(|l, a, s| issue(l, a, s, leaf(a, None), a.last())),
    ),
    Function("genSignedCert", "sLLic", Stateful(|l, a, s| issue(l, a, s, leaf(a, a.get(4)), None))),
    Function(
        "genSignedCertWithKey",
        "sLLics",
        Stateful(|l, a, s| issue(l, a, s, leaf(a, a.get(4)), a.last())),
    ),
];

/// Hashes the last argument.
fn bcrypt(library: &mut Library<'_>, function: &str, a: &[Value], site: &Site<'_>) -> Outcome {
    let password = a.last().map_or("", Value::str);
    let fits = |hash: &str| passwords::is_bcrypt_of(password, hash);
    let make = |random: &mut Random| Ok(passwords::bcrypt(password, random.array()));
    library.chance.secret(function, a, site, &fits, &make)
}

fn htpasswd(library: &mut Library<'_>, a: &[Value], site: &Site<'_>) -> Outcome {
    if a[0].str().contains(':') {
        return Ok(Value::concat(&[&"invalid username: ".into(), &a[0]]));
    }
    Ok(Value::concat(&[&a[0], &":".into(), &bcrypt(library, "htpasswd", a, site)?]))
}

fn encrypt(library: &mut Library<'_>, a: &[Value], site: &Site<'_>) -> Outcome {
    let (password, text) = (a[0].str(), a[1].str());
    let fits = |other: &str| passwords::decrypt(password, other).is_ok_and(|own| own.str() == text);
    let make = |random: &mut Random| Ok(passwords::encrypt(password, text, random));
    library.chance.secret("encryptAES", a, site, &fits, &make)
}

fn private_key(library: &mut Library<'_>, a: &[Value], site: &Site<'_>) -> Outcome {
    let kind = a[0].str();
    let fits = |pem: &str| keys::is_of_kind(kind, pem);
    library.chance.secret("genPrivateKey", a, site, &fits, &|random| keys::generate(kind, random))
}

fn authority(a: &[Value]) -> Request<'_> {
    Request {
        name: a[0].str(),
        addresses: &[],
        hosts: &[],
        days: a[1].int(),
        authority: true,
        issuer: None,
    }
}

fn leaf<'a>(a: &'a [Value], issuer: Option<&'a Value>) -> Request<'a> {
    let issuer = issuer.and_then(|ca| Some((ca.field("Cert")?.str(), ca.field("Key")?.str())));
    Request {
        name: a[0].str(),
        addresses: a[1].items(),
        hosts: a[2].items(),
        days: a[3].int(),
        authority: false,
        issuer,
    }
}

fn pair(cert: &Value, key: &Value) -> Outcome {
    let fields = vec![Field::new("Cert", cert), Field::new("Key", key)];
    ok(Struct { type_name: "sprig.certificate", fields, ..Struct::default() })
}

fn issue(
    library: &mut Library<'_>,
    a: &[Value],
    site: &Site<'_>,
    request: Request<'_>,
    key: Option<&Value>,
) -> Outcome {
    let (chance, key) = (&mut library.chance, key.map(Value::str));
    let (call, now) = (chance.call("certificate", a, site)?, chance.now);
    let take =
        |chance: &Chance, offer, random: &mut Random| restore(&request, key, offer, chance, random);
    let (made, is_new) = chance.secrets(call, &take, &|random| {
        let key = key.map_or_else(|| Key::rsa(2048, random), Key::parse)?;
        Ok(vec![request.sign(&key, now, random)?, key.pem()])
    })?;
    chance.signers.extend(request.issuer.filter(|_| is_new).map(|(_, key)| key.into()));
    match &made[..] {
        [cert, key] => pair(cert, key),
        _ => Err("the stored certificate is damaged".into()),
    }
}

/// Takes an earlier certificate and its key, as far as they are known, if they meet the request.
fn restore(
    request: &Request<'_>,
    given_key: Option<&str>,
    [cert, offered_key]: Offer,
    chance: &Chance,
    random: &mut Random,
) -> Option<Restored> {
    let mut stand_ins = Vec::new();
    // A key or an authority that was generated but is in no field is lost, and not missed.
    let mut do_without = |text: &str| {
        chance.unseen.iter().any(|own| own == text).then(|| stand_ins.push(text.into()))
    };
    let public = |pem: &str| Some(Key::parse(pem).ok()?.public_info());
    let earlier = cert.as_deref().map(Certificate::parse).transpose().ok()?;
    let wanted = match &earlier {
        Some(earlier) => earlier.public_key.clone(),
        None => public(offered_key.as_deref()?)?,
    };
    let is_wanted = |pem: &&str| public(pem).as_ref() == Some(&wanted);
    if let Some(other) = given_key.filter(|pem| !is_wanted(pem)) {
        do_without(other)?;
    }
    if let Some(earlier) = &earlier {
        request.is_met_by(earlier, chance.now).then_some(())?;
        if !request.has_issuer_of(earlier) {
            do_without(request.issuer?.0)?;
        }
    }
    let key = offered_key.as_deref().into_iter().chain(given_key).find(is_wanted);
    let results = match (cert, key.and_then(|pem| Key::parse(pem).ok())) {
        (Some(cert), Some(key)) => vec![cert, key.pem()],
        (None, Some(key)) => vec![request.sign(&key, chance.now, random).ok()?, key.pem()],
        (cert, None) => {
            let stand_in = keys::generate("ed25519", random).ok()?;
            stand_ins.push(stand_in.clone());
            vec![cert?, stand_in]
        }
    };
    Some(Restored { results, stand_ins })
}

fn custom(a: &[Value]) -> Outcome {
    let decode = |value: &Value, what: &str| {
        let text = from_base64(value.str()).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        text.ok_or_else(|| format!("unable to decode base64 {what}"))
    };
    let (cert, key) = (decode(&a[0], "certificate")?, decode(&a[1], "private key")?);
    Certificate::parse(&cert)?;
    keys::check(&key)?;
    pair(&cert.into(), &key.into())
}
