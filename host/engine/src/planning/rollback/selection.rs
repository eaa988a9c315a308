//! Which resources a rollback works on.

use std::collections::HashSet;

use isoform_model::Diagnostic;
use isoform_model::description::Mark;
use isoform_model::record::{Record, Status};
use isoform_model::state::State;

use super::survivors::survivors;
use crate::diagnostics::Fallible;
use crate::plan::names;
use crate::run::Revision;
use crate::values::Declaration;
use crate::{Engine, PlanOptions};

/// Selects both addresses of a resource that was renamed since the revision, or neither. With only
/// its present one selected, it would count as removed.
pub(super) fn follow_renames(revision: &Revision, present: &State, options: &mut PlanOptions) {
    for (own, address) in survivors(revision, present) {
        let both = [own.address.clone(), address];
        for selectors in [&mut options.targets, &mut options.excludes] {
            if names(selectors, &both[0]) != names(selectors, &both[1]) {
                selectors.extend(both.clone());
            }
        }
    }
}

/// Excludes what cannot be returned to the revision, with a warning if it has changed since.
pub(super) async fn exclude_unrestorable(
    engine: &Engine,
    revision: &Revision,
    earlier: &State,
    present: &State,
    options: &mut PlanOptions,
) -> Fallible<Vec<Diagnostic>> {
    let current = present.records.values().filter(|record| record.status == Status::Current);
    let unchanged: HashSet<_> = current.map(|it| (&it.key, &it.metadata.fingerprint)).collect();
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
        let (why, help) = match () {
            () if unchanged.contains(&(&record.key, &record.metadata.fingerprint)) => continue,
            () if is_declared => (
                "its provider would read files or run a command".to_owned(),
                format!(
                    "with that revision checked out, `--to {number} --rerun '{address}'` lets it"
                ),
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
