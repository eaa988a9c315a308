//! Versions and ranges as Helm reads them (Masterminds semver 3.4). The `semver` crate follows
//! Cargo instead: for Helm a bare `1.2.3` is exact, `1.2` means `1.2.x`, and `v1.2` is a version.

mod range;
mod version;

pub use range::Range;
pub use version::Version;

/// Picks from a repository's versions as Helm does: an exact match of the text, or else the
/// highest that the range admits. An empty range means any release.
pub fn select<'a>(
    range: &str,
    versions: impl IntoIterator<Item = &'a str>,
) -> Result<Option<&'a str>, String> {
    let admitted = Range::parse(if range.is_empty() { "*" } else { range })?;
    let mut best: Option<(Version, &str)> = None;
    for text in versions {
        if text == range {
            return Ok(Some(text));
        }
        if let Ok(version) = Version::parse(text)
            && admitted.admits(&version)
            && best.as_ref().is_none_or(|(best, _)| version.compare(best).is_gt())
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
