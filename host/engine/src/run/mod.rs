//! What one run keeps from plan to apply: the state, its providers, and their connections.

mod install;
mod providers;
mod redacted;
mod refresh;
mod replies;
mod revision;
mod secrets;
mod stored;

use std::collections::HashMap;
use std::sync::Arc;

pub(crate) use install::written;
use isoform_model::provider::CallOptions;
use isoform_model::record::Target;
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic, Value};
use parking_lot::Mutex;
pub(crate) use providers::{ConfiguredProvider, ProviderConfig, Providers};
pub use redacted::uncompared_secrets;
pub(crate) use refresh::BATCH;
pub(crate) use revision::{Revision, to_restore};
use secrets::StackSecrets;

use crate::calls::Calls;
use crate::diagnostics::{Fallible, with_details};
use crate::plan::Seeds;
use crate::policy::Enforcer;
use crate::state::WorkingState;
use crate::sync::Memo;
use crate::targets::Targets;
use crate::values::prepare_redacted;
use crate::{Engine, PlanOptions};

/// The id of a provider's record, and a target that it leads to.
type Route = (Arc<str>, Target);

pub(crate) struct Run {
    pub(crate) engine: Engine,
    pub(crate) options: PlanOptions,
    /// The program says what should be; otherwise it only helps to reach what the state has.
    pub(crate) converging: bool,
    /// There is no key, so each secret is a stand-in.
    pub(crate) is_redacted: bool,
    /// None unless it is a rollback.
    pub(crate) revision: Option<Arc<Revision>>,
    pub(crate) seeds: Seeds,
    pub(crate) calls: Calls,
    pub(crate) state: Arc<WorkingState>,
    pub(crate) targets: Targets,
    pub(crate) providers: Providers,
    pub(crate) secrets: StackSecrets,
    /// None unless the run is held to some policy.
    pub(crate) enforcer: Option<Enforcer>,
    /// The properties and results of lookups, which hold from plan to apply.
    pub(crate) lookups: Mutex<HashMap<Address, (Value, Value)>>,
    /// The providers that reach stored records.
    stored: Memo<Route, Fallible<Arc<ConfiguredProvider>>>,
    /// The kinds of records that have been refreshed.
    refreshed: Memo<(Route, Arc<str>), Fallible<()>>,
}

impl Run {
    /// With the `seeds` of an earlier plan, it generates the same names and values.
    pub(crate) fn new(
        engine: &Engine,
        mut state: State,
        mut options: PlanOptions,
        seeds: Option<Seeds>,
        converging: bool,
    ) -> Fallible<Self> {
        let faults = state.verify();
        if !faults.is_empty() {
            let error = Diagnostic::error(with_details("the state is not valid", faults));
            let help = "`isoform history` lists earlier states that can be restored";
            return Err(error.with_help(help).into());
        }
        let is_redacted = options.redacted || state.is_redacted();
        if is_redacted {
            (options.redacted, options.provisional) = (true, true);
            prepare_redacted(&mut state);
        }
        let secrets = StackSecrets::new(&engine.scrubber, &state);
        let seeds = seeds.map_or_else(|| Seeds::new(state.lineage.as_ref()), Ok)?;
        let (calls, state) = (Calls::new(engine), Arc::new(WorkingState::new(state)));
        let (stack, owner) = (engine.stack.to_string(), seeds.owner.to_string());
        let (time, preview) = (seeds.time, options.allow_unreadable);
        let common = CallOptions { stack, owner, time, preview, ..CallOptions::default() };
        Ok(Self {
            targets: Targets::new(calls.clone(), state.clone(), options.allows_move(), converging),
            providers: Providers::new(calls.clone(), common, secrets.clone()),
            engine: engine.clone(),
            options,
            converging,
            is_redacted,
            revision: None,
            seeds,
            calls,
            state,
            secrets,
            enforcer: None,
            lookups: Mutex::default(),
            stored: Memo::default(),
            refreshed: Memo::default(),
        })
    }

    /// Makes it a rollback. Like a destroy, that goes to the targets which the state has.
    pub(crate) fn returning_to(self, revision: Arc<Revision>) -> Self {
        let (calls, state) = (self.calls.clone(), self.state.clone());
        let targets = Targets::new(calls, state, self.options.allows_move(), false);
        Self { revision: Some(revision), targets, ..self }
    }

    /// The seed of one resource: that of its failed create, if it is retried.
    pub(crate) fn seed(&self, address: &Address) -> String {
        let retried = self.state.observed.lock().retry_seeds.get(address).cloned();
        retried.unwrap_or_else(|| self.seeds.seed(address))
    }
}
