//! A node that runs nothing, and reports what a scheduler, a kubelet and a cloud would.

mod addresses;
mod behaviour;
mod logs;
mod object;
mod pods;
mod status;
mod volumes;

use std::net::{SocketAddr, TcpStream};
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
use self::object::{NAME, text};
use self::pods::Pods;
use crate::api::Api;
use crate::pki::KeyedCertificate;

/// Stands in for the kubelet's back-off, which is ten seconds and more.
const TICK: Duration = Duration::from_secs(1);

/// The threads that simulate the node. They end with the API server, once this is dropped.
pub(crate) struct Node {
    stopped: Arc<AtomicBool>,
    kubelet: SocketAddr,
}

impl Node {
    pub(crate) fn start(api: &Api, identity: &KeyedCertificate) -> Result<Self> {
        let stopped = Arc::new(AtomicBool::new(false));
        let node = Self { kubelet: logs::serve(api.clone(), identity, stopped.clone())?, stopped };
        api.create("/api/v1/nodes", &manifest(node.kubelet.port()))?;
        api.create("/api/v1/namespaces", &json!({"metadata": {"name": RULES_NAMESPACE}}))?;
        volumes::create_default_class(api)?;

        let (sender, events) = mpsc::channel();
        for path in [
            format!("/api/v1/namespaces/{RULES_NAMESPACE}/configmaps"),
            "/api/v1/pods".into(),
            "/api/v1/persistentvolumeclaims".into(),
            "/api/v1/services".into(),
            "/apis/networking.k8s.io/v1/ingresses".into(),
        ] {
            let (api, sender, stopped) = (api.clone(), sender.clone(), node.stopped.clone());
            thread::spawn(move || watch(&api, &path, &sender, &stopped));
        }
        let api = api.clone();
        thread::spawn(move || work(&api, &events));
        Ok(node)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
        // Wakes the thread that waits for a connection.
        let _ = TcpStream::connect(self.kubelet);
    }
}

fn watch(api: &Api, path: &str, events: &Sender<Value>, stopped: &AtomicBool) {
    while !stopped.load(Ordering::Relaxed) {
        let stream = api.watch(path).into_iter().flatten();
        for event in stream.take_while(|event| event["type"] != "ERROR") {
            let _ = events.send(event);
        }
        thread::sleep(Duration::from_millis(200));
    }
}

fn work(api: &Api, events: &Receiver<Value>) {
    let mut pods = Pods::default();
    let mut last_tick = Instant::now();
    loop {
        match events.recv_timeout(TICK) {
            // This fails only when the object or the cluster is going away.
            Ok(event) => drop(handle(api, &mut pods, &event)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if last_tick.elapsed() >= TICK {
            pods.tick(api);
            last_tick = Instant::now();
        }
    }
}

fn handle(api: &Api, pods: &mut Pods, event: &Value) -> Result<()> {
    let object = &event["object"];
    match (text(&object["kind"]), event["type"] == "DELETED") {
        ("ConfigMap", _) => pods.rule_changed(api, object),
        ("Pod", deleted) => pods.changed(api, object, deleted),
        ("PersistentVolumeClaim", false) => volumes::provision(api, object)?,
        ("PersistentVolumeClaim", true) => volumes::release(api, object)?,
        ("Service", false) => addresses::serve_load_balancer(api, object)?,
        ("Ingress", false) => addresses::serve_ingress(api, object)?,
        _ => {}
    }
    Ok(())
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
