//! `oci:Promotion`

use isoform_sdk::{
    Action, Call, Checked, Difference, Finding, Json, Outcome, Reading, Resource, Result, State,
    Value, json, schema,
};

use crate::reference::{self, Repository, is_digest};
use crate::{copy, description};

pub struct Promotion;

impl Resource for Promotion {
    fn describe(&self) -> Json {
        description::describe("Promotion")
    }

    /// Adds the source's `digest`, so that what is promoted is what the plan showed.
    fn check(&self, call: &Call, mut inputs: Value, _: Option<Value>) -> Result<Checked> {
        reference::check(&inputs)?;
        let restored = call.options.restore.part("/inputs");
        let digest = match inputs.str("/source").map(|_| source(&inputs)).transpose()? {
            Some((_, digest)) if is_digest(digest) => json!(digest).into(),
            // A rollback returns to the image that the tag meant then.
            Some(_) if restored.str("/digest").is_some() => restored.part("/digest"),
            Some((from, tag)) if !call.options.offline => {
                json!(from.resolve(tag)?.ok_or_else(|| from.lacks(tag).at("source"))?).into()
            }
            _ => Value::unknown(),
        };
        inputs.set("/digest", digest);
        Ok(inputs.into())
    }

    fn diff(&self, call: &Call, old: Option<State>, inputs: Value) -> Result<Difference> {
        let difference = schema::diff(&Json::Null, old.as_ref().map(|old| &old.inputs), &inputs);
        let is_rollback = !call.options.restore.json.is_null() && !call.options.offline;
        if is_rollback && difference.action != Action::Same && inputs.unknown.is_empty() {
            check_available(&inputs)?;
        }
        let outputs = Some(description::outputs(&inputs, inputs.str("/digest")));
        Ok(Difference { outputs, ..difference })
    }

    fn create(&self, call: &Call, inputs: Value) -> Result<Outcome> {
        let (to, digest) = (Repository::of(&inputs)?, inputs.str("/digest").unwrap_or_default());
        copy::image(&source(&inputs)?.0, &to, digest)?;
        if let Some(tag) = inputs.str("/tag") {
            to.tag(tag, digest)?;
        }
        // The id is that of an `Image` with the same digest, which therefore spares it.
        let (id, outputs) = (format!("{to}@{digest}"), description::outputs(&inputs, Some(digest)));
        Ok(Outcome::done(State::new(call, id, inputs, outputs)))
    }

    /// Creating it again goes on from what is there.
    fn find(&self, _: &Call, _: Value) -> Result<Finding> {
        Ok(Finding::Absent)
    }

    fn read(&self, _: &Call, mut state: State) -> Result<Reading> {
        let digest = state.outputs.str("/digest").ok_or_else(description::nothing_to_import)?;
        let repository = Repository::of(&state.inputs)?;
        if repository.resolve(digest)?.is_none() {
            return Ok(Reading::Missing);
        }
        if let Some(tag) = state.outputs.str("/tag") {
            state.inputs.json["tag"] = repository.observe(tag, digest, tag)?;
        }
        Ok(state.into())
    }

    fn update(&self, call: &Call, _: State, inputs: Value) -> Result<Outcome> {
        self.create(call, inputs)
    }

    fn delete(&self, _: &Call, _: State) -> Result<Outcome> {
        Ok(Outcome::deleted())
    }
}

/// Fails unless one of the two repositories still has the image.
fn check_available(inputs: &Value) -> Result<()> {
    let (to, digest) = (Repository::of(inputs)?, inputs.str("/digest").unwrap_or_default());
    if to.resolve_before_push(digest)?.is_some() || source(inputs)?.0.resolve(digest)?.is_some() {
        return Ok(());
    }
    Err(to
        .lacks(digest)
        .help("its source has lost it too: push it again, or roll back to another revision")
        .into())
}

fn source(inputs: &Value) -> Result<(Repository, &str)> {
    let parts = reference::split(inputs.str("/source").unwrap_or_default());
    Ok(parts.map_err(|problem| problem.at("source"))?)
}
