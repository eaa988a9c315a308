//! Data goes only by name: the flags, the prompt, and what a preview says.

use super::*;
use crate::commands::on_a_terminal;

/// A deployed stack, whose file has since lost its claim and changed its ConfigMap.
fn without_its_claim() -> Setup {
    let spec = format!("spec: {CLAIM_SPEC}");
    let data = object("data", "v1/PersistentVolumeClaim", &spec, "wait: false");
    let (ns, project) = deployed(&[&data, &config_map("settings", "a: old", "")]);
    project.declare(&[&config_map("settings", "a: new", "")]);
    (ns, project)
}

#[test]
fn a_preview_shows_the_loss_and_up_needs_the_flag() {
    let (ns, project) = without_its_claim();
    project.preview().succeeds().says("Data is lost:").says("--allow-data-loss 'data'");
    let events = project.isoform("preview --json").succeeds().events();
    let losing = events.iter().filter(|it| it["losses"].as_array().is_some_and(|l| !l.is_empty()));
    assert_eq!(losing.map(|step| &step["address"]).collect::<Vec<_>>(), ["data"]);

    for flags in ["", "--allow-data-loss settings"] {
        ns.assert_no_writes(|| {
            let refusal = project.isoform(&format!("up --yes {flags}")).exits(1);
            refusal.says("--allow-data-loss 'data'").says("movedFrom").says("retainOnDelete")
        });
    }
    project.isoform("up --yes --allow-data-loss data").succeeds();
    assert!(!ns.has("persistentvolumeclaims", "data"));
}

#[test]
fn a_saved_plan_takes_the_flag_when_it_is_made_or_when_it_is_applied() {
    for (made, applied) in [("--allow-data-loss data", ""), ("", "--allow-data-loss data")] {
        let (ns, project) = without_its_claim();
        let up = "up --yes --plan plan";
        project.isoform("preview --out plan").succeeds();
        ns.assert_no_writes(|| project.isoform(up).fails().says("data would be lost"));
        project.isoform(&format!("preview --out plan {made}")).succeeds();
        project.isoform(&format!("{up} {applied}")).succeeds();
        assert!(!ns.has("persistentvolumeclaims", "data"));
    }
}

#[test]
fn at_the_prompt_its_name_counts_and_a_yes_does_not() {
    let Some(_) = program("script") else { return };
    let (ns, project) = without_its_claim();
    let typing = |typed: &str| on_a_terminal(&project, "\"$ISOFORM\" up").stdin(typed).run();
    ns.assert_no_writes(|| typing("y\ny\n").fails().says("Type its name"));
    ns.assert_no_writes(|| typing("data\nn\n").fails().says("nothing was changed"));
    typing("data\ny\n").succeeds();
    assert!(!ns.has("persistentvolumeclaims", "data"));
}

#[test]
fn an_imported_claim_is_guarded_before_and_after_it_is_declared() {
    let (ns, project) = in_namespace();
    ns.apply(&claim("name: data"));
    project.stack("name: shop\n");
    let import = format!("import kubernetes:v1/PersistentVolumeClaim data {}/data", ns.name());
    let yaml = project.isoform(&import).succeeds().stdout;
    let warning = "data: it was imported but is not declared";
    ns.assert_no_writes(|| project.up().succeeds().says(warning));
    project.isoform("preview --destroy").succeeds().says("Data is lost:");

    project.write_bytes("Isoform.yaml", format!("name: shop\n{yaml}"));
    project.up().succeeds().never_says("not declared");
    ns.assert_no_writes(|| project.stack("name: shop\n").up().fails().says("data would be lost"));
    project.destroy().succeeds().says("Data is lost:");
}
