//! What is to be done about one resource, and what its dependents see of that.

use std::sync::Arc;

use isoform_model::description::{Mark, TypeDescription};
use isoform_model::provider::{Action, CallOptions, Details, Difference};
use isoform_model::record::{Record, Status};
use isoform_model::{Diagnostic, Map, Path, Step, Value};

use crate::diagnostics::Locator;
use crate::run::ConfiguredProvider;
use crate::state::WorkingState;
use crate::values::{Secrets, withheld_as_unknown};
use crate::walk::{NodeResult, Novelty, Upstream};
use crate::{Operation, Planned};

/// A [`Step`](crate::Step) with the provider's replies, which are what it takes to carry it out.
pub(crate) struct Decision {
    pub(crate) operation: Operation,
    pub(crate) withheld: bool,
    /// It rests on an unknown.
    pub(crate) uncertain: bool,
    /// What seems known of its outputs may turn out otherwise.
    pub(super) tentative: bool,
    pub(crate) planned: Planned,
    pub(crate) provider: Arc<ConfiguredProvider>,
    /// Providers' keys are compared within one scope.
    pub(crate) scope: Arc<str>,
    /// The record that it starts from. That of an import is not in the state yet.
    pub(crate) old: Option<Arc<Record>>,
    /// The record that it leads to, with checked inputs but no more of the object.
    pub(crate) draft: Record,
    /// The properties as evaluated.
    pub(crate) properties: Value,
    /// Against the old object; but its plan and outputs are those of the write, and its details
    /// those of `check` and `diff` together.
    pub(crate) difference: Difference,
    pub(crate) reasons: Vec<String>,
    pub(crate) options: CallOptions,
    pub(crate) locator: Locator,
}

impl Decision {
    /// What this run does.
    pub(crate) fn effective(&self) -> Operation {
        if self.withheld { Operation::Same } else { self.operation }
    }

    pub(crate) fn details(&self) -> &Details {
        &self.difference.details
    }

    /// The old record, if its object exists.
    pub(crate) fn live(&self) -> Option<&Arc<Record>> {
        self.old.as_ref().filter(|old| old.status != Status::Gone)
    }

    /// The old record, if it is in the state.
    pub(crate) fn stored(&self) -> Option<&Arc<Record>> {
        self.old.as_ref().filter(|_| self.operation != Operation::Import)
    }

    /// The old record, if this run deletes its object before it makes the successor.
    pub(crate) fn deleted_first(&self) -> Option<&Arc<Record>> {
        self.live().filter(|_| self.effective() == Operation::DeleteThenCreate)
    }

    /// The record of the data that the step may lose. A create can overwrite some too.
    pub(crate) fn affected(&self) -> &Record {
        self.live().map_or(&self.draft, |old| old)
    }

    /// The keys that this run makes for it if they are missing.
    pub(super) fn ensured(&self) -> &[String] {
        if self.effective() == Operation::Same { &[] } else { &self.details().ensures }
    }

    /// An error about the part of its declaration at `part`.
    pub(crate) fn error(
        &self,
        part: &str,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Diagnostic {
        self.locator.at(part, Diagnostic::error(message).with_help(help))
    }

    /// What dependents see of it in a plan.
    pub(super) fn result(&self, state: &WorkingState) -> NodeResult {
        let fingerprint = Some(self.draft.metadata.fingerprint.clone()).filter(|f| !f.is_empty());
        let Ok(described) = self.provider.resource(&self.draft.object.kind) else {
            return NodeResult::unknown(Upstream::default());
        };
        let untouched = self.operation == Operation::Same
            || (self.operation == Operation::Import && self.difference.action == Action::Same);
        if let Some(old) = self.live().filter(|_| untouched) {
            let mut result = NodeResult { fingerprint, ..NodeResult::of_record(state, old) };
            withheld_as_unknown(&mut result.value, &described.outputs);
            return result;
        }
        let (value, persistent) = self.outputs(state, described);
        let novelty = match self.operation {
            Operation::Create if self.old.is_none() => Novelty::Created,
            operation if operation.creates() => Novelty::Replaced,
            _ => Novelty::Existing,
        };
        let (keys, tentative) = ([self.draft.key.clone()].into(), self.tentative);
        let upstream = Upstream { keys, changing: true, tentative, novelty, ..Upstream::default() };
        NodeResult { value, persistent, upstream, fingerprint, ..NodeResult::default() }
    }

    /// The outputs that are known, and the same without ephemeral ones if that differs.
    fn outputs(&self, state: &WorkingState, described: &TypeDescription) -> (Value, Option<Value>) {
        let kept = self.live().filter(|_| !self.operation.creates());
        let mut outputs = match (&self.difference.outputs, kept) {
            (Some(outputs), _) => outputs.clone(),
            (None, Some(old)) => unchanged(old, &self.draft.object.inputs),
            (None, None) => Map::default().opened().into(),
        };
        if let Value::Map(known) = &mut outputs {
            *known = known.clone().excluding(described.input_only());
        }
        Secrets::of(&self.draft.object.inputs).conceal(&mut outputs);
        described.outputs.conceal(&mut outputs);
        let Some(old) = kept else { return (outputs, None) };
        carry(&old.object.outputs, &mut outputs, described, Mark::Stable);
        let persistent = outputs.clone();
        carry(&state.outputs(old), &mut outputs, described, Mark::Ephemeral);
        let differs = persistent != outputs;
        (outputs, differs.then_some(persistent))
    }
}

/// The old outputs that an update has no reason to change: the id, and those named like an input
/// that stays as it is.
fn unchanged(old: &Record, inputs: &Value) -> Value {
    let outputs = old.object.outputs.as_map().into_iter().flat_map(Map::iter);
    let kept =
        outputs.filter(|(key, value)| match (old.object.inputs.field(key), inputs.field(key)) {
            (Some(before), Some(after)) => before.same_data(after),
            _ => *key == "id" && value.to_json_text().trim_matches('"') == old.object.id.as_str(),
        });
    let inherit = |key: &str| old.object.outputs.get(&Path(vec![Step::Key(key.into())]));
    kept.filter_map(|(key, _)| Some((key, inherit(key)?))).collect::<Map>().opened().into()
}

fn carry(from: &Value, to: &mut Value, described: &TypeDescription, mark: Mark) {
    for path in described.outputs.marked(mark).flat_map(|pattern| from.expand(pattern)) {
        // A map that is made on the way has other keys still to come.
        for depth in 0..path.0.len() {
            let parent = Path(path.0[..depth].to_vec());
            if to.get(&parent).is_none_or(|part| part.is_unknown()) {
                to.set(&parent, Map::default().opened().into());
            }
        }
        to.set(&path, from.get(&path).unwrap_or_default());
    }
}
