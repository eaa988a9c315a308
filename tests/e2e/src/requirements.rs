//! What tests need from the machine. A function that returns `None` has reported the test as
//! skipped, and the test should return.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, thread};

use isoform_test_cluster::tools::Tool;

/// Reports that the running test is skipped. Under `ISOFORM_TEST_STRICT=1` it fails instead.
#[track_caller]
pub fn skip<T>(reason: &str) -> Option<T> {
    let strict = env::var_os("ISOFORM_TEST_STRICT").is_some_and(|value| value == "1");
    assert!(!strict, "{reason}, and ISOFORM_TEST_STRICT forbids skipping");
    // The test runner would swallow `eprintln!`.
    let _ = writeln!(io::stderr(), "skipped {}: {reason}", thread::current().name().unwrap_or(""));
    None
}

/// The top of the checkout.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// A file or directory of the test data beside the checkout, such as `charts/traefik/chart.tgz`.
#[track_caller]
pub fn shared_data(path: &str) -> Option<PathBuf> {
    let found = checkout().join("../shared/data").join(path).canonicalize();
    found.ok().or_else(|| skip(&format!("../shared/data/{path} is missing")))
}

/// One of the programs in [`tools`](crate::tools), installed first if that takes no root.
#[track_caller]
pub fn tool(tool: &Tool) -> Option<PathBuf> {
    tool.ensure().map_or_else(|error| skip(&format!("{error:#}")), Some)
}

/// The Python that has the packages of `tests/requirements.txt`.
#[track_caller]
pub fn python() -> Option<PathBuf> {
    let default = || profile_dir().with_file_name("test-python/bin/python");
    let path = env::var_os("ISOFORM_TEST_PYTHON").map_or_else(default, PathBuf::from);
    if path.exists() { Some(path) } else { skip("no Python environment; run `cargo xtask test`") }
}

/// The binary under test: `ISOFORM_TEST_BINARY`, or else the one that was built beside the tests.
pub fn binary() -> PathBuf {
    let default = || profile_dir().join("isoform");
    let path =
        env::var_os("ISOFORM_TEST_BINARY").map_or_else(default, |path| checkout().join(path));
    assert!(path.exists(), "{} is not built; run `cargo xtask test`", path.display());
    path
}

/// The component that the build put into the binary for one of the bundled providers.
pub fn bundled_provider(name: &str) -> PathBuf {
    match env::var_os("ISOFORM_PREBUILT_PROVIDERS").filter(|dir| !dir.is_empty()) {
        Some(dir) => checkout().join(dir).join(format!("{name}.wasm")),
        None => profile_dir()
            .with_file_name("bundled-providers/wasm32-wasip2")
            .join(if name == "kubernetes" { "small" } else { "release" })
            .join(format!("isoform_provider_{name}.wasm")),
    }
}

/// Such as `target/debug`.
pub(crate) fn profile_dir() -> PathBuf {
    env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned()
}
