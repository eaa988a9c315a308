//! The events of `--json`. Their shape is public, and `docs/json-events.md` describes it.

use isoform_model::policy::Violation;
use isoform_model::{Diagnostic, MASK, Path, Value};
use isoform_project::words::{operation_of, wording};
use isoform_project::{Counts, FieldChange, Step, Tally, TargetUse};
use serde_json::{Value as Json, json};

use super::Cleaner;
use super::plan::PlanView;

/// Rises only when a field is removed or changes its meaning.
const VERSION: u32 = 1;

/// One event as a line. `fields` is an object.
pub fn line(event: &str, fields: &Json) -> String {
    let fields = fields.to_string();
    let rest = fields.strip_prefix('{').filter(|rest| *rest != "}");
    let rest = rest.map_or_else(|| "}".to_owned(), |rest| format!(",{rest}"));
    let mut line = format!("{{\"version\":{VERSION},\"event\":{}", Json::from(event));
    // JSON allows some characters that steer terminals. Escaped, they mean the same.
    for c in rest.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            line.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            line.push(c);
        }
    }
    line + "\n"
}

/// A value with a mask for each secret and null for each unknown.
pub fn masked(value: &Value, cleaner: &Cleaner) -> Json {
    match value {
        Value::Secret(_) => MASK.into(),
        Value::String(text) => cleaner.scrub(text).into(),
        Value::List(items) => items.iter().map(|item| masked(item, cleaner)).collect(),
        Value::Map(map) => map.iter().map(|(key, item)| (key, masked(item, cleaner))).collect(),
        other => other.to_json(),
    }
}

/// For a script: text as it is and anything else as JSON, with a final newline and secrets masked.
pub fn raw(value: &Value) -> String {
    match masked(value, &Cleaner::default()) {
        Json::String(text) if text.ends_with('\n') => text,
        Json::String(text) => text + "\n",
        other => format!("{other}\n"),
    }
}

/// Paths as JSON pointers.
pub fn pointers(paths: &[Path]) -> Json {
    paths.iter().map(Path::to_pointer).collect()
}

/// The fields of `diagnostic`.
pub fn diagnostic(diagnostic: &Diagnostic, cleaner: &Cleaner) -> Json {
    let location = diagnostic.span.as_ref().map(|span| {
        let (line, column) = span.position();
        json!({"file": span.file.name, "line": line, "column": column})
    });
    json!({
        "severity": if diagnostic.is_error() { "error" } else { "warning" },
        "message": cleaner.scrub(&diagnostic.message),
        "help": diagnostic.help.as_deref().map(|help| cleaner.scrub(help)),
        "address": diagnostic.address,
        "location": location,
        "policy": diagnostic.violation.as_deref().map(|it| violation(it, cleaner)),
    })
}

fn violation(violation: &Violation, cleaner: &Cleaner) -> Json {
    let text = |text: &Option<String>| text.as_deref().map(|it| cleaner.scrub(it).into_owned());
    json!({
        "name": violation.policy,
        "verdict": violation.verdict,
        "location": {"file": violation.rule_file, "line": violation.rule_line},
        "member": text(&violation.member),
        "type": violation.object_type,
        "action": violation.action,
        "field": text(&violation.field),
        "origin": text(&violation.origin),
    })
}

/// The fields of `step`.
pub fn step(step: &Step, cleaner: &Cleaner) -> Json {
    let texts = |texts: &[String]| texts.iter().map(|text| cleaner.scrub(text)).collect::<Json>();
    let members = step.members.iter().map(|member| {
        json!({
            "name": cleaner.scrub(&member.name),
            "operation": wording(operation_of(member.action)).key,
            "changes": changes(&member.changes, cleaner),
            "restarts": member.restarts,
        })
    });
    json!({
        "address": step.address,
        "type": step.resource_type.to_string(),
        "operation": wording(step.operation).key,
        "withheld": step.withheld,
        "uncertain": step.uncertain,
        "id": step.id.as_deref().map(|id| cleaner.scrub(id)),
        "cluster": step.target,
        "movedFrom": step.moved_from,
        "changes": changes(&step.changes, cleaner),
        "members": members.collect::<Json>(),
        "restarts": step.restarts,
        "reasons": texts(&step.reasons),
        "losses": texts(&step.losses),
        "drift": texts(&step.drift),
        "undeployed": step.undeployed,
        "trouble": step.trouble.as_deref().map(|trouble| cleaner.scrub(trouble)),
        "dependencies": step.dependencies,
    })
}

/// The fields of `plan`.
pub fn plan(view: &PlanView<'_>, cleaner: &Cleaner) -> Json {
    let tally = Tally::of(view.steps);
    json!({
        "stack": view.stack,
        "returnsTo": view.returns_to,
        "clusters": clusters(view.targets, cleaner),
        "planned": counts(&tally.planned),
        "withheld": counts(&tally.withheld),
        "renamed": tally.renamed,
        "unchanged": tally.unchanged,
        "members": counts(&tally.members),
        "restarts": tally.restarts,
        "changingImports": tally.changing_imports,
        "outputs": changes(view.outputs, cleaner),
        "incomplete": view.incomplete,
        "violations": view.violations,
    })
}

/// The clusters that a command has reached.
pub fn clusters(targets: &[TargetUse], cleaner: &Cleaner) -> Json {
    let cluster =
        |it: &TargetUse| json!({"name": it.name, "id": it.id, "label": cleaner.scrub(&it.label)});
    targets.iter().map(cluster).collect()
}

/// Counts by operation.
pub fn counts(counts: &Counts) -> Json {
    counts.0.iter().map(|(operation, count)| (wording(*operation).key, *count)).collect()
}

/// The fields that differ.
pub fn changes(changes: &[FieldChange], cleaner: &Cleaner) -> Json {
    let change = |FieldChange { path, before, after }: &FieldChange| {
        let mut change = json!({
            "path": path.to_string(),
            "secret": before.iter().chain(after).any(Value::has_secret),
            "unknown": pointers(&after.as_ref().map(Value::unknown_paths).unwrap_or_default()),
        });
        for (key, side) in [("before", before), ("after", after)] {
            if let Some(value) = side {
                change[key] = masked(value, cleaner);
            }
        }
        change
    };
    changes.iter().map(change).collect()
}
