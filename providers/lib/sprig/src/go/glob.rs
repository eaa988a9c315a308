use regex_lite::Regex;

use super::regexp::quote;

/// A file pattern: `*` and `?` stop at a slash, `**` does not, with `[a-z]`, `[!a]` and `{a,b}`.
// `globset` would add 516 KB to the component, and its `**` matches only whole directories,
// where Helm's `**.ini` matches `conf/a.ini`.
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
                    let negated = chars.next_if(|c| matches!(c, '!' | '^')).is_some();
                    out += if negated { "[^" } else { "[" };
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
