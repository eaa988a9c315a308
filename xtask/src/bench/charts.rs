//! Rendering and installing public charts, beside Helm.

use std::fs;

use anyhow::{Context, Result};
use isoform_test_cluster::{Cluster, Parts, tools};
use serde_json::json;

use super::measure::{Bench, Runner};
use super::tofu;
use crate::shell::root;

pub fn render(bench: &mut Bench) -> Result<()> {
    for chart in ["kyverno", "argo-cd", "kube-prometheus-stack"] {
        for _ in 0..bench.runs {
            let runner = bench.runner(None)?;
            project(&runner, chart)?;
            let version = "--kube-version=1.34.3";
            for cache in ["", ", warm cache"] {
                let label = format!("{chart}: `isoform render`{cache}");
                bench.isoform(&label, &runner, &format!("render app {version}"))?;
            }
            if bench.peers {
                let (helm, args) =
                    (tools::HELM.ensure()?, ["template", "app", "chart.tgz", version]);
                bench.measure(&format!("{chart}: `helm template`"), &runner, &helm, &args)?;
            }
        }
    }
    bench.print("Rendering");
    Ok(())
}

/// The chart has cluster-wide objects, so each tool gets a cluster of its own.
pub fn install(bench: &mut Bench) -> Result<()> {
    let start = |bench: &Bench| -> Result<(Cluster, Runner)> {
        let cluster = Cluster::start(Parts::All)?;
        let runner = bench.runner(Some(&cluster.kubeconfig()))?;
        project(&runner, "ingress-nginx")?;
        Ok((cluster, runner))
    };
    for _ in 0..bench.runs {
        {
            let (_cluster, runner) = start(bench)?;
            bench.isoform("`isoform up`", &runner, "up --yes")?;
            fs::remove_dir_all(runner.dir.join("../.cache"))?;
            bench.empty_preview("`isoform preview`", &runner, "")?;
        }
        if !bench.peers {
            continue;
        }
        {
            let (_cluster, runner) = start(bench)?;
            let args = &["install", "app", "chart.tgz", "--wait"];
            bench.measure("`helm install --wait`", &runner, &tools::HELM.ensure()?, args)?;
        }
        let (cluster, runner) = start(bench)?;
        let settings = json!({"kubernetes": {"config_path": cluster.kubeconfig()}});
        let release = json!({"helm_release": {"app": {"name": "app", "chart": "./chart.tgz"}}});
        tofu::deploy(bench, &runner, &tofu::configuration("helm", &settings, &release))?;
    }
    bench.print("A release of ingress-nginx");
    Ok(())
}

/// Leaves the chart as `chart.tgz`, and a stack file with a release of it.
fn project(runner: &Runner, chart: &str) -> Result<()> {
    let archive = root().join(format!("../shared/data/charts/{chart}/chart.tgz"));
    fs::copy(&archive, runner.dir.join("chart.tgz"))
        .with_context(|| format!("reading {}", archive.display()))?;
    let stack = "name: bench\nresources:\n  app: {type: 'helm:Release', properties: {chart: ./chart.tgz}}\n";
    runner.write("Isoform.yaml", stack)
}
