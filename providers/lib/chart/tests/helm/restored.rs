//! A field keeps its generated value, wherever the chart comes to make it and whoever made it first.

use isoform_chart::{Chance, Memo, Rendered};
use serde_json::{Value as Json, json};

use crate::support::{Helm, NOW, files, load, render_after, stored};

const HEAD: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\n";

/// The revisions of a release.
#[derive(Default)]
struct Release {
    memo: Memo,
    record: Json,
    count: u8,
    now: i64,
}

impl Release {
    fn deploy_files(&mut self, given: &[(&str, &str)], values: &str) -> Rendered {
        self.count += 1;
        let mut chance = Chance::new([self.count; 32], self.now.max(NOW), stored(&self.memo));
        let rendered = render_after(&self.record, &load(given), values, &mut chance);
        let config = isoform_yaml::parse(values).unwrap();
        self.record = json!({"manifest": rendered.manifest(), "config": config});
        self.memo = chance.memo().clone();
        rendered
    }

    /// Returns the `stringData` of the one Secret, in a template of this name.
    fn deploy(&mut self, name: &str, data: &str, values: &str) -> Json {
        let file = (format!("templates/{name}"), format!("{HEAD}stringData:\n{data}"));
        let mut rendered = self.deploy_files(&[(&file.0, &file.1)], values);
        rendered.manifests.remove(0).object["stringData"].take()
    }
}

const FORMS: &str = r#"
  {{- $shared := randAlphaNum 12 }}
  plain: {{ randAlphaNum 20 | quote }}
  ascii: {{ randAscii 40 | quote }}
  encoded: {{ randAlpha 10 | b64enc | b64enc }}
  bytes: {{ randBytes 16 | quote }}
  number: "{{ randInt 1 99999 }}"
  uuid: {{ uuidv4 }}
  undashed: {{ uuidv4 | replace "-" "" | quote }}
  hashed: {{ randAlpha 9 | sha256sum | trunc 20 | quote }}
  strong: {{ printf "%s_%s" (randAlpha 5 | lower) (randNumeric 9) | shuffle | quote }}
  url: postgres://app:{{ $shared }}@{{ .Values.host }}/shop
  header: Basic {{ printf "%s:%s" "app" $shared | b64enc }}
  sum: {{ sha1sum $shared | quote }}
  htpasswd: {{ htpasswd "app" $shared }}
  sealed: {{ encryptAES "key" "text" | quote }}
  key: |{{ genPrivateKey "ecdsa" | nindent 4 }}
  config: |
    host = {{ .Values.host }}
    cookie = {{ randAlpha 8 }}
    salt = {{ randAlpha 8 }}
"#;

#[test]
fn values_stay_when_their_template_is_renamed() {
    let mut release = Release::default();
    let before = release.deploy("a.yaml", FORMS, "host: old.test");
    let expected = before.to_string().replace("old.test", "newer.test").parse::<Json>().unwrap();
    assert_eq!(release.deploy("b.yaml", FORMS, "host: newer.test"), expected);
    // The memo has them now, and needs no record.
    release.record = Json::Null;
    assert_eq!(release.deploy("b.yaml", FORMS, "host: newer.test"), expected);
    assert_eq!(release.deploy("c.yaml", FORMS, "host: newer.test"), expected);
}

const TLS: &str = r#"
  {{- $ca := genCA "ca" 30 }}{{ $leaf := genSignedCert "web" (list "::1") (list .Values.host) 9 $ca }}
  ca.crt: {{ quote $ca.Cert }}
  tls.crt: {{ b64enc $leaf.Cert }}
  tls.key: |{{ $leaf.Key | nindent 4 }}
"#;

#[test]
fn values_that_helm_generated_stay() {
    let Some(helm) = Helm::find() else { return };
    let data = format!("{FORMS}{TLS}");
    let template = format!("{HEAD}stringData:\n{data}");
    let manifest = helm.template_files(&files(&[("templates/a", &template)]), "host: a").unwrap();
    let theirs = isoform_yaml::parse(&manifest).unwrap()["stringData"].take();
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
    let mut release = Release { record: json!({"manifest": manifest}), now, ..Release::default() };
    assert_eq!(release.deploy("a", &data, "host: a"), theirs);
    assert_eq!(release.deploy("a", &data, "host: a"), theirs);

    // Helm has kept no key of the authority, so a new certificate takes a new authority.
    let after = release.deploy("a", &data, "host: b");
    assert!(after["tls.crt"] != theirs["tls.crt"] && after["ca.crt"] != theirs["ca.crt"]);
    assert_eq!(after["plain"], theirs["plain"]);
}

#[test]
fn an_authority_that_moves_keeps_its_key() {
    let mut release = Release::default();
    let before = release.deploy("a", TLS, "host: a");
    assert_eq!(release.deploy("b", TLS, "host: a"), before);
    let after = release.deploy("c", TLS, "host: b");
    assert!(after["tls.crt"] != before["tls.crt"] && after["ca.crt"] == before["ca.crt"]);
}

#[test]
fn a_new_entry_takes_nothing_from_those_below_it() {
    for value in ["randAlpha 20", "randAlpha 20 | upper"] {
        let entries = |keys: &[&str]| -> String {
            keys.iter().map(|key| format!("  {key}:\n    {{{{ {value} }}}}\n")).collect()
        };
        let mut release = Release::default();
        let before = release.deploy("a", &entries(&["p", "q"]), "");
        let after = release.deploy("a", &entries(&["cookie", "q", "p"]), "");
        assert_eq!([&after["p"], &after["q"]], [&before["p"], &before["q"]], "{value}");
        assert!(after["cookie"] != after["p"] && after["cookie"] != after["q"], "{value}");
    }
}

#[test]
fn the_items_of_a_loop_keep_their_values_by_where_they_land() {
    let template = r#"
ini: |
  {{- range .Values.users }}
  [{{ .login }}]
  password = {{ randAlpha 12 }}
  {{- end }}
list:
  {{- range .Values.users }}
  - {user: {{ .login }}, password: {{ randAlpha 12 }} }
  {{- end }}"#;
    let mut release = Release::default();
    let mut deploy = |users| {
        release.deploy_files(&[("templates/a", template)], users).manifests.remove(0).object
    };
    let before = deploy("users: [{login: bo}, {login: cy}]");
    let after = deploy("users: [{login: al}, {login: bo}, {login: cy}]");
    let (old, new) = (before["ini"].as_str().unwrap(), after["ini"].as_str().unwrap());
    let added = new.strip_suffix(old).unwrap().strip_prefix("[al]\n").unwrap();
    assert!(!old.contains(added), "{new}");
    assert_eq!(after["list"].as_array().unwrap()[1..], before["list"].as_array().unwrap()[..]);
    assert_ne!(after["list"][0]["password"], after["list"][1]["password"]);
}

#[test]
fn a_cached_password_stays_when_another_template_asks_first() {
    let helper = r#"{{ define "p" }}{{ $_ := set .Values "p" (.Values.p | default (randAlpha 9)) }}{{ .Values.p }}{{ end }}"#;
    let (old, new) = ("kind: A\np: {{ include `p` . }}", "kind: B\np: {{ include `p` . }}");
    let chart = [("templates/_h", helper), ("templates/a", old), ("templates/z", new)];
    let mut release = Release::default();
    let before = release.deploy_files(&chart[..2], "").manifests.remove(0).object;
    let after = release.deploy_files(&chart, "").manifests;
    assert!(after.iter().all(|manifest| manifest.object["p"] == before["p"]));
}

#[test]
fn a_value_that_the_chart_would_not_make_is_replaced_with_a_warning() {
    let template = |value| format!("{HEAD}stringData:\n  p: {{{{ {value} }}}}");
    let mut release = Release::default();
    let mut deploy = |value, values| {
        let mut rendered = release.deploy_files(&[("templates/a", &template(value))], values);
        (rendered.manifests.remove(0).object["stringData"]["p"].take(), rendered.warnings)
    };
    deploy(".Values.p", "p: changeme");
    let (generated, _) = deploy("randAlpha 8", "");
    assert_ne!(generated, "changeme");
    assert_eq!(deploy("randAlpha 8 | quote", ""), (generated, Vec::new()));
    let (longer, warnings) = deploy("randAlpha 30", "");
    assert_eq!(longer.as_str().unwrap().len(), 30);
    assert!(warnings[0].starts_with("Secret/login: stringData.p gets a new"), "{warnings:?}");
}
