//! Kubernetes version slugs, like `1.33.1-do.2`.

use isoform_sdk::Json;
use isoform_sdk::rest::{items, str_of};

/// The numbers in a slug or a prefix of one, which order it. `latest` has none.
pub fn numbers(slug: &str) -> Vec<u64> {
    slug.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}

/// Whether `slug` is one of the versions that `wanted` stands for.
pub fn matches(wanted: &str, slug: &str) -> bool {
    numbers(slug).starts_with(&numbers(wanted))
}

/// Whether a cluster at `slug` needs no change. DigitalOcean moves clusters to a newer build of
/// their patch unasked, and under auto-upgrade to a newer patch.
pub fn satisfies(wanted: &str, slug: &str, auto_upgrade: bool) -> bool {
    let fixed = if auto_upgrade { 2 } else { 3 };
    let (low, actual) = (numbers(wanted), numbers(slug));
    matches(wanted, slug) || actual > low && actual.iter().take(fixed).eq(low.iter().take(fixed))
}

/// The slugs in a list of versions, newest first.
pub fn slugs(versions: &Json) -> Vec<&str> {
    let mut slugs: Vec<_> =
        items(versions).iter().map(|version| str_of(&version["slug"])).collect();
    slugs.sort_by_key(|slug| std::cmp::Reverse(numbers(slug)));
    slugs
}

/// The upgrade to make next: `wanted` if it is on offer, else the newest of an earlier minor
/// version, as a cluster climbs one at a time.
pub fn next_upgrade<'a>(wanted: &str, offered: &[&'a str]) -> Option<&'a str> {
    let minor = |slug| numbers(slug).into_iter().take(2).collect::<Vec<_>>();
    let direct = offered.iter().find(|slug| matches(wanted, slug));
    direct.or_else(|| offered.iter().find(|slug| minor(slug) < minor(wanted))).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_may_run_ahead_only_as_far_as_it_upgrades_itself() {
        for (wanted, slug, auto_upgrade, expected) in [
            ("latest", "1.30.0-do.0", false, true),
            ("1.33", "1.33.10-do.1", false, true),
            ("1.3", "1.33.10-do.1", false, false),
            ("1.33.1-do.1", "1.33.1-do.2", false, true),
            ("1.33.1-do.2", "1.33.1-do.1", true, false),
            ("1.33.9-do.1", "1.33.10-do.0", true, true),
            ("1.33.9-do.1", "1.33.10-do.0", false, false),
            ("1.33", "1.34.0-do.0", true, false),
        ] {
            assert_eq!(satisfies(wanted, slug, auto_upgrade), expected, "{wanted} at {slug}");
        }
    }

    #[test]
    fn upgrades_climb_towards_the_wanted_version_and_never_past_it() {
        let offered = ["1.34.2-do.0", "1.34.1-do.0", "1.33.10-do.0"];
        assert_eq!(next_upgrade("1.34", &offered), Some("1.34.2-do.0"));
        assert_eq!(next_upgrade("1.34.1-do.0", &offered), Some("1.34.1-do.0"));
        assert_eq!(next_upgrade("1.36", &offered), Some("1.34.2-do.0"));
        assert_eq!(next_upgrade("1.33.9", &offered), None);
    }
}
