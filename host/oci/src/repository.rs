//! Pulling from and pushing to one repository.

use http::Method;
use http::header::{ACCEPT, CONTENT_TYPE};
use isoform_model::Diagnostic;
use isoform_net::HttpResponse;
use isoform_system::{CapabilityError, CapabilityErrorKind};
use serde_json::Value as Json;

use crate::digest::Digest;
use crate::reference::Reference;
use crate::registry::Registry;

/// The media type of the manifests that are pushed.
pub const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";

/// A registry hides a manifest of a type that is not asked for, and "not found" would mislead.
const ANY_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json, \
    application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, \
    application/vnd.docker.distribution.manifest.list.v2+json";

const LARGEST_MANIFEST: usize = 4 << 20;

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// What a reference names, in its registry.
pub struct Repository<'a> {
    /// The registry that `reference` names.
    pub registry: Registry,
    /// The repository and the version.
    pub reference: &'a Reference,
}

impl Repository<'_> {
    /// The manifest, if there is one. It is checked against the reference's digest.
    pub async fn manifest(&self) -> Result<Option<Vec<u8>>> {
        let accept = Some((ACCEPT, ANY_MANIFEST));
        let sent = self.registry.send(Method::GET, &self.manifest_path(), accept, &[]).await;
        if sent.as_ref().is_ok_and(|response| response.status == 404) {
            return Ok(None);
        }
        let response = self.expect("look up", sent).await?;
        self.content(response, LARGEST_MANIFEST, self.reference.digest.as_ref()).await.map(Some)
    }

    /// Like [`manifest`](Self::manifest), in a repository that need not exist yet.
    pub async fn manifest_before_push(&self) -> Result<Option<Vec<u8>>> {
        let is_hidden = self.head(&self.manifest_path()).await?.is_none();
        if is_hidden { Ok(None) } else { self.manifest().await }
    }

    /// A blob of at most `limit` bytes.
    pub async fn download(&self, digest: &Digest, limit: usize) -> Result<Vec<u8>> {
        let path = self.path(&format!("blobs/{digest}"));
        let sent = self.registry.send(Method::GET, &path, None, &[]).await;
        self.content(self.expect("download", sent).await?, limit, Some(digest)).await
    }

    /// Stores a blob, unless the repository has it.
    pub async fn upload(&self, blob: &[u8]) -> Result<()> {
        let digest = Digest::of(blob);
        if self.head(&self.path(&format!("blobs/{digest}"))).await? == Some(200) {
            return Ok(());
        }
        let sent = self.registry.send(Method::POST, &self.path("blobs/uploads/"), None, &[]).await;
        let started = self.expect("push", sent).await?;
        let location = started.header("location");
        let location = location.ok_or_else(|| self.failed("push", "no address to upload to"))?;
        let joint = if location.contains('?') { '&' } else { '?' };
        self.put(&format!("{location}{joint}digest={digest}"), "application/octet-stream", blob)
            .await
    }

    /// Points the reference's tag at a manifest.
    pub async fn publish(&self, manifest: &[u8]) -> Result<()> {
        self.put(&self.manifest_path(), MANIFEST_TYPE, manifest).await
    }

    fn manifest_path(&self) -> String {
        let Reference { tag, digest, .. } = self.reference;
        let version = digest.as_ref().map(Digest::to_string).or_else(|| tag.clone());
        self.path(&format!("manifests/{}", version.as_deref().unwrap_or("latest")))
    }

    fn path(&self, below: &str) -> String {
        format!("/v2/{}/{below}", self.reference.repository)
    }

    async fn put(&self, target: &str, media_type: &'static str, body: &[u8]) -> Result<()> {
        let sent = self.registry.send(Method::PUT, target, Some((CONTENT_TYPE, media_type)), body);
        self.expect("push", sent.await).await.map(drop)
    }

    /// The status of a HEAD; none if the registry hides whether the repository exists.
    async fn head(&self, target: &str) -> Result<Option<u16>> {
        match self.registry.send(Method::HEAD, target, None, &[]).await {
            Ok(response) => Ok(Some(response.status)),
            Err(error) if error.kind == CapabilityErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.failed("reach", &error.message)),
        }
    }

    /// The response if it is a success, and else the registry's own words.
    async fn expect(
        &self,
        verb: &str,
        sent: Result<HttpResponse, CapabilityError>,
    ) -> Result<HttpResponse> {
        let response = sent.map_err(|error| self.failed("reach", &error.message))?;
        if (200..300).contains(&response.status) {
            return Ok(response);
        }
        let mut why = format!("the registry answered {}", response.status);
        let body = response.bytes(LARGEST_MANIFEST).await.unwrap_or_default();
        let reply: Json = serde_json::from_slice(&body).unwrap_or_default();
        why.extend(reply["errors"][0]["message"].as_str().map(|words| format!(": {words}")));
        Err(self.failed(verb, &why))
    }

    async fn content(
        &self,
        response: HttpResponse,
        limit: usize,
        wanted: Option<&Digest>,
    ) -> Result<Vec<u8>> {
        let bytes = response.bytes(limit).await.map_err(|e| self.failed("download", &e.message))?;
        let found = Digest::of(&bytes);
        let Some(wanted) = wanted.filter(|wanted| **wanted != found) else { return Ok(bytes) };
        let why =
            format!("the registry sent the wrong content\nexpected {wanted}\nfound    {found}");
        Err(self.failed("download", &why))
    }

    fn failed(&self, verb: &str, why: &str) -> Diagnostic {
        Diagnostic::error(format!("cannot {verb} `{}`: {why}", self.reference))
    }
}
