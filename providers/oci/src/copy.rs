//! Copying an image between repositories, so that its digest stays.

use isoform_sdk::host::http::{Request, Response};
use isoform_sdk::host::report;
use isoform_sdk::{Error, Json, Result, serde_json};

use crate::reference::{Repository, is_digest};

/// How much of a layer is in memory at once.
const CHUNK: usize = 16 << 20;

/// Copies a manifest and all that it refers to, leaving out what `to` has.
pub fn image(from: &Repository, to: &Repository, digest: &str) -> Result<()> {
    if to.resolve(digest)?.is_some() {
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
        blob(from, to, digest_of(descriptor)?)?;
    }
    to.put(digest, manifest)
}

fn digest_of(descriptor: &Json) -> Result<&str> {
    let digest = descriptor["digest"].as_str().filter(|digest| is_digest(digest));
    digest.ok_or_else(|| Error::new("the image refers to a part that has no SHA-256 digest"))
}

fn blob(from: &Repository, to: &Repository, digest: &str) -> Result<()> {
    let path = format!("blobs/{digest}");
    if to.send(&Request::new("HEAD", to.url(&path)), &[200, 404])?.status == 200 {
        return Ok(());
    }
    let mut start = to.url("blobs/uploads/");
    if from.host == to.host {
        start += &format!("?mount={digest}&from={}", from.path);
    }
    let mut upload = to.send(&Request::new("POST", start), &[201, 202])?;
    if upload.status == 201 {
        return Ok(());
    }
    let mut source = from.send(&Request::new("GET", from.url(&path)), &[200])?;
    let mut sent = 0_u64;
    loop {
        report::progress(&format!("copying {}: {} MiB", &digest[..19], sent >> 20));
        let (body, url) = (fill(&mut source)?, location(to, &upload)?);
        let length = body.len() as u64;
        let request = |method, url| {
            Request::new(method, url).header("content-type", "application/octet-stream")
        };
        // A small layer goes in the closing request, which every registry supports.
        if body.is_empty() || sent == 0 && body.len() < CHUNK {
            let url = format!("{url}{}digest={digest}", if url.contains('?') { '&' } else { '?' });
            return to.send(&Request { body, ..request("PUT", url) }, &[201]).map(drop);
        }
        let range = format!("{sent}-{}", sent + length - 1);
        let patch = Request { body, ..request("PATCH", url) }.header("content-range", range);
        upload = to.send(&patch, &[201, 202, 204])?;
        sent += length;
    }
}

/// The next chunk, which is short only at the end.
fn fill(source: &mut Response) -> Result<Vec<u8>> {
    let mut chunk = Vec::new();
    while chunk.len() < CHUNK {
        match source.chunk((CHUNK - chunk.len()) as u32)? {
            part if part.is_empty() => break,
            part => chunk.extend(part),
        }
    }
    Ok(chunk)
}

fn location(to: &Repository, upload: &Response) -> Result<String> {
    match upload.header("location") {
        Some(path) if path.starts_with('/') => Ok(format!("https://{}{path}", to.host)),
        Some(url) => Ok(url.to_owned()),
        None => Err(Error::new(format!("the registry {} gave no place to upload to", to.host))),
    }
}
