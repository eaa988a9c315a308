//! A release beside what is wanted of it: what a new revision would change.

use isoform_kube::kinds::CRD;
use isoform_kube::{
    Context, Inventory, Meta, Object, Scopes, Table, Tracked, note_irreversible, note_scaling,
    plan, provider, relate,
};
use isoform_sdk::{
    Action, Call, Details, Difference, Json, MemberChange, Problem, Result, State, Value, path,
};

use crate::cluster::Queries;
use crate::draft::Draft;
use crate::history::History;
use crate::hooks::{LastHook, guards, preview};
use crate::objects::{self, is_kept, is_member_kept};
use crate::prerequisites::Prerequisites;
use crate::private::Private;
use crate::release::Release;
use crate::write::{self, Plan};

/// The inputs as a preview shows them, with the version that a range led to.
pub fn shown(inputs: &Value, version: &Json) -> Value {
    let mut shown = provider::shown_inputs(inputs);
    if version.is_string() {
        shown.set("/version", version.clone());
    }
    shown
}

/// A release as it is, and the inputs that it is to have.
pub struct Comparison<'a> {
    pub call: &'a Call,
    pub release: &'a Release,
    pub inputs: &'a Value,
    /// Empty for a new release.
    pub old: State,
    pub private: Private,
    pub inventory: Inventory,
    pub queries: &'a Queries,
}

impl<'a> Comparison<'a> {
    /// The revisions that the next one follows.
    pub fn history(&self) -> Result<History<'a>> {
        let (release, options) = (self.release, &self.release.options);
        match options.offline || options.replacing == release.id() {
            true => Ok(History::empty(release)),
            false => History::read(release),
        }
    }

    /// The next revision's number, and whether the release is installed before it.
    pub fn next_revision(&self, history: &History) -> (u32, bool) {
        match self.release.options.offline || history.is_hidden {
            true => (self.private.revision + 1, self.private.installed),
            false => (history.next(), self.private.installed && history.latest().is_some()),
        }
    }

    /// Whether the members are these objects, but for ignored fields and kept members.
    pub fn has_members(&self, objects: &[Object]) -> Result<bool> {
        self.release.has_members(&self.split_off_kept(objects).0, objects)
    }

    /// Plans the revision `draft`, of which the state will remember `next`. For `rollback`, see
    /// [`Plan::rollback`].
    pub fn revise(
        &mut self,
        draft: Draft,
        next: Private,
        rollback: Option<Json>,
        difference: &mut Difference,
    ) -> Result<()> {
        if difference.before.is_some() {
            difference.before = Some(shown(&self.old.inputs, self.old.outputs.get("/version")));
        }
        difference.after = Some(shown(self.inputs, draft.outputs.get("/version")));
        let events = write::events(self.inputs, next.installed, rollback.is_some());
        let (record, last) = (rollback.as_ref().unwrap_or(&draft.record), &self.private.hooks);
        let hooks = events.map(|event| preview::changes(record, &draft.hooks, event, last));
        let mut scopes = Scopes::of(&draft.definitions);
        let losses = guards::losses(self.release, record, events, &mut scopes)?;
        let awaited = self.private.started.as_ref().map(|hook| {
            format!("an earlier run started {hook}, which gets to finish if it is still running")
        });
        let next_hooks: Vec<_> = draft.hooks.iter().map(Into::into).collect();
        let mut checked = Difference::from(Action::Same);
        if self.release.options.checks_members {
            checked.details.origins.extend(draft.definitions.iter().filter_map(objects::origin));
            // Only a rollback's objects, which are from the state, lack their origins.
            let recorded = rollback.as_ref().map(|_| &draft.record);
            self.add_for_policies(&next_hooks, &hooks.concat(), recorded, &mut checked);
        }
        self.private = Private {
            claimed: self.private.claimed,
            former_stack: self.private.former_stack.take(),
            started: self.private.started.take(),
            hooks: next_hooks,
            ..next
        };
        self.plan(draft, hooks, rollback, difference)?;
        difference.members.extend(checked.members);
        difference.details.origins.extend(checked.details.origins);
        difference.details.displaced = checked.details.displaced;
        difference.details.losses.extend(losses);
        difference.details.reasons.extend(awaited.map(Problem::new));
        Ok(())
    }

    /// The members, and apart from them those that are dropped but that their policy keeps.
    fn split_off_kept(&self, wanted: &[Object]) -> (Inventory, Vec<Tracked>) {
        let ids: Table = wanted.iter().map(Object::id).collect();
        let is_left = |member: &Tracked| is_member_kept(member) && !ids.contains(&member.id());
        let (kept, members) = self.inventory.0.iter().cloned().partition(is_left);
        (Inventory(members), kept)
    }

    /// The answer for a release that stays as it is.
    pub fn same(&self, history: &History) -> Difference {
        let objects: Vec<_> = self.inventory.0.iter().map(|tracked| &tracked.object).collect();
        let mut details =
            Details { warnings: Vec::from_iter(history.held()), ..Details::default() };
        let additions = self.inventory.0.iter().map(|it| it.additions(&self.release.options));
        details.warnings.extend(additions.flatten());
        self.relate(&objects, &mut details);
        let mut same = Difference { details, ..Action::Same.into() };
        if self.release.options.checks_members {
            let record = history.record(self.private.revision).ok();
            self.add_for_policies(&self.private.hooks, &[], record.as_ref(), &mut same);
        }
        if !self.release.importing || self.release.options.offline || history.is_marked() {
            return same;
        }
        same.details.reasons.push(Problem::new("its record gets this stack's mark, and no more"));
        let mut state = State { outputs: self.old.outputs.clone(), ..State::default() };
        self.inventory.clone().store_in(&mut state);
        let inputs = Some(shown(self.inputs, &Json::Null));
        let (before, after, outputs) = (inputs.clone(), inputs, Some(state.outputs));
        Difference { action: Action::Update, before, after, outputs, ..same }
    }

    /// Adds what only policies need: the `hooks` that are not `running`, the members that running
    /// ones delete, and the templates of all hooks and of the objects in `record`.
    fn add_for_policies(
        &self,
        hooks: &[LastHook],
        running: &[MemberChange],
        record: Option<&Json>,
        Difference { members, details, .. }: &mut Difference,
    ) {
        if !write::skips_hooks(self.inputs) {
            members.extend(preview::idle(hooks, running, &self.private.hooks));
        }
        let templates = record.and_then(|record| objects::templates(self.release, record).ok());
        details.origins.extend(templates.unwrap_or_default());
        details.origins.extend(preview::origins(hooks, running));
        details.origins.extend(preview::origins(hooks, members));
        // Under every delete policy, a hook may delete the object of its name.
        let running = running.iter().flat_map(|hook| &hook.after);
        let taken: Table = running.map(|hook| hook.json.id()).collect();
        let deletable = self.inventory.0.iter().filter(|it| it.group_kind() != CRD);
        details.displaced = deletable.map(Tracked::id).filter(|id| taken.contains(id)).collect();
    }

    fn relate(&self, objects: &[&Object], details: &mut Details) {
        let Details { claims, occupies, mut provides, mut uses, .. } =
            relate(objects.iter().copied());
        provides.extend(self.private.kinds.iter().cloned());
        uses.extend(preview::uses(&self.private.hooks));
        uses.push(self.release.namespace_key());
        uses.retain(|key| !provides.contains(key) && !details.provides.contains(key));
        // Another resource may declare the namespace that this one would create.
        uses.extend(details.ensures.iter().cloned());
        details.provides.extend(provides);
        (details.claims, details.occupies, details.uses) = (claims, occupies, uses);
        let deleted = objects.iter().copied().filter(|object| !is_kept(object.json()));
        details.contains = relate(deleted).contains;
        note_scaling(objects, details);
    }

    /// Fills in the members, between the hooks that run before and after, the outputs and the plan.
    fn plan(
        &mut self,
        draft: Draft,
        [before, after]: [Vec<MemberChange>; 2],
        rollback: Option<Json>,
        difference: &mut Difference,
    ) -> Result<()> {
        let (release, objects) = (self.release, draft.objects);
        let Prerequisites { missing, existing, changes, lacks_namespace } =
            Prerequisites::of(release, self.inputs, draft.definitions, &objects)?;
        let mut options = release.options.clone();
        // A dry run would judge stand-ins, or meet the objects of the release that this replaces.
        options.offline |= !self.inputs.unknown.is_empty();
        // The plan may have had to leave the objects unseen, and so untried.
        options.applying &= !options.follows_change || self.queries.summary().is_none();
        options.applying |= !options.replacing.is_empty();
        let ids: Table = objects.iter().map(Object::id).collect();
        let extra = || missing.iter().filter(|object| !ids.contains(&object.id()));
        let wanted: Vec<_> = extra().chain(&objects).cloned().collect();
        let (mut old, kept_members) = self.split_off_kept(&objects);
        // A member that has become one of these hooks is the hook's to replace.
        let hooks = before.iter().chain(&after).filter_map(|hook| hook.after.as_ref());
        let hooks: Table = hooks.map(|hook| hook.json.id()).collect();
        let is_hook = |id: String| hooks.contains(&id) && !ids.contains(&id);
        let former = old.0.extract_if(.., |member| is_hook(member.id()));
        let left = former.chain(kept_members.iter().cloned());
        let left: Vec<_> = left.map(|member| member.left_in_place()).collect();
        let mut planned = plan(&Context::new(release.owner(), &options), &old, &wanted)?;
        for reference in extra().map(Object::reference) {
            planned.objects.remove(&path::pointer("", &reference.short_name()));
        }

        let mut details = planned.details;
        for member in &planned.members {
            note_irreversible(self.call, &member.id, member.action, &mut details);
        }
        details.provides = relate(&missing).provides;
        let namespace = release.namespace_key();
        details.ensures.extend(details.provides.contains(&namespace).then(|| namespace.clone()));
        self.relate(&objects.iter().collect::<Vec<_>>(), &mut details);
        // Charts see to their own restarts, and a release cannot list itself in `restartOn`.
        details.stale.retain(|(key, _)| !ids.contains(key));
        if lacks_namespace {
            let (key, name) = (namespace, &release.namespace);
            let problem = Problem::new(format!("the namespace `{name}` does not exist"));
            details.needs.retain(|(other, _)| *other != key);
            details.needs.push((key, problem.at("namespace").help("set `createNamespace: true`")));
        }
        let kept = |it: Tracked| {
            format!("{} leaves the release, but its resource policy keeps it", it.name)
        };
        let warnings = draft.warnings.into_iter().chain(kept_members.into_iter().map(kept));
        details.warnings.extend(warnings.map(Problem::new));

        let mut outputs = draft.outputs;
        outputs.set("/objects", planned.objects);
        difference.plan = serde_json::to_string(&Plan {
            record: draft.record,
            notes_are_secret: outputs.has_secret("/notes"),
            prerequisites: missing.into_iter().chain(existing).collect(),
            objects,
            replaced: planned.replaced,
            rollback,
            private: Private { memo: draft.memo, ..std::mem::take(&mut self.private) },
        })?;
        difference.members = [changes, before, planned.members, left, after].concat();
        (difference.outputs, difference.details) = (Some(outputs), details);
        Ok(())
    }
}
