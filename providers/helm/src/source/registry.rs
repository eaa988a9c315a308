//! Charts in OCI registries.

use isoform_kube::{items, text};
use isoform_sdk::{Error, Json, Result};
use isoform_semver::Version;

use super::versions::{Archive, Constraint};
use super::web;
use crate::digest;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const LAYERS: [&str; 2] =
    ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"];
const MOST_PAGES: usize = 1_000;

/// `reference` is `HOST/PATH`, which `:TAG` or `@DIGEST` may follow.
pub fn find(reference: &str, constraint: Constraint) -> Result<Archive> {
    let shown = format!("oci://{reference}");
    let (host, rest) = reference
        .split_once('/')
        .ok_or_else(|| Error::new(format!("`{shown}` names a registry but no chart")))?;
    let (rest, fixed) = rest.split_once('@').unwrap_or((rest, ""));
    let (path, tag) = rest.split_once(':').unwrap_or((rest, ""));
    let root = format!("https://{host}/v2/{path}");
    let manifest = |name: &str| -> Result<Option<Vec<u8>>> {
        let url = format!("{root}/manifests/{}", name.replace('+', "_"));
        web::get(&url, MANIFEST)?.map(|response| web::body(&url, response)).transpose()
    };
    let tag = tag.replace('_', "+");
    if !tag.is_empty() && !constraint.range.is_empty() {
        constraint.choose(&shown, &[&tag])?;
    }
    // An exact version needs no list of tags, which not everyone may read.
    let is_exact =
        constraint.range.matches('.').count() > 1 && Version::parse(constraint.range).is_ok();
    let guesses = [fixed, &tag, constraint.pinned, if is_exact { constraint.range } else { "" }];
    let mut version = guesses.into_iter().find(|own| !own.is_empty()).unwrap_or("").to_owned();
    let mut found = if version.is_empty() { None } else { manifest(&version)? };
    if found.is_none() && fixed.is_empty() {
        let tags = tags(&root, &shown)?;
        let constraint =
            if tag.is_empty() { constraint } else { Constraint { range: &tag, pinned: "" } };
        version =
            constraint.choose(&shown, &tags.iter().map(String::as_str).collect::<Vec<_>>())?.into();
        found = manifest(&version)?;
    }
    let bytes = found.ok_or_else(|| Error::new(format!("`{shown}` was not found")))?;
    if !fixed.is_empty() {
        if fixed != format!("sha256:{}", digest::of(&bytes)) {
            return Err(Error::new(format!("the manifest of `{shown}` does not match its digest")));
        }
        version.clear();
    }
    let manifest: Json = serde_json::from_slice(&bytes).unwrap_or_default();
    let layer = items(&manifest["layers"]).iter().find(|l| LAYERS.contains(&text(&l["mediaType"])));
    let digest = layer
        .and_then(|layer| text(&layer["digest"]).strip_prefix("sha256:"))
        .ok_or_else(|| Error::new(format!("`{shown}` is not a Helm chart")))?;
    Ok(Archive { version, digest: digest.into(), url: format!("{root}/blobs/sha256:{digest}") })
}

fn tags(root: &str, shown: &str) -> Result<Vec<String>> {
    let (mut tags, mut url) = (Vec::new(), format!("{root}/tags/list"));
    for _ in 0..MOST_PAGES {
        let mut response = web::get(&url, "application/json")?
            .ok_or_else(|| Error::new(format!("the registry has no chart `{shown}`")))?;
        tags.extend(items(&response.json()?["tags"]).iter().map(|tag| text(tag).replace('_', "+")));
        let next = response.header("link").and_then(|link| link.split(['<', '>']).nth(1));
        let Some(next) = next else { break };
        url = web::resolve(root, next);
    }
    Ok(tags)
}
