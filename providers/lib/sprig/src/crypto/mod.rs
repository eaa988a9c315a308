//! Keys, certificates, password hashes and encryption.

mod certificate;
mod der;
mod keys;
mod passwords;
mod primes;

use isoform_template::{Field, Site, Struct, Value};

use crate::Body::{Pure, Stateful};
use crate::encodings::from_base64;
use crate::{Function, Library, Outcome, ok};
use certificate::Request;
use keys::Key;

pub const FUNCTIONS: &[Function] = &[
    Function(
        "bcrypt",
        "s",
        Stateful(|l, a, s| {
            l.chance.secret("bcrypt", a, s, |r| Ok(passwords::bcrypt(a[0].str(), r)))
        }),
    ),
    Function("htpasswd", "ss", Stateful(htpasswd)),
    Function("derivePassword", "issss", Pure(passwords::derive)),
    Function(
        "encryptAES",
        "ss",
        Stateful(|l, a, s| {
            l.chance
                .secret("encryptAES", a, s, |r| Ok(passwords::encrypt(a[0].str(), a[1].str(), r)))
        }),
    ),
    Function("decryptAES", "ss", Pure(|a| passwords::decrypt(a[0].str(), a[1].str()))),
    Function(
        "genPrivateKey",
        "s",
        Stateful(|l, a, s| {
            l.chance.secret("genPrivateKey", a, s, |r| keys::generate(a[0].str(), r))
        }),
    ),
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

fn htpasswd(library: &mut Library<'_>, a: &[Value], site: &Site<'_>) -> Outcome {
    let user = a[0].str();
    if user.contains(':') {
        return ok(format!("invalid username: {user}"));
    }
    let hash = library
        .chance
        .secret("htpasswd", a, site, |random| Ok(passwords::bcrypt(a[1].str(), random)))?;
    ok(format!("{user}:{}", hash.str()))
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

fn pair(cert: &str, key: &str) -> Outcome {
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
    let now = library.chance.now;
    let made = library.chance.remember("certificate", a, site, true, &|random| {
        let key = match key {
            Some(pem) => Key::parse(pem.str())?,
            None => Key::rsa(2048, random)?,
        };
        Ok(vec![request.sign(&key, now, random)?, key.pem()])
    })?;
    match &made[..] {
        [cert, key] => pair(cert, key),
        _ => Err("the stored certificate is damaged".into()),
    }
}

fn custom(a: &[Value]) -> Outcome {
    let decode = |value: &Value, what: &str| {
        let text = from_base64(value.str()).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        text.ok_or_else(|| format!("unable to decode base64 {what}"))
    };
    let (cert, key) = (decode(&a[0], "certificate")?, decode(&a[1], "private key")?);
    certificate::Issuer::parse(&cert)?;
    keys::check(&key)?;
    pair(&cert, &key)
}
