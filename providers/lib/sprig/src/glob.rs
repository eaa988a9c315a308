use regex_lite::Regex;

use crate::regex::quote;

/// A file pattern: `*` and `?` stop at a slash, `**` does not, with `[a-z]`, `[!a]` and `{a,b}`.
pub struct Glob(Regex);

impl Glob {
    /// Gives nothing for a malformed pattern.
    pub fn new(pattern: &str) -> Option<Self> {
        let mut out = String::from("(?s)^");
        let (mut chars, mut braces) = (pattern.chars().peekable(), 0);
        while let Some(c) = chars.next() {
            match c {
                '*' if chars.next_if_eq(&'*').is_some() => out += ".*",
                '*' => out += "[^/]*",
                '?' => out += "[^/]",
                '{' => {
                    out += "(?:";
                    braces += 1;
                }
                ',' if braces > 0 => out.push('|'),
                '}' if braces > 0 => {
                    out.push(')');
                    braces -= 1;
                }
                '[' => {
                    out += if chars.next_if(|c| matches!(c, '!' | '^')).is_some() {
                        "[^"
                    } else {
                        "["
                    };
                    while let Some(member) = chars.next_if(|c| *c != ']') {
                        out += &quote(&member.to_string());
                    }
                    out.push(chars.next()?);
                }
                '\\' => out += &quote(&chars.next()?.to_string()),
                _ => out += &quote(&c.to_string()),
            }
        }
        Regex::new(&(out + "$")).ok().map(Self)
    }

    /// Whether the whole path matches.
    pub fn matches(&self, path: &str) -> bool {
        self.0.is_match(path)
    }
}
