//! The objects that policies are held against: all that a step makes, keeps or deletes.

use std::collections::{HashMap, HashSet};

use isoform_model::policy::PolicyRequest;
use isoform_model::program::Program;
use isoform_model::provider::{Action, Details, Difference, MemberChange};
use isoform_model::record::{Member, Record};
use isoform_model::state::Change;
use isoform_model::{Diagnostic, Path, Value};

use super::arrange::dropped_members;
use super::context::Context;
use super::deletion::{Deletion, Deletions, Effects};
use super::{Decision, Decisions, Resource};
use crate::diagnostics::{Fallible, Locator, distinct};
use crate::plan::Kind;
use crate::policy::{Candidate, Enforcer, Owner, Stage, is_blank};
use crate::run::Run;
use crate::values::Declaration;
use crate::{Mode, Operation};

impl Run {
    /// This run, held to the host's policies. An `up` records those of the stack file.
    pub(crate) async fn under_policies(
        mut self,
        kind: Kind,
        program: Option<&Program>,
    ) -> Fallible<Self> {
        if kind == Kind::Refresh {
            return Ok(self);
        }
        let stored = self.state.view(|state| state.policies.clone());
        let request = PolicyRequest {
            stack: &self.engine.stack,
            stored: &stored,
            lacks_program: program.is_none_or(|program| program.partial),
            files: &self.options.policy_files,
        };
        let policies = self.engine.host.policies(request).await?;
        let declared = policies.as_ref().map_or("", |policies| policies.declared());
        if kind == Kind::Up && *stored != *declared {
            self.state.commit(vec![Change::SetPolicies(declared.into())]).await?;
        }
        if let Some(policies) = policies {
            self.options.policy_files = policies.files().to_vec();
            self.enforcer =
                Some(Enforcer::new(policies, matches!(kind, Kind::Rollback(_)), self.is_redacted));
        }
        Ok(self)
    }
}

/// What the policies make of a whole plan.
pub(super) async fn review(
    run: &Run,
    decisions: &Decisions,
    deletions: &Deletions,
) -> Fallible<Vec<Diagnostic>> {
    let Some(enforcer) = &run.enforcer else { return Ok(Vec::new()) };
    let mut found: Vec<_> =
        decisions.taken().flat_map(|it| check_step(enforcer, it, Stage::Plan)).collect();
    for (deletion, effects) in deletions.values() {
        let decision = decisions.get(&deletion.record.address).map(|it| &**it);
        found.extend(check_deletion(run, deletion, effects, decision, Stage::Plan).await?);
    }
    found.extend(enforcer.review_patterns());
    Ok(distinct(found))
}

/// What they make of a step that the apply has decided anew, with the deletes that it leads to:
/// that of the object that is `replaced`, or of the members that it drops.
pub(crate) async fn recheck_step(
    run: &Run,
    planned: &Decisions,
    decision: &Decision,
    replaced: Option<&(Deletion, Effects)>,
) -> Fallible<Vec<Diagnostic>> {
    let Some(enforcer) = &run.enforcer else { return Ok(Vec::new()) };
    let mut found = check_step(enforcer, decision, Stage::Write);
    if let Some((deletion, effects)) = replaced {
        let deletion = unclaimed(run, planned, decision, deletion.clone());
        found.extend(check_deletion(run, &deletion, effects, Some(decision), Stage::Write).await?);
    } else if let Some(deletion) = dropped(run, planned, decision) {
        let effects = run.calls.unless_interrupted(deletion.effects(run, false)).await?;
        found.extend(check_deletion(run, &deletion, &effects, Some(decision), Stage::Write).await?);
    }
    Ok(distinct(found))
}

/// The delete of a replaced object, less the members that pass to its successor or to others.
fn unclaimed(run: &Run, planned: &Decisions, step: &Decision, mut deletion: Deletion) -> Deletion {
    if step.operation == Operation::Replace && !deletion.object.members.is_empty() {
        let (cx, place) = (Context::new(run, planned), &deletion.record.place);
        deletion.object.members.retain(|member| cx.claimant(place, &member.id).is_none());
    }
    deletion
}

/// The delete of the members that a step drops, if this run makes it.
fn dropped(run: &Run, planned: &Decisions, decision: &Decision) -> Option<Deletion> {
    let drops = decision.difference.members.iter().any(|it| it.action == Action::Delete);
    let is_due = drops && run.options.mode == Mode::Full;
    let deletion = is_due.then(|| dropped_members(&Context::new(run, planned), decision));
    deletion.flatten().filter(|it| !it.is_empty())
}

/// What they make of a delete. `at_address` is the step of the record's address, if it has one.
pub(crate) async fn check_deletion(
    run: &Run,
    Deletion { record, object, members_only, replaced }: &Deletion,
    effects: &Effects,
    at_address: Option<&Decision>,
    stage: Stage,
) -> Fallible<Vec<Diagnostic>> {
    let Some(enforcer) = &run.enforcer else { return Ok(Vec::new()) };
    // Clearing an old generation away ends a change, which was checked as a replacement.
    if effects.generated_input.as_ref().is_some_and(|it| was_left_unset(record, it, at_address)) {
        return Ok(Vec::new());
    }
    let decision = at_address.filter(|it| it.live().is_some_and(|old| old.key == record.key));
    let provider = run.refresh_stored(record).await?;
    let owner = Owner {
        locator: &decision.map_or_else(|| Locator::record(record), |it| it.locator.clone()),
        replaced_id: replaced.then(|| object.id.to_string()),
        resource_type: record.resource_type(),
        provider: provider.description(),
        action: Action::Delete,
        directory: "",
        origins: HashMap::new(),
        lacks_target: false,
        uncertain: decision.is_some_and(|decision| decision.uncertain),
    };
    let own = (!members_only).then(|| owner.own(&object.inputs, Some(object)));
    let members = object.members.iter().filter(|member| !effects.spared.contains(&member.id));
    let members = members.map(|member| recorded(&owner, member, Action::Delete));
    Ok(own.into_iter().chain(members).flat_map(|it| enforcer.check(&it, stage)).collect())
}

/// Whether the user left an input of `record` to its provider. An earlier Isoform stored no
/// declaration, so for its records the properties of the `successor` must tell.
fn was_left_unset(record: &Record, input: &Path, successor: Option<&Decision>) -> bool {
    let declared = Declaration::from_value(&record.declaration)
        .map(|it| it.properties.value(&record.as_declared().inputs))
        .or_else(|| successor.map(|it| it.properties.clone()));
    declared.is_some_and(|it| it.get(input).is_none_or(|it| is_blank(&it)))
}

fn origins(details: &Details) -> HashMap<&str, &str> {
    let written = details.origins.iter().map(|it| (&*it.key, &*it.problem.message));
    written.filter(|(_, origin)| !origin.is_empty()).collect()
}

fn check_step(enforcer: &Enforcer, decision: &Decision, stage: Stage) -> Vec<Diagnostic> {
    let Decision { draft, difference, provider, operation, .. } = decision;
    let old = decision.live();
    let owner = Owner {
        locator: &decision.locator,
        replaced_id: None,
        resource_type: draft.resource_type(),
        provider: provider.description(),
        action: match operation {
            _ if old.is_none() => Action::Create,
            Operation::Same | Operation::Wait => Action::Same,
            Operation::Replace | Operation::DeleteThenCreate => Action::Replace,
            Operation::Import if difference.action == Action::Same => Action::Same,
            _ => Action::Update,
        },
        directory: &draft.metadata.directory,
        origins: origins(&difference.details),
        lacks_target: provider.is_offline() || !difference.details.needs.is_empty(),
        uncertain: decision.uncertain,
    };
    let own = owner.own(&draft.object.inputs, old.map(|old| &old.object));
    let earlier = old.filter(|_| !operation.creates()).map_or(&[][..], |old| &old.object.members);
    [enforcer.check(&own, stage), check_members(enforcer, &owner, difference, earlier, stage)]
        .concat()
}

/// Checks the members that a diff lists, and those of the `earlier` ones that it leaves out.
fn check_members(
    enforcer: &Enforcer,
    owner: &Owner,
    Difference { action, members, details, .. }: &Difference,
    earlier: &[Member],
    stage: Stage,
) -> Vec<Diagnostic> {
    // Another step may make an ensured member first, so the check of one cannot wait.
    let (ensured, others): (Vec<_>, Vec<_>) =
        members.iter().partition(|member| details.ensures.contains(&member.id));
    let at_once = if stage == Stage::Plan { Stage::Write } else { stage };
    let made = ensured.iter().filter_map(|MemberChange { id, name, after, .. }| {
        Some(owner.member((id, name), Action::Create, after.as_ref()?, None))
    });
    let mut found: Vec<_> = made.flat_map(|it| enforcer.check(&it, at_once)).collect();

    // A chart that cannot be rendered yet may well mend what is wrong with its earlier members.
    let lists_none = others.is_empty() && ensured.iter().all(|it| it.action == Action::Same);
    let is_unseen = details.uncertain && *action != Action::Same && lists_none;
    if is_unseen && owner.member_provider().is_some() {
        return [found, enforcer.await_members(owner, stage)].concat();
    }
    let listed: HashSet<&str> = members.iter().map(|member| &*member.id).collect();
    let unchanged = earlier.iter().filter(|member| !listed.contains(&*member.id));
    let unchanged = unchanged.map(|member| recorded(owner, member, Action::Same));
    let displaced = earlier.iter().filter(|member| details.displaced.contains(&member.id));
    let displaced = displaced.map(|member| recorded(owner, member, Action::Delete));
    let changed = others.into_iter().flat_map(|member| changed(owner, member, members));
    for candidate in changed.chain(unchanged).chain(displaced) {
        found.extend(match details.members_guessed && stage != Stage::Write {
            true => enforcer.check_guess(&candidate, stage),
            false => enforcer.check(&candidate, stage),
        });
    }
    found
}

/// What a member is to be and, if that replaces it, the object that goes. Dropped members are
/// checked with their [`Deletion`], which knows those that another resource takes over.
fn changed<'a>(
    owner: &'a Owner,
    member: &'a MemberChange,
    all: &'a [MemberChange],
) -> Vec<Candidate<'a>> {
    let MemberChange { id, name, action, before, after } = member;
    let Some(after) = after.as_ref().filter(|_| *action != Action::Delete) else {
        return Vec::new();
    };
    let (action, old) = match (*action, before.as_ref()) {
        (Action::Same, None) => return vec![owner.member_for_later((id, name), after)],
        (Action::Create, _) | (Action::Update, None) => (Action::Create, None),
        other => other,
    };
    let going = (action == Action::Replace).then(|| {
        // A member may replace one of another name, as a renamed Job does one that still runs.
        let is_predecessor =
            |it: &&MemberChange| it.action == Action::Delete && it.before == *before;
        let MemberChange { id, name, .. } = all.iter().find(is_predecessor).unwrap_or(member);
        let old = old.unwrap_or(after);
        owner.member((id, name), Action::Delete, old, Some(old))
    });
    [owner.member((id, name), action, after, old)].into_iter().chain(going).collect()
}

fn recorded<'a>(owner: &'a Owner, member: &'a Member, action: Action) -> Candidate<'a> {
    owner.member((&member.id, &member.name), action, &member.inputs, Some(&member.inputs))
}

impl Resource<'_> {
    /// What the policies make of it with no state and no target.
    pub(crate) async fn check_policies(&self, inputs: &Value) -> Vec<Diagnostic> {
        let Some(enforcer) = &self.node.run.enforcer else { return Vec::new() };
        let owner = Owner {
            locator: &self.node.locator,
            replaced_id: None,
            resource_type: self.spec.subject.resource_type.clone(),
            provider: self.provider.description(),
            action: Action::Create,
            directory: &self.spec.subject.directory,
            origins: HashMap::new(),
            lacks_target: true,
            uncertain: false,
        };
        let mut found = enforcer.check(&owner.own(inputs, None), Stage::Validate);
        // Only a diff lists the members, and that may have to fetch a chart.
        if owner.member_provider().is_some_and(|it| !enforcer.policies.rules_for(it).is_empty()) {
            found.extend(match self.diff(self.options(None), None, &[]).await {
                Ok(diffed) => {
                    let owner = Owner { origins: origins(&diffed.difference.details), ..owner };
                    check_members(enforcer, &owner, &diffed.difference, &[], Stage::Validate)
                }
                Err(_) => enforcer.await_members(&owner, Stage::Validate),
            });
        }
        found
    }
}
