//! The cluster with a real kubelet that `../shared/tools/real-cluster` runs in a network namespace.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use isoform_test_cluster::process::AtExit;
use isoform_test_cluster::unique;
use isoform_test_support::{shared, skip};
use serde_json::Value;

use crate::invocation::Invocation;

pub(crate) struct RealCluster {
    script: PathBuf,
    name: String,
    /// The administrator's.
    pub kubeconfig: Value,
    _down: AtExit,
}

impl RealCluster {
    /// The one that the tests of this process share, started on first use.
    pub(crate) fn shared() -> Option<&'static Self> {
        static CLUSTER: OnceLock<RealCluster> = OnceLock::new();
        let script = shared("tools/real-cluster")?;
        if !rustix::process::geteuid().is_root() {
            return skip("real pods need root");
        }
        Some(CLUSTER.get_or_init(|| Self::start(script)))
    }

    fn start(script: PathBuf) -> Self {
        let name = unique("e2e");
        let down = AtExit::new(&[script.as_ref(), "down".as_ref(), name.as_ref()]).unwrap();
        let run = |args: String| {
            // It may install packages, with whatever settings this machine has for that.
            let invocation = Invocation::new(&script, &args).envs(env::vars_os());
            invocation.deadline(Duration::from_secs(1200)).quiet().run().succeeds()
        };
        run(format!("up {name}"));
        let kubeconfig =
            run(format!("run {name} -- kubectl config view --raw --output=json")).json();
        Self { script, name, kubeconfig, _down: down }
    }

    /// Words that make a command run where the cluster can be reached.
    pub(crate) fn wrapper(&self) -> Vec<OsString> {
        // The script sets KUBECONFIG, so the command's own is carried past it.
        const SHELL: &str =
            r#"name=$1; shift; exec "$0" run "$name" -- env "KUBECONFIG=$KUBECONFIG" "$@""#;
        vec!["sh".into(), "-c".into(), SHELL.into(), (&self.script).into(), (&self.name).into()]
    }
}
