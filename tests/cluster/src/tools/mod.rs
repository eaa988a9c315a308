//! The outside programs that tests run, and how each is found or installed.
//!
//! To add one, write a constant like those below and put it in [`OPTIONAL`].

mod conda;
mod release;

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use isoform_test_support::{candidates, is_executable, skip};

use self::release::Release;

/// A program that tests run.
pub struct Tool {
    /// Its name in the directory `ISOFORM_TEST_TOOLS`.
    pub name: &'static str,
    /// The name that its makers give it.
    program: &'static str,
    /// Where the version matters: arguments, and how the output must start.
    version: Option<(&'static [&'static str], &'static str)>,
    source: Source,
}

enum Source {
    /// A conda-forge package, and the upstream release to use without a conda-family tool.
    Conda(&'static str, Option<Release>),
    /// A Debian package. Installing it needs root, so that is left to the user or to CI.
    Debian(&'static str),
}

const ETCD_RELEASE: Option<Release> = Some(Release {
    url: "https://github.com/etcd-io/etcd/releases/download/v3.5.21/etcd-v3.5.21-{os}-{arch}.tar.gz",
    checksums: "https://github.com/etcd-io/etcd/releases/download/v3.5.21/SHA256SUMS",
});
const KUBERNETES: Option<Release> = Some(Release {
    url: "https://dl.k8s.io/release/v1.34.3/bin/{os}/{arch}/{program}",
    checksums: "{url}.sha256",
});
const KUBERNETES_SERVER: Source = Source::Conda("kubernetes-server=1.34.3", KUBERNETES);

/// The store behind the API server.
pub const ETCD: Tool = Tool::new("etcd", Source::Conda("etcd=3.4.16", ETCD_RELEASE));
/// The Kubernetes API server.
pub const KUBE_APISERVER: Tool = Tool::new("kube-apiserver", KUBERNETES_SERVER);
/// Kubernetes' built-in controllers.
pub const KUBE_CONTROLLER_MANAGER: Tool = Tool::new("kube-controller-manager", KUBERNETES_SERVER);
/// The Kubernetes client.
pub const KUBECTL: Tool =
    Tool::new("kubectl", Source::Conda("kubernetes-client=1.34.3", KUBERNETES));
/// The Helm whose rendering Isoform imitates.
pub const HELM: Tool = Tool {
    name: "helm",
    program: "helm",
    version: Some((&["version", "--short"], "v3.19")),
    source: Source::Conda(
        "kubernetes-helm=3.19.0",
        Some(Release {
            url: "https://get.helm.sh/helm-v3.19.0-{os}-{arch}.tar.gz",
            checksums: "{url}.sha256sum",
        }),
    ),
};
/// Helm 4, which must accept Isoform's release records too.
pub const HELM4: Tool = Tool {
    name: "helm4",
    program: "helm",
    version: Some((&["version", "--short"], "v4.")),
    source: Source::Conda(
        "kubernetes-helm=4.2.0",
        Some(Release {
            url: "https://get.helm.sh/helm-v4.2.0-{os}-{arch}.tar.gz",
            checksums: "{url}.sha256sum",
        }),
    ),
};
/// An S3 server that honours conditional writes.
pub const MINIO: Tool = Tool::new("minio", Source::Conda("minio-server=2025.01.20.14.49.07", None));
/// The tool whose keys and files Isoform's recipients use.
pub const AGE: Tool = Tool::new("age", Source::Conda("age=1.3.1", None));
/// What makes those keys.
pub const AGE_KEYGEN: Tool = Tool::new("age-keygen", AGE.source);
/// An OCI registry.
pub const DOCKER_REGISTRY: Tool = Tool::new("docker-registry", Source::Debian("docker-registry"));
/// An image builder that needs no daemon.
pub const BUILDAH: Tool = Tool::new("buildah", Source::Debian("buildah"));
/// OpenTofu, whose states `terraform:State` must read.
pub const TOFU: Tool = Tool::new("tofu", Source::Conda("opentofu=1.11.5", None));

/// The benchmark's peer, with its providers under `plugins` in the same prefix.
pub const TOFU_WITH_PROVIDERS: Tool = Tool::new(
    "tofu",
    Source::Conda(
        "opentofu=1.11.5 terraform-provider-kubernetes=3.1.0 terraform-provider-helm=3.1.2",
        None,
    ),
);

/// What a test cluster cannot do without.
pub const CLUSTER: &[Tool] = &[ETCD, KUBE_APISERVER, KUBE_CONTROLLER_MANAGER, KUBECTL];

/// What else `cargo xtask test` sets up. Without one of these, some tests are skipped.
pub const OPTIONAL: &[Tool] =
    &[HELM, HELM4, MINIO, TOFU, AGE, AGE_KEYGEN, DOCKER_REGISTRY, BUILDAH];

impl Tool {
    const fn new(name: &'static str, source: Source) -> Self {
        Self { name, program: name, version: None, source }
    }

    /// Looks in `ISOFORM_TEST_TOOLS`, `PATH`, `KUBEBUILDER_ASSETS` and among earlier installs.
    fn find(&self) -> Option<PathBuf> {
        let installed = self.prefix().map(|prefix| prefix.join("bin").join(self.program));
        candidates("ISOFORM_TEST_TOOLS", self.name)
            .chain(candidates("PATH", self.program))
            .chain(candidates("KUBEBUILDER_ASSETS", self.program))
            .chain(installed.filter(|path| is_executable(path)))
            .find(|path| self.has_version(path))
    }

    /// As [`ensure`](Self::ensure), but a failure skips the running test.
    #[track_caller]
    pub fn require(&self) -> Option<PathBuf> {
        self.ensure().map_or_else(|error| skip(&format!("{error:#}")), Some)
    }

    /// Finds the program, or else installs it into the user's cache.
    pub fn ensure(&self) -> Result<PathBuf> {
        if let Some(path) = self.find() {
            return Ok(path);
        }
        let (package, release) = match &self.source {
            Source::Conda(package, release) => (package, release),
            Source::Debian(package) => {
                bail!("{} is not installed; on Debian: apt-get install {package}", self.name)
            }
        };
        let prefix = self.prefix().context("neither XDG_CACHE_HOME nor HOME is set")?;
        let cache = prefix.parent().context("the cache has no directory")?;
        fs::create_dir_all(cache)?;
        let lock = File::create(cache.join("lock"))?;
        lock.lock()?;
        if let Some(path) = self.find() {
            return Ok(path);
        }

        eprintln!("Installing {} into {}", self.name, prefix.display());
        let path = prefix.join("bin").join(self.program);
        match (conda::install(package, &prefix), release) {
            (Ok(()), _) => {}
            (Err(why), Some(release)) => {
                release.install(self.program, &path).with_context(|| {
                    format!("{} could not be installed ({why:#}) nor downloaded", self.name)
                })?
            }
            (Err(why), None) => return Err(why.context(format!("installing {}", self.name))),
        }
        self.find().with_context(|| format!("{} is missing after the install", path.display()))
    }

    /// Each package has a prefix of its own, so that two versions can stand side by side.
    fn prefix(&self) -> Option<PathBuf> {
        let Source::Conda(package, _) = self.source else { return None };
        let cache = env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(".cache")))?;
        Some(cache.join("isoform-test-tools").join(package.replace(['=', ' '], "-")))
    }

    fn has_version(&self, path: &Path) -> bool {
        self.version.is_none_or(|(args, start)| {
            let output = Command::new(path).args(args).env("KUBECONFIG", "/dev/null").output();
            output.is_ok_and(|output| output.stdout.starts_with(start.as_bytes()))
        })
    }
}
