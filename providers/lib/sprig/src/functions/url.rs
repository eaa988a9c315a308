//! `urlParse` and `urlJoin`, which follow Go's `net/url`. The `url` crate follows the web's
//! standard, which refuses `/p` and `//h/p` and drops the port of `http://h:80`.

use isoform_template::text::{from_bytes, to_bytes};
use isoform_template::{Result, Value};

use crate::function::{Function, ok, pure};

pub const FUNCTIONS: &[Function] = &[
    pure("urlParse", "s", |a| parse(a[0].str()).ok_or_else(|| "unable to parse url".into())),
    pure("urlJoin", "m", |a| join(&a[0])),
];

/// Percent-encodes all but the unreserved characters and those in `keep`.
pub fn escape(text: &str, keep: &str) -> String {
    let is_kept = |c: char| c.is_ascii_alphanumeric() || "-_.~".contains(c) || keep.contains(c);
    let one = |&b: &u8| if is_kept(b.into()) { char::from(b).into() } else { format!("%{b:02X}") };
    to_bytes(text).iter().map(one).collect::<String>()
}

fn unescape(text: &str) -> Option<String> {
    let mut parts = text.split('%');
    let mut out = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (code, rest) = part.split_at_checked(2)?;
        out.push(u8::from_str_radix(code, 16).ok()?);
        out.extend(rest.bytes());
    }
    Some(from_bytes(&out).into())
}

fn user_info(text: &str) -> Option<String> {
    let parts: Option<Vec<_>> =
        text.splitn(2, ':').map(|part| Some(escape(&unescape(part)?, "$&+,;="))).collect();
    Some(parts?.join(":"))
}

fn parse(url: &str) -> Option<Value> {
    let (url, fragment) = url.split_once('#').unwrap_or((url, ""));
    let is_scheme = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"+-.".contains(&b))
    };
    let (scheme, rest) =
        url.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", url));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (opaque, authority, path) = match rest.strip_prefix("//") {
        Some(rest) if !scheme.is_empty() || !rest.starts_with('/') => {
            let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            ("", authority, path)
        }
        _ if !scheme.is_empty() && !rest.starts_with('/') => (rest, "", ""),
        _ if rest.split('/').next()?.contains(':') => return None,
        _ => ("", "", rest),
    };
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (name, port) = host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, ""));
    if url.contains(|c: char| c.is_ascii_control())
        || host.contains([' ', '{', '}', '|', '\\', '^', '`'])
        || !port.bytes().all(|b| b.is_ascii_digit())
    {
        return None;
    }
    let fields = [
        ("scheme", scheme.to_ascii_lowercase()),
        ("host", unescape(host)?),
        ("hostname", unescape(name.trim_matches(['[', ']']))?),
        ("path", unescape(path)?),
        ("query", query.into()),
        ("opaque", opaque.into()),
        ("fragment", unescape(fragment)?),
        ("userinfo", user_info(user)?),
    ];
    Some(Value::map(fields.map(|(key, text)| (key, text.into()))))
}

fn join(parts: &Value) -> Result {
    let part = |key: &str| match parts.as_map().and_then(|map| map.get(key)) {
        None => Ok(String::new()),
        Some(Value::Str(text)) => Ok(text.to_string()),
        Some(other) => Err(format!("{key} must be a string, not {}", other.type_name())),
    };
    let around = |before: &str, text: &str, after: &str| {
        if text.is_empty() { String::new() } else { [before, text, after].concat() }
    };
    let (scheme, host, path) =
        (part("scheme")?, part("host")?, escape(&part("path")?, "$&+,/:;=@"));
    let user = user_info(&part("userinfo")?).ok_or("unable to parse userinfo")?;
    let authority = around("", &user, "@") + &escape(&host, "!$&'()*+,;=:[]<>\"");
    let middle = match part("opaque")? {
        opaque if !opaque.is_empty() => opaque,
        _ if authority.is_empty() && (scheme.is_empty() || path.is_empty()) => path,
        _ if host.is_empty() || path.starts_with('/') => format!("//{authority}{path}"),
        _ => format!("//{authority}{}", around("/", &path, "")),
    };
    let fragment = around("#", &escape(&part("fragment")?, "$&+,/:;=?@!()*"), "");
    ok([around("", &scheme, ":"), middle, around("?", &part("query")?, ""), fragment].concat())
}
