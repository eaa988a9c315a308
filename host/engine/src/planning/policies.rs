//! The objects that policies are held against: all that a step makes, keeps or deletes.

use std::collections::HashSet;

use isoform_model::policy::PolicyRequest;
use isoform_model::program::Program;
use isoform_model::provider::{Action, Difference, MemberChange};
use isoform_model::record::Member;
use isoform_model::state::Change;
use isoform_model::{Diagnostic, Value};

use super::arrange::dropped_members;
use super::context::Context;
use super::deletion::{Deletion, Deletions, Effects};
use super::generations::Generations;
use super::{Decision, Decisions, Resource};
use crate::diagnostics::{Fallible, Locator};
use crate::plan::Kind;
use crate::policy::{Candidate, Enforcer, Owner, Stage};
use crate::run::Run;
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
            self.enforcer = Some(Enforcer::new(policies, matches!(kind, Kind::Rollback(_))));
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
        let decision = decisions.on(&deletion.record);
        found.extend(check_deletion(run, deletion, effects, decision, Stage::Plan).await?);
    }
    found.extend(enforcer.review_patterns());
    Ok(found)
}

/// What they make of a step that the apply has decided anew, with the deletes that it leads to.
pub(crate) async fn recheck_step(
    run: &Run,
    planned: &Decisions,
    generations: &Generations,
    decision: &Decision,
) -> Fallible<Vec<Diagnostic>> {
    let Some(enforcer) = &run.enforcer else { return Ok(Vec::new()) };
    let mut found = check_step(enforcer, decision, Stage::Write);
    let deletion = (run.options.mode == Mode::Full).then(|| deletion_of(run, planned, decision));
    let is_due = |it: &Deletion| !it.is_empty() && !generations.kept.contains(&it.record.key);
    if let Some(deletion) = deletion.flatten().filter(is_due) {
        let effects = run.calls.unless_interrupted(deletion.effects(run, false)).await?;
        found.extend(check_deletion(run, &deletion, &effects, Some(decision), Stage::Write).await?);
    }
    Ok(found)
}

/// The delete of the object that a step replaces, or of the members that it drops.
fn deletion_of(run: &Run, planned: &Decisions, decision: &Decision) -> Option<Deletion> {
    let Some(mut deletion) = Deletion::of_replaced(decision) else {
        let drops = decision.difference.members.iter().any(|it| it.action == Action::Delete);
        return drops.then(|| dropped_members(&Context::new(run, planned), decision)).flatten();
    };
    if decision.operation == Operation::Replace && !deletion.object.members.is_empty() {
        let (cx, place) = (Context::new(run, planned), &deletion.record.place);
        deletion.object.members.retain(|member| cx.claimant(place, &member.id).is_none());
    }
    Some(deletion)
}

/// What they make of a delete. `decision` is the step that it belongs to, if any.
pub(crate) async fn check_deletion(
    run: &Run,
    Deletion { record, object, members_only, replaced }: &Deletion,
    effects: &Effects,
    decision: Option<&Decision>,
    stage: Stage,
) -> Fallible<Vec<Diagnostic>> {
    // Clearing an old generation away ends a change, which was checked as a replacement.
    let Some(enforcer) = run.enforcer.as_ref().filter(|_| !effects.old_generation) else {
        return Ok(Vec::new());
    };
    let provider = run.refresh_stored(record).await?;
    let owner = Owner {
        locator: &decision.map_or_else(|| Locator::record(record), |it| it.locator.clone()),
        name: &if *replaced { format!("its old object {}", object.id) } else { "it".into() },
        resource_type: record.resource_type(),
        provider: provider.description(),
        action: Action::Delete,
        directory: "",
        origins: &[],
        lacks_target: false,
        uncertain: decision.is_some_and(|decision| decision.uncertain),
    };
    let own = (!members_only).then(|| owner.own(&object.inputs, Some(object)));
    let members = object.members.iter().filter(|member| !effects.spared.contains(&member.id));
    let members = members.map(|member| recorded(&owner, member, Action::Delete));
    Ok(own.into_iter().chain(members).flat_map(|it| enforcer.check(&it, stage)).collect())
}

fn check_step(enforcer: &Enforcer, decision: &Decision, stage: Stage) -> Vec<Diagnostic> {
    let Decision { draft, difference, provider, operation, .. } = decision;
    let old = decision.live();
    let owner = Owner {
        locator: &decision.locator,
        name: "it",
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
        origins: &difference.details.origins,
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
    // A chart that cannot be rendered yet may well mend what is wrong with its earlier members.
    let is_unseen = details.uncertain && *action != Action::Same && members.is_empty();
    if is_unseen && owner.member_provider().is_some() {
        return enforcer.await_members(owner, stage);
    }
    let listed: HashSet<&str> = members.iter().map(|member| &*member.id).collect();
    let unchanged = earlier.iter().filter(|member| !listed.contains(&*member.id));
    let unchanged = unchanged.map(|member| recorded(owner, member, Action::Same));
    let candidates = members.iter().flat_map(|member| changed(owner, member)).chain(unchanged);
    candidates.flat_map(|candidate| enforcer.check(&candidate, stage)).collect()
}

/// What a member is to be and, if that replaces it, the object that goes. Dropped members are
/// checked with their [`Deletion`], which knows those that another resource takes over.
fn changed<'a>(owner: &'a Owner, member: &'a MemberChange) -> Vec<Candidate<'a>> {
    let MemberChange { id, name, action, before, after } = member;
    let Some(after) = after.as_ref().filter(|_| *action != Action::Delete) else {
        return Vec::new();
    };
    let (action, old) = match (*action, before.as_ref()) {
        (Action::Same, old) => (Action::Same, old.or(Some(after))),
        (Action::Create, _) | (Action::Update, None) => (Action::Create, None),
        other => other,
    };
    let going = (action == Action::Replace).then(|| old.unwrap_or(after));
    let going = going.map(|old| owner.member((id, name), Action::Delete, old, Some(old)));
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
            name: "it",
            resource_type: self.spec.subject.resource_type.clone(),
            provider: self.provider.description(),
            action: Action::Create,
            directory: &self.spec.subject.directory,
            origins: &[],
            lacks_target: true,
            uncertain: false,
        };
        let mut found = enforcer.check(&owner.own(inputs, None), Stage::Validate);
        // Only a diff lists the members, and that may have to fetch a chart.
        if owner.member_provider().is_some_and(|it| !enforcer.policies.rules_for(it).is_empty()) {
            found.extend(match self.diff(self.options(None), None, &[]).await {
                Ok(diffed) => {
                    let owner = Owner { origins: &diffed.difference.details.origins, ..owner };
                    check_members(enforcer, &owner, &diffed.difference, &[], Stage::Validate)
                }
                Err(_) => enforcer.await_members(&owner, Stage::Validate),
            });
        }
        found
    }
}
