//! The engine's way to providers and clusters.

mod source;
mod stack_lookup;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use isoform_model::Diagnostic;
use isoform_model::host::{Cluster, ConnectError, Connection, Host};
use isoform_model::provider::Provider;
use tokio::sync::OnceCell;

use self::source::Resolved;
pub use self::source::bundled_names;
use self::stack_lookup::StackLookup;
use crate::project::Store;
use crate::ui::Ui;

type Loaded = Result<Arc<dyn Provider>, Diagnostic>;

/// Loads each provider once, when it is first asked for.
pub struct Providers {
    ui: Ui,
    store: Arc<Store>,
    project: Option<String>,
    loaded: Mutex<HashMap<String, Arc<OnceCell<Loaded>>>>,
}

impl Providers {
    /// For the project called `project`, if its name is known.
    pub fn new(ui: Ui, store: Arc<Store>, project: Option<String>) -> Self {
        Self { ui, store, project, loaded: Mutex::default() }
    }

    async fn load(&self, source: &str) -> Loaded {
        let _busy = self.ui.loading(&format!("compiling provider `{source}`"));
        match source::resolve(source)? {
            Resolved::Native => {
                Ok(Arc::new(StackLookup::new(self.store.clone(), self.project.clone())))
            }
            Resolved::Component(bytes) => self.store.runtime.load(source, bytes).await,
        }
    }
}

#[async_trait]
impl Host for Providers {
    async fn provider(&self, source: &str) -> Loaded {
        let cell = {
            let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
            loaded.entry(source.to_owned()).or_default().clone()
        };
        cell.get_or_init(|| self.load(source)).await.clone()
    }

    async fn connect(&self, connection: &Connection) -> Result<Cluster, ConnectError> {
        self.store.runtime.connect(connection).await
    }
}
