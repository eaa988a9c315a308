//! The log, and which revisions keep their snapshots.

use isoform_model::state::Intent;

use super::crashes::cut_off;
use super::*;
use crate::draft::Draft;

/// An entry that announces the create of `name`.
pub(super) fn announce(name: &str) -> Vec<Change> {
    let intent = Intent::Create { record: Arc::new(record(name)), seed: Value::Null };
    vec![Change::OpenIntent(Key(name.into()), intent)]
}

/// A run that creates `name`, or with none records only what it has read.
pub(super) async fn logged(
    stack: &Stack,
    request: LockRequest,
    name: Option<&str>,
    succeeded: bool,
) {
    let (session, _) = stack.begin(&request).await.unwrap();
    let entry = name.map_or_else(|| put("read"), announce);
    session.journal().append(entry).await.unwrap();
    if let Some(name) = name {
        let close = vec![Change::CloseIntent(Key(name.into()))];
        session.journal().append([put(name), close].concat()).await.unwrap();
    }
    assert_eq!(session.finish(Outcome { succeeded, ..<_>::default() }, None).await, []);
}

/// Adds this many entries to the log with one commit.
pub(super) async fn age(stack: &Stack, count: u64) {
    let transaction = stack.lock(&request()).await.unwrap();
    let (head, loaded) = stack.load(&transaction.listing).await.unwrap();
    let key = loaded.key.clone().unwrap();
    let mut draft = Draft::begin(&transaction, &head, &loaded, key).await.unwrap();
    let last = draft.own_entry(Outcome::default()).await;
    let numbered = |later| Revision { number: last.number + later, ..last.clone() };
    draft.commit.log.entries.extend((0..count - 1).map(numbered));
    draft.add(numbered(count - 1), &loaded.state).await.unwrap();
    assert_eq!(draft.commit_and_prune().await.unwrap(), None);
    transaction.release().await;
}

async fn numbers(stack: &Stack, which: impl Fn(&Revision) -> bool) -> Vec<u64> {
    stack.history().await.unwrap().iter().filter(|it| which(it)).map(|it| it.number).collect()
}

fn pages(store: &Client) -> Vec<String> {
    store.keys().into_iter().filter(|key| key.starts_with("history")).collect()
}

#[tokio::test(start_paused = true)]
async fn ten_thousand_runs_are_all_logged_and_make_no_run_dearer() {
    let (machine, store, stack) = remote(LARGE_PARTS);
    let cost = async || {
        let before = store.requests.load(SeqCst);
        stack.read().await.unwrap();
        run(&stack, &[]).await;
        store.requests.load(SeqCst) - before
    };
    run(&stack, &["a"]).await;
    let at_first = cost().await;
    age(&stack, 9_999).await;
    assert_eq!(cost().await, at_first);
    assert!(store.objects.lock().unwrap().values().all(|bytes| bytes.len() < 40_000));
    assert!(pages(&store).len() > 32, "more than one page can list");

    let before = store.requests.load(SeqCst);
    let (recent, _) = stack.log(Revisions::Last(20)).await.unwrap();
    assert_eq!((recent.revisions[0].number, recent.revisions.len()), (9_981, 20));
    assert!(store.requests.load(SeqCst) - before < 6);

    let before = store.requests.load(SeqCst);
    let (early, _) = stack.log(Revisions::Between(6, 7)).await.unwrap();
    assert_eq!(Vec::from_iter(early.revisions.iter().map(|it| it.number)), [6, 7]);
    assert!(store.requests.load(SeqCst) - before < 10);

    let (local, first) = (machine.local().await, stack.revision(1).await.unwrap());
    renew_keys(&stack).await;
    stack.replace(&request(), Replacing::Serial(1), first, "").await.unwrap();
    stack.migrate(&request(), &local).await.unwrap();
    assert_eq!(numbers(&local, |_| true).await, Vec::from_iter(1..=10_003));
    stack.remove(&request(), true).await.unwrap();
    assert_eq!(store.keys(), [""; 0]);
}

#[tokio::test]
async fn a_lost_page_or_commit_costs_only_its_own_entries() {
    let (machine, stack) = deployed().await;
    age(&stack, 600).await;
    let whole = stack.history().await.unwrap();
    let (page, bytes) =
        machine.files("history").get(1).map(|it| (it.clone(), fs::read(it))).unwrap();
    fs::remove_file(&page).unwrap();
    let (History { revisions, warnings }, _) = stack.log(Revisions::Since(1)).await.unwrap();
    assert_eq!((revisions.first(), revisions.last()), (whole.first(), whole.last()));
    assert!(warnings.len() == 1 && warnings[0].message.contains(page.to_str().unwrap()));
    let (first, _) = stack.log(Revisions::Between(1, 1)).await.unwrap();
    assert_eq!((&first.revisions[..], first.warnings.len()), (&whole[..1], 0));

    fs::write(page, bytes.unwrap()).unwrap();
    let state = stack.read().await.unwrap();
    fs::remove_file(&machine.files("journal")[0]).unwrap();
    stack.replace(&request(), Replacing::Unreadable, state, "").await.unwrap();
    let left = numbers(&stack, |_| true).await;
    assert!(left.len() > 400 && left.starts_with(&[1, 2, 3]) && left.ends_with(&[602]));
}

#[tokio::test(start_paused = true)]
async fn a_crash_while_a_page_is_written_loses_no_entry_and_leaves_no_page() {
    let many: Vec<_> = (0..12).map(|n| format!("{n}{}", "x".repeat(3_000))).collect();
    let entry: Vec<_> = many
        .iter()
        .map(|name| Record { address: Address::new(name), ..record(&name[..2]) })
        .collect();
    let entry: Vec<_> = entry.into_iter().map(Arc::new).map(Change::PutRecord).collect();
    cut_off(LARGE_PARTS, async |failing, store| {
        let mut machine = Machine::new();
        machine.set("ISOFORM_LOCK_LEASE", "3");
        let stack = machine.remote(store);
        run(&stack, &["a"]).await;
        if let Ok((session, _)) = machine.remote(failing).begin(&request()).await {
            let _ = session.journal().append(entry.clone()).await;
            session.finish(Outcome::default(), None).await;
        }
        let is_stored = stack.read().await.unwrap().records.len() > 1;
        run(&stack, &["b"]).await;
        let touched = |it: Revision| it.touched.unwrap().len();
        let touched: Vec<_> = stack.history().await.unwrap().into_iter().map(touched).collect();
        assert_eq!(touched, if is_stored { &[1, 12, 1][..] } else { &[1, 1] });
        assert_eq!(pages(store).len(), usize::from(is_stored));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn good_revisions_outlast_any_number_of_other_runs() {
    let (_machine, store, stack) = remote(LARGE_PARTS);
    run(&stack, &["read"]).await;
    for n in 2..=14 {
        logged(&stack, request(), Some(&format!("good{n}")), true).await;
    }
    let (rollback, _) = stack.begin(&LockRequest::new("rollback")).await.unwrap();
    rollback.restored().set(2).unwrap();
    rollback
        .journal()
        .append(vec![Change::SetOutputs(Value::from(serde_json::json!({"a": 1})))])
        .await
        .unwrap();
    rollback.finish(Outcome { succeeded: true, ..<_>::default() }, None).await;
    for n in 16..=40 {
        logged(&stack, request(), Some(&format!("bad{n}")), false).await;
    }
    for _ in 41..=65 {
        logged(&stack, request(), None, true).await;
    }
    for _ in 66..=90 {
        logged(&stack, LockRequest::new("refresh"), None, true).await;
    }

    assert_eq!(numbers(&stack, |_| true).await, Vec::from_iter(1..=90));
    let kept = Vec::from_iter([2].into_iter().chain(7..=15).chain([41, 65]).chain(71..=90));
    assert_eq!(numbers(&stack, Revision::has_snapshot).await, kept);
    // The snapshots, the commit, and the start and end of the last lock.
    assert_eq!(store.keys().len() - pages(&store).len(), kept.len() + 3);
    assert_eq!(stack.revision(7).await.unwrap().records.len(), 7);
    assert_says(stack.revision(5).await, "revision 5 was pruned");
    assert_says(stack.revision(5).await, "2, 7 to 15, 41, 65, 71 to 90");
    assert_says(stack.revision(91).await, "has no revision 91");

    let (session, _) = stack.begin(&request()).await.unwrap();
    let (since_oldest, _) = stack.log(Revisions::SinceOldestSnapshot).await.unwrap();
    assert_eq!(session.history().await.unwrap(), since_oldest.revisions);
    assert_eq!(since_oldest.revisions.len(), 89);
}

#[tokio::test]
async fn each_killed_run_has_its_own_entry_at_once_and_keeps_it() {
    let (mut machine, _) = deployed().await;
    for (user, name) in [("ana", "b"), ("ben", "c")] {
        machine.set("USER", user);
        let request = LockRequest { message: Some(format!("{name} with {SECRET}")), ..request() };
        let stack = machine.local().await;
        let (session, _) = stack.begin(&request).await.unwrap();
        assert!(stack.log(Revisions::Last(1)).await.unwrap().1.is_some());
        session.journal().append(announce(name)).await.unwrap();
        assert_eq!(numbers(&stack, |it| it.running).await.len(), 1);
    }
    let stack = machine.local().await;
    let facts = |history: Vec<Revision>| -> Vec<_> {
        let facts = |it: Revision| (it.number, it.by, it.message, it.unfinished, it.running);
        history.into_iter().take(3).map(facts).collect()
    };
    let at_once = stack.history().await.unwrap();
    assert!(at_once[1].by.starts_with("ana@") && at_once[1].unfinished && !at_once[2].running);
    assert_eq!(at_once[2].message.as_deref(), Some("c with [secret]"));
    let cut_off = Touched {
        address: Address::new("c"),
        action: Action::Create,
        moved_from: None,
        failed: true,
    };
    assert_eq!(at_once[2].touched, Some(vec![cut_off]));
    assert_eq!(stack.revision(2).await.unwrap().intents.len(), 1);

    machine.set("ISOFORM_KEY_FILE", "");
    assert_eq!(facts(machine.local().await.history().await.unwrap()), facts(at_once.clone()));

    // It changes nothing, but is the only sign that the state is good again.
    for made in [Some(4), None] {
        let (session, _) = stack.begin(&request()).await.unwrap();
        let outcome = Outcome { succeeded: true, ..<_>::default() };
        assert_eq!(session.finish_revision(outcome, None).await.revision, made);
    }
    let later = stack.history().await.unwrap();
    assert_eq!((&later[2].touched, later[3].changed), (&at_once[2].touched, false));
    assert_eq!(facts(later), facts(at_once));
    assert_eq!(stack.revision(2).await.unwrap().intents.len(), 1);
}
