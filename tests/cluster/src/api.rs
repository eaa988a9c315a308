//! A small blocking client for the Kubernetes API.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use ureq::tls::Certificate;
use ureq::{Agent, http};

use crate::pki;

const TIMEOUT: Duration = Duration::from_secs(120);

/// The administrator's connection to a cluster. Its requests are not audited.
#[derive(Clone)]
pub struct Api {
    agent: Agent,
    server: String,
    authorization: String,
}

impl Api {
    pub(crate) fn new(server: &str, authority: &str, token: &str) -> Result<Self> {
        let agent = Agent::config_builder()
            .tls_config(pki::trusting(&[Certificate::from_pem(authority.as_bytes())?]))
            .proxy(None)
            .http_status_as_error(false)
            .timeout_recv_response(Some(TIMEOUT))
            .user_agent("isoform-test-harness")
            .build()
            .new_agent();
        Ok(Self { agent, server: server.to_owned(), authorization: format!("Bearer {token}") })
    }

    /// The object or list at `path`, if there is one. A reply that is no JSON comes as a string.
    pub fn get(&self, path: &str) -> Result<Option<Value>> {
        self.call("GET", path, "application/json", &Value::Null)
    }

    /// Posts `object` to the collection at `path`.
    pub fn create(&self, path: &str, object: &Value) -> Result<Value> {
        let created = self.call("POST", path, "application/json", object)?;
        created.with_context(|| format!("POST {path}: not found"))
    }

    /// Sends a JSON merge patch. `None` if there is no such object.
    pub fn patch(&self, path: &str, patch: &Value) -> Result<Option<Value>> {
        self.call("PATCH", path, "application/merge-patch+json", patch)
    }

    /// Creates or updates the object at `path` by server-side apply.
    pub fn apply(&self, path: &str, object: &Value) -> Result<Value> {
        let path = format!("{path}?fieldManager=isoform-test-harness&force=true");
        let applied = self.call("PATCH", &path, "application/apply-patch+yaml", object)?;
        applied.with_context(|| format!("PATCH {path}: not found"))
    }

    /// A dry run of a server-side apply.
    pub fn dry_run(&self, path: &str, object: &Value) -> Result<()> {
        let path = format!("{path}?fieldManager=isoform-test-harness&dryRun=All");
        self.call("PATCH", &path, "application/apply-patch+yaml", object).map(drop)
    }

    /// Starts to delete the object at `path`, if there is one.
    pub fn delete(&self, path: &str) -> Result<()> {
        self.call("DELETE", path, "application/json", &Value::Null).map(drop)
    }

    pub(crate) fn call(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: &Value,
    ) -> Result<Option<Value>> {
        let request = self.request(method, path).header("content-type", content_type);
        let reply = match body {
            Value::Null => self.agent.run(request.body(())?),
            body => self.agent.run(request.body(body.to_string())?),
        };
        let reply = reply.with_context(|| format!("{method} {path}"))?;
        let status = reply.status();
        let text = reply.into_body().into_with_config().limit(u64::MAX).read_to_string()?;
        if status == 404 {
            return Ok(None);
        }
        ensure!(status.is_success(), "{method} {path}: {status}: {text}");
        Ok(Some(serde_json::from_str(&text).unwrap_or(Value::String(text))))
    }

    /// Watches a collection, starting with what is in it, until the server ends the stream.
    pub(crate) fn watch(&self, path: &str) -> Result<impl Iterator<Item = Value> + use<>> {
        // With no version, the server's cache must first reach etcd's latest revision. It cannot
        // ask etcd 3.4.16 for that, so the watch fails until this very collection changes.
        let request = self.request("GET", &format!("{path}?watch=1&resourceVersion=0"));
        let reply = self.agent.run(request.body(())?)?;
        ensure!(reply.status().is_success(), "watching {path}: {}", reply.status());
        let lines = BufReader::new(reply.into_body().into_reader()).lines();
        Ok(lines.map_while(|line| serde_json::from_str(&line.ok()?).ok()))
    }

    fn request(&self, method: &str, path: &str) -> http::request::Builder {
        http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.server))
            .header("authorization", &self.authorization)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::{Cluster, Parts};

    #[test]
    fn a_watch_starts_after_a_write_to_another_collection() {
        let cluster = Cluster::start(Parts::ApiServer).unwrap();
        let other = json!({"metadata": {"name": "other"}});
        cluster.api().create("/api/v1/namespaces/default/configmaps", &other).unwrap();
        let first = cluster.api().watch("/api/v1/namespaces").unwrap().next().unwrap();
        assert_eq!(first["type"], "ADDED", "{first}");
    }
}
