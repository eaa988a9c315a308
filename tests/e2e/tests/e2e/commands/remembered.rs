//! `remember: true`, and what a plan says of a `--config` that it lacks.

use super::*;

/// Asserts what a plain `up` deploys.
#[track_caller]
fn assert_deploys(project: &Project, tag: &str) {
    project.up().succeeds();
    assert_eq!(project.read("dev.txt"), tag);
}

fn revisions(project: &Project) -> usize {
    let history = project.isoform("history --json").succeeds().json();
    history["revisions"].as_array().unwrap().len()
}

#[test]
fn a_value_holds_until_another_is_given() {
    let project = release_project();
    project.isoform("config set tag v1").succeeds();
    project.isoform("up --yes --config tag=v2").succeeds();
    project.isoform("preview --expect-no-changes").succeeds().never_says("warning");
    project.isoform("refresh --yes --config tag=v9").succeeds();
    let before = revisions(&project);
    assert_deploys(&project, "v2");
    project.isoform("up --yes --config tag=v2").succeeds();
    assert_eq!(revisions(&project), before);

    // The file has this value already, so only the state can record that it was given again.
    project.isoform("config set tag v1").succeeds().says("no longer remembers `tag`");
    assert_deploys(&project, "v1");

    project.isoform("preview --config tag=v3 --out saved.plan").succeeds();
    project.isoform("up --yes --plan saved.plan").succeeds();
    assert_eq!(project.isoform("config get tag").succeeds().stdout, "v3\n");
    project.edit_file("Isoform.dev.yaml", "v1", "v4");
    project.up().succeeds().says("the remembered value of `tag` no longer holds");

    project.remove("Isoform.dev.yaml");
    project.isoform("preview --expect-no-changes").succeeds().says("stays \"v4\"");
    project.destroy().succeeds();
    assert_deploys(&project, "v4");
    project.isoform("config rm tag").succeeds();
    assert_deploys(&project, "v0");
    project.isoform("config rm tag").fails().says("not set");
}

#[test]
fn a_failure_is_not_remembered_and_a_rollback_takes_the_value_back() {
    let project = release_project();
    project.isoform("up --yes --config tag=v1").succeeds();
    project.isoform("up --yes --config tag=bad").fails();
    project.preview().succeeds().says("`--config tag` that this one lacks").says("failed");
    assert_deploys(&project, "v1");
    project.isoform("up --yes --config tag=bad --rollback-on-failure").fails();
    project.isoform("preview --expect-no-changes").succeeds().never_says("warning");

    project.isoform("up --yes --config tag=v2").succeeds();
    project.isoform("rollback --yes --target check").succeeds().says("remembered values stay");
    assert_eq!(project.isoform("config get tag").succeeds().stdout, "v2\n");
    project.isoform("rollback --yes").succeeds();
    assert_deploys(&project, "v1");
}

#[test]
fn a_run_that_waited_for_the_lock_takes_the_value_that_was_left() {
    let project = release_project();
    project.isoform("up --yes --config tag=v1").succeeds();
    let first = held_at_gate(&project);
    let second = project.command("up --yes --lock-timeout 10m").spawn();
    let second = second.until_it_says("waiting for the lock");
    project.write("open", "");
    first.wait().succeeds();
    second.wait().succeeds();
    assert_eq!(project.read("dev.txt"), "held");
    project.assert_no_changes();
}

#[test]
fn a_declaration_may_change() {
    let project = release_project();
    project.edit("default: v0, ", "").isoform("validate").succeeds();
    project.preview().exits(2).says("--config tag=VALUE");
    project.isoform("up --yes --config tag=v1 --config replicas=5").succeeds();
    let lacking = project.assert_changes().says("`--config replicas` that this one lacks");
    lacking.says("5 is deployed").never_says("--config tag");

    project.edit("default: 2}", "default: 2, remember: true}");
    project.isoform("preview --expect-no-changes").succeeds().never_says("warning");
    project.edit("default: 2,", "default: 2, env: REPLICAS,");
    let preview = project.command("preview --expect-no-changes").env("REPLICAS", "1").run();
    preview.succeeds().says("overrules the variable REPLICAS");
    project.edit("default: 2,", "default: 2, enum: [1, 2],");
    project.preview().exits(2).says("the remembered value of `replicas` must be one of");
    project.isoform("config set tag planted --secret").exits(2).says("cannot be remembered");
    project.edit("secret: true", "secret: true, remember: true");
    project.isoform("validate").exits(2).says("the secret `token` cannot be remembered");
}

#[test]
fn the_record_holds_nothing_in_the_clear_that_is_or_becomes_secret() {
    let project = Project::new();
    project.stack(
        "
        name: shop
        config: {word: {type: string}, pin: {type: string, remember: true}}
        outputs: {login: '${secret(\"user:\" + config.pin)}'}
        ",
    );
    project.isoform("up --yes --config word=planted-old --config pin=planted-pin").succeeds();
    project.assert_not_stored("planted-pin");
    project.isoform("config ls").succeeds().says("planted-old").never_says("planted-pin");

    project.set_secret("word", "planted-new");
    project.up().succeeds().never_says("planted");
    project.assert_not_stored("planted");
    let login = project.isoform("output login --show-secrets").succeeds();
    assert_eq!(login.stdout, "user:planted-pin\n");
}

/// Starts an `up` that holds the lock until the file `open` exists.
fn held_at_gate(project: &Project) -> Running {
    let gate = "create: 'touch waiting; until [ -e open ]; do sleep 0.05; done'";
    project.add_resource(&resource("gate", "local:Command", gate));
    let up = project.command("up --yes --config tag=held").spawn();
    up.until("the gate", || project.has("waiting"))
}

#[test]
fn a_run_that_is_overtaken_in_the_queue_leaves_the_later_value() {
    let project = release_project();
    let holder = held_at_gate(&project);
    let earlier = project.command("up --yes --config tag=v10 --lock-timeout 10m").spawn();
    let earlier = earlier.until_it_says("waiting for the lock").signal(Signal::STOP);
    project.write("open", "");
    holder.wait().succeeds();
    project.isoform("up --yes --config tag=v11").succeeds();
    earlier.signal(Signal::CONT).wait().fails().says("started later").says("`tag`");
    assert_eq!(project.read("dev.txt"), "v11");
}

#[test]
fn a_rollback_that_waited_does_not_undo_the_run_that_came_first() {
    let project = release_project();
    project.isoform("up --yes --config tag=v1").succeeds();
    project.isoform("up --yes --config tag=v2").succeeds();
    let holder = held_at_gate(&project);
    let rollback = project.command("rollback --yes --lock-timeout 10m").spawn();
    let rollback = rollback.until_it_says("waiting for the lock");
    project.write("open", "");
    holder.wait().succeeds();
    rollback.wait().fails().says("--to");
    assert_eq!(project.read("dev.txt"), "held");
}

#[test]
fn a_partial_run_says_that_its_value_is_remembered_for_the_rest() {
    let project = release_project();
    project.add_resource(&resource("other", "local:RandomId", "")).up().succeeds();
    let partial = project.isoform("up --yes --target other --config tag=v2").succeeds();
    partial.says("also for the resources that this run leaves out");
}
