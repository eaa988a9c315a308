//! Development tasks: `cargo xtask --help`.

mod bench;
mod cluster;
mod demo;
mod dist;
mod layers;
mod lint;
mod setup;
mod shell;
mod test;

use anyhow::Result;
use clap::Parser;

/// Development tasks for Isoform. Each installs what it needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Test(test::TestArgs),
    /// Check formatting and run the linters, with warnings denied
    Lint,
    /// Check only that no crate has an import circle or a forbidden dependency; part of `lint`
    Layers,
    Demo(demo::DemoArgs),
    Cluster(cluster::ClusterArgs),
    Bench(bench::BenchArgs),
    Dist(dist::DistArgs),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Test(args) => test::run(&args),
        Task::Lint => lint::run(),
        Task::Layers => layers::run(),
        Task::Demo(args) => demo::run(&args),
        Task::Bench(args) => bench::run(&args),
        Task::Dist(args) => dist::run(&args),
        Task::Cluster(args) => cluster::run(&args),
    }
}
