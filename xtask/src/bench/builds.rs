//! What it costs to build a provider: each language's template, and the bundled ones.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::Result;

use super::measure::{Bench, Runner};
use super::sizes::BUNDLED;
use crate::setup::{self, WASM_TARGET};
use crate::shell::{self, command, root};

/// A language, the file to edit before a rebuild, and what downloads its packages.
const TEMPLATES: [(&str, &str, &[&str]); 4] = [
    ("rust", "src/note.rs", &["cargo", "fetch"]),
    ("c", "src/provider.c", &[]),
    ("typescript", "src/provider.ts", &["npm", "install", "--no-audit", "--no-fund"]),
    ("python", "provider.py", &[]),
];

pub fn templates(bench: &mut Bench) -> Result<()> {
    let (isoform, mut sizes) = (bench.isoform.clone(), Vec::new());
    for (language, source, download) in TEMPLATES {
        let mut size = 0;
        for _ in 0..bench.runs {
            let mut runner = with_toolchains(bench)?;
            let new = ["provider", "new", "acme", "--lang", language];
            shell::read(command(&isoform).current_dir(&runner.dir).args(new))?;
            runner.dir.push("acme");
            if let [program, args @ ..] = download {
                shell::read(command(program).current_dir(&runner.dir).args(args))?;
            }
            bench.isoform(&format!("{language}: build from clean"), &runner, "provider build")?;
            let source = runner.dir.join(source);
            fs::write(&source, fs::read_to_string(&source)?.replace("named piece", "piece"))?;
            bench.isoform(&format!("{language}: after an edit"), &runner, "provider build")?;
            bench.isoform(
                &format!("{language}: first run"),
                &runner,
                "provider inspect ./acme.wasm",
            )?;
            size = fs::metadata(runner.dir.join("acme.wasm"))?.len();
        }
        sizes.push(format!("| {language} | {} KB |", size.div_ceil(1000)));
    }
    bench.print("Templates");
    println!("| Template | Size |\n|---|--:|\n{}\n", sizes.join("\n"));
    Ok(())
}

pub fn bundled(bench: &mut Bench) -> Result<()> {
    let manifest = root().join("providers/Cargo.toml").display().to_string();
    shell::run(shell::cargo("providers").args(["fetch", "--locked"]))?;
    for name in BUNDLED {
        for _ in 0..bench.runs {
            let package = format!("--package=isoform-provider-{name}");
            let mut args = vec!["build", "--release", "--target", WASM_TARGET, &package];
            args.extend(["--manifest-path", &manifest, "--target-dir", "target"]);
            bench.measure(name, &with_toolchains(bench)?, "cargo".as_ref(), &args)?;
        }
    }
    bench.print("Bundled providers, built from clean");
    Ok(())
}

/// A runner that finds Rust and the Python packages, though its home is empty.
fn with_toolchains(bench: &Bench) -> Result<Runner> {
    let mut runner = bench.runner(None)?;
    for (name, default) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        let default = || env::home_dir().unwrap_or_default().join(default);
        let path = env::var_os(name).map_or_else(default, PathBuf::from);
        runner.env.push((name, path.display().to_string()));
    }
    runner.env.push(("CARGO_NET_OFFLINE", "true".into()));
    runner.env.push(("PATH", format!("{}:{}", setup::python()?.display(), env::var("PATH")?)));
    Ok(runner)
}
