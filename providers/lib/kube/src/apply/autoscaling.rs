//! Which workloads have an autoscaler. A manifest that drops `replicas` for one must not reset them.

use isoform_sdk::Json;

use crate::object::Meta;
use crate::{Table, api};

/// The workloads that some objects scale.
#[derive(Default)]
pub struct ScaleTargets(Table);

impl ScaleTargets {
    pub fn of(objects: &[impl Meta]) -> Self {
        Self(objects.iter().filter_map(|object| target(object.json())).collect())
    }

    pub fn contains(&self, workload: &Json) -> bool {
        self.0.contains(&key(workload.group_kind().1, workload.namespace(), workload.name()))
    }
}

/// Whether the cluster is seen to have an autoscaler for the workload.
pub fn has_autoscaler(workload: &Json) -> bool {
    let namespace = workload.namespace();
    let all = || api::readable("autoscaling/v1", "HorizontalPodAutoscaler", namespace, "");
    !namespace.is_empty() && ScaleTargets::of(&all()).contains(workload)
}

/// KEDA's ScaledObject names its target as a HorizontalPodAutoscaler does, but may omit the kind.
fn target(scaler: &Json) -> Option<String> {
    let target = &scaler["spec"]["scaleTargetRef"];
    let kind = target["kind"].as_str().unwrap_or("Deployment");
    Some(key(kind, scaler.namespace(), target["name"].as_str()?))
}

fn key(kind: &str, namespace: &str, name: &str) -> String {
    format!("{kind}/{namespace}/{name}")
}
