//! Programs for tests. In properties, a string `@name.field` refers to another resource.

use std::collections::BTreeMap;
use std::sync::Arc;

use isoform_engine::{Goal, Rollback};
use isoform_model::formula::{Formula, Outputs};
use isoform_model::host::{Connection, ConnectionSource};
use isoform_model::program::{
    Body, Evaluation, Externals, Group, Node, NodeId, NodeKind, Options, Program, ProviderSpec,
    ResourceSpec, Scope, Subject,
};
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic, Map, Path, ResourceType, Span, Value};
use serde_json::{Value as Json, json};

/// The text of every `password`, which is marked secret.
pub const SECRET: &str = "planted-secret";

#[derive(Clone, Default)]
pub struct Declared {
    pub name: String,
    pub kind: &'static str,
    pub properties: Json,
    pub after: Vec<String>,
    pub options: Options,
    /// It stands in a group that exists only once this reference is known.
    pub when: Option<String>,
}

pub fn thing(name: &str, properties: Json) -> Declared {
    Declared { name: name.into(), kind: "cloud:Thing", properties, ..Declared::default() }
}

pub fn on_cluster(name: &str, properties: Json) -> Declared {
    thing(name, properties).kind("kube:Thing")
}

pub fn id(name: &str) -> NodeId {
    NodeId::resource(Address::new(name))
}

impl Declared {
    pub fn kind(self, kind: &'static str) -> Self {
        Self { kind, ..self }
    }

    pub fn after(mut self, name: &str) -> Self {
        self.after.push(name.into());
        self
    }

    pub fn with(mut self, edit: impl FnOnce(&mut Options)) -> Self {
        edit(&mut self.options);
        self
    }

    fn node(&self, address: Address) -> Node {
        let resource_type = ResourceType::parse(self.kind).unwrap();
        let uses_cluster = &*resource_type.provider == "kube";
        let mut needs = references(&self.properties);
        needs.extend(self.after.iter().map(|name| id(name)));
        needs.extend(self.options.restart_on.iter().chain(&self.options.replace_on).cloned());
        needs.push(NodeId::new(NodeKind::Provider, &resource_type.provider));
        if uses_cluster || self.options.per_cluster.is_some() {
            needs.push(NodeId::new(NodeKind::Cluster, "main"));
        }
        let declared = self.clone();
        let evaluate = move |scope: &dyn Scope| {
            let mut properties = resolve(&declared.properties, scope);
            properties.conceal(&"password".parse().unwrap());
            let subject = Subject {
                provider: resource_type.provider.clone(),
                resource_type: resource_type.clone(),
                properties,
                cluster: uses_cluster.then(|| "main".into()),
                directory: "".into(),
            };
            let options = declared.options.clone();
            Evaluation::Resource(Box::new(ResourceSpec { subject, options }))
        };
        let body = Arc::new(Closure(evaluate, self.properties.clone()));
        Node { id: NodeId::resource(address), needs, body }
    }
}

/// `kubeconfig` and `account` may be references too.
pub fn program(resources: &[Declared], kubeconfig: &str, account: &str) -> Program {
    let provider = |name: &'static str, config: Json| {
        node(NodeId::new(NodeKind::Provider, name), references(&config), move |scope| {
            let config = resolve(&config, scope);
            Evaluation::Provider(ProviderSpec { source: name.into(), config })
        })
    };
    let text = Json::from(kubeconfig);
    let cluster = node(NodeId::new(NodeKind::Cluster, "main"), references(&text), move |scope| {
        let kubeconfig = resolve(&text, scope).secret();
        let known = !kubeconfig.has_unknown();
        let source = ConnectionSource::Text { kubeconfig, computed: false, allow_exec: vec![] };
        Evaluation::Cluster(known.then_some(Connection { source, context: None, id: None }))
    });
    let mut nodes =
        vec![provider("cloud", json!({"account": account})), provider("kube", json!({})), cluster];
    for declared in resources {
        let address = Address::new(&declared.name);
        let Some(when) = declared.when.clone().map(Json::from) else {
            nodes.push(declared.node(address));
            continue;
        };
        let inner = declared.node(address.child("inner"));
        nodes.push(node(id(&declared.name), references(&when), move |scope| {
            let result =
                Arc::new(Closure(|_: &dyn Scope| Evaluation::Value(Value::Null), Json::Null));
            match resolve(&when, scope).has_unknown() {
                true => Evaluation::Undetermined,
                false => Evaluation::Group(Group { nodes: vec![inner.clone()], result }),
            }
        }));
    }
    let source = resources.iter().map(|declared| declared.properties.to_string()).collect();
    Program { nodes, externals: Some(Arc::new(Source(source))), ..Program::default() }
}

struct Source(String);

impl Externals for Source {
    fn digests(&self) -> BTreeMap<String, String> {
        [("source".into(), self.0.clone())].into()
    }
}

/// The goal of returning to a state.
pub fn rollback(revision: &State) -> Goal {
    fn interpreter(formula: &Formula, outputs: Outputs) -> Result<Value, Diagnostic> {
        let Formula::Apply(field, operands) = formula else { panic!() };
        Ok(operands[0].evaluate(interpreter, outputs)?.get(&field.parse().unwrap()).unwrap())
    }
    let rollback = Rollback { number: 1, state: revision.clone(), interpreter, program: None };
    Goal::Rollback(Box::new(rollback))
}

/// How to evaluate a node, and its properties.
struct Closure<F>(F, Json);

impl<F: Fn(&dyn Scope) -> Evaluation + Send + Sync> Body for Closure<F> {
    fn evaluate(&self, scope: &dyn Scope) -> Result<Evaluation, Vec<Diagnostic>> {
        Ok(self.0(scope))
    }

    fn formula(&self, scope: &dyn Scope) -> Option<Formula> {
        Some(formula(&self.1, scope))
    }

    fn locate(&self, _: &Path) -> Option<Span> {
        None
    }
}

fn node(
    id: NodeId,
    needs: Vec<NodeId>,
    body: impl Fn(&dyn Scope) -> Evaluation + Send + Sync + 'static,
) -> Node {
    Node { id, needs, body: Arc::new(Closure(body, Json::Null)) }
}

fn reference(json: &Json) -> Option<(&str, &str)> {
    json.as_str()?.strip_prefix('@')?.split_once('.')
}

fn references(json: &Json) -> Vec<NodeId> {
    match json {
        Json::Array(items) => items.iter().flat_map(references).collect(),
        Json::Object(map) => map.values().flat_map(references).collect(),
        other => reference(other).map(|(name, _)| id(name)).into_iter().collect(),
    }
}

fn resolve(json: &Json, scope: &dyn Scope) -> Value {
    match (json, reference(json)) {
        (Json::Array(items), _) => {
            items.iter().map(|item| resolve(item, scope)).collect::<Vec<_>>().into()
        }
        (Json::Object(map), _) => {
            map.iter().map(|(k, v)| (k.as_str(), resolve(v, scope))).collect::<Map>().into()
        }
        (_, Some((name, field))) => {
            scope.value(&id(name)).unwrap().get(&field.parse().unwrap()).unwrap()
        }
        (other, None) => other.clone().into(),
    }
}

/// The one operator is the name of the field to take.
fn formula(json: &Json, scope: &dyn Scope) -> Formula {
    match (json, reference(json)) {
        (Json::Array(items), _) => {
            Formula::list(items.iter().map(|it| formula(it, scope)).collect())
        }
        (Json::Object(map), _) => Formula::map(map.iter().map(|(k, v)| (k, formula(v, scope)))),
        (_, Some((name, field))) => {
            Formula::Apply(field.into(), [scope.formula(&id(name)).unwrap()].into())
        }
        (other, None) => Formula::Value(other.clone().into()),
    }
}
