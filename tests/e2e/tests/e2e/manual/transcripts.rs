//! The tutorial and the guides can be followed, and print what they show.

use std::fs;

use isoform_e2e::{Behaviour, Namespace, Project, binary, checkout, program, tools};

use super::Page;

/// Goes through a page in order: writes each YAML file, and runs each `console` block. A page that
/// runs kubectl gets a namespace, in which pods with the tag `broken` crash.
fn follow(page: &Page) -> Project {
    let ns = runs(page, "kubectl").then(|| Namespace::new("guide"));
    let mut project = ns.as_ref().map_or_else(Project::new, Namespace::project);
    if let Some(ns) = &ns {
        ns.behave(":broken", Behaviour::Crash);
        project.env("KUBECTL", tools::KUBECTL.ensure().unwrap());
    }
    if runs(page, "helm") {
        project.env("HELM", tools::HELM.ensure().unwrap());
    }
    if runs(page, "age-keygen") {
        let tools = tools::AGE_KEYGEN.ensure().unwrap().with_file_name("");
        project.env("PATH", format!("{}:{}", tools.display(), std::env::var("PATH").unwrap()));
    }
    fs::write(project.home().join(".gitconfig"), "[user]\nname = test\nemail = test@example.com\n")
        .unwrap();
    let mut variables = String::new();
    for block in &page.blocks {
        if let Some(text) = block.stack_file() {
            project.stack(&text);
        } else if let Some(path) = block.path().filter(|_| block.language == "yaml") {
            project.write(path, &block.text);
        } else if block.language == "console" {
            for step in block.text.split("$ ").skip(1) {
                if step.starts_with("export ") || step.starts_with("unset ") {
                    variables += &step.replace('\n', "; ");
                } else {
                    run(&project, &format!("{variables}{step}"));
                }
            }
        }
    }
    project
}

/// Whether one of the page's steps starts with this program.
fn runs(page: &Page, program: &str) -> bool {
    let mut transcripts = page.blocks.iter().filter(|block| block.language == "console");
    transcripts.any(|block| block.text.contains(&format!("$ {program} ")))
}

/// Runs a step's first line. It must print the other lines in order, where `...` is any others,
/// and must fail only if one of them is an error, unless it shows its exit code by `echo $?`.
fn run(project: &Project, step: &str) {
    let (command, shown) = step.split_once('\n').unwrap();
    // In one stream, or the order of errors and other lines would be left to chance.
    let programs =
        r#"isoform() { "$0" "$@"; }; kubectl() { "$KUBECTL" "$@"; }; helm() { "$HELM" "$@"; }"#;
    let script = format!("exec 2>&1; {programs}; {command}");
    let output = project.program("/bin/sh", &["-c", &script]).arg(binary()).run();
    let shows_error = shown.lines().any(|line| line.starts_with("error: "));
    let output = if shows_error && !command.ends_with("echo $?") {
        output.fails()
    } else {
        output.succeeds()
    };
    let mut printed = output.text.lines();
    for line in shown.lines().filter(|line| *line != "...") {
        assert!(printed.any(|own| own == line), "`{command}` did not print {line:?}");
    }
}

fn tutorial() -> Page {
    Page::read(&checkout().join("docs/getting-started.md"))
}

#[test]
fn the_tutorial_can_be_followed_and_leaves_nothing() {
    let project = follow(&tutorial());
    assert!(!project.dir().join("hello-dev.txt").exists());
}

#[test]
fn the_tutorial_shows_the_file_that_init_writes() {
    let project = Project::new();
    project.isoform(&["init", "shop", "--template", "hello"]).succeeds();
    let written = project.read("Isoform.yaml");
    let lines = written.lines().filter(|line| !line.starts_with('#'));
    let plain: String = lines.flat_map(|line| [line, "\n"]).collect();
    assert_eq!(tutorial().stack_files().next(), Some(plain));
}

#[test]
fn each_guide_can_be_followed() {
    let mut guides = Page::all();
    guides.retain(|page| page.path.starts_with(checkout().join("docs/guides")));
    guides.retain(|page| page.blocks.iter().any(|block| block.language == "console"));
    assert!(guides.len() >= 5);
    guides.retain(|guide| !runs(guide, "helm") || tools::HELM.require().is_some());
    guides.retain(|guide| !runs(guide, "age-keygen") || tools::AGE_KEYGEN.require().is_some());
    for guide in guides.iter().filter(|guide| !runs(guide, "git") || program("git").is_some()) {
        follow(guide);
    }
}
