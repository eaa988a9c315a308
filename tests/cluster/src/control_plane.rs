//! Starting etcd, the API server and the controller manager.

use std::fs;
use std::net::TcpStream;
use std::path::Path;

use anyhow::{Context, Result};
use rcgen::KeyPair;

use crate::api::Api;
use crate::pki::{self, KeyedCertificate};
use crate::process::{Server, free_port, on_free_port};
use crate::{audit, tools, unique};

/// On loopback, so that a webhook or an APIService, which nothing serves here, is refused at once
/// and the API server never dials another machine.
const SERVICE_RANGE: &str = "127.96.0.0/16";

/// Writes the keys and settings that the servers read. Returns the administrator's token.
pub(crate) fn write_files(dir: &Path, authority: &KeyedCertificate) -> Result<String> {
    let server = pki::server(authority)?;
    let signer = KeyPair::generate()?;
    let token = unique("admin") + &unique("");
    for (name, content) in [
        ("ca.crt", authority.certificate.as_str()),
        ("ca.key", &authority.key),
        ("server.crt", &server.certificate),
        ("server.key", &server.key),
        ("accounts.key", &signer.serialize_pem()),
        ("accounts.pub", &signer.public_key_pem()),
        ("tokens.csv", &format!("{token},admin,admin,system:masters\n")),
        ("audit-policy.yaml", audit::POLICY),
        ("audit.log", ""),
    ] {
        fs::write(dir.join(name), content)?;
    }
    Ok(token)
}

/// Returns the server and its address.
pub(crate) fn start_etcd(dir: &Path) -> Result<(Server, String)> {
    let program = tools::ETCD.ensure()?;
    on_free_port(|port| {
        let client = format!("http://127.0.0.1:{port}");
        let peer = format!("http://127.0.0.1:{}", free_port()?);
        let mut command = Server::command(&program, dir);
        command.args([
            &format!("--data-dir=etcd-{port}"),
            "--unsafe-no-fsync",
            &format!("--listen-client-urls={client}"),
            &format!("--advertise-client-urls={client}"),
            &format!("--listen-peer-urls={peer}"),
            &format!("--initial-advertise-peer-urls={peer}"),
            &format!("--initial-cluster=default={peer}"),
        ]);
        // etcd 3.4 asks for this on Arm.
        if cfg!(target_arch = "aarch64") {
            command.env("ETCD_UNSUPPORTED_ARCH", "arm64");
        }
        let is_ready = || TcpStream::connect(("127.0.0.1", port)).is_ok();
        Ok((Server::start(command, &dir.join("etcd.log"), is_ready)?, client))
    })
    .context("starting etcd")
}

/// Returns the server and its address.
pub(crate) fn start_api_server(
    dir: &Path,
    etcd: &str,
    authority: &KeyedCertificate,
    token: &str,
) -> Result<(Server, String)> {
    let program = tools::KUBE_APISERVER.ensure()?;
    on_free_port(|port| {
        let mut command = Server::command(&program, dir);
        command.args([
            &format!("--etcd-servers={etcd}"),
            &format!("--secure-port={port}"),
            &format!("--service-cluster-ip-range={SERVICE_RANGE}"),
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--client-ca-file=ca.crt",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=accounts.pub",
            "--service-account-signing-key-file=accounts.key",
            "--audit-policy-file=audit-policy.yaml",
            "--audit-log-path=audit.log",
            "--audit-log-mode=blocking",
            "--audit-log-maxsize=100000",
            "--allow-privileged",
            "--kubelet-preferred-address-types=InternalIP",
            // Nothing would lift the taint that this puts on a new node.
            "--disable-admission-plugins=TaintNodesByCondition",
        ]);
        let url = format!("https://127.0.0.1:{port}");
        let api = Api::new(&url, &authority.certificate, token)?;
        let paths = ["/readyz", "/api/v1/namespaces/kube-system", "/api/v1/namespaces/default"];
        let is_ready = || paths.iter().all(|path| matches!(api.get(path), Ok(Some(_))));
        Ok((Server::start(command, &dir.join("kube-apiserver.log"), is_ready)?, url))
    })
    .context("starting kube-apiserver")
}

/// Needs the administrator's kubeconfig in `dir`.
pub(crate) fn start_controllers(dir: &Path, api: &Api) -> Result<Server> {
    let mut command = Server::command(&tools::KUBE_CONTROLLER_MANAGER.ensure()?, dir);
    command.args([
        "--kubeconfig=kubeconfig",
        "--leader-elect=false",
        "--secure-port=0",
        "--root-ca-file=ca.crt",
        "--service-account-private-key-file=accounts.key",
        "--kube-api-qps=500",
        "--kube-api-burst=1000",
        "--flex-volume-plugin-dir=volume-plugins",
        // The simulated node sends no heartbeat, and must not be evicted for it.
        "--controllers=*,-nodelifecycle",
    ]);
    let account = "/api/v1/namespaces/default/serviceaccounts/default";
    let is_ready = || matches!(api.get(account), Ok(Some(_)));
    Server::start(command, &dir.join("kube-controller-manager.log"), is_ready)
        .context("starting kube-controller-manager")
}
