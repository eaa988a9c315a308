//! Recording how a resource was declared, for a rollback.

use isoform_model::Value;
use isoform_model::program::{ResourceSpec, Wait};

use crate::values::{Declaration, Part, ephemeral_paths, keep_old};
use crate::walk::NodeContext;

/// The declaration that gives `spec` again, with the `inputs` that its provider has made of it.
pub(super) fn declare(node: &NodeContext, spec: &ResourceSpec, inputs: &Value) -> Value {
    let (mut properties, options) = (spec.subject.properties.clone(), &spec.options);
    // A token that was too fresh to be worth a write must not change the state in every run.
    let mut ephemeral = ephemeral_paths(&properties, &node.persistent().unwrap_or_default());
    ephemeral.retain(|path| inputs.get(path).is_some());
    keep_old(&mut properties, inputs, &ephemeral);
    let declaration = Declaration {
        properties: Part::of(&properties, node.formula().as_ref(), inputs),
        wait: match &options.wait {
            Wait::Until(rule) => Some((rule.text().into(), rule.formula())),
            Wait::Provider | Wait::Never => None,
        },
        delete_before_replace: options.delete_before_replace,
        force_conflicts: options.force_conflicts,
        imports: options.import.is_some(),
    };
    declaration.to_value()
}
