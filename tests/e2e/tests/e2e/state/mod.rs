//! State on each backend: a directory, MinIO, and Secrets in the test cluster.

mod backends;
mod commands;
mod examples;
mod faults;
mod kills;
mod locks;
mod plans;
mod secrets;

use std::fs;
use std::path::{Path, PathBuf};

use isoform_e2e::cluster::minio::{BUCKET, Minio, Proxy};
use isoform_e2e::{Namespace, Project, Running};
use serde_json::{Value, json};

const PASSPHRASE: &str = "correct horse battery staple";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Backend {
    Local,
    S3,
    Kubernetes,
}

/// Makes a module of three tests from a function that takes a [`Backend`].
macro_rules! on_each_backend {
    ($test:ident) => {
        mod $test {
            #[test]
            fn local() {
                super::$test(super::Backend::Local);
            }

            #[test]
            fn s3() {
                super::$test(super::Backend::S3);
            }

            #[test]
            fn kubernetes() {
                super::$test(super::Backend::Kubernetes);
            }
        }
    };
}
use on_each_backend;

/// A project that deploys to a namespace of its own, and can reach every backend.
struct Site {
    ns: Namespace<'static>,
    project: Project,
    /// The way to MinIO.
    s3: Proxy,
}

impl Site {
    fn new(backend: Backend) -> Self {
        let ns = Namespace::new("state");
        let mut site =
            Self { project: ns.project(), ns, s3: Minio::shared().unwrap().proxy().unwrap() };
        for (name, value) in site.s3.env() {
            site.project.env(name, value);
        }
        site.project.env("ISOFORM_PASSPHRASE", PASSPHRASE);
        site.switch_to(backend);
        site
    }

    fn address(&self, backend: Backend) -> String {
        match backend {
            Backend::Local => "local".into(),
            Backend::S3 => format!("s3://{BUCKET}/{}", self.ns.name()),
            Backend::Kubernetes => format!("kubernetes://{}", self.ns.name()),
        }
    }

    fn switch_to(&mut self, backend: Backend) {
        let address = self.address(backend);
        self.project.env("ISOFORM_BACKEND", address);
    }

    /// Declares ConfigMaps whose names are their addresses. `options` are the insides of maps.
    fn declare(&self, resources: &[(&str, &str)]) {
        let declare = |(name, options): &(&str, &str)| {
            format!(
                "  {name}:\n    type: kubernetes:v1/ConfigMap\n    options: {{{options}}}\n    \
                 properties: {{metadata: {{name: {name}}}, data: {{mode: live}}}}\n"
            )
        };
        let resources: String = resources.iter().map(declare).collect();
        self.project.stack(&format!("name: shop\nresources:\n{resources}"));
    }

    /// Starts an `up` that makes `gate`, and waits for [`Self::open_gate`] to make `after`.
    fn start_gated(&self, variables: &[(&str, &str)]) -> Running {
        self.declare(&[
            ("gate", "wait: \"${self.metadata.labels.open == 'yes'}\""),
            ("after", "dependsOn: [gate]"),
        ]);
        let up = self.project.command(&["up", "--yes"]);
        let mut up = variables.iter().fold(up, |up, (name, value)| up.env(name, value)).spawn();
        up.until("the gate's record", |_| {
            self.ns.find("configmaps", "gate").is_some() && self.statuses() == ["gate unready"]
        });
        up
    }

    fn open_gate(&self) {
        let open = json!({"metadata": {"labels": {"open": "yes"}}});
        self.ns.patch("configmaps", "gate", "test", &open);
    }

    /// What `state ls` says of each resource.
    fn resources(&self) -> Vec<Value> {
        let listed = self.project.command(&["state", "ls", "--json"]).quiet().run().succeeds();
        let event = listed.events().into_iter().find(|event| event["resources"].is_array());
        event.unwrap()["resources"].as_array().unwrap().clone()
    }

    /// `ADDRESS STATUS` for each resource.
    fn statuses(&self) -> Vec<String> {
        let describe = |it: &Value| format!("{} {}", it["address"], it["status"]).replace('"', "");
        self.resources().iter().map(describe).collect()
    }

    /// The files in one area of the local state, in order.
    fn files(&self, area: &str) -> Vec<PathBuf> {
        files(&self.project.dir().join(".isoform/shop/dev").join(area))
    }
}

fn files(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let below = |path: PathBuf| if path.is_dir() { files(&path) } else { vec![path] };
    let mut files: Vec<_> = entries.flat_map(below).collect();
    files.sort();
    files
}
