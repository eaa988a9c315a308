//! What is computed from a secret is masked, and nothing else is.

use isoform_chart::{Cluster, Error, Manifest, Rendered, Values};
use serde_json::{Value as Json, json};

use crate::support::{RELEASE, capabilities, chance, load};

const PASSWORD: &str = "it's: marmalade\"42";

struct OneSecret;

impl Cluster for OneSecret {
    fn lookup(&mut self, _: &str, kind: &str, _: &str, name: &str) -> Result<Option<Json>, String> {
        let object = json!({"kind": kind, "metadata": {"name": "db"}, "data": {"pin": "NDcx"}});
        Ok(Some(if name.is_empty() { json!({"items": [object]}) } else { object }))
    }
}

fn render(given: &[(&str, &str)], secret: Json) -> Result<Rendered, Error> {
    let json = json!({"db": {"host": "db", "password": secret}, "pin": 4711, "port": 4711});
    let values = Values { json: &json, secret: &["/db/password".into(), "/pin".into()] };
    load(given).render(&RELEASE, values, &capabilities(), &mut chance(0), Some(&mut OneSecret))
}

fn document(template: &str, secret: impl Into<Json>) -> Manifest {
    let helper = "host: {{ .Values.db.host }}\nword: {{ .Values.db.password | quote }}";
    let chart = [("templates/a.yaml", template), ("templates/_config", helper)];
    render(&chart, secret.into()).unwrap_or_else(|e| panic!("{template}: {e}")).manifests.remove(0)
}

/// A document with `expression` as the field `field`, and `$p` as the password.
fn with_field(expression: &str) -> Manifest {
    let field = format!("field: {{{{ {expression} | toString | quote }}}}");
    document(&format!("{{{{ $p := .Values.db.password }}}}before: 1\n{field}\nafter: 2"), PASSWORD)
}

#[test]
fn every_form_of_a_secret_is_masked() {
    let forms = [
        "$p",
        "sha256sum $p",
        "printf `u:%s` $p | b64enc",
        "printf `%x` $p",
        "printf `%.8s` $p",
        "urlquery $p",
        "upper $p",
        "substr 6 7 $p",
        "len $p",
        "index $p 3",
        "splitList ` ` $p | last",
        "(split ` ` $p)._1",
        "regexFind `[a-z]{9}` $p",
        "replace `a` `b` $p",
        "eq $p `guess`",
        ".Values.pin",
        "add .Values.pin 1",
        "int .Values.pin | printf `%05d`",
        "dict $p 1 | toJson",
        "dict $p 1 | keys",
        "set (dict) $p 1 | merge (dict) | deepCopy",
        "(toYaml .Values | fromYaml).db.password",
        "dig `password` `` .Values.db",
        "list 1 $p | uniq | reverse | first",
        "tpl $p .",
        "tpl `{{ .Values.db.password }}` .",
        "include `c/templates/_config` . | sha256sum",
        "htpasswd $p `x`",
        "randAlpha 3 | lower",
        "randInt 1000 9999",
        "(lookup `v1` `Secret` `default` `db`).data.pin | b64dec",
        "(first (lookup `v1` `Secret` `default` ``).items).data",
    ];
    for form in forms {
        let manifest = with_field(form);
        assert_eq!(manifest.secret, ["/field"], "{form}");
        let masked = manifest.masked.unwrap();
        let parts = ["marmalade", "471", manifest.object["field"].as_str().unwrap()];
        assert!(parts.iter().all(|part| part.len() < 3 || !masked.contains(part)), "{masked}");
    }
}

#[test]
fn what_only_stands_near_a_secret_is_shown() {
    let forms = [
        ".Values.port",
        "empty $p",
        "keys .Values.db",
        "len .Values.db",
        "omit .Values.db `password` | toYaml | sha256sum",
        "(include `c/templates/_config` . | fromYaml).host",
        "list $p `x` | last",
        "(lookup `v1` `Secret` `default` `db`).metadata.name",
        "(lookup `v1` `ConfigMap` `default` `db`).data.pin",
    ];
    for form in forms {
        assert_eq!(with_field(form).masked, None, "{form}");
    }
}

#[test]
fn text_that_is_laid_out_keeps_its_other_fields() {
    let template = r#"
yaml: {{ toYaml .Values.db | nindent 2 }}
json: {{ toJson .Values.db }}
file: {{ include "c/templates/_config" . | trim | nindent 2 }}
tpl: {{ tpl (toYaml (dict "name" "{{ .Release.Name }}" "word" .Values.db.password)) . | nindent 2 }}"#;
    for password in [PASSWORD, "two\nlines", "007"] {
        let manifest = document(template, password);
        let passwords = ["/file/word", "/json/password", "/tpl/word", "/yaml/password"];
        assert_eq!(manifest.secret, passwords);
        assert_eq!(manifest.object["tpl"], json!({"name": "rel", "word": password}));
        assert!(manifest.masked.unwrap().starts_with("yaml: \n  host: db\n  password: [secret]\n"));
    }
}

#[test]
fn a_secret_that_is_yaml_or_a_template_masks_what_it_becomes() {
    let entries = "a: 1\ndata:\n  own: 1\n  {{- .Values.db.password | nindent 2 }}";
    assert_eq!(document(entries, "x: 1\nz: 2").secret, ["/data"]);
    let keys = "a: 1\ndata:\n{{- range $k, $v := .Values.db.password }}\n  {{ $k }}: 1{{ end }}";
    assert_eq!(document(keys, json!({"token": 1})).secret, ["/data"]);
    assert_eq!(document("{{ .Values.db.password }}", "a: 1\n---\nb: 2").secret, [""]);
    let code = document("a: 1\nb: {{ tpl .Values.db.password . }}", "{{ upper `marmalade` }}");
    assert_eq!(code.masked.unwrap(), "a: 1\nb: [secret]");
}

#[test]
fn notes_and_hooks_are_followed_too() {
    let hook = "metadata: {annotations: {helm.sh/hook: pre-install}}\npin: {{ mul .Values.pin 2 }}";
    let notes = |text| [("templates/hook.yaml", hook), ("templates/NOTES.txt", text)];
    let rendered = render(&notes("{{ .Values.db.password | sha1sum }}"), PASSWORD.into()).unwrap();
    assert!(rendered.notes_are_secret && rendered.hooks[0].manifest.secret == ["/pin"]);
    assert!(!render(&notes("{{ .Values.db.host }}"), PASSWORD.into()).unwrap().notes_are_secret);
}

#[test]
fn errors_show_no_part_of_a_secret() {
    let cases = [
        ("{{ tpl $p . }}", "x{{marmalade", "given to tpl"),
        ("{{ tpl $p . }}", "{{ fail `marmalade` }}", "given to tpl"),
        ("{{ tpl (print $p `{{ nope }}`) . }}", "marmalade", "\"nope\" not defined"),
        ("{{ fail (printf `%q is weak` (upper $p)) }}", "marmalade", "\"[secret]\" is weak"),
        ("{{ include $p . }}", "marmalade", "no template \"[secret]\""),
        ("{{ mustToDate `2006` $p }}", "marmalade", "mustToDate"),
        ("{{ regexFind $p `` }}", "(marmalade", "regexFind"),
        (
            "{{ genSelfSignedCertWithKey `a` (list $p) nil 1 (genPrivateKey `ecdsa`) }}",
            "marmalade",
            "ip",
        ),
        ("a: {{ $p }}", "*marmalade", "`quote`"),
    ];
    for (template, password, expected) in cases {
        let template = format!("{{{{ $p := .Values.db.password }}}}{template}");
        let error = render(&[("templates/a", &template)], password.into()).unwrap_err().to_string();
        assert!(error.contains(expected) && !error.to_lowercase().contains("marmalade"), "{error}");
    }
}
