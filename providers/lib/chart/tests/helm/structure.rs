//! Subcharts, values, schemas and the cutting of output into documents.

use isoform_chart::{Capabilities, Chart, Cluster, File};
use serde_json::{Value as Json, json};

use crate::support::{Helm, RELEASE, chance, files, first_difference, load, render, tree};

const DUMP: &str = "# {{ .Template.Name }} {{ toJson .Values }}\n# {{ toJson .Chart }}\n# {{ keys .Subcharts | sortAlpha }}";

/// Each set of values must give Helm's text. One that starts with `#!` must fail in both.
fn compare(chart: &[File], values: &[&str]) {
    let Some(helm) = Helm::find() else { return };
    for values in values {
        let ours = render(chart, values).map(|rendered| rendered.template_output());
        let fault = match (ours, helm.template_files(chart, values), values.starts_with("#!")) {
            (Ok(ours), Ok(helms), false) => first_difference(&ours, &helms),
            (Err(_), Err(_), true) => None,
            (ours, helms, _) => {
                Some(format!("ours: {:?}\nhelm: {:?}", ours.map(drop), helms.map(drop)))
            }
        };
        assert!(fault.is_none(), "with {values:?}, {}", fault.unwrap_or_default());
    }
}

const SUBCHARTS: &str = "
=== Chart.yaml
apiVersion: v2
name: c
version: 1.0.0
appVersion: 1.10
maintainers: [{name: team}]
dependencies:
- {name: db, version: ^1, alias: one, condition: 'one.enabled,both', import-values: [data, {child: conf, parent: got.conf}]}
- {name: db, version: 1.x, alias: two, tags: [back, store], import-values: [{child: conf, parent: got.conf}, {child: no.such, parent: x}]}
- {name: old, version: '*', condition: old.enabled, tags: [back], import-values: [{child: deep, parent: .}]}
=== values.yaml
{global: {g: root, m: {a: 1}}, one: {conf: {port: 1}, drop: null}, got: {conf: {own: root}}, keep: null, gone: 1}
=== templates/a.yaml DUMP
=== charts/db/Chart.yaml {apiVersion: v2, name: db, version: 1.2.0}
=== charts/db/values.yaml
{drop: 1, conf: {port: 5, own: db}, exports: {data: {e: 1}}, global: {g: db, d: 1, m: {b: 2}}}
=== charts/db/templates/a.yaml DUMP
=== charts/old/Chart.yaml {name: old, version: 0.1.0}
=== charts/old/requirements.yaml
dependencies: [{name: leaf, version: 1.0.0, alias: tip, condition: tip.use, import-values: [{child: t, parent: deep}]}]
=== charts/old/templates/a.yaml DUMP
=== charts/old/charts/leaf/Chart.yaml {name: leaf, version: 1.0.0}
=== charts/old/charts/leaf/values.yaml t: {from: leaf}
=== charts/old/charts/leaf/templates/a.yaml DUMP
=== charts/stray/Chart.yaml {name: stray, version: 1.0.0}
=== charts/stray/templates/a.yaml DUMP
=== charts/_ignored/junk";

#[test]
fn aliases_conditions_tags_imports_and_globals() {
    let values = [
        "",
        "{gone: null, new: null, two: {conf: {port: null}}, one: {conf: {port: 9}}, global: {m: {c: 3}, d: null}}",
        "{both: false, tags: {back: false}}",
        "{both: false, one: {enabled: true}, tags: {back: false, store: true}, old: {enabled: true, tip: {use: false}}}",
        "{got: text, one: {conf: 1, enabled: maybe, global: {g: mine, m: 1}}}",
        "#!\ntwo: text",
    ];
    compare(&tree(&SUBCHARTS.replace("DUMP", DUMP)), &values);
}

const LAYOUT: &str = "
=== .helmignore # c\n*.bak\n/top\nskip/\n
=== x.bak
=== top
=== in/top
=== in/skip/a
=== crds/a.yaml {{ raw }}
=== crds/README
=== templates/.hidden {{
=== templates/_a.tpl {{ define `d` }}a{{ end }}{{ define `blank` }} {{ end }}
=== templates/_b.tpl {{ define `d` }}b{{ end }}{{ define `blank` }}full{{ end }}
=== templates/a.yaml
\u{feff}kind: Zed\r\n--- # c\nkind: Service\n---\n---\n\nkind: Abc\n---x: 1\n---
# {{ .Values.seen }} {{ range $k, $_ := .Files }}{{ $k }} {{ end }}
=== templates/b.yaml
{{ $_ := set .Values `seen` 1 }}kind: Namespace # {{ include `d` . }} {{ include `blank` . }} {{ include `lib` . }}
=== templates/hooks.yaml
{{- range $kind, $event := dict `Job` `pre-install, POST-upgrade` `Secret` `test-success` `Pod` `crd-install` }}
kind: {{ $kind }}
metadata: {annotations: {helm.sh/hook: '{{ $event }}', helm.sh/hook-weight: -2}}
---
{{- end }}
=== templates/user.yaml {{ .Values.text }}
=== templates/NOTES.txt Hi {{ .Release.Name }}{{ if .Values.stop }}{{ fail `stop` }}{{ end }}
=== charts/lib/Chart.yaml {name: lib, version: 1.0.0, type: library}
=== charts/lib/templates/_l.tpl {{ define `lib` }}l{{ end }}{{ define `d` }}lib{{ end }}
=== charts/lib/templates/a.yaml kind: Never";

#[test]
fn definitions_order_documents_and_hooks() {
    let chart = tree(LAYOUT);
    compare(&chart, &["", "text: 'kind: 1'"]);
    compare(&chart, &["#!\nstop: true", "#!\ntext: words", "#!\ntext: 'a: b: c'"]);
    compare(&chart, &["#!\ntext: 'metadata: {annotations: {a: []}}'"]);
    compare(&files(&[]), &[""]);
    let rendered = render(&chart, "").unwrap();
    assert_eq!((rendered.notes.as_str(), rendered.warnings.len()), ("Hi rel", 1));
    let crds = Chart::from_directory(chart).unwrap().crds(&Json::Null).unwrap();
    assert_eq!(crds, [File::new("c/crds/a.yaml", "{{ raw }}")]);
    assert_eq!(rendered.hooks[1].events, ["pre-install", "post-upgrade"]);
    assert_eq!(rendered.hooks[1].weight, -2);
}

#[test]
fn schemas() {
    let schema = json!({
        "$defs": {"port": {"type": "integer", "minimum": 1, "exclusiveMaximum": 100}},
        "additionalProperties": false,
        "patternProperties": {"^x-": {"type": ["string", "null"], "pattern": "^[\\w-.]+$", "maxLength": 3}},
        "properties": {
            "port": {"$ref": "#/$defs/port"},
            "mode": {"oneOf": [{"enum": ["a", 1]}, {"type": "number", "multipleOf": 0.5}]},
            "list": {"prefixItems": [{"const": 0}], "items": {"not": {"type": "string"}}, "uniqueItems": true},
            "tls": {"if": {"required": ["a"]}, "then": {"required": ["b"]}, "dependentRequired": {"c": ["a"]}},
            "closed": {"allOf": [{"properties": {"a": true}}], "unevaluatedProperties": false},
        },
    });
    let chart = files(&[("values.schema.json", &schema.to_string())]);
    let scalars = ["port: 1.5", "port: 100", "x-a: long", "x-a: '!'", "mode: 1", "mode: b"];
    let lists = ["list: [1]", "list: [0, a]", "list: [0, 1, 1]"];
    let maps = ["other: 1", "tls: {a: 1}", "tls: {c: 1}", "closed: {b: 1}"];
    for bad in [&scalars[..], &lists, &maps].concat() {
        compare(&chart, &[&format!("#!\n{bad}")]);
    }
    let good = "{port: 80, x-a: a.b, x-b: null, mode: 1.5, list: [0, 1], tls: {a: 1, b: 1}, closed: {a: 1}}";
    compare(&chart, &[good]);
    let message = render(&chart, "{port: hunter2, other: 1}").unwrap_err().to_string();
    let problems = "other: is not allowed\n  port: must be integer, not string";
    assert_eq!(message, format!("the values do not fit the chart:\n  {problems}"));
}

#[test]
fn missing_dependencies_are_listed_and_can_be_added() {
    let root = "{apiVersion: v2, name: c, version: 1.0.0, dependencies: [{name: db, version: ^1, repository: 'oci://r'}]}";
    let lock = "dependencies: [{name: db, version: 1.2.0}]";
    let given = files(&[("Chart.yaml", root), ("Chart.lock", lock)]);
    assert!(render(&given, "").unwrap_err().to_string().ends_with("directory: db"));
    let mut chart = Chart::from_directory(given).unwrap();
    assert_eq!(chart.missing_dependencies()[0].locked.as_deref(), Some("1.2.0"));
    chart.add_dependency(load(&[("Chart.yaml", "{name: db, version: 1.2.0}")]));
    assert_eq!(chart.missing_dependencies(), []);
}

#[test]
fn lookup_asks_the_cluster() {
    type Found = Result<Option<Json>, String>;
    struct Echo;
    impl Cluster for Echo {
        fn lookup(&mut self, api: &str, kind: &str, ns: &str, name: &str) -> Found {
            let object = json!({"at": format!("{api} {kind} {ns} {name}"), "n": 1_000_000});
            Ok((name != "absent").then_some(object))
        }
    }
    let notes = r#"{{ lookup "v1" "Pod" "ns" "p" }} {{ lookup "v1" "Pod" "ns" "absent" }}"#;
    let chart = load(&[("templates/NOTES.txt", notes)]);
    let short_version = Capabilities::offline("1.34").unwrap();
    let rendered =
        chart.render(&RELEASE, &Json::Null, &short_version, &mut chance(0), Some(&mut Echo));
    assert_eq!(rendered.unwrap().notes, "map[at:v1 Pod ns p n:1000000] map[]");
}
