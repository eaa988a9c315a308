//! A project in a temporary directory, and a walk that holds its program to the contract.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::Path;
use std::sync::Arc;

use isoform_model::description::Description;
use isoform_model::host::Connection;
use isoform_model::program::{
    Evaluation, Group, Node, NodeId, NodeKind, Program, ResourceSpec, Scope,
};
use isoform_model::{Diagnostic, Map, Value};
use isoform_stack::{Compiled, ConfigFile, Env, Settings, Stack, StackFile};
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

pub fn descriptions() -> BTreeMap<String, Arc<Description>> {
    let cloud = json!({
        "name": "cloud", "version": "1",
        "config": {"properties": {"token": {"type": "string"}}, "additionalProperties": false},
        "resources": {
            "Thing": {},
            "Bucket": {
                "inputs": {
                    "properties": {"size": {"type": "integer"}, "rule": {"$ref": "#/$defs/rule"}},
                    "additionalProperties": false,
                    "$defs": {"rule": {"properties": {"days": {"type": "integer"}}}},
                },
                "outputs": {"properties": {"endpoint": {}}, "additionalProperties": false},
            },
            "Command": {"inputs": {"properties": {"create": {"x-literal": true}}}},
        },
        "lookups": {"Zone": {}},
    });
    let kubernetes = json!({
        "name": "kubernetes", "version": "1", "resources": {"*": {}}, "lookups": {"*": {}},
        "grants": {"cluster": {"groups": ["*"]}},
    });
    let acme = json!({"name": "acme", "version": "1", "resources": {"Widget": {}}});
    [("cloud", cloud), ("kubernetes", kubernetes), ("./acme.wasm", acme)]
        .map(|(source, json)| (source.to_owned(), Arc::new(serde_json::from_value(json).unwrap())))
        .into()
}

/// The settings of a property test. The seed is printed, so a test that fails shows it.
pub fn seeded() -> Config {
    let rng_seed = RngSeed::Fixed(isoform_test_support::seed());
    Config { rng_seed, failure_persistence: None, ..Config::default() }
}

pub struct Project {
    directory: tempfile::TempDir,
    pub env: Env,
    pub overrides: Vec<(String, String)>,
    pub secrets: Option<BTreeMap<String, String>>,
}

/// A project whose stack file is `name: test` and then `text`, which starts on line 1.
pub fn project(text: &str) -> Project {
    Project::new().with("Isoform.yaml", format!("name: test{text}\n"))
}

impl Project {
    pub fn new() -> Self {
        Self {
            directory: tempfile::tempdir().unwrap(),
            env: std::env::vars().filter(|(name, _)| name == "PATH" || name == "HOME").collect(),
            overrides: Vec::new(),
            secrets: Some(BTreeMap::new()),
        }
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    pub fn with_override(mut self, key: &str, value: &str) -> Self {
        self.overrides.push((key.into(), value.into()));
        self
    }

    /// A file called `interrupt` stands for Ctrl-C.
    pub fn load_from(&self, directory: &Path) -> Result<Stack, Vec<Diagnostic>> {
        let file = StackFile::find(directory)?;
        Ok(file.load(&Settings {
            stack: "dev",
            config_file: &ConfigFile::read(file.directory(), "dev")?,
            secrets: self.secrets.as_ref(),
            overrides: &self.overrides,
            env: &self.env,
            bundled: &["cloud", "kubernetes"],
            stop: &|| self.path().join("interrupt").exists(),
        }))
    }

    pub fn load(&self) -> Stack {
        self.load_from(self.path()).unwrap()
    }

    pub fn compile(&self) -> Result<Compiled, Vec<Diagnostic>> {
        Ok(self.load_from(self.path())?.compile(&descriptions())?)
    }

    /// Evaluates it as a preview of a new stack does.
    pub fn preview(&self) -> Walk {
        self.walk(false)
    }

    /// Evaluates it as an apply does.
    pub fn apply(&self) -> Walk {
        self.walk(true)
    }

    fn walk(&self, applying: bool) -> Walk {
        let compiled = self.compile().unwrap_or_else(|problems| panic!("{}", show(&problems)));
        let walk = Walk::new(&compiled.program, applying);
        assert!(walk.problems.is_empty(), "{}", show(&walk.problems));
        walk
    }

    /// All that compiling and evaluating it report.
    pub fn problems(&self) -> String {
        show(&match self.compile() {
            Ok(Compiled { program, warnings }) => {
                [warnings, Walk::new(&program, true).problems].concat()
            }
            Err(problems) => problems,
        })
    }
}

pub fn show(problems: &[Diagnostic]) -> String {
    let line = |problem: &Diagnostic| {
        format!("{}{problem}", if problem.is_error() { "" } else { "(warning) " })
            .replace('\n', "\n  ")
    };
    let lines: Vec<_> = problems.iter().map(line).collect();
    lines.join("\n").replace("Isoform.yaml: ", "Isoform.yaml ").replace("Isoform.yaml:", "")
}

pub fn texts(items: &[impl ToString]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}

#[derive(Default)]
pub struct Walk {
    applying: bool,
    values: HashMap<NodeId, Value>,
    pub needs: BTreeMap<String, Vec<String>>,
    pub resources: BTreeMap<String, ResourceSpec>,
    pub clusters: BTreeMap<String, Option<Connection>>,
    pub providers: BTreeMap<String, String>,
    pub undetermined: Vec<String>,
    pub problems: Vec<Diagnostic>,
}

/// Refuses to show a node what it did not list as a need.
struct Needs<'a>(&'a Walk, &'a [NodeId]);

impl Scope for Needs<'_> {
    fn value(&self, id: &NodeId) -> Option<Value> {
        assert!(self.1.binary_search(id).is_ok(), "{id} is read but not needed");
        self.0.values.get(id).cloned()
    }
}

impl Walk {
    pub fn new(program: &Program, applying: bool) -> Self {
        let mut walk = Self { applying, ..Self::default() };
        walk.all(&program.nodes);
        walk
    }

    pub fn output(&self, name: &str) -> Value {
        self.values[&NodeId::new(NodeKind::Output, name)].clone()
    }

    /// Each resource with its properties, a line each.
    pub fn listing(&self) -> String {
        let line =
            |(name, spec): (_, &ResourceSpec)| format!("{name} {}\n", spec.subject.properties);
        self.resources.iter().map(line).collect()
    }

    fn all(&mut self, nodes: &[Node]) {
        let (mut queue, mut stalled) = (VecDeque::from(nodes.to_vec()), 0);
        while let Some(node) = queue.pop_front() {
            if let Some(need) = node.needs.iter().find(|need| !self.values.contains_key(need)) {
                assert!(stalled <= queue.len(), "{} waits for ever for {need}", node.id);
                stalled += 1;
                queue.push_back(node);
                continue;
            }
            stalled = 0;
            let mut needs = node.needs.clone();
            needs.sort();
            self.needs.entry(node.id.to_string()).or_insert_with(|| texts(&needs));
            let value = match node.body.evaluate(&Needs(self, &needs)) {
                Ok(Evaluation::Group(Group { nodes, result })) => {
                    let needs = nodes.iter().map(|node| node.id.clone()).collect();
                    queue.extend(nodes.into_iter().chain([Node { needs, body: result, ..node }]));
                    continue;
                }
                Ok(evaluation) => self.visit(&node, evaluation),
                Err(problems) => {
                    self.problems.extend(problems);
                    Value::Unknown
                }
            };
            assert!(self.values.insert(node.id.clone(), value).is_none(), "two of {}", node.id);
        }
    }

    fn visit(&mut self, node: &Node, evaluation: Evaluation) -> Value {
        let name = node.id.address.to_string();
        match evaluation {
            Evaluation::Value(value) => return value,
            Evaluation::Lookup(spec) => return self.outputs(&name, &spec.subject.properties),
            Evaluation::Resource(spec) => {
                let clusters = spec.subject.cluster.iter().chain(&spec.options.per_cluster);
                let named = clusters.map(|name| NodeId::new(NodeKind::Cluster, name));
                for id in named.chain([NodeId::new(NodeKind::Provider, &spec.subject.provider)]) {
                    assert!(node.needs.contains(&id), "{name} uses {id} but does not need it");
                }
                let outputs = self.outputs(&name, &spec.subject.properties);
                self.resources.insert(name, *spec);
                return outputs;
            }
            Evaluation::Provider(spec) => {
                self.providers.insert(name, format!("{} {}", spec.source, spec.config));
            }
            Evaluation::Cluster(connection) => drop(self.clusters.insert(name, connection)),
            Evaluation::Fingerprint(_) => panic!("only a rollback has these"),
            Evaluation::Undetermined | Evaluation::Group(_) => self.undetermined.push(name),
        }
        Value::Unknown
    }

    /// The properties, and an `id` that only an apply knows.
    fn outputs(&self, name: &str, properties: &Value) -> Value {
        let mut map: Map = properties.as_map().cloned().unwrap_or_default();
        if !self.applying {
            return map.opened().into();
        }
        map.insert("id", format!("id-{name}").into());
        map.into()
    }
}
