//! The action for one object. One that is unchanged costs no request.

use isoform_sdk::{Action, Details, Json, Problem, Result};

use super::{Sides, dry_run, preview, replacement, rollback};
use crate::api::access::NO_DRY_RUN;
use crate::api::{self, ApiResource, WriteError, WriteResult};
use crate::apply::Write;
use crate::fields::{Field, drift, immutable, undeclared};
use crate::object::{Meta, Tracked, kinds, workload};
use crate::{Table, text};

/// An action and, for an update, what its preview compares.
type Decision = (Action, Option<Sides>);

/// Decides what a write takes. `upcoming` has the keys of what its resource writes before it.
pub fn decide(write: Write, upcoming: &Table, details: &mut Details) -> Result<Decision> {
    let write = Write { adopt: write.context.options.import, ..write };
    let mut planner = Planner { write, upcoming, details, live: None, is_untried: false };
    let (mut action, sides) = match write.old {
        Some(old) => planner.compare(old)?,
        None => planner.create()?,
    };
    if write.old.is_some_and(|old| rollback::replaces(write.context.options, old, action)) {
        action = Action::Replace;
    }
    replacement::review(&write, action, planner.live, details)?;
    Ok((action, sides))
}

struct Planner<'a> {
    write: Write<'a>,
    upcoming: &'a Table,
    details: &'a mut Details,
    /// The object, once it has been read.
    live: Option<Json>,
    /// The account of a preview may send no dry run.
    is_untried: bool,
}

impl Planner<'_> {
    fn create(&mut self) -> Result<Decision> {
        let Write { context, object: new, .. } = self.write;
        new.check_depth()?;
        if context.options.offline || context.options.applying {
            return Ok((Action::Create, None));
        }
        let result = self.dry_run(&Write { ignored: &[], ..self.write });
        let version = result.as_ref().map_or("", |result| text(result.meta("resourceVersion")));
        let exists = !["", api::NO_VERSION].contains(&version);
        self.judge(result.err())?;
        if !(exists || self.is_untried && self.live.is_some()) {
            return Ok((Action::Create, None));
        }
        // The object is new to this resource but exists: another release gives it up, say.
        let reason = format!("{} exists, and is taken over", new.reference());
        self.details.reasons.push(Problem::new(reason));
        if self.live.is_none() {
            self.live = api::fetch(&new.reference())?;
        }
        let Some(live) = &self.live else { return Ok((Action::Create, None)) };
        let before = undeclared::as_found(new, live, &context.owner);
        Ok((Action::Update, Some(Sides { before, after: new.clone(), dropped: Vec::new() })))
    }

    fn compare(&mut self, old: &Tracked) -> Result<Decision> {
        let write @ Write { object: new, adopt, .. } = self.write;
        let options = write.context.options;
        if old.is_going() {
            self.explain(Problem::new("it is being deleted, and is made anew once it has gone"));
            return Ok((Action::Update, None));
        }
        let complete = new.manifest.unknown.is_empty();
        let is_same = complete && old.json() == new.json();
        if is_same && old.is_written() && !adopt {
            self.details.warnings.extend(old.additions(options));
            self.note_stale_configuration();
            return Ok((Action::Same, None));
        }
        new.check_depth()?;
        // The dry run reports what keeps the object from being read.
        let served =
            (!options.offline).then(|| ApiResource::find(&new.reference()).ok()?).flatten();
        self.live = served.as_ref().and_then(|served| served.get(&new.reference()).ok()?);
        let mut changes = immutable::changes(old, new);
        let asked = !options.offline && (!options.applying || !changes.is_empty() || adopt);
        let (result, failure) = match asked.then(|| self.dry_run(&write)) {
            Some(Ok(result)) => (result, None),
            outcome => (Json::Null, outcome.and_then(Result::err)),
        };
        let forbidden = complete && failure.as_ref().is_some_and(WriteError::forbids_change);
        let is_allowed = asked
            && complete
            && matches!(failure, None | Some(WriteError::Invalid(_)))
            && !forbidden
            && !immutable::gains_address(old, new);
        if is_allowed {
            changes.clear();
        } else if !forbidden || changes.iter().any(|change| change.likely) {
            changes.retain(|change| change.likely);
        }
        self.details.uncertain |= !complete;
        if kinds::holds_config(new.group_kind()) && !new.has_content_of(&old.object) {
            self.details.changed.push(new.id());
        }
        if changes.is_empty() {
            self.judge(failure)?;
            self.note_rollout(old);
            let sides = served.and_then(|served| self.show(old, &served, &result));
            let shows_nothing = |sides: &Sides| sides.before.json() == new.json();
            let is_same = is_same && adopt && sides.as_ref().is_some_and(shows_nothing);
            return Ok((if is_same { Action::Same } else { Action::Update }, sides));
        }
        self.judge(failure.filter(|failure| matches!(failure, WriteError::Malformed(_))))?;
        if new.origin.is_some() && !options.offline {
            // A member's successor gets no `diff` of its own.
            let failure = dry_run::validate_successor(&write, self.details).err();
            self.judge(failure)?;
        }
        for immutable::Change { path, known, .. } in changes {
            let why =
                if known { "cannot be changed in place" } else { "may change, and is immutable" };
            self.explain(Problem::new(format!("{path} {why}")).at(path));
        }
        Ok((Action::Replace, None))
    }

    fn dry_run(&mut self, write: &Write) -> WriteResult<Json> {
        let result = dry_run::attempt(write, &mut self.live, self.upcoming, self.details);
        self.is_untried = result.as_ref().is_err_and(|why| why.is_excused(write.context.options));
        self.details.unchecked.extend(self.is_untried.then(|| NO_DRY_RUN.into()));
        result
    }

    fn judge(&mut self, failure: Option<WriteError>) -> Result<()> {
        let failure = failure.filter(|why| !why.is_excused(self.write.context.options));
        let judge =
            |failure| dry_run::judge(self.write.object, failure, self.upcoming, self.details);
        failure.map_or(Ok(()), judge)
    }

    fn explain(&mut self, reason: Problem) {
        self.details.reasons.push(self.write.object.name_in(reason));
    }

    /// What an update does to the live object, with a warning of the undeclared fields that stay.
    fn show(&mut self, old: &Tracked, served: &ApiResource, result: &Json) -> Option<Sides> {
        let (write, live) = (&self.write, self.live.as_ref()?);
        let result = (!self.is_untried).then_some(result);
        let sides = preview::sides(write, served, &old.object, live, result, self.details);
        // An import names what any tool has set, and so must tell the defaults among it.
        let fresh = write.adopt.then(|| write.as_new(served)).flatten().unwrap_or_default();
        let explained = |field: &Field| {
            field.get(live) == field.get(&fresh)
                || sides.dropped.iter().any(|dropped| dropped.contains(field))
        };
        let seen = if write.adopt { live } else { &old.live.json };
        let warning = undeclared::warning(seen, write.object, write.ignored, &explained);
        self.details.warnings.extend(warning);
        Some(sides)
    }

    /// Says whether an update replaces a workload's pods.
    fn note_rollout(&mut self, old: &Tracked) {
        let (new, pointer) = (self.write.object, "/spec/template");
        let (before, after) = (old.object.manifest.get(pointer), new.manifest.get(pointer));
        let respelt = drift::satisfies(before, after) && drift::satisfies(after, before);
        let spec = &new.json()["spec"];
        let held = spec["paused"] == true || spec["updateStrategy"]["type"] == "OnDelete";
        if held || (respelt && new.manifest.is_known(pointer)) {
            self.note_stale_configuration();
        } else if kinds::rolls_out(new.group_kind()) {
            self.details.restarts.push(new.id());
            // A member's heading says so.
            if new.origin.is_none() {
                let reason = Problem::new("spec.template changes, so new pods are rolled out");
                self.explain(reason.at("spec.template"));
            }
        }
    }

    /// Lists the ConfigMaps and Secrets of a workload whose pods keep running.
    fn note_stale_configuration(&mut self) {
        let (new, reference) = (self.write.object, self.write.object.reference());
        if !kinds::rolls_out(new.group_kind()) {
            return;
        }
        for config in workload::configuration(new.json()) {
            let message = format!(
                "{config} changes in place, but {reference}, which uses it, will not restart"
            );
            self.details.stale.push((config.id(), message));
        }
    }
}
