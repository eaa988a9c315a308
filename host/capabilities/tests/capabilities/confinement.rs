//! `file()` in a stack and a provider that is given the same path reach the same files.

use std::collections::BTreeMap;

use isoform_model::Value;
use isoform_model::program::{Evaluation, NodeId, Scope};
use isoform_stack::{ConfigFile, Settings, StackFile};
use serde_json::json;

use crate::files::{naming, read, world};
use crate::support::{World, says};

/// What the stack says, and what the provider is told.
type Verdict = [&'static str; 2];

const READ: Verdict = ["the content", "the content"];
const MISSING: Verdict = ["there is no such file", "does not exist"];
const OUTSIDE: Verdict = ["outside the project", "outside the project"];
const CLOSED: Verdict = ["closed to a stack", "no grant opens"];
const LINKED_OUTSIDE: Verdict = ["outside the project", "a symbolic link leads out"];
const LINKED_TO_CLOSED: Verdict = ["closed to a stack", "a symbolic link leads out"];
const AMBIGUOUS: Verdict = ["can mean two files", "can mean two files"];

struct NoValues;

impl Scope for NoValues {
    fn value(&self, _: &NodeId) -> Option<Value> {
        None
    }
}

/// What `file(path)` gives, or its error.
fn evaluate(world: &World, path: &str) -> String {
    let outputs = json!({"it": format!("${{file('{path}')}}")});
    world.write("Isoform.yaml", json!({"name": "shop", "outputs": outputs}).to_string());
    let file = StackFile::find(&world.settings.project).unwrap();
    let stack = file.forbidding(world.settings.private_paths()).load(&Settings {
        stack: "test",
        config_file: &ConfigFile::read(&world.settings.project, "test").unwrap(),
        secrets: None,
        overrides: &[],
        env: &BTreeMap::new(),
        bundled: &[],
        stop: &|| false,
    });
    let program = stack.compile(&Default::default()).ok().unwrap().program;
    match program.nodes[0].body.evaluate(&NoValues) {
        Ok(Evaluation::Value(content)) => content.to_string(),
        other => other.err().unwrap()[0].message.clone(),
    }
}

async fn assert_verdict(world: &World, path: &str, [of_stack, of_provider]: Verdict) {
    says(evaluate(world, path), of_stack);
    says(read(&naming(world, &[path]), path).await, of_provider);
}

#[tokio::test]
async fn one_rule_holds_for_both() {
    let mut world = world("read");
    world.write("k8s/a.yaml", "the content");
    world.link("near", "k8s/a.yaml");
    world.link("deep", "k8s/sub");
    world.link("out", "../outside");
    world.link("alias", ".git");
    world.link("Isoform.prod.yaml", "k8s/a.yaml");
    world.link("../back", "project");
    let absolute = world.settings.project.canonicalize().unwrap().join("k8s/a.yaml");
    for (path, verdict) in [
        ("k8s/sub/../a.yaml", READ),
        ("missing/../k8s/a.yaml", READ),
        ("../project/k8s/a.yaml", READ),
        (absolute.to_str().unwrap(), READ),
        ("near", READ),
        ("deep/../a.yaml", AMBIGUOUS),
        (".gitignore", MISSING),
        ("isoform.png", MISSING),
        ("isoform", MISSING),
        ("../outside", OUTSIDE),
        ("../missing", OUTSIDE),
        ("../back/k8s/a.yaml", OUTSIDE),
        ("out", LINKED_OUTSIDE),
        ("alias/config", LINKED_TO_CLOSED),
        (".git/config", CLOSED),
        (".GIT/missing", CLOSED),
        (".isoform/state", CLOSED),
        ("vault/key", CLOSED),
        ("Isoform.prod.yaml", CLOSED),
        ("isoform.yml", CLOSED),
        ("Isoform.x", CLOSED),
    ] {
        assert_verdict(&world, path, verdict).await;
    }
    // A forbidden directory is closed even if it holds the project.
    world.settings.forbidden = vec![world.settings.project.clone()];
    assert_verdict(&world, "k8s/a.yaml", CLOSED).await;
}
