//! `isoform status`, against a real API server.

mod access;
mod drift;
mod failures;
mod health;
mod releases;
mod rules;
mod watch;

use crate::fixtures::*;

/// Waits until `status` says all of `phrases`, as controllers take a moment.
#[track_caller]
fn status_once_it_says(project: &Project, phrases: &[&str]) -> Output {
    wait_for(&phrases.join(", "), || {
        Some(project.isoform("status")).filter(|it| phrases.iter().all(|phrase| it.has(phrase)))
    })
}

/// The event `condition` of one resource.
#[track_caller]
fn condition(project: &Project, address: &str) -> Value {
    let events = project.isoform(&["status", address, "--json"]).events();
    events.into_iter().find(|event| event["event"] == "condition").unwrap()
}

/// A Deployment `web` and a ConfigMap `settings`, as manifests or as a chart's templates.
fn web_and_settings(image: &str, color: &str) -> String {
    let spec = workload_spec("web", &format!("name: web, image: '{image}'"));
    manifest("apps/v1/Deployment", "name: web", &format!("spec: {{ {spec} }}"))
        + &manifest("v1/ConfigMap", "name: settings", &format!("data: {{color: '{color}' }}"))
}
