//! How a cluster is reached, and how it is told from others.

use std::any::Any;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Diagnostic, Value};

/// Why there is no connection.
#[derive(Debug)]
pub enum ConnectError {
    /// The settings are missing or make no sense on this machine; no request was sent.
    Settings(Diagnostic),
    /// The server did not answer, or refused the credentials.
    Server(Diagnostic),
}

impl From<ConnectError> for Diagnostic {
    fn from(error: ConnectError) -> Self {
        let (ConnectError::Settings(diagnostic) | ConnectError::Server(diagnostic)) = error;
        diagnostic
    }
}

/// How to reach a cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Connection {
    /// Where the settings are.
    pub source: ConnectionSource,
    /// The context to use instead of the current one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    /// The identity that the user gave the cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

impl Connection {
    /// Whether its kubeconfig is a [stand-in](Value::redacted).
    pub fn is_redacted(&self) -> bool {
        matches!(&self.source, ConnectionSource::Text { kubeconfig, .. } if kubeconfig.is_redacted())
    }
}

impl From<ConnectionSource> for Connection {
    fn from(source: ConnectionSource) -> Self {
        Self { source, context: None, id: None }
    }
}

/// Where a cluster's settings are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ConnectionSource {
    /// A kubeconfig's text.
    Text {
        /// The text, marked secret.
        kubeconfig: Value,
        /// A provider had a hand in it, so it may hold embedded data only.
        computed: bool,
        /// Programs that a computed kubeconfig may run all the same.
        allow_exec: Vec<String>,
    },
    /// A kubeconfig file, as written: relative to the project, absolute, or under `~`.
    Path(String),
    /// The pod's service account.
    InCluster,
    /// `KUBECONFIG`, else the user's kubeconfig, else the pod's service account.
    Ambient,
}

/// What tells one cluster from another. An account may be unable to learn some of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    /// The uid of the namespace `kube-system`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uid: Option<String>,
    /// What the user called it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The fingerprint of its certificate authority.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authority: Option<String>,
}

impl Identity {
    /// Whether both are one cluster, by the strongest evidence that both have.
    pub fn matches(&self, other: &Self) -> bool {
        let mut pairs = self.evidence().into_iter().zip(other.evidence());
        pairs.find_map(|(own, other)| Some(own? == other?)).unwrap_or(false)
    }

    /// The strongest evidence there is.
    pub fn best(&self) -> Option<&str> {
        self.evidence().into_iter().flatten().next()
    }

    /// This identity, with what only `other` knows added.
    #[must_use]
    pub fn merged(self, other: &Self) -> Self {
        Self {
            uid: self.uid.or_else(|| other.uid.clone()),
            id: self.id.or_else(|| other.id.clone()),
            authority: self.authority.or_else(|| other.authority.clone()),
        }
    }

    fn evidence(&self) -> [Option<&str>; 3] {
        [self.uid.as_deref(), self.id.as_deref(), self.authority.as_deref()]
    }
}

/// A cluster that answered.
#[derive(Clone)]
pub struct Cluster {
    /// Who it is; at least one part is set.
    pub identity: Identity,
    /// For people: the context's name and the server's address.
    pub label: String,
    /// Settings that reach this very cluster, whatever becomes of the user's files and contexts.
    pub pinned: Connection,
    /// The host's own handle. The engine only passes it on, when it configures a provider.
    pub transport: Arc<dyn Any + Send + Sync>,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identity(uid: Option<&str>, authority: Option<&str>) -> Identity {
        Identity { uid: uid.map(Into::into), id: None, authority: authority.map(Into::into) }
    }

    #[test]
    fn a_limited_account_recognises_the_cluster_by_its_authority() {
        assert!(identity(Some("a"), Some("ca")).matches(&identity(None, Some("ca"))));
    }

    #[test]
    fn the_uid_overrules_the_authority() {
        assert!(!identity(Some("a"), Some("ca")).matches(&identity(Some("b"), Some("ca"))));
        assert!(identity(Some("a"), Some("ca")).matches(&identity(Some("a"), Some("proxy"))));
    }

    #[test]
    fn no_common_evidence_is_no_match() {
        assert!(!identity(Some("a"), None).matches(&identity(None, Some("ca"))));
    }
}
