//! Taking in what a provider returns, without trusting it.

use std::collections::HashMap;

use isoform_model::description::{Mark, TypeDescription};
use isoform_model::provider::{Call, Problem, Reading, Reply};
use isoform_model::record::{Object, Record};
use isoform_model::{Diagnostic, Value};

use super::secrets::conceal_drift;
use super::{ConfiguredProvider, Run};
use crate::diagnostics::{Fallible, Locator};
use crate::values::{Secrets, assume_no_drift_in_secrets};

impl Run {
    /// Checks an object that a provider returned for `record`, marks its secrets, and sets its
    /// ephemeral outputs aside.
    pub(crate) fn validate_reply(
        &self,
        provider: &ConfiguredProvider,
        record: &Record,
        mut object: Object,
    ) -> Reply<Object> {
        let known = &record.object;
        let described =
            provider.resource(&known.kind).map_err(|e| vec![Problem::new(e.message)])?;
        if object.id.is_empty() || object.members.iter().any(|member| member.id.is_empty()) {
            return Err(provider.breach("returned an object without an id"));
        }
        if object.values_mut().any(|value| value.has_unknown()) {
            return Err(provider.breach("returned an unknown value for an object that exists"));
        }
        object.kind = known.kind.clone();
        object.schema_version = described.schema_version;
        object.private = match object.private.as_str() {
            None | Some("") => Value::Null,
            Some(_) => object.private.clone().secret(),
        };
        self.secrets.conceal_changed(&mut object, known);
        conceal(&mut object, known, described);
        let members = object.members.iter().map(|member| &member.inputs);
        let shown = members.chain([&object.inputs, &object.outputs]);
        shown.for_each(|value| self.engine.scrubber.learn(value));

        let mut ephemerals = Vec::new();
        for pattern in described.outputs.marked(Mark::Ephemeral) {
            let paths = object.outputs.expand(pattern).into_iter();
            ephemerals.extend(paths.filter_map(|at| object.outputs.get(&at).map(|v| (at, v))));
            object.outputs.remove(pattern);
        }
        if !ephemerals.is_empty() {
            self.state.observed.lock().ephemerals.insert(record.key.clone(), ephemerals);
        }
        Ok(object)
    }

    /// The same for what a `read` found, whose drift may hold any secret of the state.
    pub(crate) fn validate_reading(
        &self,
        provider: &ConfiguredProvider,
        record: &Record,
        mut object: Object,
    ) -> Reply<Object> {
        conceal_drift(&self.engine.scrubber, &mut object, &record.object);
        let (known, mut object) = (&record.object, self.validate_reply(provider, record, object)?);
        if self.is_redacted {
            assume_no_drift_in_secrets(known, &mut object);
            // What it notes now about an object with stand-ins is that they differ from the secrets.
            if known.private.is_null() && known.inputs.has_redacted() {
                object.private = Value::Null;
            }
        }
        Ok(object)
    }

    /// Completes `draft` with the live object `id`, which no other record may own.
    pub(crate) async fn read_to_import(
        &self,
        provider: &ConfiguredProvider,
        call: &Call,
        mut draft: Record,
        id: &str,
        locator: &Locator,
    ) -> Fallible<Record> {
        let refuse = |message: String| locator.at("options.import", Diagnostic::error(message));
        let asked = [Object { id: id.into(), outputs: Value::Null, ..draft.object.clone() }];
        let readings = self.calls.work(provider.instance.read(call, &asked)).await;
        let object = match readings.map(|mut readings| readings.pop()) {
            Ok(Some(Reading::Found { object, .. })) => {
                self.validate_reply(provider, &draft, object)
            }
            Ok(Some(Reading::Missing)) => {
                let message = format!("there is no {} `{id}` to import", draft.resource_type());
                return Err(refuse(message).into());
            }
            Ok(Some(Reading::Failed(problems))) | Err(problems) => Err(problems),
            Ok(None) => Err(provider.breach("returned no reading")),
        };
        draft.object = object.map_err(|problems| locator.errors(problems))?;
        draft.metadata.imported = Some(id.into());
        draft.metadata.imported = draft.public_import_id();
        let owner = |id| self.state.other_owners(&draft, id).pop();
        let owned = draft.object.ids().find_map(|id| Some((id, owner(id)?)));
        if let Some((id, owner)) = owned {
            let error = refuse(format!("`{id}` is already managed as `{}`", owner.address));
            let help = format!("to rename it, use `options.movedFrom: {}`", owner.address);
            return Err(error.with_help(help).into());
        }
        Ok(draft)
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
    object.outputs.conceal_like(&known.outputs);

    let marked = known.members.iter().filter(|member| member.inputs.has_secret());
    let marked: HashMap<_, _> = marked.map(|m| (&m.id, &m.inputs)).collect();
    for member in &mut object.members {
        live.conceal_copies(&mut member.inputs);
        if let Some(before) = marked.get(&member.id) {
            member.inputs.conceal_like(before);
        }
    }
}
