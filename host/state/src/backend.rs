//! A place that holds stacks.

use std::sync::Arc;
use std::time::Duration;

use isoform_model::Diagnostic;

use crate::cluster_pin::ClusterPin;
use crate::error::Result;
use crate::index::{self, Index};
use crate::layout::directory_name;
use crate::store::kubernetes::Kubernetes;
use crate::store::local::Local;
use crate::store::s3::S3;
use crate::store::{Driver, Folder, Store};
use crate::{Connector, Environment, Keyring, Location};

/// A backend that is ready for use. Clones share its connections.
#[derive(Clone)]
pub struct Backend {
    pub(crate) location: Location,
    pub(crate) environment: Arc<Environment>,
    pub(crate) keyring: Keyring,
    /// Only for a `kubernetes://` address that does not name its cluster.
    pub(crate) pin: Option<ClusterPin>,
    driver: Arc<dyn Driver>,
    retry_for: Duration,
}

impl Backend {
    /// Checks the settings, and for a `kubernetes://` backend connects. Writes nothing.
    pub async fn open(
        location: &Location,
        environment: &Environment,
        keyring: Keyring,
        connector: &dyn Connector,
    ) -> Result<Self> {
        let mut pin = None;
        let driver: Arc<dyn Driver> = match location {
            Location::Local(root) => Arc::new(Local { root: root.clone() }),
            Location::S3 { bucket, prefix, endpoint, region } => {
                let (endpoint, region) = (endpoint.as_deref(), region.as_deref());
                Arc::new(S3::new(bucket, prefix, endpoint, region, environment)?)
            }
            Location::Kubernetes { namespace, context, cluster } => {
                let api = connector.connect(context.as_deref()).await.map_err(|error| {
                    let message = format!("cannot reach the state backend {location}");
                    Diagnostic { message: format!("{message}\n{}", error.message), ..error }
                })?;
                pin = ClusterPin::new(&*api, location, cluster.as_deref(), environment)?;
                Arc::new(Kubernetes { api, namespace: namespace.clone() })
            }
        };
        Ok(Self { pin, ..Self::with_driver(driver, location, environment, keyring)? })
    }

    pub(crate) fn with_driver(
        driver: Arc<dyn Driver>,
        location: &Location,
        environment: &Environment,
        keyring: Keyring,
    ) -> Result<Self> {
        Ok(Self {
            location: location.clone(),
            environment: Arc::new(environment.clone()),
            keyring: keyring.for_location(location),
            pin: None,
            driver,
            // An outage that is longer costs the lock anyway.
            retry_for: environment.lease()? * 2 / 3,
        })
    }

    /// What a user should know before relying on it.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let warning = || {
            Diagnostic::warning(format!(
                "local state is used under CI=true\n\
                 {} is lost with the runner, and the next job would start from nothing",
                self.location
            ))
            .with_help("set ISOFORM_BACKEND to `s3://bucket/prefix` or `kubernetes://namespace`")
        };
        if !self.environment.is_ci() {
            return Vec::new();
        }
        let unpinned = self.pin.as_ref().and_then(ClusterPin::warning_for_ci);
        self.location.is_local().then(warning).into_iter().chain(unpinned).collect()
    }

    /// The names of a project's stacks, sorted.
    pub async fn stacks(&self, project: &str) -> Result<Vec<String>> {
        self.index(Some(project)).names().await
    }

    /// The names of the projects that have a stack here, sorted.
    pub async fn projects(&self) -> Result<Vec<String>> {
        let mut projects = Vec::new();
        for project in self.index(None).names().await? {
            if !self.index(Some(&project)).is_empty().await? {
                projects.push(project);
            }
        }
        Ok(projects)
    }

    /// The index of a project's stacks, or of the projects.
    pub(crate) fn index(&self, project: Option<&str>) -> Index {
        let project = project.map_or(index::DIRECTORY.into(), directory_name);
        Index(self.store(project, index::DIRECTORY.into()))
    }

    pub(crate) fn store(&self, project: String, stack: String) -> Store {
        Store::new(self.driver.clone(), Folder { project, stack }, self.retry_for)
    }
}
