//! `local:File`, random values, and the example that uses them.

use std::os::unix::fs::PermissionsExt;

use super::*;

fn mode(project: &Project, path: &str) -> u32 {
    fs::metadata(project.dir().join(path)).unwrap().permissions().mode() & 0o777
}

#[test]
fn the_hello_example_needs_no_account_and_keeps_its_random_values() {
    let project = Project::new();
    project.copy_from("examples/hello").isoform("validate").succeeds();
    let up = project.up().succeeds();
    let login = || {
        let text = project.read("out/login.txt");
        let (visitor, password) = text.trim().split_once(':').unwrap();
        (visitor.to_owned(), password.to_owned())
    };
    let (visitor, password) = login();
    assert_eq!((visitor.len(), password.len()), ("visitor-".len() + 6, 32));
    up.never_says(&password);
    assert_eq!(project.files_with(&password), [project.dir().join("out/login.txt")]);
    let modes = ["out/greeting.txt", "out/login.txt"].map(|path| mode(&project, path));
    assert_eq!(modes, [0o644, 0o600]);
    let message = format!("HELLO, WORLD! YOU ARE {}.", visitor.to_uppercase());
    assert_eq!(project.output("message"), message);
    project.assert_no_changes();

    project.isoform("config set name Ada").succeeds();
    project.up().succeeds();
    assert!(project.output("message").starts_with("HELLO, ADA!"));
    assert!(login().0 != visitor && login().1 == password);
    project.destroy().succeeds();
    assert_eq!(fs::read_dir(project.dir().join("out")).unwrap().count(), 0);
}

#[test]
fn a_file_is_repaired_moved_and_renamed_but_never_taken_over_unasked() {
    let project = Project::new();
    let file = "it: {type: 'local:File', properties: {path: a.sh, content: ours, mode: '0755'}}";
    project.declare(&[file]);
    project.write_bytes("a.sh", "theirs");
    project.up().fails().says("exists already");
    assert_eq!(project.read("a.sh"), "theirs");
    project.edit("}}", "}, options: {import: a.sh}}").up().succeeds();
    assert_eq!((project.read("a.sh"), mode(&project, "a.sh")), ("ours".into(), 0o755));

    project.write_bytes("a.sh", "edited");
    project.edit(", options: {import: a.sh}", "").up().succeeds().says("`content` was changed");
    project.edit("it:", "renamed:").edit("path: a.sh", "path: ./a.sh").up().succeeds();
    assert_eq!(project.read("a.sh"), "ours");
    project.edit("./a.sh", "bin/b.sh").up().succeeds();
    assert!(!project.has("a.sh"));
    project.remove("bin/b.sh");
    project.up().succeeds();
    assert_eq!(project.read("bin/b.sh"), "ours");
}

#[test]
fn a_file_that_was_edited_by_hand_is_deleted_only_by_name() {
    let project = Project::new();
    let file = |name| resource(name, "local:File", &format!("path: {name}, content: ours"));
    project.declare(&[&["edited", "moved", "restored", "untouched"].map(file).concat()]);
    project.up().succeeds();
    for name in ["edited", "moved", "restored"] {
        project.write_bytes(name, "theirs");
    }
    // A refresh records the edits, and must not make them ours.
    project.refresh().succeeds();
    project.write_bytes("restored", "ours");

    project.declare(&[&file("moved").replace("path: moved", "path: elsewhere")]);
    let refused = project.up().says("--allow-data-loss").never_says("`restored` was edited");
    refused.says("`edited` was edited").says("`moved` was edited").does_not_succeed();
    assert_eq!(["edited", "moved"].map(|name| project.read(name)), ["theirs"; 2]);

    project.isoform("up --yes --allow-data-loss=edited --allow-data-loss=moved").succeeds();
    assert!(project.files_with("theirs").iter().all(|it| it.parent() != Some(&project.dir())));
    assert!(!project.has("restored") && !project.has("untouched"));
}

#[test]
fn edits_that_ignore_changes_keeps_are_still_deleted_only_by_name() {
    let project = Project::new();
    let file = "notes: {type: 'local:File', properties: {path: notes, content: ours}, \
                options: {ignoreChanges: [content]}}";
    project.declare(&[file]).up().succeeds();
    project.write_bytes("notes", "theirs");
    project.assert_no_changes();
    project.edit("content: ours", "content: ours, mode: '0600'").up().succeeds();
    project.edit("notes: {type", "#").up().fails().says("`notes` was edited by hand");
    assert_eq!(project.read("notes"), "theirs");
}
