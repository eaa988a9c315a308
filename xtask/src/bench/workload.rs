//! The same objects for every tool: equal parts ConfigMap, Secret, ServiceAccount, headless
//! Service and Deployment without replicas.

use serde_json::{Map, Value, json};

/// The objects, as manifests.
pub fn manifests(namespace: &str, size: usize) -> Vec<Value> {
    let manifest = |index: usize| {
        let name = format!("object-{index}");
        let labels = json!({"app": name});
        let (version, kind, mut manifest) = match index % 5 {
            0 => ("v1", "ConfigMap", json!({"data": {"setting": format!("value-{index}")}})),
            1 => ("v1", "Secret", json!({"stringData": {"password": format!("hidden-{index}")}})),
            2 => ("v1", "ServiceAccount", json!({})),
            3 => {
                let spec =
                    json!({"clusterIP": "None", "selector": labels, "ports": [{"port": 80}]});
                ("v1", "Service", json!({"spec": spec}))
            }
            _ => {
                let pod = json!({"containers": [{"name": "app", "image": "example/app:1"}]});
                let template = json!({"metadata": {"labels": labels}, "spec": pod});
                let spec = json!({"replicas": 0, "selector": {"matchLabels": labels}, "template": template});
                ("apps/v1", "Deployment", json!({"spec": spec}))
            }
        };
        manifest["apiVersion"] = version.into();
        manifest["kind"] = kind.into();
        manifest["metadata"] = json!({"name": name, "namespace": namespace});
        manifest
    };
    (0..size).map(manifest).collect()
}

/// One YAML stream of them.
pub fn stream(manifests: &[Value]) -> String {
    manifests.iter().map(|manifest| format!("---\n{manifest}\n")).collect()
}

/// A stack file with a resource for each.
pub fn stack(manifests: &[Value]) -> String {
    let resource = |(index, manifest): (usize, &Value)| {
        let mut properties = manifest.as_object().cloned().unwrap_or_default();
        properties.retain(|key, _| key != "apiVersion" && key != "kind");
        let kind =
            format!("kubernetes:{}/{}", text(manifest, "/apiVersion"), text(manifest, "/kind"));
        format!("  object{index}: {}\n", json!({"type": kind, "properties": properties}))
    };
    format!(
        "name: bench\nresources:\n{}",
        manifests.iter().enumerate().map(resource).collect::<String>()
    )
}

/// An OpenTofu configuration with a typed resource for each.
pub fn tofu(manifests: &[Value], kubeconfig: &str) -> Value {
    let mut resources = Map::new();
    for manifest in manifests {
        let labels = json!({"app": manifest["metadata"]["name"]});
        let (kind, mut body) = match text(manifest, "/kind") {
            "ConfigMap" => ("config_map", json!({"data": manifest["data"]})),
            "Secret" => ("secret", json!({"data": manifest["stringData"]})),
            "ServiceAccount" => ("service_account", json!({})),
            "Service" => {
                let spec =
                    json!({"cluster_ip": "None", "selector": labels, "port": [{"port": 80}]});
                ("service", json!({"spec": spec}))
            }
            _ => {
                let pod = json!({"container": manifest["spec"]["template"]["spec"]["containers"]});
                let template = json!({"metadata": {"labels": labels}, "spec": pod});
                let spec = json!({"replicas": 0, "selector": {"match_labels": labels}, "template": template});
                ("deployment", json!({"spec": spec}))
            }
        };
        body["metadata"] = manifest["metadata"].clone();
        let of_kind = resources.entry(format!("kubernetes_{kind}_v1")).or_insert_with(|| json!({}));
        of_kind[text(manifest, "/metadata/name")] = body;
    }
    super::tofu::configuration("kubernetes", &json!({"config_path": kubeconfig}), &resources.into())
}

/// Where the API serves a manifest.
pub fn path(manifest: &Value) -> String {
    let group = if text(manifest, "/apiVersion") == "v1" { "api/v1" } else { "apis/apps/v1" };
    let (namespace, name) =
        (text(manifest, "/metadata/namespace"), text(manifest, "/metadata/name"));
    format!("/{group}/namespaces/{namespace}/{}s/{name}", text(manifest, "/kind").to_lowercase())
}

fn text<'a>(manifest: &'a Value, pointer: &str) -> &'a str {
    manifest.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}
