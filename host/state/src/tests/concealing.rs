//! What has become secret stays in the clear in no snapshot and no message.

use super::crashes::cut_off;
use super::log::age;
use super::*;

const LATE: &str = "secret-only-later";

fn holding(value: Value) -> Vec<Change> {
    let mut record = record("a");
    record.object.outputs = Map::from_iter([("pin", value)]).into();
    [put("a"), vec![Change::PutRecord(record.into())]].concat()
}

/// Has [`LATE`] stored in the clear in a snapshot, and in a message on a page.
async fn expose(stack: &Stack) {
    let request = LockRequest { message: Some(format!("set {LATE}")), ..request() };
    let (session, _) = stack.begin(&request).await.unwrap();
    session.journal().append(holding(LATE.into())).await.unwrap();
    finish(session).await;
    age(stack, 200).await;
}

fn is_exposed(store: &Client) -> bool {
    store.objects.lock().unwrap().values().any(|it| String::from_utf8_lossy(it).contains(LATE))
}

#[tokio::test(start_paused = true)]
async fn whatever_takes_in_a_killed_run_conceals_its_secrets() {
    for command in ["up", "rotate-key", "migrate", "restore"] {
        let (machine, store, stack) = remote(LARGE_PARTS);
        let target = Client::new();
        expose(&stack).await;
        let killed = start(&stack, &[]).await;
        killed.journal().append(holding(Value::from(LATE).secret())).await.unwrap();
        drop(killed);
        let mut shown = stack.history().await.unwrap();
        stack.mask_messages(&mut shown).await;
        assert_eq!(shown[0].message.as_deref(), Some("set [secret]"));
        assert!(is_exposed(&store));

        match command {
            // The state that this leaves does not have the secret any more.
            "up" => run(&stack, &["a"]).await,
            "rotate-key" => renew_keys(&stack).await,
            "migrate" => {
                let (location, keyring) = (machine.location("s3://other"), machine.keyring());
                let there =
                    Backend::with_driver(target.clone(), &location, &machine.environment, keyring);
                stack.migrate(&request(), &there.unwrap().stack("shop", "dev")).await.unwrap();
            }
            _ => {
                let first = stack.revision(1).await.unwrap();
                stack.replace(&request(), Replacing::Serial(2), first, "").await.unwrap();
            }
        }
        assert!(!is_exposed(&store) && !is_exposed(&target), "{command}");
        assert_eq!(stack.history().await.unwrap()[0].message, shown[0].message);
    }
}

#[tokio::test(start_paused = true)]
async fn an_import_conceals_its_own_new_secrets() {
    let (_machine, store, stack) = remote(LARGE_PARTS);
    expose(&stack).await;
    let mut state = State::default();
    state.apply(holding(Value::from(LATE).secret()));
    stack.replace(&request(), Replacing::Serial(1), state, "").await.unwrap();
    assert!(!is_exposed(&store));
}

#[tokio::test(start_paused = true)]
async fn a_crash_while_the_log_is_written_anew_loses_no_entry_and_leaves_no_old_page() {
    cut_off(LARGE_PARTS, async |failing, store| {
        let mut machine = Machine::new();
        machine.set("ISOFORM_LOCK_LEASE", "3");
        let (stack, secret) = (machine.remote(store), holding(Value::from(LATE).secret()));
        expose(&stack).await;
        if let Ok((session, _)) = machine.remote(failing).begin(&request()).await {
            let _ = session.journal().append(secret.clone()).await;
            session.finish(Outcome::default(), None).await;
        }
        run_entry(&stack, secret).await;
        assert!(!is_exposed(store));
        assert!(stack.history().await.unwrap().iter().zip(1..).all(|(it, n)| it.number == n));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_new_secret_reads_no_page_of_a_log_without_messages() {
    let (_machine, store, stack) = remote(LARGE_PARTS);
    run(&stack, &["a"]).await;
    age(&stack, 5_000).await;
    let before = store.requests.load(SeqCst);
    run_entry(&stack, holding(Value::from(LATE).secret())).await;
    assert!(store.requests.load(SeqCst) - before < 25);
}
