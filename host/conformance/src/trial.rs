//! One example's life, from `check` to `delete`, with a method for each rule.

use isoform_model::description::Mark;
use isoform_model::provider::{Action, Existence, Finding, Progress};
use isoform_model::record::Object;
use isoform_model::{Diagnostic, Id, Path, Step, Value};
use serde_json::Value as Json;

use crate::caller::{Caller, Plan};
use crate::examples::Resource;
use crate::rule::{Checked, Rule, Verdict, require, skip};
use crate::values::{difference, leaves, mismatch};

pub(crate) struct Trial<'a> {
    name: String,
    example: &'a Resource,
    /// For the current object.
    caller: Caller<'a>,
    inputs: Value,
    /// What was created, as last seen; it has no id until then.
    object: Object,
    /// All else that may exist.
    others: Vec<(Caller<'a>, Object)>,
    /// The inputs that an update has written.
    updated: Option<Value>,
    /// The object before an update that worked.
    outdated: Option<Object>,
    /// Results of the parts of later rules that can be tried only around the create.
    unknowns_before: Checked,
    found: Checked,
}

impl<'a> Trial<'a> {
    pub fn new(name: String, example: &'a Resource, caller: Caller<'a>) -> Self {
        Self {
            inputs: declare(&caller, example, example.inputs.clone()),
            object: Object::default(),
            others: Vec::new(),
            updated: None,
            outdated: None,
            unknowns_before: Ok(()),
            found: Ok(()),
            name,
            example,
            caller,
        }
    }

    /// Returns an error for each object that it had to leave behind.
    pub async fn run(mut self) -> Vec<Diagnostic> {
        let mut blocker = None;
        for rule in Rule::ALL.into_iter().filter(|rule| *rule != Rule::Lookup) {
            if self.caller.suite.interrupt.is_cancelled() {
                break;
            }
            let result = match (self.example.skip_reason(rule), blocker) {
                (Some(why), _) => skip(why),
                (None, Some(blocker)) => skip(format!("`{blocker}` failed")),
                (None, None) => self.attempt(rule).await,
            };
            if result.is_err() && matches!(rule, Rule::Check | Rule::Create) {
                blocker.get_or_insert(rule);
            }
            self.caller.suite.conclude(&self.name, rule, result);
        }
        let mut left = Vec::new();
        self.others.push((self.caller, self.object));
        for (caller, object) in self.others.iter().filter(|(_, object)| !object.id.is_empty()) {
            if let Err(why) = caller.delete(object).await {
                let message = format!("{} `{}` may be left behind\n{why}", self.name, object.id);
                left.push(Diagnostic::error(message).with_help("delete it by hand"));
            }
        }
        left
    }

    async fn attempt(&mut self, rule: Rule) -> Checked {
        self.caller = match rule {
            Rule::Check => self.caller.successor(),
            _ => self.caller.next_run(),
        };
        match rule {
            Rule::Check => self.check().await,
            Rule::Create => self.create().await,
            Rule::Find => self.found.clone(),
            Rule::Read => self.read().await,
            Rule::EmptyDiff => has_no_diff(&self.caller, &self.object, &self.inputs).await,
            Rule::Unknowns => self.unknowns().await,
            Rule::Import => self.import().await,
            Rule::Update => self.update().await,
            Rule::Drift => self.drift().await,
            Rule::Replace => self.replace().await,
            Rule::Delete => self.delete().await,
            Rule::Secrets => self.caller.watch.verdict(),
            Rule::Lookup => skip("it is a resource"),
        }
    }

    fn tries(&self, rule: Rule) -> bool {
        self.example.skip_reason(rule).is_none()
    }

    fn changed(&self, key: &str, patch: Option<&Json>) -> Checked<Value> {
        let Some(patch) = patch else { return skip(format!("the example has no `{key}`")) };
        Ok(declare(&self.caller, self.example, self.example.patched(patch)))
    }

    async fn check(&self) -> Checked {
        let first = self.caller.check(&self.inputs, None).await?.inputs;
        require(!first.has_unknown(), || "it made an unknown of known inputs".into())?;
        let again = self.caller.next_run().check(&self.inputs, Some(&first)).await?.inputs;
        difference(&first, &again)
            .map_or(Ok(()), |how| Err(format!("in the next run, {how}").into()))
    }

    async fn create(&mut self) -> Checked {
        if self.tries(Rule::Unknowns) {
            self.unknowns_before = self.plan_with_unknowns().await;
        }
        let plan = self.caller.plan(&self.inputs, None).await?;
        expect(&plan, Action::Create)?;
        let (inputs, finds) = (&plan.checked.inputs, self.tries(Rule::Find));
        let before = if finds { Some(self.caller.find(inputs).await) } else { None };
        let first = self.caller.start_create(&plan).await;
        let after = if finds { Some(self.caller.find(inputs).await) } else { None };
        // A create may reply before it writes anything, and then there is nothing to find.
        let unwritten = match (&after, &first.progress, &first.object) {
            (Some(Ok(Finding::Absent)), Progress::Working(_), Some(pending)) => {
                !matches!(self.caller.read(pending).await, Ok(Some(_)))
            }
            _ => false,
        };
        let (first_id, existence) = (first.object.as_ref().map(|o| o.id.clone()), first.existence);
        let made = self.caller.finish("create", first, &mut self.object, inputs).await;
        if let (true, Some(Ok(Finding::Found(found)))) = (self.object.id.is_empty(), &after)
            && existence != Existence::Absent
            && matches!(before, Some(Ok(Finding::Absent)))
        {
            self.object = found.clone();
        }
        made?;
        if let (Some(before), Some(after)) = (before, after) {
            self.found = self.find(inputs, before, after, first_id, unwritten).await;
        }
        has_planned_outputs(&plan, &self.object)
    }

    async fn find(
        &self,
        inputs: &Value,
        before: Result<Finding, String>,
        after: Result<Finding, String>,
        first_id: Option<Id>,
        unwritten: bool,
    ) -> Checked {
        if let Finding::Found(found) = before? {
            return Err(format!("it found `{}` before anything was created", found.id).into());
        }
        if let Finding::Found(found) = self.caller.other_stack().find(inputs).await? {
            return Err(format!("it found `{}` for another token and owner", found.id).into());
        }
        let id = &self.object.id;
        match after? {
            Finding::Found(found) => {
                require(found.id == *id || first_id == Some(found.id.clone()), || {
                    format!("it found `{}`, but `create` made `{id}`", found.id)
                })
            }
            Finding::Absent if unwritten => skip("`create` replies before it writes anything"),
            Finding::Absent => Err(format!("it says absent, but `create` made `{id}`").into()),
            Finding::Undecided(why) => skip(format!("`find` is undecided: {why}")),
        }
    }

    async fn read(&self) -> Checked {
        let id = &self.object.id;
        match self.caller.read(&self.object).await? {
            None => Err(format!("it says that `{id}` is missing").into()),
            Some((_, Some(trouble))) => Err(format!("it reports trouble: {trouble}").into()),
            Some((live, None)) => {
                require(live.id == *id, || format!("it returned `{}` for `{id}`", live.id))
            }
        }
    }

    /// Plans a create with each input unknown in turn.
    async fn plan_with_unknowns(&self) -> Checked {
        for (key, _) in self.inputs.as_map().into_iter().flat_map(|map| map.iter()) {
            let path = Path(vec![Step::Key(key.into())]);
            let inputs = with_unknown(&self.inputs, &path);
            let about = |how: String| format!("with `{path}` unknown, {how}");
            let offline = self.caller.offline().plan(&inputs, None).await;
            let offline = offline.map_err(|how| about(format!("offline, {how}")))?;
            for plan in [offline, self.caller.plan(&inputs, None).await.map_err(about)?] {
                let returned = plan.checked.inputs.get(&path).unwrap_or_default();
                require(returned.has_unknown(), || about(format!("`check` made it {returned}")))?;
            }
        }
        Ok(())
    }

    async fn unknowns(&self) -> Checked {
        self.unknowns_before.clone()?;
        // Only of a patch's inputs is it known that a new value is a change.
        let patches = self.example.update.iter().chain(&self.example.replace);
        for key in patches.filter_map(Json::as_object).flat_map(|patch| patch.keys()) {
            let path = Path(vec![Step::Key(key.clone())]);
            let about = |how: String| format!("with `{path}` unknown, {how}");
            let inputs = with_unknown(&self.inputs, &path);
            let plan = self.caller.plan(&inputs, Some(&self.object)).await.map_err(about)?;
            require(plan.difference.action != Action::Same, || about("`diff` says same".into()))?;
        }
        Ok(())
    }

    async fn import(&self) -> Checked {
        let caller = self.caller.other_stack().with(|options| options.import = true);
        let id = &self.object.id;
        for (declared, how) in [(&Value::Null, "no inputs"), (&self.inputs, "the inputs")] {
            if declared.is_null() && self.example.import_needs_inputs {
                continue;
            }
            let about = |what: String| format!("with the id and {how}, {what}");
            let live = caller.refresh(&caller.draft(id, declared.clone())).await.map_err(about)?;
            require(live.id == *id, || about(format!("`read` returned `{}` for `{id}`", live.id)))?;
            if declared.is_null() {
                require(live.inputs.as_map().is_some(), || about("`read` gave no inputs".into()))?;
            } else {
                let action =
                    caller.plan(declared, Some(&live)).await.map_err(about)?.difference.action;
                let keeps = matches!(action, Action::Same | Action::Update);
                require(keeps, || about(format!("`diff` says {}", word(action))))?;
            }
        }
        Ok(())
    }

    async fn update(&mut self) -> Checked {
        let inputs = self.changed("update", self.example.update.as_ref())?;
        let old = self.caller.refresh(&self.object).await?;
        let plan = self.caller.plan(&inputs, Some(&old)).await?;
        expect(&plan, Action::Update)?;
        self.object = old.clone();
        self.caller.update(&mut self.object, &plan).await?;
        self.updated = Some(inputs.clone());
        has_planned_outputs(&plan, &self.object)?;
        let stable = self.caller.described.outputs.marked(Mark::Stable);
        for path in stable.flat_map(|pattern| old.outputs.expand(pattern)) {
            let [was, is] = [&old, &self.object].map(|o| o.outputs.get(&path).unwrap_or_default());
            require(was.same_data(&is), || format!("the stable `{path}` went from {was} to {is}"))?;
        }
        has_no_diff(&self.caller, &self.object, &inputs).await?;
        let again = self.caller.next_run();
        let plan = again.plan(&inputs, Some(&self.object)).await?;
        let repeated = again.update(&mut self.object, &plan).await;
        repeated.map_err(|how| format!("when repeated, {how}"))?;
        self.outdated = Some(old);
        has_no_diff(&again, &self.object, &inputs).await
    }

    /// To the state from before the update, the update is a change that someone else made.
    async fn drift(&self) -> Checked {
        let changed = self.changed("update", self.example.update.as_ref())?;
        let Some(outdated) = &self.outdated else { return skip("`update` did not pass") };
        // A target need not give secrets back, and fields that were not declared are no drift.
        let shows = |path: &Path| match (self.inputs.get(path), changed.get(path)) {
            (Some(was), Some(is)) => !was.is_secret() && !was.same_data(&is),
            _ => false,
        };
        let Some(path) = leaves(&self.inputs).into_iter().find(shows) else {
            return skip("`update` changes no declared input that is not secret");
        };
        let live = self.caller.refresh(outdated).await?;
        // Going back may be impossible, as with a disk that has grown, so `diff` is asked last.
        if live.inputs.get(&path) == changed.get(&path) {
            return Ok(());
        }
        let action = self.caller.plan(&self.inputs, Some(&live)).await?.difference.action;
        require(action != Action::Same, || {
            format!("`{path}` has changed on the target, yet after `read`, `diff` says same")
        })
    }

    async fn replace(&mut self) -> Checked {
        let inputs = self.changed("replace", self.example.replace.as_ref())?;
        let old = self.caller.refresh(&self.object).await?;
        let change = self.caller.plan(&inputs, Some(&old)).await?;
        expect(&change, Action::Replace)?;
        let current = self.updated.as_ref().unwrap_or(&self.inputs);
        let held = self.caller.plan(current, Some(&old)).await?;
        let next = self.caller.successor();
        let replacing = next.with(|options| options.replacing = old.id.as_str().into());
        let plan = replacing.plan(&inputs, None).await?;
        let first = [&change, &plan].iter().any(|plan| plan.difference.details.delete_first)
            || claims(&plan).any(|claim| claims(&held).any(|own| own == claim));
        if first {
            self.caller.delete(&old).await?;
        }
        let mut successor = Object::default();
        let outcome = replacing.start_create(&plan).await;
        let made = replacing.finish("create", outcome, &mut successor, &plan.checked.inputs).await;
        self.others.push((next.clone(), successor.clone()));
        made?;
        if !first {
            require(successor.id != old.id, || {
                format!("the successor is `{}` too, so it needs `deleteFirst` or a claim", old.id)
            })?;
            self.caller.delete(&old).await?;
        }
        self.others.pop();
        (self.caller, self.object) = (next, successor);
        has_no_diff(&self.caller, &self.object, &inputs).await
    }

    async fn delete(&mut self) -> Checked {
        self.caller.delete(&self.object).await?;
        if !self.example.state_only {
            let live = self.caller.read(&self.object).await?;
            require(live.is_none(), || format!("`read` still finds `{}`", self.object.id))?;
        }
        let again = self.caller.delete(&std::mem::take(&mut self.object)).await;
        again.map_err(|how| Verdict::Failed(format!("the second time, {how}")))
    }
}

fn declare(caller: &Caller<'_>, example: &Resource, json: Json) -> Value {
    let mut inputs = Value::from(json);
    example.secret_paths().for_each(|path| inputs.conceal(&path));
    caller.declare(inputs)
}

/// Requires that the next run would find nothing to do.
async fn has_no_diff(caller: &Caller<'_>, object: &Object, inputs: &Value) -> Checked {
    let caller = caller.next_run();
    let live = caller.refresh(object).await?;
    let Plan { checked, difference: planned } = caller.plan(inputs, Some(&live)).await?;
    require(planned.action == Action::Same, || {
        let wanted = planned.after.as_ref().unwrap_or(&checked.inputs);
        let how = difference(wanted, planned.before.as_ref().unwrap_or(&live.inputs));
        let how = how.map(|how| format!(": in what `read` saw, {how}")).unwrap_or_default();
        format!("the next run's `diff` says {}{how}", word(planned.action))
    })
}

fn expect(plan: &Plan, wanted: Action) -> Checked {
    let action = plan.difference.action;
    require(action == wanted, || format!("`diff` says {}, not {}", word(action), word(wanted)))
}

fn has_planned_outputs(plan: &Plan, object: &Object) -> Checked {
    let promised = plan.difference.outputs.as_ref().filter(|outputs| !outputs.is_null());
    let how = promised.and_then(|promised| mismatch(promised, &object.outputs));
    how.map_or(Ok(()), |how| Err(format!("of the outputs that `diff` promised, {how}").into()))
}

fn claims(plan: &Plan) -> impl Iterator<Item = &String> {
    plan.checked.details.claims.iter().chain(&plan.difference.details.claims)
}

fn with_unknown(inputs: &Value, path: &Path) -> Value {
    let mut inputs = inputs.clone();
    inputs.set(path, Value::Unknown);
    inputs
}

fn word(action: Action) -> String {
    format!("{action:?}").to_lowercase()
}
