//! Taking in what a provider returns, without trusting it.

use isoform_model::description::{Mark, TypeDescription};
use isoform_model::provider::Problem;
use isoform_model::record::{Object, Record};
use isoform_model::{Path, Value};

use super::{Run, Session};
use crate::values::Secrets;

/// The outputs of one record that are never stored.
pub(crate) type Ephemerals = Vec<(Path, Value)>;

impl Run {
    /// Checks an object that a provider returned for `record`, marks its secrets, and sets its
    /// ephemeral outputs aside.
    pub(crate) fn vet(
        &self,
        session: &Session,
        record: &Record,
        mut object: Object,
    ) -> Result<Object, Problem> {
        let known = &record.object;
        let described = session.resource(&known.kind).map_err(|e| Problem::new(e.message))?;
        if object.id.is_empty() || object.members.iter().any(|member| member.id.is_empty()) {
            return Err(session.breach("returned an object without an id"));
        }
        if object.values_mut().any(|value| value.has_unknown()) {
            return Err(session.breach("returned an unknown value for an object that exists"));
        }
        object.kind = known.kind.clone();
        object.schema_version = described.schema_version;
        object.private = match object.private.as_str() {
            None | Some("") => Value::Null,
            Some(_) => object.private.clone().secret(),
        };
        self.conceal_news(&mut object, known);
        conceal(&mut object, known, described);
        let members = object.members.iter().map(|member| &member.inputs);
        let shown = members.chain([&object.inputs, &object.outputs]);
        shown.for_each(|value| self.engine.scrubber.learn(value));

        let mut ephemerals = Ephemerals::new();
        for pattern in described.outputs.marked(Mark::Ephemeral) {
            let paths = object.outputs.expand(pattern).into_iter();
            ephemerals.extend(paths.filter_map(|at| object.outputs.get(&at).map(|v| (at, v))));
            object.outputs.remove(pattern);
        }
        if !ephemerals.is_empty() {
            self.learned.lock().ephemerals.insert(record.key.clone(), ephemerals);
        }
        Ok(object)
    }

    /// What expressions see of a record.
    pub(crate) fn outputs(&self, record: &Record) -> Value {
        self.with_ephemerals(record, Value::clone).unwrap_or_else(|| record.object.outputs.clone())
    }

    /// Its outputs with what `show` makes of each ephemeral one; none if it has none.
    pub(crate) fn with_ephemerals(
        &self,
        record: &Record,
        show: fn(&Value) -> Value,
    ) -> Option<Value> {
        let learned = self.learned.lock();
        let ephemerals = learned.ephemerals.get(&record.key)?;
        let mut outputs = record.object.outputs.clone();
        ephemerals.iter().for_each(|(path, value)| outputs.set(path, show(value)));
        Some(outputs)
    }
}

/// Marks in `object` all that the schemas, or its `known` former self, have as secret.
fn conceal(object: &mut Object, known: &Object, described: &TypeDescription) {
    let declared = Secrets::of(&known.inputs);
    declared.conceal(&mut object.inputs);
    described.inputs.conceal(&mut object.inputs);
    // Drift may have put another value in a secret's place, and that one has copies too.
    let live = Secrets::of(&object.inputs);
    live.conceal(&mut object.outputs);
    declared.conceal_copies(&mut object.outputs);
    declared.conceal_id(&mut object.id);
    described.outputs.conceal(&mut object.outputs);
    known.outputs.secret_paths().iter().for_each(|path| object.outputs.conceal(path));

    let marked = known.members.iter().filter(|member| member.inputs.has_secret());
    let marked: std::collections::HashMap<_, _> = marked.map(|m| (&m.id, &m.inputs)).collect();
    for member in &mut object.members {
        live.conceal_copies(&mut member.inputs);
        if let Some(before) = marked.get(&member.id) {
            before.secret_paths().iter().for_each(|path| member.inputs.conceal(path));
        }
    }
}
