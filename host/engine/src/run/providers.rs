//! Providers, configured once for each configuration and target.

use std::collections::HashMap;
use std::sync::Arc;

use isoform_model::description::{Description, Schema, TypeDescription};
use isoform_model::provider::{CallOptions, Instance, Problem, Provider};
use isoform_model::record::{Place, Record};
use isoform_model::state::{Change, ProviderRecord};
use isoform_model::{Diagnostic, Value};
use parking_lot::Mutex;

use super::secrets::StackSecrets;
use crate::calls::Calls;
use crate::diagnostics::{Fallible, Locator};
use crate::sync::Memo;
use crate::targets::Connected;
use crate::values::Validator;

/// A provider and its configuration, which may still hold unknowns.
pub(crate) struct ProviderConfig {
    pub(crate) record: ProviderRecord,
    provider: Arc<dyn Provider>,
    locator: Locator,
    /// Equal for equal configurations.
    identity: Arc<str>,
}

impl ProviderConfig {
    pub(crate) fn needs_connection(&self) -> bool {
        self.provider.description().uses_cluster()
    }
}

/// A provider that is ready for calls.
pub(crate) struct ConfiguredProvider {
    pub(crate) config: Arc<ProviderConfig>,
    pub(crate) instance: Arc<dyn Instance>,
    /// The id of its [`ProviderRecord`].
    pub(crate) id: Arc<str>,
    pub(crate) place: Place,
    /// The options that all its calls have.
    pub(crate) options: CallOptions,
}

impl ConfiguredProvider {
    /// Its name in the stack.
    pub(crate) fn name(&self) -> &str {
        &self.config.record.name
    }

    pub(crate) fn description(&self) -> &Description {
        self.config.provider.description()
    }

    pub(crate) fn is_offline(&self) -> bool {
        self.options.offline
    }

    pub(crate) fn resource(&self, kind: &str) -> Result<&TypeDescription, Diagnostic> {
        let description = self.description();
        description.resource(kind).ok_or_else(|| self.lacks(kind, description.resources.keys()))
    }

    pub(crate) fn lookup(&self, kind: &str) -> Result<&TypeDescription, Diagnostic> {
        let description = self.description();
        description.lookup(kind).ok_or_else(|| self.lacks(kind, description.lookups.keys()))
    }

    /// Whether the provider can tell if an object of one kind can become one of the other.
    pub(crate) fn same_type(&self, kind: &str, other: &str) -> bool {
        let listed = &self.description().resources;
        kind == other || !(listed.contains_key(kind) || listed.contains_key(other))
    }

    /// Whether its calls go to where the record is.
    pub(crate) fn reaches(&self, record: &Record) -> bool {
        !self.is_offline() && record.place.target() == self.place.target()
    }

    /// The change that must precede any record made through it.
    pub(crate) fn remember(&self) -> Change {
        Change::PutProvider(self.id.clone(), self.config.record.clone())
    }

    /// The problem with a reply that breaks the interface.
    pub(crate) fn breach(&self, what: &str) -> Vec<Problem> {
        let (name, version) = (&self.description().name, &self.description().version);
        let help = Some(format!("this is a bug in {name} {version}"));
        vec![Problem { help, ..Problem::new(format!("provider `{}` {what}", self.name())) }]
    }

    fn lacks<'a>(&self, kind: &str, known: impl Iterator<Item = &'a String>) -> Diagnostic {
        Diagnostic::mistake(format!("provider `{}` has no type `{kind}`", self.name()))
            .suggesting(kind, known.map(String::as_str))
    }
}

type Configured = Fallible<Arc<ConfiguredProvider>>;
type Validators = HashMap<(Arc<str>, String), Result<Validator, String>>;

pub(crate) struct Providers {
    calls: Calls,
    options: CallOptions,
    secrets: StackSecrets,
    /// The program's providers whose configuration is known, by name.
    pub(crate) declared: Mutex<HashMap<Arc<str>, Arc<ProviderConfig>>>,
    /// By the identities of the configuration and of the connection.
    configured: Memo<(Arc<str>, Option<Arc<str>>), Configured>,
    validators: Mutex<Validators>,
}

impl Providers {
    pub(super) fn new(calls: Calls, options: CallOptions, secrets: StackSecrets) -> Self {
        let (declared, configured, validators) = Default::default();
        Self { calls, options, secrets, declared, configured, validators }
    }

    /// Loads a provider and validates its configuration.
    pub(crate) async fn load(
        &self,
        mut record: ProviderRecord,
        locator: Locator,
    ) -> Fallible<Arc<ProviderConfig>> {
        let provider = self.calls.engine.host.provider(&record.source).await;
        let provider = provider.map_err(|error| locator.at("source", error))?;
        // A stand-in must not be sent as a credential.
        record.config = record.config.redacted_as_unknown();
        let ProviderRecord { name, source, config } = &mut record;
        let validated =
            self.validate(source, "config".into(), &provider.description().config, config);
        self.secrets.learn(config);
        let explain = |problem| locator.explain("config", problem, Diagnostic::mistake);
        validated.map_err(|problems| problems.into_iter().map(explain).collect::<Vec<_>>())?;
        let identity = format!("{name:?} {source:?} {}", config.to_json_text()).into();
        Ok(Arc::new(ProviderConfig { record, provider, locator, identity }))
    }

    /// Marks the secrets in `value` and checks it, by the schema that `role` names among those of
    /// the provider from `source`.
    pub(crate) fn validate(
        &self,
        source: &Arc<str>,
        role: String,
        schema: &Schema,
        value: &mut Value,
    ) -> Result<(), Vec<Problem>> {
        schema.conceal(value);
        self.calls.engine.scrubber.learn(value);
        if schema.json().as_object().is_some_and(|keywords| keywords.is_empty()) {
            return Ok(());
        }
        let mut validators = self.validators.lock();
        let validator = validators.entry((source.clone(), role));
        let problems = match validator.or_insert_with(|| Validator::new(schema)) {
            Ok(validator) => validator.problems(value),
            Err(why) => vec![Problem::new(format!("provider `{source}` has a bad schema: {why}"))],
        };
        if problems.is_empty() { Ok(()) } else { Err(problems) }
    }

    /// The provider for calls whose target is not known.
    pub(crate) fn offline(&self, config: &Arc<ProviderConfig>) -> Arc<ConfiguredProvider> {
        Arc::new(ConfiguredProvider {
            config: config.clone(),
            instance: config.provider.offline(),
            id: config.record.name.clone(),
            place: Place::default(),
            options: CallOptions { offline: true, ..self.options.clone() },
        })
    }

    pub(crate) async fn configured(
        &self,
        config: &Arc<ProviderConfig>,
        to: Option<&Connected>,
    ) -> Configured {
        let key = (config.identity.clone(), to.map(|target| target.id.clone()));
        self.configured.get(key, || self.configure(config, to)).await
    }

    async fn configure(&self, config: &Arc<ProviderConfig>, to: Option<&Connected>) -> Configured {
        let (name, options) = (&config.record.name, self.options.clone());
        let activity = self.calls.prepare(format!("configuring provider {name}"));
        let call = activity.call(&"".into(), &"".into(), options.clone());
        let connection = to.map(|target| &target.connection);
        let instance = config.provider.configure(&call, &config.record.config, connection).await;
        let instance = activity.finish(instance).map_err(|mut problems| {
            problems.extend(problems.is_empty().then(|| Problem::new("no reason given")));
            let error = |message| Diagnostic::error(format!("provider `{name}`: {message}"));
            let explain = |problem| config.locator.explain("config", problem, error);
            problems.into_iter().map(explain).collect::<Vec<_>>()
        })?;
        let account: Arc<str> = instance.target().into();
        let id = if account.is_empty() { name.clone() } else { format!("{name}@{account}").into() };
        let place = Place { account, cluster: to.map(|it| it.id.clone()), ..Place::default() };
        Ok(Arc::new(ConfiguredProvider { config: config.clone(), instance, id, place, options }))
    }
}
