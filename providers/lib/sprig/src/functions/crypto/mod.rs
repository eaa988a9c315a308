//! Keys, certificates, password hashes and encryption.

mod certificate;
mod der;
mod issued;
mod keys;
mod passwords;
mod primes;

use isoform_template::{Field, Result, Struct, Value};

use crate::function::{Context, Function, ok, pure, stateful};
use crate::generated::memo::{Entry, Previous};
use crate::generated::random::Random;
use crate::go::base64;
use certificate::Request;
use issued::Certificate;
use keys::Key;

pub const FUNCTIONS: &[Function] = &[
    stateful("bcrypt", "s", |c, a| bcrypt(c, "bcrypt", a)),
    stateful("htpasswd", "ss", htpasswd),
    pure("derivePassword", "issss", passwords::derive),
    stateful("encryptAES", "ss", encrypt),
    pure("decryptAES", "ss", |a| passwords::decrypt(a[0].str(), a[1].str())),
    stateful("genPrivateKey", "s", private_key),
    pure("buildCustomCert", "ss", custom),
    stateful("genCA", "si", |c, a| issue(c, a, authority(a), None)),
    stateful("genCAWithKey", "sis", |c, a| issue(c, a, authority(a), a.last())),
    stateful("genSelfSignedCert", "sLLi", |c, a| issue(c, a, leaf(a), None)),
    stateful("genSelfSignedCertWithKey", "sLLis", |c, a| issue(c, a, leaf(a), a.last())),
    stateful("genSignedCert", "sLLic", |c, a| issue(c, a, leaf(a), None)),
    stateful("genSignedCertWithKey", "sLLics", |c, a| issue(c, a, leaf(a), a.last())),
];

/// Hashes the last argument.
fn bcrypt(context: &mut Context<'_>, function: &str, a: &[Value]) -> Result {
    let password = a.last().map_or("", Value::str);
    let fits = |hash: &str| passwords::is_bcrypt_of(password, hash);
    let make = |random: &mut Random| Ok(passwords::bcrypt(password, random.array()));
    context.chance.call(function, a, context.site)?.secret(&fits, &make)
}

fn htpasswd(context: &mut Context<'_>, a: &[Value]) -> Result {
    if a[0].str().contains(':') {
        return Ok(Value::concat(&[&"invalid username: ".into(), &a[0]]));
    }
    Ok(Value::concat(&[&a[0], &":".into(), &bcrypt(context, "htpasswd", a)?]))
}

fn encrypt(context: &mut Context<'_>, a: &[Value]) -> Result {
    let (password, text) = (a[0].str(), a[1].str());
    let fits = |other: &str| passwords::decrypt(password, other).is_ok_and(|own| own.str() == text);
    let make = |random: &mut Random| passwords::encrypt(password, text, random);
    context.chance.call("encryptAES", a, context.site)?.secret(&fits, &make)
}

fn private_key(context: &mut Context<'_>, a: &[Value]) -> Result {
    let kind = a[0].str();
    let fits = |pem: &str| keys::is_of_kind(kind, pem);
    let make = |random: &mut Random| keys::generate(kind, random);
    context.chance.call("genPrivateKey", a, context.site)?.secret(&fits, &make)
}

fn authority(a: &[Value]) -> Request<'_> {
    Request { name: a[0].str(), days: a[1].int(), authority: true, ..Request::default() }
}

fn leaf(a: &[Value]) -> Request<'_> {
    let issuer = a.get(4).and_then(|ca| Some((ca.field("Cert")?.str(), ca.field("Key")?.str())));
    let (name, addresses, hosts, days) = (a[0].str(), a[1].items(), a[2].items(), a[3].int());
    Request { name, addresses, hosts, days, authority: false, issuer }
}

fn pair(cert: &Value, key: &Value) -> Result {
    ok(Struct::new("sprig.certificate", [Field::new("Cert", cert), Field::new("Key", key)]))
}

fn issue(context: &mut Context<'_>, a: &[Value], request: Request, key: Option<&Value>) -> Result {
    let (chance, key) = (&mut *context.chance, key.map(Value::str));
    let (now, unused) = (chance.now, chance.unused.clone());
    let restore = |previous, random: &mut _| restore(&request, key, previous, &unused, now, random);
    let make = |random: &mut Random| {
        let key = key.map_or_else(|| Key::rsa(2048, random), Key::parse)?;
        Ok(vec![request.sign(&key, now, random)?, key.pem()])
    };
    let (made, is_new) = chance.call("certificate", a, context.site)?.secrets(&restore, &make)?;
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
    [cert, previous_key]: Previous,
    unused: &[String],
    now: i64,
    random: &mut Random,
) -> Option<Entry> {
    let mut stand_ins = Vec::new();
    // A generated key or authority that is in no field may differ from the one that Helm used.
    let mut do_without =
        |text: &str| unused.iter().any(|own| own == text).then(|| stand_ins.push(text.into()));
    let public = |pem: &str| Some(Key::parse(pem).ok()?.public_info());
    let earlier = cert.as_deref().map(Certificate::parse).transpose().ok()?;
    let wanted = match &earlier {
        Some(earlier) => earlier.public_key.clone(),
        None => public(previous_key.as_deref()?)?,
    };
    let is_wanted = |pem: &&str| public(pem).as_ref() == Some(&wanted);
    if let Some(other) = given_key.filter(|pem| !is_wanted(pem)) {
        do_without(other)?;
    }
    if let Some(earlier) = &earlier {
        request.is_met_by(earlier, now).then_some(())?;
        if !request.has_issuer_of(earlier) {
            do_without(request.issuer?.0)?;
        }
    }
    let key = previous_key.as_deref().into_iter().chain(given_key).find(is_wanted);
    let results = match (cert, key.and_then(|pem| Key::parse(pem).ok())) {
        (Some(cert), Some(key)) => vec![cert, key.pem()],
        (None, Some(key)) => vec![request.sign(&key, now, random).ok()?, key.pem()],
        (cert, None) => {
            let stand_in = keys::generate("ed25519", random).ok()?;
            stand_ins.push(stand_in.clone());
            vec![cert?, stand_in]
        }
    };
    Some(Entry { results, stand_ins, ..Entry::default() })
}

fn custom(a: &[Value]) -> Result {
    let decode = |value: &Value, what: &str| {
        let text = base64::decode(value.str()).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        text.ok_or_else(|| format!("unable to decode base64 {what}"))
    };
    let (cert, key) = (decode(&a[0], "certificate")?, decode(&a[1], "private key")?);
    Certificate::parse(&cert)?;
    keys::check(&key)?;
    pair(&cert.into(), &key.into())
}
