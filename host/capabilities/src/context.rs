//! One call of a provider.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use isoform_model::description::Mark;
use isoform_model::grants::Grants;
use isoform_model::provider::Call;
use isoform_model::{Path, Value};
use isoform_net::{Caller, Reach};
use isoform_system::{CapabilityError, Result, Settings};
use url::Url;

use crate::binding::Binding;
use crate::files::scope::Scope;
use crate::properties::{Mode, Properties, parts};
use crate::refusal::Refusal;

/// The capabilities as one call finds them.
pub struct CallContext {
    pub(crate) binding: Arc<Binding>,
    pub(crate) caller: Caller,
    pub(crate) mode: Mode,
    pub(crate) directory: Arc<str>,
    /// What the user wrote, credentials included; the present inputs first.
    pub(crate) inputs: Vec<(Properties, Value)>,
    pub(crate) scope: OnceLock<Result<Arc<Scope>>>,
    /// Where registries have told this call to upload to.
    pub(crate) uploads: Mutex<Vec<(Url, Reach)>>,
}

impl CallContext {
    /// `inputs` are the kinds and inputs whose properties grant access, the present ones first.
    pub fn new<'a>(
        binding: &Arc<Binding>,
        call: &Call,
        mode: Mode,
        inputs: impl IntoIterator<Item = (&'a str, &'a Value)>,
    ) -> Self {
        let complete = |(kind, value)| {
            let properties = binding.manifest.inputs(kind, mode);
            (properties.clone(), properties.completed(value, None))
        };
        Self {
            binding: binding.clone(),
            caller: Caller::of(&binding.shared.settings, call),
            mode,
            directory: call.directory.clone(),
            inputs: inputs.into_iter().map(complete).collect(),
            scope: OnceLock::new(),
            uploads: Mutex::default(),
        }
    }

    /// Sleeps, unless the run is interrupted meanwhile.
    pub async fn sleep(&self, time: Duration) {
        let _ = tokio::time::timeout(time, self.caller.interruption()).await;
    }

    /// Whether this call has sent a request that changes things, and was not refused.
    pub fn may_have_written(&self) -> bool {
        self.caller.may_have_written()
    }

    pub(crate) fn grants(&self) -> &Grants {
        &self.binding.manifest.description.grants
    }

    pub(crate) fn settings(&self) -> &Arc<Settings> {
        &self.binding.shared.settings
    }

    pub(crate) fn provider(&self) -> &str {
        &self.binding.manifest.description.name
    }

    pub(crate) fn refuse(&self, refusal: Refusal) -> CapabilityError {
        refusal.of(self.provider())
    }

    /// The parts of the inputs and the configuration that bear `mark`, each after the pattern that
    /// marks it.
    pub(crate) fn marked(&self, mark: Mark) -> impl Iterator<Item = (&Path, Value)> {
        let config = (&self.binding.manifest.config, &self.binding.config);
        let mut found = Vec::new();
        for (own, value) in self.inputs.iter().map(|(own, value)| (own, value)).chain([config]) {
            for pattern in own.schema.marked(mark) {
                found.extend(parts(value, pattern).into_iter().map(|(_, part)| (pattern, part)));
            }
        }
        found.into_iter()
    }
}
