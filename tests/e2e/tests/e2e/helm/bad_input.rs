//! Broken charts give a clear error and change nothing.

use super::*;

#[test]
fn a_broken_chart_changes_nothing() {
    let (ns, project) = installed();
    let refused = |phrase: &str| ns.assert_no_writes(|| project.up().fails().says(phrase));
    for (template, phrase) in [
        (r#"{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}"#, "bad.yaml:1"),
        ("{{ range until 9999999999 }}x{{ end }}", "until"),
        ("{kind: ConfigMap, metadata: {name: a}}", "has no `apiVersion`"),
    ] {
        project.template("bad.yaml", template);
        refused(phrase);
    }
    project.write_bytes("chart/templates/bad.yaml", b"# Z\xfcrich");
    refused("it is not UTF-8");
    project.template("bad.yaml", "");

    let pack = |options: &str| {
        project.program("/bin/tar", &format!("-czPf chart.tgz chart {options}")).run().succeeds()
    };
    project.edit("./chart", "chart.tgz");
    ns.assert_no_writes(|| project.up().exits(2).says("there is no chart at `chart.tgz`"));
    project.write_bytes("chart.tgz", b"\x1f\x8b\x08 not an archive at all");
    refused("corrupt");
    pack("--transform=s,values.yaml,../../values.yaml,");
    refused("leads outside");
    project.write_bytes("chart/huge", vec![0; 6 << 20]);
    pack("");
    refused("larger than the limit");
    assert_eq!(statuses(&ns), ["deployed"]);
}

#[test]
fn values_and_templates_as_people_save_them() {
    let project = Project::new();
    declare_chart(&project);
    let utf16 = |text: &str| -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let template = project.read("chart/templates/objects.yaml");
    project.write_bytes("chart/templates/objects.yaml", utf16(&template));
    let defaults = format!("---\n# nothing\n---\n{}", project.read("chart/values.yaml"));
    project.write("chart/values.yaml", &defaults);
    project.write_bytes("mine.yaml", utf16("---\r\n---\r\ncolor: grün\r\n---\r\ntoken: 1.10"));
    release(&project, "chart: ./chart, valuesFiles: [mine.yaml]");
    let rendered = project.isoform("render app").succeeds();
    rendered.says(r#"color: "grün""#).says("local/busybox:1");
    let checked = project.isoform("validate").succeeds();
    checked.says("mine.yaml:5: YAML reads `1.10` as the number 1.1");

    project.write("mine.yaml", "a:\n\tb: 1");
    project.isoform("validate").exits(2).says("mine.yaml:2").says("allows no tabs");
}

#[test]
fn a_saved_plan_notices_an_edited_values_file_although_the_chart_is_unknown() {
    let (_ns, project) = in_namespace();
    project.write("values.yaml", "color: red");
    project.declare(&[
        "place: {type: local:Command, properties: {create: echo ./chart}}",
        "app: {type: helm:Release, properties: {chart: '${place.stdout}', valuesFiles: [values.yaml]}}",
    ]);
    project.isoform("preview --out plan").succeeds();
    project.write("values.yaml", "color: blue");
    project.isoform("up --yes --plan plan").fails().says("other changes would be made");
}
