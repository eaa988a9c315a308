//! What is under test, and the settings of a test run.

use std::env;
use std::path::PathBuf;

use isoform_test_support::checkout;

/// The number in an environment variable.
pub fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().expect("the setting is a number"))
}

/// A seed for each round of a random test. Each is printed, which shows if the test fails.
pub fn seeds(rounds: u64) -> impl Iterator<Item = u64> {
    let seeds = (setting("ISOFORM_TEST_SEED", 1)..).take(rounds as usize);
    seeds.inspect(|seed| eprintln!("# to repeat this round: ISOFORM_TEST_SEED={seed}"))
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
