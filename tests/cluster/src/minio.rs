//! A real S3 server on loopback, and a proxy in front of it that misbehaves on request.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::Result;

use crate::process::{Scratch, Server, on_free_port, once};
use crate::tools::MINIO;

/// The one bucket. Tests keep apart by their prefixes.
pub const BUCKET: &str = "state";

const USER: &str = "isoform-test";
const PASSWORD: &str = "isoform-test-password";

/// MinIO, with one bucket.
pub struct Minio {
    port: u16,
    _server: Server,
    scratch: Scratch,
}

impl Minio {
    /// The server that all tests of this process share.
    pub fn shared() -> Result<&'static Self> {
        static SHARED: OnceLock<Result<Minio>> = OnceLock::new();
        once(&SHARED, Self::start)
    }

    fn start() -> Result<Self> {
        let (program, scratch) = (MINIO.ensure()?, Scratch::new("isoform-minio-")?);
        let dir = scratch.path();
        fs::create_dir_all(dir.join("data").join(BUCKET))?;
        let (port, _server) = on_free_port(|port| {
            let mut command = Server::command(&program, dir);
            command.args(["server", "--address", &format!("127.0.0.1:{port}")]);
            command.arg(dir.join("data")).env("PATH", "/usr/bin:/bin");
            command.envs([("MINIO_ROOT_USER", USER), ("MINIO_ROOT_PASSWORD", PASSWORD)]);
            command.envs([("MINIO_BROWSER", "off"), ("MINIO_UPDATE", "off")]);
            let ask = b"GET /minio/health/cluster HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n";
            let is_ready = || exchange(port, ask).is_ok_and(|it| it.starts_with(b"HTTP/1.0 200"));
            Ok((port, Server::start(command, &dir.join("log"), is_ready)?))
        })?;
        Ok(Self { port, _server, scratch })
    }

    /// Where the server keeps the objects with this prefix. Small ones are stored as they are.
    pub fn directory(&self, prefix: &str) -> PathBuf {
        self.scratch.path().join("data").join(BUCKET).join(prefix)
    }

    /// A way to the server whose faults are the caller's own.
    pub fn proxy(&self) -> Result<Proxy> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let proxy = Proxy { port: listener.local_addr()?.port(), shared: Arc::default() };
        let (upstream, shared) = (self.port, Arc::downgrade(&proxy.shared));
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(shared) = shared.upgrade() else { break };
                thread::spawn(move || shared.relay(&client, upstream));
            }
        });
        Ok(proxy)
    }
}

/// What a [`Proxy`] does wrong.
#[derive(Clone, Copy, Default)]
pub enum Fault {
    /// Nothing.
    #[default]
    None,
    /// It drops every connection.
    Down,
    /// It holds each request back for this long.
    Slow(Duration),
    /// It passes every write on, but drops the connection whenever one creates an object.
    LoseReplies,
    /// It reports success for writes whose condition fails, as a store that ignores it would.
    IgnoreConditions,
    /// It answers a DeleteObjects as S3 does without the permission: 200, and an error by key.
    RefuseDeletes,
}

/// Stands between a client and [`Minio`].
pub struct Proxy {
    port: u16,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    fault: Mutex<Fault>,
    writes: AtomicUsize,
    bytes: AtomicUsize,
}

impl Proxy {
    /// The variables that lead an S3 client here, and nowhere else.
    pub fn env(&self) -> [(&'static str, String); 3] {
        [
            ("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", self.port)),
            ("AWS_ACCESS_KEY_ID", USER.into()),
            ("AWS_SECRET_ACCESS_KEY", PASSWORD.into()),
        ]
    }

    /// Applies to the requests that come from now on.
    pub fn set(&self, fault: Fault) {
        *self.shared.fault.lock().unwrap_or_else(PoisonError::into_inner) = fault;
    }

    /// How many requests other than GETs have come.
    pub fn writes(&self) -> usize {
        self.shared.writes.load(Ordering::SeqCst)
    }

    /// How many bytes their bodies had.
    pub fn bytes_written(&self) -> usize {
        self.shared.bytes.load(Ordering::SeqCst)
    }
}

impl Shared {
    /// Serves one request, and closes the connection.
    fn relay(&self, mut client: &TcpStream, upstream: u16) -> io::Result<()> {
        let mut reader = BufReader::new(client);
        let (mut request, mut length) = (Vec::new(), 0);
        for line in reader.by_ref().lines() {
            let line = line?;
            if line.is_empty() {
                break;
            }
            if let Some(value) = line.to_lowercase().strip_prefix("content-length:") {
                length = value.trim().parse().map_err(io::Error::other)?;
            }
            write!(request, "{line}\r\n")?;
        }
        request.extend(b"Connection: close\r\n\r\n");
        if reader.take(length as u64).read_to_end(&mut request)? < length {
            return Ok(());
        }
        if !request.starts_with(b"GET") {
            self.writes.fetch_add(1, Ordering::SeqCst);
            self.bytes.fetch_add(length, Ordering::SeqCst);
        }
        let fault = *self.fault.lock().unwrap_or_else(PoisonError::into_inner);
        match fault {
            Fault::Down => return Ok(()),
            Fault::Slow(delay) => thread::sleep(delay),
            Fault::RefuseDeletes if request.starts_with(b"POST") => {
                return client.write_all(refuse_each_key(&request).as_bytes());
            }
            _ => {}
        }
        let reply = exchange(upstream, &request)?;
        let is_put = request.starts_with(b"PUT");
        match fault {
            Fault::LoseReplies if is_put && reply.starts_with(b"HTTP/1.1 200") => Ok(()),
            Fault::IgnoreConditions if is_put && reply.starts_with(b"HTTP/1.1 412") => {
                client.write_all(b"HTTP/1.1 200 OK\r\nETag: \"0\"\r\nConnection: close\r\n\r\n")
            }
            _ => client.write_all(&reply),
        }
    }
}

fn refuse_each_key(request: &[u8]) -> String {
    let request = String::from_utf8_lossy(request);
    let keys = request.split("<Key>").skip(1).filter_map(|rest| rest.split_once("</Key>"));
    let why = "<Code>AccessDenied</Code><Message>Access Denied</Message>";
    let errors: String =
        keys.map(|(key, _)| format!("<Error><Key>{key}</Key>{why}</Error>")).collect();
    format!("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n<DeleteResult>{errors}</DeleteResult>")
}

fn exchange(port: u16, request: &[u8]) -> io::Result<Vec<u8>> {
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    // A server may refuse a write, and close, before it has read the whole of it.
    let sent = server.write_all(request);
    let mut reply = Vec::new();
    let received = server.read_to_end(&mut reply);
    if reply.is_empty() {
        sent.and(received)?;
    }
    Ok(reply)
}
