//! The stack files that the manual shows. Each example is also deployed by the tests of its area.

use std::fs;

use isoform_e2e::{Project, checkout};

use super::Page;
use crate::fixtures::in_namespace;

/// The files that examples name and leave to the reader.
const READERS_FILES: [(&str, &str); 3] = [
    ("api/Dockerfile", "FROM scratch"),
    ("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}"),
    (
        "k8s/web.yaml",
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web},
          spec: {template: {spec: {containers: [{name: web, image: shop/web}]}}}}",
    ),
];

/// A project with those files, and with the others that the page shows, such as a component.
fn project_for(page: &Page) -> Project {
    let mut project = Project::new();
    project.env("DO_EU_TOKEN", "example");
    for (path, text) in READERS_FILES {
        project.write(path, text);
    }
    for block in &page.blocks {
        if let Some(path) = block.path() {
            project.write(path, &block.text);
        }
    }
    project
}

/// Puts an accepted component in the place of each provider that the page leaves to the reader.
fn with_local_providers(project: &Project, text: &str) -> String {
    let text = text.replace("oci://registry.example.com/acme/provider:1.2.0", "./acme.wasm");
    for source in ["./acme.wasm", "./mine.wasm"].into_iter().filter(|it| text.contains(it)) {
        let component = checkout().join("tests/compatibility/0.1.0/keepsake.wasm");
        project.write_bytes(source, fs::read(component).unwrap());
        project.add_provider(source);
    }
    text
}

/// A `--config` flag for each setting that has no default.
fn required_config(text: &str) -> String {
    let declarations = text.lines().filter_map(|line| line.trim().split_once(": {type: string"));
    let required = declarations.filter(|(_, rest)| !rest.contains("default:"));
    required.map(|(key, _)| format!(" --config={key}=example")).collect()
}

#[test]
fn all_are_valid() {
    let mut checked = 0;
    for page in Page::all() {
        let project = project_for(&page);
        for text in page.stack_files() {
            eprintln!("# {}", page.path.display());
            project.stack(&with_local_providers(&project, &text));
            let validate = format!("validate {}", required_config(&text));
            let output = project.isoform(&validate).succeeds();
            for warning in output.text.lines().filter(|line| line.contains("warning")) {
                let is_shown = page.blocks.iter().any(|block| block.text.contains(warning));
                assert!(is_shown, "the page does not show {warning:?}");
            }
            checked += 1;
        }
    }
    assert!(checked >= 30, "only {checked} stack files were found");
}

#[test]
fn the_first_of_each_introduction_deploys() {
    for path in ["README.md", "docs/stack-file.md", "docs/providers/kubernetes.md"] {
        let (ns, project) = in_namespace();
        project.stack(&Page::read(&checkout().join(path)).stack_files().next().unwrap());
        project.up().succeeds().never_says("warning");
        assert_eq!(ns.list("deployments").len(), 1);
    }
}
