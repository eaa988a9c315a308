//! A version range, and then a version on each line.
#![no_main]

use isoform_semver::{Range, Version, select};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.lines();
    let range = lines.next().unwrap_or_default();
    for version in lines.clone().filter_map(|line| Version::parse(line).ok()) {
        let printed = version.to_string();
        assert_eq!(Version::parse(&printed).as_ref(), Ok(&version));
        assert!(Range::parse(&printed).unwrap().admits(&version), "{printed} refuses itself");
    }
    if let Ok(Some(chosen)) = select(range, lines)
        && !range.is_empty()
        && chosen != range
    {
        assert!(Range::parse(range).unwrap().admits(&Version::parse(chosen).unwrap()));
    }
});
