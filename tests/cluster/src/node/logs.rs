//! The one part of the kubelet's API that is served: container logs.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::object::{items, text};
use crate::api::Api;
use crate::pki::{self, KeyedCertificate};
use crate::{CRASH_LOG, UNREADY_LOG};

/// Serves until the first connection after `stopped` is set.
pub(super) fn serve(
    api: Api,
    identity: &KeyedCertificate,
    stopped: Arc<AtomicBool>,
) -> Result<SocketAddr> {
    let tls = Arc::new(pki::serving(identity)?);
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    thread::spawn(move || {
        let streams = listener.incoming().take_while(|_| !stopped.load(Ordering::Relaxed));
        for stream in streams.flatten() {
            let (api, tls) = (api.clone(), tls.clone());
            thread::spawn(move || answer(&api, tls, stream));
        }
    });
    Ok(address)
}

fn answer(api: &Api, tls: Arc<ServerConfig>, stream: TcpStream) -> Result<()> {
    stream.set_read_timeout(Some(Duration::from_secs(60)))?;
    let mut stream = StreamOwned::new(ServerConnection::new(tls)?, stream);
    let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let target = head.first().and_then(|line| line.split(' ').nth(1)).context("no request")?;
    let (status, body) = match log(api, target) {
        Ok(log) => ("200 OK", log),
        Err(error) => ("400 Bad Request", error.to_string()),
    };
    let headers = format!("content-type: text/plain\r\ncontent-length: {}", body.len());
    write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\nconnection: close\r\n\r\n{body}")?;
    stream.conn.send_close_notify();
    Ok(stream.flush()?)
}

/// Answers `/containerLogs/NAMESPACE/POD/CONTAINER?previous=true&tailLines=N`.
fn log(api: &Api, target: &str) -> Result<String> {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let parameter = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name));
    let ["", "containerLogs", namespace, pod_name, name] = path.split('/').collect::<Vec<_>>()[..]
    else {
        bail!("the simulated node serves only logs");
    };
    let pod = api.get(&format!("/api/v1/namespaces/{namespace}/pods/{pod_name}"))?;
    let pod = pod.with_context(|| format!("pod \"{pod_name}\" does not exist"))?;
    let status = ["containerStatuses", "initContainerStatuses"]
        .iter()
        .flat_map(|list| items(&pod["status"][list]))
        .find(|status| status["name"] == name)
        .with_context(|| format!("container \"{name}\" in pod \"{pod_name}\" is not available"))?;

    let (state, crashed) = (&status["state"], status["lastState"]["terminated"].is_object());
    if parameter("previous=") == Some("true") && !crashed {
        bail!("previous terminated container \"{name}\" in pod \"{pod_name}\" not found");
    }
    let last = match state["terminated"]["exitCode"].as_u64() {
        Some(0) => "done",
        Some(_) => CRASH_LOG,
        None if crashed => CRASH_LOG,
        None if status["ready"] == true => "listening on :8080",
        None if state["running"].is_object() => UNREADY_LOG,
        None => {
            let reason = text(&state["waiting"]["reason"]);
            bail!("container \"{name}\" in pod \"{pod_name}\" is waiting to start: {reason}");
        }
    };
    let lines = [format!("starting {}\n", text(&status["image"])), format!("{last}\n")];
    let tail = parameter("tailLines=").and_then(|n| n.parse().ok()).unwrap_or(lines.len());
    Ok(lines[lines.len().saturating_sub(tail)..].concat())
}
