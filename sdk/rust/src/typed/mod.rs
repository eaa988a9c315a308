//! Resources whose configuration, inputs and outputs are structs.
//!
//! Declare the structs with [`data!`](crate::data) and implement [`Typed`], which makes a
//! [`Resource`]. A type that waits for readiness or has members implements that directly.

mod data;

pub use data::{Credential, Data, Fields};

use isoform_protocol::names::key;

use crate::{Call, Finding, Json, Outcome, Reading, Resource, Result, State, Value};

/// An object as it is now.
#[derive(Clone, Debug, PartialEq)]
pub struct Object<Inputs, Outputs> {
    /// What finds the object again.
    pub id: String,
    /// The live values, so that a change made elsewhere shows as drift. An input that the service
    /// does not return is `None`, and keeps its declared value.
    pub inputs: Inputs,
    /// What expressions can read.
    pub outputs: Outputs,
}

/// The [`Object`] of a resource type.
pub type Live<T> = Object<<T as Typed>::Inputs, <T as Typed>::Outputs>;

/// One type of resource, whose writes are complete when they return.
pub trait Typed {
    /// What the type is, for users.
    const DESCRIPTION: &str;
    /// Deleting or replacing one loses data, so the user must ask for that by name.
    const HOLDS_DATA: bool = false;
    /// In a rollback it goes by [`State::to_restore`]: it reads no file and runs nothing again.
    const RESTORES: bool = false;
    /// Read from the call's context, which is the provider's configuration by default.
    type Config: Data;
    /// What users declare.
    type Inputs: Data;
    /// What users can refer to.
    type Outputs: Data;

    /// Makes the object. Put `call.options.token` on it, so that [`Typed::find`] can tell.
    fn create(call: &Call, config: &Self::Config, inputs: Self::Inputs) -> Result<Live<Self>>;

    /// The live object, or none if the service says that there is none.
    fn read(call: &Call, config: &Self::Config, id: &str) -> Result<Option<Live<Self>>>;

    /// Changes the object. It must be safe to repeat.
    fn update(
        call: &Call,
        config: &Self::Config,
        id: &str,
        inputs: Self::Inputs,
    ) -> Result<Live<Self>>;

    /// Removes the object. One that is already gone counts as deleted.
    fn delete(call: &Call, config: &Self::Config, id: &str) -> Result<()>;

    /// The object that bears the call's token. By default the user must settle a lost create.
    fn find(call: &Call, _config: &Self::Config, _inputs: Self::Inputs) -> Result<Finding> {
        Ok(Finding::cannot_search(call))
    }
}

impl<Inputs: Data, Outputs: Data> Object<Inputs, Outputs> {
    /// What the engine keeps of it.
    pub fn state(self, call: &Call) -> State {
        State::new(call, self.id, self.inputs.to_json(), self.outputs.to_json())
    }
}

fn config<T: Data>(call: &Call) -> Result<T> {
    T::from_json(&isoform_protocol::json::parse(&call.context).unwrap_or_default())
}

impl<T: Typed> Resource for T {
    fn describe(&self) -> Json {
        let fields = Fields::default().write(key::DESCRIPTION, &T::DESCRIPTION.to_owned());
        fields
            .write(key::HOLDS_DATA, &T::HOLDS_DATA)
            .write(key::RESTORES, &T::RESTORES)
            .write(key::FOLDS_DRIFT, &false)
            .write(key::INPUTS, &T::Inputs::schema())
            .write(key::OUTPUTS, &T::Outputs::schema())
            .object()
    }

    fn create(&self, call: &Call, inputs: Value) -> Result<Outcome> {
        let made = T::create(call, &config(call)?, Data::from_json(&inputs.json)?)?;
        Ok(Outcome::done(made.state(call)))
    }

    fn read(&self, call: &Call, state: State) -> Result<Reading> {
        Ok(T::read(call, &config(call)?, &state.id)?.map(|live| live.state(call)).into())
    }

    fn update(&self, call: &Call, old: State, inputs: Value) -> Result<Outcome> {
        let changed = T::update(call, &config(call)?, &old.id, Data::from_json(&inputs.json)?)?;
        Ok(Outcome::done(changed.state(call)))
    }

    fn delete(&self, call: &Call, old: State) -> Result<Outcome> {
        T::delete(call, &config(call)?, &old.id).map(|()| Outcome::deleted())
    }

    fn find(&self, call: &Call, inputs: Value) -> Result<Finding> {
        T::find(call, &config(call)?, Data::from_json(&inputs.json)?)
    }
}
