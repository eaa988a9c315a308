//! `config` and `output`.

use super::*;

#[test]
fn a_setting_is_checked_stored_overridden_and_removed() {
    let project = settings_project();
    let get = || project.isoform("config get replicas").succeeds().stdout;
    assert_eq!(get(), "2\n");
    project.isoform("config set replicas many").exits(2).says("integer");
    project.isoform("config set replcas 3").exits(2).says("`replicas`");
    project.isoform("config set replicas -3").succeeds();
    assert_eq!(get(), "-3\n");

    project.isoform("up --yes --config replicas=5").succeeds();
    assert_eq!((project.output("replicas"), get()), ("5".into(), "-3\n".into()));

    project.isoform("config rm replicas").succeeds();
    assert_eq!(get(), "2\n");
    project.isoform("config rm replicas").fails().says("not set");
}

#[test]
fn a_secret_is_read_byte_for_byte_and_shown_only_on_request() {
    let (project, secret) = (settings_project(), " planted-é\r\nsecond line\n\n");
    project.set_secret("token", secret);
    project.up().succeeds().never_says("planted");
    project.assert_not_stored("planted");

    for command in ["config get token", "output token"] {
        assert_eq!(project.isoform(command).succeeds().stdout, "[secret]\n");
        assert_eq!(project.command(command).arg("--show-secrets").run().succeeds().stdout, secret);
    }
    let event = project.isoform("output --json").succeeds().json();
    assert_eq!(event["outputs"], json!({"replicas": 2, "stack": "dev", "token": "[secret]"}));
    assert_eq!(event["secret"], json!(["/token"]));
}

#[test]
fn a_setting_that_is_declared_secret_is_encrypted_without_the_flag() {
    let project = settings_project();
    project.isoform("config set token planted").succeeds().says("encrypted");
    project.assert_not_stored("planted");
}

#[test]
fn the_line_break_of_echo_is_kept_with_a_warning() {
    let project = settings_project();
    let set = |key, text: &str| project.command(&["config", "set", key]).stdin(text).run();
    set("token", "planted\n").succeeds().says("ends with a line break").never_says("planted");
    assert_eq!(project.isoform("config get token --show-secrets").succeeds().stdout, "planted\n");
    for (key, text) in [("token", "planted"), ("token", "two\nlines\n"), ("replicas", "3\n")] {
        set(key, text).succeeds().never_says("warning");
    }
}

#[test]
fn the_shared_file_serves_every_stack_that_has_no_value_of_its_own() {
    let project = settings_project();
    project.isoform("config set replicas 7 --shared").succeeds();
    assert_eq!(project.read("Isoform.@shared.yaml"), "config:\n  replicas: 7\n");
    project.isoform("config rm replicas").fails().says("--shared");
    project.isoform("stack init @shared").succeeds();
    project.isoform("config set replicas 3").succeeds();
    project.isoform("config set replicas 8 --shared").succeeds().says("keeps its own value");
    for (stack, replicas) in [("@shared", "3"), ("dev", "8")] {
        project.isoform(&["stack", "select", stack]).succeeds();
        project.up().succeeds();
        assert_eq!(project.output("replicas"), replicas);
        assert_eq!(project.isoform("config get replicas").succeeds().stdout.trim(), replicas);
    }

    project.isoform("config set token planted --shared").exits(2).says("cannot be shared");
    project.assert_not_stored("planted");
    for text in ["config: {token: planted}", "secrets: {token: planted}"] {
        project.write("Isoform.@shared.yaml", text);
        project.isoform("validate").exits(2).says("cannot be shared").never_says("planted");
    }
    project.write("Isoform.@shared.yaml", "config: {replcas: 1}");
    project.isoform("validate").exits(2).says("`isoform config rm replcas --shared`");
    project.isoform("config rm replcas --shared").succeeds();
    project.isoform("validate").succeeds();
}

#[test]
fn empty_or_binary_input_is_refused() {
    let project = settings_project();
    project.isoform("config set token --secret").exits(2).says("no value");
    project.command("config set token").stdin([0xff, 0xfe]).run().exits(2).says("UTF-8");
    assert!(!project.has("Isoform.dev.yaml"));
}

#[test]
fn validate_needs_no_key_and_a_wrong_one_is_an_error_elsewhere() {
    let mut project = settings_project();
    project.env("ISOFORM_PASSPHRASE", "the right one");
    project.isoform("config set token planted").succeeds();
    project.env("ISOFORM_PASSPHRASE", "the wrong one");
    project.isoform("validate").succeeds();
    project.preview().fails().says("passphrase");
}

#[test]
fn a_missing_output_is_named() {
    let project = settings_project();
    project.up().succeeds();
    project.isoform("output replica").exits(2).says("did you mean `replicas`");
}
