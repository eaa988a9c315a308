//! A provisioner for every storage class. The controller manager does the binding.

use anyhow::Result;
use serde_json::{Value, json};

use super::object::{NAME, items, text};
use crate::api::Api;

const CLASSES: &str = "/apis/storage.k8s.io/v1/storageclasses";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

pub(super) fn create_default_class(api: &Api) -> Result<()> {
    let annotations = json!({"storageclass.kubernetes.io/is-default-class": "true"});
    let class = json!({
        "metadata": {"name": "standard", "annotations": annotations},
        "provisioner": "simulated-node/volumes",
        "allowVolumeExpansion": true,
    });
    api.create(CLASSES, &class).map(drop)
}

/// Marks the claims of a pod that is being scheduled, as the scheduler does.
pub(super) fn select_node(api: &Api, pod: &Value) -> Result<()> {
    let namespace = text(&pod["metadata"]["namespace"]);
    for volume in items(&pod["spec"]["volumes"]) {
        if let Some(claim) = volume["persistentVolumeClaim"]["claimName"].as_str() {
            let path = format!("/api/v1/namespaces/{namespace}/persistentvolumeclaims/{claim}");
            api.patch(&path, &json!({"metadata": {"annotations": {SELECTED_NODE: NAME}}}))?;
        }
    }
    Ok(())
}

pub(super) fn provision(api: &Api, claim: &Value) -> Result<()> {
    let (meta, spec) = (&claim["metadata"], &claim["spec"]);
    let class_name = text(&spec["storageClassName"]);
    if !spec["volumeName"].is_null() || class_name.is_empty() {
        return Ok(());
    }
    let Some(class) = api.get(&format!("{CLASSES}/{class_name}"))? else { return Ok(()) };
    let waits = class["volumeBindingMode"] == "WaitForFirstConsumer";
    if waits && meta["annotations"][SELECTED_NODE].is_null() {
        return Ok(());
    }
    let volume = json!({
        "metadata": {"name": volume_name(claim)},
        "spec": {
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            "accessModes": spec["accessModes"],
            "volumeMode": spec["volumeMode"],
            "storageClassName": class_name,
            "claimRef": {"namespace": meta["namespace"], "name": meta["name"], "uid": meta["uid"]},
            "csi": {"driver": "simulated-node", "volumeHandle": meta["uid"]},
        },
    });
    api.create("/api/v1/persistentvolumes", &volume).map(drop)
}

pub(super) fn release(api: &Api, claim: &Value) -> Result<()> {
    api.delete(&format!("/api/v1/persistentvolumes/{}", volume_name(claim)))
}

fn volume_name(claim: &Value) -> String {
    format!("pvc-{}", text(&claim["metadata"]["uid"]))
}
