//! States in earlier formats. Release 0.1.0 has left a snapshot, and the journal of a killed run.

use super::crashes::cut_off;
use super::*;

const PASSPHRASE: &str = "only for the compatibility fixtures";
const OBJECTS: [&str; 3] =
    ["journal/000001-000001", "journal/000002-000000", "snapshot/000001-000001-0000"];

fn fixture(path: &str) -> Vec<u8> {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/compatibility/0.1.0");
    fs::read(format!("{root}/{path}")).unwrap()
}

/// Stores the release's objects in `stack`, and returns the state that the release exported.
async fn install(stack: &Stack) -> State {
    for key in OBJECTS {
        let bytes = fixture(&format!("state/compatibility/dev/{key}"));
        stack.store.create(key, bytes.into()).await.unwrap();
    }
    stack.parse_export(&fixture("export.json")).unwrap()
}

/// The first line of each journal, commit and snapshot of the local stack, less `isoform-`.
fn titles(machine: &Machine) -> Vec<String> {
    let files = ["journal", "snapshot"].into_iter().flat_map(|area| machine.files(area));
    let title = |text: String| text.lines().next().unwrap().replace("isoform-", "");
    files.map(|path| title(fs::read_to_string(path).unwrap())).collect()
}

#[tokio::test]
async fn format_1_opens_whole_and_only_a_write_makes_it_format_4() {
    let machine = Machine::with_passphrase(PASSPHRASE);
    let stack = machine.local().await;
    let mut expected = install(&stack).await;
    let (first, mut exported) = (stack.revision(1).await.unwrap(), Vec::new());
    assert_eq!((first.serial, expected.serial, expected.intents.len()), (11, 14, 1));
    assert_eq!(stack.read().await.unwrap(), expected);
    assert_eq!(stack.history().await.unwrap()[0].summary, "3 created");
    stack.export(false, &mut exported).await.unwrap();
    assert!(exported.starts_with(b"{\n  \"isoformState\": 4,\n  \"key\": \"v1:"));
    assert_eq!(titles(&machine), ["closing 1", "journal 1", "snapshot 1"]);

    drop(start(&stack, &["new"]).await);
    expected.apply(put("new"));
    assert_eq!(titles(&machine), ["closing 1", "journal 1", "journal 4", "snapshot 1"]);
    assert_eq!(stack.read().await.unwrap(), expected);

    run(&stack, &[]).await;
    assert_eq!(titles(&machine), ["closing 4", "snapshot 1", "snapshot 4", "snapshot 4"]);
    assert_eq!(stack.read().await.unwrap(), expected);
    assert!(stack.revision(1).await.unwrap().records.keys().eq(first.records.keys()));
    let mut history = stack.history().await.unwrap();
    stack.infer_touched(&mut history).await.unwrap();
    let facts =
        |it: &Revision| (it.operation.clone(), it.unfinished, it.touched.as_ref().unwrap().len());
    let expected = [("up".into(), false, 3), ("unknown".into(), true, 2), ("up".into(), true, 1)];
    assert_eq!(Vec::from_iter(history.iter().map(facts)), expected);
}

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_point_of_the_first_write_loses_nothing() {
    let mut machine = Machine::with_passphrase(PASSPHRASE);
    machine.set("ISOFORM_LOCK_LEASE", "3");
    let keyring = machine.keyring();
    cut_off(700, async |failing, store| {
        let stack = machine.remote_with(store, keyring.clone());
        let before = install(&stack).await;
        let (mut after, mut confirmed) = (before.clone(), false);
        after.apply(put("new"));
        let dying = machine.remote_with(failing, keyring.clone());
        if let Ok((session, _)) = dying.begin(&request()).await {
            confirmed = session.journal().append(put("new")).await.is_ok();
            session.finish(Outcome::default(), None).await;
        }
        let left = stack.read().await.unwrap();
        assert!(left == after || (left == before && !confirmed));
        run(&stack, &[]).await;
        assert_eq!(stack.read().await.unwrap(), left);
        assert_eq!(stack.revision(1).await.unwrap().serial, 11);
    })
    .await;
}

#[tokio::test]
async fn a_pack_of_format_3_opens_and_takes_the_key_until_the_next_write() {
    let mut machine = Machine::with_passphrase(PASSPHRASE);
    let stack = machine.local().await;
    for key in ["journal/000001-000001", "pack/000001-000000", "snapshot/000001-000001-0000"] {
        let root = concat!(env!("CARGO_MANIFEST_DIR"), "/src/tests/format-3");
        let bytes = fs::read(format!("{root}/{key}")).unwrap();
        stack.store.create(key, bytes.into()).await.unwrap();
    }
    let keepers = |state: State| {
        let record = state.records.values().find(|it| it.address.as_str() == "filler").cloned();
        record.unwrap().object.inputs.field("keepers").unwrap().clone()
    };
    let with = |secret| Value::from(vec![Value::from("x".repeat(20_000)), secret]);
    assert_eq!(keepers(stack.read().await.unwrap()), with(Value::from(SECRET).secret()));

    machine.set("ISOFORM_PASSPHRASE", "");
    let without_key = machine.local().await.redacting(Redact::WithoutKey);
    assert_says(without_key.read().await, "encrypted as a whole");
    run(&stack, &["new"]).await;
    assert_eq!(keepers(without_key.read().await.unwrap()), with(Value::redacted()));
    assert_eq!(keepers(stack.revision(1).await.unwrap()), with(Value::from(SECRET).secret()));
    assert_says(without_key.begin(&request()).await, "cannot be changed");
}
