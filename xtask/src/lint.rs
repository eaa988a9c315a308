//! `cargo xtask lint`

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::setup::{self, WASM_TARGET, WORKSPACES};
use crate::shell::{self, cargo, command, root, target_dir};

pub fn run() -> Result<()> {
    setup::wasm_target()?;
    // The fuzz targets take the versions that the binary is built with.
    fs::copy(root().join("Cargo.lock"), root().join("fuzz/Cargo.lock"))?;
    let scratch = target_dir().join("lint");
    let (python, typescript) = (python(&scratch.join("python"))?, typescript(&scratch)?);
    shell::run_all([python, typescript, c(), rust()].into_iter().flatten())
}

fn with(mut command: Command, args: &str) -> Command {
    command.args(args.split_whitespace());
    command
}

fn rust() -> Vec<Command> {
    let mut checks =
        vec![with(cargo("."), "xtask layers"), with(command("sh"), "sdk/generate.sh --check")];
    for workspace in WORKSPACES {
        checks.push(with(cargo(workspace), "fmt --all --check"));
        checks.push(with(cargo(workspace), "clippy --workspace --all-targets -- -Dwarnings"));
    }
    checks.push(with(cargo("fuzz"), "fmt --check"));
    checks.push(with(cargo("fuzz"), "clippy --all-features -- -Dwarnings"));
    let guests = format!("clippy --workspace --target {WASM_TARGET} -- -Dwarnings");
    checks.push(with(cargo("providers"), &guests));
    checks
}

fn python(bindings: &Path) -> Result<Vec<Command>> {
    let bin = setup::python()?;
    let _ = fs::remove_dir_all(bindings);
    let mut generate = with(command(bin.join("componentize-py")), "-d wit -w provider bindings");
    shell::run(generate.arg(bindings))?;
    let mut mypy = with(
        command(bin.join("mypy")),
        "--strict --follow-imports=silent --cache-dir=/dev/null sdk/python/isoform_sdk \
         sdk/templates/python/app.py sdk/templates/python/provider.py \
         sdk/templates/common/service.py examples/program-python/stack.py",
    );
    mypy.env("MYPYPATH", bindings);
    let ruff = |args| with(command(bin.join("ruff")), args);
    Ok(vec![ruff("format --check --no-cache"), ruff("check --no-cache"), mypy])
}

/// The template imports the SDK from where `provider new` puts it, so they are checked in a copy.
fn typescript(scratch: &Path) -> Result<Vec<Command>> {
    let dir = scratch.join("typescript");
    fs::create_dir_all(&dir)?;
    for (from, to) in [
        ("sdk/javascript/src", "sdk"),
        ("sdk/templates/typescript/src", "src"),
        ("sdk/templates/typescript/tsconfig.json", "tsconfig.json"),
        ("examples/program-typescript/stack.ts", "src/stack.ts"),
        ("examples/program-typescript/eslint.config.js", "eslint.config.js"),
        ("examples/program-typescript/package.json", "package.json"),
    ] {
        let _ = fs::remove_dir_all(dir.join(to));
        shell::run(command("cp").args(["-R", from]).arg(dir.join(to)))?;
    }
    let npm = |args| {
        let mut npm = with(command("npm"), args);
        npm.current_dir(&dir);
        npm
    };
    shell::run(&mut npm("install --prefer-offline --no-audit --no-fund"))?;
    Ok(vec![npm("exec -- tsc --noEmit"), npm("exec -- eslint --max-warnings=0 sdk src")])
}

fn c() -> Vec<Command> {
    vec![with(
        command("cc"),
        "-fsyntax-only -std=c11 -Wall -Wextra -Wpedantic -Wshadow -Werror -Isdk/c sdk/c/call.c \
         sdk/c/component.c sdk/c/json.c sdk/c/test.c sdk/templates/c/test.c \
         sdk/templates/c/src/provider.c",
    )]
}
