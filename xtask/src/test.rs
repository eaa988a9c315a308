//! `cargo xtask test`

use std::{env, fs, thread};

use anyhow::{Result, ensure};
use isoform_test_cluster::process::Scratch;
use isoform_test_support::skips;

use crate::setup::{self, WORKSPACES};
use crate::shell::{self, cargo};

/// Build everything and run the tests of the host and the guests
#[derive(clap::Args)]
pub struct TestArgs {
    /// Arguments for the test programs, such as a part of a test's name
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    filter: Vec<String>,
}

pub fn run(args: &TestArgs) -> Result<()> {
    let tools = setup::tools()?;
    let python = setup::python()
        .inspect_err(|error| eprintln!("warning: some tests cannot run: {error:#}"))
        .ok();
    let binary = setup::binary()?;

    let inherited = env::var_os("PATH").unwrap_or_default();
    let first = [tools.clone()].into_iter().chain(python.clone());
    let path = env::join_paths(first.chain(env::split_paths(&inherited)))?;
    // End-to-end tests spend more than half of their time waiting for a cluster.
    let threads = thread::available_parallelism().map_or(4, |cores| (cores.get() * 3).min(12));

    let scratch = Scratch::new("isoform-skips-")?;
    let log = scratch.path().join("log");
    fs::write(&log, "")?;

    let outcome = shell::run_all(WORKSPACES.map(|workspace| {
        let mut test = cargo(workspace);
        test.args(["test", "--workspace", "--no-fail-fast", "--"]).args(&args.filter);
        test.env("PATH", &path).env("ISOFORM_TEST_TOOLS", &tools).env(skips::LOG, &log);
        test.envs(python.iter().map(|bin| ("ISOFORM_TEST_PYTHON", bin.join("python"))));
        for (name, default) in [
            ("ISOFORM_TEST_BINARY", binary.clone().into_os_string()),
            ("RUST_TEST_THREADS", threads.to_string().into()),
        ] {
            test.env(name, env::var_os(name).unwrap_or(default));
        }
        test
    }));

    let skipped = fs::read_to_string(log)?;
    eprintln!("\n{}", skips::summary(&skipped));
    // A skip on a helper thread fails only that thread.
    ensure!(skipped.is_empty() || !skips::is_strict(), "ISOFORM_TEST_STRICT forbids skipping");
    outcome
}
