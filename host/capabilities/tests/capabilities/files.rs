use std::os::unix::fs::PermissionsExt;

use isoform_capabilities::{CallContext, CapabilityErrorKind, EntryKind, Mode};
use serde_json::json;

use crate::support::{World, fails, says};

pub fn world(access: &str) -> World {
    let mut world =
        World::new(json!({"files": access}), json!({"paths": {"items": {"x-path": true}}}));
    for path in ["k8s/a.yaml", "k8s/b.txt", "k8s/sub/c.yaml", ".env", "../outside"] {
        world.write(path, path);
    }
    for path in [".git/config", "Isoform.dev.yaml", ".isoform/state", "vault/key"] {
        world.write(path, "private");
    }
    world.settings.forbidden = vec![world.settings.project.join("vault")];
    world
}

pub fn naming(world: &World, paths: &[&str]) -> CallContext {
    world.context(Mode::Write, json!({"paths": paths}))
}

pub async fn read(call: &CallContext, path: &str) -> String {
    let content = call.read_file(path.into()).await;
    content.map_or_else(|error| error.message, |bytes| String::from_utf8(bytes).unwrap())
}

#[tokio::test]
async fn only_what_a_property_names_is_read() {
    let world = world("read");
    let call = &naming(&world, &["k8s/*.yaml", "../outside"]);
    assert_eq!(read(call, "./k8s/a.yaml").await, "k8s/a.yaml");
    for path in ["k8s/b.txt", "k8s/../.env", "k8s/sub/c.yaml", "no-such-file"] {
        let refusal = format!("provider `acme` may not read `{path}`: no path property");
        says(read(call, path).await, &refusal);
    }
    says(read(call, "../outside").await, "`root` in the stack file");
    let missing = call.read_file("k8s/z.yaml".into()).await.unwrap_err();
    assert_eq!(missing.kind, CapabilityErrorKind::NotFound);
}

#[tokio::test]
async fn paths_are_relative_to_the_call_and_bounded_by_the_root() {
    let mut world = world("read");
    (world.settings.root, world.call.directory) = ("..".into(), "k8s".into());
    let call = &naming(&world, &["a.yaml", "../../outside"]);
    assert_eq!(read(call, "a.yaml").await, "k8s/a.yaml");
    assert_eq!(read(call, "../../outside").await, "../outside");
}

#[tokio::test]
async fn the_projects_own_files_stay_closed_even_when_named() {
    let world = world("write");
    world.link("alias", ".git");
    let private =
        [".git/config", "Isoform.dev.yaml", ".isoform/state", "vault/key", "alias/config"];
    let call = &naming(&world, &[&private[..], &["."]].concat());
    for path in private {
        says(read(call, path).await, "may not read");
        fails(call.write_file(path.into(), Vec::new(), 0o644).await, "may not write");
        fails(call.digest(vec![path.into()]).await, "may not read");
    }
    fails(call.glob("alias/*".into()).await, "may not search `alias/`");
    let entries = call.entries(".".into()).await.unwrap();
    let names: Vec<_> = entries.iter().map(|entry| (&*entry.name, entry.kind)).collect();
    assert_eq!(
        names,
        [(".env", EntryKind::File), ("alias", EntryKind::Link), ("k8s", EntryKind::Directory)]
    );
    assert_eq!(call.glob("**/*.yaml".into()).await.unwrap(), ["k8s/a.yaml", "k8s/sub/c.yaml"]);
}

#[tokio::test]
async fn links_may_not_leave_what_is_named() {
    let world = world("write");
    world.link("k8s/near", "a.yaml");
    world.link("k8s/up", "..");
    world.link("k8s/out", "../../outside");
    world.link("current", "k8s/sub");
    let call = &naming(&world, &["k8s", "k8s/out"]);
    assert_eq!(read(call, "k8s/near").await, "k8s/a.yaml");
    for path in ["k8s/up/.env", "k8s/out", "k8s/up/new"] {
        says(read(call, path).await, "a symbolic link leads out");
        fails(call.write_file(path.into(), Vec::new(), 0o644).await, "a symbolic link leads out");
    }
    assert_eq!(read(&naming(&world, &["current"]), "current/c.yaml").await, "k8s/sub/c.yaml");
}

#[tokio::test]
async fn a_pattern_lists_its_matches_or_fails() {
    let world = world("read");
    let call = &naming(&world, &["./k8s/*.yaml", "gone/*"]);
    assert_eq!(call.glob("./k8s/*.yaml".into()).await.unwrap(), ["./k8s/a.yaml"]);
    assert_eq!(call.glob("gone/*".into()).await.unwrap(), [""; 0]);
    fails(call.glob("k8s/*".into()).await, "may not search");
    world.link("k8s/z.yaml", "../../outside");
    fails(call.glob("k8s/*.yaml".into()).await, "k8s/z.yaml");
}

#[tokio::test]
async fn writing_needs_the_grant_and_a_write_call() {
    let write =
        async |call: CallContext| call.write_file("out/new.txt".into(), "abc".into(), 0o4640).await;
    fails(write(naming(&world("read"), &["out"])).await, r#"`"files": "write"`"#);
    let world = world("write");
    fails(write(world.context(Mode::Read, json!({"paths": ["out"]}))).await, "a preview");
    write(naming(&world, &["out/new.txt"])).await.unwrap();
    let path = world.settings.project.join("out/new.txt");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o7777, 0o640);
    let call = naming(&world, &["out"]);
    let digests = call.digest(vec!["out/new.txt".into()]).await.unwrap();
    assert_eq!(digests, ["ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"]);
    call.remove_file("out/new.txt".into()).await.unwrap();
    assert_eq!(call.entries("out".into()).await.unwrap(), []);
}

#[tokio::test]
async fn a_named_pipe_is_an_error_and_not_a_hang() {
    let world = world("read");
    let made =
        std::process::Command::new("mkfifo").arg(world.settings.project.join("pipe")).status();
    assert!(made.unwrap().success());
    says(read(&naming(&world, &["pipe"]), "pipe").await, "not a regular file");
}

#[tokio::test]
async fn a_lookup_reads_outside_the_root_only_a_named_file_of_a_granted_name() {
    let mut world = world("read");
    world.description["lookups"] = world.description["resources"].clone();
    let state = "../network/a.tfstate";
    for path in [state, "../network/b.tfstate", "../network/.git/c.tfstate"] {
        world.write(path, "the content");
    }
    world.link("../link.tfstate", "outside");
    let looking = |world: &World, path: &str| world.context(Mode::Lookup, json!({"paths": [path]}));
    says(read(&looking(&world, state), state).await, "outside the project");

    world.description["grants"]["filesOutsideRoot"] = json!(["*.tfstate"]);
    says(read(&naming(&world, &[state]), state).await, "outside the project");
    for (named, path, phrase) in [
        (state, state, "the content"),
        (state, "../network/b.tfstate", "outside the project"),
        ("../network", state, "outside the project"),
        ("../network/*.tfstate", state, "outside the project"),
        ("../outside", "../outside", "outside the project"),
        ("../link.tfstate", "../link.tfstate", "a symbolic link leads out"),
        ("../network/.git/c.tfstate", "../network/.git/c.tfstate", "no grant opens"),
        ("../missing.tfstate", "../missing.tfstate", "does not exist"),
    ] {
        says(read(&looking(&world, named), path).await, phrase);
    }
}
