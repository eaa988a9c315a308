//! Makes the calls about one resource as the engine would. An error says what went wrong.

use std::sync::Arc;
use std::time::Duration;

use isoform_model::Value;
use isoform_model::description::{Mark, TypeDescription};
use isoform_model::provider::{
    Call, CallOptions, Checked, Details, Difference, Existence, Finding, Instance, Outcome,
    Problem, Progress, Reading, Report,
};
use isoform_model::record::Object;
use tokio::time::{Instant, sleep};

use crate::secrets::Watch;
use crate::suite::Suite;
use crate::values::random_hex;

const DEFAULT_TIMEOUT_SECONDS: u64 = 600;
const LONGEST_TIMEOUT_SECONDS: u64 = 24 * 3600;
/// How long one call may block while it only waits.
const BUDGET: Duration = Duration::from_secs(5);
/// How long after its timeout a call may take to say what went wrong.
const GRACE: Duration = Duration::from_secs(60);
/// Between two questions that got the same answer.
const PAUSE: Duration = Duration::from_millis(250);

type Result<T> = std::result::Result<T, String>;

#[derive(Clone)]
pub(crate) struct Caller<'a> {
    pub suite: &'a Suite<'a>,
    pub described: &'a TypeDescription,
    pub watch: Arc<Watch>,
    instance: Arc<dyn Instance>,
    call: Call,
}

/// What `check` and `diff` made of some inputs.
pub(crate) struct Plan {
    pub checked: Checked,
    pub difference: Difference,
}

impl<'a> Caller<'a> {
    pub fn new(
        suite: &'a Suite<'a>,
        instance: Arc<dyn Instance>,
        described: &'a TypeDescription,
        mut call: Call,
    ) -> Self {
        let watch = Arc::new(Watch::default());
        let (watcher, onward) = (watch.clone(), call.report.clone());
        call.report = Arc::new(move |report| {
            if let Report::Progress(line) | Report::Info(line) | Report::Warning(line) = &report {
                watcher.text("a line of its log", line);
            }
            onward(report);
        });
        Self { suite, described, watch, instance, call }
    }

    pub fn with(&self, change: impl FnOnce(&mut CallOptions)) -> Self {
        let mut changed = self.clone();
        change(&mut changed.call.options);
        changed
    }

    /// The same resource in another run.
    pub fn next_run(&self) -> Self {
        self.with(|options| options.seed = random_hex(64))
    }

    /// The resource with a new token, as for a new object.
    pub fn successor(&self) -> Self {
        self.with(|options| options.token = random_hex(20)).next_run()
    }

    /// A resource of another stack.
    pub fn other_stack(&self) -> Self {
        self.with(|options| options.owner = random_hex(32)).successor()
    }

    pub fn offline(&self) -> Self {
        let instance = self.suite.provider.offline();
        Self { instance, ..self.with(|options| options.offline = true) }
    }

    /// Marks and learns the secrets of what the user wrote.
    pub fn declare(&self, mut inputs: Value) -> Value {
        self.described.inputs.conceal(&mut inputs);
        self.suite.scrubber.learn(&inputs);
        self.watch.learn(&inputs);
        inputs
    }

    /// A state that has nothing but an id and inputs.
    pub fn draft(&self, id: &str, inputs: Value) -> Object {
        let (kind, schema_version) = (self.call.kind.clone(), self.described.schema_version);
        Object { kind, id: id.into(), inputs, schema_version, ..Object::default() }
    }

    pub async fn check(&self, inputs: &Value, old: Option<&Value>) -> Result<Checked> {
        let reply = self.instance.check(&self.call, inputs, old).await;
        let mut checked = reply.map_err(|problems| words("check", &problems))?;
        self.take_inputs(&mut checked.inputs, inputs);
        self.take_details(&checked.details);
        Ok(checked)
    }

    pub async fn plan(&self, inputs: &Value, old: Option<&Object>) -> Result<Plan> {
        let checked = self.check(inputs, old.map(|old| &old.inputs)).await?;
        let reply = self.instance.diff(&self.call, old, &checked.inputs).await;
        let mut difference = reply.map_err(|problems| words("diff", &problems))?;
        self.take_details(&difference.details);
        if let Some(outputs) = &mut difference.outputs {
            self.take_outputs(outputs);
        }
        Ok(Plan { checked, difference })
    }

    /// The live object and its trouble, or none if it is missing.
    pub async fn read(&self, known: &Object) -> Result<Option<(Object, Option<String>)>> {
        let reply = self.instance.read(&self.call, std::slice::from_ref(known)).await;
        match reply.map_err(|problems| words("read", &problems))?.pop() {
            Some(Reading::Found { object, trouble }) => {
                Ok(Some((self.take(object, &known.inputs)?, trouble)))
            }
            Some(Reading::Missing) => Ok(None),
            Some(Reading::Failed(problems)) => Err(words("read", &problems)),
            None => Err("`read` returned no reading".into()),
        }
    }

    /// The live object, which must be there.
    pub async fn refresh(&self, known: &Object) -> Result<Object> {
        let missing = || format!("`read` says that `{}` is missing", known.id);
        Ok(self.read(known).await?.ok_or_else(missing)?.0)
    }

    pub async fn find(&self, inputs: &Value) -> Result<Finding> {
        match self.instance.find(&self.call, inputs).await {
            Ok(Finding::Found(object)) => self.take(object, inputs).map(Finding::Found),
            other => other.map_err(|problems| words("find", &problems)),
        }
    }

    pub async fn lookup(&self, inputs: &Value) -> Result<Value> {
        let reply = self.instance.lookup(&self.call, inputs).await;
        let mut outputs = reply.map_err(|problems| words("lookup", &problems))?;
        self.take_outputs(&mut outputs);
        Ok(outputs)
    }

    /// The first reply of a create.
    pub async fn start_create(&self, plan: &Plan) -> Outcome {
        let call = self.writing(self.timeout());
        self.instance.create(&call, &plan.checked.inputs, &plan.difference.plan).await
    }

    /// Updates `object` and deletes the members that it drops.
    pub async fn update(&self, object: &mut Object, plan: &Plan) -> Result<()> {
        let (old, inputs) = (object.clone(), &plan.checked.inputs);
        let call = self.writing(self.timeout());
        let outcome = self.instance.update(&call, &old, inputs, &plan.difference.plan).await;
        if outcome.progress == Progress::Done && outcome.object.is_none() {
            return Err("`update` is done, but returned no state".into());
        }
        self.finish("update", outcome, object, inputs).await?;
        let mut dropped = old;
        dropped.members.retain(|had| object.members.iter().all(|has| has.id != had.id));
        if dropped.members.is_empty() {
            return Ok(());
        }
        self.with(|options| options.members_only = true).delete(&dropped).await
    }

    pub async fn delete(&self, object: &Object) -> Result<()> {
        let outcome = self.instance.delete(&self.writing(self.timeout()), object).await;
        self.finish("delete", outcome, &mut object.clone(), &object.inputs).await
    }

    /// Advances a write to its end, keeping `object` as current as the replies allow.
    pub async fn finish(
        &self,
        verb: &str,
        mut outcome: Outcome,
        object: &mut Object,
        inputs: &Value,
    ) -> Result<()> {
        let deadline = Instant::now() + self.timeout();
        let (mut last, mut was_last_chance) = (None, false);
        loop {
            let gone = outcome.existence == Existence::Absent
                || (verb == "delete" && outcome.progress == Progress::Done);
            if let Some(returned) = outcome.object.filter(|_| !gone) {
                // Kept even if it is faulty, so that it can be deleted.
                object.clone_from(&returned);
                *object = self.take(returned, inputs)?;
            }
            let pending = match outcome.progress {
                Progress::Failed(problems) => return Err(words(verb, &problems)),
                _ if object.id.is_empty() => return Err(format!("`{verb}` returned no state")),
                Progress::Done => return Ok(()),
                Progress::Working(pending) | Progress::Waiting(pending) => pending,
            };
            if was_last_chance {
                return Err(format!("`{verb}` did not end in time: {}", pending.message));
            }
            self.watch.text("a message of progress", &pending.message);
            if last.as_ref() == Some(&pending) {
                sleep(PAUSE).await;
            }
            let call = self.writing(deadline.saturating_duration_since(Instant::now()));
            was_last_chance = call.options.last_chance;
            outcome = self.instance.advance(&call, object, &pending.cursor).await;
            last = Some(pending);
        }
    }

    fn timeout(&self) -> Duration {
        let seconds = self.described.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        Duration::from_secs(seconds.min(LONGEST_TIMEOUT_SECONDS))
    }

    fn writing(&self, remaining: Duration) -> Call {
        let mut call = Call { limit: remaining + GRACE, ..self.call.clone() };
        call.options.remaining_ms = remaining.as_millis() as u64;
        call.options.budget_ms = remaining.min(BUDGET).as_millis() as u64;
        call.options.last_chance = remaining.is_zero();
        call
    }

    /// A returned object as the engine would store it.
    fn take(&self, mut object: Object, declared: &Value) -> Result<Object> {
        if object.id.is_empty() || object.members.iter().any(|member| member.id.is_empty()) {
            return Err("it returned an object without an id".into());
        }
        if object.values_mut().any(|value| value.has_unknown()) {
            return Err("it returned an unknown value for an object that exists".into());
        }
        object.kind = self.call.kind.clone();
        self.watch.text("the id", &object.id);
        for member in &object.members {
            self.watch.text("a member's id or name", &format!("{} {}", member.id, member.name));
            self.watch.value("a member", &member.inputs);
        }
        self.take_inputs(&mut object.inputs, declared);
        object.outputs.conceal_like(declared);
        self.take_outputs(&mut object.outputs);
        Ok(object)
    }

    fn take_inputs(&self, inputs: &mut Value, declared: &Value) {
        inputs.conceal_like(declared);
        self.described.inputs.conceal(inputs);
        self.suite.scrubber.learn(inputs);
        self.watch.value("the returned inputs", inputs);
    }

    fn take_outputs(&self, outputs: &mut Value) {
        self.described.outputs.conceal(outputs);
        self.suite.scrubber.learn(outputs);
        self.described.outputs.marked(Mark::Ephemeral).for_each(|path| outputs.remove(path));
        self.watch.value("the outputs", outputs);
    }

    fn take_details(&self, details: &Details) {
        let keys = [&details.claims, &details.provides, &details.uses, &details.locks];
        keys.into_iter().flatten().for_each(|key| self.watch.text("a key in `details`", key));
        for problem in details.warnings.iter().chain(&details.reasons) {
            self.watch.text("a warning or a reason", &problem.message);
        }
    }
}

/// "`CALL` failed", and why.
pub(crate) fn words(call: &str, problems: &[Problem]) -> String {
    let each = problems.iter().map(|problem| {
        let path = problem.path.as_ref().map(|path| format!(" (at `{path}`)"));
        let help = problem.help.as_ref().map(|help| format!("; {help}"));
        format!("{}{}{}", problem.message, path.unwrap_or_default(), help.unwrap_or_default())
    });
    format!("`{call}` failed: {}", each.collect::<Vec<_>>().join("\n"))
}
