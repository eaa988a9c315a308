//! Deciding whether a release needs a new revision, and what that would change.

use isoform_chart::Chart;
use isoform_kube::{
    Context, Inventory, Meta, Object, Scopes, Table, Tracked, plan, provider, relate, text,
};
use isoform_sdk::{
    Action, Call, Details, Difference, Json, MemberChange, Options, Problem, Result, State, Value,
    json, path,
};

use crate::cluster::Queries;
use crate::digest::Digest;
use crate::draft::{Draft, Request};
use crate::history::History;
use crate::hooks::{guards, preview};
use crate::objects::{self, is_kept, is_member_kept};
use crate::prerequisites::{self, Prerequisites};
use crate::private::{Private, members_digest};
use crate::release::Release;
use crate::write::{self, Plan};
use crate::{inputs, record, source};

pub fn diff(call: &Call, old: Option<State>, inputs: &Value) -> Result<Difference> {
    let mut difference =
        Difference::from(if old.is_some() { Action::Update } else { Action::Create });
    difference.after = Some(shown(inputs, &Json::Null));
    let mut old = old.unwrap_or_default();
    if difference.action == Action::Update {
        difference.before = Some(shown(&old.inputs, &Json::Null));
        for field in ["name", "namespace"] {
            let pointer = format!("/{field}");
            if inputs.get(&pointer) != old.inputs.get(&pointer) {
                let reason = Problem::new(format!("a release's {field} cannot be changed"));
                difference.details.reasons.push(reason.at(field));
                difference.details.uncertain = !inputs.is_known(&pointer);
                difference.action = Action::Replace;
            }
        }
    }
    if difference.action == Action::Replace {
        return Ok(difference);
    }
    let release = &Release::declared(call, inputs);
    let (private, inventory) = (Private::of(&old)?, Inventory::take_from(&mut old));
    let former_stack = private.former_stack.clone().filter(|_| release.importing);
    let queries = &Queries::default();
    let mut comparison = Comparison { release, inputs, old, private, inventory, queries };
    let certain = inputs.unknown.is_empty() && !call.options.offline;
    let named = inputs.is_known("/name") && inputs.is_known("/namespace");
    let has_values = inputs.is_known("/values") || inputs.get("/values").is_object();
    let can_render = named && has_values && inputs::is_located(inputs);
    let attempt = can_render.then(|| comparison.decide(difference.clone()));
    // What the chart has asked of the cluster may have another answer once those steps are taken.
    let waits = call.options.follows_change && !call.options.applying;
    let pending = queries.summary().filter(|_| waits);
    let is_rendered = matches!(attempt, Some(Ok(_)));
    match attempt {
        Some(Ok(guess)) => difference = guess,
        Some(Err(error)) if certain && pending.is_none() => return Err(error),
        // The real values and the real cluster may well do better than their stand-ins.
        Some(Err(error)) => difference.details.warnings.push(Problem::new(format!(
            "its objects cannot be shown until all that it depends on is known: {error}"
        ))),
        None => difference.details.reasons.push(Problem::new(
            "its objects cannot be shown until its chart, name and values are known",
        )),
    }
    if !is_rendered && inputs.is_known("/namespace") {
        prerequisites::plan_namespace(release, inputs, &mut difference.details)?;
    }
    difference.details.owned_by = former_stack;
    if let Some(asked) = pending {
        difference.details.uncertain = true;
        difference.details.reasons.push(Problem::new(format!(
            "it is rendered again after what it depends on, since the chart looks for {asked}"
        )));
    }
    if certain && is_rendered {
        return Ok(difference);
    }
    if difference.action != Action::Same {
        let known = ["name", "namespace", "chart", "version", "appVersion"];
        let guessed = difference.outputs.unwrap_or_else(|| inputs.clone());
        let mut outputs = Value { json: json!({}), ..Value::unknown() };
        for key in &known[..if difference.plan.is_empty() { 2 } else { known.len() }] {
            if !text(&guessed.json[key]).is_empty() {
                outputs.json[key] = guessed.json[key].clone();
            }
        }
        (difference.outputs, difference.plan) = (Some(outputs), String::new());
        difference.details.uncertain = true;
    }
    Ok(difference)
}

/// The inputs as a preview shows them, with the version that a range led to.
fn shown(inputs: &Value, version: &Json) -> Value {
    let mut shown = provider::shown_inputs(inputs);
    if version.is_string() {
        shown.set("/version", version.clone());
    }
    shown
}

struct Comparison<'a> {
    release: &'a Release,
    inputs: &'a Value,
    /// Empty for a new release.
    old: State,
    private: Private,
    inventory: Inventory,
    queries: &'a Queries,
}

impl Comparison<'_> {
    fn decide(&mut self, mut difference: Difference) -> Result<Difference> {
        let (release, inputs, options) = (self.release, self.inputs, &self.release.options);
        let history = match options.offline || options.replacing == release.id() {
            true => History::empty(release),
            false => History::read(release)?,
        };
        let may_stay = self.private.deployed && inputs.unknown.is_empty() && !self.has_new_secret();
        let is_intact = may_stay && self.is_intact(&history);
        let is_ours = !self.private.content.is_empty();
        // Charts branch on `IsUpgrade` and on what `lookup` finds, so a render would prove nothing.
        if is_intact && is_ours && !options.upgrade && self.old.inputs.json == inputs.json {
            return Ok(self.same(&history));
        }
        let same = |pointer| self.old.inputs.get(pointer) == inputs.get(pointer);
        let mut pins = if options.upgrade { Vec::new() } else { self.private.pins.clone() };
        pins.retain(|pin| !pin.place.is_empty() || same("/version"));
        let (chart, pins) = source::load(inputs, &pins, false)?;
        let values = inputs::values(inputs)?;
        let content = self.content(&chart, &values);
        let is_current = may_stay
            && match is_ours || options.offline {
                true => content == self.private.content,
                // Helm's record has no subcharts, but the digest of the local files does.
                false => {
                    (self.old.inputs.get("/digest").is_null()
                        || same("/digest") && same("/restart"))
                        && record::is_of(&history.record(self.private.revision)?, &chart, &values)
                }
            };
        if is_current && is_intact {
            return Ok(self.same(&history));
        }
        history.check_writable(&self.private)?;

        let is_upgrade = self.private.installed && (options.offline || history.latest().is_some());
        let revision = if options.offline { self.private.revision + 1 } else { history.next() };
        let memo = std::mem::take(&mut self.private.memo);
        let earlier = &|rendered: &_| history.earlier(self.private.revision, rendered);
        let (chart, queries) = (&chart, Some(self.queries));
        let draft =
            Request { release, chart, inputs, revision, is_upgrade, memo, earlier, queries }
                .draft()?;
        if difference.before.is_some() {
            difference.before = Some(shown(&self.old.inputs, self.old.outputs.get("/version")));
        }
        difference.after = Some(shown(inputs, draft.outputs.get("/version")));
        let events = write::events(inputs, is_upgrade);
        let last = &self.private.hooks;
        let hooks = events.map(|event| preview::changes(&draft.record, &draft.hooks, event, last));
        let mut scopes = Scopes::of(&draft.definitions);
        let losses = guards::losses(release, &draft.record, events, &mut scopes)?;
        let awaited = self.private.started.as_ref().map(|hook| {
            format!("an earlier run started {hook}, which gets to finish if it is still running")
        });
        let reason = self.reason(is_current);
        self.private = Private {
            revision,
            installed: is_upgrade,
            claimed: self.private.claimed,
            former_stack: self.private.former_stack.take(),
            started: self.private.started.take(),
            hooks: draft.hooks.iter().map(Into::into).collect(),
            content,
            pins,
            kinds: draft.definitions.iter().filter_map(Object::defined_kind).collect(),
            ..Private::default()
        };
        self.plan(draft, hooks, &mut difference)?;
        difference.details.losses.extend(losses);
        difference.details.reasons.extend(reason.into_iter().chain(awaited).map(Problem::new));
        Ok(difference)
    }

    /// Why there is a new revision, where the inputs do not show it.
    fn reason(&self, is_current: bool) -> Option<String> {
        let Private { revision, deployed, content, .. } = &self.private;
        let (before, now) = (self.old.inputs.get("/digest"), self.inputs.get("/digest"));
        Some(match () {
            () if *revision == 0 => return None,
            () if !deployed => format!("revision {revision} is not deployed"),
            () if is_current => "its objects have drifted".into(),
            () if content.is_empty() => {
                format!("revision {revision}, which Helm wrote, has another chart or other values")
            }
            () if self.has_new_secret() => "a value has become secret".into(),
            () if before != now => "its chart or its values files have changed".into(),
            () => return None,
        })
    }

    /// Whether a value that was deployed in the clear is secret now. Only a render can tell which
    /// fields of the members come from it.
    fn has_new_secret(&self) -> bool {
        let old = &self.old.inputs;
        let was_clear = |mark: &String| !old.has_secret(mark) && !old.get(mark).is_null();
        !self.private.content.is_empty() && self.inputs.secret.iter().any(was_clear)
    }

    fn content(&self, chart: &Chart, values: &Json) -> String {
        let mut digest = Digest::default();
        chart.fingerprint(&mut |part| digest.add(part));
        digest.add_json(values);
        digest.add_json(self.inputs.get("/restart"));
        digest.add(self.inputs.str("/crds").unwrap_or("create").as_bytes());
        digest.finish()
    }

    /// Whether the members are as the deployed revision has them, but for ignored fields.
    fn is_intact(&self, history: &History) -> bool {
        let compare = || -> Result<bool> {
            let record = history.record(self.private.revision)?;
            let objects =
                objects::recorded(self.release, &record, &self.old.inputs.part("/restart"))?;
            let options = Options { offline: true, ..self.release.options.clone() };
            let context = Context::new(self.release.owner(), &options);
            Ok(plan(&context, &self.split_off_kept(&objects).0, &objects)?.members.is_empty())
        };
        members_digest(&self.inventory) == self.private.members
            || (!self.release.options.offline && compare().unwrap_or(false))
    }

    /// The members, and apart from them those that are dropped but that their policy keeps.
    fn split_off_kept(&self, wanted: &[Object]) -> (Inventory, Vec<Tracked>) {
        let ids: Table = wanted.iter().map(Object::id).collect();
        let is_left = |member: &Tracked| is_member_kept(member) && !ids.contains(&member.id());
        let (kept, members) = self.inventory.0.iter().cloned().partition(is_left);
        (Inventory(members), kept)
    }

    fn same(&self, history: &History) -> Difference {
        let objects: Vec<_> = self.inventory.0.iter().map(|tracked| &tracked.object).collect();
        let mut details =
            Details { warnings: Vec::from_iter(history.held()), ..Details::default() };
        let additions = self.inventory.0.iter().map(|it| it.additions(&self.release.options));
        details.warnings.extend(additions.flatten());
        self.relate(&objects, &mut details);
        if !self.release.importing || self.release.options.offline || history.is_marked() {
            return Difference { details, members: self.idle_hooks(&[]), ..Action::Same.into() };
        }
        details.reasons.push(Problem::new("its record gets this stack's mark, and no more"));
        let mut state = State { outputs: self.old.outputs.clone(), ..State::default() };
        self.inventory.clone().store_in(&mut state);
        let inputs = Some(shown(self.inputs, &Json::Null));
        let (before, after, outputs) = (inputs.clone(), inputs, Some(state.outputs));
        Difference { before, after, outputs, details, ..Action::Update.into() }
    }

    fn idle_hooks(&self, running: &[MemberChange]) -> Vec<MemberChange> {
        let is_asked = self.release.options.checks_members && !write::skips_hooks(self.inputs);
        if is_asked { preview::idle(&self.private.hooks, running) } else { Vec::new() }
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
    }

    /// Fills in the members, between the hooks that run before and after, the outputs and the plan.
    fn plan(
        &mut self,
        draft: Draft,
        [before, after]: [Vec<MemberChange>; 2],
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

        let idle = self.idle_hooks(&[&before[..], &after].concat());
        let mut outputs = draft.outputs;
        outputs.set("/objects", planned.objects);
        difference.plan = serde_json::to_string(&Plan {
            record: draft.record,
            notes_are_secret: outputs.has_secret("/notes"),
            prerequisites: missing.into_iter().chain(existing).collect(),
            objects,
            replaced: planned.replaced,
            private: Private { memo: draft.memo, ..std::mem::take(&mut self.private) },
        })?;
        difference.members = [changes, before, planned.members, left, after, idle].concat();
        (difference.outputs, difference.details) = (Some(outputs), details);
        Ok(())
    }
}
