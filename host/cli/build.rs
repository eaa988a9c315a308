//! Embeds the bundled providers: the very components that a third party would ship.
//!
//! They are built from source, unless `ISOFORM_PREBUILT_PROVIDERS` names a directory of
//! `NAME.wasm` files. The result is `$OUT_DIR/bundled.rs`, a list of names and bytes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

const TARGET: &str = "wasm32-wasip2";
const PREBUILT: &str = "ISOFORM_PREBUILT_PROVIDERS";

type Result<T> = std::result::Result<T, String>;
type Components = BTreeMap<String, PathBuf>;

fn main() -> ExitCode {
    match embed() {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            message.lines().for_each(|line| println!("cargo::error={line}"));
            ExitCode::FAILURE
        }
    }
}

fn embed() -> Result<()> {
    println!("cargo::rerun-if-env-changed={PREBUILT}");
    let out = PathBuf::from(variable("OUT_DIR")?);
    let root = Path::new(&variable("CARGO_MANIFEST_DIR")?).join("../..");
    let components = match env::var_os(PREBUILT).filter(|dir| !dir.is_empty()) {
        Some(dir) => prebuilt(&root.join(dir))?,
        None => build(&root, &out)?,
    };
    let entry = |(name, path)| format!("    ({name:?}, include_bytes!({path:?})),\n");
    let list = format!("&[\n{}]\n", components.iter().map(entry).collect::<String>());
    fs::write(out.join("bundled.rs"), list).map_err(|error| format!("{}: {error}", out.display()))
}

fn prebuilt(dir: &Path) -> Result<Components> {
    println!("cargo::rerun-if-changed={}", dir.display());
    let files = entries(dir).map_err(|error| format!("{PREBUILT}: {error}"))?;
    let named = |path: PathBuf| Some((name_of(&path)?.strip_suffix(".wasm")?.to_owned(), path));
    Ok(files.into_iter().filter_map(named).collect())
}

fn build(root: &Path, out: &Path) -> Result<Components> {
    require_target()?;
    let workspace = root.join("providers");
    for sources in ["lib", "providers", "sdk/rust", "wit"] {
        watch(&root.join(sources))?;
    }
    let target_dir = target_dir(out);
    let mut components = Components::new();
    for dir in entries(&workspace)? {
        let Some(name) = name_of(&dir) else { continue };
        let package = format!("isoform-provider-{name}");
        let manifest = fs::read_to_string(dir.join("Cargo.toml")).unwrap_or_default();
        if !manifest.lines().any(|line| line == format!("name = \"{package}\"")) {
            continue;
        }
        // One at a time, or each would carry the dependency features of all.
        let mut cargo = nested_cargo()?;
        let profile = setting(&manifest, "profile").unwrap_or("release");
        cargo.current_dir(&workspace).args(["rustc", "--locked", "--target", TARGET]);
        cargo.args(["--profile", profile, "--package", &package]);
        cargo.arg("--target-dir").arg(&target_dir).arg("--");
        cargo.args(setting(&manifest, "rustc-flags").unwrap_or_default().split_whitespace());
        let status = cargo.status().map_err(|error| format!("cannot run cargo: {error}"))?;
        if !status.success() {
            return Err(format!("the bundled provider `{name}` did not build"));
        }
        // A copy, since a build with another profile may be writing the original.
        let file = format!("{}.wasm", package.replace('-', "_"));
        let (built, copy) = (target_dir.join(TARGET).join(profile).join(&file), out.join(file));
        fs::copy(&built, &copy).map_err(|error| format!("{}: {error}", built.display()))?;
        components.insert(name.to_owned(), copy);
    }
    Ok(components)
}

/// A string under `[package.metadata.isoform]` in a provider's manifest.
fn setting<'a>(manifest: &'a str, key: &str) -> Option<&'a str> {
    let (_, table) = manifest.split_once("[package.metadata.isoform]")?;
    table.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(" = \"")?.strip_suffix('"'))
}

fn require_target() -> Result<()> {
    let mut rustc = Command::new(variable("RUSTC")?);
    rustc.args(["--print", "target-libdir", "--target", TARGET]);
    let output = rustc.output().map_err(|error| format!("cannot run rustc: {error}"))?;
    if Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir() {
        return Ok(());
    }
    Err(format!(
        "the bundled providers need Rust's {TARGET} target\nadd it with: rustup target add {TARGET}"
    ))
}

/// Cargo, without the settings that the outer build meant for native code.
fn nested_cargo() -> Result<Command> {
    const NAMES: [&str; 5] = [
        "RUSTFLAGS",
        "RUSTC_WORKSPACE_WRAPPER",
        "CLIPPY_ARGS",
        "CARGO_TARGET_DIR",
        "CARGO_INCREMENTAL",
    ];
    const PREFIXES: [&str; 2] = ["CARGO_PROFILE_", "CARGO_BUILD_"];
    let mut cargo = Command::new(variable("CARGO")?);
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if NAMES.contains(&&*name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            cargo.env_remove(name);
        }
    }
    // Set but empty, this overrules flags from Cargo's configuration files too.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "");
    // The outer Cargo reads this script's standard output as instructions.
    cargo.stdout(io::stderr());
    Ok(cargo)
}

/// A directory beside the outer build's profiles, so that they and clippy share one guest build.
fn target_dir(out: &Path) -> PathBuf {
    let outer = out.ancestors().take(7).find(|dir| dir.join("CACHEDIR.TAG").exists());
    outer.unwrap_or(out).join("bundled-providers")
}

/// Watches what lies in `dir`. Watching `dir` itself would take in its `target`.
fn watch(dir: &Path) -> Result<()> {
    for path in entries(dir)?.iter().filter(|path| name_of(path) != Some("target")) {
        println!("cargo::rerun-if-changed={}", path.display());
    }
    Ok(())
}

fn entries(dir: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(dir).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    paths.map_err(|error| format!("cannot read {}: {error}", dir.display()))
}

fn name_of(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()
}

fn variable(name: &str) -> Result<OsString> {
    env::var_os(name).ok_or_else(|| format!("Cargo did not set {name}"))
}
