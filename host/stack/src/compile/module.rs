//! Compiles one file.

use std::collections::{BTreeSet, HashMap};

use isoform_model::program::NodeKind;
use isoform_model::{Address, Diagnostic, Map, Value};

use super::interpolate::{INVALID, Interpolator, Place};
use super::resource;
use super::types::{Context, Symbol, Types};
use crate::config::{Declarations, declarations};
use crate::expr::{Names, stack_facts};
use crate::graph::{CLUSTER_KEYS, Content, Item, Module, connection};
use crate::report::{Report, mistake};
use crate::template::Template;
use crate::yaml::{Entry, Kind};

pub fn compile(context: &Context, top: bool, report: &mut Report) -> Module {
    let inputs = match top {
        true => Declarations::new(),
        false => declarations(&context.document.node, "inputs", report),
    };
    let mut names = Names {
        config: top.then(|| context.stack.config.clone()),
        inputs: (!top).then(|| inputs.keys().map(|key| key.as_str().into()).collect()),
        env: context.stack.env.clone(),
        stack: stack_facts(&context.stack.project, &context.stack.name),
        ..Names::default()
    };
    let symbols = symbols(context, &mut names, report);
    let mut compiler = Interpolator::new(&names, &symbols, report);
    let mut items: Vec<Item> = Vec::with_capacity(symbols.len());
    for symbol in &symbols {
        let (entry, key) = (symbol.entry, &*symbol.entry.key);
        let content = match symbol.kind {
            NodeKind::Value | NodeKind::Output => {
                Content::Value(compiler.template(&entry.value, Place { key, ..Place::default() }))
            }
            NodeKind::Resource => resource::compile(&mut compiler, symbol),
            NodeKind::Provider => provider(&mut compiler, entry),
            NodeKind::Cluster => cluster(&mut compiler, entry, &items),
        };
        let uses = std::mem::take(&mut compiler.uses);
        items.push(Item { kind: symbol.kind, entry: entry.clone(), uses, content });
    }
    let size = items.iter().map(Item::size).fold(0, usize::saturating_add);
    Module { directory: context.document.directory.clone(), inputs, items, size }
}

/// Lists the file's items, and enters them in `names`.
fn symbols<'a>(context: &Context<'a>, names: &mut Names, report: &mut Report) -> Vec<Symbol<'a>> {
    // Variables come before clusters, which must know what they are computed from.
    let sections = [
        ("variables", NodeKind::Value),
        ("lookups", NodeKind::Resource),
        ("resources", NodeKind::Resource),
        ("outputs", NodeKind::Output),
        ("providers", NodeKind::Provider),
        ("clusters", NodeKind::Cluster),
    ];
    let mut symbols = Vec::new();
    for (section, kind) in sections.into_iter().take(if names.config.is_some() { 6 } else { 4 }) {
        let lookup = section == "lookups";
        let mut types = Types { context, lookups: lookup, known: HashMap::new() };
        for entry in context.document.node.section(section, report) {
            report.extend(check_name(entry));
            let (name, index, mut subject) = (entry.key.clone(), symbols.len(), None);
            if kind == NodeKind::Value {
                names.variables.insert(name, index);
            } else if kind == NodeKind::Resource {
                if names.resources.contains_key(&name) {
                    let message = format!("`{name}` is the name of a lookup too");
                    report.push(mistake(&entry.key_span, message, "rename one of them"));
                    continue;
                }
                names.resources.insert(name, index);
                if let Some(resolved) = types.resolve(entry, report) {
                    names.fields.extend(resolved.fields.map(|fields| (index, fields)));
                    subject = Some(resolved.subject);
                }
                names.repeated.extend(entry.value.entry("forEach").map(|_| index));
            }
            symbols.push(Symbol { kind, entry, lookup, subject });
        }
    }
    symbols
}

fn check_name(Entry { key, key_span, .. }: &Entry) -> Option<Diagnostic> {
    let help = match key.contains("${") {
        true => "names are not computed; `forEach` makes one resource for each key",
        false => "use letters, digits, `_`, `-` and `.`",
    };
    (!Address::is_name(key)).then(|| mistake(key_span, format!("`{key}` cannot be a name"), help))
}

fn provider(compiler: &mut Interpolator, entry: &Entry) -> Content {
    compiler.references(entry.value.get("dependsOn"), Place::default());
    Content::Provider(match entry.value.get("config") {
        Some(config) => compiler.template(config, Place::default()),
        None => Template::Constant(Value::Map(Map::default())),
    })
}

fn cluster(compiler: &mut Interpolator, entry: &Entry, items: &[Item]) -> Content {
    let (node, what) = (&entry.value, format!("the cluster `{}`", entry.key));
    let before = compiler.report.len();
    if !node.is_null() {
        let help = "write {context: NAME}, {path: FILE} or {kubeconfig: TEXT}";
        node.expect_map(&what, help, compiler.report);
    }
    node.check_keys(&what, &[&CLUSTER_KEYS[..], &["dependsOn"]].concat(), compiler.report);
    let mut computed = false;
    let mut entries = Vec::new();
    for own in node.entries().iter().filter(|own| CLUSTER_KEYS.contains(&&*own.key)) {
        let outer = std::mem::take(&mut compiler.uses);
        let template = compiler.template(&own.value, Place { key: &own.key, ..Place::default() });
        let from_provider = reaches_resource(&compiler.uses.items, items);
        computed |= from_provider && &*own.key == "kubeconfig";
        if from_provider && ["path", "allowExec"].contains(&&*own.key) {
            let message = format!("`{}` cannot be computed from a resource or lookup", own.key);
            let help = "that would let a provider choose what runs here; pass text as `kubeconfig`";
            compiler.report.push(mistake(&own.key_span, message, help));
        }
        compiler.uses.add(&outer);
        entries.push((Template::Constant(Value::String(own.key.clone())), template));
    }
    compiler.references(node.get("dependsOn"), Place::default());
    let settings = Template::Map(entries, entry.key_span.clone());
    if compiler.report.len() == before && !matches!(node.kind, Kind::Invalid) {
        connection(entry, &settings.outline(), computed, compiler.report);
    }
    if compiler.report[before..].iter().any(Diagnostic::is_error) {
        return Content::Cluster { settings: INVALID, computed };
    }
    Content::Cluster { settings, computed }
}

/// Whether any of `start` is a resource or a lookup, or a variable that leads to one.
fn reaches_resource(start: &BTreeSet<usize>, items: &[Item]) -> bool {
    let (mut seen, mut queue) = (start.clone(), Vec::from_iter(start.iter().copied()));
    while let Some(item) = queue.pop().and_then(|index| items.get(index)) {
        if item.kind == NodeKind::Resource {
            return true;
        }
        queue.extend(item.uses.items.iter().copied().filter(|&index| seen.insert(index)));
    }
    false
}
