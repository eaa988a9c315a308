//! Patterns as text. No I/O.
//!
//! globset matches each segment. It cannot match a whole pattern here, as a walk must know whether
//! anything below a directory could match, and `app/[id]` must also mean the directory of that name.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobMatcher};

/// Splits a pattern before its first segment with a wildcard. The first part keeps its slash.
pub(super) fn split(pattern: &str) -> (&str, &str) {
    let Some(wildcard) = pattern.find(['*', '?', '[']) else { return (pattern, "") };
    pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1))
}

/// One part of a pattern, between slashes.
pub(super) enum Segment {
    /// `**`: any number of directories.
    Deep,
    /// A name as written, and what else it matches if it has a wildcard.
    Name(String, Option<GlobMatcher>),
}

impl Segment {
    pub fn parse_all(pattern: &str) -> Vec<Self> {
        let parse = |text: &str| match text {
            "**" => Self::Deep,
            _ if split(text).1.is_empty() => Self::Name(text.into(), None),
            _ => Self::Name(text.into(), Glob::new(text).ok().map(|glob| glob.compile_matcher())),
        };
        let mut segments: Vec<_> =
            pattern.split('/').filter(|text| !matches!(*text, "" | ".")).map(parse).collect();
        segments.dedup_by(|a, b| matches!((a, b), (Self::Deep, Self::Deep)));
        segments
    }

    pub fn matches(&self, name: &OsStr) -> bool {
        match self {
            Self::Deep => true,
            Self::Name(text, glob) => {
                name == &**text || glob.iter().any(|glob| glob.is_match(name))
            }
        }
    }
}

/// The places in a pattern that a path may have come to. Tracking them all at once keeps patterns
/// with several `**` from taking exponential time.
#[derive(Clone)]
pub(super) struct Cursor<'a> {
    segments: &'a [Segment],
    places: Vec<usize>,
}

impl<'a> Cursor<'a> {
    pub fn start(segments: &'a [Segment]) -> Self {
        Self::at(segments, vec![0])
    }

    fn at(segments: &'a [Segment], mut places: Vec<usize>) -> Self {
        let deep = |place: &&usize| matches!(segments.get(**place), Some(Segment::Deep));
        let skipped: Vec<_> = places.iter().filter(deep).map(|place| place + 1).collect();
        places.extend(skipped);
        places.sort_unstable();
        places.dedup();
        Self { segments, places }
    }

    /// Goes down to `name`. Unless `deep`, a `**` does not take it.
    pub fn step(&self, name: &OsStr, deep: bool) -> Self {
        let next = |place: &usize| match self.segments.get(*place)? {
            Segment::Deep => deep.then_some(*place),
            segment => segment.matches(name).then_some(place + 1),
        };
        Self::at(self.segments, self.places.iter().filter_map(next).collect())
    }

    /// Whether the path so far matches the whole pattern.
    pub fn matched(&self) -> bool {
        self.places.contains(&self.segments.len())
    }

    /// Whether something further down could match.
    pub fn goes_on(&self) -> bool {
        self.places.iter().any(|place| *place < self.segments.len())
    }
}

/// What one path property names, relative to the root.
pub(super) struct Named {
    pub base: PathBuf,
    /// The part from the first wildcard on, as written.
    pub rest: String,
    segments: Vec<Segment>,
}

impl Named {
    pub fn new(base: PathBuf, rest: &str) -> Self {
        Self { base, rest: rest.into(), segments: Segment::parse_all(rest) }
    }

    /// The nearest path at or above `path` that this names.
    pub fn anchor(&self, path: &Path) -> Option<PathBuf> {
        let mut cursor = Cursor::start(&self.segments);
        let mut here = self.base.clone();
        for name in path.strip_prefix(&self.base).ok()? {
            if cursor.matched() {
                break;
            }
            cursor = cursor.step(name, true);
            here.push(name);
        }
        cursor.matched().then_some(here)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn opens(pattern: &str, path: &str) -> bool {
        let (base, rest) = split(pattern);
        Named::new(isoform_system::normalised(base.as_ref()), rest).anchor(path.as_ref()).is_some()
    }

    #[test]
    fn a_directory_opens_what_is_below_it() {
        assert!(opens("./chart/", "chart/templates/a.yaml"));
        assert!(opens(".", "anything"));
        assert!(!opens("chart", "chart-secrets/key"));
        assert!(!opens("chart/a", "chart"));
    }

    #[test]
    fn a_pattern_opens_only_what_it_matches() {
        assert!(opens("k8s/*.yaml", "k8s/a.yaml"));
        assert!(!opens("k8s/*.yaml", "k8s/.env"));
        assert!(!opens("k8s/*.yaml", "k8s/sub/a.yaml"));
        assert!(!opens("k8s/*.yaml", "k8s"));
        assert!(opens("k8s/**/?.y[a]ml", "k8s/a.yaml"));
        assert!(opens("k8s/**/*.yaml", "k8s/x/y/a.yaml"));
        assert!(opens("app/[id]/page", "app/[id]/page"));
    }
}
