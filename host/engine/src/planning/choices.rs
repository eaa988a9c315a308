//! The defaults and generated names that `check` is to keep.

use isoform_model::description::TypeDescription;
use isoform_model::record::Object;
use isoform_model::{Path, Step, Value};

use crate::plan::names;
use crate::values::{Declaration, keep_old};
use crate::walk::NodeContext;

/// The inputs of `old`. In a rollback they have the revision's choice wherever the user has
/// spelt out another since, as with a namespace; and a new object gets the revision's name.
pub(super) fn earlier_choices(
    node: &NodeContext,
    described: &TypeDescription,
    properties: &Value,
    old: Option<&Object>,
) -> Option<Value> {
    let (run, inputs) = (node.run, old.map(|old| old.inputs.clone()));
    let Some(earlier) = node.earlier() else { return inputs };
    let chosen = earlier.as_declared().inputs;
    let Some(mut inputs) = inputs else {
        // Other types get a new name, since nothing would tell if the old one is still taken.
        return (described.restores && !names(&run.options.replace, node.address()))
            .then_some(chosen);
    };
    let present = run.state.current(node.address()).and_then(|record| {
        let declaration = Declaration::from_value(&record.declaration)?;
        Some(declaration.properties.value(&record.as_declared().inputs))
    });
    let mut spelt_out = Vec::new();
    present.iter().for_each(|present| leaves(present, &Path::default(), &mut spelt_out));
    spelt_out.retain(|path| {
        properties.get(path).is_none() && chosen.get(path).is_some_and(|it| !it.has_secret())
    });
    keep_old(&mut inputs, &chosen, &spelt_out);
    Some(inputs)
}

/// Adds the paths of all in `value` that is no map.
fn leaves(value: &Value, path: &Path, found: &mut Vec<Path>) {
    let Value::Map(map) = value else { return found.push(path.clone()) };
    map.iter().for_each(|(key, entry)| leaves(entry, &path.join(Step::Key(key.into())), found));
}
