//! Each language's template, from `provider new` to a deployed stack.

mod fixtures;
mod pitfalls;

use self::fixtures::*;
use crate::fixtures::*;

fn conforms_and_deploys(language: &Language) {
    let Some(component) = language.component() else { return };
    let mut project = new_provider(language.name);
    let file = format!("./notes-{}.wasm", language.name);
    project.write_bytes(&file, component);
    let service = Service::start(&project);
    let prefix = format!("NOTES_{}", language.name.to_uppercase());
    project.env(&format!("{prefix}_URL"), &service.url);
    project.env(&format!("{prefix}_TOKEN"), Service::TOKEN);

    accept(&project, &file);
    project.isoform("provider test").succeeds();
    project.up().succeeds();
    let made = service.notes();
    assert_eq!(made.len(), 1);
    assert_eq!(made[0]["text"], "Hello");
    assert_eq!(made[0]["id"], project.output("id"));
    project.assert_no_changes();

    project.edit("Hello", r#""Grüße \"😀\"\n""#).up().succeeds();
    assert_eq!(service.notes()[0]["text"], "Grüße \"😀\"\n");
    assert_eq!(service.notes()[0]["id"], made[0]["id"]);
    project.assert_no_changes();
    let stale = project.command("preview").env(format!("{prefix}_TOKEN"), "stale-token");
    stale.run().fails().says("401");
    project.destroy().succeeds();
    assert_eq!(service.notes().len(), 0);
}

cases! {
    the_rust_template_works => conforms_and_deploys(&RUST),
    the_python_template_works => conforms_and_deploys(&PYTHON),
    the_typescript_template_works => conforms_and_deploys(&TYPESCRIPT),
    the_c_template_works => conforms_and_deploys(&C),
}

#[test]
fn values_flow_through_all_four_languages() {
    let Some(_) = python() else { return };
    let project = Project::new();
    let service = Service::start(&project);
    let languages = [&C, &RUST, &TYPESCRIPT, &PYTHON];
    let (mut providers, mut resources) = (String::new(), String::new());
    let mut text = "start".to_owned();
    for language in languages {
        let Some(component) = language.component() else { return };
        let (name, url, token) = (language.name, &service.url, Service::TOKEN);
        project.write_bytes(format!("{name}.wasm"), component);
        providers += &format!(
            "  {name}: {{source: ./{name}.wasm, config: {{url: '{url}', token: {token}}}}}\n"
        );
        let properties = format!("name: {name}-1, text: '{text}'");
        resources += &resource(name, &format!("{name}:Note"), &properties);
        text = format!("${{{name}.id}}");
    }
    project.declare_with(&format!("providers:\n{providers}"), &[&resources]);
    languages.iter().for_each(|language| accept(&project, &format!("./{}.wasm", language.name)));
    let assert_chained = || {
        let notes = service.notes();
        assert_eq!(notes.len(), 4);
        let of = |language: &Language| {
            let prefix = format!("{}-", language.name);
            notes.iter().find(|note| note["name"].as_str().unwrap().starts_with(&prefix)).unwrap()
        };
        for pair in languages.windows(2) {
            assert_eq!(of(pair[1])["text"], of(pair[0])["id"]);
        }
    };

    project.preview().succeeds().says("known after apply").says("4 to create");
    project.up().succeeds();
    assert_chained();
    project.edit("c-1", "c-2").edit("typescript-1", "typescript-2").up().succeeds();
    assert_chained();
    project.assert_no_changes();
    project.destroy().succeeds();
    assert_eq!(service.notes().len(), 0);
}

#[test]
fn build_says_what_is_missing() {
    Project::new().isoform("provider build").exits(2).says("isoform provider new");
    for (language, advice) in [
        ("rust", "rustup"),
        ("python", "pip install componentize-py"),
        ("typescript", "npm install"),
        ("c", "pip install ziglang"),
    ] {
        let project = new_provider(language);
        let build = project.command("provider build").env("PATH", project.home());
        build.run().exits(1).says("is not installed").says(advice);
    }
}

#[test]
fn new_refuses_a_bad_name_and_overwrites_nothing() {
    let project = Project::new();
    project.isoform("provider new ../up").exits(2).says("small letters");
    project.isoform("provider new kubernetes").exits(2).says("bundled");
    project.write("mine/README.md", "kept");
    project.isoform("provider new mine").exits(2).says("exists already");
    assert_eq!(project.read("mine/README.md").trim(), "kept");
}
