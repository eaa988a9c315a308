//! Installing from conda-forge.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use isoform_test_support::candidates;

/// Makes a new environment at `prefix` that holds `package`, or several with spaces between.
pub(super) fn install(package: &str, prefix: &Path) -> Result<()> {
    let conda = ["micromamba", "mamba", "conda"]
        .into_iter()
        .find_map(|name| candidates("PATH", name).next());
    let conda = conda.context("none of micromamba, mamba and conda is on PATH")?;
    // What an interrupted install left behind is not an environment, and would be refused.
    let _ = fs::remove_dir_all(prefix);
    let output = Command::new(&conda)
        .args(["create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge"])
        .arg("--prefix")
        .arg(prefix)
        .args(package.split(' '))
        .stdin(Stdio::null())
        .output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{} failed: {}", conda.display(), errors.trim());
    Ok(())
}
