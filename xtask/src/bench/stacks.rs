//! What large stacks and distant state cost Isoform alone.

use std::time::Duration;

use anyhow::Result;
use isoform_test_cluster::minio::{BUCKET, Fault, Minio, Proxy};
use isoform_test_cluster::{Cluster, unique};

use super::measure::Bench;
use super::{objects, workload};

const COMPONENT: &str = r#"
inputs:
  name: {type: string}
resources:
  settings:
    type: kubernetes:v1/ConfigMap
    forEach: [a, b, c, d, e, f, g, h, i, j]
    properties:
      metadata: {name: "${inputs.name}-${each.key}"}
      data: {owner: "${inputs.name}"}
"#;

/// A thousand instances of a component with ten resources.
pub fn validate(bench: &mut Bench) -> Result<()> {
    let names: Vec<_> = (0..1000).map(|index| format!("site-{index}")).collect();
    let stack = format!(
        "name: bench\nresources:\n  site:\n    type: ./site.yaml\n    forEach: [{}]\n    \
         properties: {{name: '${{each.key}}'}}\n",
        names.join(", ")
    );
    for _ in 0..bench.runs {
        let runner = bench.runner(None)?;
        runner.write("site.yaml", COMPONENT)?;
        runner.write("Isoform.yaml", &stack)?;
        bench.isoform("`isoform validate`", &runner, "validate")?;
    }
    bench.print("10000 resources from components");
    Ok(())
}

pub fn latency(bench: &mut Bench, cluster: &Cluster) -> Result<()> {
    let proxy = Minio::shared()?.proxy()?;
    proxy.set(Fault::Slow(Duration::from_millis(50)));
    for _ in 0..bench.runs {
        up(bench, cluster, 1000, None, "`isoform up`, local state")?;
        up(bench, cluster, 1000, Some(&proxy), "`isoform up`, S3 50 ms away")?;
    }
    bench.print("1000 objects");

    proxy.set(Fault::None);
    let mut written = Vec::new();
    for size in [100, 1000] {
        let before = (proxy.writes(), proxy.bytes_written());
        up(bench, cluster, size, Some(&proxy), &format!("{size} objects"))?;
        written.push((size, proxy.writes() - before.0, proxy.bytes_written() - before.1));
    }
    bench.print("`isoform up`, S3 on loopback");
    println!("| Objects | Writes to S3 | Bytes |\n|--:|--:|--:|");
    written.iter().for_each(|(size, writes, bytes)| println!("| {size} | {writes} | {bytes} |"));
    println!();
    Ok(())
}

fn up(
    bench: &mut Bench,
    cluster: &Cluster,
    size: usize,
    s3: Option<&Proxy>,
    label: &str,
) -> Result<()> {
    let (mut runner, manifests) = objects::prepare(bench, cluster, size)?;
    runner.write("Isoform.yaml", &workload::stack(&manifests))?;
    runner.env.push(("ISOFORM_PASSPHRASE", "a passphrase for the benchmark".into()));
    if let Some(proxy) = s3 {
        runner.env.extend(proxy.env());
        runner.env.push(("ISOFORM_BACKEND", format!("s3://{BUCKET}/{}", unique("bench"))));
    }
    bench.isoform(label, &runner, "up --yes")
}
