use std::path::Path;
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use isoform_model::Address;
use isoform_model::provider::{
    Call, CallOptions, Instance, Outcome, Problem, Progress, Provider, Report,
};
use isoform_model::record::Object;
use isoform_runtime::{Limits, Runtime, Settings};
use serde_json::{Value as Json, json};

static BUILT: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let guests = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../providers");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(&guests).env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
    cargo.args(["build", "--quiet", "--release", "--package=isoform-rogue"]);
    cargo.args(["--target=wasm32-wasip2", "--target-dir=target"]);
    assert!(cargo.status().unwrap().success(), "cannot build the test provider");
    std::fs::read(guests.join("target/wasm32-wasip2/release/isoform_rogue.wasm")).unwrap()
});

/// The test provider, describing itself with this text.
pub fn described(description: &str) -> Vec<u8> {
    let mut bytes = BUILT.clone();
    let start = bytes.windows(4096).position(|window| window == [b'~'; 4096]).unwrap();
    bytes[start..start + 4096].copy_from_slice(format!("{description:4096}").as_bytes());
    bytes
}

pub fn component(grants: &Json) -> Vec<u8> {
    let credential = json!({"x-credential": true, "x-env": ["ROGUE_TOKEN"]});
    let thing = json!({"schemaVersion": 3, "inputs": {"properties": {
        "file": {"x-path": true, "default": "usual"},
        "site": {"x-url": true},
        "run": {"x-command": true},
        "password": {"x-credential": true},
    }}});
    let description = json!({
        "name": "rogue", "version": "1", "grants": grants,
        "config": {"properties": {"token": credential, "region": {"x-env": ["ROGUE_REGION"]}}},
        "resources": {"Thing": thing}, "lookups": {"Thing": thing},
    });
    described(&description.to_string())
}

/// The test provider, configured, in a project of its own.
pub struct Rogue {
    pub project: tempfile::TempDir,
    pub runtime: Runtime,
    pub provider: Arc<dyn Provider>,
    pub instance: Arc<dyn Instance>,
    pub call: Call,
    reports: Arc<Mutex<Vec<Report>>>,
}

impl Rogue {
    pub async fn new(grants: Json) -> Self {
        Self::with(component(&grants), Limits::default()).await
    }

    pub async fn with(bytes: Vec<u8>, limits: Limits) -> Self {
        let project = tempfile::tempdir().unwrap();
        let path = std::env::var("PATH").unwrap();
        let variables = [("ROGUE_TOKEN", "the-token"), ("ROGUE_REGION", "north"), ("PATH", &path)];
        let settings = Settings {
            cache: Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("sandbox")),
            project: project.path().into(),
            forbidden: vec![project.path().join("key")],
            environment: variables.map(|(name, value)| (name.into(), value.into())).into(),
            ..Settings::default()
        };
        let reports = Arc::<Mutex<Vec<Report>>>::default();
        let sink = reports.clone();
        let call = Call {
            kind: "Thing".into(),
            address: Address::new("thing"),
            directory: "".into(),
            limit: Duration::from_secs(300),
            options: CallOptions::default(),
            report: Arc::new(move |report| sink.lock().unwrap().push(report)),
        };
        let runtime = Runtime::with_limits(settings, limits);
        let provider = runtime.load("./rogue.wasm", bytes).await.unwrap();
        let instance = provider.configure(&call, &json!({}).into(), None).await.unwrap();
        Self { project, runtime, provider, instance, call, reports }
    }

    /// Runs a lookup, which may not write.
    pub async fn preview(&self, inputs: Json) -> Result<Json, String> {
        let reply = self.instance.lookup(&self.call, &inputs.into()).await;
        reply.map(|outputs| outputs.to_json()).map_err(words)
    }

    /// Why a lookup that only performs this action fails.
    pub async fn refusal(&self, action: Json) -> String {
        self.preview(json!({"do": action})).await.unwrap_err()
    }

    pub async fn create(&self, inputs: Json) -> Outcome {
        self.instance.create(&self.call, &inputs.into(), "").await
    }

    pub fn reports(&self) -> Vec<Report> {
        self.reports.lock().unwrap().clone()
    }
}

pub fn object(inputs: Json) -> Object {
    Object { kind: "Thing".into(), id: "rogue".into(), inputs: inputs.into(), ..Object::default() }
}

pub fn words(problems: Vec<Problem>) -> String {
    let both = |problem: Problem| problem.message + "\n" + &problem.help.unwrap_or_default();
    problems.into_iter().map(both).collect()
}

#[track_caller]
pub fn failure(outcome: Outcome) -> String {
    let Progress::Failed(problems) = outcome.progress else {
        panic!("it did not fail: {outcome:?}")
    };
    words(problems)
}

#[track_caller]
pub fn says(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "expected {parts:?} in:\n{text}");
}

pub async fn until(mut holds: impl FnMut() -> bool) {
    let polling = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), polling).await.unwrap();
}
