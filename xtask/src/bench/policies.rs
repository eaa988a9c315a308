//! What twenty policies add to a preview that finds no change.

use std::fs;

use anyhow::Result;
use isoform_test_cluster::Cluster;
use serde_json::{Map, json};

use super::measure::Bench;
use super::{objects, workload};
use crate::shell::root;

const OBJECTS: usize = 1000;

/// With the four of the example pack, twenty. Each of these is evaluated for every object.
const RULES: [&str; 16] = [
    "self.metadata.name.matches('^[a-z][a-z0-9-]*$')",
    "self.metadata.name.startsWith('object-')",
    "size(self.metadata.name) <= 63",
    "!(self.metadata.namespace in ['default', 'kube-system'])",
    "!self.apiVersion.matches('alpha|beta')",
    "self.kind != 'ClusterRoleBinding' || stack.project == 'platform'",
    "self.metadata.?labels.orValue({}).all(key, !key.startsWith('legacy/'))",
    "!has(self.metadata.finalizers)",
    "self.?spec.type != 'NodePort'",
    "self.?spec.ports.orValue([]).all(p, p.port != 22)",
    "self.?spec.replicas.orValue(0) <= 50",
    "self.?spec.template.spec.volumes.orValue([]).all(v, !has(v.hostPath))",
    "self.?spec.template.spec.containers.orValue([]).all(c, c.image.startsWith('example/'))",
    "self.?data.orValue({}).all(key, !key.lowerAscii().contains('private'))",
    "old == null || old.metadata.namespace == self.metadata.namespace",
    "action != 'replace' || address.endsWith('-job')",
];

pub fn preview(bench: &mut Bench, cluster: &Cluster) -> Result<()> {
    let (runner, mut manifests) = objects::prepare(bench, cluster, OBJECTS)?;
    for manifest in &mut manifests {
        if let Some(container) = manifest.pointer_mut("/spec/template/spec/containers/0") {
            container["resources"] = json!({"limits": {"cpu": "1", "memory": "1Gi"}});
        }
    }
    runner.write("Isoform.yaml", &workload::stack(&manifests))?;
    let rule =
        |(index, rule)| (format!("rule-{index}"), json!({"require": format!("${{{rule}}}")}));
    let rules: Map<_, _> = RULES.into_iter().enumerate().map(rule).collect();
    runner.write("policies/all.json", &json!({"policies": rules}).to_string())?;
    for name in ["policies/pods.yaml", "policies/production.yaml"] {
        runner.write(name, &fs::read_to_string(root().join("examples").join(name))?)?;
    }
    bench.isoform("`isoform up`, 20 rules", &runner, "up --yes --policy policies")?;
    for _ in 0..bench.runs {
        bench.empty_preview("`isoform preview`, no rules", &runner, "")?;
        bench.empty_preview("`isoform preview`, 20 rules", &runner, "--policy policies")?;
    }
    if let [_, (_, [_, without, _]), (_, [_, with, _])] = bench.print("1000 objects")[..] {
        println!("The rules add {:.0}% to a preview's CPU.\n", (with / without - 1.0) * 100.0);
    }
    Ok(())
}
