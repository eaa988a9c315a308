//! Naming the fields that a rule is blamed on.

use std::collections::HashSet;

use isoform_model::policy::Field;
use isoform_model::{Path, Step, Value};

/// The fields of `object` at `paths`, each once, less those that only lead to another.
pub fn fields(object: &Value, paths: &[Path]) -> Vec<Field> {
    let mut fields: Vec<Field> = paths.iter().map(|path| field(object, path)).collect();
    let leading = |field: &Field| {
        let steps = field.path.0.clone();
        (0..steps.len()).map(move |length| steps[..length].to_vec())
    };
    let mut covered: HashSet<Vec<Step>> = fields.iter().flat_map(leading).collect();
    fields.retain(|field| !field.path.0.is_empty() && covered.insert(field.path.0.clone()));
    fields
}

fn field(object: &Value, path: &Path) -> Field {
    let (mut here, mut named) = (Some(object), Vec::new());
    for step in &path.0 {
        if here.is_some_and(Value::is_secret) {
            break;
        }
        let items = here.and_then(Value::as_list).unwrap_or_default();
        here = match step {
            Step::Index(index) => items.get(*index),
            Step::Key(key) => here.and_then(|map| map.field(key)),
            Step::Match(..) | Step::Any => None,
        };
        named.push(here.and_then(|item| by_name(item, items)).unwrap_or_else(|| step.clone()));
    }
    let path = Path(path.0[..named.len()].to_vec());
    Field { value: object.get(&path), path, name: Path(named).to_string() }
}

/// `[name=api]`, for the one item of a list that has that name.
fn by_name(item: &Value, items: &[Value]) -> Option<Step> {
    let own @ Value::String(name) = item.field("name").filter(|_| !item.is_secret())? else {
        return None;
    };
    let namesakes = items.iter().filter(|other| other.field("name") == Some(own));
    (namesakes.count() == 1).then(|| Step::Match("name".into(), name.to_string()))
}
