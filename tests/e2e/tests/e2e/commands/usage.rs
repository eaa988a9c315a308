//! Bad usage, and the commands that set a project up.

use super::*;

#[test]
fn bad_flags_exit_with_2_and_say_what_would_do() {
    let project = settings_project();
    for (flag, advice) in [
        ("--timeout=soon", "90s"),
        ("--lock-timeout=-1s", "90s"),
        ("--parallel=0", "from 1"),
        ("--config=replicas", "KEY=VALUE"),
        ("--config=replcas=1", "replicas"),
        ("-Cnowhere", "nowhere"),
    ] {
        project.isoform(&["up", "--yes", flag]).exits(2).says(advice);
    }
}

#[test]
fn colour_is_only_for_terminals_unless_it_is_asked_for() {
    let project = settings_project();
    project.preview().succeeds().never_says("\x1b");
    project.isoform("preview --color=always").succeeds().says("\x1b[32m");
}

#[test]
fn init_sets_up_the_editor_and_git() {
    let project = Project::new();
    project.write_bytes(".gitignore", "target");
    project.isoform(&["init", "My Shop"]).exits(2);
    project.isoform("init shop").succeeds();
    assert_eq!(project.read(".gitignore"), "target\n.isoform/\n");
    let text = project.read("Isoform.yaml");
    let path = text.lines().next().unwrap().strip_prefix("# yaml-language-server: $schema=");
    let schema: Value = serde_json::from_str(&project.read(path.unwrap())).unwrap();
    assert_eq!(schema, project.isoform("schema").succeeds().json());
    assert!(schema.to_string().contains("kubernetes:Manifests"));
}

#[test]
fn completions_know_the_flags() {
    Project::new().isoform("completions bash").succeeds().says("--expect-no-changes");
}

#[test]
fn the_schema_has_the_types_of_declared_providers() {
    let project = Project::new();
    project.stack("name: shop\nproviders: {mine: {source: ./local.wasm}}");
    project.write_bytes("local.wasm", fs::read(bundled_provider("local")).unwrap());
    project.add_provider("./local.wasm");
    project.command("schema").quiet().run().succeeds().says("\"mine:File\"");
}
