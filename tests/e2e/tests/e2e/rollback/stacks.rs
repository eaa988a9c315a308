//! What a rollback brings back, and what it refuses.

use super::*;

#[test]
fn a_failed_rollout_goes_back_to_the_config_map_that_it_left() {
    let ns = Namespace::new("back");
    let project = ns.project();
    app(&project, "slow", "app:1", "");
    project.append("outputs: {name: '${settings.metadata.name}'}").up().succeeds();
    let (good, file, name) = (container(&ns), project.read("Isoform.yaml"), project.output("name"));
    let uid = ns.uid("configmaps", &name);
    app(&project, "fast", "app:sim-crash", "");
    project.up().fails();

    let preview = || elsewhere(&project, "preview --rollback").run().succeeds();
    ns.assert_no_writes(|| preview().has_line(&["data.MODE", "\"fast\" -> \"slow\""]));
    roll_back(&project, "").succeeds().says("revision 1").never_says("warning");
    assert_eq!((container(&ns), ns.uid("configmaps", &name)), (good, uid));
    assert_eq!((modes(&ns), project.output("name")), (vec!["slow".into()], name));
    project.stack(&file).assert_no_changes();
}

#[test]
fn a_secret_that_goes_back_is_named_and_not_shown() {
    let ns = Namespace::new("secret");
    let project = ns.project();
    let login = object("login", "v1/Secret", "stringData: {user: ann, key: '${config.key}'}", "");
    project.declare_with("config: {key: {type: string, secret: true}}\n", &[&login]);
    for key in ["the-first-key", "the-second-key"] {
        project.set_secret("key", key);
        project.up().succeeds();
    }
    let output = roll_back(&project, "").succeeds().never_says("-key");
    output.has_line(&["go back to their values of revision 1", "key`"]).never_says("user`");
    let stored = ns.get("secrets", "login")["data"]["key"].take();
    assert_eq!(stored, BASE64_STANDARD.encode("the-first-key"));
    project.assert_not_stored("the-first-key");
}

#[test]
fn data_goes_only_by_name() {
    let ns = Namespace::new("data");
    let project = ns.project();
    project.declare(&[&config_map("settings", "a: '1'", "")]).up().succeeds();
    let claim = object("disk", "v1/PersistentVolumeClaim", &format!("spec: {CLAIM_SPEC}"), "");
    project.declare(&[&config_map("settings", "a: '2'", ""), &claim]).up().succeeds();
    ns.assert_no_writes(|| roll_back(&project, "").fails().says("--allow-data-loss 'disk'"));
    roll_back(&project, "").fails().says("--no-delete").never_says("movedFrom");
    roll_back(&project, "--no-delete").succeeds();
    assert!(ns.has("persistentvolumeclaims", "disk") && ns.data("settings")["a"] == "1");
    roll_back(&project, "--allow-data-loss disk").succeeds();
    ns.assert_none("persistentvolumeclaims");
}

#[test]
fn what_was_imported_since_is_given_up_and_what_was_retained_is_taken_again() {
    let ns = Namespace::new("owners");
    let project = ns.project();
    project.declare(&[&config_map("kept", "a: '1'", "retainOnDelete: true")]).up().succeeds();
    let (file, uid) = (project.read("Isoform.yaml"), ns.uid("configmaps", "kept"));
    ns.kubectl("create configmap theirs --from-literal a=1");
    project.declare(&[&config_map("theirs", "a: '1'", "import: theirs")]).up().succeeds();
    roll_back(&project, "").succeeds().says("import kept").says("forget theirs");
    assert!(ns.has("configmaps", "theirs"));
    assert_eq!(ns.uid("configmaps", "kept"), uid);
    project.stack(&file).assert_no_changes();
}

#[test]
fn options_hold_without_the_stack_file_and_drift_is_not_restored() {
    let ns = Namespace::new("options");
    let project = ns.project();
    let options = "ignoreChanges: [data.ignored], wait: '${self.data.own != \"never\"}'";
    project.declare(&[&config_map("settings", "own: one, ignored: a", options)]).up().succeeds();
    ns.patch("configmaps", "settings", "kubectl-patch", json!({"data": {"own": "by hand"}}));
    project.refresh().succeeds();
    project.edit("own: one", "own: two").up().succeeds();
    ns.patch("configmaps", "settings", "an-operator", json!({"data": {"ignored": "b"}}));
    roll_back(&project, "--to 2").succeeds();
    assert_eq!(ns.data("settings"), json!({"own": "one", "ignored": "b"}));
}

#[test]
fn a_rollback_that_is_killed_is_finished_by_the_next() {
    let ns = Namespace::new("kill");
    let project = ns.project();
    app(&project, "slow", "app:first", "");
    project.up().succeeds();
    let file = project.read("Isoform.yaml");
    app(&project, "fast", "app:second", "");
    project.up().succeeds();
    ns.behave("first", Behaviour::Unready);
    let running = elsewhere(&project, "rollback --yes").spawn();
    running.until("the old image", || container(&ns)["image"] == "app:first").kill();
    ns.behave("first", Behaviour::Healthy);
    roll_back(&project, "").succeeds().says("revision 1");
    assert_eq!(modes(&ns), ["slow"]);
    project.stack(&file).assert_no_changes();
}

#[test]
fn a_name_that_was_spelt_out_since_gives_way_to_the_generated_one() {
    let ns = Namespace::new("named");
    let project = ns.project();
    let account = |metadata: &str| resource("robot", "kubernetes:v1/ServiceAccount", metadata);
    project.declare(&[&account("")]).up().succeeds();
    let robots = || ns.names("serviceaccounts").into_iter().filter(|it| it != "default");
    let generated: Vec<_> = robots().collect();
    project.declare(&[&account("metadata: {name: fixed}")]).up().succeeds();
    roll_back(&project, "").succeeds();
    assert_eq!(Vec::from_iter(robots()), generated);
}

#[test]
fn what_has_become_secret_since_comes_back_as_a_secret() {
    let ns = Namespace::new("later");
    let project = ns.project();
    let url = "'${config.word}@${host.metadata.name}'";
    let sections = format!("config: {{word: {{type: string}}}}\noutputs: {{url: {url}}}\n");
    let resources = [config_map("host", "a: b", ""), config_map("app", &format!("url: {url}"), "")];
    project.declare_with(&sections, &[&resources[0], &resources[1]]);
    project.isoform("up --yes --config word=in-the-clear").succeeds();
    project.edit("type: string", "type: string, secret: true").set_secret("word", "another-word");
    project.up().succeeds();
    roll_back(&project, "").succeeds().never_says("in-the-clear");
    assert_eq!(ns.data("app")["url"], "in-the-clear@host");
    project.assert_not_stored("in-the-clear");
}

#[test]
fn a_job_or_command_that_has_run_since_is_said_to_stay_run() {
    let ns = Namespace::new("ran");
    let project = ns.project();
    project.declare(&[&config_map("settings", "a: b", "")]).up().succeeds();
    let seed = resource("seed", "local:Command", "create: 'true'");
    project.add_resource(&job("name: migrate", "", "")).add_resource(&seed).up().succeeds();
    let preview = project.isoform("preview --rollback").succeeds();
    preview.has_line(&["Job", "has done is not undone"]).says("it has no `delete`, so");
    project.isoform("preview --destroy").succeeds().never_says("not undone");
}
