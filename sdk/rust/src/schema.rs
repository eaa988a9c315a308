//! The `check` and `diff` that follow from a JSON Schema.

use isoform_protocol::Subschema;
use isoform_protocol::defaults::{self, Change};

use crate::{Details, Difference, Json, Value};

/// Adds the `default` of each property that is missing from an object that is there.
pub fn with_defaults(schema: &Json, inputs: Value) -> Value {
    defaults::check(&Subschema::root(schema), inputs)
}

/// Compares inputs. A change under `x-replace` is a replacement, and any other an update.
pub fn diff(schema: &Json, old: Option<&Value>, new: &Value) -> Difference {
    let Change { action, reasons, uncertain } = defaults::diff(&Subschema::root(schema), old, new);
    Difference { details: Details { reasons, uncertain, ..Details::default() }, ..action.into() }
}
