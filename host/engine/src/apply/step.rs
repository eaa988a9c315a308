//! The apply's visit to each resource: settle on the step, hold it to the plan, and take it.

use std::sync::Arc;

use isoform_model::program::ResourceSpec;
use isoform_model::record::Status;

use super::applier::{Applier, not_begun};
use crate::diagnostics::{Fallible, with_details};
use crate::plan::names;
use crate::planning::{Decision, Deletion, Effects, decide};
use crate::run::ConfiguredProvider;
use crate::walk::{NodeContext, NodeResult, Phase, Visitor};
use crate::{Mode, Operation};

impl Visitor for Applier<'_> {
    const PHASE: Phase = Phase::Apply;

    async fn resource(&self, node: &NodeContext<'_>, spec: ResourceSpec) -> Fallible<NodeResult> {
        self.noting_failure(self.step(node, &spec).await)
    }

    fn stopped(&self, failed: bool) -> bool {
        self.must_stop() || (failed && !self.run.options.continue_on_error)
    }
}

impl Applier<'_> {
    async fn step(&self, node: &NodeContext<'_>, spec: &ResourceSpec) -> Fallible<NodeResult> {
        let (run, state, address) = (self.run, &self.run.state, node.address());
        if !run.options.selects(address) {
            return node.as_recorded(state.current(address)).await;
        }
        let decision = self.confirm(node, spec).await?;
        if decision.withheld {
            let record = decision.stored().and_then(|old| state.record(&old.key));
            self.progress.lock().taken.extend(record.iter().map(|record| record.key.clone()));
            if let Some(record) = record.as_ref().filter(|r| r.status == Status::Moved) {
                state.commit(run.install(&decision.provider, (**record).clone())).await?;
            }
            self.progress.lock().finished.insert(address.clone());
            return node.as_recorded(record).await;
        }

        let record = self.write(node, spec, &decision).await?;
        self.progress.lock().finished.insert(address.clone());
        let mut result = NodeResult::of_record(state, &record);
        result.upstream.changing = decision.operation != Operation::Same;
        Ok(result)
    }

    /// The plan's decision if it still holds; else a new one, which may not exceed the plan's step.
    async fn confirm(
        &self,
        node: &NodeContext<'_>,
        spec: &ResourceSpec,
    ) -> Fallible<Arc<Decision>> {
        let (run, planned) = (self.run, self.schedule.decisions.get(node.address()));
        if let Some(withheld) = planned.filter(|planned| planned.withheld) {
            return Ok(withheld.clone());
        }
        let provider = node.provider(&spec.subject);
        let Some(provider) = run.calls.unless_interrupted(provider).await? else {
            return not_begun();
        };
        if let Some(planned) = planned.filter(|it| self.still_holds(it, node, spec, &provider)) {
            return Ok(planned.clone());
        }

        let decision = decide(node, spec, &provider).await?;
        if !decision.withheld {
            self.hold_to_plan(&decision)?;
            let replaced = self.plan_replaced(&decision).await?;
            self.enforce_on_step(&decision, replaced.as_ref()).await?;
            let effects = replaced.as_ref().map(|(_, effects)| effects);
            let lost = self.schedule.losses.of_step(&decision, effects);
            self.guard_data(&decision.locator, &lost, decision.operation.replaces())?;
        }
        Ok(Arc::new(decision))
    }

    /// The delete of the object that the step replaces, if this run makes it.
    async fn plan_replaced(&self, decision: &Decision) -> Fallible<Option<(Deletion, Effects)>> {
        let (run, kept) = (self.run, &self.schedule.generations.kept);
        let is_due =
            |it: &Deletion| run.options.mode == Mode::Full && !kept.contains(&it.record.key);
        let Some(deletion) = Deletion::of_replaced(decision).filter(is_due) else {
            return Ok(None);
        };
        let effects = run.calls.unless_interrupted(deletion.effects(run, false)).await?;
        Ok(Some((deletion, effects)))
    }

    fn hold_to_plan(&self, decision: &Decision) -> Fallible<()> {
        let (operation, address) = (decision.operation, &decision.draft.address);
        // In a group whose resources were not known, all but a replacement was announced.
        let announced = || names(&self.plan.incomplete, address) && !operation.replaces();
        let excess = match self.shown.get(address) {
            Some((step, shown)) => step.excess(shown, operation, &decision.planned, self.resumed),
            None => (operation != Operation::Same && !announced()).then(Vec::new),
        };
        let Some(excess) = excess else { return Ok(()) };
        let done = match operation {
            Operation::Create => "created",
            Operation::Replace => "replaced",
            Operation::DeleteThenCreate => "deleted and created again",
            _ => "changed",
        };
        let headline = format!("it would now be {done}, which is more than the plan showed");
        let message = with_details(&headline, [excess, decision.reasons.clone()].concat());
        Err(decision.error("", message, "run again to see the new plan").into())
    }

    /// Whether nothing that the decision rests on has changed since the plan.
    fn still_holds(
        &self,
        decision: &Decision,
        node: &NodeContext,
        spec: &ResourceSpec,
        provider: &Arc<ConfiguredProvider>,
    ) -> bool {
        let (options, Decision { draft, difference, .. }) = (&spec.options, decision);
        let watches = [
            (&options.restart_on, &draft.metadata.restart_on),
            (&options.replace_on, &draft.metadata.replace_on),
        ];
        let watches_hold = watches.iter().all(|(ids, seen)| {
            let now = node.fingerprints(ids);
            now.iter().all(|(address, now)| now.as_ref() == seen.get(address))
        });
        let old_holds = decision
            .stored()
            .is_none_or(|old| self.run.state.record(&old.key).as_ref() == Some(old));
        // Members can follow from what is live, which the steps before this one have changed.
        let outdated = node.upstream.changing && !difference.members.is_empty();
        let unsure = decision.uncertain || !difference.details.needs.is_empty();
        Arc::ptr_eq(&decision.provider, provider)
            && decision.properties == spec.subject.properties
            && !draft.object.inputs.has_unknown()
            && options.per_cluster.is_some() == draft.place.is_keyed()
            && watches_hold
            && old_holds
            && !outdated
            && !unsure
            && !self.awaits_policy(decision)
    }
}
