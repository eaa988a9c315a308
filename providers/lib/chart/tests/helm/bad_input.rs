//! Damaged charts and runaway templates end in a clear error.

use std::io::Write;

use isoform_chart::Chart;

use crate::support::{chance, files, render, render_with};

/// Writes names as they are, which `tar` would otherwise refuse.
fn archive(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, data) in [("c/Chart.yaml", &b"{name: c, version: 1.0.0}"[..])].iter().chain(entries)
    {
        let mut header = tar::Header::new_gnu();
        header.set_size(data.len() as u64);
        if name.len() > 100 {
            builder.append_data(&mut header, name, *data).unwrap();
            continue;
        }
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_cksum();
        builder.append(&header, *data).unwrap();
    }
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&builder.into_inner().unwrap()).unwrap();
    gzip.finish().unwrap()
}

fn refusal(bytes: &[u8]) -> String {
    Chart::from_archive(bytes).map(drop).unwrap_err()
}

#[test]
fn paths_may_be_long_but_not_leave_the_archive() {
    for name in ["c/../../x", "/etc/x", "../x", "c//x", "c\\..\\..\\x", "c/c:/x"] {
        assert!(refusal(&archive(&[(name, b"")])).contains("leads outside"), "{name}");
    }
    let long = "d/".repeat(80) + "f";
    let chart = Chart::from_archive(&archive(&[(&format!("c/{long}"), b"hi")])).unwrap();
    assert_eq!(chart.record()["files"], serde_json::json!([{"name": long, "data": "aGk="}]));
}

#[test]
fn damaged_and_oversized_archives_are_refused() {
    let mut bytes = archive(&[("c/values.yaml", b"a: 1")]);
    (2..bytes.len()).for_each(|length| assert!(refusal(&bytes[..length]).contains("corrupt")));
    let checksum = bytes.len() - 6;
    bytes[checksum] ^= 1;
    assert!(refusal(&bytes).contains("corrupt"));
    assert!(refusal(b"<html>").contains("not a gzipped archive"));
    assert!(refusal(&archive(&[("c/big", &vec![0; 6 << 20])])).contains("limit of 5 MiB"));
    assert!(refusal(&archive(&[(&"c/".repeat(3 << 20), b"")])).contains("limit of 5 MiB"));
    let inner = archive(&[("c/big", &vec![0; 5 << 20])]);
    let names: Vec<_> = (0..21).map(|n| format!("c/charts/{n}.tgz")).collect();
    let entries: Vec<_> = names.iter().map(|name| (name.as_str(), &inner[..])).collect();
    assert!(refusal(&archive(&entries)).contains("limit of 100 MiB"));
    let bad_values = archive(&[("c/values.yaml", b"a: b: c")]);
    assert!(refusal(&bad_values).starts_with("values.yaml: line 1, column 5"));
}

#[test]
fn a_record_whose_metadata_is_no_map_is_read_without_it() {
    let chart = Chart::from_record(&serde_json::json!({"metadata": "web"}));
    assert_eq!(render_with(&chart, "", &mut chance(0)).unwrap().manifests, []);
}

#[test]
fn an_error_names_the_chain_of_includes() {
    let helper =
        "{{ define `inner` }}\n{{ tpl `\n\n{{ required \"set a host\" .host }}` . }}{{ end }}";
    let caller = "a: 1\n\n\nb: {{ include `inner` . }}";
    let chart = files(&[("templates/_h.tpl", helper), ("templates/a.yaml", caller)]);
    let expected = "tpl:3: set a host\n  included from c/templates/_h.tpl:2 (in \"inner\")\n  included from c/templates/a.yaml:4";
    assert_eq!(render(&chart, "").unwrap_err().to_string(), expected);
}

#[test]
fn runaway_templates_are_stopped() {
    let cycle = |action| ["{{ $d := dict }}{{ $_ := set $d `d` $d }}", action].concat();
    let cases = [
        ("{{ define `a` }}{{ template `a` }}{{ end }}{{ template `a` }}", "nested too deeply"),
        ("{{ tpl `{{ tpl . . }}` `{{ tpl . . }}` }}", "nested too deeply"),
        (&format!("{{{{ {} }}}}", "(".repeat(9999)), "nested more than"),
        (&"{{ if 1 }}".repeat(9999), "nested more than"),
        ("{{ until 9999999999 }}", "more than 1000000 items"),
        ("{{ seq 9223372036854775807 }}", "more than 1000000 items"),
        ("{{ repeat 9999999999 `ab` }}", "longer than 64 MiB"),
        ("{{ indent 9999999999 `ab` }}", "longer than 64 MiB"),
        ("{{ randAlpha 9999999999 }}", "at most"),
        ("{{ $s := `x` }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}", "longer than 64 MiB"),
        ("{{ range 9999999999 }}{{ end }}", "too many steps"),
        ("{{ $l := list }}{{ range 99999 }}{{ $l = list $l }}{{ end }}{{ $l }}", "too deep"),
        (&cycle("{{ toYaml $d }}"), "contains itself"),
        (&cycle("{{ toJson $d }}"), "contains itself"),
        (&cycle("{{ deepCopy $d }}"), "contains itself"),
    ];
    for (template, expected) in cases {
        let message = render(&files(&[("templates/a", template)]), "").unwrap_err().to_string();
        assert!(message.contains(expected) && message.len() < 2000, "{template:.80}: {message}");
    }
}

#[test]
fn unusable_charts_say_why() {
    let for_old_clusters = "{name: c, version: 1.0.0, kubeVersion: <1.20}";
    let cases = [
        ("Chart.yaml", for_old_clusters, "does not admit Kubernetes v1.34.3"),
        ("Chart.yaml", "{name: c, version: 1.0.0, type: library}", "cannot be installed"),
        ("Chart.yaml", "{name: c, version: soon}", "invalid semantic version"),
        ("charts/sub/values.yaml", "", "charts/sub/Chart.yaml: the file is missing"),
        ("values.schema.json", r##"{"$ref": "#"}"##, "without end"),
        ("../x", "", "leads outside"),
    ];
    for (name, text, expected) in cases {
        let message = render(&files(&[(name, text)]), "").unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
