use std::cmp::Ordering;
use std::fmt;

/// A version.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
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
    pub fn parse(text: &str) -> Result<Self, String> {
        let read = Self::read(text, false).map(|(version, _)| version);
        read.ok_or_else(|| format!("invalid semantic version {text:?}"))
    }

    /// Also returns how many numbers were given before the end or a wildcard.
    pub(crate) fn read(text: &str, wildcards: bool) -> Option<(Self, usize)> {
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

    /// Orders the earlier version first. Unlike `==`, this ignores the build metadata.
    pub fn compare(&self, other: &Self) -> Ordering {
        fn parts(text: &str) -> impl Iterator<Item = Result<u64, &str>> {
            text.split('.').map(|part| part.parse().map_err(|_| part))
        }
        let rank = |version: &Self| (version.numbers, version.prerelease.is_empty());
        rank(self)
            .cmp(&rank(other))
            .then_with(|| parts(&self.prerelease).cmp(parts(&other.prerelease)))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}")?;
        let suffixes = [('-', &self.prerelease), ('+', &self.metadata)];
        let mut present = suffixes.iter().filter(|(_, text)| !text.is_empty());
        present.try_for_each(|(mark, text)| write!(f, "{mark}{text}"))
    }
}
