//! Pulling from and pushing to one repository of an OCI registry.

use isoform_model::Diagnostic;
use isoform_runtime::{CapabilityErrorKind, HttpResponse, Registry, Runtime};
use serde_json::Value as Json;

use crate::artifact::{self, MANIFEST};
use crate::{Digest, LARGEST, Reference, Result};

const LARGEST_MANIFEST: usize = 4 << 20;

/// A registry hides a manifest of a type that is not asked for, and "not found" would mislead.
const OTHER_MANIFESTS: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, \
    application/vnd.docker.distribution.manifest.list.v2+json";

pub(crate) struct Repository<'a> {
    registry: Registry,
    reference: &'a Reference,
}

impl<'a> Repository<'a> {
    pub fn new(runtime: &Runtime, reference: &'a Reference) -> Result<Self> {
        let registry = runtime.registry(&reference.to_string());
        Ok(Self { registry: registry.map_err(|e| Diagnostic::mistake(e.message))?, reference })
    }

    /// The digest of the component that the reference names now.
    pub async fn resolve(&self) -> Result<Digest> {
        let reference = self.reference;
        let manifest = self.manifest().await?.ok_or_else(|| {
            Diagnostic::error(format!("the registry has no `{reference}`"))
                .with_help("check the repository and the tag")
        })?;
        if let Some(digest) = &reference.digest {
            self.verify(&manifest, digest)?;
        }
        artifact::component_of(&manifest)
            .map_err(|why| Diagnostic::error(format!("`{reference}` is not a provider: {why}")))
    }

    pub async fn holds_other_than(&self, digest: &Digest) -> Result<bool> {
        if self.head(&self.manifest_path()).await?.is_none() {
            return Ok(false);
        }
        let is_other = |manifest: Vec<u8>| artifact::component_of(&manifest).as_ref() != Ok(digest);
        Ok(self.manifest().await?.is_some_and(is_other))
    }

    pub async fn download(&self, digest: &Digest) -> Result<Vec<u8>> {
        let response = self.send("GET", &self.path(&format!("blobs/{digest}")), &[], &[]).await?;
        let bytes = self.body(self.expect("download", response).await?, LARGEST).await?;
        self.verify(&bytes, digest)?;
        Ok(bytes)
    }

    pub async fn upload(&self, blob: &[u8]) -> Result<()> {
        let digest = Digest::of(blob);
        if self.head(&self.path(&format!("blobs/{digest}"))).await? == Some(200) {
            return Ok(());
        }
        let empty = [("content-length", "0")];
        let started = self.send("POST", &self.path("blobs/uploads/"), &empty, &[]).await?;
        let started = self.expect("push", started).await?;
        let location = started.header("location");
        let location = location.ok_or_else(|| self.failed("push", "no address to upload to"))?;
        let joint = if location.contains('?') { '&' } else { '?' };
        let target = format!("{location}{joint}digest={digest}");
        let headers = [("content-type", "application/octet-stream")];
        self.expect("push", self.send("PUT", &target, &headers, blob).await?).await.map(drop)
    }

    pub async fn publish(&self, manifest: &[u8]) -> Result<()> {
        let headers = [("content-type", MANIFEST)];
        let response = self.send("PUT", &self.manifest_path(), &headers, manifest).await?;
        self.expect("push", response).await.map(drop)
    }

    async fn manifest(&self) -> Result<Option<Vec<u8>>> {
        let accept = format!("{MANIFEST}, {OTHER_MANIFESTS}");
        let response = self.send("GET", &self.manifest_path(), &[("accept", &accept)], &[]).await?;
        if response.status == 404 {
            return Ok(None);
        }
        self.body(self.expect("look up", response).await?, LARGEST_MANIFEST).await.map(Some)
    }

    fn manifest_path(&self) -> String {
        let Reference { tag, digest, .. } = self.reference;
        let version = digest.as_ref().map(Digest::to_string).or_else(|| tag.clone());
        self.path(&format!("manifests/{}", version.as_deref().unwrap_or("latest")))
    }

    fn path(&self, below: &str) -> String {
        format!("/v2/{}/{below}", self.reference.repository)
    }

    async fn send(
        &self,
        method: &str,
        target: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<HttpResponse> {
        let sent = self.registry.send(method, target, headers, body.to_vec()).await;
        sent.map_err(|error| self.failed("reach", &error.message))
    }

    /// The status of a HEAD; none if the registry hides whether the repository exists.
    async fn head(&self, target: &str) -> Result<Option<u16>> {
        match self.registry.send("HEAD", target, &[], Vec::new()).await {
            Ok(response) => Ok(Some(response.status)),
            Err(error) if error.kind == CapabilityErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.failed("reach", &error.message)),
        }
    }

    async fn body(&self, response: HttpResponse, limit: usize) -> Result<Vec<u8>> {
        response.bytes(limit).await.map_err(|error| self.failed("download", &error.message))
    }

    /// The response if it is a success, and else the registry's own words.
    async fn expect(&self, verb: &str, response: HttpResponse) -> Result<HttpResponse> {
        let status = response.status;
        if (200..300).contains(&status) {
            return Ok(response);
        }
        let body = response.bytes(LARGEST_MANIFEST).await.unwrap_or_default();
        let reply: Json = serde_json::from_slice(&body).unwrap_or_default();
        let words = reply["errors"][0]["message"].as_str().map(|words| format!(": {words}"));
        Err(self
            .failed(verb, &format!("the registry answered {status}{}", words.unwrap_or_default())))
    }

    fn verify(&self, bytes: &[u8], wanted: &Digest) -> Result<()> {
        let found = Digest::of(bytes);
        if found == *wanted {
            return Ok(());
        }
        let why =
            format!("the registry sent the wrong content\nexpected {wanted}\nfound    {found}");
        Err(self.failed("download", &why))
    }

    fn failed(&self, verb: &str, why: &str) -> Diagnostic {
        Diagnostic::error(format!("cannot {verb} `{}`: {why}", self.reference))
    }
}
