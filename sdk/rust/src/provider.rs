//! The whole interface, for providers that do their own dispatch.

use crate::{
    Call, Checked, Difference, Error, Finding, Json, Options, Outcome, Reading, Result, State,
    Value,
};

/// The account that a configuration leads to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target {
    /// Equal for any two configurations that reach the same objects.
    pub identity: String,
    /// Handed to later calls, as [`Call::context`].
    pub context: String,
}

/// A provider. Every call runs in a fresh instance: nothing survives but what is returned.
///
/// An error from a write says that it changed nothing, unless it is
/// [indeterminate](Error::indeterminate). [`Outcome::failed`] records a write that half worked.
pub trait Provider {
    /// Name, version, schemas and the grants asked for.
    fn describe() -> Json;

    /// Checks the configuration and identifies what it leads to.
    fn configure(_config: Value, _options: &Options) -> Result<Target> {
        Ok(Target::default())
    }

    /// Validates inputs, fills in defaults and chooses names. `old` keeps earlier choices.
    fn check(call: &Call, inputs: Value, old: Option<Value>) -> Result<Checked>;

    /// Says what it takes to get from `old` to the checked `inputs`.
    fn diff(call: &Call, old: Option<State>, inputs: Value) -> Result<Difference>;

    /// Makes the object, returning as soon as its id is known.
    fn create(call: &Call, inputs: Value) -> Result<Outcome>;

    /// Changes the object. It must finish earlier work and be safe to repeat.
    fn update(call: &Call, old: State, inputs: Value) -> Result<Outcome>;

    /// Removes the object. One that is already gone counts as deleted.
    fn delete(call: &Call, old: State) -> Result<Outcome>;

    /// Carries a pending write on. With an empty cursor it only waits for readiness.
    fn advance(call: &Call, state: State, cursor: &str) -> Result<Outcome>;

    /// Reads resources of one kind, giving one reading for each, in order.
    fn read(call: &Call, batch: Vec<State>) -> Result<Vec<Reading>>;

    /// Did the create that carried this call's token happen?
    fn find(call: &Call, inputs: Value) -> Result<Finding>;

    /// Brings a stored state to the current schema version.
    fn upgrade(_call: &Call, old: State) -> Result<State> {
        Ok(old)
    }

    /// Data sources, offline rendering and discovery: see [`Options::purpose`].
    fn lookup(call: &Call, _inputs: Value) -> Result<Value> {
        Err(Error::new(format!("`{}` cannot be looked up or rendered", call.kind)))
    }
}

impl Target {
    /// A target whose context is the configuration, as JSON.
    pub fn new(identity: &str, config: &Value) -> Self {
        Self { identity: identity.into(), context: isoform_protocol::json::encode(&config.json) }
    }
}
