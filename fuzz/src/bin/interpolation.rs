//! The value of an output in a stack file: its YAML, its `${...}` and their evaluation.
#![no_main]

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use isoform_model::program::{NodeId, Scope};
use isoform_model::{Diagnostic, Value};
use isoform_stack::{ConfigFile, Env, Settings, StackFile};
use tempfile::TempDir;

static PROJECT: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

const HEAD: &str = "name: fuzz\nvariables: {a: 0}\noutputs:\n  x: ";

/// Gives every node one value, with parts of each sort.
struct Sample;

impl Scope for Sample {
    fn value(&self, _: &NodeId) -> Option<Value> {
        let plain = r#"{"list": [1, -2.5, "é", null, [true]], "map": {"k": "v"}}"#;
        let mut map = Value::from_json_text(plain).ok()?.as_map()?.clone();
        map.insert("later", Value::Unknown);
        map.insert("hidden", Value::from("secret").secret());
        Some(map.into())
    }
}

fn evaluate() -> Result<(), Vec<Diagnostic>> {
    let file = StackFile::find(PROJECT.path())?;
    let stack = file.load(&Settings {
        stack: "dev",
        config_file: &ConfigFile::read(file.directory(), "dev")?,
        secrets: None,
        overrides: &[],
        env: &Env::from([("A".into(), "1".into())]),
        bundled: &[],
        stop: &|| false,
    });
    let nodes = stack.compile(&BTreeMap::new())?.program.nodes;
    nodes.iter().try_for_each(|node| node.body.evaluate(&Sample).map(drop))
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Indented, so that it cannot add a `program` for the fuzzer to run.
    let text = text.replace('\r', "\n").replace('\n', "\n    ");
    fs::write(PROJECT.path().join("Isoform.yaml"), format!("{HEAD}{text}")).unwrap();
    for problem in evaluate().err().unwrap_or_default() {
        assert!(!problem.to_string().is_empty());
        if let Some(span) = problem.span {
            assert!(span.file.text.get(span.range).is_some(), "a span lies outside its file");
        }
    }
});
