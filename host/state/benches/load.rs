//! Times writing and loading a local state of 10,000 records: `cargo bench -p isoform-state`.

use std::error::Error;
use std::sync::Arc;
use std::time::Instant;

use futures::future::try_join_all;
use isoform_model::record::{Key, Object, Record};
use isoform_model::state::Change;
use isoform_model::{Address, Diagnostic, Path, Value};
use isoform_state::{Backend, Environment, Keyring, Location, LockRequest, NoCluster, Outcome};
use serde_json::json;

const RECORDS: usize = 10_000;

/// Like a ConfigMap's; every tenth has a secret.
fn record(number: usize) -> Record {
    let name = format!("settings-{number}");
    let mut inputs = Value::from(json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "namespace": "shop", "labels": {"app": "shop", "tier": "web"}},
        "data": {"MODE": "live", "URL": "https://shop.example.com/api/v2", "TOKEN": "t".repeat(40)},
    }));
    if number.is_multiple_of(10) {
        inputs.conceal(&Path::from_pointer("/data/TOKEN"));
    }
    Record {
        key: Key(name.as_str().into()),
        address: Address::new(&name),
        package: "kubernetes".into(),
        provider: "kubernetes".into(),
        place: <_>::default(),
        token: format!("{number:032x}"),
        object: Object { id: name, outputs: inputs.clone(), inputs, ..Object::default() },
        standing: <_>::default(),
        health: <_>::default(),
        dependencies: <_>::default(),
        terms: <_>::default(),
    }
}

async fn measure(environment: &Environment) -> Result<(), Diagnostic> {
    let location = Location::parse(None, &environment.project_dir)?;
    // A keyring for each, so that every figure includes deriving the key.
    let open = async || {
        let keyring = Keyring::new(environment, &location);
        let backend = Backend::open(&location, environment, keyring, &NoCluster).await?;
        Ok::<_, Diagnostic>(backend.stack("shop", "dev"))
    };
    let load = async |what: &str| {
        let started = Instant::now();
        let records = open().await?.read().await?.records.len();
        println!("load {records} records from the {what}: {:.0?}", started.elapsed());
        Ok::<_, Diagnostic>(())
    };

    let (session, _) = open().await?.begin(&LockRequest::new("up")).await?;
    let (journal, started) = (session.journal(), Instant::now());
    let entry = |number| vec![Change::PutRecord(Arc::new(record(number)))];
    try_join_all((0..RECORDS).map(|number| journal.append(entry(number)))).await?;
    println!("append {RECORDS} entries: {:.0?}", started.elapsed());
    load("journal").await?;

    let started = Instant::now();
    session.finish(Outcome::default(), None).await.into_iter().try_for_each(Err)?;
    println!("compact: {:.0?}", started.elapsed());
    load("snapshot").await
}

fn main() -> Result<(), Box<dyn Error>> {
    let dir = tempfile::tempdir()?;
    let variables = [("ISOFORM_PASSPHRASE".into(), "benchmark".into())].into();
    let environment = Environment { variables, project_dir: dir.path().into(), config_dir: None };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    Ok(runtime.block_on(measure(&environment)).map_err(|error| error.to_string())?)
}
