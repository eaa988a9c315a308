//! The CNCF Wasm OCI artifact layout:
//! <https://tag-runtime.cncf.io/wgs/wasm/deliverables/wasm-oci-artifact/>
//!
//! The manifest is plain JSON, and not the `ImageManifest` of `oci-spec` (0.10). That writes its
//! annotations in a random order, so one component would get several digests, which the test
//! `a_push_makes_a_wasm_artifact_that_is_the_same_each_time` forbids. It also adds 108 KB to a
//! stripped release program that has serde_json and regex already.

use isoform_model::Diagnostic;
use isoform_oci::{Digest, MANIFEST_TYPE};
use serde_json::{Value as Json, json};
use wasmparser::{BinaryReaderError, Parser, Payload};

use crate::component::Component;

const CONFIG: &str = "application/vnd.wasm.config.v0+json";
const LAYER: &str = "application/wasm";

pub(crate) fn config(component: &Component) -> Result<Vec<u8>, Diagnostic> {
    let interfaces = interfaces(&component.bytes).map_err(|error| {
        Diagnostic::error(format!("cannot list the component's imports and exports: {error}"))
    })?;
    let config = json!({
        // A fixed time, so that one component always makes one manifest.
        "created": "1970-01-01T00:00:00Z",
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [component.digest],
        "component": interfaces,
    });
    Ok(config.to_string().into_bytes())
}

pub(crate) fn manifest(component: &Component, config: &[u8]) -> Vec<u8> {
    let description = component.provider.description();
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST_TYPE,
        "config": {"mediaType": CONFIG, "digest": Digest::of(config), "size": config.len()},
        "layers": [{
            "mediaType": LAYER,
            "digest": component.digest,
            "size": component.bytes.len(),
            "annotations": {"org.opencontainers.image.title": format!("{}.wasm", description.name)},
        }],
        "annotations": {
            "org.opencontainers.image.version": description.version,
            "org.opencontainers.image.description": description.description,
        },
    });
    manifest.to_string().into_bytes()
}

/// The digest of the component in a manifest, or why it has none.
pub(crate) fn component_of(manifest: &[u8]) -> Result<Digest, String> {
    let manifest: Json = serde_json::from_slice(manifest)
        .map_err(|error| format!("its manifest is not JSON: {error}"))?;
    let layers = manifest["layers"].as_array().map_or(&[][..], Vec::as_slice);
    match layers {
        [layer] if layer["mediaType"] == LAYER => {
            layer["digest"].as_str().unwrap_or_default().to_owned().try_into()
        }
        _ => Err(format!(
            "a provider has one layer, of type {LAYER}; this may be an image or a chart"
        )),
    }
}

/// The names that the outermost component imports and exports.
fn interfaces(bytes: &[u8]) -> Result<Json, BinaryReaderError> {
    let (mut imports, mut exports, mut depth) = (Vec::new(), Vec::new(), 0);
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                for import in section {
                    imports.push(import?.name.name);
                }
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    exports.push(export?.name.name);
                }
            }
            _ => {}
        }
    }
    Ok(json!({"imports": imports, "exports": exports}))
}
