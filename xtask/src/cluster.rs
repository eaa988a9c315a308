//! `cargo xtask cluster`

use std::path::PathBuf;
use std::thread;

use anyhow::Result;
use isoform_test_cluster::process::Scratch;
use isoform_test_cluster::{Cluster, Parts};

/// Run a test cluster in the foreground, for test runs to share or to try things by hand
#[derive(clap::Args)]
pub struct ClusterArgs {
    /// A new directory for its files, which is removed when the cluster ends
    #[arg(long)]
    dir: Option<PathBuf>,
}

pub fn run(args: &ClusterArgs) -> Result<()> {
    let dir = args.dir.as_deref().map_or_else(|| Scratch::new("isoform-cluster-"), Scratch::at)?;
    let cluster = Cluster::start_in(dir, Parts::All)?;
    eprintln!("The cluster is ready at {}. Ctrl-C ends it.\n", cluster.server());
    println!("export ISOFORM_TEST_CLUSTER='{}'", cluster.dir().display());
    println!("export KUBECONFIG='{}'", cluster.kubeconfig().display());
    loop {
        thread::park();
    }
}
