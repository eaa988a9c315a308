//! Host names and record contents in the form that Cloudflare compares them in.

use std::net::Ipv6Addr;

/// In lower case and Punycode, with no final dot.
pub fn ascii(name: &str) -> String {
    let label = |label: &str| {
        // Without the Unicode tables, which would not fit the size limit, nothing is normalised.
        let label = label.to_lowercase();
        match label.is_ascii() {
            true => label,
            false => punycode::encode(&label).map_or(label, |encoded| format!("xn--{encoded}")),
        }
    };
    name.trim_end_matches('.').split('.').map(label).collect::<Vec<_>>().join(".")
}

/// The full form of a name in the zone `apex`.
pub fn qualified(name: &str, apex: &str) -> String {
    match ascii(name) {
        name if name == "@" || name == apex => apex.to_owned(),
        name if name.ends_with(&format!(".{apex}")) => name,
        name => format!("{name}.{apex}"),
    }
}

/// Equal for contents that mean the same in a record of this type.
pub fn content(kind: &str, content: &str) -> String {
    match kind {
        "CNAME" | "MX" | "NS" | "PTR" => ascii(content),
        "AAAA" => {
            content.parse::<Ipv6Addr>().map_or_else(|_| content.to_owned(), |ip| ip.to_string())
        }
        "TXT" => unquoted(content).unwrap_or_else(|| content.to_owned()),
        _ => content.to_owned(),
    }
}

/// The text of a row of quoted strings, joined; none if it is not such a row.
fn unquoted(content: &str) -> Option<String> {
    let (mut joined, mut inside) = (Vec::new(), false);
    let mut rest = content.trim().as_bytes();
    while let [byte, tail @ ..] = rest {
        rest = tail;
        match (byte, tail) {
            (b'"', _) => inside = !inside,
            (b' ', _) if !inside => {}
            _ if !inside => return None,
            (b'\\', [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', after @ ..]) => {
                joined.push(str::from_utf8(&tail[..3]).ok()?.parse().ok()?);
                rest = after;
            }
            (b'\\', [escaped, after @ ..]) => {
                joined.push(*escaped);
                rest = after;
            }
            _ => joined.push(*byte),
        }
    }
    String::from_utf8(joined).ok().filter(|_| !inside)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_completed_once() {
        for (name, full) in [
            ("@", "example.com"),
            ("Example.COM.", "example.com"),
            ("www.example.com", "www.example.com"),
            ("notexample.com", "notexample.com.example.com"),
            ("*.Bücher", "*.xn--bcher-kva.example.com"),
        ] {
            assert_eq!(qualified(name, "example.com"), full);
        }
    }

    #[test]
    fn text_is_compared_as_its_joined_bytes() {
        for (written, meant) in [
            (r#""v=spf1 " "-all""#, "v=spf1 -all"),
            (r#""say \"hi\" caf\195" "\169""#, r#"say "hi" café"#),
            (r#"a "b""#, r#"a "b""#),
            (r#""open"#, r#""open"#),
            (r#""\999""#, r#""\999""#),
        ] {
            assert_eq!(content("TXT", written), meant);
        }
    }
}
