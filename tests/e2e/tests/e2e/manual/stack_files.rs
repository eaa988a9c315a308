//! The stack files that the manual shows. Each example is also deployed by the tests of its area.

use isoform_e2e::{Namespace, Project, binary, checkout};

use super::Page;

/// The blocks that are whole stack files, or would be with a name.
fn stack_files(page: &Page) -> impl Iterator<Item = String> {
    page.blocks("yaml").filter_map(|text| match text.split(':').next()? {
        "name" => Some(text.to_owned()),
        "resources" | "lookups" => Some(format!("name: shop\n{text}")),
        _ => None,
    })
}

/// Whether it names files or providers that the page leaves to the reader.
fn needs_more(text: &str) -> bool {
    ["./", "program:", "source:"].iter().any(|mark| text.contains(mark))
}

#[test]
fn those_that_stand_alone_are_valid() {
    let pages = Page::all();
    let texts: Vec<_> = pages.iter().flat_map(stack_files).filter(|it| !needs_more(it)).collect();
    assert!(texts.len() >= 6);
    for text in texts {
        Project::new().stack(&text).isoform(&["validate"]).succeeds().never_says("warning");
    }
}

#[test]
fn the_first_of_each_introduction_deploys() {
    for path in ["README.md", "docs/stack-file.md", "docs/providers/kubernetes.md"] {
        let ns = Namespace::new("manual");
        let project = ns.project();
        project.stack(&stack_files(&Page::read(&checkout().join(path))).next().unwrap());
        project.up().succeeds().never_says("warning");
        assert_eq!(ns.list("deployments").len(), 1);
    }
}

#[test]
fn the_component_and_its_use_fit_together() {
    let page = Page::read(&checkout().join("docs/stack-file.md"));
    let project = Project::new();
    let component = page.blocks("yaml").find(|text| text.starts_with("# components/page.yaml"));
    project.write("components/page.yaml", component.unwrap());
    project.stack(&stack_files(&page).find(|text| text.contains("./components")).unwrap());
    project.isoform(&["validate"]).succeeds();
}

/// Runs the page's commands in order. Each must print the lines shown, where `...` is any others.
#[test]
fn getting_started_can_be_followed() {
    let page = Page::read(&checkout().join("docs/getting-started.md"));
    let project = Project::new();
    for step in page.blocks("console").flat_map(|block| block.split("$ ").skip(1)) {
        let (command, shown) = step.split_once('\n').unwrap();
        let script = format!("isoform() {{ \"$0\" \"$@\"; }}; {command}");
        let output = project.program("/bin/sh", &["-c", &script]).arg(binary()).run().succeeds();
        let mut printed = output.text.lines();
        for line in shown.lines().filter(|line| *line != "...") {
            assert!(printed.any(|own| own == line), "`{command}` did not print {line:?}");
        }
    }
    let written = project.read("Isoform.yaml");
    let lines = written.lines().filter(|line| !line.starts_with('#'));
    let plain: String = lines.flat_map(|line| [line, "\n"]).collect();
    assert_eq!(page.blocks("yaml").next(), Some(&*plain));
    assert!(!project.dir().join("hello-dev.txt").exists());
}
