//! The apply's visit to each resource: settle on the step, hold it to the plan, and take it.

use std::collections::HashMap;
use std::sync::Arc;

use isoform_model::Diagnostic;
use isoform_model::program::ResourceSpec;
use isoform_model::provider::{Action, MemberChange};
use isoform_model::record::Status;

use super::{Applier, not_begun};
use crate::planning::losses::{self, DataLoss};
use crate::planning::{Decision, Deletion, decide, kept, withheld_record};
use crate::run::{Fallible, Run, Session};
use crate::walk::{Done, Phase, Site, Visitor};
use crate::{Mode, Operation};

impl Visitor for Applier<'_> {
    const PHASE: Phase = Phase::Apply;

    fn run(&self) -> &Run {
        self.run
    }

    async fn resource(&self, site: &Site, spec: ResourceSpec) -> Fallible<Done> {
        self.noting_failure(self.step(site, &spec).await)
    }

    fn stopped(&self, failed: bool) -> bool {
        self.must_stop() || (failed && !self.run.options.continue_on_error)
    }
}

impl Applier<'_> {
    async fn step(&self, site: &Site, spec: &ResourceSpec) -> Fallible<Done> {
        let (run, address) = (self.run, site.address());
        if !run.selects(address) {
            return kept(run, address, run.ledger.current(address)).await;
        }
        let planned = self.approved.decisions.get(address);
        let decision = match planned {
            Some(planned) if planned.withheld => planned.clone(),
            _ => self.confirm(site, spec, planned).await?,
        };
        if decision.withheld {
            let record = withheld_record(&decision).and_then(|old| run.ledger.record(&old.key));
            self.progress.lock().taken.extend(record.iter().map(|record| record.key.clone()));
            if let Some(record) = record.as_ref().filter(|r| r.status == Status::Moved) {
                run.ledger.commit(run.install(&decision.session, (**record).clone())).await?;
            }
            self.progress.lock().finished.insert(address.clone());
            return kept(run, address, record).await;
        }

        let record = self.write(site, spec, &decision).await?;
        self.progress.lock().finished.insert(address.clone());
        let mut done = Done::record(run, &record);
        done.flow.changing = decision.operation != Operation::Same;
        Ok(done)
    }

    /// The planned decision if it still stands; else a new one, which may not go further.
    async fn confirm(
        &self,
        site: &Site,
        spec: &ResourceSpec,
        planned: Option<&Arc<Decision>>,
    ) -> Fallible<Arc<Decision>> {
        let run = self.run;
        let session = run.unless_interrupted(site.session(run, &spec.subject, false)).await?;
        let Some(session) = session else { return not_begun() };
        if let Some(planned) = planned.filter(|planned| self.stands(planned, site, spec, &session))
        {
            return Ok(planned.clone());
        }

        let mut decision = decide(run, site, spec, &session, Phase::Apply).await?;
        decision.uncertain = false;
        if decision.withheld {
            return Ok(Arc::new(decision));
        }
        let unshown = planned.map(|it| self.unshown_members(&decision, it)).unwrap_or_default();
        if unshown.is_empty() && self.is_approved(&decision, planned) {
            self.guard_data(&decision).await?;
            return Ok(Arc::new(decision));
        }
        let headline = format!(
            "it would now be {}, which is more than the plan showed",
            match decision.operation {
                Operation::Create => "created",
                Operation::Replace => "replaced",
                Operation::DeleteThenCreate => "deleted and created again",
                _ => "changed",
            }
        );
        let lines: Vec<_> = [headline].into_iter().chain(unshown).chain(decision.reasons).collect();
        let error = Diagnostic::error(lines.join("\n")).with_help("run again to see the new plan");
        Err(decision.blame.at("", error).into())
    }

    /// Holds a step that was decided anew to the rule on data, before it writes.
    async fn guard_data(&self, decision: &Decision) -> Fallible<()> {
        let run = self.run;
        let replaced = Deletion::of_replaced(decision).filter(|_| run.options.mode == Mode::Full);
        let effects = match &replaced {
            Some(deletion) => Some(run.unless_interrupted(deletion.effects(run, false)).await?),
            None => None,
        };
        let lost = losses::of_step(decision, effects.as_ref(), &self.approved.losses.deleted);
        match DataLoss::new(decision.blame.clone(), lost, decision.operation.replaces()) {
            Some(loss) if !loss.is_allowed(&run.options) => Err(loss.refusal().into()),
            _ => Ok(()),
        }
    }

    /// What would now happen to members, and was not in the plan. A plan that could not tell which
    /// there are has said so. One that is applied at once may repair what earlier steps changed, and
    /// may do more where it said "may", short of deleting.
    fn unshown_members(&self, decision: &Decision, planned: &Decision) -> Vec<String> {
        let members = planned.difference.members.iter().filter(|it| it.action != Action::Same);
        let shown: HashMap<&String, Action> = members.map(|it| (&it.id, it.action)).collect();
        let unknown = planned.draft.object.inputs.has_unknown() || planned.session.offline;
        let saved = self.approved.saved;
        if unknown && shown.is_empty() {
            return Vec::new();
        }
        let open = !saved && (unknown || planned.uncertain);
        let unshown = |member: &MemberChange| {
            let done = match (member.action, shown.get(&member.id)) {
                (Action::Same, _) | (Action::Create | Action::Update, Some(_)) => return None,
                (_, Some(Action::Delete | Action::Replace)) => return None,
                (Action::Delete | Action::Replace, _) if planned.operation.creates() => {
                    return None;
                }
                (Action::Create | Action::Replace, _) if open => return None,
                (Action::Update, None) if !saved => return None,
                (Action::Create, None) => "created",
                (Action::Update, None) => "changed",
                (Action::Replace, _) => "replaced",
                (Action::Delete, _) => "deleted",
            };
            Some(format!("its {} would be {done}", member.name))
        };
        decision.difference.members.iter().filter_map(unshown).collect()
    }

    fn stands(
        &self,
        planned: &Decision,
        site: &Site,
        spec: &ResourceSpec,
        session: &Arc<Session>,
    ) -> bool {
        let (options, metadata) = (&spec.options, &planned.draft.metadata);
        let watches = [
            (&options.restart_on, &metadata.restart_on),
            (&options.replace_on, &metadata.replace_on),
        ];
        let watches_hold = watches.iter().all(|(ids, seen)| {
            ids.iter().all(|id| site.fingerprint(self.run, id).as_ref() == seen.get(&id.address))
        });
        let stored = planned.old.as_ref().filter(|_| planned.operation != Operation::Import);
        let old_holds =
            stored.is_none_or(|old| self.run.ledger.record(&old.key).as_ref() == Some(old));
        // Members can follow from what is live, which the steps before this one have changed.
        let outdated = site.flow.changing && !planned.difference.members.is_empty();
        let unsure = planned.uncertain || !planned.details.needs.is_empty();
        let placed = options.per_cluster.is_some() == planned.draft.place.per_cluster.is_some();
        Arc::ptr_eq(&planned.session, session)
            && planned.declared == spec.subject.properties
            && !planned.draft.object.inputs.has_unknown()
            && watches_hold
            && old_holds
            && placed
            && !outdated
            && !unsure
    }

    fn is_approved(&self, decision: &Decision, planned: Option<&Arc<Decision>>) -> bool {
        let (now, address) = (decision.operation, &decision.draft.address);
        let Some(planned) = planned else {
            let foretold = self.approved.incomplete.iter().any(|group| group.contains(address));
            return now == Operation::Same || (foretold && !now.replaces());
        };
        let then = planned.operation;
        let known = !planned.uncertain && !planned.draft.object.inputs.has_unknown();
        // A move that did not come about leaves the object where it is.
        let stayed = planned.moving && !now.replaces();
        // Whether a successor can stand beside it may turn on a name that was unknown.
        let reordered = !known && now.replaces() && then.replaces();
        // An earlier step of this run may have deleted it to make way.
        let made_way = now == Operation::Create && decision.old.is_some() && then.replaces();
        now.is_within(then) || stayed || reordered || made_way
    }
}
