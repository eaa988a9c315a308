//! Which deployments are good ones after a run that did not succeed.

use isoform_model::record::Health;

use super::log::{announce, logged};
use super::*;

/// A successful `up` that changes nothing, of these targets if there are any. Returns its entry.
async fn idle_up(stack: &Stack, targets: &'static [&str]) -> Option<Revision> {
    let mut session = start(stack, &[]).await;
    if !targets.is_empty() {
        session.leave_out(Box::new(|at| targets.iter().all(|it| Address::new(it) != *at)));
    }
    let outcome = Outcome { succeeded: true, ..<_>::default() };
    session.finish_revision(outcome, None).await.revision?;
    stack.history().await.unwrap().pop()
}

async fn refresh_twenty_times(stack: &Stack) {
    for _ in 0..20 {
        logged(stack, LockRequest::new("refresh"), None, true).await;
    }
}

#[tokio::test]
async fn each_retry_is_logged_and_keeps_its_snapshot_however_many_runs_follow() {
    let machine = Machine::new();
    let stack = machine.local().await;
    logged(&stack, request(), Some("a"), true).await;
    drop(start(&stack, &["b"]).await);
    assert_eq!(idle_up(&stack, &[]).await.unwrap().number, 3);
    drop(start(&stack, &["c"]).await);
    refresh_twenty_times(&stack).await;
    assert!(idle_up(&stack, &[]).await.unwrap().retry);
    refresh_twenty_times(&stack).await;
    assert_eq!(names(&stack.revision(3).await.unwrap()), ["a", "b"]);
    assert_eq!(idle_up(&stack, &[]).await, None);
}

#[tokio::test(start_paused = true)]
async fn partial_runs_are_good_once_they_have_covered_all_that_failed_runs_changed() {
    let (_machine, _store, stack) = remote(LARGE_PARTS);
    logged(&stack, request(), Some("other"), true).await;
    logged(&stack, request(), Some("a"), false).await;
    logged(&stack, request(), Some("b"), false).await;
    assert_eq!(idle_up(&stack, &["other"]).await, None);
    assert!(idle_up(&stack, &["a"]).await.unwrap().leaves_failure);
    assert!(idle_up(&stack, &["b"]).await.unwrap().is_good());
}

#[tokio::test(start_paused = true)]
async fn a_partial_run_is_not_good_beside_an_unready_record_or_an_open_intent() {
    let unready = Record { health: Health::Unready, ..record("other") };
    for entry in [vec![Change::PutRecord(unready.into())], announce("new")] {
        let (_machine, _store, stack) = remote(LARGE_PARTS);
        logged(&stack, request(), Some("other"), true).await;
        run_entry(&stack, entry).await;
        assert_eq!(idle_up(&stack, &["unrelated"]).await, None);
    }
}
