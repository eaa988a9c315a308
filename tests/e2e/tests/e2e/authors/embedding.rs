//! The examples of `docs/embedding.md`.

use std::fs;

use isoform_e2e::{Project, binary, bundled_provider, checkout};
use isoform_test_clouds::DigitalOcean;

fn on_digitalocean() -> (DigitalOcean, Project) {
    let cloud = DigitalOcean::start("");
    let mut project = Project::with(cloud.env());
    project.env("ISOFORM_PASSPHRASE", "only for this test");
    (cloud, project)
}

fn stack(domain: &str) -> String {
    format!(
        "name: embedded\n\
         resources: {{site: {{type: 'digitalocean:Domain', properties: {{name: {domain}}}}}}}\n\
         outputs: {{domain: '${{site.name}}'}}\n"
    )
}

#[test]
fn the_page_shows_the_example_that_is_compiled() {
    let read = |path| fs::read_to_string(checkout().join(path)).unwrap();
    let example = read("host/project/examples/deploy.rs");
    assert!(read("docs/embedding.md").contains(&format!("```rust\n{example}```")));
}

#[test]
fn one_process_stores_and_applies_the_plans_of_two_projects() {
    let (cloud, project) = on_digitalocean();
    project.write("a/Isoform.yaml", &stack("a.example.com"));
    project.write("b/Isoform.yaml", &stack("b.example.com"));
    let deploy = || {
        let example =
            project.program(binary().with_file_name("examples/deploy"), &["digitalocean"]);
        example.arg(bundled_provider("digitalocean")).arg("a").arg("b").run().succeeds()
    };
    deploy().says("a.example.com").says("b.example.com").says("1 created");
    deploy().says("no resource changed").never_says("1 created");
    assert_eq!(cloud.objects("/v2/domains").len(), 2);
    project.isoform(&["-C", "b", "output", "domain"]).succeeds().says("b.example.com");
    project.isoform(&["-C", "a", "up", "--yes", "--plan", "release.plan"]).succeeds();
}

#[test]
fn the_low_level_example_applies_a_stack_and_keeps_its_state() {
    let (cloud, project) = on_digitalocean();
    project.stack(&stack("example.com"));
    let embed = || {
        let example = binary().with_file_name("examples/embed");
        project.program(example, &[]).arg(bundled_provider("digitalocean")).run().succeeds()
    };
    embed().says("Create site").has_line(&["outputs", "example.com"]);
    embed().never_says("Create site");
    assert_eq!(cloud.objects("/v2/domains").len(), 1);
    assert_eq!(project.output("domain").trim(), "example.com");
}
