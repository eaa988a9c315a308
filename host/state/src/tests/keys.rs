//! Passphrases and key files.

use std::os::unix::fs::PermissionsExt;

use super::*;

#[tokio::test]
async fn a_wrong_or_missing_passphrase_is_named_and_changes_nothing() {
    let mut machine = Machine::with_passphrase("right");
    run(&machine.local().await, &["a"]).await;
    for (passphrase, phrase) in [("wrong", "wrong passphrase"), ("", "PASSPHRASE is not set")] {
        machine.set("ISOFORM_PASSPHRASE", passphrase);
        assert_says(machine.local().await.begin(&request()).await, phrase);
    }
    machine.set("ISOFORM_PASSPHRASE", "right");
    assert_eq!(names(&machine.local().await.read().await.unwrap()), ["a"]);
}

#[tokio::test]
async fn only_the_local_backend_generates_a_key() {
    let (mut machine, store) = (Machine::with_passphrase(""), Client::new());
    let key = machine.root.path().join("config/key");
    assert_says(machine.remote(&store).begin(&request()).await, "none is generated");
    assert_eq!(store.requests.load(SeqCst), 0);
    assert!(store.objects.lock().unwrap().is_empty() && !key.exists());

    run(&machine.local().await, &["a"]).await;
    assert_eq!(fs::metadata(&key).unwrap().permissions().mode() & 0o777, 0o600);
    run(&machine.remote(&store), &["a"]).await;
    machine.set("CI", "true");
    assert_says(machine.remote(&store).begin(&request()).await, "none is generated");
}

#[tokio::test]
async fn a_stray_passphrase_does_not_change_the_key_of_a_stack() {
    let mut machine = Machine::with_passphrase("");
    run(&machine.local().await, &["a"]).await;
    machine.set("ISOFORM_PASSPHRASE", "meant for another project");
    run(&machine.local().await, &["b"]).await;
    machine.set("ISOFORM_PASSPHRASE", "");
    assert_eq!(names(&machine.local().await.read().await.unwrap()), ["a", "b"]);
}

#[tokio::test]
async fn the_state_takes_the_salt_of_the_config_so_that_one_derivation_serves_both() {
    let machine = Machine::with_passphrase("right");
    run(&machine.local().await, &["a"]).await;
    let config = machine.keyring().new_config_key().unwrap();
    let stack = machine.local().await;
    stack.backend.keyring.open_config_key(config.wrapped()).unwrap();
    run(&stack, &["b"]).await;
    let salt = config.wrapped().split(':').nth(2).unwrap();
    assert!(fs::read_to_string(&machine.files("snapshot")[1]).unwrap().contains(salt));
}

#[test]
fn a_key_file_is_long_and_outside_the_project() {
    let mut machine = Machine::new();
    fs::write(machine.root.path().join("key"), "hunter2\n").unwrap();
    assert_says(machine.keyring().new_config_key(), "fewer than 32 bytes");
    let inside = machine.environment.project_dir.join("key");
    machine.set("ISOFORM_KEY_FILE", inside.to_str().unwrap());
    assert_says(machine.keyring().new_config_key(), "cannot read the key file");
    fs::write(inside, "k".repeat(32)).unwrap();
    assert_says(machine.keyring().new_config_key(), "inside the project");
}

#[test]
fn config_secrets_open_only_with_the_key_of_their_file() {
    let machine = Machine::new();
    let key = machine.keyring().new_config_key().unwrap();
    let sealed = key.seal("é\n").unwrap();
    let again = machine.keyring().open_config_key(key.wrapped()).unwrap();
    assert_eq!(again.open(&sealed).unwrap(), "é\n");
    assert_says(machine.keyring().new_config_key().unwrap().open(&sealed), "does not decrypt");
    assert_says(machine.keyring().open_config_key("nonsense"), "malformed");
    assert_says(machine.keyring().open_config_key("v3:x"), "newer version");
}

#[test]
fn a_saved_plan_is_sealed_as_a_whole() {
    let machine = Machine::new();
    let keyring = machine.keyring();
    let sealed = keyring.seal_plan(SECRET.as_bytes()).unwrap();
    assert!(!String::from_utf8_lossy(&sealed).contains(SECRET));
    assert_eq!(keyring.open_plan(&sealed).unwrap(), SECRET.as_bytes());
    assert_says(keyring.open_plan(&sealed[..sealed.len() - 5]), "is damaged");
    assert_says(keyring.open_plan(b"{}"), "not a saved plan");
    assert_says(
        Machine::with_passphrase("x").keyring().open_plan(&sealed),
        "ISOFORM_KEY_FILE is not set",
    );
}
