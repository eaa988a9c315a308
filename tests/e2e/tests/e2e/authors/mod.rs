//! Outside providers, and the commands for their authors.

mod conformance;
mod embedding;
mod files;
mod misbehaviour;
mod reading;
mod reference;
mod registries;

use isoform_e2e::{Project, rogue};
use serde_json::{Value, json};

/// A project with a cache of its own, and one resource of the provider from `source`.
fn project(source: &str) -> Project {
    let mut project = Project::new();
    project.env("ISOFORM_CACHE_DIR", project.home().join("cache"));
    project.stack(&format!(
        "name: outside\nproviders:\n  acme: {{source: '{source}'}}\n\
         resources:\n  thing: {{type: 'acme:Thing', properties: {{do: [echo]}}}}\n"
    ));
    project
}

/// Writes `acme.wasm`.
fn build(project: &Project, version: &str, grants: &Value) {
    let description = json!({
        "name": "acme", "version": version, "grants": grants, "resources": {"Thing": {}},
    });
    project.write_bytes("acme.wasm", rogue(&description));
}

fn lock(project: &Project) -> Value {
    project.read("Isoform.lock").parse().unwrap()
}

fn pinned_digest(project: &Project, source: &str) -> String {
    lock(project)["providers"][source]["digest"].as_str().unwrap().to_owned()
}

fn remove(project: &Project, file: &str) {
    std::fs::remove_file(project.dir().join(file)).unwrap();
}

/// Forgets the components and the consent, but not what is only compiled.
fn empty_the_cache(project: &Project) {
    std::fs::remove_dir_all(project.home().join("cache/providers")).unwrap();
}
