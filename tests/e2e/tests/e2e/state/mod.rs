//! State on each backend: a directory, MinIO, and Secrets in the test cluster.

mod backends;
mod commands;
mod examples;
mod faults;
mod guards;
mod history;
mod kills;
mod locks;
mod pipelines;
mod plans;
mod secrets;

use isoform_e2e::cluster::minio::{BUCKET, Fault, Minio, Proxy};

const PASSPHRASE: &str = "correct horse battery staple";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Backend {
    Local,
    S3,
    Kubernetes,
}

/// Makes a module of three tests from a function that takes a [`Site`].
macro_rules! on_each_backend {
    ($test:ident) => {
        mod $test {
            use super::*;

            cases! {
                local => $test(Site::new(Backend::Local)),
                s3 => Site::with_s3(Backend::S3).map($test),
                kubernetes => $test(Site::new(Backend::Kubernetes)),
            }
        }
    };
}
use on_each_backend;

use crate::fixtures::*;

/// A project that deploys to a namespace of its own, and keeps its state in `backend`. Until a test
/// declares something else, its stack is the ConfigMap `settings`.
struct Site {
    ns: Namespace<'static>,
    project: Project,
    backend: Backend,
    proxy: Option<Proxy>,
}

impl Site {
    fn new(backend: Backend) -> Self {
        let (ns, mut project) = in_namespace();
        // However long this machine's name is, each revision of `history` takes one line.
        project.env("ISOFORM_PASSPHRASE", PASSPHRASE).env("COLUMNS", "250");
        let mut site = Self { ns, project, backend, proxy: None };
        site.switch_to(backend);
        site.declare(&[("settings", "")]);
        site
    }

    /// One with a local state, and these ConfigMaps up.
    #[track_caller]
    fn deployed(maps: &[(&str, &str)]) -> Self {
        let site = Self::new(Backend::Local);
        site.declare(maps).up().succeeds();
        site
    }

    /// One that can reach S3, or `None` if the test is skipped for want of MinIO.
    fn with_s3(backend: Backend) -> Option<Self> {
        tools::MINIO.require()?;
        let (mut site, proxy) = (Self::new(backend), Minio::shared().unwrap().proxy().unwrap());
        site.project.envs(proxy.env());
        Some(Self { proxy: Some(proxy), ..site })
    }

    /// The way to MinIO.
    fn s3(&self) -> &Proxy {
        self.proxy.as_ref().unwrap()
    }

    fn address(&self, backend: Backend) -> String {
        match backend {
            Backend::Local => "local".into(),
            Backend::S3 => format!("s3://{BUCKET}/{}", self.ns.name()),
            Backend::Kubernetes => format!("kubernetes://{}", self.ns.name()),
        }
    }

    fn switch_to(&mut self, backend: Backend) {
        self.backend = backend;
        self.project.env("ISOFORM_BACKEND", self.address(backend));
    }

    /// Declares ConfigMaps whose names are their addresses. `options` are the insides of maps.
    fn declare(&self, resources: &[(&str, &str)]) -> &Project {
        let map = |(name, options): &(&str, &str)| {
            object(name, "v1/ConfigMap", "data: {mode: live}", options)
        };
        self.project.declare(&[&resources.iter().map(map).collect::<String>()])
    }

    /// Runs `isoform`.
    #[must_use = "assert how it ended"]
    #[track_caller]
    fn isoform(&self, args: &(impl Words + ?Sized)) -> Output {
        self.project.isoform(args)
    }

    /// Starts an `up` that makes `gate`, and waits for [`Self::open_gate`] to make `after`.
    fn start_gated(&self, variables: &[(&str, &str)]) -> Running {
        let wait = "wait: \"${self.metadata.labels.open == 'yes'}\"";
        let up =
            self.declare(&[("gate", wait), ("after", "dependsOn: [gate]")]).command("up --yes");
        up.envs(variables.iter().copied()).spawn().until("the gate's record", || {
            self.ns.has("configmaps", "gate") && self.statuses() == ["gate unready"]
        })
    }

    fn open_gate(&self) {
        let open = json!({"metadata": {"labels": {"open": "yes"}}});
        self.ns.patch("configmaps", "gate", "test", open);
    }

    /// What `state ls` says of each resource.
    fn resources(&self) -> Vec<Value> {
        let listed = self.project.command("state ls --json").quiet().run().succeeds();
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
