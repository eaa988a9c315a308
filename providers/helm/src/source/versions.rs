//! Choosing among the versions of a chart.

use std::borrow::Borrow;

use isoform_sdk::{Problem, Result};
use isoform_semver::select;

/// How many names an error lists.
pub const MOST_LISTED: usize = 20;

/// The archive of one version of a chart, as a repository or a registry lists it.
#[derive(Default)]
pub struct Archive {
    pub version: String,
    /// Empty if the source gives none.
    pub digest: String,
    pub url: String,
}

/// The versions that will do.
#[derive(Clone, Copy)]
pub struct Constraint<'a> {
    pub range: &'a str,
    /// Taken if it is still listed; may be empty.
    pub pinned: &'a str,
}

impl Constraint<'_> {
    pub fn choose<'v>(&self, chart: &str, versions: &[&'v str]) -> Result<&'v str> {
        let pinned = versions.iter().copied().find(|version| *version == self.pinned);
        let best = select(self.range, versions.iter().copied()).ok().flatten();
        pinned.or(best).ok_or_else(|| {
            let message = match self.range {
                "" => format!("`{chart}` has no version but prereleases"),
                range => format!("`{chart}` has no version that matches `{range}`"),
            };
            let (mut rest, mut newest) = (versions.to_vec(), Vec::new());
            while newest.len() < MOST_LISTED
                && let Ok(Some(next)) = select(">=0.0.0-0", rest.iter().copied())
            {
                rest.retain(|version| *version != next);
                newest.push(next);
            }
            newest.extend(rest);
            let newest = listing(&newest, MOST_LISTED);
            Problem::new(format!("{message}; it has {newest}")).at("version").into()
        })
    }
}

/// A list for people, cut short after the `most` first.
pub fn listing(names: &[impl Borrow<str>], most: usize) -> String {
    match names.split_at_checked(most) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ if names.is_empty() => "none".into(),
        _ => names.join(", "),
    }
}
