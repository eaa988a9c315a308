//! The engine's way to providers, clusters and policies.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use isoform_model::Diagnostic;
use isoform_model::host::{Cluster, ConnectError, Connection, Host};
use isoform_model::policy::{Policies, PolicyRequest};
use isoform_model::provider::Provider;
use isoform_sources::{Source, Sources};
use isoform_stack::StackFile;
use isoform_system::lock;
use tokio::sync::OnceCell;

use crate::settings::NATIVE_PROVIDER;
use crate::stack_lookup::StackLookup;
use crate::store::Store;
use crate::{Frontend, Settings, policies};

type Loaded = Result<Arc<dyn Provider>, Diagnostic>;

/// Loads each provider once, when it is first asked for.
pub struct Providers {
    /// Those that are not bundled.
    pub sources: Sources,
    pub settings: Arc<Settings>,
    pub frontend: Arc<dyn Frontend>,
    pub store: Arc<Store>,
    /// The project's name, if the stack file gives it.
    pub project: Option<String>,
    /// The stack file, for its policies.
    pub file: Option<Arc<StackFile>>,
    pub loaded: Mutex<HashMap<String, Arc<OnceCell<Loaded>>>>,
}

#[derive(Clone, Copy)]
enum NamedBy {
    StackFile,
    State,
}

impl Providers {
    /// A provider that the stack file names. A failure is not kept: an operation that can go by
    /// the state alone may still use the build that was accepted.
    pub async fn declared(&self, source: &str) -> Loaded {
        let load = async || self.load(source, NamedBy::StackFile).await.map(Ok);
        self.cell(source).get_or_try_init(load).await?.clone()
    }

    fn cell(&self, source: &str) -> Arc<OnceCell<Loaded>> {
        lock(&self.loaded).entry(source.to_owned()).or_default().clone()
    }

    async fn load(&self, source: &str, named_by: NamedBy) -> Loaded {
        let _busy = self.frontend.loading(&format!("compiling provider `{source}`"));
        if source == NATIVE_PROVIDER {
            return Ok(Arc::new(StackLookup::new(self.store.clone(), self.project.clone())));
        }
        if let Some(bytes) = self.settings.bundled.get(source) {
            return self.store.runtime.load(source, bytes.clone()).await;
        }
        if !Source::is_outside(source) {
            let names = self.settings.bundled_names();
            let all = format!("the bundled providers are {}", names.join(", "));
            let error = Diagnostic::mistake(format!("there is no bundled provider `{source}`"));
            return Err(error.with_help(all).suggesting(source, names));
        }
        let directory = &self.store.environment.project_dir;
        let source = Source::parse(source, directory, directory)?;
        let warn = |warning| self.frontend.diagnostics(&[warning]);
        match named_by {
            NamedBy::StackFile => self.sources.declared(&source).await,
            NamedBy::State => self.sources.recorded(&source, warn).await,
        }
    }
}

#[async_trait]
impl Host for Providers {
    // The stack file's providers are loaded before the engine starts, so any other is the state's.
    async fn provider(&self, source: &str) -> Loaded {
        self.cell(source).get_or_init(|| self.load(source, NamedBy::State)).await.clone()
    }

    async fn connect(&self, connection: &Connection) -> Result<Cluster, ConnectError> {
        self.store.runtime.connect(connection).await
    }

    async fn policies(
        &self,
        request: PolicyRequest<'_>,
    ) -> Result<Option<Arc<dyn Policies>>, Vec<Diagnostic>> {
        policies::load(self.file.as_deref(), &self.settings, &self.store, request).await
    }
}
