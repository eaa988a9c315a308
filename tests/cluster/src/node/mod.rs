//! A node that runs nothing, and reports what a scheduler, a kubelet and a cloud would.

mod addresses;
mod behaviour;
mod logs;
mod object;
mod pods;
mod status;
mod volumes;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

pub use self::behaviour::Behaviour;
use self::behaviour::RULES_NAMESPACE;
pub(crate) use self::behaviour::set_behaviour;
use self::logs::LogServer;
use self::object::NAME;
use self::pods::Pods;
use crate::api::Api;
use crate::pki::KeyedCertificate;

/// Stands in for the kubelet's back-off, which is ten seconds and more.
const TICK: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
enum Kind {
    Rule,
    Pod,
    Claim,
    Service,
    Ingress,
}

struct Change {
    kind: Kind,
    deleted: bool,
    object: Value,
}

/// The threads that simulate the node. They end with the API server, once this is dropped.
pub(crate) struct Node {
    stopped: Arc<AtomicBool>,
    _logs: LogServer,
}

impl Node {
    pub(crate) fn start(api: &Api, identity: &KeyedCertificate) -> Result<Self> {
        let logs = LogServer::start(api.clone(), identity)?;
        api.create("/api/v1/nodes", &manifest(logs.port()))?;
        api.create("/api/v1/namespaces", &json!({"metadata": {"name": RULES_NAMESPACE}}))?;
        volumes::create_default_class(api)?;

        let stopped = Arc::new(AtomicBool::new(false));
        let (sender, changes) = mpsc::channel();
        for (kind, path) in [
            (Kind::Rule, format!("/api/v1/namespaces/{RULES_NAMESPACE}/configmaps")),
            (Kind::Pod, "/api/v1/pods".into()),
            (Kind::Claim, "/api/v1/persistentvolumeclaims".into()),
            (Kind::Service, "/api/v1/services".into()),
            (Kind::Ingress, "/apis/networking.k8s.io/v1/ingresses".into()),
        ] {
            let (api, sender, stopped) = (api.clone(), sender.clone(), stopped.clone());
            thread::spawn(move || watch(&api, kind, &path, &sender, &stopped));
        }
        let api = api.clone();
        thread::spawn(move || work(&api, &changes));
        Ok(Self { stopped, _logs: logs })
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
    }
}

fn watch(api: &Api, kind: Kind, path: &str, changes: &Sender<Change>, stopped: &AtomicBool) {
    while !stopped.load(Ordering::Relaxed) {
        for mut event in api.watch(path).into_iter().flatten() {
            if event["type"] == "ERROR" {
                break;
            }
            let deleted = event["type"] == "DELETED";
            let _ = changes.send(Change { kind, deleted, object: event["object"].take() });
        }
        thread::sleep(Duration::from_millis(200));
    }
}

fn work(api: &Api, changes: &Receiver<Change>) {
    let mut pods = Pods::new(api.clone());
    let mut last_tick = Instant::now();
    loop {
        match changes.recv_timeout(TICK) {
            Ok(Change { kind, deleted, object }) => {
                // These fail only when the object or the cluster is going away.
                let _ = match (kind, deleted) {
                    (Kind::Rule, _) => pods.rule_changed(&object),
                    (Kind::Pod, _) => pods.changed(object, deleted),
                    (Kind::Claim, false) => volumes::provision(api, &object),
                    (Kind::Claim, true) => volumes::release(api, &object),
                    (Kind::Service, false) => addresses::serve_load_balancer(api, &object),
                    (Kind::Ingress, false) => addresses::serve_ingress(api, &object),
                    (Kind::Service | Kind::Ingress, true) => Ok(()),
                };
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if last_tick.elapsed() >= TICK {
            pods.tick();
            last_tick = Instant::now();
        }
    }
}

fn manifest(kubelet_port: u16) -> Value {
    let capacity = json!({"cpu": "1000", "memory": "1000Gi", "pods": "100000"});
    json!({
        "metadata": {"name": NAME, "labels": {
            "kubernetes.io/hostname": NAME,
            "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64",
        }},
        "status": {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet_port}},
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
            "capacity": capacity,
            "allocatable": capacity,
        },
    })
}
