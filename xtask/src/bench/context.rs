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
    let (isoform, runner) = (bench.isoform.clone(), bench.runner(None)?);
    let app = runner.dir.join("app");
    fs::create_dir_all(&app)?;
    fs::write(app.join("Dockerfile"), "FROM scratch\nCOPY . /\n")?;
    fs::write(runner.dir.join("Isoform.yaml"), STACK)?;
    bench.measure(
        "empty context: `isoform preview`, cold cache",
        &runner,
        &isoform,
        &["preview"],
    )?;
    bench.measure("empty context: `isoform preview`", &runner, &isoform, &["preview"])?;
    for index in 0..FILES {
        let directory = app.join(format!("src/package-{}", index / FILES_IN_A_DIRECTORY));
        fs::create_dir_all(&directory)?;
        let content = format!("{index:09}\n").repeat(FILE_BYTES / 10);
        fs::write(directory.join(format!("file-{index}.txt")), content)?;
    }
    for _ in 0..bench.runs {
        bench.measure(
            "1 GB in 50,000 files: `isoform preview`",
            &runner,
            &isoform,
            &["preview"],
        )?;
        let script = ["-c", "find app -type f -exec sha256sum {} + > /dev/null"];
        bench.measure("1 GB in 50,000 files: `sha256sum`", &runner, "sh", &script)?;
    }
    fs::remove_dir_all(app)?;
    bench.print("Hashing a build context");
    Ok(())
}
