//! Runs that go well, and what they cost.

use futures::future::join_all;
use isoform_model::host::{Connection, ConnectionSource};
use isoform_model::record::{Declared, Member};
use isoform_model::state::{ClusterRecord, Intent};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use super::*;

/// A record whose secret is only in what was declared, since the live object has lost it.
fn drifted(name: &str) -> Arc<Record> {
    let mut record = record(name);
    let inputs = std::mem::take(&mut record.object.inputs);
    record.declared = Some(Box::new(Declared { inputs, members: Vec::new() }));
    Arc::new(record)
}

/// One of everything, with a secret in each place that can hold one.
fn everything() -> Vec<Change> {
    let secret = || Value::from(SECRET).secret();
    let source =
        ConnectionSource::Text { kubeconfig: secret(), computed: true, allow_exec: vec![] };
    let cluster = ClusterRecord {
        identity: <_>::default(),
        label: "main".into(),
        names: <_>::default(),
        declared: None,
        pinned: Connection { source, context: None, id: None },
        origin: None,
    };
    let intent = Intent::Create { record: Arc::new(record("new")), seed: secret() };
    let outputs = Value::from(serde_json::json!({"text": "a\nb\u{0}", "list": [1.5, SECRET]}));
    let mut changes = put("old");
    changes.push(Change::PutRecord(drifted("drifted")));
    changes.push(Change::PutCluster("main".into(), Box::new(cluster)));
    changes.push(Change::OpenIntent(Key("new".into()), intent));
    changes.push(Change::SetOutputs(outputs.secret()));
    changes
}

#[tokio::test(start_paused = true)]
async fn journal_snapshot_and_export_give_the_state_back_and_hold_no_secret() {
    let (_machine, store, stack) = remote(LARGE_PARTS);
    let mut expected = State::default();
    expected.apply(everything());
    let check = async || {
        assert_eq!(stack.read().await.unwrap(), expected);
        let mut stored = Vec::new();
        stack.export(false, &mut stored).await.unwrap();
        assert_eq!(stack.parse_export(&stored).unwrap(), expected);
        stored.extend(store.objects.lock().unwrap().values().flatten());
        assert!(!String::from_utf8_lossy(&stored).contains(SECRET));
    };

    let session = start(&stack, &[]).await;
    session.journal().append(everything()).await.unwrap();
    check().await;
    finish(session).await;
    check().await;

    let mut revealed = Vec::new();
    stack.export(true, &mut revealed).await.unwrap();
    assert!(String::from_utf8_lossy(&revealed).contains(SECRET));
    assert_eq!(stack.parse_export(&revealed).unwrap(), expected);
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_is_only_declared_is_concealed_in_earlier_revisions() {
    let (_machine, store, stack) = remote(LARGE_PARTS);
    let mut plain = record("a");
    plain.object.inputs = plain.object.inputs.revealed();
    for (record, in_the_clear) in [(Arc::new(plain), true), (drifted("a"), false)] {
        run_entry(&stack, vec![Change::PutRecord(record)]).await;
        let stored = Vec::from_iter(store.objects.lock().unwrap().values().flatten().copied());
        assert_eq!(String::from_utf8_lossy(&stored).contains(SECRET), in_the_clear);
    }
}

#[tokio::test]
async fn reading_writes_nothing_and_a_run_without_changes_leaves_the_state_alone() {
    let machine = Machine::new();
    let stack = machine.local().await;
    assert_eq!(stack.read().await.unwrap(), State::default());
    assert!(!stack.exists().await.unwrap());
    assert!(!machine.environment.work_dir().exists());

    run(&stack, &["a"]).await;
    let before = (machine.files("journal"), machine.files("snapshot"));
    run(&stack, &[]).await;
    assert_eq!((machine.files("journal"), machine.files("snapshot")), before);
    assert_eq!(stack.history().await.unwrap().len(), 1);
    let ignore = fs::read_to_string(machine.environment.work_dir().join(".gitignore"));
    assert_eq!(ignore.unwrap(), "*\n");
}

#[tokio::test]
async fn stacks_and_projects_have_any_name() {
    let machine = Machine::new();
    let backend = machine.backend("local").await.unwrap();
    let stacks = ["../up", "Dev", "dev", "feature/login"];
    for name in stacks {
        assert!(backend.stack("My Shop", name).create().await.unwrap());
        run(&backend.stack("My Shop", name), &[name]).await;
    }
    assert!(!backend.stack("My Shop", "dev").create().await.unwrap());
    assert_eq!(backend.stacks("My Shop").await.unwrap(), stacks);
    assert_eq!(backend.projects().await.unwrap(), ["My Shop"]);
    for name in stacks {
        let stack = backend.stack("My Shop", name);
        assert_eq!(names(&stack.read().await.unwrap()), [name]);
        assert_says(stack.remove(&request(), false).await, "still has 1 resource");
        stack.remove(&request(), true).await.unwrap();
    }
    assert!(backend.projects().await.unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn entries_made_together_share_a_write_and_keep_their_order() {
    let (_machine, store, stack) = remote(LARGE_PARTS);
    let session = start(&stack, &[]).await;
    let journal = session.journal();
    let appends = (0..100).map(|n| journal.append(vec![Change::SetOutputs(Value::from(n))]));
    assert!(join_all(appends).await.iter().all(Result::is_ok));

    assert_eq!(store.keys().iter().filter(|key| key.starts_with("journal")).count(), 1);
    let state = stack.read().await.unwrap();
    assert_eq!((state.serial, state.outputs), (100, Value::from(99)));
    finish(session).await;
    assert_says(journal.append(put("late")).await, "no longer locked");
}

/// Runs steps of 100 ms, 64 at a time, on a simulated clock. Returns the time and bytes written.
async fn simulate(steps: usize, latency: Duration) -> (Duration, usize) {
    let (machine, store) = (Machine::new(), Client::with_part_size(LARGE_PARTS));
    store.behave(move |_| Delivery::Takes(latency / 2, latency / 2));
    let (started, workers) = (Instant::now(), Semaphore::new(64));
    let session = start(&machine.remote(&store), &[]).await;
    let journal = session.journal();
    let step = async |n: usize| {
        let (name, key) = (n.to_string(), Key(n.to_string().into()));
        let intent = Intent::Create { record: Arc::new(record(&name)), seed: Value::Null };
        journal.append(vec![Change::OpenIntent(key.clone(), intent)]).await.unwrap();
        let worker = workers.acquire().await.unwrap();
        sleep(Duration::from_millis(100)).await;
        drop(worker);
        journal.append([put(&name), vec![Change::CloseIntent(key)]].concat()).await.unwrap();
    };
    join_all((0..steps).map(step)).await;
    finish(session).await;
    (started.elapsed(), store.bytes_written.load(SeqCst))
}

#[tokio::test(start_paused = true)]
async fn latency_is_paid_by_the_run_and_not_by_each_step() {
    let (near, _) = simulate(1000, Duration::ZERO).await;
    let (far, _) = simulate(1000, Duration::from_millis(50)).await;
    assert!(far <= near * 3 / 2, "{far:?} against {near:?}");
}

#[tokio::test(start_paused = true)]
async fn bytes_written_are_linear_in_steps() {
    let (_, few) = simulate(100, Duration::ZERO).await;
    let (_, many) = simulate(1000, Duration::ZERO).await;
    assert!(many <= few * 11, "{many} against {few}");
}

#[tokio::test]
async fn a_value_as_deep_as_a_provider_can_return_is_read_back() {
    let machine = Machine::new();
    let stack = machine.local().await;
    for depth in [109, 127] {
        let deep = Value::from_json_text(&("[".repeat(depth) + &"]".repeat(depth))).unwrap();
        let mut record = record("a");
        record.object.members.push(Member { inputs: deep.clone(), ..<_>::default() });
        let intent = Intent::Create { record: Arc::new(record), seed: Value::Null };
        run_entry(&stack, vec![Change::OpenIntent(Key("a".into()), intent)]).await;
        let state = stack.read().await.unwrap();
        assert!(
            state.records_and_intended().all(|it| it.object.members[0].inputs.same_data(&deep))
        );
    }
}
