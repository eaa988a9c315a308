//! The resources that a rollback cannot return to a revision, and so leaves as they are.

use std::collections::HashMap;

use isoform_model::Diagnostic;
use isoform_model::description::Mark;
use isoform_model::record::{Record, Status};
use isoform_model::state::State;

use crate::diagnostics::Fallible;
use crate::run::Revision;
use crate::values::Declaration;
use crate::{Engine, PlanOptions};

/// Excludes them, and returns a warning for each that has changed since.
pub(super) async fn narrow(
    engine: &Engine,
    revision: &Revision,
    earlier: &State,
    present: &State,
    options: &mut PlanOptions,
) -> Fallible<Vec<Diagnostic>> {
    let current = present.records.values().filter(|record| record.status == Status::Current);
    let current: HashMap<_, _> = current.map(|record| (&record.address, record)).collect();
    let (number, mut warnings, mut undeclared) = (revision.number, Vec::new(), Vec::new());
    for (address, record) in &revision.records {
        let is_declared = Declaration::from_value(&record.declaration).is_some();
        if !options.selects(address)
            || is_declared
                && (options.reruns(address)
                    || is_restorable(engine, [present, earlier], record).await?)
        {
            continue;
        }
        options.excludes.push(address.clone());
        let fingerprint = current.get(address).map(|now| &now.metadata.fingerprint);
        let (why, help) = match () {
            () if fingerprint == Some(&record.metadata.fingerprint) => continue,
            () if is_declared => (
                "its provider would read files or run a command".to_owned(),
                format!("with that revision checked out, `--rerun '{address}'` lets it"),
            ),
            () if record.awaits_declaration() => (
                format!("revision {number} had only imported it"),
                "change it in the stack file".to_owned(),
            ),
            () => {
                undeclared.push(format!("`{address}`"));
                continue;
            }
        };
        let warning = Diagnostic::warning(format!("it is not rolled back: {why}"));
        warnings.push(warning.with_help(help).about(address));
    }
    undeclared.sort();
    let Some(first) = undeclared.first() else { return Ok(warnings) };
    let others = if undeclared.len() > 1 {
        format!(" and {} more", undeclared.len() - 1)
    } else {
        String::new()
    };
    let message = format!(
        "revision {number} cannot be restored\n\
         an older version of Isoform wrote it, which did not record how {first}{others} had been declared"
    );
    let help = "check out the stack file of that time, and run `isoform up`";
    Err(Diagnostic::error(message).with_help(help).into())
}

/// Whether the state is all that its provider needs.
async fn is_restorable(engine: &Engine, states: [&State; 2], record: &Record) -> Fallible<bool> {
    let Some(stored) = states.iter().find_map(|it| it.providers.get(&record.provider)) else {
        return Ok(false);
    };
    let provider = engine.host.provider(&stored.source).await?;
    Ok(provider.description().resource(&record.object.kind).is_none_or(|described| {
        let mut marked =
            described.inputs.marked(Mark::Path).chain(described.inputs.marked(Mark::Command));
        described.restores || marked.all(|pattern| record.object.inputs.expand(pattern).is_empty())
    }))
}
