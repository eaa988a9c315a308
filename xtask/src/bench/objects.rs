//! Deploying many objects, with each tool in turn.

use std::{env, fs, thread};

use anyhow::{Result, anyhow};
use isoform_test_cluster::{Cluster, Parts, tools, unique};
use serde_json::{Value, json};

use super::measure::{Bench, Runner};
use super::{picture, tofu, workload};
use crate::shell::target_dir;

/// Beyond this the peers take many minutes.
const MOST_FOR_PEERS: usize = 1000;

/// As many requests at once as Isoform makes by default.
const CLIENTS: usize = 32;

pub fn compare(bench: &mut Bench, size: usize) -> Result<()> {
    // A cluster for each size, so that none is slowed by what the last one left.
    let cluster = &Cluster::start(Parts::All)?;
    for _ in 0..bench.runs {
        let (runner, manifests) = prepare(bench, cluster, size)?;
        runner.write("Isoform.yaml", &workload::stack(&manifests))?;
        bench.isoform("`isoform up`", &runner, "up --yes")?;
        bench.empty_preview("`isoform preview`, warm cache", &runner, "")?;
        bench.isoform("`isoform status`, warm cache", &runner, "status")?;
        fs::remove_dir_all(runner.dir.join("../.cache"))?;
        bench.empty_preview("`isoform preview`", &runner, "")?;
        bench.isoform("`isoform output`, which loads the state", &runner, "output")?;
        if size <= MOST_FOR_PEERS {
            let (runner, namespace) = (bench.runner(None)?, namespace(cluster)?);
            let (dir, count) = (cluster.dir().display().to_string(), size.to_string());
            let args = ["bench", "--floor", &dir, &namespace, &count];
            bench.measure("a bare client", &runner, &env::current_exe()?, &args)?;
            if bench.peers {
                peers(bench, cluster, size)?;
            }
        }
    }
    let rows = bench.print(&format!("{size} objects"));
    if size == MOST_FOR_PEERS && bench.peers {
        let file = target_dir().join("performance.svg");
        fs::write(&file, picture::bars(&rows))?;
        eprintln!("drew {}", file.display());
    }
    Ok(())
}

fn peers(bench: &mut Bench, cluster: &Cluster, size: usize) -> Result<()> {
    let (runner, manifests) = prepare(bench, cluster, size)?;
    runner.write("all.yaml", &workload::stream(&manifests))?;
    for verb in ["apply", "diff"] {
        let label = format!("`kubectl {verb} --server-side`");
        let mut args = vec![verb, "--server-side", "-f", "all.yaml"];
        // Validating, it reads the API's whole schema for each object, which is no fair fight.
        args.extend((verb == "apply").then_some("--validate=false"));
        bench.measure(&label, &runner, &tools::KUBECTL.ensure()?, &args)?;
    }

    let (runner, manifests) = prepare(bench, cluster, size)?;
    runner.write("Chart.yaml", "apiVersion: v2\nname: bench\nversion: 1.0.0\n")?;
    runner.write("templates/all.yaml", &workload::stream(&manifests))?;
    let args = ["install", &unique("bench"), "."];
    bench.measure("`helm install`, no wait", &runner, &tools::HELM.ensure()?, &args)?;

    let (runner, manifests) = prepare(bench, cluster, size)?;
    let configuration = workload::tofu(&manifests, &cluster.kubeconfig().display().to_string());
    tofu::deploy(bench, &runner, &configuration)
}

/// A fresh directory, and objects for a fresh namespace.
pub fn prepare(bench: &Bench, cluster: &Cluster, size: usize) -> Result<(Runner, Vec<Value>)> {
    let manifests = workload::manifests(&namespace(cluster)?, size);
    Ok((bench.runner(Some(&cluster.kubeconfig()))?, manifests))
}

fn namespace(cluster: &Cluster) -> Result<String> {
    let name = unique("bench");
    cluster.api().create("/api/v1/namespaces", &json!({"metadata": {"name": name}}))?;
    Ok(name)
}

/// A dry run and an apply of each object, as Isoform sends them, with no waiting and no state.
pub fn floor(cluster: &Cluster, namespace: &str, size: usize) -> Result<()> {
    let manifests = workload::manifests(namespace, size);
    let apply = |share: &[Value]| {
        // A client of its own, so that each thread keeps its connection.
        let own = Cluster::join(cluster.dir())?;
        for manifest in share {
            own.api().dry_run(&workload::path(manifest), manifest)?;
            own.api().apply(&workload::path(manifest), manifest)?;
        }
        anyhow::Ok(())
    };
    thread::scope(|scope| {
        let shares = manifests.chunks(size.div_ceil(CLIENTS).max(1));
        let threads: Vec<_> = shares.map(|share| scope.spawn(move || apply(share))).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().map_err(|_| anyhow!("a client died"))?)
    })
}
