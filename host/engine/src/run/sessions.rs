//! Providers, configured once for each configuration and cluster.

use std::collections::HashMap;
use std::sync::Arc;

use isoform_model::description::{Schema, TypeDescription};
use isoform_model::provider::{Instance, Problem, Provider};
use isoform_model::record::{Place, Record};
use isoform_model::state::{Change, ProviderRecord};
use isoform_model::{Diagnostic, Value, closest};

use super::{Blame, Fallible, Link, Memo, Run, Shared};
use crate::values::Validator;

/// A provider and its configuration, which may still hold unknowns.
pub(crate) struct Setup {
    pub(crate) record: ProviderRecord,
    pub(crate) provider: Arc<dyn Provider>,
    blame: Blame,
    /// Equal for equal setups.
    digest: Arc<str>,
}

/// A provider that is ready for calls.
pub(crate) struct Session {
    pub(crate) setup: Arc<Setup>,
    pub(crate) instance: Arc<dyn Instance>,
    /// The id of its [`ProviderRecord`].
    pub(crate) id: Arc<str>,
    pub(crate) place: Place,
    pub(crate) offline: bool,
}

impl Session {
    pub(crate) fn resource(&self, kind: &str) -> Result<&TypeDescription, Diagnostic> {
        let description = self.setup.provider.description();
        description.resource(kind).ok_or_else(|| self.lacks(kind, description.resources.keys()))
    }

    pub(crate) fn lookup(&self, kind: &str) -> Result<&TypeDescription, Diagnostic> {
        let description = self.setup.provider.description();
        description.lookup(kind).ok_or_else(|| self.lacks(kind, description.lookups.keys()))
    }

    /// Whether the provider can tell if an object of one kind can become one of the other.
    pub(crate) fn same_type(&self, kind: &str, other: &str) -> bool {
        let listed = &self.setup.provider.description().resources;
        kind == other || !(listed.contains_key(kind) || listed.contains_key(other))
    }

    /// Whether this session's calls go to where the record is.
    pub(crate) fn reaches(&self, record: &Record) -> bool {
        !self.offline
            && record.place.target == self.place.target
            && record.place.cluster == self.place.cluster
    }

    /// A reply that breaks the interface.
    pub(crate) fn breach(&self, what: &str) -> Problem {
        let (name, description) = (&self.setup.record.name, self.setup.provider.description());
        let help = format!("this is a bug in {} {}", description.name, description.version);
        Problem { message: format!("provider `{name}` {what}"), path: None, help: Some(help) }
    }

    fn lacks<'a>(&self, kind: &str, known: impl Iterator<Item = &'a String>) -> Diagnostic {
        let name = &self.setup.record.name;
        let help = closest(kind, known.map(String::as_str)).map(|k| format!("did you mean `{k}`?"));
        Diagnostic {
            help,
            ..Diagnostic::mistake(format!("provider `{name}` has no type `{kind}`"))
        }
    }
}

type PerCluster = Memo<(Arc<str>, Option<Arc<str>>), Fallible<Arc<Session>>>;
type Validators = HashMap<(Arc<str>, String), Result<Arc<Validator>, String>>;

#[derive(Default)]
pub(crate) struct Sessions {
    /// The program's providers whose configuration is known, by name.
    declared: Shared<HashMap<Arc<str>, Arc<Setup>>>,
    /// By the digest of their setup.
    open: PerCluster,
    /// By the id of the provider record that they serve.
    stored: PerCluster,
    validators: Shared<Validators>,
}

impl Run {
    /// Loads a provider and checks its configuration against its schema.
    pub(crate) async fn setup(
        &self,
        mut record: ProviderRecord,
        blame: Blame,
    ) -> Fallible<Arc<Setup>> {
        let provider = self.engine.host.provider(&record.source).await;
        let provider = provider.map_err(|error| blame.at("source", error))?;
        let schema = &provider.description().config;
        schema.conceal(&mut record.config);
        self.engine.scrubber.learn(&record.config);
        self.sources.learn(&record.config);
        let problems = self.validate(&record.source, "config".into(), schema, &record.config);
        if !problems.is_empty() {
            let explain = |problem| blame.explain("config", problem, Diagnostic::mistake);
            return Err(problems.into_iter().map(explain).collect());
        }
        let config = record.config.to_json_text();
        let digest = self.seeds.digest([&*record.name, &*record.source, &config]).into();
        Ok(Arc::new(Setup { record, provider, blame, digest }))
    }

    /// Makes one of the program's providers available to stored records.
    pub(crate) fn declare(&self, setup: &Arc<Setup>) {
        if !setup.record.config.has_unknown() {
            self.sessions.declared.lock().insert(setup.record.name.clone(), setup.clone());
        }
    }

    /// What is wrong with `value` by one of a provider's schemas, which `role` tells apart.
    pub(crate) fn validate(
        &self,
        source: &Arc<str>,
        role: String,
        schema: &Schema,
        value: &Value,
    ) -> Vec<Problem> {
        if schema.json().as_object().is_some_and(|keywords| keywords.is_empty()) {
            return Vec::new();
        }
        let mut validators = self.sessions.validators.lock();
        let compile = || Validator::new(schema).map(Arc::new);
        match validators.entry((source.clone(), role)).or_insert_with(compile) {
            Ok(validator) => validator.problems(value),
            Err(why) => vec![Problem::new(format!("provider `{source}` has a bad schema: {why}"))],
        }
    }

    pub(crate) fn offline_session(&self, setup: &Arc<Setup>) -> Arc<Session> {
        Arc::new(Session {
            setup: setup.clone(),
            instance: setup.provider.offline(),
            id: setup.record.name.clone(),
            place: Place::default(),
            offline: true,
        })
    }

    pub(crate) async fn session(
        &self,
        setup: &Arc<Setup>,
        link: Option<&Link>,
    ) -> Fallible<Arc<Session>> {
        let key = (setup.digest.clone(), link.map(|link| link.id.clone()));
        self.sessions.open.get(key, || self.configure(setup, link)).await
    }

    async fn configure(&self, setup: &Arc<Setup>, link: Option<&Link>) -> Fallible<Arc<Session>> {
        let ProviderRecord { name, config, .. } = &setup.record;
        let activity = self.prepare(format!("configuring provider {name}"));
        let call = activity.call(&"".into(), &"".into(), self.call_options(None));
        let instance = setup.provider.configure(&call, config, link.map(|l| &l.cluster)).await;
        let instance = activity.finish(instance).map_err(|mut problems| {
            problems.extend(problems.is_empty().then(|| Problem::new("no reason given")));
            let error = |message| Diagnostic::error(format!("provider `{name}`: {message}"));
            problems
                .into_iter()
                .map(|p| setup.blame.explain("config", p, error))
                .collect::<Vec<_>>()
        })?;
        let target: Arc<str> = instance.target().into();
        let id = if target.is_empty() { name.clone() } else { format!("{name}@{target}").into() };
        let place = Place { target, cluster: link.map(|link| link.id.clone()), per_cluster: None };
        Ok(Arc::new(Session { setup: setup.clone(), instance, id, place, offline: false }))
    }

    /// The change that must precede any record made through the session.
    pub(crate) fn remember(session: &Session) -> Change {
        Change::PutProvider(session.id.clone(), session.setup.record.clone())
    }

    /// A session that reaches a record: the program's if that still leads there, since its
    /// credentials are the newest, or else the one that the record was made through.
    pub(crate) async fn stored_session(&self, record: &Record) -> Fallible<Arc<Session>> {
        let key = (record.provider.clone(), record.place.cluster.clone());
        self.sessions.stored.get(key, || self.reopen(record)).await
    }

    async fn reopen(&self, record: &Record) -> Fallible<Arc<Session>> {
        let stored = self.ledger.view(|state| state.providers.get(&record.provider).cloned());
        let missing = || Diagnostic::error(format!("no provider {} in the state", record.provider));
        let stored = stored.ok_or_else(missing)?;
        let link = match &record.place.cluster {
            Some(id) => Some(self.stored_cluster(id).await?),
            None => None,
        };
        let declared = self.sessions.declared.lock().get(&stored.name).cloned();
        let uses_cluster = |setup: &Arc<Setup>| setup.provider.description().uses_cluster();
        if let Some(setup) = declared.filter(|setup| uses_cluster(setup) == link.is_some()) {
            let session = self.session(&setup, link.as_deref()).await?;
            if session.reaches(record) {
                return Ok(session);
            }
        }
        let name = stored.name.clone();
        let nobody = Blame { address: isoform_model::Address::default(), body: None };
        let session = self.session(&self.setup(stored, nobody).await?, link.as_deref()).await?;
        if session.reaches(record) {
            return Ok(session);
        }
        let message = format!(
            "provider `{name}` reaches `{}`, but some of its resources are in `{}`",
            session.place.target, record.place.target
        );
        let help =
            "run with the credentials that made them, or forget them with `isoform state rm`";
        Err(Diagnostic::error(message).with_help(help).into())
    }
}
