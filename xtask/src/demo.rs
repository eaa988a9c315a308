//! `cargo xtask demo`

use std::path::PathBuf;
use std::{env, fs};

use anyhow::Result;
use isoform_test_cluster::process::Scratch;
use isoform_test_cluster::{Cluster, Parts, tools};

use crate::setup;
use crate::shell::{self, command, root};

/// Deploy an example to a throwaway cluster, roll out a change, and roll back a bad one
#[derive(clap::Args)]
pub struct DemoArgs {
    /// Run this binary instead of building one
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

pub fn run(args: &DemoArgs) -> Result<()> {
    let isoform = match &args.binary {
        Some(given) => setup::release_binary(Some(given))?,
        None => setup::binary()?,
    };
    let kubectl = tools::KUBECTL.ensure()?;
    eprintln!("\n# Starting a throwaway cluster: a real control plane and a simulated node");
    let cluster = Cluster::start(Parts::All)?;

    // A copy and a home of its own leave no state in the checkout and no key with the user.
    let scratch = Scratch::new("isoform-demo-")?;
    let project = scratch.path().join("shop");
    fs::create_dir(&project)?;
    fs::copy(root().join("examples/kubernetes/Isoform.yaml"), project.join("Isoform.yaml"))?;
    let prepare = |program, args: &[&str]| {
        let mut command = command(program);
        command.env_clear().current_dir(&project).args(args);
        for name in ["PATH", "TERM", "COLORTERM", "NO_COLOR", "LANG"] {
            command.envs(env::var_os(name).map(|value| (name, value)));
        }
        command.env("HOME", scratch.path()).env("KUBECONFIG", cluster.kubeconfig());
        command
    };
    let run = |program, args: &[&str]| shell::run(&mut prepare(program, args));
    let fail = |args: &[&str]| {
        let failed = run(&isoform, args).is_err();
        anyhow::ensure!(failed, "`isoform {}` was meant to fail", args.join(" "));
        Ok(())
    };
    let objects = ["get", "--namespace=shop", "configmaps,deployments,pods,services"];

    eprintln!("\n# Deploying examples/kubernetes");
    run(&isoform, &["up", "--yes"])?;
    run(&kubectl, &objects)?;

    eprintln!("\n# A config change: a new ConfigMap, a rollout, and only then the old one goes");
    run(&isoform, &["config", "set", "greeting", "Bonjour"])?;
    run(&isoform, &["up", "--yes"])?;
    run(&kubectl, &objects)?;

    eprintln!("\n# A bad release: another config, and an image that crashes");
    let bad = ["--config=greeting=Hallo", "--config=image=nginx:sim-crash"];
    fail(&[&["up", "--yes", "--message=Greet in German"][..], &bad].concat())?;

    eprintln!("\n# What is wrong, and who did it");
    fail(&["status"])?;
    run(&isoform, &["history"])?;

    eprintln!("\n# Back to the last good release, from an empty directory");
    let mut rollback = prepare(&isoform, &["rollback", "--project=shop", "--yes"]);
    shell::run(
        rollback.current_dir(scratch.path()).env("ISOFORM_BACKEND", project.join(".isoform")),
    )?;
    run(&isoform, &["status"])?;

    eprintln!("\n# Nothing is left to do");
    run(&isoform, &["preview", "--expect-no-changes"])?;

    eprintln!("\n# Cleaning up");
    run(&isoform, &["destroy", "--yes"])
}
