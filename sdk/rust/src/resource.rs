//! Providers as a list of types, with defaults for all but create, read, update and delete.

use isoform_protocol::names::key;

use crate::{
    Call, Checked, Difference, Error, Finding, Json, Options, Outcome, Provider, Purpose, Reading,
    Result, State, Target, Value, schema,
};

/// One type of resource. [`Provider`] states the rules of each call.
pub trait Resource {
    /// `description`, the JSON Schemas `inputs` and `outputs`, and optionally `schemaVersion`,
    /// `timeoutSeconds`, `holdsData` and `restores`.
    fn describe(&self) -> Json;

    /// Makes the object.
    fn create(&self, call: &Call, inputs: Value) -> Result<Outcome>;

    /// Reads the object, folding drift into the inputs. For an import the inputs may be null.
    fn read(&self, call: &Call, state: State) -> Result<Reading>;

    /// Changes the object.
    fn update(&self, call: &Call, old: State, inputs: Value) -> Result<Outcome>;

    /// Removes the object.
    fn delete(&self, call: &Call, old: State) -> Result<Outcome>;

    /// Fills in the schema's defaults.
    fn check(&self, _call: &Call, inputs: Value, _old: Option<Value>) -> Result<Checked> {
        Ok(schema::with_defaults(&self.describe()[key::INPUTS], inputs).into())
    }

    /// Compares the inputs; a change under `x-replace` replaces the resource.
    fn diff(&self, _call: &Call, old: Option<State>, inputs: Value) -> Result<Difference> {
        Ok(schema::diff(
            &self.describe()[key::INPUTS],
            old.as_ref().map(|old| &old.inputs),
            &inputs,
        ))
    }

    /// Carries a pending write on. Needed by a type that returns one, or reports trouble.
    fn advance(&self, call: &Call, _state: State, _cursor: &str) -> Result<Outcome> {
        Err(Error::new(format!("the provider has no way to wait for a `{}`", call.kind)))
    }

    /// Reads many objects, one by one unless the type knows better.
    fn read_batch(&self, call: &Call, batch: Vec<State>) -> Result<Vec<Reading>> {
        let read = |state| self.read(call, state).unwrap_or_else(Reading::Failed);
        Ok(batch.into_iter().map(read).collect())
    }

    /// Did the create that carried this call's token happen? By default the user must say.
    fn find(&self, call: &Call, _inputs: Value) -> Result<Finding> {
        Ok(Finding::cannot_search(call))
    }

    /// Brings a state of an earlier `schemaVersion` to the current one.
    fn upgrade(&self, _call: &Call, old: State) -> Result<State> {
        Ok(old)
    }
}

/// One data source.
pub trait Lookup {
    /// `description` and the JSON Schemas `inputs` and `outputs`.
    fn describe(&self) -> Json;

    /// The outputs, or none if nothing matches.
    fn lookup(&self, call: &Call, inputs: Value) -> Result<Option<Value>>;
}

/// A provider made of [`Resource`]s and [`Lookup`]s.
pub trait Catalog {
    /// The resource types, by kind.
    const RESOURCES: &[(&str, &dyn Resource)];
    /// The data sources, by kind.
    const LOOKUPS: &[(&str, &dyn Lookup)] = &[];

    /// `name`, `version`, `description`, the JSON Schema `config`, and `grants`.
    fn manifest() -> Json;

    /// Checks the configuration and identifies what it leads to. By default there is nothing to
    /// tell apart, and the context is the configuration as JSON.
    fn target(config: Value, _options: &Options) -> Result<Target> {
        Ok(Target::new("", &config))
    }
}

fn named<'a, T: ?Sized>(types: &[(&str, &'a T)], call: &Call) -> Result<&'a T> {
    let found = types.iter().find(|(kind, _)| *kind == call.kind).map(|(_, found)| *found);
    found.ok_or_else(|| Error::new(format!("the provider has no type `{}`", call.kind)))
}

fn version(resource: &dyn Resource) -> u32 {
    resource.describe()[key::SCHEMA_VERSION].as_u64().unwrap_or_default() as u32
}

fn write<C: Catalog>(
    call: &Call,
    write: impl FnOnce(&dyn Resource) -> Result<Outcome>,
) -> Result<Outcome> {
    let resource = named(C::RESOURCES, call)?;
    let mut outcome = write(resource)?;
    if let Some(state) = &mut outcome.state {
        state.schema_version = version(resource);
    }
    Ok(outcome)
}

impl<C: Catalog> Provider for C {
    fn describe() -> Json {
        let mut description = C::manifest();
        for (kind, resource) in C::RESOURCES {
            description[key::RESOURCES][*kind] = resource.describe();
        }
        for (kind, lookup) in C::LOOKUPS {
            description[key::LOOKUPS][*kind] = lookup.describe();
        }
        description
    }

    fn configure(config: Value, options: &Options) -> Result<Target> {
        C::target(schema::with_defaults(&C::manifest()[key::CONFIG], config), options)
    }

    fn check(call: &Call, inputs: Value, old: Option<Value>) -> Result<Checked> {
        named(C::RESOURCES, call)?.check(call, inputs, old)
    }

    fn diff(call: &Call, old: Option<State>, inputs: Value) -> Result<Difference> {
        named(C::RESOURCES, call)?.diff(call, old, inputs)
    }

    fn create(call: &Call, inputs: Value) -> Result<Outcome> {
        write::<C>(call, |resource| resource.create(call, inputs))
    }

    fn update(call: &Call, old: State, inputs: Value) -> Result<Outcome> {
        write::<C>(call, |resource| resource.update(call, old, inputs))
    }

    fn delete(call: &Call, old: State) -> Result<Outcome> {
        write::<C>(call, |resource| resource.delete(call, old))
    }

    fn advance(call: &Call, state: State, cursor: &str) -> Result<Outcome> {
        write::<C>(call, |resource| resource.advance(call, state, cursor))
    }

    fn read(call: &Call, batch: Vec<State>) -> Result<Vec<Reading>> {
        let resource = named(C::RESOURCES, call)?;
        let (mut readings, version) = (resource.read_batch(call, batch)?, version(resource));
        for reading in &mut readings {
            if let Reading::Found { state, .. } = reading {
                state.schema_version = version;
            }
        }
        Ok(readings)
    }

    fn find(call: &Call, inputs: Value) -> Result<Finding> {
        let resource = named(C::RESOURCES, call)?;
        let mut finding = resource.find(call, inputs)?;
        if let Finding::Found(state) = &mut finding {
            state.schema_version = version(resource);
        }
        Ok(finding)
    }

    fn upgrade(call: &Call, old: State) -> Result<State> {
        let resource = named(C::RESOURCES, call)?;
        Ok(State { schema_version: version(resource), ..resource.upgrade(call, old)? })
    }

    fn lookup(call: &Call, inputs: Value) -> Result<Value> {
        if call.options.purpose != Purpose::Data {
            return Err(Error::new(format!("a `{}` has no manifests to render", call.kind)));
        }
        let lookup = named(C::LOOKUPS, call)?;
        let inputs = schema::with_defaults(&lookup.describe()[key::INPUTS], inputs);
        Ok(lookup.lookup(call, inputs)?.unwrap_or_default())
    }
}
