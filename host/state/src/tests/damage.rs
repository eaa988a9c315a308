//! Stored bytes that are not what was written are recovered or refused, never misread.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;

use super::*;
use crate::error::ReadError;
use crate::format::stream::{Decoder, Encoder, snapshot_lines};
use crate::format::{Format, JOURNAL, SNAPSHOT};

struct Sample {
    keyring: Keyring,
    /// A journal.
    bytes: Vec<u8>,
    /// The states after 0, 1, ... of its entries.
    states: Vec<State>,
    /// The offset at which each entry ends.
    ends: Vec<usize>,
}

static SAMPLE: LazyLock<Sample> = LazyLock::new(|| {
    let keyring = Machine::with_passphrase("any").keyring();
    let mut encoder = Encoder::new(JOURNAL, &keyring.new_key(None).unwrap(), 0).unwrap();
    let (mut state, mut states, mut ends) = (State::default(), vec![State::default()], Vec::new());
    for entry in [put("a"), put("b"), vec![Change::DropRecord(Key("a".into()))], put("c")] {
        encoder.push(entry.clone()).unwrap();
        state.apply(entry);
        states.push(state.clone());
        ends.push(encoder.bytes.len());
    }
    Sample { keyring, bytes: encoder.bytes, states, ends }
});

fn decode(format: Format, keyring: &Keyring, bytes: &[u8]) -> Result<State, ReadError> {
    let mut state = State::default();
    let mut decoder = Decoder::new(format, keyring, &mut state);
    bytes.chunks(97).try_for_each(|chunk| decoder.feed(chunk))?;
    decoder.finish().map(|_| state)
}

#[test]
fn a_journal_cut_anywhere_gives_its_whole_entries() {
    let Sample { keyring, bytes, states, ends } = &*SAMPLE;
    for length in 0..=bytes.len() {
        let whole = ends.iter().filter(|end| **end <= length).count();
        assert_eq!(decode(JOURNAL, keyring, &bytes[..length]).unwrap(), states[whole]);
    }
    assert_eq!(decode(JOURNAL, keyring, b"isoform-journal 1").unwrap(), states[0]);
}

#[test]
fn a_flipped_bit_anywhere_in_a_journal_is_refused() {
    let Sample { keyring, bytes, .. } = &*SAMPLE;
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        // The lowest bit of the version gives an earlier one, which is read in the same way.
        changed[at] ^= if at == "isoform-journal ".len() { 4 } else { 1 << (at % 8) };
        assert!(decode(JOURNAL, keyring, &changed).is_err(), "byte {at}");
    }
}

#[test]
fn zeros_from_a_power_cut_are_torn_only_in_the_last_entry() {
    let Sample { keyring, bytes, states, ends } = &*SAMPLE;
    let with_hole = |at: usize| {
        let mut bytes = bytes.clone();
        bytes[at..at + 64].fill(0);
        decode(JOURNAL, keyring, &bytes)
    };
    assert_eq!(with_hole(ends[2]).unwrap(), states[3]);
    assert!(with_hole(ends[0]).is_err());
}

proptest! {
    #![proptest_config(seeded(256))]

    /// Replaces one stretch by junk, by nothing, or by another stretch.
    #[test]
    fn no_damage_is_misread(
        (at, length) in (any::<Index>(), prop_oneof![0..4usize, 0..900usize]),
        junk in prop::collection::vec(any::<u8>(), 0..4),
        copied in prop::option::of(any::<Index>()),
    ) {
        let Sample { keyring, bytes, states, ends } = &*SAMPLE;
        let damage = |bytes: &[u8]| {
            let stretch = |at: usize| at..(at + length).min(bytes.len());
            let hit = stretch(at.index(bytes.len()));
            let new = copied.map_or(&junk[..], |from| &bytes[stretch(from.index(bytes.len()))]);
            ([&bytes[..hit.start], new, &bytes[hit.end..]].concat(), hit)
        };
        let (changed, hit) = damage(bytes);
        if let Ok(state) = decode(JOURNAL, keyring, &changed) {
            // Entries may be missing only if the end of the journal is.
            let intact = ends.iter().filter(|end| **end <= hit.start).count();
            let least = if hit.end == bytes.len() { intact } else { ends.len() };
            prop_assert!(states[least..].contains(&state));
        }

        let whole = &states[ends.len()];
        let key = keyring.new_key(None).unwrap();
        let mut encoder = Encoder::new(SNAPSHOT, &key, whole.serial).unwrap();
        snapshot_lines(whole).try_for_each(|line| encoder.push(line)).unwrap();
        encoder.end_snapshot().unwrap();
        if let Ok(state) = decode(SNAPSHOT, keyring, &damage(&encoder.bytes).0) {
            prop_assert_eq!(&state, whole);
        }
    }
}

#[tokio::test]
async fn the_next_run_goes_on_after_a_torn_entry() {
    let machine = Machine::new();
    let stack = machine.local().await;
    drop(start(&stack, &["a", "b"]).await);
    let path = &machine.files("journal")[0];
    let bytes = fs::read(path).unwrap();
    fs::write(path, &bytes[..bytes.len() - 20]).unwrap();
    drop(start(&stack, &["c"]).await);
    run(&stack, &["d"]).await;
    assert_eq!(names(&stack.read().await.unwrap()), ["a", "c", "d"]);
}

#[tokio::test(start_paused = true)]
async fn no_object_of_the_state_can_go_missing_unnoticed() {
    let (_machine, store, stack) = remote(SMALL_PARTS);
    run(&stack, &["a"]).await;
    drop(start(&stack, &["b"]).await);
    drop(start(&stack, &["c"]).await);
    let whole = stack.read().await.unwrap();
    let mut keys: Vec<_> =
        store.keys().into_iter().filter(|key| !key.starts_with("lock")).collect();
    // Without its very last piece, a journal looks as if that had never been written.
    keys.remove(keys.iter().rposition(|key| key.starts_with("journal")).unwrap());
    for key in keys.iter().map(|key| format!("shop/dev/{key}")) {
        let bytes = store.objects.lock().unwrap().remove(&key).unwrap();
        match stack.read().await {
            Ok(state) => assert_eq!(state, whole, "{key}"),
            refused => assert_says(refused, "is damaged"),
        }
        store.objects.lock().unwrap().insert(key, bytes);
    }
}

#[tokio::test]
async fn a_newer_format_is_neither_read_nor_replaced_nor_removed() {
    for area in ["journal", "snapshot"] {
        let (machine, stack) = deployed().await;
        let path = &machine.files(area)[0];
        let newer = fs::read_to_string(path).unwrap().replacen(" 4\n", " 5\n", 1);
        fs::write(path, &newer).unwrap();

        assert_says(stack.begin(&request()).await, "newer version");
        let replaced = stack.replace(&request(), Replacing::Unreadable, State::default(), "").await;
        assert_says(replaced, "newer version");
        assert_says(stack.remove(&request(), true).await, "newer version");
        assert_eq!(fs::read_to_string(path).unwrap(), newer);
    }
}
