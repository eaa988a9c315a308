//! What is to be done about one resource, and what its dependents see of that.

use std::collections::BTreeSet;
use std::sync::Arc;

use isoform_model::description::{Mark, TypeDescription};
use isoform_model::provider::{Action, CallOptions, Details, Difference};
use isoform_model::record::{Record, Status};
use isoform_model::{Address, Map, Path, Step, Value};

use crate::Operation;
use crate::run::{Blame, Run, Seeds, Session};
use crate::values::{Secrets, withheld_as_unknown};
use crate::walk::{Done, Flow, Renewal};

pub(crate) struct Decision {
    pub(crate) operation: Operation,
    pub(crate) withheld: bool,
    /// It rests on an unknown.
    pub(crate) uncertain: bool,
    pub(crate) session: Arc<Session>,
    /// Provider keys are compared within one scope.
    pub(crate) scope: Arc<str>,
    /// The record that it starts from. That of an import is not in the state yet.
    pub(crate) old: Option<Arc<Record>>,
    /// The record that it leads to, with checked inputs but no more of the object.
    pub(crate) draft: Record,
    /// The properties as evaluated.
    pub(crate) declared: Value,
    /// Against the old object; but its plan and outputs are those of the write.
    pub(crate) difference: Difference,
    /// Those of `check` and `diff` together.
    pub(crate) details: Details,
    pub(crate) reasons: Vec<String>,
    pub(crate) options: CallOptions,
    /// This run replaces what its target comes from.
    pub(crate) moving: bool,
    pub(crate) blame: Blame,
}

impl Operation {
    /// Whether approving `approved` covers this.
    pub(crate) fn is_within(self, approved: Self) -> bool {
        use Operation::{Create, DeleteThenCreate, Replace, Same, Update, Wait};
        self == approved
            || match self {
                Same => true,
                Wait => matches!(approved, Update | Replace | DeleteThenCreate),
                Update | Create => matches!(approved, Replace | DeleteThenCreate),
                Replace => approved == DeleteThenCreate,
                _ => false,
            }
    }

    pub(crate) fn replaces(self) -> bool {
        matches!(self, Self::Replace | Self::DeleteThenCreate)
    }

    /// Whether it makes a new object.
    pub(crate) fn creates(self) -> bool {
        self == Self::Create || self.replaces()
    }
}

impl Decision {
    /// What this run does.
    pub(crate) fn effective(&self) -> Operation {
        if self.withheld { Operation::Same } else { self.operation }
    }

    /// The old record, if its object exists.
    pub(crate) fn live(&self) -> Option<&Arc<Record>> {
        self.old.as_ref().filter(|old| old.status != Status::Gone)
    }

    /// The keys that this run makes for it if they are missing.
    pub(super) fn ensured(&self) -> &[String] {
        if self.effective() == Operation::Same { &[] } else { &self.details.ensures }
    }

    /// Turns a replacement into one that deletes first, and says whether it was not one yet.
    pub(super) fn fall_victim(&mut self, cause: &Address) -> bool {
        let Some(old) = self.old.as_ref().filter(|_| self.operation == Operation::Replace) else {
            return false;
        };
        (self.operation, self.draft.key) = (Operation::DeleteThenCreate, old.key.clone());
        self.reasons.push(format!("it is deleted first, as it stands in the way of `{cause}`"));
        true
    }

    /// A digest of all that the step would bring about.
    pub(crate) fn wanted(&self, seeds: &Seeds) -> String {
        let members = self.difference.members.iter().filter(|m| m.action != Action::Same);
        let members = members.map(|member| {
            let after = member.after.as_ref().map(Value::to_json_text);
            format!("{} {:?} {after:?}", member.id, member.action)
        });
        let own = format!("{:?} {}", self.draft.place, self.draft.resource_type());
        let parts: Vec<_> =
            [own, self.draft.metadata.fingerprint.clone()].into_iter().chain(members).collect();
        let inputs =
            self.draft.metadata.fingerprint.is_empty().then(|| self.declared.to_json_text());
        seeds.digest(parts.iter().chain(&inputs).map(String::as_str))
    }

    /// The record of the data that the step may lose. A create can overwrite some too.
    pub(crate) fn holder(&self) -> &Record {
        self.live().map_or(&self.draft, |old| old)
    }

    /// What dependents see of it in a plan.
    pub(crate) fn foreseen(&self, run: &Run) -> Done {
        let fingerprint = Some(self.draft.metadata.fingerprint.clone()).filter(|f| !f.is_empty());
        let untouched = self.operation == Operation::Same
            || (self.operation == Operation::Import && self.difference.action == Action::Same);
        if let Some(old) = self.live().filter(|_| untouched) {
            let mut done = Done { fingerprint, ..Done::record(run, old) };
            if let Ok(described) = self.session.resource(&old.object.kind) {
                withheld_as_unknown(&mut done.value, &described.outputs);
            }
            return done;
        }
        let (value, steady) = self.outputs(run);
        let renewal = match self.operation {
            Operation::Create if self.old.is_none() => Renewal::Created,
            operation if operation.creates() => Renewal::Replaced,
            _ => Renewal::None,
        };

        let keys = BTreeSet::from([self.draft.key.clone()]);
        let flow = Flow { keys, changing: true, renewal, ..Flow::default() };
        Done { value, steady, flow, fingerprint, ..Done::default() }
    }

    /// The outputs that are known, and their steady view.
    fn outputs(&self, run: &Run) -> (Value, Option<Value>) {
        let kept = self.live().filter(|_| !self.operation.creates());
        let Ok(described) = self.session.resource(&self.draft.object.kind) else {
            return (Value::Unknown, None);
        };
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
        let stable = |now: &Value, outputs: &mut Value, mark| carry(now, outputs, described, mark);
        stable(&old.object.outputs, &mut outputs, Mark::Stable);
        let steady = outputs.clone();
        stable(&run.outputs(old), &mut outputs, Mark::Ephemeral);
        let differs = steady != outputs;
        (outputs, differs.then_some(steady))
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
