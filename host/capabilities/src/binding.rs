//! The capabilities of a run, and of a configured provider.

use std::sync::{Arc, OnceLock};

use isoform_kube::ClusterClient;
use isoform_model::host::{Cluster, ConnectError, Connection};
use isoform_model::provider::Problem;
use isoform_model::{Path, Step, Value};
use isoform_net::Client;
use isoform_oci::{Registries, Registry, RegistryAddress};
use isoform_system::{CapabilityError, Result, Settings};
use tokio::sync::OnceCell;

use crate::files::tree::Tree;
use crate::properties::{Credentials, Manifest, Mode};

/// What all calls of a run share: connections, rate limits and the project's directory.
#[derive(Clone)]
pub struct Capabilities {
    pub(crate) settings: Arc<Settings>,
    pub(crate) client: Arc<Client>,
    pub(crate) registries: Arc<Registries>,
    pub(crate) tree: Arc<OnceLock<Result<Arc<Tree>>>>,
    /// For requests that are signed for AWS. It trusts `AWS_CA_BUNDLE` too.
    pub(crate) aws_client: Arc<OnceCell<Client>>,
    pub(crate) aws_credentials: Arc<OnceCell<isoform_aws::Credentials>>,
}

impl Capabilities {
    /// Opens nothing until it is used.
    pub fn new(settings: Settings) -> Self {
        let settings = Arc::new(settings);
        let client = Arc::new(Client::new(settings.clone()));
        Self {
            settings,
            client,
            registries: Arc::default(),
            tree: Arc::default(),
            aws_client: Arc::default(),
            aws_credentials: Arc::default(),
        }
    }

    /// What it was made from.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Connects and asks the cluster who it is. Never falls back to other settings.
    pub async fn connect(&self, connection: &Connection) -> Result<Cluster, ConnectError> {
        isoform_kube::connect(&self.settings, connection).await
    }

    /// The OCI registry that a host or a reference names, signed in to as Docker would.
    pub fn registry(&self, reference: &str) -> Result<Registry> {
        let unknown = || CapabilityError::failed(format!("`{reference}` names no registry"));
        let address = RegistryAddress::parse(reference).ok_or_else(unknown)?;
        Ok(self.registries.get(&self.client, address))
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
        let cluster = cluster.and_then(ClusterClient::of);
        Binding { config, cluster, ..self.bind_offline(manifest) }
    }

    /// Binds a provider to no target.
    pub fn bind_offline(&self, manifest: &Arc<Manifest>) -> Binding {
        let (shared, manifest) = (self.clone(), manifest.clone());
        Binding { shared, manifest, config: Value::Null, cluster: None }
    }
}

/// A provider with its configuration and cluster.
pub struct Binding {
    pub(crate) shared: Capabilities,
    pub(crate) manifest: Arc<Manifest>,
    pub(crate) config: Value,
    pub(crate) cluster: Option<ClusterClient>,
}

impl Binding {
    /// A problem for each required config property that neither the user nor its `x-env` set. Only
    /// the host can tell, since the provider sees no credential.
    pub fn unset(&self) -> Vec<Problem> {
        let (properties, name) = (&self.manifest.config, &self.manifest.description.name);
        let required = properties.schema.json()["required"].as_array().into_iter().flatten();
        let problem = |key: &str| {
            let path = Path(vec![Step::Key(key.into())]);
            let remedy = properties.how_to_set(&path)?;
            let value = self.config.get(&path).unwrap_or_default();
            (value.is_null() || value.as_str() == Some(""))
                .then(|| Problem::new(format!("provider `{name}` has no `{key}`: set {remedy}")))
        };
        required.filter_map(|key| problem(key.as_str()?)).collect()
    }

    /// The configuration as the provider may see it.
    pub fn visible_config(&self) -> Value {
        let mut config = self.config.clone();
        Credentials::take(&self.manifest.config.schema, &mut config, &self.shared.settings);
        config
    }

    /// Takes the credentials out of the inputs of a resource or, in [`Mode::Lookup`], a lookup.
    pub fn hide(&self, mode: Mode, kind: &str, inputs: &mut Value) -> Credentials {
        Credentials::take(&self.manifest.inputs(kind, mode).schema, inputs, &self.shared.settings)
    }
}
