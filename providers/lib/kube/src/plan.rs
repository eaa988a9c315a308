//! What it takes to get from recorded objects to wanted ones. Unchanged objects cost no request.

use isoform_sdk::host::cluster::{self, Change};
use isoform_sdk::path::Step;
use isoform_sdk::{Action, Details, Json, MemberChange, Problem, Result, Value};

use crate::api::{self, Served};
use crate::apply::Write;
use crate::inventory::by_name;
use crate::refusal::Refusal;
use crate::{Inventory, Object, Reference, Session, Table, Tracked};
use crate::{drift, expected, ignore, immutable, kinds, relate, relations, succession};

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
    let mut planner = Planner { session, details: &mut plan.details, upcoming: Table::default() };
    let (mut outputs, mut problems) = (Vec::new(), Vec::new());
    for Tracked { name, mut object, .. } in Inventory::of(wanted.to_vec()).0 {
        let id = object.reference().id();
        let before =
            positions.remove(&id).map(|index| &old.0[index]).filter(|old| !old.uid().is_empty());
        let ignored = ignore::paths(session.options, &object, &name);
        if let Some(before) = before {
            ignore::keep(&ignored, &before.object.manifest, &mut object.manifest);
        }
        let action = planner.decide(before, &object, &ignored).unwrap_or_else(|error| {
            problems.extend(error.problems);
            Action::Update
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
        let before = before.map(|before| before.object.manifest.clone());
        plan.members.push(MemberChange { id, name, action, before, after: Some(object.manifest) });
    }
    for (id, index) in positions.into_entries() {
        let Tracked { name, object, .. } = &old.0[index];
        if succession::must_make_way(session, &old.0[index], &mut plan.members, &mut plan.details) {
            plan.replaced.push(id.clone());
        }
        plan.details.warnings.extend(relations::loss(object).map(Problem::new));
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
) -> Result<(Action, Details)> {
    let mut details = relate([new]);
    let ignored = ignore::paths(session.options, new, "");
    if old
        .is_some_and(|old| ignored.iter().any(|path| ignore::is_astray(path, new, &old.live.json)))
    {
        details
            .warnings
            .push(Problem::new("a path in `ignoreChanges` leads nowhere in this object"));
    }
    let mut planner = Planner { session, details: &mut details, upcoming: Table::default() };
    match planner.decide(old, new, &ignored)? {
        // An adopted object must get the owner's mark.
        Action::Same if session.options.import => Ok((Action::Update, details)),
        action => Ok((action, details)),
    }
}

struct Planner<'a> {
    session: &'a Session<'a>,
    details: &'a mut Details,
    /// The keys of what the set writes before the object at hand.
    upcoming: Table,
}

impl Planner<'_> {
    fn decide(
        &mut self,
        old: Option<&Tracked>,
        new: &Object,
        ignored: &[&[Step]],
    ) -> Result<Action> {
        let action = self.compare(old, new, ignored)?;
        succession::review(self.session, old, new, action, self.details)?;
        Ok(action)
    }

    fn compare(
        &mut self,
        old: Option<&Tracked>,
        new: &Object,
        ignored: &[&[Step]],
    ) -> Result<Action> {
        let options = self.session.options;
        let Some(old) = old else {
            if !options.offline && !options.applying {
                let refusal = self.rehearse(None, new, &[]).err();
                self.judge(new, refusal)?;
            }
            return Ok(Action::Create);
        };
        if old.is_going() {
            let reason = Problem::new("it is being deleted, and is made anew once it has gone");
            self.details.reasons.push(unplaced(new).locate(reason));
            return Ok(Action::Update);
        }
        let complete = new.manifest.unknown.is_empty();
        if complete && old.object.manifest.json == new.manifest.json && !old.uid().is_empty() {
            self.note_restart(new, false);
            return Ok(Action::Same);
        }
        let mut suspects = immutable::changes(old, new);
        let asked = !options.offline && (!options.applying || !suspects.is_empty());
        let refusal = if asked { self.rehearse(Some(old), new, ignored).err() } else { None };
        let forbidden = complete && refusal.as_ref().is_some_and(Refusal::forbids_change);
        if asked && complete && matches!(refusal, None | Some(Refusal::Invalid(_))) && !forbidden {
            suspects.clear();
        } else if !forbidden || suspects.iter().any(|suspect| suspect.likely) {
            suspects.retain(|suspect| suspect.likely);
        }
        if suspects.is_empty() {
            self.judge(new, refusal)?;
            self.note_update(old, new);
            return Ok(Action::Update);
        }
        self.judge(new, refusal.filter(|refusal| matches!(refusal, Refusal::Malformed(_))))?;
        if new.origin.is_some() && !options.offline {
            // A member's successor gets no `diff` of its own.
            self.judge(new, self.validate_successor(new).err())?;
        }
        self.details.uncertain |= !complete;
        for suspect in suspects {
            let verb = if suspect.known {
                "cannot be changed in place"
            } else {
                "may change, and is immutable"
            };
            let reason = Problem::new(format!("{} {verb}", suspect.path)).at(suspect.path);
            self.details.reasons.push(unplaced(new).locate(reason));
        }
        self.note_content(old, new);
        Ok(Action::Replace)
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
        if !respelt
            && (held || spec["updateStrategy"]["rollingUpdate"]["partition"].as_u64() > Some(0))
        {
            let warning = "some of its pods keep the old template, so keep what they use: \
                           `up --no-delete` spares a ConfigMap or Secret that is replaced";
            self.details.warnings.push(unplaced(new).locate(Problem::new(warning)));
        }
        if rolls && kinds::rolls_out(new.reference().group_kind()) {
            let reason = Problem::new("spec.template changes, so new pods are rolled out");
            self.details.reasons.push(unplaced(new).locate(reason.at("spec.template")));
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

    /// Tries the write as a dry run, as far as what is unknown or missing allows.
    fn rehearse(
        &mut self,
        old: Option<&Tracked>,
        new: &Object,
        ignored: &[&[Step]],
    ) -> Result<(), Refusal> {
        let reference = new.reference();
        if self.upcoming.contains(&reference.kind_key()) {
            return Ok(());
        }
        let served = Served::find(&reference, false)?.ok_or(Refusal::Unserved)?;
        let homeless = served.namespaced
            && (reference.namespace.is_empty()
                || (old.is_none() && self.lacks_namespace(&reference)));
        if homeless || !new.manifest.unknown.is_empty() {
            self.validate_stand_in(&served, new, homeless)?;
            return if homeless && !reference.namespace.is_empty() {
                Err(Refusal::NoNamespace)
            } else {
                Ok(())
            };
        }
        let (session, adopt) = (self.session, self.session.options.import);
        if session.options.replacing == reference.id() {
            return self.validate_successor(new);
        }
        let reply =
            Write { session, object: new, old, ignored, adopt, dry_run: true }.run(&served)?;
        let warnings = reply.warnings.into_iter().map(|warning| new.locate(Problem::new(warning)));
        self.details.warnings.extend(warnings);
        Ok(())
    }

    /// Asks the host's shared watch, since the server takes its time over a missing namespace.
    fn lacks_namespace(&self, reference: &Reference) -> bool {
        matches!(
            cluster::watch("/api/v1/namespaces", &reference.namespace, api::NO_VERSION, 0),
            Ok(Change::Gone(_))
        )
    }

    /// Validates an object whose name its predecessor still holds, before that one is deleted.
    fn validate_successor(&self, new: &Object) -> Result<(), Refusal> {
        let served = Served::find(&new.reference(), false)?.ok_or(Refusal::Unserved)?;
        self.validate_stand_in(&served, new, false)
    }

    /// Validates a copy under a free name, and in the default namespace if its own is missing.
    fn validate_stand_in(
        &self,
        served: &Served,
        new: &Object,
        homeless: bool,
    ) -> Result<(), Refusal> {
        let names = ["/metadata/name", "/metadata/namespace"];
        let complete = new.manifest.unknown.iter().all(|mark| names.contains(&mark.as_str()));
        let mut copy = Object { manifest: new.manifest.json.clone().into(), origin: None };
        // These kinds derive their name from their spec.
        if !matches!(new.reference().kind.as_str(), "CustomResourceDefinition" | "APIService") {
            copy.manifest.set(names[0], Json::from("isoform-dry-run"));
        }
        if homeless {
            copy.manifest.set(names[1], Json::from(api::default_namespace()?));
        }
        let write = Write {
            session: self.session,
            object: &copy,
            old: None,
            ignored: &[],
            adopt: false,
            dry_run: true,
        };
        let (mut problems, malformed) = match write.run(served) {
            Err(Refusal::Malformed(problems)) => (problems, true),
            Err(Refusal::Invalid(problems)) if complete => (problems, false),
            _ => return Ok(()),
        };
        problems.retain(|Problem { message, .. }| {
            let borrowed = ["already allocated", "isoform-dry-run", "metadata.name"];
            (complete || message.ends_with("unknown field"))
                && !borrowed.iter().any(|words| message.contains(words))
        });
        match problems {
            problems if problems.is_empty() => Ok(()),
            problems if malformed => Err(Refusal::Malformed(problems)),
            problems => Err(Refusal::Invalid(problems)),
        }
    }

    /// Turns a dry run's refusal into an error, a need or a warning.
    fn judge(&mut self, new: &Object, refusal: Option<Refusal>) -> Result<()> {
        let Some(refusal) = refusal else { return Ok(()) };
        let reference = new.reference();
        let custom = !kinds::is_built_in(reference.group());
        let key = match &refusal {
            Refusal::NoNamespace => Some(reference.namespace_key()),
            // The run may yet create or change the kind's definition.
            Refusal::Unserved | Refusal::Malformed(_) | Refusal::Invalid(_) if custom => {
                Some(reference.kind_key())
            }
            // These may depend on what the run creates first, or on rights that only it has.
            Refusal::Blocked(why) | Refusal::Denied(why) | Refusal::Unsure(why) => {
                let warning = format!("the cluster did not accept a dry run: {why}");
                self.details.warnings.push(new.locate(Problem::new(warning)));
                return Ok(());
            }
            _ => None,
        };
        let help = match refusal {
            Refusal::Unserved => {
                api::nearest_kind(&reference).map(|kind| format!("did you mean `{kind}`?"))
            }
            Refusal::Invalid(ref problems)
                if problems.iter().any(|p| p.message.contains("immutable")) =>
            {
                Some("undo the change, or make the object anew with `--replace`".into())
            }
            _ => None,
        };
        let mut error = refusal.into_error(&reference);
        if let (Some(problem), Some(help)) = (error.problems.first_mut(), help) {
            problem.help = Some(help);
        }
        let error = new.blame(error);
        let Some(key) = key else { return Err(error) };
        // One need for each key says enough about a set.
        let repeated = self.details.needs.last().is_some_and(|(last, _)| *last == key);
        if !self.upcoming.contains(&key) && !repeated {
            self.details
                .needs
                .extend(error.problems.into_iter().map(|problem| (key.clone(), problem)));
        }
        Ok(())
    }
}

/// Stands for a member in notes that need its name but not its file.
fn unplaced(object: &Object) -> Object {
    let Reference { kind, namespace, name, .. } = object.reference();
    let manifest =
        isoform_sdk::json!({"kind": kind, "metadata": {"namespace": namespace, "name": name}});
    Object { manifest: manifest.into(), origin: object.origin.as_ref().map(|_| String::new()) }
}
