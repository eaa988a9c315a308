//! `cargo xtask lint`

use anyhow::Result;

use crate::setup::{self, WASM_TARGET, WORKSPACES};
use crate::shell::{self, cargo, command};

pub fn run() -> Result<()> {
    setup::wasm_target()?;
    let ruff = setup::python()?.join("ruff");

    let mut checks = Vec::new();
    let mut add = |mut command: std::process::Command, args: &[&str]| {
        command.args(args);
        checks.push(command);
    };
    add(command(&ruff), &["format", "--check", "--no-cache"]);
    add(command(&ruff), &["check", "--no-cache"]);
    for workspace in WORKSPACES {
        add(cargo(workspace), &["fmt", "--all", "--check"]);
    }
    for workspace in WORKSPACES {
        add(cargo(workspace), &["clippy", "--workspace", "--all-targets", "--", "-Dwarnings"]);
    }
    add(
        cargo("providers"),
        &["clippy", "--workspace", "--target", WASM_TARGET, "--", "-Dwarnings"],
    );
    shell::run_all(checks)
}
