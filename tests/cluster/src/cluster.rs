//! A cluster: starting one, joining one that runs, and making users in it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::api::Api;
use crate::node::{self, Behaviour, Node};
use crate::pki::{self, KeyedCertificate};
use crate::process::{Scratch, Server, once};
use crate::user::{Credential, User};
use crate::{control_plane, unique};

/// How much of a cluster to start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parts {
    /// etcd and the API server. No pod appears, and a deleted namespace never goes away.
    ApiServer,
    /// Also the controller manager and the simulated node.
    All,
}

/// A Kubernetes cluster on loopback. One that this process started ends when it is dropped.
pub struct Cluster {
    dir: PathBuf,
    server: String,
    authority: KeyedCertificate,
    api: Api,
    // In the order in which they must end.
    node: Option<Node>,
    servers: Vec<Server>,
    scratch: Option<Scratch>,
}

impl Cluster {
    /// The whole cluster that the tests of a process share: the one in the directory that
    /// `ISOFORM_TEST_CLUSTER` names, or else one that is started on first use.
    pub fn shared() -> Result<&'static Self> {
        static CLUSTER: OnceLock<Result<Cluster>> = OnceLock::new();
        once(&CLUSTER, || match env::var_os("ISOFORM_TEST_CLUSTER") {
            Some(dir) if !dir.is_empty() => Self::join(dir.as_ref()),
            _ => Self::start(Parts::All),
        })
    }

    /// A second shared cluster, of [`Parts::ApiServer`] only, started on first use.
    pub fn second() -> Result<&'static Self> {
        static CLUSTER: OnceLock<Result<Cluster>> = OnceLock::new();
        once(&CLUSTER, || Self::start(Parts::ApiServer))
    }

    /// Starts a cluster of its own for the caller.
    pub fn start(parts: Parts) -> Result<Self> {
        Self::start_in(Scratch::new("isoform-cluster-")?, parts)
    }

    /// Starts a cluster with its files in `scratch`.
    pub fn start_in(scratch: Scratch, parts: Parts) -> Result<Self> {
        let dir = scratch.path().to_owned();
        let authority = pki::new_authority()?;
        let token = control_plane::write_files(&dir, &authority)?;
        let (etcd, etcd_url) = control_plane::start_etcd(&dir)?;
        let (api_server, server) =
            control_plane::start_api_server(&dir, &etcd_url, &authority, &token)?;

        let mut cluster = Self::connect(dir, server, &token)?;
        cluster.servers = vec![api_server, etcd];
        cluster.scratch = Some(scratch);
        let admin = cluster.as_user("admin".into(), Credential::Token(token));
        fs::write(cluster.kubeconfig(), format!("{:#}\n", admin.kubeconfig("default")))?;
        // Helm warns about a kubeconfig that others can read.
        fs::set_permissions(cluster.kubeconfig(), fs::Permissions::from_mode(0o600))?;
        if parts == Parts::All {
            cluster.node = Some(Node::start(&cluster.api, &pki::server(&authority)?)?);
            let controllers = control_plane::start_controllers(&cluster.dir, &cluster.api)?;
            cluster.servers.insert(0, controllers);
        }
        Ok(cluster)
    }

    /// Connects to a cluster that another process runs in `dir`.
    pub fn join(dir: &Path) -> Result<Self> {
        let join = || -> Result<Self> {
            let config: Value = serde_json::from_slice(&fs::read(dir.join("kubeconfig"))?)?;
            let text = |pointer| {
                let value = config.pointer(pointer).and_then(Value::as_str);
                value.map(str::to_owned).with_context(|| format!("its kubeconfig lacks {pointer}"))
            };
            let (server, token) =
                (text("/clusters/0/cluster/server")?, text("/users/0/user/token")?);
            let cluster = Self::connect(dir.canonicalize()?, server, &token)?;
            cluster.api.get("/version")?;
            Ok(cluster)
        };
        join().with_context(|| {
            format!("no cluster runs in {}; `cargo xtask cluster` starts one", dir.display())
        })
    }

    fn connect(dir: PathBuf, server: String, token: &str) -> Result<Self> {
        let certificate = fs::read_to_string(dir.join("ca.crt"))?;
        let key = fs::read_to_string(dir.join("ca.key"))?;
        let api = Api::new(&server, &certificate, token)?;
        let authority = KeyedCertificate { certificate, key };
        Ok(Self { dir, server, authority, api, node: None, servers: vec![], scratch: None })
    }

    /// Whether it ends with this process, so that nothing in it needs cleaning up.
    pub fn is_throwaway(&self) -> bool {
        self.scratch.is_some()
    }

    /// The directory with its keys and logs.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The API server's URL.
    pub fn server(&self) -> &str {
        &self.server
    }

    /// The authority's certificate, as PEM.
    pub fn authority(&self) -> &str {
        &self.authority.certificate
    }

    /// The administrator's kubeconfig file.
    pub fn kubeconfig(&self) -> PathBuf {
        self.dir.join("kubeconfig")
    }

    /// The administrator's connection.
    pub fn api(&self) -> &Api {
        &self.api
    }

    /// A new user who may do anything, with a client certificate. Making one costs no request.
    pub fn user(&self, prefix: &str) -> Result<User> {
        let name = unique(prefix);
        let certificate = pki::client(&self.authority, &name)?;
        Ok(self.as_user(name, Credential::Certificate(certificate)))
    }

    /// A new service account in `namespace`, with a token. It may do nothing until a binding
    /// names it.
    pub fn service_account(&self, namespace: &str, name: &str) -> Result<User> {
        let accounts = format!("/api/v1/namespaces/{namespace}/serviceaccounts");
        self.api.create(&accounts, &json!({"metadata": {"name": name}}))?;
        let request = json!({"spec": {"expirationSeconds": 86_400}});
        let reply = self.api.create(&format!("{accounts}/{name}/token"), &request)?;
        let token = reply["status"]["token"].as_str().context("the reply has no token")?;
        let name = format!("system:serviceaccount:{namespace}:{name}");
        Ok(self.as_user(name, Credential::Token(token.to_owned())))
    }

    /// Sets what present and future pods in `namespace` do if their image contains `image`.
    pub fn behave(&self, namespace: &str, image: &str, behaviour: Behaviour) -> Result<()> {
        node::set_behaviour(&self.api, namespace, image, behaviour)
    }

    fn as_user(&self, name: String, credential: Credential) -> User {
        let (server, authority) = (self.server.clone(), self.authority.certificate.clone());
        User { name, credential, server, authority, audit_log: self.dir.join("audit.log") }
    }
}
