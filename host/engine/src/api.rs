//! The engine's operations and their settings.

use std::sync::Arc;

use isoform_model::host::Host;
use isoform_model::program::Program;
use isoform_model::state::{Journal, State};
use isoform_model::{Address, Diagnostic, ResourceType, Scrubber, Value};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::{Event, Plan, SavedPlan, Step, apply, offline, planning, repair, saved};

/// A good [`Engine::parallelism`]: enough to keep an API server busy from one core.
pub const DEFAULT_PARALLELISM: usize = 32;

/// Works on one stack.
#[derive(Clone)]
pub struct Engine {
    /// Gives providers and clusters.
    pub host: Arc<dyn Host>,
    /// The stack's name.
    pub stack: Arc<str>,
    /// Learns every secret that the engine meets.
    pub scrubber: Scrubber,
    /// Once cancelled, nothing new starts, waits end, and what finished is recorded.
    pub interrupt: CancellationToken,
    /// Hears what happens.
    pub observer: Arc<dyn Fn(Event) + Send + Sync>,
    /// How many provider calls may work at once. With 1, steps run strictly one after another.
    pub parallelism: usize,
}

/// What a plan is for.
#[derive(Clone)]
pub enum Goal {
    /// Making the world match the program.
    Up(Program),
    /// Making the state match the world. A program, if there is one, gives fresh credentials.
    Refresh(Option<Program>),
    /// Deleting everything. A program, if there is one, gives fresh credentials.
    Destroy(Option<Program>),
}

/// Which steps a run may take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    /// All.
    #[default]
    Full,
    /// None that deletes.
    NoDelete,
    /// Only creates. Implies [`PlanOptions::allow_move`].
    OnlyCreate,
}

/// How to plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PlanOptions {
    /// The plan will be neither applied nor saved, so new generated names show as unknown.
    pub provisional: bool,
    /// Trust the state instead of reading live objects.
    pub skip_refresh: bool,
    /// Resolve pinned versions anew.
    pub upgrade: bool,
    /// If not empty, only these and what lies inside them.
    pub targets: Vec<Address>,
    /// Not these, nor what lies inside them.
    pub excludes: Vec<Address>,
    /// Replace these.
    pub replace: Vec<Address>,
    /// These, and what lies inside them, may lose data.
    pub allow_data_loss: Vec<Address>,
    /// These may import objects that bear another stack's mark.
    pub take_over: Vec<Address>,
    /// Which steps may be taken.
    pub mode: Mode,
    /// Go on when a name leads to another cluster or account than last time.
    pub allow_move: bool,
    /// After a step fails, go on with those that do not depend on it.
    pub continue_on_error: bool,
}

/// Why there is no plan.
#[derive(Debug, Default)]
pub struct Rejected {
    /// At least one error, and any warnings.
    pub diagnostics: Vec<Diagnostic>,
    /// The refused steps, where seeing them explains the error: a protected replacement, say.
    pub steps: Vec<Step>,
}

/// The result of an apply.
#[derive(Debug)]
pub struct Applied {
    /// The state as it is now. After a failed append it is ahead of the journal.
    pub state: State,
    /// Errors and warnings; it succeeded if there is no error.
    pub diagnostics: Vec<Diagnostic>,
    /// The resources whose planned step was not started.
    pub skipped: Vec<Address>,
}

/// The provider and cluster to use outside the program's own resources.
#[derive(Clone, Debug, Default)]
pub struct Through {
    /// A provider's name in the stack, or a bundled one's. An import defaults to the type's.
    pub provider: Option<String>,
    /// A cluster's name; needed only if the stack declares several.
    pub cluster: Option<String>,
}

/// A live object to adopt.
#[derive(Clone, Debug)]
pub struct Import {
    /// The address that it gets.
    pub address: Address,
    /// Its type.
    pub resource_type: ResourceType,
    /// Its id, as typed.
    pub id: String,
}

/// A live object that could be adopted.
#[derive(Clone, Debug, Deserialize)]
pub struct Discovered {
    /// Its type, less the provider's name.
    pub kind: String,
    /// Its own name, to make an address from.
    pub name: String,
    /// The id to import it by.
    pub id: String,
    /// The other stack's mark that it bears, if any.
    #[serde(default, rename = "ownedBy")]
    pub owned_by: Option<String>,
}

impl Engine {
    /// Evaluates the program and has providers check it, with no state, cluster or account.
    pub async fn validate(&self, program: &Program) -> Vec<Diagnostic> {
        offline::validate(self, program).await
    }

    /// A resource's manifests, made with no cluster.
    pub async fn render(
        &self,
        program: &Program,
        state: State,
        address: &Address,
        kube_version: Option<&str>,
    ) -> Result<crate::Manifests, Vec<Diagnostic>> {
        offline::render(self, program, state, address, kube_version).await
    }

    /// Works out what reaching the goal takes. Writes nothing, anywhere.
    pub async fn plan(
        &self,
        goal: Goal,
        state: State,
        options: PlanOptions,
    ) -> Result<Plan, Rejected> {
        planning::plan(self, goal, state, options, None).await
    }

    /// Plans again with a saved plan's options, names and values. Refuses if the state has
    /// changed since, or if the new plan does anything that the saved one did not.
    pub async fn resume(
        &self,
        program: Program,
        state: State,
        plan: &SavedPlan,
    ) -> Result<Plan, Rejected> {
        saved::resume(self, program, state, plan).await
    }

    /// Carries a plan out, never doing more than it showed. The journal must belong to the state
    /// that it was made from, locked since. A plan with [`Plan::refusals`] is not carried out.
    pub async fn apply(&self, plan: Plan, journal: Arc<dyn Journal>) -> Applied {
        apply::apply(plan, journal).await
    }

    /// Records live objects as managed, all or none, and returns the properties that declare each.
    pub async fn import(
        &self,
        program: &Program,
        state: State,
        through: &Through,
        imports: &[Import],
        journal: Arc<dyn Journal>,
    ) -> Result<Vec<Value>, Vec<Diagnostic>> {
        repair::import(self, program, state, through, imports, journal).await
    }

    /// What could be imported from a namespace and is not managed yet.
    pub async fn discover(
        &self,
        program: &Program,
        state: State,
        through: &Through,
        namespace: &str,
    ) -> Result<Vec<Discovered>, Vec<Diagnostic>> {
        repair::discover(self, program, state, through, namespace).await
    }

    /// Settles a create that `find` cannot decide: it made the object `id`, or nothing.
    pub async fn settle(
        &self,
        program: Option<&Program>,
        state: State,
        address: &Address,
        id: Option<&str>,
        journal: Arc<dyn Journal>,
    ) -> Result<(), Vec<Diagnostic>> {
        repair::settle(self, program, state, address, id, journal).await
    }
}
