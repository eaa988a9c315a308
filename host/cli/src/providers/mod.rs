//! The engine's way to providers and clusters.

mod source;
mod stack_lookup;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use isoform_model::Diagnostic;
use isoform_model::host::{Cluster, ConnectError, Connection, Host};
use isoform_model::provider::Provider;
use isoform_sources::Sources;
use tokio::sync::OnceCell;

use self::source::Resolved;
pub use self::source::{bundled_component, bundled_names};
use self::stack_lookup::StackLookup;
use crate::project::Store;
use crate::ui::Ui;

type Loaded = Result<Arc<dyn Provider>, Diagnostic>;

/// Loads each provider once, when it is first asked for.
pub struct Providers {
    /// Those that are not bundled.
    pub sources: Sources,
    ui: Ui,
    store: Arc<Store>,
    project: Option<String>,
    loaded: Mutex<HashMap<String, Arc<OnceCell<Loaded>>>>,
}

/// Who asks for a provider.
#[derive(Clone, Copy)]
enum Asker {
    StackFile,
    State,
}

impl Providers {
    /// For the project called `project`, if its name is known, with the user's cache directory.
    pub fn new(ui: Ui, store: Arc<Store>, project: Option<String>, cache: Option<&Path>) -> Self {
        let directory = store.environment.project_dir.clone();
        let sources = Sources::new(store.runtime.clone(), directory, cache);
        Self { sources, ui, store, project, loaded: Mutex::default() }
    }

    /// A provider that the stack file names. A failure is not kept: a command that can go by the
    /// state alone may still use the build that was accepted.
    pub async fn declared(&self, source: &str) -> Loaded {
        let load = async || self.load(source, Asker::StackFile).await.map(Ok);
        self.cell(source).get_or_try_init(load).await?.clone()
    }

    fn cell(&self, source: &str) -> Arc<OnceCell<Loaded>> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        loaded.entry(source.to_owned()).or_default().clone()
    }

    async fn load(&self, source: &str, asker: Asker) -> Loaded {
        let _busy = self.ui.loading(&format!("compiling provider `{source}`"));
        match (source::resolve(source, &self.store.environment.project_dir)?, asker) {
            (Resolved::Native, _) => {
                Ok(Arc::new(StackLookup::new(self.store.clone(), self.project.clone())))
            }
            (Resolved::Bundled(bytes), _) => self.store.runtime.load(source, bytes).await,
            (Resolved::Outside(source), Asker::StackFile) => self.sources.declared(&source).await,
            (Resolved::Outside(source), Asker::State) => {
                self.sources.recorded(&source, |warning| self.ui.diagnostics(&[warning])).await
            }
        }
    }
}

#[async_trait]
impl Host for Providers {
    // The stack file's providers are loaded before the engine starts, so any other is the state's.
    async fn provider(&self, source: &str) -> Loaded {
        self.cell(source).get_or_init(|| self.load(source, Asker::State)).await.clone()
    }

    async fn connect(&self, connection: &Connection) -> Result<Cluster, ConnectError> {
        self.store.runtime.connect(connection).await
    }
}
