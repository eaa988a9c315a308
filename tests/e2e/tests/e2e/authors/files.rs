//! Providers from files, and the lock file.

use super::*;

const ADD: &str = "provider add ./acme.wasm --yes";

/// A project that has accepted a build with no grants.
fn accepted() -> Project {
    let project = project("./acme.wasm");
    build(&project, "1", &json!({}));
    project.isoform(ADD).succeeds();
    project
}

#[test]
fn a_file_needs_consent_once_and_again_for_a_wider_grant() {
    let project = project("./acme.wasm");
    build(&project, "1", &json!({"files": "read"}));
    project.up().fails().says("has not been accepted").says("isoform provider add ./acme.wasm");
    project.isoform("provider add ./acme.wasm").exits(2).says("Read the files").says("--yes");
    assert!(!project.has("Isoform.lock"));

    project.isoform(ADD).succeeds();
    let sum = project.program("sha256sum", "acme.wasm").run().succeeds().stdout;
    let pin = json!({
        "name": "acme", "version": "1", "digest": format!("sha256:{}", &sum[..64]),
        "accepted": {"grants": {"files": "read"}},
    });
    let accepted = json!({"version": 1, "providers": {"./acme.wasm": pin}});
    assert_eq!(lock(&project), accepted);

    build(&project, "2", &json!({"files": "read"}));
    project.preview().succeeds();
    build(&project, "3", &json!({"files": "read", "cache": true}));
    project.up().fails().says("+ Keep data of its own").never_says("Read the files");
    assert_eq!(lock(&project), accepted);

    project.isoform(ADD).succeeds().says("+ Keep data of its own").says("Updated");
    project.up().succeeds().says("1 created");
}

#[test]
fn all_spellings_of_a_path_are_one_entry() {
    let project = project("acme.wasm");
    build(&project, "1", &json!({}));
    project.write("below/file", "");
    project.isoform("-C below provider add ../acme.wasm --yes").succeeds();
    let absolute = project.dir().join("acme.wasm");
    project.isoform(&["provider", "add", absolute.to_str().unwrap()]).succeeds().says("already");
    let keys: Vec<_> = lock(&project)["providers"].as_object().unwrap().keys().cloned().collect();
    assert_eq!(keys, ["./acme.wasm"]);
    project.isoform("validate").succeeds();
}

#[test]
fn destroy_uses_the_accepted_build_and_no_other() {
    let project = accepted();
    project.up().succeeds();
    build(&project, "2", &json!({"download": true}));
    project.destroy().succeeds().says("last accepted here").says("1 deleted");

    build(&project, "1", &json!({}));
    project.up().succeeds();
    project.remove("acme.wasm");
    project.up().exits(2).says("cannot read provider `./acme.wasm`");
    project.remove("Isoform.yaml");
    project.remove("Isoform.lock");
    project.destroy().succeeds().says("there is no Isoform.lock").says("1 deleted");
}

#[test]
fn destroy_with_neither_lock_nor_cache_asks_for_consent() {
    let project = accepted();
    project.up().succeeds();
    project.remove("Isoform.lock");
    project.preview().fails().says("has not been accepted");
    empty_the_cache(&project);
    project.destroy().fails().says("has not been accepted");
    project.isoform(ADD).succeeds();
    project.destroy().succeeds().says("1 deleted");
}

#[test]
fn a_lock_file_that_cannot_be_read_is_reported_and_kept() {
    let project = accepted();
    let (good, digest) = (project.read("Isoform.lock"), pinned_digest(&project, "./acme.wasm"));
    for (text, words) in [
        (format!("<<<<<<< HEAD\n{good}"), "merge conflict"),
        (good[..40].to_owned(), "cannot read Isoform.lock"),
        (good.replace(&digest, "sha256:../x"), "64 hex digits"),
        (r#"{"version": 2, "other": []}"#.to_owned(), "upgrade Isoform"),
    ] {
        project.write_bytes("Isoform.lock", &text);
        project.preview().fails().says(words);
        project.isoform(ADD).fails().says(words);
        assert_eq!(project.read("Isoform.lock"), text);
    }
    project.write("Isoform.lock", &format!("\u{feff}{}", good.replace('\n', "\r\n")));
    project.preview().succeeds();
}

#[test]
fn what_is_no_provider_is_not_added() {
    let project = project("./acme.wasm");
    project.write("text.wasm", "hello");
    project.write_bytes("core.wasm", b"\0asm\x01\0\0\0");
    for (source, code, words) in [
        ("./missing.wasm", 2, "cannot read provider"),
        (".", 2, "it is not a file"),
        ("./text.wasm", 1, "not a WebAssembly file"),
        ("./core.wasm", 1, "core WebAssembly module"),
        ("kubernetes", 2, "is bundled"),
    ] {
        project.isoform(&["provider", "add", source, "--yes"]).exits(code).says(words);
    }
    assert!(!project.has("Isoform.lock"));
}

#[test]
fn a_namespace_is_imported_with_the_types_of_the_provider_that_searched_it() {
    let project = Project::new();
    project.write_provider("1", json!({"discovers": true, "resources": {"Thing": {}}}));
    project.stack("name: outside\nproviders: {acme: {source: ./acme.wasm}}");
    project.add_provider("./acme.wasm");
    let output = project.isoform("import --namespace shop --provider acme");
    output.succeeds().says("type: acme:Thing");
    project.isoform("state ls").succeeds().has_line(&["found", "acme:Thing"]);
}
