//! Replacing and migrating a state.

use super::*;

#[tokio::test]
async fn a_replacement_is_checked_and_keeps_what_it_replaces() {
    let (_machine, stack) = deployed().await;
    drop(start(&stack, &["b"]).await);
    let first = stack.revision(1).await.unwrap();
    let replace = async |serial, state: &State| {
        stack.replace(&request(), Replacing::Serial(serial), state.clone(), "restored").await
    };
    assert_says(replace(1, &first).await, "has changed since");
    assert_says(replace(2, &State { providers: [].into(), ..first.clone() }).await, "is invalid");

    replace(2, &first).await.unwrap();
    assert_eq!(stack.read().await.unwrap(), State { serial: 3, ..first });
    assert_eq!(names(&stack.revision(2).await.unwrap()), ["a", "b"]);
}

#[tokio::test]
async fn a_damaged_snapshot_gives_way_to_an_earlier_one() {
    let (machine, stack) = deployed().await;
    run(&stack, &["b"]).await;
    let path = &machine.files("snapshot")[1];
    fs::write(path, fs::read_to_string(path).unwrap().replace("\"b\"", "\"x\"")).unwrap();
    assert_says(stack.begin(&request()).await, path.to_str().unwrap());

    let first = stack.revision(1).await.unwrap();
    stack.replace(&request(), Replacing::Unreadable, first, "").await.unwrap();
    let state = stack.read().await.unwrap();
    assert_eq!((names(&state), state.serial), (vec!["a"], 3));
    assert!(path.exists());
}

#[tokio::test]
async fn without_its_commit_a_snapshot_can_still_be_imported() {
    let (machine, stack) = deployed().await;
    fs::remove_file(&machine.files("journal")[0]).unwrap();
    assert_says(stack.read().await, "its commit is missing");

    let path = &machine.files("snapshot")[0];
    let found = stack.parse_export(&fs::read(path).unwrap()).unwrap();
    stack.replace(&request(), Replacing::Unreadable, found, "").await.unwrap();
    run(&stack, &["b"]).await;
    assert_eq!(names(&stack.read().await.unwrap()), ["a", "b"]);
    assert!(path.exists(), "what could not be read is kept");
}

#[tokio::test]
async fn a_migration_overwrites_no_other_state_and_can_be_undone() {
    let (machine, store) = (Machine::new(), Client::new());
    let (local, remote) = (machine.local().await, machine.remote(&store));
    run(&local, &["a"]).await;
    run(&remote, &["other"]).await;
    assert_says(local.migrate(&request(), &remote).await, "already has another state");
    assert_says(local.migrate(&request(), &local).await, "already");

    remote.remove(&request(), true).await.unwrap();
    local.migrate(&request(), &remote).await.unwrap();
    assert_says(local.begin(&request()).await, "was migrated to s3://memory");
    run(&remote, &["b"]).await;
    remote.migrate(&request(), &local).await.unwrap();
    assert_eq!(names(&local.read().await.unwrap()), ["a", "b"]);
    assert_eq!(local.history().await.unwrap().len(), 4);
}
