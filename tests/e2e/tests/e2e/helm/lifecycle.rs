//! Installing, changing, repairing and uninstalling a local chart.

use base64::prelude::*;
use isoform_e2e::Behaviour;
use serde_json::json;

use super::*;

#[test]
fn edits_and_drift_show_by_object_and_are_applied() {
    let ns = Namespace::new("helm-edit");
    let project = project(&ns);
    let map = |name, policy| {
        let metadata =
            format!("{{name: {name}, annotations: {{helm.sh/resource-policy: {policy}}}}}");
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {metadata}\n")
    };
    project
        .write("chart/templates/more.yaml", &(map("kept", "keep") + "---\n" + &map("gone", "''")));
    project.write("chart/templates/last.yaml", &map("last", "keep"));
    append(&project, "outputs:\n  color: ${app.objects['ConfigMap/settings'].data.color}");
    ns.assert_no_writes(|| project.preview().succeeds().says("Deployment/web"));
    project.up().succeeds();
    assert_eq!(project.output("color"), "red");
    project.assert_no_changes();

    ns.patch("configmaps", "settings", "kubectl-edit", &json!({"data": {"color": "pink"}}));
    ns.kubectl(&["delete", "deployment", "web"]);
    project.preview().succeeds().has_line(&["color", "pink", "red"]).says("Deployment/web");
    project.up().succeeds();
    assert!(color(&ns) == "red" && ns.find("deployments", "web").is_some());

    project.write("chart/templates/more.yaml", "");
    project.up().succeeds().says("ConfigMap/gone").says("keeps it");
    assert!(ns.find("configmaps", "gone").is_none() && ns.find("configmaps", "kept").is_some());
    assert_eq!(statuses(&ns), ["superseded", "superseded", "deployed"]);
    project.assert_no_changes();

    project.destroy().succeeds().has_line(&["its resource policy keeps ConfigMap", "last"]);
    assert!(statuses(&ns).is_empty() && ns.find("configmaps", "settings").is_none());
    assert!(ns.find("configmaps", "last").is_some());
}

#[test]
fn secrets_are_hidden_and_generated_ones_stay() {
    const TOKEN: &str = "marker-5f1d2c9e";
    let ns = Namespace::new("helm-random");
    let project = project(&ns);
    project.write(
        "chart/templates/random.yaml",
        r#"
        {{ $password := randAlphaNum 20 }}
        apiVersion: v1
        kind: Secret
        metadata: {name: random, annotations: {at: "{{ now | unixEpoch }}"}}
        stringData: {ca: {{ (genCA "ca" 9).Cert | quote }}}
        ---
        {apiVersion: v1, kind: ConfigMap, metadata: {name: url}, data: {url: "{{ $password }}@db"}}
        "#,
    );
    project.write("chart/templates/NOTES.txt", "Use {{ .Values.token | b64enc }}");
    project.edit("color: red", "color: red, token: '${config.token}'");
    append(
        &project,
        "config:\n  token: {type: string, secret: true}\noutputs:\n  notes: ${app.notes}",
    );
    project.command(&["config", "set", "token", "--secret"]).stdin(TOKEN).run().succeeds();
    let mut said = project.preview().succeeds().text + &project.up().succeeds().text;
    project.assert_no_changes();
    let generated = || [ns.get("secrets", "random"), ns.get("configmaps", "url")];
    let first = generated();
    said += &project.edit("red", "blue").up().succeeds().text;
    assert_eq!((generated(), color(&ns)), (first.clone(), "blue".into()));

    let secrets =
        [TOKEN, &BASE64_STANDARD.encode(TOKEN), &first[1]["data"]["url"].as_str().unwrap()[..20]];
    assert!(secrets.iter().all(|secret| project.files_with(secret).is_empty()));
    said += &project.destroy().succeeds().text;
    assert!(secrets.iter().all(|secret| !said.contains(secret)), "{said}");
}

#[test]
fn a_killed_release_is_finished_and_holds_back_its_dependents() {
    let ns = Namespace::new("helm-kill");
    let project = project(&ns);
    project.write("chart/templates/hook.yaml", HOOK);
    project.edit("color: red", "color: red, image: 'slow:1'");
    let after = "{type: kubernetes:v1/ConfigMap, options: {dependsOn: [app]}, properties: {metadata: {name: after}}}";
    append(&project, &format!("  after: {after}"));
    ns.behave("slow:1", Behaviour::Unready);
    let mut run = project.command(&["up", "--yes"]).spawn();
    run.until("the Deployment", |_| ns.find("deployments", "web").is_some());
    assert_eq!(ns.get("jobs", "migrate")["status"]["succeeded"], 1);
    run.kill();
    assert!(statuses(&ns) == ["pending-install"] && ns.find("configmaps", "after").is_none());

    ns.behave("slow:1", Behaviour::Healthy);
    project.up().succeeds();
    assert!(statuses(&ns) == ["deployed"] && ns.find("configmaps", "after").is_some());
    let writes = ns.writes(|| project.destroy().succeeds());
    assert!(format!("{:?}", writes[0]).contains("after"), "{writes:?}");
}

#[test]
fn a_killed_uninstall_is_installed_over_and_leaves_nothing_in_progress() {
    let ns = Namespace::new("helm-revive");
    let project = project(&ns);
    let hook = HOOK.replace("pre-install,pre-upgrade,pre-delete", "post-delete");
    project.write("chart/templates/hook.yaml", &hook);
    project.edit("color: red", "color: red, hookImage: sim-starting").up().succeeds();
    let mut run = project.command(&["destroy", "--yes"]).spawn();
    run.until("the hook", |_| ns.find("jobs", "migrate").is_some());
    run.kill();
    assert!(statuses(&ns) == ["uninstalling"] && ns.find("deployments", "web").is_none());

    project.up().succeeds();
    assert_eq!(statuses(&ns), ["superseded", "deployed"]);
    assert!(ns.find("deployments", "web").is_some());
    project.assert_no_changes();
}

#[test]
fn a_release_that_someone_else_holds_is_left_alone() {
    let ns = Namespace::new("helm-held");
    let project = project(&ns);
    project.up().succeeds();
    let labels = "{owner: helm, name: app, version: '2', status: pending-upgrade}";
    ns.apply(&format!(
        "{{apiVersion: v1, kind: Secret, metadata: {{name: sh.helm.release.v1.app.v2, labels: {labels}}}}}"
    ));
    project.edit("red", "blue");
    ns.assert_no_writes(|| project.up().fails().says("someone else holds"));
    ns.assert_no_writes(|| project.destroy().fails().says("someone else holds"));
}

#[test]
fn a_value_that_is_unknown_still_gives_a_preview() {
    let ns = Namespace::new("helm-unknown");
    let project = project(&ns);
    project.edit("red", "'${first.metadata.uid}'");
    append(
        &project,
        "  first: {type: kubernetes:v1/ConfigMap, properties: {metadata: {name: first}}}",
    );
    project.preview().succeeds().says("ConfigMap/settings").never_says("unknown-until-apply");
    project.up().succeeds();
    assert_eq!(color(&ns), ns.uid("configmaps", "first"));
}

#[test]
fn hooks_run_in_real_pods_and_a_failed_one_shows_its_logs() {
    let Some(ns) = Namespace::with_real_pods("helm-hooks") else { return };
    let project = project(&ns);
    project.write("chart/templates/hook.yaml", HOOK);
    project.up().succeeds().has_line(&["pre-install", "Job/migrate"]);
    project.assert_no_changes();
    project.edit("red", "fatal").up().fails().says("migrating to fatal");
    assert!(statuses(&ns) == ["deployed", "failed"] && color(&ns) == "red");
    project.edit("fatal", "blue").up().succeeds();
    ns.kubectl(&["delete", "configmap", "settings"]);
    project.up().succeeds();
    let job = ns.uid("jobs", "migrate");
    assert_eq!(color(&ns), "blue");
    project.destroy().succeeds();
    assert!(ns.uid("jobs", "migrate") != job && ns.find("deployments", "web").is_none());
}

#[test]
fn a_new_password_takes_nothing_from_the_others() {
    let ns = Namespace::new("helm-shift");
    let project = project(&ns);
    let deploy = |keys: &[&str]| {
        let lines: Vec<_> =
            keys.iter().map(|key| format!("  {key}: {{{{ randAlpha 16 }}}}")).collect();
        let head = "apiVersion: v1\nkind: Secret\nmetadata: {name: users}\nstringData:";
        project.write("chart/templates/users.yaml", &format!("{head}\n{}", lines.join("\n")));
        project.up().succeeds();
        ns.get("secrets", "users")["data"].clone()
    };
    let (before, after) = (deploy(&["p", "q"]), deploy(&["admin", "op", "p", "q"]));
    assert_eq!([&after["p"], &after["q"]], [&before["p"], &before["q"]]);
    assert!(after["admin"] != before["p"] && after["op"] != before["p"]);
}

#[test]
fn a_failed_pre_hook_leaves_the_members_on_record_as_they_are() {
    let ns = Namespace::new("helm-prehook");
    let project = project(&ns);
    project.up().succeeds();
    project.write("chart/templates/hook.yaml", HOOK);
    project.edit_file("chart/templates/objects.yaml", "name: settings", "name: renamed");
    project.edit("color: red", "color: red, hookImage: sim-crash").up().fails();

    project.edit_file("chart/templates/objects.yaml", "name: renamed", "name: settings");
    let repaired = project.edit(", hookImage: sim-crash", "").up().succeeds();
    repaired.never_says("ConfigMap/").never_says("to delete");
}
