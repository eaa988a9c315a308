//! Addresses for load balancers and ingresses, from a range that is reserved for documentation.

use anyhow::Result;
use serde_json::{Value, json};

use super::object::{items, number_of, path_of};
use crate::api::Api;

/// An object with this annotation gets no address until the annotation is removed.
const PENDING: &str = "simulated-node/pending";

pub(super) fn serve_load_balancer(api: &Api, service: &Value) -> Result<()> {
    if service["spec"]["type"] != "LoadBalancer" {
        return Ok(());
    }
    assign(api, &path_of("/api/v1", "services", service), service)
}

pub(super) fn serve_ingress(api: &Api, ingress: &Value) -> Result<()> {
    assign(api, &path_of("/apis/networking.k8s.io/v1", "ingresses", ingress), ingress)
}

fn assign(api: &Api, path: &str, object: &Value) -> Result<()> {
    let has_address = !items(&object["status"]["loadBalancer"]["ingress"]).is_empty();
    if !has_address && object["metadata"]["annotations"][PENDING].is_null() {
        let ip = format!("203.0.113.{}", 1 + number_of(object) % 254);
        let patch = json!({"status": {"loadBalancer": {"ingress": [{"ip": ip}]}}});
        api.patch(&format!("{path}/status"), &patch)?;
    }
    Ok(())
}
