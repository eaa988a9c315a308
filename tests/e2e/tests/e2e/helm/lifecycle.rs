//! Installing, changing, repairing and uninstalling a local chart.

use super::*;

#[test]
fn edits_and_drift_show_by_object_and_are_applied() {
    let map = |name, policy| {
        let metadata = format!("name: {name}, annotations: {{helm.sh/resource-policy: {policy}}}");
        manifest("v1/ConfigMap", &metadata, "")
    };
    let (ns, project) = with_template("more.yaml", &(map("kept", "keep") + &map("gone", "''")));
    project.template("last.yaml", &map("last", "keep"));
    project.append("outputs:\n  color: ${app.objects['ConfigMap/settings'].data.color}");
    ns.assert_no_writes(|| project.preview().succeeds().says("Deployment/web"));
    project.converge();
    assert_eq!(project.output("color"), "red");

    ns.patch("configmaps", "settings", "kubectl-edit", json!({"data": {"color": "pink"}}));
    ns.kubectl("delete deployment web");
    project.preview().succeeds().has_line(&["color", "pink", "red"]).says("Deployment/web");
    project.up().succeeds();
    assert!(color(&ns) == "red" && ns.has("deployments", "web"));

    project.template("more.yaml", "").converge().says("ConfigMap/gone").says("keeps it");
    assert!(!ns.has("configmaps", "gone") && ns.has("configmaps", "kept"));
    assert_eq!(statuses(&ns), ["superseded", "superseded", "deployed"]);

    project.destroy().succeeds().has_line(&["its resource policy keeps ConfigMap", "last"]);
    assert!(statuses(&ns).is_empty() && !ns.has("configmaps", "settings"));
    assert!(ns.has("configmaps", "last"));
}

#[test]
fn a_field_added_by_hand_is_named_and_makes_no_revision() {
    let (ns, project) = installed();
    ns.kubectl(&["patch", "configmap", "settings", "--patch", r#"{"data": {"debug": "on"}}"#]);
    ns.assert_no_writes(|| project.up().succeeds().has_line(&["undeclared", "data.debug"]));
}

#[test]
fn secrets_are_hidden_and_generated_ones_stay() {
    const TOKEN: &str = "marker-5f1d2c9e";
    let template = r#"
        {{ $password := randAlphaNum 20 }}
        apiVersion: v1
        kind: Secret
        metadata: {name: random, annotations: {at: "{{ now | unixEpoch }}"}}
        stringData: {ca: {{ (genCA "ca" 9).Cert | quote }}}
        ---
        {apiVersion: v1, kind: ConfigMap, metadata: {name: url}, data: {url: "{{ $password }}@db"}}
    "#;
    let (ns, project) = with_template("random.yaml", template);
    project.template("NOTES.txt", "Use {{ .Values.token | b64enc }}");
    pass_token(project.append("outputs:\n  notes: ${app.notes}"), TOKEN);
    let mut said = project.preview().succeeds().text + &project.converge().text;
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
    let (ns, project) = with_template("hook.yaml", HOOK);
    project.edit("color: red", "color: red, image: 'slow:1'");
    project.add_resource(&object("after", "v1/ConfigMap", "", "dependsOn: [app]"));
    ns.behave("slow:1", Behaviour::Unready);
    let run = project.up_until("the Deployment", || ns.has("deployments", "web"));
    assert_eq!(ns.get("jobs", "migrate")["status"]["succeeded"], 1);
    run.kill();
    assert!(statuses(&ns) == ["pending-install"] && !ns.has("configmaps", "after"));

    ns.behave("slow:1", Behaviour::Healthy);
    project.up().succeeds();
    assert!(statuses(&ns) == ["deployed"] && ns.has("configmaps", "after"));
    let writes = ns.writes(|| project.destroy().succeeds());
    assert!(format!("{:?}", writes[0]).contains("after"), "{writes:?}");
}

#[test]
fn a_killed_uninstall_is_installed_over_and_leaves_nothing_in_progress() {
    let hook = HOOK.replace("pre-install,pre-upgrade,pre-delete", "post-delete");
    let (ns, project) = with_template("hook.yaml", &hook);
    project.edit("color: red", "color: red, hookImage: sim-starting").up().succeeds();
    project.command("destroy --yes").spawn().until("the hook", || ns.has("jobs", "migrate")).kill();
    assert!(statuses(&ns) == ["uninstalling"] && !ns.has("deployments", "web"));

    project.converge();
    assert_eq!(statuses(&ns), ["superseded", "deployed"]);
    assert!(ns.has("deployments", "web"));
}

#[test]
fn a_release_that_someone_else_holds_is_left_alone() {
    let (ns, project) = installed();
    let labels = "{owner: helm, name: app, version: '2', status: pending-upgrade}";
    let metadata = format!("name: sh.helm.release.v1.app.v2, labels: {labels}");
    ns.apply(&manifest("v1/Secret", &metadata, ""));
    project.edit("red", "blue");
    ns.assert_no_writes(|| project.up().fails().says("someone else holds"));
    ns.assert_no_writes(|| project.destroy().fails().says("someone else holds"));
}

#[test]
fn a_value_that_is_unknown_still_gives_a_preview() {
    let (ns, project) = with_chart();
    project.edit("red", "'${first.metadata.uid}'");
    project.add_resource(&object("first", "v1/ConfigMap", "", ""));
    project.preview().succeeds().says("ConfigMap/settings").never_says("unknown-until-apply");
    project.up().succeeds();
    assert_eq!(color(&ns), ns.uid("configmaps", "first"));
}

#[test]
fn hooks_run_in_real_pods_and_a_failed_one_shows_its_logs() {
    let Some(ns) = Namespace::with_real_pods("helm-hooks") else { return };
    let project = ns.project();
    declare_chart(&project);
    project.template("hook.yaml", HOOK).converge().has_line(&["pre-install", "Job/migrate"]);
    project.edit("red", "fatal").up().fails().says("migrating to fatal");
    assert!(statuses(&ns) == ["deployed", "failed"] && color(&ns) == "red");
    project.edit("fatal", "blue").up().succeeds();
    ns.kubectl("delete configmap settings");
    project.up().succeeds();
    let job = ns.uid("jobs", "migrate");
    assert_eq!(color(&ns), "blue");
    project.destroy().succeeds();
    assert!(ns.uid("jobs", "migrate") != job && !ns.has("deployments", "web"));
}

#[test]
fn a_new_password_takes_nothing_from_the_others() {
    let (ns, project) = with_chart();
    let deploy = |keys: &[&str]| {
        let lines: Vec<_> =
            keys.iter().map(|key| format!("  {key}: {{{{ randAlpha 16 }}}}")).collect();
        let head = "apiVersion: v1\nkind: Secret\nmetadata: {name: users}\nstringData:";
        project.template("users.yaml", &format!("{head}\n{}", lines.join("\n")));
        project.up().succeeds();
        ns.get("secrets", "users")["data"].clone()
    };
    let (before, after) = (deploy(&["p", "q"]), deploy(&["admin", "op", "p", "q"]));
    assert_eq!([&after["p"], &after["q"]], [&before["p"], &before["q"]]);
    assert!(after["admin"] != before["p"] && after["op"] != before["p"]);
}

#[test]
fn a_failed_pre_hook_leaves_the_members_on_record_as_they_are() {
    let (_ns, project) = installed();
    project.template("hook.yaml", HOOK);
    project.edit_file("chart/templates/objects.yaml", "name: settings", "name: renamed");
    project.edit("color: red", "color: red, hookImage: sim-crash").up().fails();

    project.edit_file("chart/templates/objects.yaml", "name: renamed", "name: settings");
    let repaired = project.edit(", hookImage: sim-crash", "").up().succeeds();
    repaired.never_says("ConfigMap/").never_says("to delete");
}
