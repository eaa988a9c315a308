//! The program that declares a revision's resources and outputs again.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use isoform_model::formula::{Formula, Interpreter};
use isoform_model::program::{
    Body, Evaluation, Node, NodeId, NodeKind, Options, Program, ResourceSpec, Scope, Subject, Wait,
};
use isoform_model::record::{Key, Record, Status};
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic, Map, Path, Span, Value};

use crate::diagnostics::{Fallible, all};
use crate::run::{Revision, Run};
use crate::values::Declaration;

pub(super) struct Restored {
    pub(super) program: Program,
    /// The resources with values from others that stay as they were, even if those are made anew.
    pub(super) fixed: HashSet<Address>,
}

pub(super) fn restore(
    run: &Run,
    revision: &Revision,
    earlier: &State,
    interpreter: Interpreter,
) -> Fallible<Restored> {
    // An edge to an old object leads to its successor.
    let wanted = earlier.records.values().filter(|it| revision.records.contains_key(&it.address));
    let nodes = wanted.map(|it| (it.key.clone(), NodeId::resource(it.address.clone()))).collect();
    let source = Source { earlier, nodes: Arc::new(nodes), interpreter, fixed: <_>::default() };

    let records: BTreeMap<_, _> = revision.records.iter().collect();
    let mut nodes = all(records.values().map(|record| source.resource(run, record)))?;
    let watched = records
        .values()
        .flat_map(|it| it.metadata.restart_on.iter().chain(&it.metadata.replace_on));
    let watched: BTreeMap<_, _> = watched.filter(|(at, _)| !records.contains_key(at)).collect();
    for (address, fingerprint) in watched {
        let inside = records.values().filter(|record| address.contains(&record.address));
        nodes.push(group_or_value(run, address, fingerprint, inside.map(|it| &***it).collect()));
    }
    nodes.extend(source.outputs());
    let program = Program { nodes, ..Program::default() };
    Ok(Restored { program, fixed: source.fixed.into_inner() })
}

struct Source<'a> {
    earlier: &'a State,
    /// By the keys that the revision has.
    nodes: Arc<HashMap<Key, NodeId>>,
    interpreter: Interpreter,
    fixed: RefCell<HashSet<Address>>,
}

impl Source<'_> {
    fn resource(&self, run: &Run, record: &Record) -> Fallible<Node> {
        let (metadata, address) = (&record.metadata, &record.address);
        let declaration = Declaration::from_value(&record.declaration).unwrap_or_default();
        let inputs = record.as_declared().inputs;
        let formula = declaration.properties.formula(&inputs, &|formula, value| {
            let is_kept = self.gives(formula, value);
            self.fixed.borrow_mut().extend((!is_kept).then(|| address.clone()));
            is_kept
        });
        self.fixed.borrow_mut().extend(metadata.follows_lookup.then(|| address.clone()));
        let used: Vec<_> =
            formula.keys().iter().filter_map(|it| self.earlier.records.get(*it)).collect();
        let old = used.iter().find(|record| record.status != Status::Current);
        if let Some(old) = old.filter(|_| run.options.selects(address)) {
            let message = format!(
                "in that revision it still used an old object of `{}`, which cannot be restored",
                old.address
            );
            let help = "choose a revision whose `up` did the whole stack, with `--to`";
            return Err(Diagnostic::error(message).with_help(help).about(address).into());
        }
        let watched = |seen: &BTreeMap<Address, String>| -> Vec<_> {
            seen.keys().cloned().map(NodeId::resource).collect()
        };
        // A rollback lifts no guard that was added since.
        let present = run.state.current(address).map(|it| it.metadata.clone()).unwrap_or_default();
        let options = Options {
            restart_on: watched(&metadata.restart_on),
            replace_on: watched(&metadata.replace_on),
            ignore_changes: metadata.ignore_changes.clone(),
            wait: match declaration.rule(self.interpreter) {
                Some(rule) => Wait::Until(Arc::new(rule)),
                None if metadata.skip_readiness => Wait::Never,
                None => Wait::Provider,
            },
            per_cluster: record.place.per_cluster.clone(),
            timeout: metadata.timeout.map(Duration::from_secs),
            protect: metadata.protect || present.protect,
            retain_on_delete: metadata.retain || present.retain,
            keep_previous: metadata.keep_previous,
            delete_before_replace: declaration.delete_before_replace,
            force_conflicts: declaration.force_conflicts,
            import: None,
            moved_from: Vec::new(),
        };
        let mut needs = self.needs(record.dependencies.iter().chain(formula.keys()));
        needs.extend(options.restart_on.iter().chain(&options.replace_on).cloned());
        needs.retain(|need| need.address != *address);
        let subject = Subject {
            resource_type: record.resource_type(),
            properties: Value::Unknown,
            provider: record.provider.clone(),
            cluster: record.place.cluster.clone(),
            directory: metadata.directory.clone(),
        };
        let body = self.body(formula, &inputs, Some(ResourceSpec { subject, options }));
        Ok(Node { id: NodeId::resource(address.clone()), needs: needs.into_iter().collect(), body })
    }

    fn outputs(&self) -> Vec<Node> {
        let State { outputs, outputs_declaration, .. } = self.earlier;
        let declaration = Declaration::from_value(outputs_declaration).unwrap_or_default();
        let whole = declaration.properties.formula(outputs, &|formula, it| self.gives(formula, it));
        let node = |(name, value): (&str, &Value)| {
            let formula = whole.field(name).unwrap_or_else(|| Formula::Value(value.clone()));
            let needs = self.needs(formula.keys().into_iter()).into_iter().collect();
            Node {
                id: NodeId::new(NodeKind::Output, name),
                needs,
                body: self.body(formula, value, None),
            }
        };
        outputs.as_map().into_iter().flat_map(Map::iter).map(node).collect()
    }

    fn needs<'k>(&self, keys: impl Iterator<Item = &'k Key>) -> BTreeSet<NodeId> {
        keys.filter_map(|key| self.nodes.get(key).cloned()).collect()
    }

    fn body(&self, formula: Formula, marks: &Value, spec: Option<ResourceSpec>) -> Arc<dyn Body> {
        Arc::new(Stored {
            formula,
            marks: marks.clone(),
            spec,
            nodes: self.nodes.clone(),
            interpreter: self.interpreter,
        })
    }

    /// Whether the revision's own outputs give `value`. They do not if `up --target` has changed
    /// an image and not the Deployment that uses it, which must then return to its older image.
    fn gives(&self, formula: Option<&Formula>, value: &Value) -> bool {
        let Some(formula) = formula else { return false };
        let outputs = |key: &Key| match self.earlier.records.get(key).map(|it| &it.object.outputs) {
            // Ephemeral outputs are not stored, and count as unknown.
            Some(Value::Map(known)) => known.clone().opened().into(),
            other => other.cloned().unwrap_or_default(),
        };
        let result = formula.evaluate(self.interpreter, &outputs);
        formula.keys().iter().all(|key| self.nodes.contains_key(key))
            && result.is_ok_and(|result| result.has_unknown() || result.same_data(value))
    }
}

/// A resource's properties, or an output.
struct Stored {
    formula: Formula,
    /// What the revision has stored. A value that has become secret since is marked only here.
    marks: Value,
    spec: Option<ResourceSpec>,
    nodes: Arc<HashMap<Key, NodeId>>,
    interpreter: Interpreter,
}

impl Body for Stored {
    fn evaluate(&self, scope: &dyn Scope) -> Result<Evaluation, Vec<Diagnostic>> {
        let outputs = |key: &Key| self.nodes.get(key).and_then(|id| scope.value(id));
        let outputs = |key: &Key| outputs(key).unwrap_or(Value::Unknown);
        let mut value = self.formula.evaluate(self.interpreter, &outputs)?;
        value.conceal_like(&self.marks);
        let Some(mut spec) = self.spec.clone() else { return Ok(Evaluation::Value(value)) };
        spec.subject.properties = value;
        Ok(Evaluation::Resource(Box::new(spec)))
    }

    fn formula(&self, scope: &dyn Scope) -> Option<Formula> {
        let now = |key: &Key| self.nodes.get(key).and_then(|id| scope.formula(id));
        Some(self.formula.substituted(&|key| now(key).unwrap_or(Formula::Value(Value::Null))))
    }

    fn locate(&self, _: &Path) -> Option<Span> {
        None
    }
}

/// The node of what `restartOn` or `replaceOn` lists, if that is no resource. The fingerprint of
/// a group follows from the records `inside` it, unless it has lookups or other groups too.
fn group_or_value(run: &Run, address: &Address, seen: &String, inside: Vec<&Record>) -> Node {
    let digests: Vec<_> = inside.iter().map(|it| Some(it.metadata.fingerprint.clone())).collect();
    let follows = run.seeds.digest_of_set(digests.iter()).as_ref() == Some(seen);
    let needs = inside.iter().filter(|_| follows).map(|it| NodeId::resource(it.address.clone()));
    let body = Arc::new(Fingerprint((!follows).then(|| seen.clone())));
    Node { id: NodeId::resource(address.clone()), needs: needs.collect(), body }
}

struct Fingerprint(Option<String>);

impl Body for Fingerprint {
    fn evaluate(&self, _: &dyn Scope) -> Result<Evaluation, Vec<Diagnostic>> {
        Ok(Evaluation::Fingerprint(self.0.clone()))
    }

    fn locate(&self, _: &Path) -> Option<Span> {
        None
    }
}
