//! A YAML file, as the Kubernetes and Helm providers read it.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = isoform_yaml::decode(bytes) else { return };
    let lines = 1 + text.matches(['\n', '\r', '\u{85}']).count();
    assert!(isoform_yaml::doubts(&text).iter().all(|(line, _)| *line <= lines));
    assert!(isoform_yaml::line_of(&text, 1, &["a".into(), "0".into()]) <= lines);
    for document in isoform_yaml::parse_stream(&text).unwrap_or_default() {
        let written = isoform_yaml::to_string(&document.value);
        // Like go-yaml, the writer leaves this key plain, and so it reads back as a merge.
        if !written.contains("<<") {
            assert!(isoform_yaml::parse(&written).is_ok(), "cannot read back {written:?}");
        }
    }
});
