//! A real OCI registry on loopback.

use std::fs;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use isoform_test_cluster::process::{Scratch, Server, on_free_port};
use isoform_test_cluster::tools::DOCKER_REGISTRY;
use serde_json::{Value, json};

use crate::http::{Answer, Head, serve};

/// The bcrypt hash of [`Registry::PASSWORD`], at the lowest cost.
const PASSWORD_HASH: &str = "$2b$04$9k7O4eNzSPC7RSUOlF.t/ewHPhRux7r1eD9frSO2m3OrFatJbIzHe";

/// An empty registry that speaks plain HTTP and allows deletes. It ends when it is dropped.
pub struct Registry {
    host: String,
    _server: Server,
    files: Scratch,
}

impl Registry {
    /// The one user of a registry [`with_password`](Self::with_password).
    pub const USER: &str = "tester";
    /// That user's password.
    pub const PASSWORD: &str = "registry-password";

    /// One that anyone may use, or `None` if the test is skipped for want of the program.
    pub fn open() -> Option<Self> {
        Self::start(false)
    }

    /// One that asks for basic authentication.
    pub fn with_password() -> Option<Self> {
        Self::start(true)
    }

    fn start(password: bool) -> Option<Self> {
        let program = DOCKER_REGISTRY.require()?;
        let files = Scratch::new("isoform-registry-").unwrap();
        let path = |name| files.path().join(name);
        fs::write(path("htpasswd"), format!("{}:{PASSWORD_HASH}\n", Self::USER)).unwrap();
        let started = on_free_port(|port| {
            let host = format!("127.0.0.1:{port}");
            let mut config = json!({
                "version": "0.1",
                "storage": {
                    "filesystem": {"rootdirectory": path("data")},
                    "delete": {"enabled": true},
                },
                "http": {"addr": host},
            });
            if password {
                config["auth"] = json!({"htpasswd": {"realm": "test", "path": path("htpasswd")}});
            }
            fs::write(path("config.yml"), format!("{config:#}"))?;
            let mut command = Server::command(&program, files.path());
            command.arg("serve").arg(path("config.yml"));
            let log = || fs::read_to_string(path("log")).unwrap_or_default();
            Ok((host, Server::start(command, &path("log"), || log().contains("listening on"))?))
        });
        let (host, server) = started.unwrap();
        Some(Self { host, _server: server, files })
    }

    /// `127.0.0.1:PORT`, the first part of a reference.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The content of a Docker `config.json` that signs in here.
    pub fn docker_config(&self) -> Value {
        let auth = BASE64_STANDARD.encode(format!("{}:{}", Self::USER, Self::PASSWORD));
        json!({"auths": {&self.host: {"auth": auth}}})
    }

    /// The directory in which it stores repositories and blobs.
    pub fn storage(&self) -> PathBuf {
        self.files.path().join("data/docker/registry/v2")
    }

    /// The file of a manifest, config or layer.
    pub fn blob(&self, digest: &str) -> PathBuf {
        let hex = digest.strip_prefix("sha256:").unwrap();
        self.storage().join(format!("blobs/sha256/{}/{hex}/data", &hex[..2]))
    }

    /// The host of a proxy that gives it a vendor's quirks. What `quirk` leaves open comes here.
    pub fn behind(
        &self,
        quirk: impl Fn(&Head) -> Option<Answer> + Send + Sync + 'static,
    ) -> String {
        let host = self.host.clone();
        serve(move |head| quirk(head).unwrap_or_else(|| Answer::Forward(host.clone())))
    }

    /// The requests that it has answered, such as `GET /v2/app/manifests/1`.
    pub fn requests(&self) -> Vec<String> {
        let log = fs::read_to_string(self.files.path().join("log")).unwrap();
        let request =
            |line: &str| Some(line.split_once("] \"")?.1.split_once(" HTTP/")?.0.to_owned());
        log.lines().filter_map(request).collect()
    }
}
