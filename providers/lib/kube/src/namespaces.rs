//! Namespaces that are created by whichever step first writes into them.

use isoform_sdk::{Options, Result, json};

use crate::api;
use crate::marks::STACK_LABEL;

/// Creates the namespace if some step of the run has promised to, and says whether one has.
///
/// That step may have to wait for this one, as a release with `createNamespace` does for a Secret
/// that its pods read. The stack's mark lets a chart that has the namespace too take it over.
pub fn ensure_namespace(options: &Options, name: &str) -> Result<bool> {
    if !options.ensure.contains(&format!("Namespace/{name}")) {
        return Ok(false);
    }
    let metadata = json!({"name": name, "labels": {STACK_LABEL: options.owner}});
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
    let (path, body) =
        ("/api/v1/namespaces?fieldManager=isoform", ("application/json", &namespace));
    let reply = api::send_idempotent("POST", path, Some(body))?;
    if reply.status != 409 {
        let context = format!("cannot create the namespace `{name}`");
        reply.into_body().map_err(|error| error.context(&context))?;
    }
    Ok(true)
}
