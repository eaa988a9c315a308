//! Finding credentials that are written out in a file, so that an error does not quote them.
//!
//! An error may come before any provider has said what is secret, and from a file that does not
//! even parse. So this goes by the lines as they stand: by keys, and by indentation.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::{SourceFile, Span};

#[expect(clippy::expect_used, reason = "the patterns are constants, which the tests use")]
fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// A key and its colon, or a brace.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| regex(r#"([A-Za-z0-9_./-]+)["']?: *|[{}]"#));

/// A scalar inside braces.
static SCALAR: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"^(?:"(?:\\.|[^"\\])*"|'[^']*')?(?:\$\{[^}]*\}|[^,}])*"#));

/// Says that the map which holds it declares a secret.
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"["']?(?:(?:type|kind)["']?: *[^ ,]*Secret(?:[^A-Za-z]|$)|secret["']?: *true)"#)
});

/// How the keys of credentials end.
const ENDINGS: &str = "password passwd passphrase secret token credentials apikey accesskey \
                       privatekey secretkey";

/// The keys under which the declaration of a secret has its values.
const CONTENTS: [&str; 3] = ["data", "stringData", "default"];

/// Values that are no credential, whatever their key.
const FLAGS: [&str; 7] = ["true", "false", "yes", "no", "on", "off", "null"];

/// How many lines around are looked at, so that a file with many mistakes is not read for each.
const REACH: usize = 2000;

impl Span {
    /// Whether it touches a value that looks like a credential.
    pub fn has_credential(&self) -> bool {
        let found = self.file.credentials(self.range.start);
        found.iter().any(|at| at.start < self.range.end && self.range.start < at.end)
    }
}

impl SourceFile {
    /// The values that look like credentials on the line that holds the offset `at`.
    pub fn credentials(&self, at: usize) -> Vec<Range<usize>> {
        let before = &self.text[..self.text.floor_char_boundary(at)];
        let start = before.rfind('\n').map_or(0, |end| end + 1);
        let (above, rest) = self.text.split_at(start);
        let line = rest.lines().next().unwrap_or_default();
        let parents = parents(above, line);

        let declared = LazyCell::new(|| {
            parents.iter().chain([&line]).any(|level| DECLARATION.is_match(level))
                || has_declaration(above.lines().rev(), line)
                || has_declaration(rest.lines().skip(1), line)
        });
        let is_content = |key: &str| CONTENTS.contains(&key) && *declared;
        let in_content = parents.iter().any(|parent| keys(parent).any(is_content));
        let in_text = parents.iter().any(|parent| {
            parent.trim_end().trim_end_matches(['-', '+']).ends_with(['|', '>'])
                && (in_content || keys(parent).any(names_credential))
        });
        let found = if in_text || in_content && keys(line).next().is_none() {
            let whole = indentation(line)..line.trim_end().len();
            vec![whole]
        } else {
            let braces = parents.iter().map(|parent| depth(parent)).sum();
            values(line, braces, in_content, is_content)
        };
        let found = found.into_iter().filter(|at| line.get(at.clone()).is_some_and(is_literal));
        found.map(|at| start + at.start..start + at.end).collect()
    }
}

/// The values on `line` whose keys name a credential, or that are a secret's content. The line
/// starts inside so many `braces`.
fn values(
    line: &str,
    mut braces: isize,
    in_content: bool,
    is_content: impl Fn(&str) -> bool,
) -> Vec<Range<usize>> {
    let (mut found, mut at) = (Vec::new(), 0);
    // The depth that the braces of a secret's content on this line began at.
    let mut content = None;
    while let Some(token) = TOKEN.captures_at(line, at) {
        at = token.get_match().end();
        let rest = line[at..].trim_end();
        match (&token[0], token.get(1).map(|key| key.as_str())) {
            ("{", _) => braces += 1,
            (_, None) => {
                braces -= 1;
                content = content.filter(|outside| braces > *outside);
            }
            (_, Some(key)) if rest.starts_with('{') => {
                content = content.or(is_content(key).then_some(braces));
            }
            (_, Some(key)) => {
                if in_content || content.is_some() || is_content(key) || names_credential(key) {
                    let scalar = SCALAR.find(rest).filter(|_| braces > 0);
                    let end = at + scalar.map_or(rest.len(), |scalar| scalar.end());
                    found.push(at..end);
                    at = end;
                }
            }
        }
    }
    found
}

/// The lines above `line` that it is indented under, the nearest first.
fn parents<'a>(above: &'a str, line: &str) -> Vec<&'a str> {
    let mut least = indentation(line);
    let is_parent = |other: &&str| {
        let outer = has_content(other) && indentation(other) < least;
        least = if outer { indentation(other) } else { least };
        outer
    };
    above.lines().rev().take(REACH).filter(is_parent).collect()
}

/// Whether one of the lines that lead away from `line` declares a secret, as a key of the same map
/// or of one around it.
fn has_declaration<'a>(away: impl Iterator<Item = &'a str>, line: &str) -> bool {
    let mut least = indentation(line);
    away.take(REACH).filter(|other| has_content(other)).any(|other| {
        least = least.min(indentation(other));
        indentation(other) == least
            && DECLARATION.find(other).is_some_and(|found| found.start() == least)
    })
}

fn keys(line: &str) -> impl Iterator<Item = &str> {
    TOKEN.captures_iter(line).filter_map(|token| Some(token.get(1)?.as_str()))
}

fn names_credential(key: &str) -> bool {
    let key = key.to_ascii_lowercase().replace(['_', '-', '.'], "");
    ENDINGS.split_whitespace().any(|ending| key.ends_with(ending))
}

/// An expression holds no secret's text, and an error is often about it.
fn is_literal(value: &str) -> bool {
    let has_expression = value.split_once("${").is_some_and(|(before, after)| {
        after.contains('}') || before.trim_matches(['"', '\'']).is_empty()
    });
    !has_expression && value.contains(|c| !"|>-+ ".contains(c)) && !FLAGS.contains(&value)
}

fn has_content(line: &str) -> bool {
    !matches!(line.trim_start().chars().next(), None | Some('#'))
}

/// The dash of a list's item counts as indentation.
fn indentation(line: &str) -> usize {
    let text = line.trim_start();
    line.len() - text.strip_prefix("- ").map_or(text, str::trim_start).len()
}

/// How many more braces it opens than it closes.
fn depth(line: &str) -> isize {
    line.matches('{').count().cast_signed() - line.matches('}').count().cast_signed()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text between each `«` and `»` must be found, and nothing else.
    #[track_caller]
    fn assert_finds(marked: &str) {
        let file = SourceFile { name: String::new(), text: marked.replace(['«', '»'], "") };
        let starts = [0].into_iter().chain(file.text.match_indices('\n').map(|(at, _)| at + 1));
        let mut shown = file.text.clone();
        for at in starts.flat_map(|at| file.credentials(at)).collect::<Vec<_>>().iter().rev() {
            shown.insert(at.end, '»');
            shown.insert(at.start, '«');
        }
        assert_eq!(shown, marked);
    }

    #[test]
    fn a_key_names_a_credential() {
        assert_finds(
            "
password:
  type: local:Password
auth: {user: me, db_password: «'a, b}'», port: 1, token: '${config.token}'}
API_KEY: «not: \"valid, é»
url: https://host
mountToken: true
privateKey: |
  «line: one»
other: two",
        );
    }

    #[test]
    fn the_content_of_a_declared_secret_is_one_whatever_its_keys() {
        assert_finds(
            "
config:
  pin: {secret: true, default: «1234»}
  size: {default: 1}
resources:
  login:
    properties:
      metadata: {name: login}
      data:
        a: «one»
        b: |
          «two»
    type: kubernetes:v1/Secret
  short: {type: 'kubernetes:v1/Secret', properties: {stringData: {c: «three»}, type: Opaque}}
  settings:
    type: kubernetes:v1/ConfigMap
    properties:
      data: {d: four}",
        );
    }
}
