//! Hashing a large build context, beside `sha256sum`.

use std::fs;

use anyhow::Result;

use super::measure::Bench;

const FILES: usize = 50_000;
const FILE_BYTES: usize = 20_000;
const FILES_IN_A_DIRECTORY: usize = 50;

/// A repository that is unknown until apply keeps the preview from asking any registry.
const STACK: &str = "name: bench
resources:
  host: {type: 'local:Command', properties: {create: 'true'}}
  image: {type: 'oci:Image', properties: {repository: '${host.stdout}/app', context: app}}
";

pub fn hash(bench: &mut Bench) -> Result<()> {
    let runner = bench.runner(None)?;
    runner.write("app/Dockerfile", "FROM scratch\nCOPY . /\n")?;
    runner.write("Isoform.yaml", STACK)?;
    bench.isoform("empty context: `isoform preview`, cold cache", &runner, "preview")?;
    bench.isoform("empty context: `isoform preview`", &runner, "preview")?;
    for index in 0..FILES {
        let path = format!("app/src/package-{}/file-{index}.txt", index / FILES_IN_A_DIRECTORY);
        runner.write(&path, &format!("{index:09}\n").repeat(FILE_BYTES / 10))?;
    }
    for _ in 0..bench.runs {
        bench.isoform("1 GB in 50,000 files: `isoform preview`", &runner, "preview")?;
        let script = &["-c", "find app -type f -exec sha256sum {} + > /dev/null"];
        bench.measure("1 GB in 50,000 files: `sha256sum`", &runner, "sh".as_ref(), script)?;
    }
    fs::remove_dir_all(runner.dir.join("app"))?;
    bench.print("Hashing a build context");
    Ok(())
}
