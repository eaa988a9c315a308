//! Deciding whether a release needs a new revision.

use isoform_chart::Chart;
use isoform_kube::{Inventory, Meta, Object, Table, text};
use isoform_sdk::{Action, Call, Difference, Json, Problem, Result, State, Value, json};

use crate::access::Access;
use crate::cluster::Queries;
use crate::comparison::{Comparison, shown};
use crate::draft::{Draft, Request};
use crate::history::History;
use crate::private::{Private, content_digest, members_digest};
use crate::release::Release;
use crate::{inputs, objects, prerequisites, record, rollback, source};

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
    let (private, inventory) = (Private::of(&old)?, Inventory::take_from(&mut old));
    let release = &mut Release::declared(call, inputs);
    if call.options.preview {
        release.access = Access::remembering(&inventory);
    }
    let release = &*release;
    let former_stack = private.former_stack.clone().filter(|_| release.importing);
    let queries = &Queries::default();
    let mut comparison = Comparison { call, release, inputs, old, private, inventory, queries };
    let named = inputs.is_known("/name") && inputs.is_known("/namespace");
    let has_values = inputs.is_known("/values") || inputs.get("/values").is_object();
    let attempt = match State::to_restore(call) {
        Some(target) => {
            named.then(|| rollback::decide(&mut comparison, target, difference.clone()))
        }
        None => (named && has_values && inputs::is_located(inputs))
            .then(|| comparison.decide(difference.clone())),
    };
    // What the chart has asked of the cluster may have another answer once those steps are taken.
    let waits = call.options.follows_change && !call.options.applying;
    let pending = queries.summary().filter(|_| waits);
    let certain = inputs.unknown.is_empty() && !call.options.offline;
    let is_guess = release.access.is_guessing();
    let is_rendered = matches!(attempt, Some(Ok(_)));
    match attempt {
        Some(Ok(guess)) => difference = guess,
        Some(Err(error)) if certain && pending.is_none() && !is_guess => return Err(error),
        // The real values and the real cluster may well do better than their stand-ins.
        Some(Err(error)) => difference.details.warnings.push(Problem {
            help: error.problems.iter().find_map(|problem| problem.help.clone()),
            ..Problem::new(format!(
                "its objects cannot be shown until all that it depends on is known: {error}"
            ))
        }),
        None => difference.details.reasons.push(Problem::new(
            "its objects cannot be shown until its chart, name and values are known",
        )),
    }
    if !is_rendered && inputs.is_known("/namespace") {
        prerequisites::plan_namespace(release, inputs, &mut difference)?;
    }
    difference.details.owned_by = former_stack;
    // A template may branch on a value or an answer, and two renders cannot try every branch.
    difference.details.members_guessed =
        !inputs.is_known("/values") || pending.is_some() || is_guess;
    difference.details.unchecked.extend(release.access.unchecked());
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

impl Comparison<'_> {
    fn decide(&mut self, mut difference: Difference) -> Result<Difference> {
        let (release, inputs, options) = (self.release, self.inputs, &self.release.options);
        let history = self.history()?;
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
        let content = content_digest(&chart, &values, inputs);
        let is_current = may_stay
            && match is_ours || options.offline {
                true => content == self.private.content,
                // Helm's record has no subcharts, but the digest of the local files does.
                false => {
                    (self.old.inputs.get("/digest").is_null()
                        || same("/digest") && same("/restart"))
                        && self.is_revision_of(&history, &chart, &values)?
                }
            };
        if is_current && (is_intact || history.is_hidden && self.seems_intact(&history, &chart)) {
            return Ok(self.same(&history));
        }
        history.check_writable(&self.private)?;

        let (revision, is_upgrade) = self.next_revision(&history);
        let memo = std::mem::take(&mut self.private.memo);
        let earlier = &|rendered: &_| history.earlier(self.private.revision, rendered);
        let (chart, queries) = (&chart, Some(self.queries));
        let draft =
            Request { release, chart, inputs, revision, is_upgrade, memo, earlier, queries }
                .draft()?;
        let kinds = draft.definitions.iter().filter_map(Object::defined_kind).collect();
        let next =
            Private { revision, installed: is_upgrade, content, pins, kinds, ..Private::default() };
        let reason = self.reason(is_current);
        self.revise(draft, next, None, &mut difference)?;
        difference.details.reasons.extend(reason.map(Problem::new));
        Ok(difference)
    }

    /// Whether the revision that Helm wrote is of this chart and these values.
    fn is_revision_of(&self, history: &History, chart: &Chart, values: &Json) -> Result<bool> {
        if !history.is_hidden {
            return Ok(record::is_of(&history.record(self.private.revision)?, chart, values));
        }
        let Some(mut record) = record::unpack(self.private.summary.as_bytes()) else {
            return Ok(self.old.inputs.json == self.inputs.json);
        };
        // The summary lacks the chart's files, so only a render can show that they differ.
        let mut whole = chart.record();
        for part in ["templates", "files"] {
            record["chart"][part] = whole[part].take();
        }
        Ok(record::is_of(&record, chart, values))
    }

    /// Whether the members are as the deployed revision has them, for a preview that may not read
    /// its record and so renders it again.
    fn seems_intact(&self, history: &History, chart: &Chart) -> bool {
        let Private { revision, memo, .. } = &self.private;
        let request = Request {
            revision: *revision,
            is_upgrade: *revision > 1,
            memo: memo.clone(),
            earlier: &|rendered| history.earlier(*revision, rendered),
            ..Request::first(self.release, chart, self.inputs)
        };
        let Ok(Draft { mut objects, .. }) = request.draft() else { return false };
        let members: Table<_> = self.inventory.0.iter().map(|it| (it.id(), &it.object)).collect();
        for object in &mut objects {
            let Some(member) = members.get(&object.id()) else { return false };
            // What a render cannot make again, such as a password that Helm drew, is as it was.
            for mark in std::mem::take(&mut object.manifest.unknown) {
                object.manifest.set(&mark, member.manifest.part(&mark));
            }
        }
        self.has_members(&objects).unwrap_or(false)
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

    /// Whether the members are as the deployed revision has them, but for ignored fields.
    fn is_intact(&self, history: &History) -> bool {
        let compare = || -> Result<bool> {
            let record = history.record(self.private.revision)?;
            self.has_members(&objects::recorded(
                self.release,
                &record,
                &self.old.inputs.part("/restart"),
            )?)
        };
        members_digest(&self.inventory) == self.private.members
            || (!self.release.options.offline && compare().unwrap_or(false))
    }
}
