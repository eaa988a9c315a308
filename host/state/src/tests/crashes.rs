//! Each operation, cut off at each of its requests.

use super::*;

/// Gives `scenario` a new store and a second connection to it, which fails for good: at its first
/// request, then at its second, and so on.
pub(super) async fn cut_off(part_size: usize, scenario: impl AsyncFn(&Arc<Client>, &Arc<Client>)) {
    for last in [Delivery::Lost, Delivery::Unanswered] {
        for cut in 0.. {
            let store = Client::with_part_size(part_size);
            let failing = store.another();
            failing.behave(move |n| match n.cmp(&cut) {
                std::cmp::Ordering::Less => PROMPT,
                std::cmp::Ordering::Equal => last,
                std::cmp::Ordering::Greater => Delivery::Lost,
            });
            scenario(&failing, &store).await;
            if failing.requests.load(SeqCst) <= cut {
                assert!(cut > 10);
                break;
            }
        }
    }
}

/// [`cut_off`], on a store that has `a` in a snapshot and `b` in a dead run's journal.
async fn at_every_request(scenario: impl AsyncFn(&Machine, &Arc<Client>, &Arc<Client>)) {
    cut_off(700, async |failing, store| {
        let mut machine = Machine::new();
        machine.set("ISOFORM_LOCK_LEASE", "3");
        run(&machine.remote(store), &["a"]).await;
        drop(start(&machine.remote(store), &["b"]).await);
        scenario(&machine, failing, store).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_run_loses_nothing_that_was_confirmed() {
    at_every_request(async |machine, failing, store| {
        let mut expected = vec!["a", "b"];
        if let Ok((session, _)) = machine.remote(failing).begin(&request()).await {
            for name in ["c", "d"] {
                if session.journal().append(put(name)).await.is_ok() {
                    expected.push(name);
                }
            }
            let report = session.finish(Outcome::default(), None).await;
            assert_eq!(report.iter().any(|it| it.is_error()), expected.len() < 4, "{report:?}");
        }
        let stack = machine.remote(store);
        let left = stack.read().await.unwrap();
        assert!(names(&left).starts_with(&expected));
        run(&stack, &["e"]).await;
        assert_eq!(names(&stack.read().await.unwrap()), [names(&left), vec!["e"]].concat());
        for revision in stack.history().await.unwrap() {
            stack.revision(revision.number).await.unwrap();
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_restore_happens_wholly_or_not_at_all() {
    at_every_request(async |machine, failing, store| {
        let stack = machine.remote(store);
        let (old, dying) = (stack.revision(1).await.unwrap(), machine.remote(failing));
        let restored = dying.replace(&request(), Replacing::Serial(2), old, "").await.is_ok();
        run(&stack, &["e"]).await;
        let state = stack.read().await.unwrap();
        assert!(names(&state) == ["a", "e"] || (!restored && names(&state) == ["a", "b", "e"]));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_rotation_can_be_run_again() {
    at_every_request(async |machine, failing, store| {
        let new = Machine::new();
        let path = new.root.path().join("key");
        fs::write(&path, "n".repeat(32)).unwrap();
        let keyring = machine.keyring().rotating_to(NewKey::File(path));
        let _ = rotate(&machine.remote_with(failing, keyring.clone())).await;
        rotate(&machine.remote_with(store, keyring)).await.unwrap();

        assert_eq!(names(&new.remote(store).read().await.unwrap()), ["a", "b"]);
        assert_eq!(names(&new.remote(store).revision(1).await.unwrap()), ["a"]);
        assert_says(machine.remote(store).read().await, "wrong key");
        assert!(!store.keys().iter().any(|key| key.starts_with("snapshot/000001")));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_migration_can_be_run_again() {
    at_every_request(async |machine, failing, store| {
        let (source, target) = (machine.remote(store), machine.local().await);
        let _ = machine.remote(failing).migrate(&request(), &target).await;
        if source.read().await.is_ok() {
            source.migrate(&request(), &target).await.unwrap();
        }
        assert_says(source.read().await, "was migrated to");
        assert_eq!(names(&target.read().await.unwrap()), ["a", "b"]);
        assert_eq!(names(&target.revision(1).await.unwrap()), ["a"]);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_removal_leaves_the_whole_state_or_none() {
    at_every_request(async |machine, failing, store| {
        let _ = machine.remote(failing).remove(&request(), true).await;
        let stack = machine.remote(store);
        assert!([0, 2].contains(&stack.read().await.unwrap().records.len()));
        stack.remove(&request(), true).await.unwrap();
        let is_seal = |bytes: &bytes::Bytes| bytes.ends_with(b"{\"seal\":{}}\n");
        assert!(store.objects.lock().unwrap().values().all(is_seal), "{:?}", store.keys());
        run(&stack, &["new"]).await;
        assert_eq!(names(&stack.read().await.unwrap()), ["new"]);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn after_a_failed_write_nothing_more_is_stored_and_a_copy_is_saved() {
    let (_machine, store, stack) = remote(SMALL_PARTS);
    let session = start(&stack, &["a"]).await;
    store.behave(|_| Delivery::Lost);
    assert_says(session.journal().append(put("b")).await, "cannot write to the state backend");
    store.behave(|_| PROMPT);
    assert_says(session.journal().append(put("c")).await, "connection reset");

    let report = session.finish(Outcome::default(), None).await;
    let copy = fs::read(report[0].message.rsplit(' ').next().unwrap()).unwrap();
    assert!(!String::from_utf8_lossy(&copy).contains(SECRET));
    assert_eq!(names(&stack.parse_export(&copy).unwrap()), ["a", "b", "c"]);
    assert_eq!(names(&stack.read().await.unwrap()), ["a"]);
}
