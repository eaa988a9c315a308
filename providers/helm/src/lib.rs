//! The Helm provider: `Release`, with no helm binary.
//!
//! `check` digests what is local, `diff` fetches and renders the chart, and the writes carry out
//! the list of steps that follows from that render.

mod access;
mod cluster;
mod comparison;
mod credentials;
mod diff;
mod digest;
mod draft;
mod history;
mod hooks;
mod inputs;
mod inspection;
mod objects;
mod prerequisites;
mod private;
mod read;
mod record;
mod release;
mod render;
mod rollback;
mod runner;
mod secrets;
mod source;
mod steps;
mod write;

use isoform_kube::{Inspector, provider};
use isoform_sdk::{
    Call, Checked, Difference, Error, Finding, Json, Outcome, Provider, Purpose, Reading, Result,
    State, Value,
};

struct Helm;

isoform_sdk::export!(Helm);

impl Provider for Helm {
    fn describe() -> Json {
        provider::describe(include_str!("description.json"), env!("CARGO_PKG_VERSION"))
    }

    fn check(call: &Call, inputs: Value, old: Option<Value>) -> Result<Checked> {
        inputs::check(call, inputs, old.unwrap_or_default())
    }

    fn diff(call: &Call, old: Option<State>, inputs: Value) -> Result<Difference> {
        if call.options.deleting {
            return write::plan_delete(call, old.unwrap_or_default());
        }
        diff::diff(call, old, &inputs)
    }

    fn create(call: &Call, inputs: Value) -> Result<Outcome> {
        write::deploy(call, None, inputs)
    }

    fn update(call: &Call, old: State, inputs: Value) -> Result<Outcome> {
        write::deploy(call, Some(old), inputs)
    }

    fn delete(call: &Call, old: State) -> Result<Outcome> {
        write::delete(call, old)
    }

    fn advance(call: &Call, state: State, cursor: &str) -> Result<Outcome> {
        runner::advance(call, state, cursor)
    }

    fn read(call: &Call, batch: Vec<State>) -> Result<Vec<Reading>> {
        let inspector = &mut Inspector::default();
        let read = |state| read::read(call, inspector, state).unwrap_or_else(Reading::Failed);
        Ok(batch.into_iter().map(read).collect())
    }

    fn find(call: &Call, inputs: Value) -> Result<Finding> {
        read::find(call, inputs)
    }

    fn lookup(call: &Call, inputs: Value) -> Result<Value> {
        match call.options.purpose {
            Purpose::Render if call.options.stand_ins => render::objects(call, inputs),
            Purpose::Render => draft::template(call, &inputs),
            _ => Err(Error::new("a release cannot be looked up")),
        }
    }
}
