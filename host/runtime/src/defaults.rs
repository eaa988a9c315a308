//! What the host does for a provider that says `hostPlans`.
//!
//! These functions take what the provider's own exports would, so that credentials are as hidden
//! from them. Their results are checked like a guest's: a default that widens its reach is refused.

use fancy_regex::Regex;
use isoform_model::description::Schema;
use isoform_protocol::defaults::{self, Change};
use isoform_protocol::json::{ToJson, encode, parse};
use isoform_protocol::{Action, Details, Subschema, Value};

use crate::world::wit;

fn root(schema: &Schema) -> Subschema<'_> {
    // JSON Schema's patterns are JavaScript's, which may look around.
    let matches = |pattern: &str, key: &str| {
        Regex::new(pattern).and_then(|regex| regex.is_match(key)).unwrap_or(false)
    };
    Subschema::root(schema.json()).matching(matches)
}

fn parsed(wit::Value { json, unknown, secret }: wit::Value) -> serde_json::Result<Value> {
    Ok(Value { json: parse(&json)?, unknown, secret })
}

/// Adds the schema's defaults, if there is a schema, to inputs or to a configuration.
pub(crate) fn fill(schema: Option<&Schema>, given: wit::Value) -> serde_json::Result<wit::Value> {
    let Some(schema) = schema else { return Ok(given) };
    let Value { json, unknown, secret } = defaults::check(&root(schema), parsed(given)?);
    Ok(wit::Value { json: encode(&json), unknown, secret })
}

/// The action, and the details as JSON.
pub(crate) fn diff(
    schema: &Schema,
    old: Option<wit::State>,
    inputs: wit::Value,
) -> serde_json::Result<(Action, String)> {
    let old = old.map(|old| parsed(old.inputs)).transpose()?;
    let Change { action, reasons, uncertain } =
        defaults::diff(&root(schema), old.as_ref(), &parsed(inputs)?);
    Ok((action, encode(&Details { reasons, uncertain, ..Details::default() }.to_json())))
}
