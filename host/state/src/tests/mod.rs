//! The protocol against files, a real S3 server, and a store in memory that fails on request.

mod concealing;
mod crashes;
mod damage;
mod keys;
mod locks;
mod log;
mod maintenance;
mod memory;
mod packs;
mod retries;
mod s3;
mod sessions;
mod upgrade;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use isoform_model::record::{Key, Object, Record};
use isoform_model::state::{Change, Lineage, ProviderRecord, State};
use isoform_model::{Address, Diagnostic, Map, Value};
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

use self::memory::{Client, Delivery, LARGE_PARTS, PROMPT, SMALL_PARTS};
use crate::*;

const SECRET: &str = "planted-secret";

/// A project directory, a home and a key file.
struct Machine {
    root: TempDir,
    environment: Environment,
}

impl Machine {
    fn new() -> Self {
        let root = TempDir::new().unwrap();
        let (project_dir, key) = (root.path().join("project"), root.path().join("key"));
        fs::create_dir(&project_dir).unwrap();
        fs::write(&key, "k".repeat(32)).unwrap();
        let config_dir = Some(root.path().join("config"));
        let environment = Environment { project_dir, config_dir, ..Environment::default() };
        let mut machine = Self { root, environment };
        machine.set("ISOFORM_KEY_FILE", key.to_str().unwrap());
        machine.set("TMPDIR", &machine.root.path().display().to_string());
        machine
    }

    fn with_passphrase(passphrase: &str) -> Self {
        let mut machine = Self::new();
        machine.set("ISOFORM_KEY_FILE", "");
        machine.set("ISOFORM_PASSPHRASE", passphrase);
        machine
    }

    fn set(&mut self, name: &str, value: &str) {
        self.environment.variables.insert(name.into(), value.into());
    }

    fn location(&self, address: &str) -> Location {
        Location::parse(Some(address), &self.environment.project_dir).unwrap()
    }

    fn keyring(&self) -> Keyring {
        Keyring::new(&self.environment, &self.location("local"))
    }

    async fn backend(&self, address: &str) -> Result<Backend, Diagnostic> {
        Backend::open(&self.location(address), &self.environment, self.keyring(), &NoCluster).await
    }

    async fn local(&self) -> Stack {
        self.backend("local").await.unwrap().stack("shop", "dev")
    }

    fn remote(&self, client: &Arc<Client>) -> Stack {
        self.remote_with(client, self.keyring())
    }

    fn remote_with(&self, client: &Arc<Client>, keyring: Keyring) -> Stack {
        let location = self.location("s3://memory");
        let backend = Backend::with_driver(client.clone(), &location, &self.environment, keyring);
        backend.unwrap().stack("shop", "dev")
    }

    /// The files in one area of the local stack, in order.
    fn files(&self, area: &str) -> Vec<PathBuf> {
        let dir = self.environment.work_dir().join("shop/dev").join(area);
        let mut files: Vec<_> = fs::read_dir(dir).unwrap().map(|it| it.unwrap().path()).collect();
        files.sort();
        files
    }
}

/// A local stack that has `a` in its one revision.
async fn deployed() -> (Machine, Stack) {
    let machine = Machine::new();
    let stack = machine.local().await;
    run(&stack, &["a"]).await;
    (machine, stack)
}

/// A new stack in a store in memory.
fn remote(part_size: usize) -> (Machine, Arc<Client>, Stack) {
    let (machine, store) = (Machine::new(), Client::with_part_size(part_size));
    let stack = machine.remote(&store);
    (machine, store, stack)
}

/// The settings of a property test. The seed is printed, so a test that fails shows it.
fn seeded(cases: u32) -> Config {
    let rng_seed = RngSeed::Fixed(isoform_test_support::seed());
    Config { cases, rng_seed, failure_persistence: None, ..Config::default() }
}

fn request() -> LockRequest {
    LockRequest::new("up")
}

fn record(name: &str) -> Record {
    let inputs = [("name", Value::from(name)), ("password", Value::from(SECRET).secret())];
    Record {
        key: Key(name.into()),
        address: Address::new(name),
        package: "test".into(),
        provider: "test".into(),
        place: <_>::default(),
        token: name.into(),
        object: Object { id: name.into(), inputs: Map::from_iter(inputs).into(), ..<_>::default() },
        declared: None,
        declaration: Value::Null,
        status: <_>::default(),
        health: <_>::default(),
        dependencies: <_>::default(),
        metadata: <_>::default(),
    }
}

/// An entry that adds a record, and leaves any valid state valid.
fn put(name: &str) -> Vec<Change> {
    let provider =
        ProviderRecord { name: "test".into(), source: "test".into(), config: Value::Null };
    vec![
        Change::Begin(Lineage { id: "lineage".into(), salt: Value::from(SECRET).secret() }),
        Change::PutProvider("test".into(), provider),
        Change::PutRecord(Arc::new(record(name))),
    ]
}

fn names(state: &State) -> Vec<&str> {
    state.records.keys().map(|key| &*key.0).collect()
}

/// Appends an entry for each name. Dropping the session is a crash.
async fn start(stack: &Stack, names: &[&str]) -> Session {
    let (session, _) = stack.begin(&request()).await.unwrap();
    for name in names {
        session.journal().append(put(name)).await.unwrap();
    }
    session
}

async fn finish(session: Session) {
    assert_eq!(session.finish(Outcome::default(), None).await, []);
}

async fn run(stack: &Stack, names: &[&str]) {
    finish(start(stack, names).await).await;
}

/// A whole run that appends this one entry.
async fn run_entry(stack: &Stack, changes: Vec<Change>) {
    let session = start(stack, &[]).await;
    session.journal().append(changes).await.unwrap();
    finish(session).await;
}

#[track_caller]
fn assert_says<T>(result: Result<T, Diagnostic>, phrase: &str) {
    let error = result.err().expect("it should fail").to_string();
    assert!(error.contains(phrase), "{error}");
}

async fn rotate(stack: &Stack) -> Result<Vec<Diagnostic>, Diagnostic> {
    let rekey = Rekey { change: KeyChange::Rotate, config_key: None, has_secrets: false };
    stack.change_keys(&request(), rekey, |_, _| Ok(())).await
}

/// Gives the stack fresh data keys under the key file that it has.
async fn renew_keys(stack: &Stack) {
    let (mut stack, same) = (stack.clone(), stack.backend.environment.get("ISOFORM_KEY_FILE"));
    stack.backend.keyring = stack.backend.keyring.rotating_to(NewKey::File(same.unwrap().into()));
    rotate(&stack).await.unwrap();
}
