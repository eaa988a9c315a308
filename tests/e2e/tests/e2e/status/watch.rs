//! `status --watch`

use super::*;

#[test]
fn a_watch_tells_of_each_change_and_of_a_newer_state_and_exits_as_the_last_status() {
    let (ns, project) =
        deployed(&[&config_map("first", "a: b", ""), &config_map("calm", "a: b", "")]);
    let text = project.command("status --watch").spawn().until_it_says("Status: 2 ready.");
    let json =
        project.command("status --watch --json").spawn().until_it_says(r#""event":"status""#);

    project.edit("first", "second").up().succeeds();
    ns.patch("configmaps", "second", "hotfix", json!({"data": {"a": "c"}}));
    let settled = |run: Running, phrases: [&str; 2]| {
        phrases.into_iter().fold(run, Running::until_it_says).signal(Signal::INT).wait().exits(3)
    };
    let text = settled(text, ["- first has left the stack", "by hotfix"]);
    assert_eq!(text.stdout.matches("calm").count(), 1);
    let events = settled(json, [r#""removed":["first"]"#, "hotfix"]).events();
    let last = events.iter().rfind(|event| event["event"] == "status").unwrap();
    assert_eq!((&last["condition"], &last["resources"]["ready"]), (&json!("drifted"), &json!(1)));
}

#[test]
fn a_timeout_ends_a_watch_with_no_error() {
    let project = Project::new();
    project
        .declare(&[&resource("note", "local:File", "path: note.txt, content: a")])
        .up()
        .succeeds();
    let output = project.isoform("status --watch --timeout 5s").succeeds().never_says("error");
    assert_eq!(output.stdout.matches("Status: 1 ready.").count(), 1);
}

#[test]
fn a_watch_has_one_token_issued_for_a_cluster_that_the_stack_made() {
    let ns = Namespace::new("issued");
    let cloud = DigitalOcean::start(&ns.kubeconfig_json().to_string());
    let pools = "node_pools: [{name: pool, size: s-1vcpu-2gb, count: 1}]";
    let cluster = format!("name: main, region: nyc1, version: 1.34.1-do.1, {pools}");
    let doks = resource("doks", "digitalocean:KubernetesCluster", &cluster);
    let (project, settings) = (Project::with(cloud.env()), config_map("settings", "a: b", ""));
    let clusters = "clusters: {main: {kubeconfig: '${doks.kubeconfig}'}}";
    project.declare_with(clusters, &[&doks, &settings]).up().succeeds();

    cloud.clear_log();
    let watch = project.command("status --watch").spawn().until_it_says("Status: 2 ready.");
    ns.patch("configmaps", "settings", "hotfix", json!({"data": {"a": "c"}}));
    watch.until_it_says("by hotfix").signal(Signal::INT).wait().exits(3);
    assert_eq!(cloud.requests().iter().filter(|it| it.path.ends_with("/kubeconfig")).count(), 1);
}
