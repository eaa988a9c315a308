//! Saved plans and the other flags of pipelines, against a real cluster.

use super::*;

fn apply(site: &Site) -> Output {
    site.isoform("up --yes --plan saved.plan")
}

fn save(site: &Site) {
    site.isoform("preview --out saved.plan").succeeds();
}

#[test]
fn a_plan_saved_on_one_runner_is_applied_on_another_with_its_generated_names() {
    let Some(site) = Site::with_s3(Backend::S3) else { return };
    let stack = "name: shop\nresources:\n  settings: {type: 'kubernetes:v1/ConfigMap'}";
    site.project.stack(stack);
    let preview = site.isoform("preview --full --out saved.plan").succeeds();

    let mut runner = site.ns.project();
    runner.envs(site.s3().env()).env("ISOFORM_BACKEND", site.address(Backend::S3)).stack(stack);
    runner.write_bytes("saved.plan", site.project.read("saved.plan"));
    let up = |passphrase| {
        let command = runner.command("up --yes --plan saved.plan");
        command.env("ISOFORM_PASSPHRASE", passphrase).run()
    };
    up("wrong").fails().says("wrong passphrase");
    let elsewhere = runner.command("up --yes --plan saved.plan").without_env("ISOFORM_BACKEND");
    elsewhere.env("ISOFORM_PASSPHRASE", PASSPHRASE).run().fails().says("is for the state in s3://");
    up(PASSPHRASE).succeeds();
    preview.says(&site.ns.names("configmaps")[0]);
}

#[test]
fn a_plan_is_stale_once_the_state_has_changed_even_if_it_was_changed_back() {
    let site = Site::deployed(&[("first", "")]);
    site.declare(&[("first", ""), ("second", "")]);
    save(&site);
    site.isoform("state rm first").succeeds();
    site.isoform("history --restore 1").succeeds();
    site.ns.assert_no_writes(|| apply(&site).fails().says("stale"));
}

#[test]
fn a_plan_never_does_more_than_was_saved() {
    let site = Site::deployed(&[("first", ""), ("second", "")]);
    site.declare(&[("first", ""), ("second", ""), ("third", "")]);
    save(&site);
    let refused = || site.ns.assert_no_writes(|| apply(&site).fails().says("stale"));
    site.declare(&[("first", ""), ("third", "")]);
    refused();
    site.declare(&[("first", ""), ("second", ""), ("third", ""), ("fourth", "")]);
    refused();
    site.declare(&[("first", ""), ("second", ""), ("third", "")])
        .edit("name: third}, data: {mode: live", "name: third}, data: {mode: other");
    refused();
    site.project.edit("other", "live");
    apply(&site).succeeds();
}

#[test]
fn a_failure_stops_the_rest_unless_the_run_is_to_continue() {
    let site = Site::new(Backend::Local);
    let never = "wait: \"${self.data.mode == 'never'}\", timeout: 1s";
    site.declare(&[("broken", never), ("dependent", "dependsOn: [broken]"), ("other", "")]);
    site.isoform("up --yes --parallel 1").fails();
    assert_eq!(site.ns.names("configmaps"), ["broken"]);
    site.isoform("up --yes --parallel 1 --continue-on-error").fails();
    assert_eq!(site.statuses(), ["broken unready", "other ready"]);
}

#[test]
fn the_overall_timeout_unlocks() {
    let Some(site) = Site::with_s3(Backend::S3) else { return };
    site.declare(&[("never", "wait: \"${self.data.mode == 'never'}\"")]);
    site.isoform("up --yes --timeout 3s").fails().says("timed out after 3.0s");
    site.isoform("state unlock").succeeds().says("is not locked");
}

#[test]
fn a_plan_keeps_its_settings_and_never_does_less_in_silence() {
    let site = Site::new(Backend::Local);
    site.declare(&[("first", ""), ("second", "")]);
    let project = site.project.edit("live", "'${config.mode}'");
    project.edit("resources:", "config: {mode: {type: string, default: live}}\nresources:");
    project.up().succeeds();
    project.isoform("preview --config=mode=test --out=saved.plan").succeeds();
    let reverted = project.isoform("up --yes --plan=saved.plan --config=mode=live");
    reverted.fails().says("its change is no longer asked for");
    apply(&site).succeeds();
    assert_eq!(site.ns.data("first")["mode"], "test");

    project.isoform("preview --out=Isoform.yaml").exits(2).says("exists and is no plan");
    project.isoform("validate").succeeds();
}

/// Nothing of `copy` is known until `host` has run.
const BEHIND_UNKNOWNS: &str = r#"
name: shop
config: {db: {type: string, env: DB}}
resources:
  host: {type: local:Command, properties: {create: echo a}}
  copy:
    type: local:File
    forEach: "${[host.stdout]}"
    properties: {path: "${each.key}.txt", content: "${config.db}"}
"#;

#[test]
fn what_a_saved_plan_left_unknown_cannot_be_changed() {
    let mut project = isoform_e2e::Project::new();
    project.env("DB", "staging");
    project.stack(BEHIND_UNKNOWNS).isoform("preview --out plan").succeeds();
    project.env("DB", "production");
    project.isoform("up --yes --plan plan").fails().says("`config.db` has changed");
    project.env("DB", "staging");
    project.edit("${config.db}", "other").isoform("up --yes --plan plan").fails().says("stale");
    project.stack(BEHIND_UNKNOWNS).edit("{create: echo a}}", "{create: 'echo a'}} # The same.");
    project.isoform("up --yes --plan plan").succeeds();
    assert_eq!(project.read("a.txt"), "staging");

    let changed = project.edit("echo a", "echo b").up().succeeds();
    changed.says("copy[a]: it turned out to be no longer declared");
    project.up().succeeds();
    assert!(!project.dir().join("a.txt").exists());
}

/// `early` is evaluated with a part unknown, and `late` not at all until `host` has run.
const READ_BEHIND_UNKNOWNS: &str = r#"
name: shop
config:
  password: {type: string, secret: true, env: PASSWORD}
  token: {type: string, secret: true, env: TOKEN}
  banner: {type: string, default: banner.txt}
variables:
  tag: "${'TAG' in env ? env.TAG : ''}"
  access: ${env['J' + 'OB'] + config.token + file(env.TOKEN_FILE)}
providers:
  cloudflare: {config: {token: "${vars.access}"}}
resources:
  host: {type: local:Command, properties: {create: echo a}}
  early:
    type: local:File
    properties:
      path: early.txt
      content: "${host.stdout} ${['ZONE'].map(n, env[n] + file(n + '.txt'))[0]}"
  late:
    type: ./parts/late.yaml
    forEach: "${[host.stdout]}"
    properties: {text: "${vars.tag} ${config.password} ${file(config.banner)} ${file(env.KEY)}"}
"#;

const LATE: &str = r#"
inputs: {text: {type: string}}
resources:
  copy:
    type: local:File
    properties: {path: late.txt, content: "${inputs.text} ${file('motd.txt')}${env.?NEW.orValue('')}"}
"#;

#[test]
fn a_saved_plan_holds_what_its_unknowns_are_computed_from_but_for_credentials() {
    let mut project = isoform_e2e::Project::new();
    project.envs(["TAG", "ZONE", "PASSWORD", "TOKEN", "JOB"].map(|name| (name, "planned".into())));
    project.env("TOKEN_FILE", "token.txt").env("KEY", "hidden.txt");
    project.stack(READ_BEHIND_UNKNOWNS).write("parts/late.yaml", LATE);
    for file in ["ZONE.txt", "parts/motd.txt", "banner.txt", "hidden.txt", "token.txt"] {
        project.write(file, "planned");
    }
    project.isoform("preview --out plan").succeeds();

    let apply = || project.command("up --yes --plan plan");
    let variables = ["TAG", "ZONE", "NEW"].map(|name| (name, format!("env.{name}")));
    for (variable, name) in variables.into_iter().chain([("PASSWORD", "config.password".into())]) {
        apply().env(variable, "other").run().fails().says(&format!("`{name}` has changed"));
    }
    for file in ["ZONE.txt", "parts/motd.txt", "banner.txt"] {
        project.write(file, "other");
        apply().run().fails().says(&format!("`{file}` has changed"));
        project.write(file, "planned");
    }
    project.write("hidden.txt", "other");
    apply().run().fails().says("what a secret names has changed").never_says("hidden.txt");
    project.write("hidden.txt", "planned");
    assert!(!project.has("early.txt"));

    project.write("token.txt", "other");
    apply().env("TOKEN", "other").env("JOB", "other").env("UNUSED", "other").run().succeeds();
    assert_eq!(Vec::from_iter(project.read("parts/late.txt").split_whitespace()), ["planned"; 5]);
}

#[test]
fn a_saved_plan_notices_a_variable_that_changes_none_of_its_known_values() {
    let host = "host: {type: local:Command, properties: {create: echo a}}";
    let when = "when: \"${env.ON == 'y' && host.stdout == 'a'}\"";
    let maybe = format!("maybe: {{type: local:RandomId, {when}}}");
    let output = |value| format!("outputs: {{it: '${{{value}}}'}}");
    for (sections, resources) in [
        (String::new(), &[host, &maybe][..]),
        (output("host.stdout + env.ON"), &[host]),
        (output("env.ON"), &[host]),
    ] {
        let mut project = isoform_e2e::Project::new();
        project.env("ON", "y").declare_with(&sections, resources);
        project.isoform("preview --out plan").succeeds();
        project.env("ON", "n").isoform("up --yes --plan plan").fails().says("`env.ON` has changed");
        project.env("ON", "y").isoform("up --yes --plan plan").succeeds();
    }
}

#[test]
fn a_saved_plan_notices_an_option_that_has_changed() {
    let mut project = isoform_e2e::Project::new();
    project.env("KEEP", "true").declare_with(
        "config: {keep: {type: boolean, env: KEEP}}",
        &["id: {type: local:RandomId, options: {protect: '${config.keep}'}}"],
    );
    project.up().succeeds();
    project.isoform("preview --out plan").succeeds();
    project.env("KEEP", "false");
    project.isoform("up --yes --plan plan").fails().says("`config.keep` has changed");
    project.env("KEEP", "true").edit("'${config.keep}'", "false");
    project.isoform("up --yes --plan plan").fails().says("`Isoform.yaml` declares has changed");
}
