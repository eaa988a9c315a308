//! `cargo xtask dist`

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::setup;
use crate::shell::{self, command, root};

/// A shell, and the name under which it looks for a command's completions.
const COMPLETIONS: [(&str, &str); 3] =
    [("bash", "isoform.bash"), ("zsh", "_isoform"), ("fish", "isoform.fish")];

/// Make a release archive for this platform, and its checksum, in dist/
#[derive(clap::Args)]
pub struct DistArgs {
    /// Pack this binary instead of building one
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Link statically against musl, so that the binary runs on any Linux; needs `musl-gcc`
    #[arg(long = "static", conflicts_with = "binary")]
    is_static: bool,
}

pub fn run(args: &DistArgs) -> Result<()> {
    let (binary, platform) = if args.is_static {
        let target = format!("{}-unknown-linux-musl", std::env::consts::ARCH);
        (setup::release_binary_for(&target)?, target)
    } else {
        let host = shell::read(command("rustc").args(["--print", "host-tuple"]))?;
        (setup::release_binary(args.binary.as_deref())?, host)
    };
    let about = shell::read(command(&binary).arg("--version"))?;
    let version = about.trim().strip_prefix("isoform ").context("this binary is not isoform")?;
    let name = format!("isoform-{version}-{}", platform.trim());

    let dist = root().join("dist");
    let content = dist.join(&name);
    if content.exists() {
        fs::remove_dir_all(&content)?;
    }
    fs::create_dir_all(content.join("completions"))?;
    fs::copy(&binary, content.join("isoform"))?;
    for (shell, file) in COMPLETIONS {
        let script = shell::read(command(&binary).args(["completions", shell]))?;
        fs::write(content.join("completions").join(file), script)?;
    }
    // Only what git tracks, since an example that was tried holds state and secrets.
    let listing = ["ls-files", "-z", "CHANGELOG.md", "LICENSE", "README.md", "docs", "examples"];
    for file in shell::read(command("git").args(listing))?.split_terminator('\0') {
        let copy = content.join(file);
        fs::create_dir_all(copy.parent().unwrap_or(&content))?;
        fs::copy(root().join(file), copy).with_context(|| format!("cannot copy {file}"))?;
    }

    let archive = format!("{name}.tar.gz");
    let neutral = ["--sort=name", "--owner=0", "--group=0", "--numeric-owner"];
    shell::run(command("tar").current_dir(&dist).args(neutral).args(["-czf", &archive, &name]))?;
    fs::remove_dir_all(&content)?;
    let checksum = shell::read(command("sha256sum").current_dir(&dist).arg(&archive))?;
    fs::write(dist.join(format!("{archive}.sha256")), checksum)?;
    println!("{}", dist.join(archive).display());
    Ok(())
}
