//! Declarations as the SDK's own [`Resource`](crate::Resource) and [`Lookup`](crate::Lookup).

use isoform_protocol::names::key;

use super::field::{Field, Flag};
use super::schema::{self, Side};
use super::{Api, Client, Job, Lookup, Resource, check, create, diff, read, write};
use crate::{
    Call, Checked, Difference, Finding, Json, Outcome, Reading, Result, State, Value, json,
};

/// A declaration together with its API, ready for a [`Catalog`](crate::Catalog).
pub struct Served<T: 'static> {
    api: &'static Api,
    declared: &'static T,
}

impl Api {
    /// Binds a [`Resource`] or [`Lookup`] to this API.
    pub const fn serve<T>(&'static self, declared: &'static T) -> Served<T> {
        Served { api: self, declared }
    }
}

impl crate::Resource for Served<Resource> {
    fn describe(&self) -> Json {
        let mut fields: Vec<_> = self.declared.fields().collect();
        let inputs = schema::of(&fields, Side::Inputs);
        fields.retain(|field| field.is_readable());
        fields.extend(self.declared.outputs);
        json!({
            key::DESCRIPTION: self.declared.description,
            key::TIMEOUT_SECONDS: self.declared.timeout_seconds,
            key::HOLDS_DATA: self.declared.holds_data,
            key::INPUTS: inputs,
            key::OUTPUTS: schema::of(&fields, Side::Outputs),
        })
    }

    fn check(&self, call: &Call, inputs: Value, old: Option<Value>) -> Result<Checked> {
        Ok(check::check(self.declared, &Client::new(self.api, call), call, inputs, old.is_none())?)
    }

    fn diff(&self, call: &Call, old: Option<State>, inputs: Value) -> Result<Difference> {
        Ok(diff::diff(self.declared, &Client::new(self.api, call), call, old.as_ref(), &inputs)?)
    }

    fn create(&self, call: &Call, inputs: Value) -> Result<Outcome> {
        Ok(create::create(Job::new(self.declared, &Client::new(self.api, call), call, inputs))?)
    }

    fn find(&self, call: &Call, inputs: Value) -> Result<Finding> {
        Ok(create::find(Job::new(self.declared, &Client::new(self.api, call), call, inputs))?)
    }

    fn update(&self, call: &Call, old: State, inputs: Value) -> Result<Outcome> {
        let client = Client::new(self.api, call);
        Ok(write::update(Job::resume(self.declared, &client, call, old)?, inputs)?)
    }

    fn delete(&self, call: &Call, old: State) -> Result<Outcome> {
        let client = Client::new(self.api, call);
        Ok(write::delete(Job::resume(self.declared, &client, call, old)?)?)
    }

    fn advance(&self, call: &Call, state: State, cursor: &str) -> Result<Outcome> {
        let client = Client::new(self.api, call);
        Ok(write::advance(Job::resume(self.declared, &client, call, state)?, cursor))
    }

    fn read(&self, call: &Call, state: State) -> Result<Reading> {
        let client = Client::new(self.api, call);
        Ok(read::one(Job::resume(self.declared, &client, call, state)?)?)
    }

    fn read_batch(&self, call: &Call, batch: Vec<State>) -> Result<Vec<Reading>> {
        let client = Client::new(self.api, call);
        let jobs = batch.into_iter().map(|state| Job::resume(self.declared, &client, call, state));
        Ok(read::batch(jobs.collect())?)
    }
}

impl crate::Lookup for Served<Lookup> {
    fn describe(&self) -> Json {
        json!({
            key::DESCRIPTION: self.declared.description,
            key::INPUTS: schema::of(self.declared.inputs, Side::Inputs),
            key::OUTPUTS: schema::of(self.declared.outputs, Side::Outputs),
        })
    }

    fn lookup(&self, call: &Call, inputs: Value) -> Result<Option<Value>> {
        let found = (self.declared.find)(&Client::new(self.api, call), &inputs.json)?;
        let outputs = |found: Json| {
            // A null kubeconfig would stand for none given; a missing one is an error to use.
            let withheld =
                |field: &&Field| field.is(Flag::Ephemeral) && found[field.name].is_null();
            let fields = self.declared.outputs.iter().filter(|field| !withheld(field));
            fields.map(|field| (field.name, field.project(&found[field.name]))).collect::<Json>()
        };
        Ok(found.map(outputs).map(Value::from))
    }
}
