//! Data goes only by name: the flags, the prompt, and what a preview says.

use isoform_e2e::binary;

use super::*;

const CLAIM: &str = "
    data:
      type: kubernetes:v1/PersistentVolumeClaim
      properties:
        metadata: {name: data}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
      options: {wait: false}
";

/// A deployed stack, whose file has since lost its claim and changed its ConfigMap.
fn without_its_claim(ns: &Namespace) -> Project {
    let project = ns.project();
    project.stack(&stack(&[CLAIM, &config_map("settings", "a: old", "")])).up().succeeds();
    project.stack(&stack(&[&config_map("settings", "a: new", "")]));
    project
}

#[test]
fn a_preview_shows_the_loss_and_up_needs_the_flag() {
    let ns = Namespace::new("loss");
    let project = without_its_claim(&ns);
    project.preview().succeeds().says("Data is lost:").says("--allow-data-loss 'data'");
    let events = project.isoform(&["preview", "--json"]).succeeds().events();
    let losing = events.iter().filter(|it| it["losses"].as_array().is_some_and(|l| !l.is_empty()));
    assert_eq!(losing.map(|step| &step["address"]).collect::<Vec<_>>(), ["data"]);

    for flags in [&[][..], &["--allow-data-loss", "settings"]] {
        ns.assert_no_writes(|| {
            let refusal = project.isoform(&[&["up", "--yes"], flags].concat()).exits(1);
            refusal.says("--allow-data-loss 'data'").says("movedFrom").says("retainOnDelete")
        });
    }
    project.isoform(&["up", "--yes", "--allow-data-loss", "data"]).succeeds();
    assert!(ns.find("persistentvolumeclaims", "data").is_none());
}

#[test]
fn a_saved_plan_takes_the_flag_when_it_is_made_or_when_it_is_applied() {
    let flag = ["--allow-data-loss", "data"];
    for (made, applied) in [(&flag[..], &[][..]), (&[], &flag)] {
        let ns = Namespace::new("savedloss");
        let project = without_its_claim(&ns);
        let up = ["up", "--yes", "--plan", "plan"];
        project.isoform(&["preview", "--out", "plan"]).succeeds();
        ns.assert_no_writes(|| project.isoform(&up).fails().says("data would be lost"));
        project.isoform(&[&["preview", "--out", "plan"], made].concat()).succeeds();
        project.isoform(&[&up[..], applied].concat()).succeeds();
        assert!(ns.find("persistentvolumeclaims", "data").is_none());
    }
}

#[test]
fn at_the_prompt_its_name_counts_and_a_yes_does_not() {
    let ns = Namespace::new("typed");
    let project = without_its_claim(&ns);
    let typing = |typed: &str| {
        let line = "script -qec '\"$ISOFORM\" up' /dev/null; exit $?";
        project.program("/bin/sh", &["-c", line]).env("ISOFORM", binary()).stdin(typed).run()
    };
    ns.assert_no_writes(|| typing("y\ny\n").fails().says("Type its name"));
    ns.assert_no_writes(|| typing("data\nn\n").fails().says("nothing was changed"));
    typing("data\ny\n").succeeds();
    assert!(ns.find("persistentvolumeclaims", "data").is_none());
}

#[test]
fn an_imported_claim_is_guarded_before_and_after_it_is_declared() {
    let ns = Namespace::new("imported");
    let project = ns.project();
    ns.apply(
        "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: \
         {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}",
    );
    project.stack("name: shop\n");
    let id = format!("{}/data", ns.name());
    let import = ["import", "kubernetes:v1/PersistentVolumeClaim", "data", &id];
    let yaml = project.isoform(&import).succeeds().stdout;
    ns.assert_no_writes(|| {
        project.up().succeeds().says("data: it was imported but is not declared")
    });
    project.isoform(&["preview", "--destroy"]).succeeds().says("Data is lost:");

    project.write_bytes("Isoform.yaml", format!("name: shop\n{yaml}"));
    project.up().succeeds().never_says("not declared");
    ns.assert_no_writes(|| project.stack("name: shop\n").up().fails().says("data would be lost"));
    project.destroy().succeeds().says("Data is lost:");
}
