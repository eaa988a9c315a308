//! What a plainly written provider meets at a real service. The host deals with it for every
//! language, so these tests use the one that builds fastest.

use std::sync::LazyLock;

use super::*;

const SOURCE: &str = "src/provider.c";
const TEXT: &str = r#""text": {"type": "string", "default": ""}"#;

/// The template, with an input `seed` that is never returned, an input `mark` that the service
/// fills in, and a create that can fail or hang once the note is made.
static COMPONENT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let project = new_provider("c");
    let inputs = r#""seed": {"x-replace": true}, "mark": {"x-replace": true}, "#;
    let mishaps = r#"if (!ask(call, "POST", "/notes", body, false, &note)) return false;
        if (!strcmp(json_text(note, "text"), "hang")) wit_system_sleep(3600000);
        if (!strcmp(json_text(note, "text"), "fail")) return isoform_fail(call, "an afterthought");
        return keep(call, note, made);"#;
    let create =
        r#"return ask(call, "POST", "/notes", body, false, &note) && keep(call, note, made);"#;
    let mark = r#"json_set(live->inputs, "mark", json_get(note, "mark")); live->outputs ="#;
    project
        .edit_file(SOURCE, TEXT, &format!("{inputs}{TEXT}"))
        .edit_file(SOURCE, create, mishaps)
        .edit_file(SOURCE, "live->outputs =", mark)
        .edit_file(SOURCE, "#include <string.h>", "#include <string.h>\n#include \"wit.h\"");
    with_toolchains(project.command("provider build")).succeeds();
    fs::read(project.dir().join("notes-c.wasm")).unwrap()
});

fn deployable() -> Option<(Project, Service)> {
    python()?;
    let mut project = new_provider("c");
    project.write_bytes("notes-c.wasm", &*COMPONENT);
    let service = Service::start(&project);
    project.env("NOTES_C_URL", &service.url).env("NOTES_C_TOKEN", Service::TOKEN);
    accept(&project, "./notes-c.wasm");
    Some((project, service))
}

#[test]
fn inputs_that_the_service_hides_or_fills_in_replace_nothing() {
    let Some((project, service)) = deployable() else { return };
    project.edit("text: Hello", "text: Hello\n      seed: one").converge();
    let made = service.notes().remove(0);
    project.edit("Hello", "Goodbye").up().succeeds();
    project.edit("seed: one", &format!("seed: one\n      mark: {}", made["mark"]));
    project.assert_no_changes();
    assert_eq!(service.notes()[0]["id"], made["id"]);
    project.edit("seed: one", "seed: two").preview().succeeds().says("1 to replace");
}

#[test]
fn a_create_that_fails_or_hangs_after_its_request_loses_no_object() {
    for (text, words) in [("fail", "an afterthought"), ("hang", "timed out after 3 s")] {
        let Some((project, service)) = deployable() else { return };
        project.edit("Hello", &format!("{text}\n    options: {{timeout: 3s}}"));
        project.up().fails().says(words);
        project.isoform("state ls").succeeds().has_line(&["greeting", "unready"]);
        project.edit("timeout: 3s", "timeout: 5m").up().succeeds();
        assert_eq!(service.notes().len(), 1);
    }
}

#[test]
fn an_input_is_not_taken_for_an_output() {
    let Some((project, _service)) = deployable() else { return };
    let validate = || project.isoform("validate");
    project.edit("greeting.id", "greeting.name");
    validate().exits(2).says("`greeting` has no output `name`, only an input");
    project.edit("    type:", "    forEach: [a]\n    type:");
    project.edit("greeting.name", "greeting['a'].name");
    validate().exits(2).says("`greeting` has no output `name`, only an input");
    project.edit("['a'].name", ".a.id");
    validate().succeeds();

    project.edit("resources:", "variables: {notes: ['${greeting.a}']}\nresources:");
    project.edit("greeting.a.id", "vars.notes.map(note, note.name)");
    validate().exits(2).says(r#"there is no key or item "name""#);
    project.preview().exits(2).says("there is no key");
    project.edit("note.name", "note.id");
    validate().succeeds();
}

#[test]
fn a_misspelt_keyword_fails_the_build() {
    let Some(_) = python() else { return };
    let project = new_provider("c");
    project.edit_file(SOURCE, "x-replace", "x-replaces");
    let output = with_toolchains(project.command("provider build")).exits(2);
    output.says("`x-replaces` in `Note.inputs.name`").says("did you mean `x-replace`?");
    assert!(!project.has("notes-c.wasm"));
}
