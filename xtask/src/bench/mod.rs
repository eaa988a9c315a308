//! `cargo xtask bench`

mod builds;
mod charts;
mod context;
mod example;
mod measure;
mod objects;
mod picture;
mod sizes;
mod stacks;
mod tofu;
mod workload;

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use isoform_test_cluster::process::Scratch;
use isoform_test_cluster::{Cluster, Parts};

use self::measure::Bench;
use crate::setup;

/// Measure Isoform and its peers on one core, and print the medians as Markdown
#[derive(clap::Args)]
pub struct BenchArgs {
    /// What to measure; all if none is given
    suites: Vec<Suite>,
    /// How many times to run each command
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// The numbers of objects
    #[arg(long, value_delimiter = ',', default_value = "10,100,1000,10000")]
    sizes: Vec<usize>,
    /// Leave out OpenTofu, Helm and kubectl
    #[arg(long)]
    no_peers: bool,
    /// Measure this binary instead of building one
    #[arg(long)]
    binary: Option<PathBuf>,
    /// Be the bare client: a cluster's directory, a namespace and a number of objects
    #[arg(long, hide = true, num_args = 3)]
    floor: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Suite {
    /// Deploying and previewing many objects
    Objects,
    /// The same with state in S3, 50 ms away
    Latency,
    /// Rendering large charts
    Charts,
    /// Installing ingress-nginx
    Release,
    /// The memory of examples/doks
    Example,
    /// The binary and its providers
    Sizes,
    /// Hashing an image's context of 1 GB
    Context,
    /// Validating 10,000 resources
    Validate,
    /// Building each language's template
    Templates,
    /// Building the bundled providers
    Bundled,
}

pub fn run(args: &BenchArgs) -> Result<()> {
    if let [dir, namespace, size] = args.floor.as_slice() {
        return objects::floor(&Cluster::join(dir.as_ref())?, namespace, size.parse()?);
    }
    let isoform = setup::release_binary(args.binary.as_deref())?;
    let mut bench =
        Bench::new(isoform, Scratch::new("isoform-bench-")?, args.runs, !args.no_peers)?;
    let wanted = |suite| args.suites.is_empty() || args.suites.contains(&suite);
    if wanted(Suite::Sizes) {
        sizes::print(&bench.isoform)?;
    }
    if wanted(Suite::Example) {
        example::doks(&bench)?;
    }
    if wanted(Suite::Release) {
        charts::install(&mut bench)?;
    }
    if wanted(Suite::Validate) {
        stacks::validate(&mut bench)?;
    }
    if wanted(Suite::Charts) {
        charts::render(&mut bench)?;
    }
    if wanted(Suite::Context) {
        context::hash(&mut bench)?;
    }
    if wanted(Suite::Templates) {
        builds::templates(&mut bench)?;
    }
    if wanted(Suite::Bundled) {
        builds::bundled(&mut bench)?;
    }
    if wanted(Suite::Latency) {
        stacks::latency(&mut bench, &Cluster::start(Parts::All)?)?;
    }
    if wanted(Suite::Objects) {
        // A cluster for each size, so that none is slowed by what the last one left.
        for size in &args.sizes {
            objects::compare(&mut bench, &Cluster::start(Parts::All)?, *size)?;
        }
    }
    Ok(())
}
