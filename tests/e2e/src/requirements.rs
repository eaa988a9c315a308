//! What tests need from the machine. A function that returns `None` has reported the test as
//! skipped, and the test should return.

use std::env;
use std::path::PathBuf;

use isoform_test_cluster::tools::Tool;
pub use isoform_test_support::{checkout, python, skip};

/// A file or directory of the test data beside the checkout, such as `charts/traefik/chart.tgz`.
#[track_caller]
pub fn shared_data(path: &str) -> Option<PathBuf> {
    isoform_test_support::shared(&format!("data/{path}"))
}

/// One of the programs in [`tools`](crate::tools), installed first if that takes no root.
#[track_caller]
pub fn tool(tool: &Tool) -> Option<PathBuf> {
    tool.require()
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
