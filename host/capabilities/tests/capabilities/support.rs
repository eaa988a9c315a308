use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, Response, Uri};
use isoform_capabilities::{
    Binding, CallContext, Capabilities, HttpRequest, Manifest, Mode, Settings,
};
use isoform_model::host::{Cluster, Connection, ConnectionSource};
use isoform_model::provider::{Call, CallOptions, Report};
use isoform_model::{Address, Value};
use isoform_system::Result;
use serde_json::{Value as Json, json};

/// A project directory, and a provider `acme` with one type, `Thing`.
pub struct World {
    _files: tempfile::TempDir,
    pub settings: Settings,
    pub description: Json,
    pub config: Json,
    pub cluster: Option<Cluster>,
    pub call: Call,
    reports: Arc<Mutex<Vec<Report>>>,
}

impl World {
    pub fn new(grants: Json, inputs: Json) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let project = directory.path().join("project");
        std::fs::create_dir(&project).unwrap();
        let path = format!("{}:{}", project.join("bin").display(), std::env::var("PATH").unwrap());
        let environment = [("PATH".to_owned(), path)].into();
        let home = Some(directory.path().join("home"));
        let reports = Arc::<Mutex<Vec<Report>>>::default();
        let sink = reports.clone();
        let call = Call {
            kind: "Thing".into(),
            address: Address::new("thing"),
            directory: "".into(),
            limit: Duration::from_secs(120),
            options: CallOptions::default(),
            report: Arc::new(move |report| sink.lock().unwrap().push(report)),
        };
        let resources = json!({"Thing": {"inputs": {"properties": inputs}}});
        Self {
            _files: directory,
            settings: Settings { project, environment, home, trace: true, ..Settings::default() },
            description: json!({"name": "acme", "version": "1", "grants": grants, "resources": resources}),
            config: json!({}),
            cluster: None,
            call,
            reports,
        }
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.settings.environment.insert(name.into(), value.into());
    }

    /// Writes a file, relative to the project.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.settings.project.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn link(&self, path: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.settings.project.join(path)).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.settings.project.join(path)).unwrap()
    }

    /// Puts a shell script on the path.
    pub fn program(&self, name: &str, script: &str) {
        let draft = self.write("bin/draft", format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(&draft, std::fs::Permissions::from_mode(0o755)).unwrap();
        // Another test's child may inherit a file that is open for writing, making it "busy".
        let copied =
            std::process::Command::new("cp").arg(&draft).arg(draft.with_file_name(name)).status();
        assert!(copied.unwrap().success());
    }

    pub fn capabilities(&self) -> Capabilities {
        Capabilities::new(self.settings.clone())
    }

    pub fn binding(&self) -> Arc<Binding> {
        let description = serde_json::from_value(self.description.clone()).unwrap();
        let manifest = Arc::new(Manifest::new(description, "digest".into()).unwrap());
        let config = self.config.clone().into();
        Arc::new(self.capabilities().bind(&manifest, &config, self.cluster.as_ref()))
    }

    pub fn context(&self, mode: Mode, inputs: Json) -> CallContext {
        CallContext::new(&self.binding(), &self.call, mode, [("Thing", &Value::from(inputs))])
    }

    /// A call that has no inputs and may not write.
    pub fn reading(&self) -> CallContext {
        self.context(Mode::Read, json!({}))
    }

    /// A call that has no inputs and may write.
    pub fn writing(&self) -> CallContext {
        self.context(Mode::Write, json!({}))
    }

    pub fn reports(&self) -> String {
        format!("{:#?}", self.reports.lock().unwrap())
    }
}

pub fn connection(source: ConnectionSource) -> Connection {
    Connection { source, context: None, id: None }
}

/// A kubeconfig's text. A provider has computed it if there is a list of `allowed` programs.
pub fn text(kubeconfig: impl Into<Value>, allowed: Option<&[&str]>) -> Connection {
    let (kubeconfig, computed) = (kubeconfig.into(), allowed.is_some());
    let allow_exec = allowed.unwrap_or_default().iter().map(|&name| name.into()).collect();
    connection(ConnectionSource::Text { kubeconfig, computed, allow_exec })
}

/// A kubeconfig that the user wrote.
pub fn given(kubeconfig: &Json) -> Connection {
    text(kubeconfig.to_string(), None)
}

/// A kubeconfig with one context, which has the server's address for a name.
pub fn kubeconfig(server: &str, user: Json) -> Json {
    json!({
        "current-context": server,
        "contexts": [{"name": server, "context": {"cluster": server, "user": server}}],
        "clusters": [{"name": server, "cluster": {"server": server}}],
        "users": [{"name": server, "user": user}],
    })
}

/// Status and body.
pub async fn send(call: &CallContext, method: &str, url: &str) -> Result<(u16, String)> {
    let request = HttpRequest { method: method.into(), url: url.into(), ..HttpRequest::default() };
    let response = call.http_send(request).await?;
    Ok((response.status, String::from_utf8(response.bytes(1 << 20).await?).unwrap()))
}

#[track_caller]
pub fn says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

#[track_caller]
pub fn fails<T>(result: Result<T, impl ToString>, part: &str) {
    says(result.err().unwrap(), part);
}

pub async fn eventually(mut holds: impl FnMut() -> bool) {
    for _ in 0..3000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert!(holds(), "the condition never held");
}

/// A request that a [`Server`] got.
#[derive(Clone, Debug)]
pub struct Seen {
    /// Like `GET /path?query`.
    pub line: String,
    pub authorization: String,
    pub body: String,
    /// How many came before it.
    pub number: usize,
}

/// A scripted HTTP server on loopback.
pub struct Server {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    pub async fn start(script: impl Fn(&Seen) -> Response<Body> + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (seen, script) = (Arc::<Mutex<Vec<Seen>>>::default(), Arc::new(script));
        let log = seen.clone();
        let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let mut log = log.lock().unwrap();
            let authorization = headers.get("authorization").map(|own| own.to_str().unwrap());
            let request = Seen {
                line: format!("{method} {uri}"),
                authorization: authorization.unwrap_or_default().into(),
                body: String::from_utf8_lossy(&body).into(),
                number: log.len(),
            };
            log.push(request.clone());
            script(&request)
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, seen }
    }

    pub async fn ok() -> Self {
        Self::start(|_| reply(200, "ok")).await
    }

    /// An API server that says who it is, whatever it is asked.
    pub async fn api() -> Self {
        Self::start(|_| identity()).await
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.seen().into_iter().map(|request| request.line).collect()
    }

    pub fn authorizations(&self) -> Vec<String> {
        self.seen().into_iter().map(|request| request.authorization).collect()
    }
}

pub fn reply(status: u16, body: impl ToString) -> Response<Body> {
    Response::builder().status(status).body(body.to_string().into()).unwrap()
}

pub fn with_header(status: u16, name: &str, value: &str) -> Response<Body> {
    Response::builder().status(status).header(name, value).body(Body::empty()).unwrap()
}

/// A reply that never arrives whole.
pub fn hang_up() -> Response<Body> {
    let failure = futures::stream::iter([Err::<Bytes, _>(std::io::Error::other("gone"))]);
    Response::new(Body::from_stream(failure))
}

/// What an API server says of `kube-system`.
pub fn identity() -> Response<Body> {
    reply(200, json!({"metadata": {"uid": "the-uid"}}))
}
