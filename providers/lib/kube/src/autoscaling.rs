//! Which workloads have an autoscaler. A manifest that drops `replicas` for one must not reset them.

use isoform_sdk::Json;

use crate::{Object, Reference, Table, api, text};

/// The workloads that some objects scale.
#[derive(Default)]
pub struct Targets(Table);

impl Targets {
    pub fn of<'a>(objects: impl Iterator<Item = &'a Object>) -> Self {
        Self(objects.filter_map(|object| target(&object.manifest.json)).collect())
    }

    pub fn contains(&self, workload: &Reference) -> bool {
        self.0.contains(&key(&workload.kind, &workload.namespace, &workload.name))
    }
}

/// Whether the cluster is seen to have an autoscaler for the workload.
pub fn has_autoscaler(workload: &Reference) -> bool {
    let namespace = api::escape(&workload.namespace);
    let path = format!("/apis/autoscaling/v1/namespaces/{namespace}/horizontalpodautoscalers");
    let scalers = api::list_all(&path, "").unwrap_or_default();
    Targets(scalers.iter().filter_map(target).collect()).contains(workload)
}

/// KEDA's ScaledObject names its target as a HorizontalPodAutoscaler does, but may omit the kind.
fn target(scaler: &Json) -> Option<String> {
    let target = &scaler["spec"]["scaleTargetRef"];
    let kind = target["kind"].as_str().unwrap_or("Deployment");
    Some(key(kind, text(&scaler["metadata"]["namespace"]), target["name"].as_str()?))
}

fn key(kind: &str, namespace: &str, name: &str) -> String {
    format!("{kind}/{namespace}/{name}")
}
