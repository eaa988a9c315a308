//! Large records, which snapshots share.

use isoform_model::record::Member;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::crashes::cut_off;
use super::*;
use crate::format::pack::SealedPack;

/// Text that is the same for the same seed, and that no compression makes less than half as long.
fn noise(seed: &str, length: usize) -> String {
    (0..length / 64).map(|n| hex::encode(Sha256::digest(format!("{seed}{n}")))).collect()
}

/// A release with `blob` in a member, in its outputs and in its private text, each time right
/// beside a `version`.
fn release(blob: &Value, version: usize) -> Vec<Change> {
    let data =
        Value::from(Map::from_iter([("a", Value::from(version.to_string())), ("b", blob.clone())]));
    let mut record = record("app");
    record.object.members.push(Member { inputs: data.clone(), ..<_>::default() });
    record.object.private = Value::from(data.to_json_text()).secret();
    record.object.outputs = data;
    [put("small"), vec![Change::PutRecord(Arc::new(record))]].concat()
}

fn stored(store: &Client) -> Vec<u8> {
    store.objects.lock().unwrap().values().flatten().copied().collect()
}

/// The text of all that is stored, and of the chunks that take no key.
fn readable(store: &Client) -> String {
    let objects = store.objects.lock().unwrap().clone();
    let packs = objects.values().filter_map(|bytes| SealedPack::decode(bytes).ok()?.open(None));
    let chunks = packs.flat_map(|pack| pack.to_vec()).flat_map(|chunk| chunk.bytes);
    String::from_utf8_lossy(&chunks.chain(stored(store)).collect::<Vec<_>>()).into_owned()
}

fn packs(store: &Client) -> Vec<String> {
    store.keys().into_iter().filter(|key| key.starts_with("pack")).collect()
}

async fn assert_has(stack: &Stack, revision: u64, entry: Vec<Change>) {
    let mut expected = State::default();
    expected.apply(entry);
    assert!(stack.revision(revision).await.unwrap().records == expected.records);
}

#[tokio::test(start_paused = true)]
async fn a_large_value_is_stored_once_however_its_record_changes() {
    let text = Value::from(noise("a", 100_000));
    for blob in [text.clone(), text.secret()] {
        let (_machine, store, stack) = remote(LARGE_PARTS);
        run_entry(&stack, release(&blob, 0)).await;
        let first = stored(&store).len();
        for version in 1..=4 {
            run_entry(&stack, release(&blob, version)).await;
        }
        let growth = stored(&store).len() - first;
        assert!(first < 200_000 && growth < 100_000, "{first} and {growth}");
        assert_eq!(readable(&store).contains(&noise("a", 64)), !blob.is_secret());
        assert_has(&stack, 3, release(&blob, 2)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_earlier_value_is_found_again_and_a_pruned_one_is_collected() {
    let (_machine, store, stack) = remote(LARGE_PARTS);
    let [old, new] = ["old", "new"].map(|seed| Value::from(noise(seed, 100_000)).secret());
    run_entry(&stack, release(&old, 0)).await;
    run_entry(&stack, release(&new, 0)).await;
    let both = packs(&store);
    run_entry(&stack, release(&old, 0)).await;
    assert_eq!(packs(&store), both);

    run_entry(&stack, vec![Change::DropRecord(Key("app".into()))]).await;
    for _ in 0..18 {
        run(&stack, &["other"]).await;
    }
    assert_eq!(packs(&store), both[..1]);
    assert_has(&stack, 3, release(&old, 0)).await;
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_needs_few_packs_however_many_runs_made_it() {
    let (_machine, _store, stack) = remote(LARGE_PARTS);
    let mut parts: Vec<_> = (0..20).map(|n| noise(&format!("{n} "), 10_000)).collect();
    for at in 0..parts.len() {
        parts[at].insert(5_000, '!');
        run_entry(&stack, vec![Change::SetOutputs(json!(parts).into())]).await;
    }
    assert!(stack.history().await.unwrap().iter().all(|it| it.snapshot.packs.len() <= 9));
    assert!(stack.read().await.unwrap().outputs == json!(parts).into());
}

#[tokio::test(start_paused = true)]
async fn concealing_and_rotating_reach_what_is_in_packs() {
    let (_machine, store, stack) = remote(LARGE_PARTS);
    let blob = Value::from(noise("a", 20_000));
    run_entry(&stack, release(&blob, 0)).await;
    run_entry(&stack, release(&blob.clone().secret(), 1)).await;
    assert_has(&stack, 1, release(&blob.clone().secret(), 0)).await;

    let before = packs(&store);
    renew_keys(&stack).await;
    assert!(packs(&store).iter().all(|pack| !before.contains(pack)));
    assert_has(&stack, 2, release(&blob.secret(), 1)).await;
}

#[tokio::test]
async fn a_snapshot_is_salvaged_with_its_packs_and_a_damaged_pack_is_not_built_on() {
    let (machine, stack) = deployed().await;
    run_entry(&stack, release(&noise("a", 50_000).into(), 0)).await;
    let (pack, snapshot) = (&machine.files("pack")[0], &machine.files("snapshot")[1]);
    assert_says(stack.parse_export(&fs::read(snapshot).unwrap()), "pack/000002-000000 is missing");
    let state =
        stack.parse_export(&[pack, snapshot].map(|it| fs::read(it).unwrap()).concat()).unwrap();
    assert!(state == stack.read().await.unwrap());

    fs::write(pack, fs::read_to_string(pack).unwrap().replace('A', "B")).unwrap();
    assert_says(stack.read().await, pack.to_str().unwrap());
    stack.replace(&request(), Replacing::Unreadable, state.clone(), "").await.unwrap();
    assert!(stack.read().await.unwrap().records == state.records);
}

#[tokio::test]
async fn a_pack_that_is_cut_short_costs_only_the_records_in_it() {
    let (machine, stack) = deployed().await;
    for seed in ["old", "new"] {
        run_entry(&stack, release(&noise(seed, 50_000).into(), 0)).await;
    }
    let read = |area, at: usize| fs::read(&machine.files(area)[at]).unwrap();
    let (old, new, snapshot) = (read("pack", 0), read("pack", 1), read("snapshot", 2));
    for cut in [5, 15, 500] {
        for packs in [[&old[..cut], &new[..]], [&new[..], &old[..cut]]] {
            let state = stack.parse_export(&[packs[0], packs[1], &snapshot].concat()).unwrap();
            assert!(state == stack.read().await.unwrap());
        }
    }
    let file = [&old, &new[..500], &snapshot].concat();
    assert_says(stack.parse_export(&file), "--force");
    let (state, skipped) = stack.salvage_export(&file).unwrap();
    assert_eq!(names(&state), ["a", "small"]);
    assert_eq!(skipped, ["`app`: pack/000003-000000 is missing, or is another's"]);
}

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_request_loses_no_pack_and_leaves_none_unused() {
    let [old, new] = ["old", "new"].map(|seed| Value::from(noise(seed, 6_000)));
    cut_off(LARGE_PARTS, async |failing, store| {
        let mut machine = Machine::new();
        machine.set("ISOFORM_LOCK_LEASE", "3");
        let stack = machine.remote(store);
        run_entry(&stack, release(&old, 0)).await;
        if let Ok((session, _)) = machine.remote(failing).begin(&request()).await {
            let _ = session.journal().append(release(&new, 0)).await;
            session.finish(Outcome::default(), None).await;
        }
        run(&stack, &["small"]).await;
        let history = stack.history().await.unwrap();
        assert_has(&stack, 1, release(&old, 0)).await;
        assert_has(&stack, 2, release(if history.len() == 3 { &new } else { &old }, 0)).await;
        assert_eq!(packs(store).len(), history.len() - 1);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn without_the_key_a_large_record_lacks_only_its_secrets() {
    let ((mut machine, store, stack), text) =
        (remote(LARGE_PARTS), Value::from(noise("a", 100_000)));
    run_entry(&stack, release(&text.clone().secret(), 0)).await;
    // The same text, in the clear, must not be looked for among the secret chunks.
    run_entry(&stack, release(&text, 1)).await;
    machine.set("ISOFORM_KEY_FILE", "");
    let reader = machine.remote(&store).redacting(Redact::WithoutKey);
    for (revision, expected) in [(1, Value::redacted()), (2, text)] {
        let state = reader.revision(revision).await.unwrap();
        let app = &state.records.values().find(|it| it.address.as_str() == "app").unwrap().object;
        assert!(app.outputs.field("b") == Some(&expected) && app.private.is_redacted());
    }
}

#[tokio::test(start_paused = true)]
async fn a_pack_that_has_a_new_secret_in_the_clear_is_not_shared() {
    let (_machine, store, stack) = remote(LARGE_PARTS);
    let outputs = |password: Value| {
        let fields = [("large", noise("a", 50_000).into()), ("password", password)];
        vec![Change::SetOutputs(Map::from_iter(fields).into())]
    };
    run_entry(&stack, outputs("an earlier one".into())).await;
    run_entry(&stack, outputs("soon a secret".into())).await;
    assert!(readable(&store).contains("soon a secret"));
    run_entry(&stack, outputs(Value::from("soon a secret").secret())).await;
    assert!(
        !readable(&store).contains("soon a secret") && !readable(&store).contains("earlier one")
    );
    assert!(stack.revision(1).await.unwrap().outputs.field("password").unwrap().is_secret());
}
