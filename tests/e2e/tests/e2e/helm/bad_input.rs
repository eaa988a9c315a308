//! Broken charts give a clear error and change nothing.

use super::*;

#[test]
fn a_broken_chart_changes_nothing() {
    let ns = Namespace::new("helm-bad");
    let project = project(&ns);
    project.up().succeeds();
    let refused = |phrase: &str| ns.assert_no_writes(|| project.up().fails().says(phrase));
    for (template, phrase) in [
        (r#"{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}"#, "bad.yaml:1"),
        ("{{ range until 9999999999 }}x{{ end }}", "until"),
        ("{kind: ConfigMap, metadata: {name: a}}", "has no `apiVersion`"),
    ] {
        project.write("chart/templates/bad.yaml", template);
        refused(phrase);
    }
    project.write("chart/templates/bad.yaml", "");

    let pack = |options: &[&str]| {
        let args = [&["-czPf", "chart.tgz", "chart"], options].concat();
        project.program("/bin/tar", &args).run().succeeds();
    };
    project.edit("./chart", "chart.tgz");
    refused("there is no chart at `chart.tgz`");
    project.write_bytes("chart.tgz", b"\x1f\x8b\x08 not an archive at all");
    refused("corrupt");
    pack(&["--transform=s,values.yaml,../../values.yaml,"]);
    refused("leads outside");
    project.write_bytes("chart/huge", vec![0; 6 << 20]);
    pack(&[]);
    refused("larger than the limit");
    assert_eq!(statuses(&ns), ["deployed"]);
}
