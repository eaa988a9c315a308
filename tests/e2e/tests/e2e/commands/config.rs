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
