//! Who may write.

use std::sync::Mutex;

use futures::future::join_all;
use proptest::prelude::*;
use tokio::time::{Instant, sleep};

use super::*;

const MINUTE: Duration = Duration::from_secs(60);

#[tokio::test]
async fn a_local_lock_names_its_holder_and_ends_with_it() {
    let mut machine = Machine::new();
    machine.set("CI_JOB_URL", "https://ci.example/jobs/7");
    let stack = machine.local().await;
    let session = start(&stack, &["a"]).await;
    assert_says(stack.begin(&request()).await, "job https://ci.example/jobs/7");
    let holder = stack.holder().await.unwrap().unwrap();
    assert_says(stack.force_unlock(&holder.id).await, "process that is alive");

    drop(session);
    assert_eq!(stack.holder().await.unwrap(), None);
    run(&stack, &["b"]).await;
    assert_eq!(names(&stack.read().await.unwrap()), ["a", "b"]);
}

#[tokio::test(start_paused = true)]
async fn a_living_holder_keeps_the_lock_and_a_waiter_gets_it_after() {
    let (machine, store) = (Machine::new(), Client::new());
    let (first, second) = (machine.remote(&store), machine.remote(&store.another()));
    let session = start(&first, &["a"]).await;
    let asked = Instant::now();
    assert_says(second.begin(&request()).await, "is locked");
    assert!(asked.elapsed() < Duration::from_secs(7));
    let patient = |minutes| LockRequest { timeout: MINUTE * minutes, ..request() };
    assert_says(second.begin(&patient(5)).await, "`up` by");
    assert!(store.keys().iter().filter(|key| key.starts_with("lock")).count() <= 3);

    let holder = async {
        sleep(MINUTE).await;
        session.journal().append(put("b")).await.unwrap();
        finish(session).await;
    };
    let request = patient(10);
    let ((), begun) = tokio::join!(holder, second.begin(&request));
    assert_eq!(names(&begun.unwrap().1), ["a", "b"]);
}

#[tokio::test(start_paused = true)]
async fn a_dead_holder_is_waited_out_within_a_minute_and_the_wait_is_told() {
    let (machine, store) = (Machine::new(), Client::new());
    drop(start(&machine.remote(&store), &["a"]).await);
    let (died, lines) = (Instant::now(), Arc::new(Mutex::new(Vec::new())));
    let heard = lines.clone();
    let on_wait = Arc::new(move |line: &str| heard.lock().unwrap().push(line.to_owned()));
    let stack = machine.remote(&store);
    let (_session, state) = stack.begin(&LockRequest { on_wait, ..request() }).await.unwrap();
    assert_eq!(names(&state), ["a"]);
    assert!((MINUTE / 2..MINUTE).contains(&died.elapsed()));
    let lines = lines.lock().unwrap();
    assert!(lines.len() >= 5 && lines[0].contains("lapses in 30 s"), "{lines:?}");
}

#[tokio::test(start_paused = true)]
async fn a_holder_that_was_unlocked_can_neither_append_nor_commit() {
    for appends in [true, false] {
        let (machine, store) = (Machine::new(), Client::new());
        let (old, new) = (machine.remote(&store), machine.remote(&store.another()));
        let session = start(&old, &["a"]).await;
        assert_says(new.force_unlock("0123").await, "id is not `0123`");
        new.force_unlock(&new.holder().await.unwrap().unwrap().id).await.unwrap();
        // Enough runs for all that they clear away to be gone.
        for _ in 0..22 {
            run_entry(&new, vec![Change::DropRecord(Key("a".into()))]).await;
        }
        if appends {
            assert_says(session.journal().append(put("late")).await, "lost its lock");
        }
        let report = session.finish(Outcome::default(), None).await;
        assert!(report[0].message.contains("lost its lock"), "{report:?}");
        assert_eq!(new.read().await.unwrap().records.len(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn an_idle_holder_learns_that_its_lock_is_gone() {
    let (machine, store, stack) = remote(SMALL_PARTS);
    let session = start(&stack, &[]).await;
    stack.force_unlock(&stack.holder().await.unwrap().unwrap().id).await.unwrap();
    assert!(session.lost().await.message.contains("lost its lock"));

    let cut_off = store.another();
    let session = start(&machine.remote(&cut_off), &[]).await;
    cut_off.behave(|_| Delivery::Lost);
    assert!(session.lost().await.message.contains("could not be renewed"));
}

#[tokio::test(start_paused = true)]
async fn a_holder_that_was_silent_for_a_lease_goes_on_only_if_nobody_took_over() {
    for taken in [true, false] {
        let (machine, store) = (Machine::new(), Client::new());
        let session = start(&machine.remote(&store), &["a"]).await;
        let (journal, thaw) = (session.journal(), Instant::now() + MINUTE * 2 / 3);
        store.behave(move |_| Delivery::Takes(thaw - Instant::now(), Duration::ZERO));
        journal.append(Vec::new()).await.unwrap();
        assert!(Instant::now() + MINUTE * 2 / 3 == thaw, "a fresh lease needs no request");

        let other = machine.remote(&store.another());
        if taken {
            run(&other, &[]).await;
        }
        tokio::time::sleep_until(thaw - MINUTE / 30).await;
        assert_eq!(journal.append(Vec::new()).await.is_err(), taken);
        assert!(Instant::now() >= thaw);
        assert_eq!(other.read().await.unwrap().serial, 1);
    }
}

/// Mostly quick, but now and then lost, unanswered, or slower than a whole lease.
fn deliveries() -> impl Strategy<Value = Vec<Delivery>> {
    let delay = |range: std::ops::Range<u64>| range.prop_map(Duration::from_millis);
    let delivery = prop_oneof![
        80 => (delay(0..300), delay(0..300)).prop_map(|(there, back)| Delivery::Takes(there, back)),
        2 => (delay(0..90_000), delay(0..90_000)).prop_map(|(there, back)| Delivery::Takes(there, back)),
        4 => Just(Delivery::Unanswered),
        4 => Just(Delivery::Lost),
    ];
    prop::collection::vec(delivery, 300)
}

/// Runs that compete for one stack, each frozen for a while at some point.
async fn compete(runs: Vec<(Vec<Delivery>, usize)>) {
    let (machine, store) = (Machine::new(), Client::new());
    // Each confirmed entry, with the serial that its writer believed it to have.
    let confirmed = Mutex::new(Vec::new());
    let contend = async |(number, (deliveries, frozen_at)): (usize, (Vec<Delivery>, usize))| {
        let (client, mut thaw) = (store.another(), None);
        client.behave(move |n| {
            if n == frozen_at {
                thaw = Some(Instant::now() + MINUTE);
            }
            match thaw.and_then(|thaw| thaw.checked_duration_since(Instant::now())) {
                Some(left) => Delivery::Takes(left, Duration::ZERO),
                None => deliveries.get(n).copied().unwrap_or(PROMPT),
            }
        });
        let request = LockRequest { timeout: MINUTE * 60, ..request() };
        // One that has lost its lock already may find objects cleared away under it.
        let Ok((session, state)) = machine.remote(&client).begin(&request).await else { return };
        for step in 1..=3 {
            let name = format!("{number}-{step}");
            if session.journal().append(put(&name)).await.is_ok() {
                confirmed.lock().unwrap().push((state.serial + step, name));
            }
        }
        session.finish(Outcome::default(), None).await;
    };
    let reader = async {
        let (stack, mut serial) = (machine.remote(&store), 0);
        store.behave(|_| Delivery::Takes(Duration::from_millis(200), Duration::ZERO));
        for _ in 0..25 {
            let floor = confirmed.lock().unwrap().iter().map(|(serial, _)| *serial).max();
            let state = stack.read().await.unwrap();
            assert!(state.serial >= serial.max(floor.unwrap_or(0)));
            serial = state.serial;
            sleep(Duration::from_secs(3)).await;
        }
    };
    tokio::join!(join_all(runs.into_iter().enumerate().map(contend)), reader);
    sleep(MINUTE * 5).await;

    let stack = machine.remote(&store.another());
    run(&stack, &["last"]).await;
    let state = stack.read().await.unwrap();
    let mut confirmed = confirmed.into_inner().unwrap();
    confirmed.sort();
    assert!(confirmed.windows(2).all(|pair| pair[0].0 != pair[1].0), "two wrote at once");
    assert!(confirmed.iter().all(|(_, name)| names(&state).contains(&name.as_str())));
    assert_eq!(state.serial, state.records.len() as u64);
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn of_eight_runs_on_a_bad_network_one_writes_at_a_time(
        runs in prop::collection::vec((deliveries().no_shrink(), 0..120usize), 8),
    ) {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_time().start_paused(true).build().unwrap().block_on(compete(runs));
    }
}
