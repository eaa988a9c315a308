//! Objects as immutable, compressed Secrets in one namespace.

use std::io::Read;
use std::sync::Arc;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use futures::{StreamExt, TryStreamExt, stream};
use isoform_model::Diagnostic;
use isoform_model::host::Identity;
use serde_json::{Value as Json, json};

use super::{Driver, Failure, Folder, LOG_AREA};
use crate::error::Result;
use crate::layout::short_digest;

/// A Secret holds 1 MiB, and compression can add a little to what does not shrink.
const PART_SIZE: usize = 960 << 10;

const JSON: &str = "application/json";
const NAMES_ONLY: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

/// Reaches the cluster of a `kubernetes://` backend.
#[async_trait]
pub trait Connector: Send + Sync {
    /// Connects through the ambient kubeconfig or service account.
    async fn connect(&self, context: Option<&str>) -> Result<Arc<dyn ClusterApi>>;
}

/// A connection to an API server.
#[async_trait]
pub trait ClusterApi: Send + Sync {
    /// Who the cluster is.
    fn identity(&self) -> Identity;

    /// What people call it.
    fn label(&self) -> String;

    /// Sends one request, with a JSON body unless that is empty, and returns the status and body
    /// of the reply. The error is for when there is no reply.
    async fn send(
        &self,
        method: &str,
        path_and_query: &str,
        accept: &str,
        json_body: Vec<u8>,
    ) -> Result<(u16, Bytes), String>;
}

/// For callers that reach no cluster.
pub struct NoCluster;

#[async_trait]
impl Connector for NoCluster {
    async fn connect(&self, _context: Option<&str>) -> Result<Arc<dyn ClusterApi>> {
        Err(Diagnostic::error("there is no cluster to keep the state in"))
    }
}

pub(crate) struct Kubernetes {
    pub api: Arc<dyn ClusterApi>,
    pub namespace: String,
}

impl Kubernetes {
    /// Sends a request about Secrets. Returns a success, a 404 or a 409.
    async fn call(
        &self,
        method: &str,
        rest: &str,
        accept: &str,
        body: Vec<u8>,
    ) -> Result<(u16, Json), Failure> {
        let path = format!("/api/v1/namespaces/{}/secrets{rest}", self.namespace);
        let reply = self.api.send(method, &path, accept, body).await;
        let (status, body) = reply.map_err(Failure::transient)?;
        let body: Json = serde_json::from_slice(&body).unwrap_or_default();
        let message = || {
            let said = body["message"].as_str().unwrap_or("no reason given");
            format!("{} answered {status}: {said}", self.api.label())
        };
        // The reason tells the API server's verdict from a proxy's page or a quota's conflict.
        match (status, body["reason"].as_str()) {
            (200..300, _) if body.is_object() => Ok((status, body)),
            (404, Some("NotFound")) | (409, Some("AlreadyExists")) => Ok((status, body)),
            (403, _) => Err(Failure::permanent(message()).with_help(
                "the account must be able to get, list, create and delete Secrets there",
            )),
            (408 | 409 | 429 | 500.., _) => Err(Failure::transient(message())),
            _ => Err(Failure::permanent(message())),
        }
    }

    fn no_namespace(&self) -> Failure {
        let Self { api, namespace } = self;
        Failure::permanent(format!("{} has no namespace `{namespace}`", api.label())).with_help(
            format!("if that is the right cluster, run `kubectl create namespace {namespace}`"),
        )
    }
}

/// The digest keeps project `a-b` with stack `c` apart from project `a` with stack `b-c`.
fn name_prefix(Folder { project, stack }: &Folder) -> String {
    format!("isoform.{project}.{stack}.{}.", &short_digest(&format!("{project}/{stack}"))[..6])
}

fn name(folder: &Folder, key: &str) -> String {
    name_prefix(folder) + &key.replace('/', ".")
}

#[async_trait]
impl Driver for Kubernetes {
    async fn get(&self, folder: &Folder, key: &str) -> Result<Option<Bytes>, Failure> {
        let rest = format!("/{}", name(folder, key));
        let (status, secret) = self.call("GET", &rest, JSON, Vec::new()).await?;
        if status == 404 {
            return Ok(None);
        }
        let text = secret["data"]["gzip"].as_str().unwrap_or_default();
        let packed = BASE64_STANDARD.decode(text).unwrap_or_default();
        let mut bytes = Vec::new();
        let unpacked =
            GzDecoder::new(&packed[..]).take(4 * PART_SIZE as u64).read_to_end(&mut bytes);
        // What fails to unpack must reach the reader as damage, not as a journal cut short.
        Ok(Some(unpacked.map_or(Bytes::from_static(b"not gzip\n"), |_| bytes.into())))
    }

    async fn list(&self, folder: &Folder, area: Option<&str>) -> Result<Vec<String>, Failure> {
        let Folder { project, stack } = folder;
        let area = area.map_or_else(|| format!("!={LOG_AREA}"), |area| format!("={area}"));
        let selector =
            format!("isoform/project={project},isoform/stack={stack},isoform/area{area}");
        let selector: String = url::form_urlencoded::byte_serialize(selector.as_bytes()).collect();
        let query = format!("?labelSelector={selector}");
        let (_, list) = self.call("GET", &query, NAMES_ONLY, Vec::new()).await?;
        if !list["kind"].as_str().is_some_and(|kind| kind.ends_with("List")) {
            return Err(Failure::permanent("the server's answer is not a list"));
        }
        let prefix = name_prefix(folder);
        let key = |item: &Json| {
            Some(item["metadata"]["name"].as_str()?.strip_prefix(&prefix)?.replacen('.', "/", 1))
        };
        let keys: Vec<_> = list["items"].as_array().into_iter().flatten().filter_map(key).collect();
        // A namespace that does not exist lists as empty too.
        if keys.is_empty() {
            let path = format!("/api/v1/namespaces/{}", self.namespace);
            if let Ok((404, _)) = self.api.send("GET", &path, JSON, Vec::new()).await {
                return Err(self.no_namespace());
            }
        }
        Ok(keys)
    }

    async fn create(&self, folder: &Folder, key: &str, bytes: Bytes) -> Result<bool, Failure> {
        let mut packed = Vec::new();
        GzEncoder::new(&bytes[..], Compression::fast()).read_to_end(&mut packed)?;
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {
                "name": name(folder, key),
                "labels": {
                    "app.kubernetes.io/managed-by": "isoform",
                    "isoform/project": folder.project,
                    "isoform/stack": folder.stack,
                    "isoform/area": key.split('/').next(),
                },
            },
            "type": "isoform/state",
            "immutable": true,
            "data": {"gzip": BASE64_STANDARD.encode(packed)},
        });
        match self.call("POST", "", JSON, secret.to_string().into()).await?.0 {
            404 => Err(self.no_namespace()),
            status => Ok(status != 409),
        }
    }

    async fn delete(&self, folder: &Folder, keys: &[String]) -> Result<(), Failure> {
        let paths: Vec<_> = keys.iter().map(|key| format!("/{}", name(folder, key))).collect();
        let delete = |path: String| async move {
            self.call("DELETE", &path, JSON, Vec::new()).await.map(drop)
        };
        stream::iter(paths).map(delete).buffer_unordered(32).try_collect().await
    }

    fn describe(&self, folder: &Folder, key: &str) -> String {
        let any = if key.is_empty() { "*" } else { "" };
        format!("Secret {}/{}{any}", self.namespace, name(folder, key))
    }

    fn part_size(&self) -> usize {
        PART_SIZE
    }
}
