//! Manifests and tags, by the OCI distribution API. The host signs in.

use isoform_process::hex;
use isoform_sdk::host::DoorErrorKind;
use isoform_sdk::host::http::{Request, Response};
use isoform_sdk::{Error, Json, Problem, Result};
use sha2::{Digest, Sha256};

use crate::reference::{Repository, is_digest};

const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.docker.distribution.manifest.v2+json";

/// How registries say that they delete no tags, no manifests, or none that has a tag.
const REFUSALS: [u16; 6] = [400, 403, 405, 409, 412, 501];

/// A manifest, byte for byte.
pub struct Manifest {
    media_type: String,
    pub bytes: Vec<u8>,
    digest: String,
}

impl Repository {
    pub fn url(&self, rest: &str) -> String {
        format!("https://{}/v2/{}/{rest}", self.host, self.path)
    }

    fn request(&self, method: &str, version: &str) -> Request {
        Request::new(method, self.url(&format!("manifests/{version}")))
            .header("accept", MANIFEST_TYPES)
    }

    /// Sends a request whose answer must have one of the `expected` statuses.
    pub fn send(&self, request: &Request, expected: &[u16]) -> Result<Response> {
        self.expect(request, request.send()?, expected)
    }

    /// Asks whether something that is about to be pushed is there. Until a repository's first
    /// push, Quay denies access to it; a real lack of access then shows at the push.
    pub fn probe(&self, request: &Request) -> Result<Option<Response>> {
        match request.send() {
            Err(error) if error.kind == DoorErrorKind::NotFound => Ok(None),
            sent => Ok(Some(self.expect(request, sent?, &[200, 404])?).filter(|r| r.status == 200)),
        }
    }

    fn expect(&self, request: &Request, response: Response, expected: &[u16]) -> Result<Response> {
        if expected.contains(&response.status) {
            return Ok(response);
        }
        let (host, status) = (&self.host, response.status);
        let verb = if matches!(&*request.method, "GET" | "HEAD") { "read" } else { "change" };
        let message = match status {
            401 | 403 => format!("the registry {host} refused the sign-in to {verb} {}", self.path),
            _ => format!("the registry {host} could not {verb} {}", self.path),
        };
        Err(Error::new(message + &explanation(response)))
    }

    /// The digest of a tag or digest. None only if the registry says that it has no such image.
    pub fn resolve(&self, version: &str) -> Result<Option<String>> {
        let response = self.send(&self.request("HEAD", version), &[200, 404])?;
        (response.status == 200).then(|| self.digest(version, &response)).transpose()
    }

    /// Like [`resolve`](Self::resolve), in a repository that need not exist yet.
    pub fn resolve_before_push(&self, version: &str) -> Result<Option<String>> {
        let response = self.probe(&self.request("HEAD", version))?;
        response.map(|response| self.digest(version, &response)).transpose()
    }

    fn digest(&self, version: &str, head: &Response) -> Result<String> {
        match head.header("docker-content-digest").filter(|digest| is_digest(digest)) {
            Some(digest) => Ok(digest.to_owned()),
            None => Ok(self.manifest(version)?.digest),
        }
    }

    pub fn tags(&self) -> Result<Vec<String>> {
        let (mut tags, mut next) = (Vec::new(), Some(self.url("tags/list")));
        while let Some(url) = next {
            let mut page = self.send(&Request::new("GET", url), &[200, 404])?;
            if page.status == 404 {
                break;
            }
            let links = page.header("link").unwrap_or_default().split(',');
            let link =
                links.filter_map(|link| link.split_once('>')).find(|it| it.1.contains("next"));
            next = link.map(|(url, _)| self.absolute(url.trim_start_matches([' ', '<'])));
            let listed = page.json()?;
            let listed = listed["tags"].as_array().into_iter().flatten().filter_map(Json::as_str);
            tags.extend(listed.map(str::to_owned));
        }
        Ok(tags)
    }

    /// A registry may leave its own origin out of an address.
    pub fn absolute(&self, url: &str) -> String {
        if url.starts_with('/') { format!("https://{}{url}", self.host) } else { url.to_owned() }
    }

    pub fn manifest(&self, version: &str) -> Result<Manifest> {
        let mut response = self.send(&self.request("GET", version), &[200, 404])?;
        if response.status == 404 {
            return Err(self.lacks(version).into());
        }
        let media_type = response.header("content-type").unwrap_or_default().to_owned();
        let bytes = response.bytes()?;
        let digest = format!("sha256:{}", hex(&Sha256::digest(&bytes)));
        if is_digest(version) && digest != version {
            return Err(Error::new(format!("{self} sent a manifest that is not {version}")));
        }
        Ok(Manifest { media_type, bytes, digest })
    }

    pub fn put(&self, version: &str, manifest: Manifest) -> Result<()> {
        let request = self.request("PUT", version).header("content-type", manifest.media_type);
        self.send(&Request { body: manifest.bytes, ..request }, &[200, 201]).map(drop)
    }

    /// Points `tag` at an image of this repository. One that points there is left alone, as some
    /// registries let no tag be written twice.
    pub fn tag(&self, tag: &str, digest: &str) -> Result<()> {
        if self.resolve(tag)?.as_deref() == Some(digest) {
            return Ok(());
        }
        self.put(tag, self.manifest(digest)?)
    }

    /// Deletes a tag, or a manifest with all of its tags. Returns why not, if the registry refuses.
    pub fn delete(&self, version: &str) -> Result<Option<String>> {
        let request = self.request("DELETE", version);
        let response = request.send()?;
        if REFUSALS.contains(&response.status) {
            return Ok(Some(format!("{} does not delete it{}", self.host, explanation(response))));
        }
        self.expect(&request, response, &[200, 202, 204, 404]).map(|_| None)
    }

    pub fn lacks(&self, version: &str) -> Problem {
        let mark = if is_digest(version) { '@' } else { ':' };
        Problem::new(format!("the registry has no image {self}{mark}{version}"))
    }

    /// What a preview shows of a tag that should point at `digest`: `shown` if it does, with the
    /// other digest if it was moved, and null if it was deleted.
    pub fn observe(&self, tag: &str, digest: &str, shown: &str) -> Result<Json> {
        Ok(match self.resolve(tag)? {
            Some(live) if live == digest => shown.into(),
            Some(live) => format!("{shown}@{live}").into(),
            None => Json::Null,
        })
    }
}

/// The status, and the registry's own words.
fn explanation(mut response: Response) -> String {
    let mut text = format!(" ({})", response.status);
    let reply = response.json().unwrap_or_default();
    for error in reply["errors"].as_array().into_iter().flatten() {
        text.extend(error["message"].as_str().map(|words| format!(": {words}")));
    }
    text
}
