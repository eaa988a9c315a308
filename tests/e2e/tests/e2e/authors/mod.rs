//! Outside providers, and the commands for their authors.

mod conformance;
mod embedding;
mod files;
mod misbehaviour;
mod reading;
mod reference;
mod registries;

use crate::fixtures::*;

/// A project with a cache of its own, and one resource of the provider from `source`.
fn project(source: &str) -> Project {
    let mut project = Project::new();
    project.env("ISOFORM_CACHE_DIR", project.home().join("cache"));
    let providers = format!("providers: {{acme: {{source: '{source}'}}}}");
    project.declare_with(&providers, &[&resource("thing", "acme:Thing", "do: [echo]")]);
    project
}

/// Writes `acme.wasm`, with the resource type `Thing`.
fn build(project: &Project, version: &str, grants: &Value) {
    project.write_provider(version, json!({"grants": grants, "resources": {"Thing": {}}}));
}

fn lock(project: &Project) -> Value {
    project.read("Isoform.lock").parse().unwrap()
}

fn pinned_digest(project: &Project, source: &str) -> String {
    lock(project)["providers"][source]["digest"].as_str().unwrap().to_owned()
}

/// Forgets the components and the consent, but not what is only compiled.
fn empty_the_cache(project: &Project) {
    project.remove("../home/cache/providers");
}
