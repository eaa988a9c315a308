//! Compiles one file.

use std::collections::{BTreeSet, HashMap};

use isoform_model::program::NodeKind;
use isoform_model::{Address, Diagnostic, Map, Value};

use super::Context;
use super::interpolate::{Interpolator, Place};
use super::resource;
use super::types::{Resolved, Types};
use crate::config::{self, declarations};
use crate::expr::Names;
use crate::graph::{CLUSTER_KEYS, Content, Item, Module, connection};
use crate::load::Document;
use crate::report::{Report, mistake};
use crate::template::Template;
use crate::yaml::Entry;

/// An item whose name and type are known, and whose expressions are not yet compiled.
pub struct Draft<'a> {
    pub kind: NodeKind,
    pub entry: &'a Entry,
    pub lookup: bool,
    pub resolved: Option<Resolved>,
}

pub fn compile(context: &Context, document: &Document, top: bool, report: &mut Report) -> Module {
    let inputs = match top {
        true => config::Declarations::new(),
        false => declarations(&document.node, config::Place::Inputs, report),
    };
    let mut names = Names {
        config: top.then(|| context.stack.config.clone()),
        inputs: (!top).then(|| inputs.keys().map(|key| key.as_str().into()).collect()),
        env: context.stack.env.clone(),
        stack: context.stack.facts(),
        ..Names::default()
    };
    let drafts = drafts(context, document, &mut names, report);
    let mut compiler = Interpolator::new(&names, report);
    let mut items: Vec<Item> = Vec::with_capacity(drafts.len());
    for draft in &drafts {
        let (entry, key) = (draft.entry, &*draft.entry.key);
        let content = match draft.kind {
            NodeKind::Value | NodeKind::Output => {
                Content::Value(compiler.template(&entry.value, Place { key, ..Place::default() }))
            }
            NodeKind::Resource => resource::compile(&mut compiler, draft, &drafts),
            NodeKind::Provider => provider(&mut compiler, entry, &drafts),
            NodeKind::Cluster => cluster(&mut compiler, entry, &drafts, &items),
        };
        let uses = std::mem::take(&mut compiler.uses);
        items.push(Item { kind: draft.kind, entry: entry.clone(), uses, content });
    }
    let weight = items.iter().map(Item::weight).fold(0, usize::saturating_add);
    Module { directory: document.directory.clone(), inputs, items, weight }
}

/// Lists the file's items, and enters them in `names`.
fn drafts<'a>(
    context: &Context,
    document: &'a Document,
    names: &mut Names,
    report: &mut Report,
) -> Vec<Draft<'a>> {
    // Variables come before clusters, which must know what they are computed from.
    let sections = [
        ("variables", NodeKind::Value),
        ("lookups", NodeKind::Resource),
        ("resources", NodeKind::Resource),
        ("outputs", NodeKind::Output),
        ("providers", NodeKind::Provider),
        ("clusters", NodeKind::Cluster),
    ];
    let mut drafts = Vec::new();
    for (section, kind) in sections.into_iter().take(if names.config.is_some() { 6 } else { 4 }) {
        let lookup = section == "lookups";
        let mut types = Types { context, document, lookups: lookup, known: HashMap::new() };
        for entry in document.node.section(section, report) {
            report.extend(check_name(entry));
            let (name, index, mut resolved) = (entry.key.clone(), drafts.len(), None);
            if kind == NodeKind::Value {
                names.variables.insert(name, index);
            } else if kind == NodeKind::Resource {
                if names.resources.contains_key(&name) {
                    let message = format!("`{name}` is the name of a lookup too");
                    report.push(mistake(&entry.key_span, message, "rename one of them"));
                    continue;
                }
                names.resources.insert(name, index);
                resolved = types.resolve(entry, report);
                let fields = resolved.as_ref().and_then(|own| own.fields.clone());
                names.fields.extend(fields.map(|fields| (index, fields)));
                names.repeated.extend(entry.value.entry("forEach").map(|_| index));
            }
            drafts.push(Draft { kind, entry, lookup, resolved });
        }
    }
    drafts
}

fn check_name(Entry { key, key_span, .. }: &Entry) -> Option<Diagnostic> {
    let help = match key.contains("${") {
        true => "names are not computed; `forEach` makes one resource for each key",
        false => "use letters, digits, `_`, `-` and `.`",
    };
    (!Address::is_name(key)).then(|| mistake(key_span, format!("`{key}` cannot be a name"), help))
}

fn provider(compiler: &mut Interpolator, entry: &Entry, drafts: &[Draft]) -> Content {
    resource::targets(compiler, entry.value.get("dependsOn"), drafts, Place::default());
    Content::Provider(match entry.value.get("config") {
        Some(config) => compiler.template(config, Place::default()),
        None => Template::Constant(Value::Map(Map::default())),
    })
}

fn cluster(
    compiler: &mut Interpolator,
    entry: &Entry,
    drafts: &[Draft],
    items: &[Item],
) -> Content {
    let (node, what) = (&entry.value, format!("the cluster `{}`", entry.key));
    let before = compiler.report.len();
    if !node.is_null() {
        node.expect_map(
            &what,
            "write {context: NAME}, {path: FILE} or {kubeconfig: TEXT}",
            compiler.report,
        );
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
    resource::targets(compiler, node.get("dependsOn"), drafts, Place::default());
    let settings = Template::Map(entries, entry.key_span.clone());
    if compiler.report.len() == before && !matches!(node.kind, crate::yaml::Kind::Invalid) {
        connection(entry, &settings.outline(), computed, compiler.report);
    }
    if compiler.report[before..].iter().any(Diagnostic::is_error) {
        return Content::Cluster { settings: super::interpolate::INVALID, computed };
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
