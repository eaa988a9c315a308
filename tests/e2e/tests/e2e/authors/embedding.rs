//! The example of `docs/embedding.md`.

use isoform_e2e::{binary, bundled_provider, dedent};
use isoform_test_clouds::DigitalOcean;

#[test]
fn the_example_applies_a_stack_and_keeps_its_state() {
    let (cloud, mut project) = (DigitalOcean::start(""), isoform_e2e::Project::new());
    for (name, value) in cloud.env() {
        project.env(name, value);
    }
    project.env("ISOFORM_PASSPHRASE", "only for this test").stack(&dedent(
        "
        name: embedded
        resources:
          site: {type: 'digitalocean:Domain', properties: {name: example.com}}
        outputs:
          domain: ${site.name}
        ",
    ));
    let embed = || {
        let example = binary().with_file_name("examples/embed");
        project.program(example, &[]).arg(bundled_provider("digitalocean")).run().succeeds()
    };
    embed().says("Create site").has_line(&["outputs", "example.com"]);
    embed().never_says("Create site");
    assert_eq!(cloud.objects("/v2/domains").len(), 1);
    assert_eq!(project.output("domain").trim(), "example.com");
}
