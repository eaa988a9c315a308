//! What teams need after the first week: components, programs, options, adoption and moves.

mod bad_input;
mod components;
mod data;
mod import;
mod lookups;
mod modes;
mod moving;
mod options;
mod pairs;
mod policies;
mod programs;
mod release_policies;
mod renames;
mod targets;
mod templates;
mod terraform;

use crate::fixtures::*;

/// The value of the key `a` in a ConfigMap.
#[track_caller]
fn a_of(ns: &Namespace, name: &str) -> String {
    ns.data(name)["a"].as_str().unwrap().to_owned()
}

/// Each step of a preview as `OPERATION ADDRESS`, sorted.
#[track_caller]
fn planned(project: &Project) -> Vec<String> {
    let events = project.isoform("preview --json").succeeds().events();
    let steps = events.iter().filter(|event| event["event"] == "step");
    let words = |step: &Value| {
        let withheld = if step["withheld"] == true { "withheld " } else { "" };
        format!("{withheld}{} {}", step["operation"], step["address"]).replace('"', "")
    };
    let mut steps: Vec<String> = steps.map(words).collect();
    steps.sort();
    steps
}

/// Writes the component `part.yaml`, with one resource.
fn write_part(project: &Project, resource: &str) {
    project.write("part.yaml", &format!("resources:\n{resource}"));
}

/// A ConfigMap with a generated name, which any change replaces.
fn generated(name: &str, data: &str, options: &str) -> String {
    config_map(name, data, options).replace(&format!("{{name: {name}}}"), "{}")
}
