//! What it takes to get from recorded objects to wanted ones. Unchanged objects cost no request.

use isoform_sdk::path::Step;
use isoform_sdk::{Action, Details, Json, MemberChange, Problem, Result, Value};

use crate::api::{self, Served};
use crate::apply::Write;
use crate::autoscaling::Targets;
use crate::field::Field;
use crate::inventory::by_name;
use crate::preview::{self, Sides};
use crate::refusal::Refusal;
use crate::rehearsal::validate_successor;
use crate::{Inventory, Object, Session, Table, Tracked};
use crate::{additions, drift, expected, ignore, immutable, kinds, relate, relations};
use crate::{import, succession, text, verify};

/// The changes to a set of objects.
#[derive(Debug, Default)]
pub struct Plan {
    /// The members that change, dropped ones included.
    pub members: Vec<MemberChange>,
    /// The ids of those that must be deleted and made anew.
    pub replaced: Vec<String>,
    /// What is known of the output `objects`.
    pub objects: Value,
    /// Keys, reasons and warnings for the whole set.
    pub details: Details,
}

/// Compares a set with its record, and has the cluster validate what changes.
pub fn plan(session: &Session, old: &Inventory, wanted: &[Object]) -> Result<Plan> {
    let mut positions = old.positions();
    let mut plan = Plan { details: relate(wanted), ..Plan::default() };
    let mut planner = Planner::new(session, &mut plan.details, wanted);
    let (mut outputs, mut problems) = (Vec::new(), Vec::new());
    for Tracked { name, mut object, .. } in Inventory::of(wanted.to_vec()).0 {
        let id = object.reference().id();
        let before =
            positions.remove(&id).map(|index| &old.0[index]).filter(|old| !old.uid().is_empty());
        let ignored = ignore::paths(session.options, &object, &name);
        if let Some(before) = before {
            ignore::keep(&ignored, &before.object.manifest, &mut object.manifest);
        }
        let (action, sides) = planner.decide(before, &object, &ignored).unwrap_or_else(|error| {
            problems.extend(error.problems);
            (Action::Update, None)
        });
        if let Some(before) = before.filter(|_| action == Action::Same) {
            outputs.push((name, before.live.clone()));
            continue;
        }
        if action == Action::Replace {
            plan.replaced.push(id.clone());
        }
        for key in relations::provided(&object) {
            planner.upcoming.add(key);
        }
        let updated = before.filter(|old| action == Action::Update && !old.is_going());
        outputs.push((name.clone(), expected(&object, updated, session.options)));
        let (before, after) = match sides {
            Some(sides) => (Some(sides.before.manifest), sides.after.manifest),
            None => (before.map(|before| before.object.manifest.clone()), object.manifest),
        };
        plan.members.push(MemberChange { id, name, action, before, after: Some(after) });
    }
    for (id, index) in positions.into_entries() {
        let Tracked { name, object, .. } = &old.0[index];
        if succession::must_make_way(session, &old.0[index], &mut plan.members, &mut plan.details) {
            plan.replaced.push(id.clone());
        }
        let (name, before) = (name.clone(), Some(object.manifest.clone()));
        plan.members.push(MemberChange { id, name, action: Action::Delete, before, after: None });
    }
    let names = || outputs.iter().map(|(name, _)| name.as_str());
    if session
        .options
        .ignore_changes
        .iter()
        .any(|path| !names().any(|name| ignore::is_about(path, name)))
    {
        let problem = Problem::new("a path in `ignoreChanges` names none of its objects");
        plan.details
            .warnings
            .push(problem.help("write it like `objects['Deployment/api'].spec.replicas`"));
    }
    plan.objects = by_name(outputs);
    if problems.is_empty() { Ok(plan) } else { Err(problems.into()) }
}

/// The same for a resource that is one object, and that `old` names too.
pub fn plan_object(
    session: &Session,
    old: Option<&Tracked>,
    new: &Object,
) -> Result<(Action, Details, Option<Sides>)> {
    let mut details = relate([new]);
    let ignored = ignore::paths(session.options, new, "");
    if old
        .is_some_and(|old| ignored.iter().any(|path| ignore::is_astray(path, new, &old.live.json)))
    {
        details
            .warnings
            .push(Problem::new("a path in `ignoreChanges` leads nowhere in this object"));
    }
    let (action, sides) = Planner::new(session, &mut details, &[]).decide(old, new, &ignored)?;
    if old.is_none() {
        // The resource is new, even if it takes an object over.
        return Ok((Action::Create, details, sides));
    }
    // An adopted object must get the owner's mark.
    let is_adopted = action == Action::Same && session.options.import;
    Ok((if is_adopted { Action::Update } else { action }, details, sides))
}

pub struct Planner<'a> {
    pub session: &'a Session<'a>,
    pub details: &'a mut Details,
    /// The keys of what the set writes before the object at hand.
    pub upcoming: Table,
    scaled: Targets,
}

impl<'a> Planner<'a> {
    fn new(session: &'a Session<'a>, details: &'a mut Details, set: &[Object]) -> Self {
        Self { session, details, upcoming: Table::default(), scaled: Targets::of(set.iter()) }
    }

    /// The action and, for an update, what its preview compares.
    fn decide(
        &mut self,
        old: Option<&Tracked>,
        new: &Object,
        ignored: &[&[Step]],
    ) -> Result<(Action, Option<Sides>)> {
        let (action, sides) = self.compare(old, new, ignored)?;
        succession::review(self.session, old, new, action, self.details)?;
        Ok((action, sides))
    }

    fn compare(
        &mut self,
        old: Option<&Tracked>,
        new: &Object,
        ignored: &[&[Step]],
    ) -> Result<(Action, Option<Sides>)> {
        let (session, options) = (self.session, self.session.options);
        let (adopt, autoscaled) = (options.import, self.scaled.contains(&new.reference()));
        let write = Write { session, object: new, old, ignored, adopt, autoscaled, dry_run: true };
        let Some(old) = old else {
            new.check_depth()?;
            if !options.offline && !options.applying {
                let result = self.rehearse(&Write { ignored: &[], ..write }, None);
                let version = result.as_ref().map(|it| text(&it["metadata"]["resourceVersion"]));
                if version.is_ok_and(|version| !["", api::NO_VERSION].contains(&version)) {
                    return self.take_over(new);
                }
                self.judge(new, result.err())?;
            }
            return Ok((Action::Create, None));
        };
        if old.is_going() {
            let reason = Problem::new("it is being deleted, and is made anew once it has gone");
            self.details.reasons.push(new.unplaced().locate(reason));
            return Ok((Action::Update, None));
        }
        let complete = new.manifest.unknown.is_empty();
        let is_same = complete && old.object.manifest.json == new.manifest.json;
        if is_same && !old.uid().is_empty() && !adopt {
            self.details.warnings.extend(old.additions(options));
            self.note_restart(new, false);
            return Ok((Action::Same, None));
        }
        new.check_depth()?;
        // The dry run reports what keeps the object from being read.
        let served = (!options.offline).then(|| Served::find(&new.reference(), false).ok()?);
        let served = served.flatten();
        let live = served.as_ref().and_then(|served| served.get(&new.reference()).ok()?);
        let mut suspects = immutable::changes(old, new);
        let asked = !options.offline && (!options.applying || !suspects.is_empty() || adopt);
        let (result, refusal) = match asked.then(|| self.rehearse(&write, live.clone())) {
            Some(Ok(result)) => (result, None),
            outcome => (Json::Null, outcome.and_then(|outcome| outcome.err())),
        };
        let forbidden = complete && refusal.as_ref().is_some_and(Refusal::forbids_change);
        let is_allowed = asked
            && complete
            && matches!(refusal, None | Some(Refusal::Invalid(_)))
            && !forbidden
            && !immutable::gains_address(old, new);
        if is_allowed {
            suspects.clear();
        } else if !forbidden || suspects.iter().any(|suspect| suspect.likely) {
            suspects.retain(|suspect| suspect.likely);
        }
        if suspects.is_empty() {
            self.judge(new, refusal)?;
            self.note_update(old, new);
            let seen = served.zip(live);
            let sides = seen.map(|(served, live)| self.show(&write, old, &served, &live, &result));
            let shows_nothing = |sides: &Sides| sides.before.manifest.json == new.manifest.json;
            let is_same = is_same && adopt && sides.as_ref().is_some_and(shows_nothing);
            return Ok((if is_same { Action::Same } else { Action::Update }, sides));
        }
        self.judge(new, refusal.filter(|refusal| matches!(refusal, Refusal::Malformed(_))))?;
        if new.origin.is_some() && !options.offline {
            // A member's successor gets no `diff` of its own.
            self.judge(new, validate_successor(&write).err())?;
        }
        self.details.uncertain |= !complete;
        for suspect in suspects {
            let verb = if suspect.known {
                "cannot be changed in place"
            } else {
                "may change, and is immutable"
            };
            let reason = Problem::new(format!("{} {verb}", suspect.path)).at(suspect.path);
            self.details.reasons.push(new.unplaced().locate(reason));
        }
        self.note_content(old, new);
        Ok((Action::Replace, None))
    }

    /// Shows what becomes of an object that is new to this resource but exists, such as one that
    /// another release gives up.
    fn take_over(&mut self, new: &Object) -> Result<(Action, Option<Sides>)> {
        let (reference, owner) = (new.reference(), &self.session.owner);
        self.details.reasons.push(Problem::new(format!("{reference} exists, and is taken over")));
        let Some(live) = api::fetch(&reference)? else { return Ok((Action::Create, None)) };
        let before = import::as_found(new, &live, owner);
        Ok((Action::Update, Some(Sides { before, after: new.clone(), dropped: Vec::new() })))
    }

    /// What an update does to the live object, with a warning of the undeclared fields that stay.
    fn show(
        &mut self,
        write: &Write,
        old: &Tracked,
        served: &Served,
        live: &Json,
        result: &Json,
    ) -> Sides {
        let sides = preview::sides(write, &old.object, live, result, self.details);
        // An import names what any tool has set, and so must tell the defaults among it.
        let fresh = write.adopt.then(|| verify::fresh(write, served)).flatten().unwrap_or_default();
        let explained = |field: &Field| {
            field.get(live) == field.get(&fresh)
                || sides.dropped.iter().any(|dropped| dropped.contains(field))
        };
        let seen = if write.adopt { live } else { &old.live.json };
        let warning = additions::warning(seen, write.object, write.ignored, &explained);
        self.details.warnings.extend(warning);
        sides
    }

    fn note_update(&mut self, old: &Tracked, new: &Object) {
        self.details.uncertain |= !new.manifest.unknown.is_empty();
        self.note_content(old, new);
        let pointer = "/spec/template";
        let (before, after) = (old.object.manifest.get(pointer), new.manifest.get(pointer));
        let respelt = drift::satisfies(before, after) && drift::satisfies(after, before);
        let spec = &new.manifest.json["spec"];
        let held = spec["paused"] == true || spec["updateStrategy"]["type"] == "OnDelete";
        let rolls = (!new.manifest.is_known(pointer) || !respelt) && !held;
        self.note_restart(new, rolls);
        if rolls && kinds::rolls_out(new.reference().group_kind()) {
            let reason = Problem::new("spec.template changes, so new pods are rolled out");
            self.details.reasons.push(new.unplaced().locate(reason.at("spec.template")));
        }
    }

    fn note_content(&mut self, old: &Tracked, new: &Object) {
        let reference = new.reference();
        if kinds::holds_config(reference.group_kind()) && !new.has_content_of(&old.object) {
            self.details.changed.push(reference.id());
        }
    }

    fn note_restart(&mut self, workload: &Object, rolls: bool) {
        let reference = workload.reference();
        if rolls || !kinds::rolls_out(reference.group_kind()) {
            return;
        }
        for config in relations::configuration(&reference, &workload.manifest.json) {
            let message = format!(
                "{config} changes in place, but {reference}, which uses it, will not restart; \
                 as a resource of its own, list it in `options.restartOn` or let its name be generated"
            );
            self.details.stale.push((config.id(), message));
        }
    }
}
