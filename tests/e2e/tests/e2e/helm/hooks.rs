//! What a preview shows of hooks, and hooks that outlive their run.

use super::*;

const ACCOUNT: &str = r#"
    apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: migrator
      annotations:
        helm.sh/hook: pre-install,pre-upgrade,pre-delete
        helm.sh/hook-weight: "-1"
        helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
"#;

/// A project whose hook, with this `name` in its metadata, runs until `slow:1` gets healthy.
fn with_slow_hook(name: &str) -> Setup {
    let (ns, project) = with_template("account.yaml", ACCOUNT);
    project.template("hook.yaml", &HOOK.replacen("name: migrate", name, 1));
    project.edit("color: red", "color: red, hookImage: 'slow:1'");
    ns.behave("slow:1", Behaviour::Unready);
    (ns, project)
}

fn running_pods(ns: &Namespace) -> usize {
    let is_hook = |pod: &&Value| pod["spec"]["containers"][0]["name"] == "migrate";
    ns.list("pods").iter().filter(is_hook).filter(|pod| pod["status"]["phase"] == "Running").count()
}

/// Runs the command, lets the hook end once it is awaited, and counts the Jobs that are written.
fn finish(ns: &Namespace, project: &Project, command: &str) -> usize {
    let writes = ns.writes(|| {
        let account = ns.uid("serviceaccounts", "migrator");
        let asked = ns.requests().len();
        let run = project.command(&[command, "--yes"]).spawn();
        let is_about_jobs = |request: &Request| request.resource == "jobs";
        let run =
            run.until("a look at the Job", || ns.requests()[asked..].iter().any(is_about_jobs));
        assert_eq!((running_pods(ns), ns.uid("serviceaccounts", "migrator")), (1, account));
        ns.behave("slow:1", Behaviour::Healthy);
        run.wait().succeeds();
    });
    writes.iter().filter(|write| write.resource == "jobs" && write.verb != "delete").count()
}

#[test]
fn a_changed_hook_shows_its_change_but_no_secret() {
    const TOKEN: &str = "marker-7be01c44";
    let hook = HOOK.replace("command:", "args: ['{{ .Values.token }}']\n            command:");
    let (_ns, project) = with_template("hook.yaml", &hook);
    project.template("account.yaml", ACCOUNT);
    pass_token(&project, TOKEN);
    let first = project.isoform("preview --full").succeeds();
    first.says("create pre-install hook Job/migrate").says("migrating to red").never_says(TOKEN);
    project.up().succeeds();

    project.edit("color: red, token: '${config.token}'", "color: blue");
    let second = project.preview().succeeds().says("update pre-upgrade hook Job/migrate");
    let second = second.says("migrating to red").says("migrating to blue").never_says(TOKEN);
    second.says("create pre-upgrade hook ServiceAccount/migrator");
    project.destroy().succeeds().says("its pre-delete hook Job/migrate runs");
}

#[test]
fn a_hook_that_outlives_a_kill_is_not_run_again() {
    let (ns, project) = with_slow_hook("generateName: migrate-");
    for command in ["up", "destroy"] {
        ns.behave("slow:1", Behaviour::Unready);
        let run = project.command(&[command, "--yes"]).spawn();
        run.until("the hook", || running_pods(&ns) == 1).kill();
        assert_eq!(finish(&ns, &project, command), 0, "{command}");
        assert!(!ns.has("serviceaccounts", "migrator"));
    }
    assert!(statuses(&ns).is_empty());
}

#[test]
fn a_hook_that_outlives_a_timeout_is_not_run_again() {
    let (ns, project) = with_slow_hook("name: migrate-{{ .Release.Revision }}");
    project.add_options("timeout: 8s").up().fails().says("still running");
    project.edit("8s", "5m");
    assert_eq!(finish(&ns, &project, "up"), 0);
    assert!(statuses(&ns) == ["failed", "deployed"] && ns.names("jobs") == ["migrate-1"]);
}

#[test]
fn a_changed_hook_waits_for_the_one_that_is_running() {
    let (ns, project) = with_slow_hook("generateName: migrate-");
    project.up_until("the hook", || running_pods(&ns) == 1).kill();
    let first = ns.names("jobs");

    let run = project.edit("red", "blue").up_until_it_says("is still running");
    assert_eq!(ns.names("jobs"), first);
    ns.behave("slow:1", Behaviour::Healthy);
    run.wait().succeeds();
    assert!(ns.names("jobs") != first && color(&ns) == "blue");
}
