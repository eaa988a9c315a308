//! Deciding whether a release needs a new revision, and what that would change.

use isoform_chart::Chart;
use isoform_kube::{Inventory, Object, Reference, Session, Table, Tracked, plan, relate, text};
use isoform_sdk::{
    Action, Call, Details, Difference, Json, MemberChange, Options, Problem, Result, State, Value,
    json, path,
};

use crate::cluster::Questions;
use crate::digest::Digest;
use crate::draft::{Draft, Request};
use crate::history::History;
use crate::objects::{self, Scopes, is_kept};
use crate::prerequisites::{self, Prerequisites};
use crate::release::{Memory, Release, members_digest};
use crate::write::{self, Plan};
use crate::{hooks, inputs, record, source};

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
    let (memory, inventory) = (Memory::of(&old)?, Inventory::take_from(&mut old));
    let former_stack = memory.former_stack.clone().filter(|_| release.importing);
    let questions = &Questions::default();
    let mut comparison = Comparison { release, inputs, old, memory, inventory, questions };
    let certain = inputs.unknown.is_empty() && !call.options.offline;
    let named = inputs.is_known("/name") && inputs.is_known("/namespace");
    let has_values = inputs.is_known("/values") || inputs.get("/values").is_object();
    let can_render = named && has_values && inputs::is_located(inputs);
    let attempt = can_render.then(|| comparison.decide(difference.clone()));
    // What the chart has asked of the cluster may have another answer once those steps are taken.
    let waits = call.options.follows_change && !call.options.applying;
    let pending = questions.summary().filter(|_| waits);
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
        prerequisites::foresee_namespace(release, inputs, &mut difference.details)?;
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

/// The inputs without what `check` added for its own use, and with the version that a range led to.
fn shown(inputs: &Value, version: &Json) -> Value {
    let mut shown = inputs.clone();
    shown.remove("/digest");
    shown.remove("/restart");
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
    memory: Memory,
    inventory: Inventory,
    questions: &'a Questions,
}

impl Comparison<'_> {
    fn decide(&mut self, mut difference: Difference) -> Result<Difference> {
        let (release, inputs, options) = (self.release, self.inputs, &self.release.options);
        let history = match options.offline || options.replacing == release.id() {
            true => History::empty(release),
            false => History::read(release)?,
        };
        let may_stand = self.memory.deployed && inputs.unknown.is_empty() && !self.has_new_secret();
        let is_intact = may_stand && self.is_intact(&history);
        let is_ours = !self.memory.content.is_empty();
        // Charts branch on `IsUpgrade` and on what `lookup` finds, so a render would prove nothing.
        if is_intact && is_ours && !options.upgrade && self.old.inputs.json == inputs.json {
            return Ok(self.same(&history));
        }
        let same = |pointer| self.old.inputs.get(pointer) == inputs.get(pointer);
        let mut pins = if options.upgrade { Vec::new() } else { self.memory.pins.clone() };
        pins.retain(|pin| !pin.place.is_empty() || same("/version"));
        let (chart, pins) = source::load(inputs, &pins, false)?;
        let values = inputs::values(inputs)?;
        let content = self.content(&chart, &values);
        let is_current = may_stand
            && match is_ours || options.offline {
                true => content == self.memory.content,
                // Helm's record has no subcharts, but the digest of the local files does.
                false => {
                    (self.old.inputs.get("/digest").is_null()
                        || same("/digest") && same("/restart"))
                        && record::is_of(&history.record(self.memory.revision)?, &chart, &values)
                }
            };
        if is_current && is_intact {
            return Ok(self.same(&history));
        }
        history.admit(&self.memory)?;

        let is_upgrade = self.memory.installed && (options.offline || history.latest().is_some());
        let revision = if options.offline { self.memory.revision + 1 } else { history.next() };
        let memo = std::mem::take(&mut self.memory.memo);
        let earlier = &|rendered: &_| history.earlier(self.memory.revision, rendered);
        let (chart, questions) = (&chart, Some(self.questions));
        let draft =
            Request { release, chart, inputs, revision, is_upgrade, memo, earlier, questions }
                .draft()?;
        if difference.before.is_some() {
            difference.before = Some(shown(&self.old.inputs, self.old.outputs.get("/version")));
        }
        difference.after = Some(shown(inputs, draft.outputs.get("/version")));
        let events = write::events(inputs, is_upgrade);
        let [before, after] = events.map(|event| hooks::preview(&draft, event, &self.memory));
        let mut scopes = Scopes::of(&draft.definitions);
        let losses = hooks::guards::losses(release, &draft.record, events, &mut scopes)?;
        let awaited = self.memory.started.as_ref().map(|hook| {
            format!("an earlier run started {hook}, which gets to finish if it is still running")
        });
        let reason = self.reason(is_current);
        self.memory = Memory {
            revision,
            installed: is_upgrade,
            claimed: self.memory.claimed,
            former_stack: self.memory.former_stack.take(),
            started: self.memory.started.take(),
            hooks: draft.hooks.iter().map(Into::into).collect(),
            content,
            pins,
            kinds: draft.definitions.iter().filter_map(objects::kind_key).collect(),
            ..Memory::default()
        };
        self.plan(draft, [before, after], &mut difference)?;
        difference.details.losses.extend(losses);
        difference.details.reasons.extend(reason.into_iter().chain(awaited).map(Problem::new));
        Ok(difference)
    }

    /// Why there is a new revision, where the inputs do not show it.
    fn reason(&self, is_current: bool) -> Option<String> {
        let Memory { revision, deployed, content, .. } = &self.memory;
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
        !self.memory.content.is_empty() && self.inputs.secret.iter().any(was_clear)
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
            let record = history.record(self.memory.revision)?;
            let objects =
                objects::recorded(self.release, &record, &self.old.inputs.part("/restart"))?;
            let options = Options { offline: true, ..self.release.options.clone() };
            let session = Session::new(self.release.owner(), &options);
            Ok(plan(&session, &self.unspared(&objects).0, &objects)?.members.is_empty())
        };
        members_digest(&self.inventory) == self.memory.members
            || (!self.release.options.offline && compare().unwrap_or(false))
    }

    /// The members without those that are dropped but kept, and those.
    fn unspared(&self, wanted: &[Object]) -> (Inventory, Vec<Tracked>) {
        let ids: Table = wanted.iter().map(|object| object.reference().id()).collect();
        let (mut members, mut spared) = (Vec::new(), Vec::new());
        for tracked in &self.inventory.0 {
            let is_kept = is_kept(&tracked.object.manifest.json) || is_kept(&tracked.live.json);
            if is_kept && !ids.contains(&tracked.object.reference().id()) {
                spared.push(tracked.clone());
            } else {
                members.push(tracked.clone());
            }
        }
        (Inventory(members), spared)
    }

    fn same(&self, history: &History) -> Difference {
        let objects: Vec<_> = self.inventory.0.iter().map(|tracked| &tracked.object).collect();
        let mut details =
            Details { warnings: Vec::from_iter(history.held()), ..Details::default() };
        let additions = self.inventory.0.iter().map(|it| it.additions(&self.release.options));
        details.warnings.extend(additions.flatten());
        self.relate(&objects, &mut details);
        if !self.release.importing || self.release.options.offline || history.is_marked() {
            return Difference { details, ..Action::Same.into() };
        }
        details.reasons.push(Problem::new("its record gets this stack's mark, and no more"));
        let mut state = State { outputs: self.old.outputs.clone(), ..State::default() };
        self.inventory.clone().store_in(&mut state);
        let inputs = Some(shown(self.inputs, &Json::Null));
        let (before, after, outputs) = (inputs.clone(), inputs, Some(state.outputs));
        Difference { before, after, outputs, details, ..Action::Update.into() }
    }

    fn relate(&self, objects: &[&Object], details: &mut Details) {
        let Details { claims, occupies, mut provides, mut uses, .. } =
            relate(objects.iter().copied());
        provides.extend(self.memory.kinds.iter().cloned());
        uses.extend(hooks::uses(&self.memory.hooks));
        uses.push(self.release.namespace_key());
        uses.retain(|key| !provides.contains(key) && !details.provides.contains(key));
        // Another resource may declare the namespace that this one would create.
        uses.extend(details.ensures.iter().cloned());
        details.provides.extend(provides);
        (details.claims, details.occupies, details.uses) = (claims, occupies, uses);
        let doomed = objects.iter().copied().filter(|object| !is_kept(&object.manifest.json));
        details.contains = relate(doomed).contains;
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
        options.applying &= !options.follows_change || self.questions.summary().is_none();
        options.applying |= !options.replacing.is_empty();
        let ids: Table = objects.iter().map(|object| object.reference().id()).collect();
        let extra = || missing.iter().filter(|object| !ids.contains(&object.reference().id()));
        let wanted: Vec<_> = extra().chain(&objects).cloned().collect();
        let (mut old, spared) = self.unspared(&objects);
        // A member that has become one of these hooks is the hook's to replace.
        let hooks = before.iter().chain(&after).filter_map(|hook| hook.after.as_ref());
        let hooks: Table = hooks.map(|hook| Reference::of(&hook.json).id()).collect();
        let is_hook = |id: String| hooks.contains(&id) && !ids.contains(&id);
        let former = old.0.extract_if(.., |member| is_hook(member.object.reference().id()));
        let left = former.chain(spared.iter().cloned()).map(|member| member.left_in_place());
        let left: Vec<_> = left.collect();
        let mut planned = plan(&Session::new(release.owner(), &options), &old, &wanted)?;
        for reference in extra().map(Object::reference) {
            planned
                .objects
                .remove(&path::pointer("", &format!("{}/{}", reference.kind, reference.name)));
        }

        let mut details = planned.details;
        details.provides = relate(&missing).provides;
        details
            .ensures
            .extend(details.provides.iter().find(|key| **key == release.namespace_key()).cloned());
        self.relate(&objects.iter().collect::<Vec<_>>(), &mut details);
        // Charts see to their own restarts, and a release cannot list itself in `restartOn`.
        details.stale.retain(|(key, _)| !ids.contains(key));
        if lacks_namespace {
            let (key, name) = (release.namespace_key(), &release.namespace);
            let problem = Problem::new(format!("the namespace `{name}` does not exist"));
            details.needs.retain(|(other, _)| *other != key);
            details.needs.push((key, problem.at("namespace").help("set `createNamespace: true`")));
        }
        let kept = |it: Tracked| {
            format!("{} leaves the release, but its resource policy keeps it", it.name)
        };
        let warnings = draft.warnings.into_iter().chain(spared.into_iter().map(kept));
        details.warnings.extend(warnings.map(Problem::new));

        let mut outputs = draft.outputs;
        outputs.set("/objects", planned.objects);
        difference.plan = serde_json::to_string(&Plan {
            record: draft.record,
            notes_are_secret: outputs.has_secret("/notes"),
            prerequisites: missing.into_iter().chain(existing).collect(),
            objects,
            replaced: planned.replaced,
            memory: Memory { memo: draft.memo, ..std::mem::take(&mut self.memory) },
        })?;
        difference.members = [changes, before, planned.members, left, after].concat();
        (difference.outputs, difference.details) = (Some(outputs), details);
        Ok(())
    }
}
