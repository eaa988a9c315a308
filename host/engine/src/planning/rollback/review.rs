//! What only the plan of a rollback has to say: what is used again, which secrets go back, and
//! what cannot be undone.

use std::collections::HashSet;

use isoform_model::record::{Key, Record, Status};
use isoform_model::{Address, Diagnostic, Path, Value};

use super::realign::Realigned;
use crate::planning::Decision;
use crate::planning::goals::Draft;
use crate::run::Revision;
use crate::values::{FieldChange, changes};
use crate::{Operation, Step};

pub(super) struct Review<'a> {
    pub(super) revision: &'a Revision,
    pub(super) realigned: &'a Realigned,
    /// See [`Restored::fixed`](super::program::Restored::fixed).
    pub(super) fixed: &'a HashSet<Address>,
}

impl Review<'_> {
    pub(super) fn annotate(&self, draft: &mut Draft) {
        draft.schedule.losses.refusals.iter_mut().for_each(|it| self.suggest_no_delete(it));
        let (number, decisions) = (self.revision.number, &draft.schedule.decisions);
        let created = decisions.taken().filter(|it| it.operation.creates());
        let created: HashSet<&Key> = created.map(|it| &it.draft.key).collect();
        for step in draft.steps.iter_mut().filter(|step| !step.withheld) {
            let displaced = self.realigned.displaced.get(&step.address).map(|record| &**record);
            let displaced = displaced.filter(|record| record.status != Status::Gone);
            match decisions.get(&step.address).filter(|_| step.planned.is_some()) {
                Some(decision) => {
                    if let Some(present) = displaced.filter(|_| step.operation == Operation::Update)
                    {
                        step.changes = changes(
                            Some(&present.object.inputs),
                            Some(&decision.draft.object.inputs),
                        );
                    }
                    let present = displaced.or(decision.live().map(|record| &**record));
                    let found = self.diagnostics(step, decision, present, &created);
                    draft.diagnostics.extend(found.map(|it| it.about(&step.address)));
                }
                None if step.operation == Operation::Delete
                    && displaced.is_some_and(|it| step.id == Some(it.object.id.to_string())) =>
                {
                    let reason = format!("the object of revision {number} takes its place");
                    step.reasons.splice(..step.reasons.len().min(1), [reason]);
                }
                None => {}
            }
        }
    }

    /// The usual advice is to edit the stack file, which a rollback does not read.
    fn suggest_no_delete(&self, refusal: &mut Diagnostic) {
        let is_new = |address: &&Address| !self.revision.records.contains_key(*address);
        if let Some(address) = refusal.address.as_ref().filter(is_new) {
            refusal.help = Some(format!(
                "if that is meant, pass `--allow-data-loss '{address}'`\n\
                 to roll back the rest and leave it in place, pass `--no-delete`"
            ));
        }
    }

    fn diagnostics(
        &self,
        step: &Step,
        decision: &Decision,
        present: Option<&Record>,
        created: &HashSet<&Key>,
    ) -> impl Iterator<Item = Diagnostic> + use<> {
        let (number, earlier) = (self.revision.number, self.revision.records.get(&step.address));
        let names = earlier
            .filter(|_| step.operation != Operation::Same)
            .and_then(|it| secrets(step, present, it));
        let follows_new = decision.draft.dependencies.iter().any(|key| created.contains(key));
        let warnings = [
            names.map(|names| format!("these secrets go back to their values of revision {number}: {names}")),
            is_emptied(decision).then(|| format!("it is made anew, without the data that it held at revision {number}")),
            (follows_new && self.fixed.contains(&step.address)).then(|| {
                format!(
                    "what it follows is made anew, but some of its values stay as at revision {number}\n\
                     they come from a lookup, or cannot be computed without the stack file"
                )
            }),
        ];
        let imported = decision.deleted_first().filter(|old| self.revision.is_imported_since(old));
        let refusal = imported.map(|_| {
            let help = format!("leave it as it is, with `--exclude '{}'`", step.address);
            Diagnostic::error("its object was imported since, and would have to be deleted")
                .with_help(help)
        });
        warnings.into_iter().flatten().map(Diagnostic::warning).chain(refusal)
    }
}

fn is_emptied(decision: &Decision) -> bool {
    let described = decision.provider.resource(&decision.draft.object.kind);
    decision.operation.creates() && !decision.uncertain && described.is_ok_and(|it| it.holds_data)
}

/// The secrets that the step writes; failing that, as for a password, those that it generates.
fn secrets(step: &Step, present: Option<&Record>, earlier: &Record) -> Option<String> {
    let mut names = secret_fields(&step.changes, "");
    // Hooks are listed like members, but are none.
    let members: HashSet<_> = earlier.as_declared().members.into_iter().map(|it| it.name).collect();
    for member in step.members.iter().filter(|it| members.contains(&it.name)) {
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
