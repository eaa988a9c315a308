//! Commands, files and random values.

use super::*;

fn command(options: &str) -> String {
    let properties = "create: 'echo create $V >> $HOME/log; echo id-$V', delete: 'echo delete $V >> $HOME/log', env: {V: one}";
    resource_with("it", "local:Command", properties, options)
}

fn log(project: &Project) -> String {
    project.read("../home/log").lines().collect::<Vec<_>>().join(", ")
}

#[test]
fn a_command_is_recorded_and_runs_only_if_asked() {
    let project = Project::new();
    project.declare_with("outputs: {id: '${it.stdout}'}", &[&command("")]).up().succeeds();
    project.edit("V: one", "V: two").up().succeeds();
    roll_back(&project, "--to 1").succeeds().says("is not undone").says("--rerun 'it'");
    assert_eq!(
        (project.output("id"), log(&project)),
        ("id-one".into(), "create one, create two".into())
    );
    project.edit("V: two", "V: one").assert_no_changes();

    project.destroy().succeeds();
    roll_back(&project, "--to 1").succeeds().says("`create` is not run again");
    assert_eq!(project.output("id"), "id-one");
    project.assert_no_changes();
    roll_back(&project, "--to 1 --rerun it").succeeds();
    assert_eq!(log(&project), "create one, create two, delete one, create one");
}

#[test]
fn a_replaced_command_keeps_its_work_and_a_random_value_returns() {
    let project = Project::new();
    let (id, password) =
        (resource("id", "local:RandomId", ""), resource("password", "local:Password", ""));
    let sections = "outputs: {id: '${id.result}', password: '${password.result}'}";
    project.declare_with(sections, &[&id, &password, &command("replaceOn: [id]")]).up().succeeds();
    let secret = || project.isoform("output password --show-secrets").succeeds().stdout;
    let (id, password) = (project.output("id"), secret());
    project.isoform("up --yes --replace id --replace password").succeeds();
    assert!(project.output("id") != id && secret() != password);

    let ran = log(&project);
    roll_back(&project, "--to 1")
        .succeeds()
        .says("its earlier value returns")
        .says("neither `delete` nor `create` runs")
        .never_says(password.trim());
    assert_eq!((project.output("id"), secret(), log(&project)), (id, password, ran));
    project.assert_no_changes();
}

#[test]
fn a_file_returns_but_overwrites_no_other() {
    let project = Project::new();
    project
        .declare(&[&resource("note", "local:File", "path: out/note, content: one")])
        .up()
        .succeeds();
    project.edit("content: one", "content: two").up().succeeds();
    project.write("out/note", "someone else's");
    project
        .isoform("rollback --yes")
        .fails()
        .says("is not as it was written")
        .says("--allow-data-loss");
    project.write_bytes("out/note", "two");
    project.isoform("rollback --yes").succeeds();
    assert_eq!(project.read("out/note"), "one");
    project.up().succeeds();

    roll_back(&project, "--to 1").succeeds();
    assert_eq!(project.read("../home/empty/out/note"), "one");
}

#[test]
fn a_delete_that_lacks_its_directory_stops_the_plan() {
    let project = Project::new();
    project.declare(&[&resource("id", "local:RandomId", "")]).up().succeeds();
    project.write("scripts/undo.sh", "echo undone >> $HOME/log");
    let properties = "create: 'true', delete: 'sh undo.sh', dir: scripts";
    project.add_resource(&resource("it", "local:Command", properties)).up().succeeds();

    let advice = ["`scripts`, which does not exist", "in a checkout", "`--no-delete`"];
    elsewhere(&project, "preview --rollback").run().fails().says_each(advice);
    roll_back(&project, "--to 1 --no-delete").succeeds();
    elsewhere(&project, "destroy --yes --target it").run().fails().says_each(advice);
    project.isoform("rollback --yes --to 1").succeeds();
    assert_eq!(log(&project), "undone");
}
