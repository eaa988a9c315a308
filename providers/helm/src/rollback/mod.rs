//! A rollback: as with `helm rollback`, a new revision with the manifests of an earlier one.

mod definitions;
mod hooks;
mod target;

use isoform_chart::{Earlier, Memo};
use isoform_sdk::{Difference, Error, Problem, Result, State};

use self::target::Target;
use crate::comparison::Comparison;
use crate::draft::{Draft, Request};
use crate::private::{Private, content_digest};
use crate::{inputs, record, source};

/// Says what it takes to get the release back to the state `target`.
pub fn decide(
    comparison: &mut Comparison,
    target: State,
    mut difference: Difference,
) -> Result<Difference> {
    let (release, inputs, history) = (comparison.release, comparison.inputs, comparison.history()?);
    let target = Target::new(target, release, &history)?;
    let (revision, installed) = comparison.next_revision(&history);
    let Private { revision: number, pins, kinds, .. } = target.private.clone();
    let content = target.content(inputs);
    let mut next = Private { revision, installed, content, pins, kinds, ..Private::default() };
    let mut memo = comparison.private.memo.clone();
    memo.roll_back(&target.private.memo);
    let (mut draft, reason) = match target.changed_input(inputs) {
        None => (
            target.draft(release, inputs, revision, memo)?,
            format!("it returns to the manifests of the release's revision {number}"),
        ),
        Some(input) => (
            render(comparison, &target, memo, &mut next)
                .map_err(|error| unrenderable(input, error))?,
            format!("its chart is rendered again, since `{input}` is not what it was then"),
        ),
    };
    if !release.options.rerun && is_deployed(comparison, &target, &draft, &next)? {
        return Ok(comparison.same(&history));
    }
    history.check_writable(&comparison.private)?;

    draft.record["info"]["status"] = "pending-rollback".into();
    draft.record["info"]["description"] = format!("Rollback to {number}").into();
    let mut warnings = Vec::from_iter(target.warning());
    definitions::keep_missing(comparison, &mut draft, &next.kinds, &mut warnings)?;
    let hooks = hooks::select(comparison, &draft, installed, &mut warnings)?;
    if comparison.private.revision != number {
        warnings.extend(hooks::not_undone(comparison));
    }
    comparison.revise(draft, next, Some(hooks), &mut difference)?;
    difference.details.warnings.extend(warnings);
    difference.details.reasons.push(Problem::new(reason));
    Ok(difference)
}

/// Whether the deployed revision is as good as `draft`.
fn is_deployed(
    comparison: &Comparison,
    target: &Target,
    draft: &Draft,
    next: &Private,
) -> Result<bool> {
    let present = &comparison.private;
    let has_same_source = match () {
        () if !present.content.is_empty() && !target.private.content.is_empty() => {
            present.content == next.content
        }
        // Helm wrote one of the two.
        () if present.summary.is_empty() => present.revision == target.private.revision,
        () => present.summary == record::summary(&draft.record)?,
    };
    Ok(present.deployed
        && has_same_source
        && present.memo == draft.memo
        && comparison.old.outputs.get("/notes") == draft.outputs.get("/notes")
        && comparison.has_members(&draft.objects)?)
}

/// Renders the very chart and values files of `target` with the present inputs.
fn render(
    comparison: &Comparison,
    target: &Target,
    memo: Memo,
    next: &mut Private,
) -> Result<Draft> {
    let (release, inputs, then) = (comparison.release, comparison.inputs, &target.state.inputs);
    let (chart, pins) = source::load(inputs, &target.private.pins, false)?;
    let mut with_old_values = inputs.clone();
    with_old_values.set("/values", then.part("/values"));
    let old_values = inputs::values(&with_old_values)?;
    let is_as_then = match target.private.content.as_str() {
        "" => record::is_of(&target.record, &chart, &old_values),
        content => content == content_digest(&chart, &old_values, then),
    };
    if !is_as_then {
        return Err(Error::new("its chart or its values files have changed since"));
    }
    (next.content, next.pins) = (content_digest(&chart, &inputs::values(inputs)?, inputs), pins);
    let earlier = &|_: &_| {
        let mut earlier = Earlier::default();
        earlier.add(&target.record);
        Ok(earlier)
    };
    let (chart, queries) = (&chart, Some(comparison.queries));
    let (revision, is_upgrade) = (next.revision, next.installed);
    Request { release, chart, inputs, revision, is_upgrade, memo, earlier, queries }.draft()
}

fn unrenderable(input: &str, cause: Error) -> Error {
    let message = format!(
        "`{input}` is not what it was at that revision, and the chart cannot be rendered again\n{cause}"
    );
    let help = "run the rollback in a checkout of that revision, where its chart can be had";
    Problem::new(message).at(input).help(help).into()
}
