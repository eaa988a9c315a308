//! What the host does for a provider that says `hostPlans`.
//!
//! These functions take and return what the provider's own exports would, so that credentials are
//! as hidden from them, and a default that widens its reach is refused all the same.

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

pub(crate) fn diff(
    schema: &Schema,
    old: Option<wit::State>,
    inputs: wit::Value,
) -> serde_json::Result<wit::Difference> {
    let old = old.map(|old| parsed(old.inputs)).transpose()?;
    let Change { action, reasons, uncertain } =
        defaults::diff(&root(schema), old.as_ref(), &parsed(inputs)?);
    Ok(wit::Difference {
        action: match action {
            Action::Same => wit::Action::Same,
            Action::Create => wit::Action::Create,
            Action::Update => wit::Action::Update,
            Action::Replace => wit::Action::Replace,
            Action::Delete => wit::Action::Delete,
        },
        before: None,
        after: None,
        members: Vec::new(),
        outputs: None,
        plan: String::new(),
        details: encode(&Details { reasons, uncertain, ..Details::default() }.to_json()),
    })
}
