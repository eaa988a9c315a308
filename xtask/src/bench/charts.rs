//! Rendering large charts, beside `helm template`.

use std::fs;

use anyhow::{Context, Result};
use isoform_test_cluster::tools;

use super::measure::Bench;
use crate::shell::root;

pub fn render(bench: &mut Bench) -> Result<()> {
    let isoform = bench.isoform.clone();
    for chart in ["kyverno", "argo-cd", "kube-prometheus-stack"] {
        for _ in 0..bench.runs {
            let runner = bench.runner(None)?;
            let archive = root().join(format!("../shared/data/charts/{chart}/chart.tgz"));
            fs::copy(&archive, runner.dir.join("chart.tgz"))
                .with_context(|| format!("reading {}", archive.display()))?;
            let stack = "name: bench\nresources:\n  app: {type: 'helm:Release', properties: {chart: ./chart.tgz}}\n";
            fs::write(runner.dir.join("Isoform.yaml"), stack)?;
            let version = "--kube-version=1.34.3";
            for cache in ["", ", warm cache"] {
                let label = format!("{chart}: `isoform render`{cache}");
                bench.measure(&label, &runner, &isoform, &["render", "app", version])?;
            }
            if bench.peers {
                let args = ["template", "app", "chart.tgz", version];
                bench.measure(
                    &format!("{chart}: `helm template`"),
                    &runner,
                    tools::HELM.ensure()?,
                    &args,
                )?;
            }
        }
    }
    bench.print("Rendering");
    Ok(())
}
