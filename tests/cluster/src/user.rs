//! Users of a cluster, and their kubeconfigs.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::audit::Recording;
use crate::pki::KeyedCertificate;

/// How a user proves who it is.
#[derive(Clone)]
pub enum Credential {
    /// A bearer token.
    Token(String),
    /// A client certificate.
    Certificate(KeyedCertificate),
}

/// Someone whose requests are audited.
#[derive(Clone)]
pub struct User {
    /// The name that the API server knows.
    pub name: String,
    /// Its token or certificate.
    pub credential: Credential,
    pub(crate) server: String,
    pub(crate) authority: String,
    pub(crate) audit_log: PathBuf,
}

impl User {
    /// A kubeconfig with embedded data. Its one context, cluster and user are all named `test`.
    /// It is JSON, which is YAML too, so that a test can edit it before saving it.
    pub fn kubeconfig(&self, namespace: &str) -> Value {
        let data = |pem: &str| BASE64_STANDARD.encode(pem);
        let user = match &self.credential {
            Credential::Token(token) => json!({"token": token}),
            Credential::Certificate(KeyedCertificate { certificate, key }) => {
                json!({"client-certificate-data": data(certificate), "client-key-data": data(key)})
            }
        };
        let cluster =
            json!({"server": self.server, "certificate-authority-data": data(&self.authority)});
        let context = json!({"cluster": "test", "user": "test", "namespace": namespace});
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": context}],
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
        })
    }

    /// Starts to note this user's requests.
    pub fn record(&self) -> Result<Recording> {
        let offset = fs::metadata(&self.audit_log)?.len();
        Ok(Recording { log: self.audit_log.clone(), offset, user: self.name.clone() })
    }
}
