//! What only the plan of a rollback has to say: what is used again, which secrets go back, and
//! what cannot be undone.

use std::collections::HashSet;

use isoform_model::record::{Key, Record, Status};
use isoform_model::{Diagnostic, Path, Value};

use super::realign::Realigned;
use crate::planning::Decision;
use crate::planning::goals::Draft;
use crate::run::Run;
use crate::values::{FieldChange, changes};
use crate::{Operation, Step};

pub(super) fn review(run: &Run, realigned: &Realigned, draft: &mut Draft) {
    let Some(revision) = &run.revision else { return };
    let (number, decisions) = (revision.number, &draft.schedule.decisions);
    let created = decisions.taken().filter(|it| it.operation.creates());
    let created: HashSet<&Key> = created.map(|it| &it.draft.key).collect();
    for step in draft.steps.iter_mut().filter(|step| step.is_change() && !step.withheld) {
        let displaced = realigned.displaced.get(&step.address);
        let Some(decision) = decisions.get(&step.address).filter(|_| step.planned.is_some()) else {
            if displaced.is_some_and(|it| step.id == Some(it.object.id.to_string())) {
                step.reasons[..1].fill(format!("the object of revision {number} takes its place"));
            }
            continue;
        };
        let Some(earlier) = revision.records.get(&step.address) else { continue };
        let present = displaced.filter(|it| it.status != Status::Gone);
        if let Some(present) = present.filter(|_| step.operation == Operation::Update) {
            step.changes =
                changes(Some(&present.object.inputs), Some(&decision.draft.object.inputs));
        }
        let present = present.or(decision.live()).map(|record| &**record);
        let warnings = [
            secrets(step, present, earlier)
                .map(|names| format!("these secrets go back to their values of revision {number}: {names}")),
            is_emptied(decision).then(|| {
                format!("it is made anew, without the data that it held at revision {number}")
            }),
            (earlier.metadata.follows_lookup
                && decision.draft.dependencies.iter().any(|key| created.contains(key)))
            .then(|| format!("what it follows is made anew, but its lookups keep their results of revision {number}")),
        ];
        let warnings = warnings.into_iter().flatten().map(Diagnostic::warning);
        draft.diagnostics.extend(warnings.map(|warning| warning.about(&step.address)));
    }
}

fn is_emptied(decision: &Decision) -> bool {
    let described = decision.provider.resource(&decision.draft.object.kind);
    decision.operation.creates() && !decision.uncertain && described.is_ok_and(|it| it.holds_data)
}

/// The secrets that the step writes; failing that, as for a password, those that it generates.
fn secrets(step: &Step, present: Option<&Record>, earlier: &Record) -> Option<String> {
    let mut names = secret_fields(&step.changes, "");
    let members = earlier.as_declared().members;
    for member in step.members.iter().filter(|it| members.iter().any(|own| own.name == it.name)) {
        names.extend(secret_fields(&member.changes, &format!(" of {}", member.name)));
    }
    if names.is_empty() && members.is_empty() && step.operation != Operation::Wait {
        let outputs = present.map(|record| &record.object.outputs);
        names = secret_fields(&changes(outputs, Some(&earlier.object.outputs)), "");
    }
    (!names.is_empty()).then(|| names.join(", "))
}

fn secret_fields(changes: &[FieldChange], owner: &str) -> Vec<String> {
    let paths = changes.iter().flat_map(|FieldChange { path, after, .. }| {
        let inner = after.iter().flat_map(Value::secret_paths);
        inner.map(|inner| Path([&path.0[..], &inner.0].concat()))
    });
    paths.map(|path| format!("`{path}`{owner}")).collect()
}
