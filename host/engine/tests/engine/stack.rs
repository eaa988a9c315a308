//! A stack under test. Its journal checks the structural invariants after every entry.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use isoform_engine::{Engine, Goal, Operation, Plan, PlanOptions, PreparedPlan, Rejected};
use isoform_model::program::Program;
use isoform_model::record::Status;
use isoform_model::state::{Change, Journal, State};
use isoform_model::{Address, Diagnostic, Scrubber, Value};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::cloud::Cloud;
use crate::program::{Declared, SECRET, program};

pub const NONE: [&str; 0] = [];

#[derive(Clone)]
pub struct Stack {
    pub cloud: Cloud,
    pub state: Arc<Mutex<State>>,
    pub kubeconfig: String,
    pub account: String,
    pub parallelism: usize,
}

#[derive(Debug)]
pub enum Ending {
    Refused(String),
    Failed(String),
    Crashed,
    Succeeded,
}

/// The errors of a run, one after another.
pub struct Errors(pub String);

impl Errors {
    #[track_caller]
    pub fn says(&self, phrase: &str) -> &Self {
        assert!(self.0.contains(phrase), "`{phrase}` is not in: {}", self.0);
        self
    }

    #[track_caller]
    pub fn omits(&self, phrase: &str) {
        assert!(!self.0.contains(phrase), "`{phrase}` is in: {}", self.0);
    }
}

pub fn addresses(names: &[&str]) -> Vec<Address> {
    names.iter().map(|name| Address::new(name)).collect()
}

fn text(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().filter(|d| d.is_error()).map(|d| format!("{d}\n")).collect()
}

/// The steps that change something, like `Create api`.
pub fn summary(plan: &Plan) -> Vec<String> {
    let steps = plan.steps.iter().filter(|step| step.operation != Operation::Same);
    let note = |withheld| if withheld { " (withheld)" } else { "" };
    steps.map(|it| format!("{:?} {}{}", it.operation, it.address, note(it.withheld))).collect()
}

impl Stack {
    pub fn new() -> Self {
        let (cloud, state) = (Cloud::default(), Arc::default());
        Self { cloud, state, kubeconfig: "a".into(), account: String::new(), parallelism: 8 }
    }

    /// A new stack after one `up`.
    pub async fn deployed(resources: &[Declared]) -> Self {
        let stack = Self::new();
        stack.up(resources).await;
        stack
    }

    pub fn engine(&self) -> Engine {
        Engine {
            host: Arc::new(self.cloud.clone()),
            stack: "dev".into(),
            scrubber: Scrubber::default(),
            interrupt: CancellationToken::new(),
            observer: Arc::new(|_| {}),
            parallelism: self.parallelism,
        }
    }

    pub fn state(&self) -> State {
        self.state.lock().clone()
    }

    pub fn program(&self, resources: &[Declared]) -> Program {
        program(resources, &self.kubeconfig, &self.account)
    }

    pub fn goal(&self, resources: &[Declared]) -> Goal {
        Goal::Up(self.program(resources))
    }

    pub async fn plan(&self, goal: Goal, options: PlanOptions) -> Result<PreparedPlan, Rejected> {
        let before = self.cloud.lock().writes.len();
        let plan = self.engine().plan(goal, self.state(), options).await;
        assert_eq!(self.cloud.lock().writes.len(), before, "a plan wrote");
        plan
    }

    pub async fn preview(&self, resources: &[Declared]) -> Vec<String> {
        summary(&self.plan(self.goal(resources), PlanOptions::default()).await.unwrap())
    }

    /// Stores a plan, and reads it back for `resources`.
    pub async fn resume(
        &self,
        plan: &Plan,
        resources: &[Declared],
    ) -> Result<PreparedPlan, Rejected> {
        let stored = serde_json::from_str(&serde_json::to_string(plan).unwrap()).unwrap();
        self.engine().resume(self.program(resources), self.state(), &stored).await
    }

    /// Returns the errors.
    pub async fn apply(&self, plan: PreparedPlan) -> String {
        let applied = self.engine().apply(plan, Arc::new(self.clone())).await;
        assert_eq!(applied.state, self.state(), "the journal does not give the engine's state");
        text(&applied.diagnostics)
    }

    /// Plans and applies. `inspect` sees the plan.
    pub async fn attempt(
        &self,
        goal: Goal,
        options: PlanOptions,
        inspect: impl FnOnce(&Plan),
    ) -> Ending {
        let crashed = CancellationToken::new();
        {
            let mut inner = self.cloud.lock();
            (inner.crashed, inner.boundaries, inner.calls) = (crashed.clone(), 0, 0);
            inner.writes.clear();
        }
        let run = async {
            let plan = match self.plan(goal, options).await {
                Ok(plan) => plan,
                Err(rejected) => return Ending::Refused(text(&rejected.diagnostics)),
            };
            inspect(&plan);
            match self.apply(plan).await {
                errors if errors.is_empty() => Ending::Succeeded,
                errors => Ending::Failed(errors),
            }
        };
        let ending = crashed.run_until_cancelled(run).await.unwrap_or(Ending::Crashed);
        let mut inner = self.cloud.lock();
        (inner.crash_at, inner.crashed) = (None, CancellationToken::new());
        inner.faults.clear();
        ending
    }

    /// Returns the writes of a run that must succeed.
    pub async fn reach(&self, goal: Goal, options: PlanOptions) -> Vec<String> {
        match self.attempt(goal, options, |_| {}).await {
            Ending::Succeeded => self.writes(),
            other => panic!("{other:?} after {:?}", self.writes()),
        }
    }

    pub async fn up(&self, resources: &[Declared]) -> Vec<String> {
        self.up_with(resources, PlanOptions::default()).await
    }

    pub async fn up_with(&self, resources: &[Declared], options: PlanOptions) -> Vec<String> {
        self.reach(self.goal(resources), options).await
    }

    pub async fn destroy(&self) -> Vec<String> {
        self.reach(Goal::Destroy(None), PlanOptions::default()).await
    }

    /// Returns the errors of an apply that must fail.
    pub async fn fail(&self, resources: &[Declared], options: PlanOptions) -> Errors {
        match self.attempt(self.goal(resources), options, |_| {}).await {
            Ending::Failed(errors) => Errors(errors),
            other => panic!("{other:?}"),
        }
    }

    /// Returns the errors of a plan that must be refused.
    pub async fn refusal(&self, resources: &[Declared], options: PlanOptions) -> Errors {
        self.refusal_of(self.goal(resources), options).await
    }

    pub async fn refusal_of(&self, goal: Goal, options: PlanOptions) -> Errors {
        match self.attempt(goal, options, |_| {}).await {
            Ending::Refused(errors) => Errors(errors),
            other => panic!("{other:?}"),
        }
    }

    /// Changes a thing by hand.
    pub fn edit(&self, name: &str, field: &str, value: impl Into<serde_json::Value>) {
        let (id, _) = self.cloud.only(name);
        self.cloud.lock().things.get_mut(&id).unwrap().inputs[field] = value.into();
    }

    pub fn writes(&self) -> Vec<String> {
        self.cloud.lock().writes.clone()
    }

    /// Each thing that the engine made has a record or an open intent, and no two own one.
    pub fn assert_no_leak(&self) {
        let (state, inner) = (self.state(), self.cloud.lock());
        let tokens: HashSet<_> = state.records_and_intended().map(|record| &record.token).collect();
        for thing in inner.things.values().filter(|thing| !thing.token.is_empty()) {
            let is_kept = thing.inputs["keep"] == true;
            assert!(tokens.contains(&thing.token) || is_kept, "leaked {thing:?}");
        }
        for (place, name) in inner.parts.keys() {
            let mut here =
                state.records.values().filter(|r| r.place.cluster.as_deref() == Some(place));
            let is_recorded = here.any(|r| r.object.members.iter().any(|m| m.name == *name));
            assert!(is_recorded, "leaked part {name}");
        }
        let mut owned = HashSet::new();
        for record in state.records.values().filter(|record| record.status == Status::Current) {
            let id = record.object.id.as_str();
            assert!(owned.insert(id), "two records own {id}");
        }
    }
}

#[async_trait]
impl Journal for Stack {
    async fn append(&self, changes: Vec<Change>) -> Result<(), Diagnostic> {
        if changes.is_empty() {
            return Ok(());
        }
        let stored = serde_json::to_string(&changes).unwrap();
        let mut sealed: Vec<Change> = serde_json::from_str(&stored).unwrap();
        assert_eq!(sealed, changes);
        for value in sealed.iter_mut().flat_map(Change::values_mut) {
            value.replace_secrets(&mut |_| Value::Null);
        }
        let sealed = serde_json::to_string(&sealed).unwrap();
        assert!(!sealed.contains(SECRET), "an unmarked secret in {sealed}");

        // Entries are stored in the order of their calls, so the crash before one comes at once.
        if !self.cloud.lock().dies() {
            self.state.lock().apply(changes);
            assert_eq!(self.state.lock().verify(), NONE);
            self.assert_no_leak();
        }
        self.cloud.boundary().await;
        Ok(())
    }
}
