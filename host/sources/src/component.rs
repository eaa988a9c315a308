//! A provider's code, and what is recorded when it is accepted.

use std::sync::Arc;

use isoform_model::grants::Authority;
use isoform_model::provider::Provider;
use isoform_oci::Digest;
use serde::{Deserialize, Serialize};

/// A component that has described itself.
pub struct Component {
    /// Its calls get all the grants that it asks for.
    pub provider: Arc<dyn Provider>,
    /// Its code.
    pub bytes: Vec<u8>,
    /// The digest of its code.
    pub digest: Digest,
}

/// One accepted component.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// What it calls itself.
    pub name: String,
    /// Its own version.
    pub version: String,
    /// The digest of its code.
    pub digest: Digest,
    /// All that it may do.
    pub accepted: Authority,
}

impl Pin {
    /// What accepting `component` records.
    pub fn of(component: &Component) -> Self {
        let description = component.provider.description();
        Self {
            name: description.name.clone(),
            version: description.version.clone(),
            digest: component.digest.clone(),
            accepted: description.authority(),
        }
    }
}
