//! Passwords, certificates and times: valid, and stable for as long as they should be.

use std::process::Command;

use isoform_chart::Chance;
use serde_json::Value as Json;

use crate::support::{Helm, NOW, chance, files, load, render_with, stored};

const SECRET: &str = r#"
{{- define "password" }}{{ randAlphaNum 16 }}{{ end }}
{{- if .Values.extra }}
extra: {{ include "password" . }}
{{- end }}
password: {{ include "password" . }}
pair: {{ list uuidv4 uuidv4 | toJson }}
time: {{ now | unixEpoch }}
{{- range .Values.users }}
{{ .name }}: {{ include "password" . }}
{{- end }}
{{- $ca := genCA "ca" 1 }}
ca: {{ quote $ca.Cert }}
cert: {{ quote (genSignedCert .Values.host nil nil 1 $ca).Cert }}
"#;

fn first_object(template: &str, values: &str, chance: &mut Chance) -> Json {
    let chart = load(&[("templates/a.yaml", template)]);
    render_with(&chart, values, chance).unwrap().manifests.remove(0).object
}

/// A later run: another seed, another time, and the memo as it was stored.
fn later(earlier: &Chance) -> Chance {
    Chance::new([9; 32], NOW + 999, stored(earlier.memo()))
}

#[test]
fn only_what_depends_on_a_change_is_made_anew() {
    let (values, mut first) = ("{host: a, users: [{name: web}]}", chance(1));
    let before = first_object(SECRET, values, &mut first);
    assert_ne!(before["pair"][0], before["pair"][1]);
    assert_ne!(before["password"], before["web"]);
    assert!(first.memo().secrets().any(|secret| before["password"] == secret));

    let mut second = later(&first);
    assert_eq!(first_object(SECRET, values, &mut second), before);
    assert_eq!(second.fresh(), [""; 0]);

    let moved = format!("added: {{{{ randAlphaNum 16 }}}}\n{SECRET}");
    let values = "{host: b, extra: true, users: [{name: api}, {name: web}]}";
    let after = first_object(&moved, values, &mut second);
    for kept in ["password", "pair", "time", "web", "ca"] {
        assert_eq!(after[kept], before[kept], "{kept}");
    }
    assert_ne!(after["cert"], before["cert"]);
    assert_ne!(after["extra"], after["password"]);
    assert_ne!(after["api"], after["web"]);
}

#[test]
fn including_a_file_for_its_checksum_keeps_its_password() {
    let cached = r#"{{ define "p" }}{{ if not .Values.p }}{{ $_ := set .Values "p" (randAlpha 9) }}{{ end }}{{ .Values.p }}{{ end }}"#;
    let user = r#"p: {{ include "p" . }}"#;
    let sum = r#"{{ if .Values.sum }}sum: {{ include "c/templates/a" . | sha256sum }}{{ end }}"#;
    let chart = load(&[("templates/_h", cached), ("templates/a", user), ("templates/b", sum)]);
    let mut first = chance(1);
    let before = render_with(&chart, "", &mut first).unwrap();
    let after = render_with(&chart, "sum: true", &mut later(&first)).unwrap();
    assert_eq!(before.manifests[0], after.manifests[0]);
}

#[test]
fn openssl_accepts_the_keys_and_certificates() {
    let Some(openssl) = isoform_test_support::program("openssl") else { return };
    let template = r#"
{{- range list "rsa" "ecdsa" "ed25519" }}
{{- $ca := genCAWithKey "test ca" 10000 (genPrivateKey .) }}
{{- $leaf := genSignedCert "*.web" (list "10.0.0.1" "::1") (list "web.test") 2 $ca }}
{{ . }}: {{ dict "ca" $ca.Cert "ca.key" $ca.Key "leaf" $leaf.Cert "leaf.key" $leaf.Key | toJson }}
{{- end }}
dsa: {{ dict "ca.key" (genPrivateKey "dsa") | toJson }}"#;
    for (kind, pems) in first_object(template, "", &mut chance(0)).as_object().unwrap() {
        let directory = tempfile::tempdir().unwrap();
        for (name, pem) in pems.as_object().unwrap() {
            std::fs::write(directory.path().join(name), pem.as_str().unwrap()).unwrap();
        }
        let run = |args: &str| {
            let mut command = Command::new(&openssl);
            let output = command.args(args.split(' ')).current_dir(&directory).output().unwrap();
            assert!(output.status.success(), "{kind}: {args}: {output:?}");
            output.stdout
        };
        run("pkey -check -in ca.key");
        if kind != "dsa" {
            run("pkey -check -in leaf.key");
            let server = "-purpose sslserver -verify_hostname web.test -verify_ip 10.0.0.1";
            run(&format!("verify -attime {} -check_ss_sig {server} -CAfile ca leaf", NOW + 60));
            assert_eq!(run("x509 -noout -pubkey -in leaf"), run("pkey -pubout -in leaf.key"));
        }
    }
}

#[test]
fn a_key_from_openssl_is_read_and_written_as_helm_does() {
    let Some(openssl) = isoform_test_support::program("openssl") else { return };
    let Some(helm) = Helm::find() else { return };
    let template = "key: {{ quote (genCAWithKey `ca` 1 .Values.key).Key }}";
    for algorithm in ["RSA", "EC -pkeyopt ec_paramgen_curve:P-256", "ED25519"] {
        let args = format!("genpkey -algorithm {algorithm}");
        let key = Command::new(&openssl).args(args.split(' ')).output().unwrap().stdout;
        let values = format!("key: {:?}", String::from_utf8(key).unwrap() + "text after it");
        let helms = helm.template_files(&files(&[("templates/a", template)]), &values).unwrap();
        let helms = isoform_yaml::parse(&helms).unwrap();
        assert_eq!(first_object(template, &values, &mut chance(0)), helms, "{values}");
    }
}
