//! The tutorial and the guides can be followed, and print what they show.

use isoform_e2e::{Project, binary, checkout};

use super::Page;

/// Goes through a page in order: writes each YAML file, and runs each `console` block.
fn follow(page: &Page) -> Project {
    let project = Project::new();
    for block in &page.blocks {
        if let Some(text) = block.stack_file() {
            project.stack(&text);
        } else if let Some(path) = block.path().filter(|_| block.language == "yaml") {
            project.write(path, &block.text);
        } else if block.language == "console" {
            block.text.split("$ ").skip(1).for_each(|step| run(&project, step));
        }
    }
    project
}

/// Runs a step's first line. It must print the other lines in order, where `...` is any others,
/// and must fail only if one of them is an error.
fn run(project: &Project, step: &str) {
    let (command, shown) = step.split_once('\n').unwrap();
    // In one stream, or the order of errors and other lines would be left to chance.
    let script = format!("exec 2>&1; isoform() {{ \"$0\" \"$@\"; }}; {command}");
    let output = project.program("/bin/sh", &["-c", &script]).arg(binary()).run();
    let shows_error = shown.lines().any(|line| line.starts_with("error: "));
    let output = if shows_error { output.fails() } else { output.succeeds() };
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
    for guide in &guides {
        follow(guide);
    }
}
