//! A rollback: as with `helm rollback`, a new revision with the manifests of an earlier one.

mod definitions;
mod hooks;
mod sources;
mod target;

use isoform_chart::{Earlier, Memo};
use isoform_sdk::{Difference, Error, Problem, Result, State};

use self::sources::Sources;
use self::target::Target;
use crate::comparison::Comparison;
use crate::draft::{Draft, Request};
use crate::private::{Private, content_digest};
use crate::{inputs, record};

const NEEDS_CHART: &str = "run the rollback in a checkout of that revision, where its chart can be \
                           had, or leave the release out with `--exclude`";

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
    let (mut warnings, may_differ) = (Vec::new(), !inputs.is_known("/values"));
    let rendered = match target.changed_input(inputs) {
        Some(input) => {
            let draft = Sources::of(&target, inputs)
                .and_then(|sources| render(comparison, &target, sources, &memo, &mut next));
            Some((draft.map_err(|error| unrenderable(input, error))?, input, "is not"))
        }
        None if may_differ => match Sources::of(&target, inputs) {
            // The real values may well do better than their stand-ins.
            Ok(sources) => (inputs.get("/values").is_object())
                .then(|| render(comparison, &target, sources, &memo, &mut next).ok())
                .flatten()
                .map(|draft| (draft, "values", "may not be")),
            Err(error) => {
                warnings.push(may_fail(error));
                None
            }
        },
        None => None,
    };
    let (mut draft, reason) = match rendered {
        Some((draft, input, verb)) => {
            (draft, format!("its chart is rendered again, since `{input}` {verb} what it was then"))
        }
        None => {
            let proviso = if may_differ { ", if `values` turns out as it was then" } else { "" };
            (
                target.draft(release, inputs, revision, memo)?,
                format!("it returns to the manifests of the release's revision {number}{proviso}"),
            )
        }
    };
    for object in &mut draft.objects {
        warnings.extend(isoform_kube::leave_replicas_to_autoscaler(&release.options, object));
    }
    if !release.options.rerun && !may_differ && is_deployed(comparison, &target, &draft, &next)? {
        return Ok(comparison.same(&history));
    }
    history.check_writable(&comparison.private)?;

    draft.record["info"]["status"] = "pending-rollback".into();
    draft.record["info"]["description"] = format!("Rollback to {number}").into();
    warnings.extend(target.warning());
    definitions::keep_missing(comparison, &mut draft, &next.kinds, &mut warnings)?;
    let hooks = hooks::select(comparison, &draft, installed, &mut warnings)?;
    if comparison.private.revision != number {
        warnings.extend(hooks::not_undone(comparison));
    }
    warnings.extend(hooks::awaited(comparison));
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

/// Renders the chart of `target` with the present inputs.
fn render(
    comparison: &Comparison,
    target: &Target,
    Sources { chart, pins, inputs }: Sources,
    memo: &Memo,
    next: &mut Private,
) -> Result<Draft> {
    let earlier = &|_: &_| {
        let mut earlier = Earlier::default();
        earlier.add(&target.record);
        Ok(earlier)
    };
    let (release, queries) = (comparison.release, Some(comparison.queries));
    let (chart, inputs, memo) = (&chart, &inputs, memo.clone());
    let (revision, is_upgrade) = (next.revision, next.installed);
    let draft =
        Request { release, chart, inputs, revision, is_upgrade, memo, earlier, queries }.draft()?;
    (next.content, next.pins) = (content_digest(chart, &inputs::values(inputs)?, inputs), pins);
    Ok(draft)
}

fn unrenderable(input: &str, cause: Error) -> Error {
    let message = format!(
        "`{input}` is not what it was at that revision, and the chart cannot be rendered again\n{cause}"
    );
    Problem::new(message).at(input).help(NEEDS_CHART).into()
}

fn may_fail(cause: Error) -> Problem {
    let message = format!(
        "it will fail unless `values` turns out as it was at that revision, since the chart cannot \
         be rendered again\n{cause}"
    );
    Problem::new(message).at("values").help(NEEDS_CHART)
}
