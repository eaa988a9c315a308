//! The patterns of types in a policy's `for`.

use isoform_model::{Span, closest};

use crate::report::{Report, mistake};
use crate::yaml::Node;

const EXAMPLE: &str =
    "write a type, such as kubernetes:apps/v1/Deployment; `*` stands for any text";

/// A type in which `*` stands for any text. `globset` would build a regular expression for each of
/// a pack's hundred patterns, in every run.
pub struct Pattern {
    pub text: String,
    pub span: Span,
}

impl Pattern {
    pub fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let text = node.expect_text("a pattern in `for`", EXAMPLE, report)?.trim();
        let help = match text.split_once(':') {
            _ if text.contains(|c: char| c.is_whitespace() || ",?[]{}$|".contains(c)) => {
                "only `*` has a meaning in a pattern; write several patterns as a list".to_owned()
            }
            None if text.starts_with('*') || text.ends_with('*') && !text.contains('/') => {
                String::new()
            }
            None if text.contains('/') => format!("did you mean `kubernetes:{text}`?"),
            Some((provider, kind)) if !provider.is_empty() && !kind.is_empty() => String::new(),
            _ => EXAMPLE.to_owned(),
        };
        if !help.is_empty() {
            report.push(mistake(&node.first_line(), format!("`{text}` can match no type"), help));
            return None;
        }
        Some(Self { text: text.into(), span: node.first_line() })
    }

    pub fn matches(&self, written_type: &str) -> bool {
        fits(&self.text, written_type)
    }

    /// Whether it may match some type of this provider.
    pub fn reaches(&self, provider: &str) -> bool {
        self.text.split_once(':').map_or_else(
            || provider.starts_with(self.text.split('*').next().unwrap_or_default()),
            |(own, _)| fits(own, provider),
        )
    }

    /// Whether it was likely meant to match `written_type`, which it does not.
    pub fn nearly_matches(&self, written_type: &str) -> bool {
        let (own, theirs) = (segments(&self.text), segments(written_type));
        // `kubernetes:v1/Deployment`, which lacks the group.
        let mut rest = theirs.iter();
        let is_same_kind = own.last() == theirs.last();
        let is_abridged = is_same_kind && own.iter().all(|it| rest.any(|other| other == it));
        // `kubernetes:core/v1/Service` or `helm:apps/v1/Deployment`, with a wrong group, version or
        // provider. A type of one part, such as a `DnsRecord`, may well be another provider's too.
        let is_misplaced = is_same_kind && own.len() > 2 && theirs.len() > 2;
        let is_misspelt = |segment: &&str| {
            let meant = theirs.iter().copied().filter(|it| !differ_in_version(it, segment));
            let meant = closest(segment, meant).filter(|_| !segment.contains('*'));
            meant.is_some_and(|meant| fits(&self.text.replacen(segment, meant, 1), written_type))
        };
        let is_nicknamed = abbreviates(own[0], theirs[0])
            && fits(&self.text.replacen(own[0], theirs[0], 1), written_type);
        is_abridged || is_misplaced || is_nicknamed || own.iter().any(is_misspelt)
    }
}

/// Whether `text` is `pattern` with some text in the place of each `*`.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    let mut parts = middle.split('*').filter(|part| !part.is_empty());
    inside.and_then(|text| parts.try_fold(text, |text, it| Some(text.split_once(it)?.1))).is_some()
}

fn segments(text: &str) -> Vec<&str> {
    text.split([':', '/']).collect()
}

/// As `k8s` does `kubernetes`, and `do` does `digitalocean`.
fn abbreviates(short: &str, long: &str) -> bool {
    let mut rest = long.chars();
    short.chars().next() == long.chars().next()
        && short.chars().filter(|c| !c.is_ascii_digit()).all(|c| rest.any(|other| other == c))
}

/// A rule about `autoscaling/v1/*` is no slip in a stack that has only `autoscaling/v2`.
fn differ_in_version(a: &str, b: &str) -> bool {
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    a.len() == b.len() && letters(a) == letters(b)
}
