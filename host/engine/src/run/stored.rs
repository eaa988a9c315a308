//! Reaching a stored record, which the program may no longer declare.

use std::sync::Arc;

use futures::future::BoxFuture;
use isoform_model::record::{Key, Record};
use isoform_model::{Diagnostic, Value};

use super::{ConfiguredProvider, Run};
use crate::diagnostics::{Fallible, Locator};

impl Run {
    /// A provider that reaches a record: the program's if that still leads there, since its
    /// credentials are the newest, or else the one that the record was made through.
    pub(crate) async fn provider_of(&self, record: &Record) -> Fallible<Arc<ConfiguredProvider>> {
        let route = (record.provider.clone(), record.place.target());
        self.stored.get(route, || self.configure_unless_locked(record)).await
    }

    /// The provider is an offline one if only the stack's key would tell how to reach the record.
    async fn configure_unless_locked(&self, record: &Record) -> Fallible<Arc<ConfiguredProvider>> {
        let configured = self.configure_for(record).await;
        let locked = self.state.view(|state| {
            let stored = state.providers.get(&record.provider).filter(|_| self.is_redacted)?;
            let cluster = record.place.cluster.as_ref().and_then(|id| state.clusters.get(id));
            let is_by_text = cluster.is_some_and(|cluster| cluster.declared.is_none());
            (is_by_text || stored.config.has_redacted()).then(|| stored.clone())
        });
        match (configured, locked) {
            (Err(_), Some(stored)) => {
                Ok(self.providers.offline(&self.providers.load(stored, Locator::default()).await?))
            }
            (configured, _) => configured,
        }
    }

    async fn configure_for(&self, record: &Record) -> Fallible<Arc<ConfiguredProvider>> {
        let stored = self.state.view(|state| state.providers.get(&record.provider).cloned());
        let missing = || Diagnostic::error(format!("no provider {} in the state", record.provider));
        let (stored, target) = (stored.ok_or_else(missing)?, record.place.target());
        let connected = self.targets.stored(&target, &|key| self.fresh_outputs(key)).await?;
        let declared = self.providers.declared.lock().get(&stored.name).cloned();
        if let Some(config) = declared.filter(|it| it.needs_connection() == connected.is_some()) {
            let provider = self.providers.configured(&config, connected.as_deref()).await?;
            if provider.reaches(record) {
                return Ok(provider);
            }
        }
        if stored.config.has_redacted() {
            return Err(Diagnostic::error("its provider's configuration is secret").into());
        }
        let config = self.providers.load(stored, Locator::default()).await?;
        let provider = self.providers.configured(&config, connected.as_deref()).await?;
        if provider.reaches(record) {
            return Ok(provider);
        }
        let (name, now, before) = (provider.name(), &provider.place.account, target.account);
        let message = format!(
            "provider `{name}` reaches `{now}`, but some of its resources are in `{before}`"
        );
        let help =
            "run with the credentials that made them, or forget them with `isoform state rm`";
        Err(Diagnostic::error(message).with_help(help).into())
    }

    /// Boxed, since reaching a record may take the outputs of another.
    fn fresh_outputs(&self, key: Key) -> BoxFuture<'_, Option<Value>> {
        Box::pin(async move {
            self.refresh_stored(&*self.state.record(&key)?).await.ok()?;
            Some(self.state.outputs(&*self.state.record(&key)?))
        })
    }
}
