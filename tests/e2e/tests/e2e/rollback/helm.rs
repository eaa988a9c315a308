//! Releases return from the state alone, with a history that the real helm reads.

use super::*;
use crate::fixtures::container;
use crate::helm::{
    HOOK, color, gadgets, helm, installed_by_helm, pass_token, statuses, with_chart, with_template,
};

const TOKEN: &str = "marker-51c0ffee";

/// A Secret that is a hook, and a Deployment that reads it.
const LOGIN: &str = r#"
    apiVersion: v1
    kind: Secret
    metadata:
      name: login
      annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
    stringData: {password: "{{ randAlphaNum 16 }}", color: "{{ .Values.color }}"}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: reader}
    spec:
      selector: {matchLabels: {app: reader}}
      template:
        metadata: {labels: {app: reader}}
        spec:
          terminationGracePeriodSeconds: 0
          containers: [{name: a, image: "reader:1", envFrom: [{secretRef: {name: login}}]}]
"#;

/// The Job `undo`, which is a hook for `event`.
fn undo_hook(event: &str) -> String {
    HOOK.replace("migrate\n", "undo\n").replace("pre-install,pre-upgrade,pre-delete", event)
}

fn remove_records(ns: &Namespace) {
    ns.kubectl("delete secrets --selector=owner=helm,status=superseded");
}

fn returns_as_with_helm(program: Option<PathBuf>, is_pruned: bool) {
    let Some(program) = program else { return };
    let (ns, project) = with_template("hook.yaml", HOOK);
    project.template("undo.yaml", &undo_hook("pre-rollback")).template("login.yaml", LOGIN);
    project
        .template("NOTES.txt", "It is {{ .Values.color }}.")
        .write("more.yaml", "image: 'web:1'");
    pass_token(&project, TOKEN);
    project.edit("values:", "valuesFiles: [more.yaml], values:");
    project.append("outputs: {notes: '${app.notes}'}").up().succeeds();
    let helm = |args: &str| project.program(&program, args).quiet().run().succeeds();
    let get = |parts: &[&str]| {
        Vec::from_iter(parts.iter().map(|it| helm(&format!("get {it} app")).stdout))
    };
    let mut parts = vec!["values", "values --all", "hooks", "notes"];
    parts.extend((!is_pruned).then_some("manifest"));
    let (recorded, login) = (get(&parts), ns.get("secrets", "login")["data"].take());

    project.template("extra.yaml", &manifest("v1/ConfigMap", "name: extra", "data: {}"));
    project.edit_file("more.yaml", "web:1", "web:2").edit("red", "blue").up().succeeds();
    let migration = ns.uid("jobs", "migrate");
    if is_pruned {
        remove_records(&ns);
    }
    roll_back(&project, "--to 1").succeeds().never_says(TOKEN).says_each([
        "pre-rollback hook Job/undo",
        "its pre-upgrade hook Job/migrate is not run again",
        "--rerun 'app'",
        "what the pre-upgrade hook Job/migrate has done since is not undone",
    ]);
    assert!(color(&ns) == "red" && container(&ns, "deployments", "web")["image"] == "web:1");
    assert!(ns.has("jobs", "undo") && !ns.has("configmaps", "extra"));
    assert_eq!(
        (ns.uid("jobs", "migrate"), ns.get("secrets", "login")["data"].take()),
        (migration, login)
    );
    assert_eq!((project.output("notes"), get(&parts)), ("It is red.".into(), recorded));
    helm("history app").has_line(&["3", "deployed", "demo-1.0.0", "Rollback to 1"]);
    ns.assert_no_writes(|| roll_back(&project, "--to 1").succeeds());

    project.remove("chart/templates/extra.yaml");
    project.edit_file("more.yaml", "web:2", "web:1").edit("blue", "red").assert_no_changes();
    helm("upgrade app ./chart --reuse-values --set=color=green --no-hooks");
    assert!(color(&ns) == "green" && container(&ns, "deployments", "web")["image"] == "web:1");
    helm("rollback app 3 --no-hooks");
    assert_eq!(color(&ns), "red");
    project.edit("red", "blue").converge();
    assert_eq!(color(&ns), "blue");
}

cases! {
    helm_3_reads_a_rollback => returns_as_with_helm(tools::HELM.require(), false),
    helm_4_reads_a_rollback => returns_as_with_helm(tools::HELM4.require(), false),
    helm_3_reads_a_rollback_to_a_pruned_revision => returns_as_with_helm(tools::HELM.require(), true),
    helm_4_reads_a_rollback_to_a_pruned_revision => returns_as_with_helm(tools::HELM4.require(), true),
}

#[test]
fn an_uninstalled_release_returns_with_what_its_members_need_and_runs_no_hook() {
    let (ns, project) = with_template("login.yaml", LOGIN);
    project
        .template("hook.yaml", &HOOK.replace(",pre-delete", ""))
        .template("undo.yaml", &undo_hook("pre-rollback"));
    project
        .template("claim.yaml", &claim("name: data, annotations: {isoform/wait: 'false'}"))
        .up()
        .succeeds();
    let login = ns.get("secrets", "login")["data"].take();
    project.destroy().succeeds();
    ns.kubectl("delete secret/login job/migrate");

    let back = roll_back(&project, "--to 1")
        .succeeds()
        .says("its pre-install hook Job/migrate is not run again");
    back.says("data is made anew, without its former data");
    assert!(statuses(&ns) == ["deployed"] && color(&ns) == "red" && ns.names("jobs").is_empty());
    assert_eq!(ns.get("secrets", "login")["data"], login);
    project.assert_no_changes();

    roll_back(&project, "--to 1 --rerun app").succeeds();
    assert_eq!(ns.names("jobs"), ["migrate", "undo"]);
}

#[test]
fn a_failed_upgrade_and_a_killed_rollback_end_deployed() {
    let (ns, project) = with_template("hook.yaml", HOOK);
    project.template(
        "undo.yaml",
        &undo_hook("post-rollback").replace("{{ .Values.hookImage }}", "slow:1"),
    );
    ns.behave("slow:1", Behaviour::Unready);
    project.up().succeeds();
    project.edit("color: red", "color: red, hookImage: sim-crash").up().fails();

    let run = elsewhere(&project, "rollback --yes").spawn();
    run.until("the hook", || pod_with(&ns, "slow:1").is_some()).kill();
    assert_eq!(statuses(&ns), ["deployed", "failed", "pending-rollback"]);
    let hook = ns.uid("jobs", "undo");
    ns.behave("slow:1", Behaviour::Healthy);
    roll_back(&project, "--to 1").succeeds();
    assert_eq!(statuses(&ns), ["superseded", "failed", "deployed"]);
    assert_eq!(ns.uid("jobs", "undo"), hook);
    project.edit(", hookImage: sim-crash", "").assert_no_changes();
}

#[test]
fn an_imported_release_returns_without_its_record() {
    let Some((ns, project)) = installed_by_helm("color=red") else { return };
    project.add_options("import: app").up().succeeds();
    project.edit("color: red}", "color: blue}, maxHistory: 1").up().succeeds();
    roll_back(&project, "--to 1").succeeds();
    assert_eq!(color(&ns), "red");
    helm(&project, "get values app --all").says("color: red").says("token: none");
    ns.assert_no_writes(|| roll_back(&project, "--to 1").succeeds());
    project.edit("color: blue}, maxHistory: 1", "color: red}").assert_no_changes();
}

/// `options` are those of the revision that it returns to.
fn is_taken_back_and_its_definitions_stay(options: &str) {
    let ((ns, project), group) = (with_chart(), unique("acme") + ".example");
    project.write("chart/crds/gadget.yaml", &gadgets(&group, json!({})));
    project.edit("values:", "crds: upgrade, values:").add_options(options).up().succeeds();
    project
        .write("chart/crds/gadget.yaml", &gadgets(&group, json!({"gears": {"type": "integer"}})));
    project.edit(options, "retainOnDelete: true").edit("red", "blue").up().succeeds();
    project.destroy().succeeds();

    roll_back(&project, "--to 1").succeeds();
    assert!(color(&ns) == "red" && statuses(&ns) == ["superseded", "superseded", "deployed"]);
    ns.kubectl(&format!("get crd gadgets.{group} --output=yaml")).says("gears");
    ns.kubectl(&format!("delete crd gadgets.{group} --wait=false"));
}

cases! {
    a_retained_release_returns => is_taken_back_and_its_definitions_stay("retainOnDelete: true"),
    a_release_retained_since_returns => is_taken_back_and_its_definitions_stay("protect: false"),
}

/// Revision 2 has another chart, and a value comes from an object that must be made anew.
fn with_lost_value() -> Setup {
    let (ns, project) = with_chart();
    project.write("more.yaml", "image: 'web:1'");
    project.write("chart/values.schema.json", "{}");
    pass_token(&project, TOKEN);
    project.edit("values:", "valuesFiles: [more.yaml], values:");
    project.edit("color: red", "color: '${paint.metadata.uid}'");
    project.add_resource(&config_map("paint", "a: b", "")).up().succeeds();
    project.edit_file("chart/templates/objects.yaml", "Bearer", "Basic").up().succeeds();
    ns.kubectl("delete configmap paint");
    (ns, project)
}

#[test]
fn other_values_are_rendered_with_the_chart_in_the_record() {
    let (ns, project) = with_lost_value();
    let preview = elsewhere(&project, "preview --rollback").run().succeeds();
    preview.has_line(&["data.color", "known after apply"]).never_says("will fail");
    roll_back(&project, "").succeeds().says("rendered again").never_says(TOKEN);
    assert_eq!(color(&ns), ns.uid("configmaps", "paint"));
    assert_eq!(ns.data("settings")["token"], format!("Bearer {TOKEN}"));
    assert_eq!(container(&ns, "deployments", "web")["image"], "web:1");
    project.edit_file("chart/templates/objects.yaml", "Basic", "Bearer").assert_no_changes();
}

#[test]
fn without_the_record_other_values_need_the_very_chart_of_that_revision() {
    let (ns, project) = with_lost_value();
    remove_records(&ns);

    let preview = elsewhere(&project, "preview --rollback").run().succeeds();
    preview.says_each(["it will fail unless `values`", "there is no chart", "in a checkout"]);
    roll_back(&project, "--to 1")
        .fails()
        .says("`values` is not what it was")
        .says("there is no chart");
    project.isoform("rollback --to 1 --yes").fails().says("have changed since");
    project.edit_file("chart/templates/objects.yaml", "Basic", "Bearer");
    project.isoform("rollback --to 1 --yes").succeeds().says("rendered again");
    assert_eq!(color(&ns), ns.uid("configmaps", "paint"));
    project.assert_no_changes();
}

#[test]
fn a_hook_that_fails_can_be_left_out() {
    let failing = |event| undo_hook(event).replace("{{ .Values.hookImage }}", "sim-crash");
    let (ns, project) = with_template("undo.yaml", &failing("pre-rollback"));
    project.up().succeeds();
    let hook = failing("pre-delete").replace("undo\n", "farewell\n");
    project.write("other/Chart.yaml", "{apiVersion: v2, name: other, version: 1.0.0}");
    project.write("other/templates/hook.yaml", &hook);
    project.edit("red", "blue");
    project.add_resource(&resource("other", "helm:Release", "chart: ./other")).up().succeeds();

    roll_back(&project, "").fails().says("pass `--no-hooks`");
    let preview = elsewhere(&project, "preview --rollback --no-hooks").run().succeeds();
    preview.never_says("Job/undo").never_says("Job/farewell");
    roll_back(&project, "--no-hooks").succeeds();
    assert!(color(&ns) == "red" && !ns.has("jobs", "farewell"));
    assert!(!ns.has("secrets", "sh.helm.release.v1.other.v1"));
}

#[test]
fn a_rollback_that_skips_hooks_is_described_as_one() {
    let Some(_) = tools::HELM.require() else { return };
    let (_ns, project) = with_chart();
    project.edit("values:", "skipHooks: true, values:").up().succeeds();
    project.edit("red", "blue").up().succeeds();
    roll_back(&project, "").succeeds();
    helm(&project, "history app").has_line(&["3", "deployed", "Rollback to 1"]);
}

#[test]
fn a_rollback_says_how_to_end_the_wait_for_a_hook() {
    let (ns, project) = with_chart();
    project.up().succeeds();
    ns.behave("slow:1", Behaviour::Unready);
    project.template("hook.yaml", &HOOK.replace("{{ .Values.hookImage }}", "slow:1"));
    let is_running = |pod: &Value| {
        pod["spec"]["containers"][0]["image"] == "slow:1" && pod["status"]["phase"] == "Running"
    };
    project.up_until("the hook", || ns.list("pods").iter().any(is_running)).kill();

    let command = format!("kubectl delete job migrate -n {}", ns.name());
    let late = roll_back(&project, "--to 1 --timeout 5s").fails();
    late.says("the rollback will wait for the pre-upgrade hook").has_line(&["error", &command]);
    ns.kubectl("delete job migrate");
    roll_back(&project, "--to 1").succeeds().never_says("will wait");
}
