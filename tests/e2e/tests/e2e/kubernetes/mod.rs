//! The engine and the Kubernetes provider against a real API server.

mod autoscalers;
mod bad_input;
mod budgets;
mod charts;
mod clusters;
mod commands;
mod config_changes;
mod custom_resources;
mod differential;
mod drift;
mod expectations;
mod in_use;
mod kubeconfigs;
mod lookups;
mod losses;
mod manifests;
mod ordering;
mod ownership;
mod read_only;
mod readiness;
mod real_pods;
mod recovery;
mod removed_fields;
mod render;
mod replacement;
mod rollouts;
mod safeguards;
mod secrets;
mod stateful_sets;
mod updates;

use crate::fixtures::*;

const DEFINITION: &str = "kubernetes:apiextensions.k8s.io/v1/CustomResourceDefinition";
const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// With these objects in `app.yaml`, which the resource `app` deploys.
fn with_manifests(objects: &str, options: &str) -> Setup {
    let (ns, project) = declared(&[&manifests("app.yaml", options)]);
    project.write("app.yaml", objects);
    (ns, project)
}
