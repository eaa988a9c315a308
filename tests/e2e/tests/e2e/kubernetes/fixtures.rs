//! Pieces of stack files, and questions that many tests ask of the cluster.

use isoform_e2e::{Namespace, Request, dedent, eventually};
use serde_json::Value;

/// A stack file with these resources.
pub fn stack(resources: &[&str]) -> String {
    stack_with("", resources)
}

/// A stack file with other top-level `sections` and these resources.
pub fn stack_with(sections: &str, resources: &[&str]) -> String {
    let resources: String = resources.iter().map(|resource| dedent(resource)).collect();
    let resources: String = resources.lines().flat_map(|line| ["  ", line, "\n"]).collect();
    format!("name: shop\n{}resources:\n{resources}", dedent(sections))
}

/// A Deployment whose name is its address. `container` and `options` are the insides of maps.
pub fn deployment(name: &str, container: &str, options: &str) -> String {
    format!(
        "
        {name}:
          type: kubernetes:apps/v1/Deployment
          properties:
            metadata: {{name: {name}}}
            spec:
              replicas: 1
              selector: {{matchLabels: {{app: {name}}}}}
              template:
                metadata: {{labels: {{app: {name}}}}}
                spec:
                  terminationGracePeriodSeconds: 1
                  containers:
                    - {{name: app, {container}}}
          options: {{{options}}}
        "
    )
}

/// A ConfigMap whose name is its address.
pub fn config_map(name: &str, data: &str, options: &str) -> String {
    format!(
        "
        {name}:
          type: kubernetes:v1/ConfigMap
          properties:
            metadata: {{name: {name}}}
            data: {{{data}}}
          options: {{{options}}}
        "
    )
}

/// The first container of a workload's template.
pub fn container(ns: &Namespace, resource: &str, name: &str) -> Value {
    ns.get(resource, name)["spec"]["template"]["spec"]["containers"][0].clone()
}

/// The one object of a kind in the namespace.
#[track_caller]
pub fn only(ns: &Namespace, resource: &str) -> Value {
    let mut objects = ns.list(resource);
    assert_eq!(objects.len(), 1, "{resource}: {:?}", ns.names(resource));
    objects.remove(0)
}

pub fn name_of(object: &Value) -> String {
    object["metadata"]["name"].as_str().unwrap().to_owned()
}

/// The name of a pod with this image, if there is one that is not being deleted.
pub fn pod_with(ns: &Namespace, image: &str) -> Option<String> {
    let wanted = |pod: &&Value| {
        pod["spec"]["containers"][0]["image"] == image
            && pod["metadata"]["deletionTimestamp"].is_null()
    };
    ns.list("pods").iter().find(wanted).map(name_of)
}

/// Whether all of a Deployment's pods are of its current template, and available.
pub fn is_rolled_out(ns: &Namespace, name: &str) -> bool {
    let deployment = ns.get("deployments", name);
    let (status, wanted) = (&deployment["status"], &deployment["spec"]["replicas"]);
    status["observedGeneration"] == deployment["metadata"]["generation"]
        && ["replicas", "updatedReplicas", "availableReplicas"].iter().all(|n| status[n] == *wanted)
}

/// Waits for a warning event with this reason.
pub fn wait_for_event(ns: &Namespace, reason: &str) {
    eventually(reason, || ns.list("events").iter().any(|event| event["reason"] == reason));
}

/// Each write as `put RESOURCE` or `delete RESOURCE`, without repeats in a row: how many requests
/// a change takes, and with which method, is the provider's business.
pub fn summary(writes: &[Request]) -> Vec<String> {
    let describe = |write: &Request| {
        format!("{} {}", if write.verb == "delete" { "delete" } else { "put" }, write.resource)
    };
    let mut summary: Vec<_> = writes.iter().map(describe).collect();
    summary.dedup();
    summary
}
