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

fn printed() -> Setup {
    let (ns, project) = in_namespace();
    project.script("print", DOCUMENT);
    project.stack("name: shop\nconfig: {word: {type: string, default: hello}}\nprogram: [./print]");
    project.up().succeeds();
    (ns, project)
}

#[test]
fn references_in_what_a_program_prints_are_followed() {
    let (ns, project) = printed();
    assert_eq!(a_of(&ns, "second"), "hello");
    project.assert_no_changes();
}

#[test]
fn a_program_that_fails_hangs_or_prints_nothing_deletes_nothing() {
    let (ns, project) = printed();
    let hang = "while kill -0 $PPID; do sleep 1; done";
    for script in ["echo '{}'; exit 3", "true", "echo '{\"resources\": {'", "kill -9 $$", hang] {
        project.script("print", script);
        let up = || project.isoform("up --yes --timeout 5s").says("program");
        ns.assert_no_writes(|| assert!(!up().status.success(), "{script}"));
    }
    project.script("print", "echo out of luck >&2; exit 1");
    project.up().says("out of luck").does_not_succeed();
    assert_destroy_removes(&ns, &project, "configmaps");
}

#[test]
fn the_python_example_deploys() {
    let Some(_) = program("python3") else { return };
    let ((_ns, project), team) = (in_namespace(), unique("team"));
    project.copy_from("examples/program-python");
    project.isoform(&["config", "set", "teams", &format!("{{{team}: 4}}")]).succeeds();
    project.converge().says("2 created").has_line(&["pods", "4"]);
    project.destroy().succeeds();
}

#[test]
fn the_typescript_example_deploys() {
    let Some(npm) = program("npm") else { return };
    let (ns, project) = in_namespace();
    project.copy_from("examples/program-typescript");
    let install = project.program(npm, "install --omit=dev --prefer-offline --no-audit --no-fund");
    // With the package settings of whoever runs the tests.
    install.envs(std::env::vars_os()).run().succeeds();

    let up = project.command(&["up", "--yes", "--config", "queues={mail: 2, images: 1}"]);
    let up = up.env("BROKER_TOKEN", "planted-token").run();
    up.succeeds().says("4 created").never_says("planted");
    let path = "/apis/apps/v1/namespaces/workers/deployments/mail";
    assert_eq!(ns.cluster().api().get(path).unwrap().unwrap()["spec"]["replicas"], 2);
    project.destroy().succeeds();
}
