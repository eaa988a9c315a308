//! `cargo xtask bench`

mod builds;
mod charts;
mod context;
mod example;
mod measure;
mod objects;
mod picture;
mod policies;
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

/// In the order in which they run.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Suite {
    /// The binary and its providers
    Sizes,
    /// The memory of examples/doks
    Example,
    /// Installing ingress-nginx
    Release,
    /// Validating 10,000 resources
    Validate,
    /// Rendering large charts
    Charts,
    /// Hashing an image's context of 1 GB
    Context,
    /// Building each language's template
    Templates,
    /// Building the bundled providers
    Bundled,
    /// Deploying many objects with state in S3, 50 ms away
    Latency,
    /// Previewing 1,000 objects under 20 policies
    Policies,
    /// Deploying and previewing many objects
    Objects,
}

pub fn run(args: &BenchArgs) -> Result<()> {
    if let [dir, namespace, size] = args.floor.as_slice() {
        return objects::floor(&Cluster::join(dir.as_ref())?, namespace, size.parse()?);
    }
    let isoform = setup::release_binary(args.binary.as_deref())?;
    let mut bench =
        Bench::new(isoform, Scratch::new("isoform-bench-")?, args.runs, !args.no_peers)?;
    let is_wanted = |suite: &&Suite| args.suites.is_empty() || args.suites.contains(suite);
    for suite in Suite::value_variants().iter().filter(is_wanted) {
        match suite {
            Suite::Sizes => sizes::print(&bench.isoform),
            Suite::Example => example::doks(&bench),
            Suite::Release => charts::install(&mut bench),
            Suite::Validate => stacks::validate(&mut bench),
            Suite::Charts => charts::render(&mut bench),
            Suite::Context => context::hash(&mut bench),
            Suite::Templates => builds::templates(&mut bench),
            Suite::Bundled => builds::bundled(&mut bench),
            Suite::Latency => stacks::latency(&mut bench, &Cluster::start(Parts::All)?),
            Suite::Policies => policies::preview(&mut bench, &Cluster::start(Parts::All)?),
            Suite::Objects => {
                args.sizes.iter().try_for_each(|size| objects::compare(&mut bench, *size))
            }
        }?;
    }
    Ok(())
}
