//! The doors of a run, of a configured provider, and of one call.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use isoform_model::description::Mark;
use isoform_model::host::{Cluster, ConnectError, Connection};
use isoform_model::provider::{Call, Problem};
use isoform_model::{Path, Step, Value};
use url::Url;

use crate::caller::Caller;
use crate::error::Refusal;
use crate::files::{Scope, Tree};
use crate::properties::{Properties, strings};
use crate::web::{Reach, Web};
use crate::{CapabilityError, ClusterClient, Credentials, Manifest, Registry, Settings};

/// What all calls of a run share: connections, rate limits and the project's directory.
#[derive(Clone)]
pub struct Capabilities {
    pub(crate) settings: Arc<Settings>,
    pub(crate) web: Arc<Web>,
    pub(crate) tree: Arc<OnceLock<Result<Arc<Tree>, CapabilityError>>>,
}

impl Capabilities {
    /// Opens nothing until it is used.
    pub fn new(settings: Settings) -> Self {
        let settings = Arc::new(settings);
        Self { web: Arc::new(Web::new(settings.clone())), settings, tree: Arc::default() }
    }

    /// What it was made from.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Connects and asks the cluster who it is. Never falls back to other settings.
    pub async fn connect(&self, connection: &Connection) -> Result<Cluster, ConnectError> {
        crate::cluster::connect(&self.settings, connection).await
    }

    /// The OCI registry that a host or a reference names, signed in to as Docker would.
    pub fn registry(&self, reference: &str) -> Result<Registry, CapabilityError> {
        Registry::named(&self.web, reference)
    }

    /// Binds a provider to a configuration, completed from the environment, and to a cluster.
    pub fn bind(
        &self,
        manifest: &Arc<Manifest>,
        config: &Value,
        cluster: Option<&Cluster>,
    ) -> Binding {
        let mut config = manifest.config.completed(config, Some(&self.settings));
        manifest.config.schema.conceal(&mut config);
        self.settings.scrubber.learn(&config);
        Binding {
            config,
            cluster: cluster.and_then(ClusterClient::of),
            ..self.bind_offline(manifest)
        }
    }

    /// Binds a provider to no target.
    pub fn bind_offline(&self, manifest: &Arc<Manifest>) -> Binding {
        Binding {
            doors: self.clone(),
            manifest: manifest.clone(),
            config: Value::Null,
            cluster: None,
        }
    }
}

/// A provider with its configuration and cluster.
pub struct Binding {
    pub(crate) doors: Capabilities,
    pub(crate) manifest: Arc<Manifest>,
    pub(crate) config: Value,
    pub(crate) cluster: Option<ClusterClient>,
}

impl Binding {
    /// A problem for each required config property that neither the user nor its `x-env` set. Only
    /// the host can tell, since the provider sees no credential.
    pub fn unset(&self) -> Vec<Problem> {
        let Properties { schema, fallbacks } = &self.manifest.config;
        let required = schema.json()["required"].as_array().into_iter().flatten();
        let problem = |key: &str| {
            let path = Path(vec![Step::Key(key.into())]);
            let fallback =
                fallbacks.iter().find(|own| own.path == path && !own.variables.is_empty())?;
            let value = self.config.get(&path).unwrap_or_default();
            (value.is_null() || value.as_str() == Some("")).then(|| {
                let (name, variables) =
                    (&self.manifest.description.name, fallback.variables.join(" or "));
                Problem::new(format!(
                    "provider `{name}` has no `{key}`: set {variables} in the environment, or \
                     `{key}` in its config"
                ))
            })
        };
        required.filter_map(|key| problem(key.as_str()?)).collect()
    }

    /// The configuration as the provider may see it.
    pub fn visible_config(&self) -> Value {
        let mut config = self.config.clone();
        Credentials::take(&self.manifest.config.schema, &mut config).teach(&self.doors.settings);
        config
    }

    /// Takes the credentials out of the inputs of a resource or, in [`Mode::Lookup`], a lookup.
    pub fn hide(&self, mode: Mode, kind: &str, inputs: &mut Value) -> Credentials {
        let properties = self.manifest.inputs(kind, mode == Mode::Lookup);
        let credentials = Credentials::take(&properties.schema, inputs);
        credentials.teach(&self.doors.settings);
        credentials
    }
}

/// What sort of call a session serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// A data source. It may not write.
    Lookup,
    /// Any other call that may not write.
    Read,
    /// `create`, `update`, `delete` or `advance`.
    Write,
}

/// The doors as one call finds them.
pub struct CallContext {
    pub(crate) binding: Arc<Binding>,
    pub(crate) caller: Caller,
    pub(crate) mode: Mode,
    pub(crate) directory: Arc<str>,
    /// What the user wrote, credentials included; the present inputs first.
    pub(crate) inputs: Vec<(Properties, Value)>,
    pub(crate) scope: OnceLock<Result<Arc<Scope>, CapabilityError>>,
    /// Where registries have told this call to upload to.
    pub(crate) uploads: Mutex<Vec<(Url, Reach)>>,
}

impl CallContext {
    /// `inputs` are the kinds and inputs whose properties open doors, the present ones first.
    pub fn new<'a>(
        binding: &Arc<Binding>,
        call: &Call,
        mode: Mode,
        inputs: impl IntoIterator<Item = (&'a str, &'a Value)>,
    ) -> Self {
        let complete = |(kind, value)| {
            let properties = binding.manifest.inputs(kind, mode == Mode::Lookup);
            (properties.clone(), properties.completed(value, None))
        };
        Self {
            binding: binding.clone(),
            caller: Caller::of(&binding.doors.settings, call),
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

    /// The properties of returned `inputs` that would open a door which this call's do not.
    ///
    /// What a provider returns comes back to it as the next call's inputs, so without this check it
    /// could name any file, host or command for itself.
    pub fn widened(&self, kind: &str, inputs: &Value) -> Vec<Path> {
        let manifest = &self.binding.manifest;
        let properties = manifest.inputs(kind, false);
        let schema = &properties.schema;
        let granted = self.grants().http.iter().filter_map(|grant| grant.property_path());
        let granted = granted.filter(|path| manifest.means_input(properties, path, Mark::Url));
        let marked = |mark| schema.marked(mark).map(move |pattern| (mark, pattern.clone()));
        let patterns = [Mark::Path, Mark::Url, Mark::Command].into_iter().flat_map(marked);
        let mut found = Vec::new();
        for (mark, pattern) in patterns.chain(granted.map(|pattern| (Mark::Url, pattern))) {
            for path in inputs.expand(&pattern) {
                let part = inputs.get(&path).unwrap_or_default();
                let as_given = |(own, given): &(Properties, Value)| {
                    std::ptr::eq(own.schema.json(), schema.json())
                        && given.get(&path).is_some_and(|given| given.same_data(&part))
                };
                let within = || match mark {
                    Mark::Path => strings(&part).iter().all(|text| self.opens_no_file(text)),
                    Mark::Url => {
                        strings(&part).iter().all(|text| self.opens_no_host(&pattern, text))
                    }
                    _ => part.is_null() || part.has_unknown() || self.spells_out(&part),
                };
                if !self.inputs.iter().any(as_given) && !within() && !found.contains(&path) {
                    found.push(path);
                }
            }
        }
        found
    }

    pub(crate) fn grants(&self) -> &isoform_model::grants::Grants {
        &self.binding.manifest.description.grants
    }

    pub(crate) fn settings(&self) -> &Arc<Settings> {
        &self.binding.doors.settings
    }

    pub(crate) fn provider(&self) -> &str {
        &self.binding.manifest.description.name
    }

    pub(crate) fn refuse(&self, refusal: Refusal) -> CapabilityError {
        refusal.of(self.provider())
    }

    /// The parts of the inputs and of the configuration that bear `mark`.
    pub(crate) fn marked(&self, mark: Mark) -> impl Iterator<Item = Value> + '_ {
        let inputs = self.inputs.iter().flat_map(move |(own, value)| own.marked(value, mark));
        inputs.chain(self.binding.manifest.config.marked(&self.binding.config, mark))
    }
}
