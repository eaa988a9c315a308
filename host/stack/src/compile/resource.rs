//! Compiles a resource, a lookup or the use of a component.

use isoform_model::{Diagnostic, Map, Value, closest};

use super::interpolate::{Interpolator, Place};
use super::references::check_inside;
use super::types::Symbol;
use crate::expr::Selector;
use crate::graph::{self, Content, OptionReader, Resource, Subject};
use crate::report::{Report, listed};
use crate::template::Template;
use crate::yaml::Entry;

const LOOKUP_OPTIONS: &[&str] = &["dependsOn", "provider", "cluster"];
/// What a component takes besides.
const COMPONENT_OPTIONS: &[&str] =
    &["restartOn", "replaceOn", "protect", "retainOnDelete", "timeout", "movedFrom"];
/// What a resource takes besides both.
const RESOURCE_OPTIONS: &[&str] = &[
    "perCluster",
    "ignoreChanges",
    "wait",
    "deleteBeforeReplace",
    "forceConflicts",
    "import",
    "keepPrevious",
];

const BINDINGS: [&str; 3] = ["provider", "cluster", "perCluster"];
/// Those that are not compiled with the rest.
const APART: [&str; 4] = ["dependsOn", "restartOn", "replaceOn", "wait"];

pub fn compile(compiler: &mut Interpolator, symbol: &Symbol) -> Content {
    let (entry, node) = (symbol.entry, &symbol.entry.value);
    let allowed = check_keys(symbol, compiler.report);
    let place = Place { each: node.entry("forEach").is_some(), ..Place::default() };
    let for_each = node.entry("forEach").map(|own| compiler.template(&own.value, Place::default()));
    // Of `forEach: ${other}`, each instance sees the entry with its own key.
    if matches!(&for_each, Some(Template::Whole(placeholder)) if placeholder.expression.is_name())
        && let Some((_, selector)) = compiler.uses.reads.last_mut()
    {
        *selector = Some(Selector::each_key());
    }
    let (when, when_each) = using_each(compiler, |compiler| {
        node.entry("when").map(|own| compiler.template(&own.value, place))
    });
    let properties = match (node.get("properties"), &symbol.subject) {
        (None, _) => Template::Constant(Value::Map(Map::default())),
        (Some(written), Some(Subject::Provided(_, literals))) => {
            compiler.properties(written, literals, Place { manifest: true, ..place })
        }
        (Some(written), _) => compiler.template(written, place),
    };
    let optional = node.get("optional").map(|own| compiler.template(own, place));

    let written = node.get("options").unwrap_or(node);
    let entries = node.section("options", compiler.report).iter();
    let entries = entries.filter(|own| allowed.contains(&&*own.key));
    let option = |key: &str| entries.clone().find(|own| &*own.key == key).map(|own| &own.value);
    let is_binding = |own: &&Entry| BINDINGS.contains(&&*own.key);
    let bindings = compiler.map(entries.clone().filter(is_binding), written, place);
    let depends_on = compiler.references(option("dependsOn"), place);
    let restart_on = compiler.references(option("restartOn"), place);
    let replace_on = compiler.references(option("replaceOn"), place);
    let wait = option("wait").map(|own| compiler.template(own, Place { outputs: true, ..place }));
    let wait_until = match wait {
        Some(Template::Whole(placeholder)) if placeholder.expression.uses.outputs => {
            Some(placeholder)
        }
        _ => None,
    };
    let (_, moved_each) = using_each(compiler, |compiler| {
        option("movedFrom").map(|own| compiler.template(own, place))
    });
    let is_data = |own: &&Entry| {
        !is_binding(own)
            && (!APART.contains(&&*own.key) || &*own.key == "wait" && wait_until.is_none())
    };
    let options = compiler.map(entries.clone().filter(is_data), written, place);

    let Some(subject) = symbol.subject.clone() else { return Content::Broken };
    let resource = Resource {
        subject,
        optional: symbol.lookup.then(|| optional.unwrap_or(Template::Constant(false.into()))),
        when,
        when_each,
        for_each,
        properties,
        bindings,
        options,
        moved_each,
        wait_until,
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
fn check_keys(symbol: &Symbol, report: &mut Report) -> Vec<&'static str> {
    let (name, node) = (&symbol.entry.key, &symbol.entry.value);
    let all = [LOOKUP_OPTIONS, COMPONENT_OPTIONS, RESOURCE_OPTIONS].concat();
    let keys = ["type", "properties", "options", "when", "forEach", "optional"];
    let (keys, allowed, noun) = match symbol.subject {
        _ if symbol.lookup => (&keys[..], LOOKUP_OPTIONS.to_vec(), "a lookup"),
        Some(Subject::Component(_)) => {
            (&keys[..5], [LOOKUP_OPTIONS, COMPONENT_OPTIONS].concat(), "a component")
        }
        _ => (&keys[..5], all.clone(), "a resource"),
    };
    node.check_keys_with(&format!("`{name}`"), keys, report, |key| {
        match closest(key, all.iter().copied()) {
            _ if closest(key, keys.iter().copied()).is_some() => None,
            Some(option) => Some(format!("move it under `options`, as `{option}`")),
            None => Some("what the type itself takes goes under `properties`".to_owned()),
        }
    });
    if let Some(options) = node.get("options") {
        let what = format!("the options of `{name}`");
        options.check_keys_with(&what, &allowed, report, |key| match key {
            _ if keys.contains(&key) => Some("move it up, beside `type`".to_owned()),
            _ if all.contains(&key) => {
                Some(format!("{noun} takes only {}", listed(allowed.clone())))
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
    let mut reader = OptionReader::new(entry, &options, report);
    let (moves, _) = (reader.moves(), reader.options());
    let module = resource.subject.component();
    for child in moves.into_iter().filter_map(|(child, _)| child) {
        let problem = match module {
            Some(module) => check_inside(module, &child),
            None => Some(
                Diagnostic::mistake("only a component has children to move")
                    .with_help("write the former address: `movedFrom: oldName`"),
            ),
        };
        report.extend(problem.map(|own| own.at(entry.at(&["options", "movedFrom", &child]))));
    }
    if let Some(module) = module {
        let given = resource.properties.outline();
        if given.as_map().is_some() {
            graph::bind_inputs(entry, &module.inputs, &given, report);
        }
    }
}
