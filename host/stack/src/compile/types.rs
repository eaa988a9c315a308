//! Resolves the `type` of a resource or lookup.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use isoform_model::description::{Mark, TypeDescription};
use isoform_model::program::NodeKind;
use isoform_model::{Diagnostic, ResourceType, closest};

use crate::expr::Fields;
use crate::graph::{Globals, Module, Subject};
use crate::load::{Document, Stack, is_component};
use crate::report::{Report, mistake, suggest};
use crate::yaml::Entry;

/// An item whose name and type are known, and whose expressions are not yet compiled.
pub struct Symbol<'a> {
    pub kind: NodeKind,
    pub entry: &'a Entry,
    pub lookup: bool,
    /// None if it has no `type`, or that has a mistake.
    pub subject: Option<Subject>,
}

/// A file, and what it is compiled against.
pub struct Context<'a> {
    pub document: &'a Document,
    pub stack: &'a Stack,
    pub globals: &'a Globals,
    /// The components compiled so far, in the order of [`Stack::components`].
    pub components: &'a [Arc<Module>],
}

#[derive(Clone)]
pub struct Resolved {
    pub subject: Subject,
    /// Its outputs, if they are listed.
    pub fields: Option<Arc<Fields>>,
}

/// The types of one section of a file.
pub struct Types<'a> {
    pub context: &'a Context<'a>,
    pub lookups: bool,
    pub known: HashMap<String, Resolved>,
}

impl Types<'_> {
    pub fn resolve(&mut self, entry: &Entry, report: &mut Report) -> Option<Resolved> {
        let help = "give it a `type`, such as kubernetes:v1/ConfigMap, and `properties`";
        if !entry.value.expect_map(&format!("`{}`", entry.key), help, report) {
            return None;
        }
        let Some(node) = entry.value.get("type") else {
            let misspelt =
                |own: &Entry| closest(&own.key, ["type"]).is_some() && &*own.key != "type";
            if !entry.value.entries().iter().any(misspelt) {
                let help = manifest_type(entry).unwrap_or_else(|| help.to_owned());
                let message = format!("`{}` has no `type`", entry.key);
                report.push(mistake(&entry.key_span, message, help));
            }
            return None;
        };
        let written = node.expect_literal("type", report)?;
        if let Some(known) = self.known.get(&written) {
            return Some(known.clone());
        }
        let found =
            self.find(&written).map_err(|problem| report.push(problem.at(node.span.clone())));
        let resolved = found.ok()??;
        self.known.insert(written, resolved.clone());
        Some(resolved)
    }

    /// None if a component or a provider could not be loaded, which has been reported.
    fn find(&self, written: &str) -> Result<Option<Resolved>, Diagnostic> {
        let refuse =
            |message: String, help: String| Err(Diagnostic::mistake(message).with_help(help));
        let Context { document, stack, globals, components } = self.context;
        if is_component(written) && self.lookups {
            return refuse("a component is no lookup".into(), "move it under `resources`".into());
        }
        if is_component(written) {
            let module = document.includes.get(written).and_then(|&at| components.get(at));
            return Ok(module.map(component));
        }
        let Some(parsed) = ResourceType::parse(written) else {
            let help = match written.rsplit('.').next() {
                Some("yaml" | "yml" | "json") => format!("for a component, write `./{written}`"),
                _ if written.contains('/') => format!("did you mean `kubernetes:{written}`?"),
                _ => "write PROVIDER:KIND, such as kubernetes:apps/v1/Deployment".to_owned(),
            };
            return refuse(format!("`{written}` is not a type"), help);
        };
        let ResourceType { provider, kind } = &parsed;
        let Some(served) = globals.serving(provider).find_map(|name| globals.providers.get(name))
        else {
            if stack.providers.contains_key(provider) {
                return Ok(None);
            }
            let declared = stack.providers.keys().map(|name| &**name);
            let known: BTreeSet<_> =
                declared.chain(stack.bundled.iter().map(String::as_str)).collect();
            let near = suggest(provider, known, "providers");
            let help =
                if near.ends_with('?') { near } else { near + "; add others under `providers`" };
            return refuse(format!("unknown provider `{provider}`"), help);
        };
        let described = &served.description;
        let (own, other, noun, section) = match self.lookups {
            true => (&described.lookups, &described.resources, "lookup", "resources"),
            false => (&described.resources, &described.lookups, "resource", "lookups"),
        };
        let found = if self.lookups { described.lookup(kind) } else { described.resource(kind) };
        let Some(found) = found else {
            let help = match other.contains_key(&**kind) {
                true => format!("it belongs under `{section}`"),
                false => suggest(kind, own.keys().map(String::as_str), &format!("{noun} types")),
            };
            return refuse(format!("the provider `{provider}` has no {noun} type `{kind}`"), help);
        };
        let literals = found.inputs.marked(Mark::Literal).cloned().collect();
        Ok(Some(Resolved { fields: fields(found), subject: Subject::Provided(parsed, literals) }))
    }
}

fn component(module: &Arc<Module>) -> Resolved {
    let outputs = module.items.iter().filter(|item| item.kind == NodeKind::Output);
    let names = outputs.map(|output| output.entry.key.clone()).collect();
    let fields = Some(Arc::new(Fields { names, closed: true, inputs: Vec::new() }));
    Resolved { subject: Subject::Component(module.clone()), fields }
}

fn fields(described: &TypeDescription) -> Option<Arc<Fields>> {
    let outputs = described.outputs.json();
    let names = outputs["properties"].as_object()?.keys().map(|name| name.as_str().into());
    Some(Arc::new(Fields {
        names: names.collect(),
        closed: outputs["additionalProperties"] == false,
        inputs: described.input_only().map(Into::into).collect(),
    }))
}

/// The fix for a manifest that was pasted in as it is.
fn manifest_type(entry: &Entry) -> Option<String> {
    let (version, kind) =
        (entry.value.get("apiVersion")?.text()?, entry.value.get("kind")?.text()?);
    Some(format!("write `type: kubernetes:{version}/{kind}`, and put the rest under `properties`"))
}
