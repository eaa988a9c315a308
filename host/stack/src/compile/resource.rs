//! Compiles a resource, a lookup or the use of a component.

use isoform_model::program::NodeKind;
use isoform_model::{Diagnostic, Map, Value};

use super::interpolate::{INVALID, Interpolator, Place};
use super::module::Draft;
use super::types::Kind;
use crate::expr::Selector;
use crate::graph::{self, Content, Module, Reader, Resource, Subject, Target};
use crate::report::{Report, listed, mistake, suggest};
use crate::template::Template;
use crate::yaml::{Entry, Node};

/// A lookup takes the first three, and a component the first nine.
const OPTIONS: [&str; 15] = [
    "dependsOn",
    "provider",
    "cluster",
    "restartOn",
    "replaceOn",
    "protect",
    "retainOnDelete",
    "timeout",
    "movedFrom",
    "perCluster",
    "ignoreChanges",
    "wait",
    "deleteBeforeReplace",
    "forceConflicts",
    "import",
];
const PLACEMENT: [&str; 3] = ["provider", "cluster", "perCluster"];
/// Those that are not compiled with the rest.
const APART: [&str; 4] = ["dependsOn", "restartOn", "replaceOn", "wait"];

pub fn compile(compiler: &mut Interpolator, draft: &Draft, drafts: &[Draft]) -> Content {
    let (entry, node) = (draft.entry, &draft.entry.value);
    let kind = draft.resolved.as_ref().map(|resolved| &resolved.kind);
    let allowed = check_keys(draft, compiler.report);
    let place = Place { each: node.entry("forEach").is_some(), ..Place::default() };
    let for_each = node.entry("forEach").map(|own| compiler.template(&own.value, Place::default()));
    // Of `forEach: ${other}`, each instance sees the entry with its own key.
    if matches!(&for_each, Some(Template::Whole(hole)) if hole.expression.is_name())
        && let Some((_, selector)) = compiler.uses.reads.last_mut()
    {
        *selector = Some(Selector::each_key());
    }
    let (when, when_each) = using_each(compiler, |compiler| {
        node.entry("when").map(|own| compiler.template(&own.value, place))
    });
    let properties = match (node.get("properties"), kind) {
        (None, _) => Template::Constant(Value::Map(Map::default())),
        (Some(written), Some(Kind::Provided(_, literals))) => {
            compiler.properties(written, literals, Place { manifest: true, ..place })
        }
        (Some(written), _) => compiler.template(written, place),
    };
    let optional = node.get("optional").map(|own| compiler.template(own, place));

    let written = node.get("options").unwrap_or(node);
    let entries = node.section("options", compiler.report).iter();
    let entries = entries.filter(|own| allowed.contains(&&*own.key));
    let option = |key: &str| entries.clone().find(|own| &*own.key == key).map(|own| &own.value);
    let is_placement = |own: &&Entry| PLACEMENT.contains(&&*own.key);
    let placement = compiler.map(entries.clone().filter(is_placement), written, place);
    let depends_on = targets(compiler, option("dependsOn"), drafts, place);
    let restart_on = targets(compiler, option("restartOn"), drafts, place);
    let replace_on = targets(compiler, option("replaceOn"), drafts, place);
    let wait = option("wait").map(|own| compiler.template(own, Place { outputs: true, ..place }));
    let rule = match wait {
        Some(Template::Whole(hole)) if hole.expression.uses.outputs => Some(hole),
        _ => None,
    };
    let (_, moved_each) = using_each(compiler, |compiler| {
        option("movedFrom").map(|own| compiler.template(own, place))
    });
    let is_data = |own: &&Entry| {
        !is_placement(own) && (!APART.contains(&&*own.key) || &*own.key == "wait" && rule.is_none())
    };
    let options = compiler.map(entries.clone().filter(is_data), written, place);

    let subject = match kind.cloned() {
        None => return Content::Broken,
        Some(Kind::Component(module)) => Subject::Component(module),
        Some(Kind::Provided(own_type, _)) if draft.lookup => {
            Subject::Lookup(own_type, optional.unwrap_or(Template::Constant(false.into())))
        }
        Some(Kind::Provided(own_type, literals)) => Subject::Managed(own_type, literals),
    };
    let resource = Resource {
        subject,
        when,
        when_each,
        for_each,
        properties,
        placement,
        options,
        moved_each,
        rule,
        depends_on,
        restart_on,
        replace_on,
    };
    check_outline(entry, &resource, compiler.report);
    Content::Resource(Box::new(resource))
}

/// Also tells whether what `compile` compiled refers to `each`.
fn using_each<T>(
    compiler: &mut Interpolator,
    compile: impl FnOnce(&mut Interpolator) -> T,
) -> (T, bool) {
    compiler.uses.each = false;
    (compile(compiler), compiler.uses.each)
}

/// Reports misplaced keys, and returns the options that it may have.
fn check_keys(draft: &Draft, report: &mut Report) -> &'static [&'static str] {
    let (name, node) = (&draft.entry.key, &draft.entry.value);
    let keys = ["type", "properties", "options", "when", "forEach", "optional"];
    let (keys, allowed, noun) = match draft.resolved.as_ref().map(|resolved| &resolved.kind) {
        _ if draft.lookup => (&keys[..], &OPTIONS[..3], "a lookup"),
        Some(Kind::Component(_)) => (&keys[..5], &OPTIONS[..9], "a component"),
        _ => (&keys[..5], &OPTIONS[..], "a resource"),
    };
    let mut check =
        |node: &Node, what: &str, keys: &[&str], advice: &dyn Fn(&str) -> Option<String>| {
            let first = report.len();
            node.check_keys(what, keys, report);
            for problem in &mut report[first..] {
                let entry =
                    node.entries().iter().find(|own| Some(&own.key_span) == problem.span.as_ref());
                problem.help = entry.and_then(|own| advice(&own.key)).or(problem.help.take());
            }
        };
    check(node, &format!("`{name}`"), keys, &|key| match isoform_model::closest(key, OPTIONS) {
        _ if isoform_model::closest(key, keys.iter().copied()).is_some() => None,
        Some(option) => Some(format!("move it under `options`, as `{option}`")),
        None => Some("what the type itself takes goes under `properties`".to_owned()),
    });
    if let Some(options) = node.get("options") {
        check(options, &format!("the options of `{name}`"), allowed, &|key| match key {
            _ if keys.contains(&key) => Some("move it up, beside `type`".to_owned()),
            _ if OPTIONS.contains(&key) => {
                Some(format!("{noun} takes only {}", listed(allowed.iter().copied())))
            }
            _ => None,
        });
    }
    allowed
}

/// Finds the mistakes that need no evaluation, so that they show even if `when` is false.
fn check_outline(entry: &Entry, resource: &Resource, report: &mut Report) {
    if let Some(when) = &resource.when {
        graph::condition(entry, "when", &when.outline(), report);
    }
    if let Some(collection) = &resource.for_each {
        graph::each_keys(entry, &collection.outline(), report);
    }
    let options = resource.options.outline();
    let mut reader = Reader::new(entry, &options, report);
    reader.options();
    let module =
        if let Subject::Component(module) = &resource.subject { Some(module) } else { None };
    for child in reader.moves().into_iter().filter_map(|(child, _)| child) {
        let problem = match module {
            Some(module) => check_inside(module, &child),
            None => Some(
                Diagnostic::mistake("only a component has children to move")
                    .with_help("write the former address: `movedFrom: oldName`"),
            ),
        };
        report.extend(problem.map(|own| own.at(entry.at(&["options", "movedFrom", &child]))));
    }
    if let (Some(module), Template::Constant(_) | Template::Map(..)) =
        (module, &resource.properties)
    {
        let given = resource.properties.outline();
        if given.as_map().is_some() {
            graph::bind_inputs(entry, &module.inputs, &given, report);
        }
    }
}

/// The addresses in `dependsOn` and its kin, which become needs.
pub fn targets(
    compiler: &mut Interpolator,
    list: Option<&Node>,
    drafts: &[Draft],
    place: Place,
) -> Vec<Target> {
    let nodes = list.filter(|list| !list.is_null()).map(Node::items).unwrap_or_default();
    nodes.iter().filter_map(|node| target(compiler, node, drafts, place)).collect()
}

fn target(
    compiler: &mut Interpolator,
    node: &Node,
    drafts: &[Draft],
    place: Place,
) -> Option<Target> {
    let names = compiler.names;
    let text =
        node.expect_text("an address", "write names: [db, \"dns[www]\"]", compiler.report)?;
    let (name, inside) = text.split_at(text.find(['/', '[']).unwrap_or(text.len()));
    let variable = || names.variables.get(text.strip_prefix("vars.")?);
    let Some(&item) = names.resources.get(name).or_else(variable) else {
        let help = match text.strip_prefix("${") {
            Some(rest) => {
                let name = rest.split(['.', '}']).next().unwrap_or_default().trim();
                format!("write the address itself, with no `${{ }}`: `{name}`")
            }
            None => suggest(name, names.resources.keys().map(|own| &**own), "names in this file"),
        };
        compiler.report.push(mistake(&node.span, format!("unknown address `{text}`"), help));
        return None;
    };
    compiler.uses.items.insert(item);
    let Draft { entry, resolved, kind, .. } = &drafts[item];
    let module = resolved.as_ref().and_then(|resolved| match &resolved.kind {
        Kind::Component(module) => Some(&**module),
        Kind::Provided(..) => None,
    });
    if *kind == NodeKind::Resource && resolved.is_none() {
        return Some(Target { item, inside: INVALID });
    }
    let problem = check_suffix(entry, module, inside);
    compiler.report.extend(problem.map(|problem| problem.at(node.span.clone())));
    Some(Target { item, inside: compiler.text(inside, &node.span, place) })
}

/// Checks what follows the name of `entry` in an address, as far as it is written out.
fn check_suffix(entry: &Entry, module: Option<&Module>, suffix: &str) -> Option<Diagnostic> {
    let (name, several) = (&entry.key, entry.value.entry("forEach").is_some());
    let refuse = |problem: &str, help: String| {
        Some(Diagnostic::mistake(format!("`{name}` {problem}")).with_help(help))
    };
    let rest = match suffix.strip_prefix('[') {
        Some(_) if !several => return refuse("has no `forEach`", format!("write `{name}`")),
        Some(keyed) if keyed.contains("${") || keyed.starts_with('"') => return None,
        Some(keyed) if keyed.starts_with('\'') || !keyed.contains(']') => {
            return refuse(
                "has no such key",
                format!("write `{name}[KEY]`, with no quotes inside"),
            );
        }
        Some(keyed) => keyed.split_once(']')?.1,
        None if several && !suffix.is_empty() => {
            return refuse("has a `forEach`", format!("write `{name}[KEY]{suffix}`"));
        }
        None => suffix,
    };
    match (rest.strip_prefix('/'), module) {
        _ if rest.is_empty() => None,
        (Some(child), Some(module)) => check_inside(module, child),
        _ => refuse("has nothing inside it", format!("write `{name}`")),
    }
}

fn check_inside(module: &Module, address: &str) -> Option<Diagnostic> {
    let (name, suffix) = address.split_at(address.find(['/', '[']).unwrap_or(address.len()));
    let children = module.items.iter().filter(|item| item.kind == NodeKind::Resource);
    match children.clone().find(|item| &*item.entry.key == name) {
        Some(child) => check_suffix(&child.entry, child.component().map(|own| &**own), suffix),
        None if name.contains("${") => None,
        None => {
            let help = suggest(name, children.map(|item| &*item.entry.key), "names in it");
            Some(Diagnostic::mistake(format!("the component has no `{name}`")).with_help(help))
        }
    }
}
