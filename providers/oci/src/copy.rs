//! Copying an image between repositories, so that its digest stays.

use isoform_sdk::host::http::Request;
use isoform_sdk::host::report;
use isoform_sdk::{Error, Json, Result, serde_json};

use crate::reference::{Repository, is_digest};

/// Copies a manifest and all that it refers to, leaving out what `to` has.
pub fn image(from: &Repository, to: &Repository, digest: &str) -> Result<()> {
    if to.resolve_before_push(digest)?.is_some() {
        return Ok(());
    }
    let manifest = from.manifest(digest)?;
    let json: Json = serde_json::from_slice(&manifest.bytes)?;
    let list = |key: &str| json[key].as_array().into_iter().flatten();
    for child in list("manifests") {
        image(from, to, digest_of(child)?)?;
    }
    // A layer with `urls` is fetched from there, and is not in the registry.
    for descriptor in list("layers").chain(json.get("config")).filter(|own| own["urls"].is_null()) {
        blob(from, to, descriptor)?;
    }
    to.put(digest, manifest)
}

fn digest_of(descriptor: &Json) -> Result<&str> {
    let digest = descriptor["digest"].as_str().filter(|digest| is_digest(digest));
    digest.ok_or_else(|| Error::new("the image refers to a part that has no SHA-256 digest"))
}

fn blob(from: &Repository, to: &Repository, descriptor: &Json) -> Result<()> {
    let digest = digest_of(descriptor)?;
    let path = format!("blobs/{digest}");
    if to.probe(&Request::new("HEAD", to.url(&path)))?.is_some() {
        return Ok(());
    }
    let mut start = to.url("blobs/uploads/");
    if from.host == to.host {
        start += &format!("?mount={digest}&from={}", from.path);
    }
    let upload = to.send(&Request::new("POST", start), &[201, 202])?;
    if upload.status == 201 {
        return Ok(());
    }
    let nowhere = || Error::new(format!("the registry {} gave no place to upload to", to.host));
    let url = to.absolute(upload.header("location").ok_or_else(nowhere)?);
    let url = format!("{url}{}digest={digest}", if url.contains('?') { '&' } else { '?' });
    let size = descriptor["size"].as_u64().unwrap_or_default();
    report::progress(&format!("copying {} ({} MiB)", &digest[..19], size >> 20));
    // In one request, since no size of chunk suits all: GHCR takes at most 4 MiB, ECR at least 5,
    // and Artifact Registry none.
    let put = Request::new("PUT", url)
        .header("content-type", "application/octet-stream")
        .header("isoform-body-from", from.url(&path));
    to.send(&put, &[201]).map(drop)
}
