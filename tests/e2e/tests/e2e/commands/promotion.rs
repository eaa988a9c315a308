//! `config ls`, `config diff` and `config copy`.

use super::*;

/// The stack `dev` is the one that is promoted from, and `production` is selected.
fn environments() -> Project {
    let project = release_project();
    project.isoform("stack init production").succeeds();
    project
}

#[test]
fn only_what_is_deployed_in_full_is_copied() {
    let project = environments();
    let copy = |keys| project.isoform(&format!("config copy {keys} --from dev"));
    let up = |flags| project.isoform(&format!("up --yes --stack dev {flags}"));
    copy("tag").fails().says("no deployed config");
    project.isoform("config copy tag --from dve").exits(2).says("there is no stack `dve`");

    up("--config tag=1.10").succeeds();
    project.isoform("config set replicas 9 --stack dev").succeeds();
    copy("tag replcas").exits(2).says("did you mean `replicas`");
    copy("tag token").fails().says("no value for `token`");
    assert!(!project.has("Isoform.production.yaml"));
    copy("tag replicas").succeeds();
    let copied = "config:\n  tag: \"1.10\"\n  replicas: 2\n";
    assert_eq!(project.read("Isoform.production.yaml"), copied);

    up("--config tag=bad").fails();
    copy("tag").fails().says("has not finished a change of `tag`");
    up("--config tag=v2 --target release").succeeds();
    copy("tag").fails().says("has not finished a change of `tag`");
    assert_eq!(project.read("Isoform.production.yaml"), copied);
    up("").succeeds();
    copy("tag").succeeds().says("\"v2\"");

    project.up().succeeds();
    project.isoform("up --yes --config tag=hotfix").succeeds();
    copy("tag").succeeds();
    project.up().succeeds();
    assert_eq!(project.read("production.txt"), "v2");
    project.isoform("destroy --yes --stack dev").succeeds();
    copy("tag").fails().says("no deployed config");
}

#[test]
fn secrets_are_masked_and_encrypted_anew() {
    let project = environments();
    project.isoform("config set token planted --stack dev").succeeds();
    project.isoform("up --yes --stack dev --config tag=v1").succeeds();
    project.isoform("config copy token --from dev").succeeds().never_says("planted");
    project.assert_not_stored("planted");
    assert_eq!(project.isoform("config get token --show-secrets").succeeds().stdout, "planted");

    // None of the following may open the config file's key.
    let file = project.read("Isoform.production.yaml");
    let (_, secrets) = file.split_once("secrets:").unwrap();
    project.write("Isoform.production.yaml", &format!("key: v1:damaged\nsecrets:{secrets}"));
    project.isoform("config diff --from dev").succeeds().says("Secrets are not compared: token");
    let diff = project.isoform("config diff --from dev --json").succeeds().json();
    let expected = json!([
        {"key": "tag", "value": "v0", "source": "default", "deployed": "v1", "secret": false,
            "differs": true, "unfinished": false},
        {"key": "token", "value": "[secret]", "source": "file", "deployed": "[secret]",
            "secret": true, "differs": null, "unfinished": false},
    ]);
    assert_eq!(diff["settings"], expected);
    project.isoform("config copy tag --from dev").succeeds();
    let listed = project.isoform("config ls").succeeds();
    listed.has_line(&["tag", "v1", "file"]).has_line(&["token", "[secret]", "file"]);
}

#[test]
fn a_remembered_tag_is_promoted_even_if_only_a_secret_holds_it() {
    let project = Project::new();
    let tag = "config: {tag: {type: string, default: v0, remember: true}}";
    project.stack(&format!("name: shop\n{tag}\noutputs: {{url: '${{secret(config.tag)}}'}}"));
    project.isoform("stack init staging").succeeds();
    project.isoform("up --yes --config tag=v12.3").succeeds();
    project.isoform("config diff --from staging --stack dev").succeeds().has_line(&["tag", "v0"]);
    project.isoform("config copy tag --from staging --stack dev").succeeds();
    assert!(project.read("Isoform.dev.yaml").contains("tag: v12.3"));
}
