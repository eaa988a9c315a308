//! The rules of a `.dockerignore` file. No I/O.
//!
//! globset would not do: it reads `**.log` otherwise than Docker, and cannot tell whether anything
//! below a directory could match.

use isoform_process::shortest;

struct Rule {
    pattern: Vec<char>,
    /// It starts with `!`.
    keeps: bool,
}

pub struct Rules(Vec<Rule>);

/// The last rule that matches a path or a directory above it, which is the one that counts.
#[derive(Clone, Copy, Default)]
pub struct LastMatch(Option<usize>);

impl LastMatch {
    fn later(self) -> usize {
        self.0.map_or(0, |index| index + 1)
    }
}

impl Rules {
    pub fn parse(text: &str) -> Self {
        let lines = text.trim_start_matches('\u{feff}').lines();
        let rule = |line: &str| {
            let line = line.trim();
            let (line, keeps) = line.strip_prefix('!').map_or((line, false), |rest| (rest, true));
            let mut pattern = shortest(line.trim());
            // Docker reads `**.log` as any path with that ending.
            let is_ending = |rest: &str| !rest.starts_with('/') && !rest.contains(['*', '?', '[']);
            if pattern.strip_prefix("**").is_some_and(is_ending) {
                pattern.insert_str(2, "/*");
            }
            (!pattern.is_empty()).then(|| Rule { pattern: pattern.chars().collect(), keeps })
        };
        Self(lines.filter(|line| !line.starts_with('#')).filter_map(rule).collect())
    }

    /// The rule that counts for a path, given the one that counts for its directory.
    pub fn last_match(&self, path: &str, above: LastMatch) -> LastMatch {
        let mut later = (above.later()..self.0.len()).rev();
        LastMatch(later.find(|index| matches(&self.0[*index].pattern, path, false)).or(above.0))
    }

    pub fn ignores(&self, matched: LastMatch) -> bool {
        matched.0.is_some_and(|index| !self.0[index].keeps)
    }

    /// Whether an ignored directory, written with a final slash, is worth walking.
    pub fn may_keep_below(&self, directory: &str, matched: LastMatch) -> bool {
        let later = &self.0[matched.later()..];
        later.iter().any(|rule| rule.keeps && matches(&rule.pattern, directory, true))
    }
}

/// With `open`, whether `path` could be the start of a match.
fn matches(mut pattern: &[char], path: &str, open: bool) -> bool {
    let mut path = path.chars();
    loop {
        let rest = path.as_str();
        if open && rest.is_empty() {
            return true;
        }
        pattern = match pattern {
            [] => return rest.is_empty(),
            ['*', '*'] => return true,
            ['*', '*', after @ ..] => {
                let after = after.strip_prefix(&['/']).unwrap_or(after);
                let below = |(slash, _)| matches(after, &rest[slash + 1..], open);
                return matches(after, rest, open) || rest.match_indices('/').any(below);
            }
            ['*', after @ ..] => {
                let name = rest.find('/').unwrap_or(rest.len());
                let tail = |start| rest.get(start..).is_some_and(|own| matches(after, own, open));
                return (0..=name).any(tail);
            }
            _ => match path.next().and_then(|c| take(pattern, c)) {
                Some(after) => after,
                None => return false,
            },
        };
    }
}

/// The rest of the pattern, if its first element matches `c`.
fn take(pattern: &[char], c: char) -> Option<&[char]> {
    match pattern {
        ['?', after @ ..] => (c != '/').then_some(after),
        ['[', class @ ..] => {
            let negated = class.first() == Some(&'^');
            let (mut class, mut found) = (&class[usize::from(negated)..], false);
            loop {
                let (low, high, after) = match class {
                    [] => return None,
                    [']', after @ ..] => return (found != negated).then_some(after),
                    ['\\', own, after @ ..] => (own, own, after),
                    [low, '-', high, after @ ..] if *high != ']' => (low, high, after),
                    [own, after @ ..] => (own, own, after),
                };
                found |= (*low..=*high).contains(&c);
                class = after;
            }
        }
        ['\\', own, after @ ..] | [own, after @ ..] => (*own == c).then_some(after),
        [] => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matched(rules: &Rules, path: &str) -> LastMatch {
        let above = path.rsplit_once('/').map(|(parent, _)| matched(rules, parent));
        rules.last_match(path, above.unwrap_or_default())
    }

    #[test]
    fn patterns_mean_what_they_mean_to_docker() {
        for (text, ignored, kept) in [
            ("*.md", "é.md", "docs/a.md"),
            ("*/temp*", "a/temp/x", "temp"),
            ("temp?", "tempa", "temp"),
            ("**/*.go", "a/b/c.go", "a/b/c.got"),
            ("**/cache", "cache/x", "a/mycache"),
            ("**.log", "a/b.log", "a/blog"),
            ("a/**", "a/b/c", "a"),
            ("a/**/z", "a/z", "az"),
            ("\u{feff} /./build/ \r\n", "build/x", "src/build"),
            ("#a\nb", "b", "#a"),
            ("a/../b\n../../c", "b", "c"),
            ("[a-c]x\n[^a-y]", "bx", "dx"),
            ("[^a-y]", "z", "b"),
            ("a\\*", "a*", "ab"),
            ("*.md\n!README*.md\nREADME-secret.md", "README-secret.md", "README.md"),
            ("*\n!src", "target/x", "src/a/b"),
        ] {
            let rules = Rules::parse(text);
            assert!(rules.ignores(matched(&rules, ignored)), "{text:?} keeps {ignored}");
            assert!(!rules.ignores(matched(&rules, kept)), "{text:?} ignores {kept}");
        }
    }

    #[test]
    fn an_ignored_directory_is_walked_only_for_an_exception_within_it() {
        for (text, walked) in [
            ("deps", false),
            ("deps\n!README.md\n!src/*.rs\n!*.txt", false),
            ("!**/keep\ndeps", false),
            ("deps\n!deps/keep", true),
            ("deps\n!*/keep", true),
            ("deps\n!**/keep", true),
        ] {
            let rules = Rules::parse(text);
            assert_eq!(rules.may_keep_below("deps/", matched(&rules, "deps")), walked, "{text:?}");
        }
    }
}
