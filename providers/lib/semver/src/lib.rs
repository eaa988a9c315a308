//! Versions and ranges as Helm reads them (Masterminds semver 3.4). Unlike in Cargo, a bare
//! `1.2.3` is exact, `1.2` means `1.2.x`, and a leading `v` is accepted.

mod range;

use std::cmp::Ordering;
use std::fmt;

pub use range::Range;

/// Text that is not a version or not a range.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// A version. Comparisons ignore the build metadata.
#[derive(Debug, Clone, Default)]
pub struct Version {
    /// Major, minor and patch; those left out are 0.
    pub numbers: [u64; 3],
    /// What follows `-`, or nothing.
    pub prerelease: String,
    /// What follows `+`, or nothing.
    pub metadata: String,
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit())
}

/// Splits off the dotted identifiers after `mark`, if they are well formed.
fn suffix(text: &str, mark: char) -> Option<(&str, &str)> {
    let Some((head, tail)) = text.split_once(mark) else { return Some((text, "")) };
    let valid = |part: &str| {
        let padded = mark == '-' && part.len() > 1 && part.starts_with('0') && is_number(part);
        !part.is_empty() && !padded && part.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
    };
    tail.split('.').all(valid).then_some((head, tail))
}

impl Version {
    /// Reads `1.2.3-rc.1+build`, `v1.2` and the like.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let read = Self::read(text, false).map(|(version, _)| version);
        read.ok_or_else(|| Error(format!("invalid semantic version {text:?}")))
    }

    /// Also returns how many numbers were given before the end or a wildcard.
    fn read(text: &str, wildcards: bool) -> Option<(Self, usize)> {
        let (text, metadata) = suffix(text.strip_prefix('v').unwrap_or(text), '+')?;
        let (text, prerelease) = suffix(text, '-')?;
        let (mut numbers, mut given) = ([0; 3], 0);
        for (index, part) in text.split('.').enumerate() {
            let slot = numbers.get_mut(index)?;
            match part {
                "x" | "X" | "*" if wildcards => {}
                _ if !is_number(part) => return None,
                _ if given == index => (*slot, given) = (part.parse().ok()?, given + 1),
                _ => {}
            }
        }
        Some((Self { numbers, prerelease: prerelease.into(), metadata: metadata.into() }, given))
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        fn parts(text: &str) -> impl Iterator<Item = Result<u64, &str>> {
            text.split('.').map(|part| part.parse().map_err(|_| part))
        }
        let rank = |version: &Self| (version.numbers, version.prerelease.is_empty());
        rank(self)
            .cmp(&rank(other))
            .then_with(|| parts(&self.prerelease).cmp(parts(&other.prerelease)))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}")?;
        let suffixes = [('-', &self.prerelease), ('+', &self.metadata)];
        suffixes
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .try_for_each(|(mark, text)| write!(f, "{mark}{text}"))
    }
}

/// Picks from a repository's versions as Helm does: an exact match of the text, or else the
/// highest that the range admits. An empty range means any release.
pub fn select<'a>(
    range: &str,
    versions: impl IntoIterator<Item = &'a str>,
) -> Result<Option<&'a str>, Error> {
    let admitted = Range::parse(if range.is_empty() { "*" } else { range })?;
    let mut best: Option<(Version, &str)> = None;
    for text in versions {
        if text == range {
            return Ok(Some(text));
        }
        if let Ok(version) = Version::parse(text)
            && admitted.admits(&version)
            && best.as_ref().is_none_or(|(best, _)| version > *best)
        {
            best = Some((version, text));
        }
    }
    Ok(best.map(|(_, text)| text))
}

#[cfg(test)]
mod tests {
    use super::select;

    #[test]
    fn selects_the_exact_text_or_the_highest_match() {
        let versions = ["1.2.0+b", "1.2.0+a", "junk", "v1.10.0", "1.9.0", "2.0.0-rc.1"];
        assert_eq!(select("1.2.0+a", versions), Ok(Some("1.2.0+a")));
        assert_eq!(select("", versions), Ok(Some("v1.10.0")));
        assert_eq!(select(">=1.0.0-0", versions), Ok(Some("2.0.0-rc.1")));
        assert_eq!(select("^3", versions), Ok(None));
        assert!(select("latest", versions).is_err());
    }
}
