//! What a preview compares for an update. The two manifests alone would hide each live value that
//! the write overwrites or removes and that the old one does not declare.

use isoform_sdk::{Details, Json, Problem, Value};

use crate::api::ApiResource;
use crate::apply::{Update, Write, is_allocated};
use crate::fields::{Field, drift, replicas};
use crate::object::{Meta, Object, scaling, values, with_secrets_of};

/// An object before and after a write.
#[derive(Debug)]
pub struct Sides {
    /// The old manifest, with the live values that the write overwrites or removes.
    pub before: Object,
    /// The new manifest, with a default that matters.
    pub after: Object,
    /// The fields that go, or that the preview says are left to others.
    pub(crate) dropped: Vec<Field>,
}

/// The sides of a write over `old`. `result` is what its dry run left, or else null; and none if
/// the account may send no dry run.
pub fn sides(
    write: &Write,
    served: &ApiResource,
    old: &Object,
    live: &Json,
    result: Option<&Json>,
    details: &mut Details,
) -> Sides {
    let new = write.object;
    let filled = with_unknowns_filled(new);
    let write = Write { object: &filled, ..*write };
    let update = Update::new(&write, served, live);
    let mut pruning = update.pruning();
    if result.is_none() {
        let conflicts = update.foreseen_conflicts(&pruning).into_error(&new.reference());
        let conflicts = conflicts.context("`up` will stop").problems.into_iter();
        details.warnings.extend(conflicts.map(|problem| new.name_in(problem)));
    }
    let result = result.unwrap_or(&Json::Null);
    // A Service keeps its address and ports when its manifest stops naming them.
    let is_kept = |it: &Field| is_allocated(live, it) && it.get(result) == it.get(live);
    pruning.retain("the server", &is_kept);

    // Only the server can say whether it keeps a declared `false` that the object lacks.
    let is_import = write.context.options.import && !result.is_null();
    let mut before =
        if is_import { drift::fold(old, result, live, &write.context.owner) } else { old.clone() };
    let mut json = before.manifest.json.clone();
    let [view, outcome] = [live, result].map(|it| drift::as_declared(new.json(), it));
    for (field, wanted) in pruning.shape.values(filled.json()) {
        let now = field.get(&view);
        let is_lost = match result {
            Json::Null => {
                !wanted.is_null()
                    && !values::means(wanted, now)
                    && !values::is_placeholder(field.name(), wanted)
            }
            _ => field.get(&outcome) != now,
        };
        // Named items merge, although no manager may have any yet to show it.
        let merges = !pruning.shape.has(&field) && now[0]["name"].is_string();
        if is_lost && !merges && !now.is_null() && field.get(&json).is_null() {
            field.set(&mut json, now.clone());
        }
    }
    for field in pruning.removed.iter().filter(|field| pruning.must_take(field)) {
        show_live(field, &mut json, live);
    }
    for (field, holder) in &pruning.retained {
        field.remove(&mut json);
        let reason = Problem::new(format!("{field} stays as it is, and is left to {holder}"));
        details.reasons.push(new.name_in(reason));
    }
    if json != before.manifest.json {
        before = Object::new(with_secrets_of(&before.manifest, json), before.origin);
    }

    let mut after = new.clone();
    let pods = replicas().get(live).as_u64().unwrap_or_default();
    let is_reset = pruning.removes(&replicas());
    details.resets.extend(is_reset.then(|| scaling::key(live)));
    if is_reset && pods > 1 && new.is_built_in() {
        after.manifest.set("/spec/replicas", Json::from(1));
        let message = format!("without spec.replicas, it falls from {pods} pods to 1");
        let help = "to keep them, declare its autoscaler too, \
                    or list the field in `options.ignoreChanges`";
        details.warnings.push(new.name_in(Problem::new(message).help(help)));
    }
    let retained = pruning.retained.into_iter().map(|(field, _)| field);
    Sides { before, after, dropped: retained.chain(pruning.removed).collect() }
}

/// Adds what others have put in a field that goes. A declared value keeps its spelling.
fn show_live(field: &Field, before: &mut Json, live: &Json) {
    let (declared, now) = (field.get(before), field.get(live));
    let is_data = live["kind"] == "Secret" && Field::at(&["data"]).contains(field);
    if !is_data && (declared.is_null() || declared.is_object()) {
        field.set(before, now.clone());
    }
}

/// An unknown value is null, and would look as if the manifest had dropped it.
fn with_unknowns_filled(object: &Object) -> Object {
    let mut json = object.manifest.json.clone();
    for mark in &object.manifest.unknown {
        if let Some(value) = json.pointer_mut(mark).filter(|value| value.is_null()) {
            *value = true.into();
        }
    }
    Object { manifest: Value::from(json), origin: None }
}
