//! Stack files that a program prints.

use super::*;

const DOCUMENT: &str = r#"
    cat <<'END'
    {"resources": {
      "first": {"type": "kubernetes:v1/ConfigMap", "properties": {"data": {"a": "${config.word}"}}},
      "second": {"type": "kubernetes:v1/ConfigMap",
                 "properties": {"metadata": {"name": "second"}, "data": {"a": "${first.data.a}"}}}
    }}
    END
    "#;

fn deployed(ns: &Namespace) -> Project {
    let project = ns.project();
    project.script("print", DOCUMENT);
    project.stack("name: shop\nconfig: {word: {type: string, default: hello}}\nprogram: [./print]");
    project.up().succeeds();
    project
}

#[test]
fn references_in_what_a_program_prints_are_followed() {
    let ns = Namespace::new("program");
    let project = deployed(&ns);
    assert_eq!(a_of(&ns, "second"), "hello");
    project.assert_no_changes();
}

#[test]
fn a_program_that_fails_hangs_or_prints_nothing_deletes_nothing() {
    let ns = Namespace::new("broken");
    let project = deployed(&ns);
    let hang = "while kill -0 $PPID; do sleep 1; done";
    for script in ["echo '{}'; exit 3", "true", "echo '{\"resources\": {'", "kill -9 $$", hang] {
        project.script("print", script);
        let up = || project.isoform(&["up", "--yes", "--timeout", "5s"]).says("program");
        ns.assert_no_writes(|| assert!(!up().status.success(), "{script}"));
    }
    project.script("print", "echo out of luck >&2; exit 1");
    assert!(!project.up().says("out of luck").status.success());
    project.destroy().succeeds();
    assert!(ns.list("configmaps").is_empty());
}

#[test]
fn the_python_example_deploys() {
    let (ns, team) = (Namespace::new("python"), isoform_e2e::unique("team"));
    let project = ns.project();
    project.copy_from("examples/program-python");
    project.isoform(&["config", "set", "teams", &format!("{{{team}: 4}}")]).succeeds();
    project.up().succeeds().says("2 created").has_line(&["pods", "4"]);
    project.assert_no_changes();
    project.destroy().succeeds();
}

#[test]
fn the_typescript_example_deploys() {
    if std::process::Command::new("npm").arg("--version").output().is_err() {
        return isoform_e2e::skip("npm is not installed").unwrap_or_default();
    }
    let ns = Namespace::new("typescript");
    let project = ns.project();
    project.copy_from("examples/program-typescript");
    let install = ["install", "--omit=dev", "--prefer-offline", "--no-audit", "--no-fund"];
    // With the package settings of whoever runs the tests.
    let install = std::env::vars()
        .fold(project.program("npm", &install), |npm, (name, value)| npm.env(&name, value));
    install.run().succeeds();

    let up = project.command(&["up", "--yes", "--config", "queues={mail: 2, images: 1}"]);
    up.env("BROKER_TOKEN", "planted-token")
        .run()
        .succeeds()
        .says("4 created")
        .never_says("planted");
    let path = "/apis/apps/v1/namespaces/workers/deployments/mail";
    assert_eq!(ns.cluster().api().get(path).unwrap().unwrap()["spec"]["replicas"], 2);
    project.destroy().succeeds();
}
