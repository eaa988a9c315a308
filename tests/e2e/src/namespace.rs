//! A test's own part of a cluster.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use isoform_test_cluster::{Behaviour, Cluster, Recording, Request, User, tools, unique};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::invocation::Invocation;
use crate::output::Output;
use crate::project::Project;
use crate::real_cluster::RealCluster;
use crate::resources::collection;
use crate::text::dedent;
use crate::words::Words;

enum Place<'a> {
    Simulated { cluster: &'a Cluster, user: Box<User>, recording: Recording },
    Real(&'static RealCluster),
}

/// A new namespace, and a user who may do anything and whose context defaults to it.
///
/// Objects are named by a plural such as `deployments`, or by `GROUP/VERSION/PLURAL`. The methods
/// that read and write them act as another user, and so never show in [`requests`](Self::requests).
pub struct Namespace<'a> {
    name: String,
    place: Place<'a>,
    files: TempDir,
}

impl<'a> Namespace<'a> {
    /// On the shared cluster, with its simulated node. The name starts with `prefix`.
    pub fn new(prefix: &str) -> Self {
        Self::on(Cluster::shared().unwrap(), prefix)
    }

    /// On the given cluster.
    pub fn on(cluster: &'a Cluster, prefix: &str) -> Self {
        Self::named(cluster, &unique(prefix))
    }

    /// With exactly this name, to have the same one on two clusters.
    pub fn named(cluster: &'a Cluster, name: &str) -> Self {
        cluster.api().create("/api/v1/namespaces", &json!({"metadata": {"name": name}})).unwrap();
        let user = Box::new(cluster.user(name).unwrap());
        let (kubeconfig, recording) = (user.kubeconfig(name), user.record().unwrap());
        Self::with(name, Place::Simulated { cluster, user, recording }, &kubeconfig)
    }

    /// On a cluster with real pods, or `None` if the test is skipped for want of one.
    ///
    /// It has the images `local/busybox:1` and `:2` and can pull no other. Commands run in its
    /// network namespace, where the machine's own loopback servers cannot be reached.
    pub fn with_real_pods(prefix: &str) -> Option<Self> {
        let (cluster, name) = (RealCluster::shared()?, unique(prefix));
        let mut kubeconfig = cluster.kubeconfig.clone();
        kubeconfig["contexts"][0]["context"]["namespace"] = json!(name);
        let namespace = Self::with(&name, Place::Real(cluster), &kubeconfig);
        namespace.kubectl(&["create", "namespace", &name]);
        Some(namespace)
    }

    fn with(name: &str, place: Place<'a>, kubeconfig: &Value) -> Self {
        let namespace = Self { name: name.to_owned(), place, files: TempDir::new().unwrap() };
        fs::write(namespace.kubeconfig(), format!("{kubeconfig:#}\n")).unwrap();
        fs::set_permissions(namespace.kubeconfig(), fs::Permissions::from_mode(0o600)).unwrap();
        namespace
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The user's kubeconfig file.
    pub fn kubeconfig(&self) -> PathBuf {
        self.files.path().join("kubeconfig")
    }

    /// The content of that file, for a test to change.
    #[track_caller]
    pub fn kubeconfig_json(&self) -> Value {
        self.user().kubeconfig(&self.name)
    }

    /// An empty project whose `KUBECONFIG` leads here.
    pub fn project(&self) -> Project {
        let mut project = Project::new();
        project.env("KUBECONFIG", self.kubeconfig());
        if let Place::Real(cluster) = self.place {
            project.wrapper = cluster.wrapper();
        }
        project
    }

    /// Runs kubectl here, and asserts that it succeeds.
    #[track_caller]
    pub fn kubectl(&self, args: &(impl Words + ?Sized)) -> Output {
        self.kubectl_command(args).run().succeeds()
    }

    /// Runs `kubectl apply` on [`dedent`]ed YAML.
    #[track_caller]
    pub fn apply(&self, yaml: &str) {
        self.send("apply --validate=false", yaml);
    }

    /// Runs a kubectl command such as `create` on [`dedent`]ed YAML.
    #[track_caller]
    pub fn send(&self, command: &str, yaml: &str) {
        let kubectl = self.kubectl_command(command).arg("--filename=-");
        // An older kubectl takes whatever starts with a brace for JSON.
        kubectl.stdin(format!("---\n{}", dedent(yaml))).run().succeeds();
    }

    /// Prepares kubectl to run here.
    pub fn kubectl_command(&self, args: &(impl Words + ?Sized)) -> Invocation {
        let args = [vec!["--namespace", &self.name], args.words()].concat();
        let kubectl = Invocation::new(tools::KUBECTL.ensure().unwrap(), &args);
        let mut kubectl = kubectl.env("HOME", self.files.path());
        match self.place {
            Place::Simulated { cluster, .. } => {
                let cache = cluster.dir().join("kubectl-cache");
                kubectl.env("KUBECONFIG", cluster.kubeconfig()).env("KUBECACHEDIR", cache)
            }
            Place::Real(cluster) => {
                kubectl.wrapper = cluster.wrapper();
                kubectl.env("KUBECONFIG", self.kubeconfig())
            }
        }
    }

    /// An object, if it exists.
    #[track_caller]
    pub fn find(&self, resource: &str, name: &str) -> Option<Value> {
        self.read(&format!("{}/{name}", collection(resource, &self.name)))
    }

    /// Whether an object exists.
    #[track_caller]
    pub fn has(&self, resource: &str, name: &str) -> bool {
        self.find(resource, name).is_some()
    }

    /// An object that must exist.
    #[track_caller]
    pub fn get(&self, resource: &str, name: &str) -> Value {
        let Some(object) = self.find(resource, name) else { panic!("no {resource}/{name}") };
        object
    }

    /// The uid of an object that must exist.
    #[track_caller]
    pub fn uid(&self, resource: &str, name: &str) -> String {
        self.get(resource, name)["metadata"]["uid"].as_str().unwrap().to_owned()
    }

    /// The `data` of a ConfigMap that must exist.
    #[track_caller]
    pub fn data(&self, name: &str) -> Value {
        self.get("configmaps", name)["data"].take()
    }

    /// All objects of a kind by name, without the ConfigMap that Kubernetes puts everywhere.
    #[track_caller]
    pub fn list(&self, resource: &str) -> Vec<Value> {
        let list = self.read(&collection(resource, &self.name)).expect("the kind is served");
        let items = list["items"].as_array().unwrap().iter();
        items.filter(|item| item["metadata"]["name"] != "kube-root-ca.crt").cloned().collect()
    }

    /// The names in [`list`](Self::list).
    #[track_caller]
    pub fn names(&self, resource: &str) -> Vec<String> {
        let name = |item: &Value| item["metadata"]["name"].as_str().unwrap().to_owned();
        self.list(resource).iter().map(name).collect()
    }

    /// Asserts that there is no object of these kinds, which are separated by spaces.
    #[track_caller]
    pub fn assert_none(&self, resources: &str) {
        for resource in resources.words() {
            assert_eq!(self.names(resource), [""; 0], "{resource}");
        }
    }

    /// Sends a JSON merge patch as the field manager `manager`. `name` may end in a subresource.
    #[track_caller]
    pub fn patch(&self, resource: &str, name: &str, manager: &str, patch: Value) {
        let path = format!("{}/{name}?fieldManager={manager}", collection(resource, &self.name));
        self.cluster().api().patch(&path, &patch).unwrap().expect("the object exists");
    }

    /// Sets what present and future pods here do if their image contains `image`.
    pub fn behave(&self, image: &str, behaviour: Behaviour) {
        eprintln!("# pods with {image} are now {behaviour:?}");
        self.cluster().behave(&self.name, image, behaviour).unwrap();
    }

    /// The cluster, unless it is the one with real pods.
    #[track_caller]
    pub fn cluster(&self) -> &'a Cluster {
        self.simulated().0
    }

    /// The user of [`kubeconfig`](Self::kubeconfig).
    #[track_caller]
    pub fn user(&self) -> &User {
        self.simulated().1
    }

    /// All that the user has asked of the cluster, in order.
    #[track_caller]
    pub fn requests(&self) -> Vec<Request> {
        self.simulated().2.requests().unwrap()
    }

    /// The user's requests for a change while `action` runs, in order. Dry runs are left out.
    #[track_caller]
    pub fn writes<T>(&self, action: impl FnOnce() -> T) -> Vec<Request> {
        let recording = self.user().record().unwrap();
        action();
        recording.requests().unwrap().into_iter().filter(Request::is_write).collect()
    }

    /// Asserts that the user asks for no change while `action` runs.
    #[track_caller]
    pub fn assert_no_writes<T>(&self, action: impl FnOnce() -> T) {
        let writes = self.writes(action);
        assert!(writes.is_empty(), "expected no write, but the cluster got {writes:#?}");
    }

    #[track_caller]
    fn simulated(&self) -> (&'a Cluster, &User, &Recording) {
        match &self.place {
            Place::Simulated { cluster, user, recording } => (cluster, user, recording),
            Place::Real(_) => panic!("the cluster with real pods is reached only through kubectl"),
        }
    }

    fn read(&self, path: &str) -> Option<Value> {
        if let Place::Simulated { cluster, .. } = self.place {
            return cluster.api().get(path).unwrap();
        }
        let output = self.kubectl_command(&["get", "--raw", path]).quiet().run();
        (!output.stderr.contains("(NotFound)")).then(|| output.succeeds().json())
    }
}

impl Drop for Namespace<'_> {
    fn drop(&mut self) {
        match self.place {
            Place::Simulated { cluster, .. } if cluster.is_throwaway() => {}
            Place::Simulated { cluster, .. } => {
                let _ = cluster.api().delete(&format!("/api/v1/namespaces/{}", self.name));
            }
            // Its pods would go on using the processor.
            Place::Real(_) => {
                let delete = ["delete", "namespace", &self.name, "--wait=false"];
                let _ = self.kubectl_command(&delete).quiet().run();
            }
        }
    }
}
