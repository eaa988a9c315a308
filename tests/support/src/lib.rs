//! What tests need from the machine, for both workspaces.
//!
//! A function that returns `None` has reported the running test as skipped, and the test returns:
//! `let Some(python) = python() else { return };`. Call it in every test that has the need, since
//! a `None` that is kept in a static reports only the first.

pub mod skips;

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub use crate::skips::skip;

/// The top of the checkout.
pub fn checkout() -> &'static Path {
    let manifest_dir = Path::new(env!("CARGO_MANIFEST_DIR"));
    manifest_dir.ancestors().nth(2).unwrap_or(manifest_dir)
}

/// The seed of a random test: `ISOFORM_TEST_SEED`, or else 1. A test that fails prints it.
pub fn seed() -> u64 {
    let given = env::var("ISOFORM_TEST_SEED").map_or(Ok(1), |seed| seed.parse());
    assert!(given.is_ok(), "ISOFORM_TEST_SEED is not a number");
    let seed = given.unwrap_or_default();
    println!("ISOFORM_TEST_SEED={seed}");
    seed
}

/// A file or directory in `shared`, beside the checkout, such as `data/charts`.
#[track_caller]
pub fn shared(path: &str) -> Option<PathBuf> {
    let found = checkout().join("../shared").join(path).canonicalize();
    found.ok().or_else(|| skip(&format!("../shared/{path} is missing")))
}

/// A program in `ISOFORM_TEST_TOOLS` or on `PATH`.
#[track_caller]
pub fn program(name: &str) -> Option<PathBuf> {
    let found = candidates("ISOFORM_TEST_TOOLS", name).chain(candidates("PATH", name)).next();
    found.or_else(|| skip(&format!("{name} is not installed")))
}

/// The executable files called `name` in the directories that `variable` lists.
pub fn candidates(variable: &str, name: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let list = env::var_os(variable).unwrap_or_default();
    let paths = env::split_paths(&list).flat_map(|dir| std::path::absolute(dir.join(name)));
    paths.filter(|path| is_executable(path)).collect::<Vec<_>>().into_iter()
}

/// Whether `path` is a file that can be run.
pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0)
}

/// The Python that has the packages of `tests/requirements.txt`.
#[track_caller]
pub fn python() -> Option<PathBuf> {
    let usual = checkout().join("target/test-python");
    // `cargo xtask` copies the list there once all of it is installed.
    let usual = usual.join("requirements.txt").exists().then(|| usual.join("bin/python"));
    let found = env::var_os("ISOFORM_TEST_PYTHON").map(PathBuf::from).or(usual);
    found.or_else(|| skip("there is no Python with tests/requirements.txt"))
}
