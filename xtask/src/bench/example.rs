//! The memory that examples/doks takes on one core. Its test supplies the clouds and the cluster.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::{fs, io};

use anyhow::{Result, ensure};

use super::measure::{Bench, peak_memory};
use crate::shell::cargo;

const TEST: &str = "clouds::doks::the_example_goes_from_nothing_to_everything_and_back";

/// The kernel counts all private memory that is writable, whether or not it has been touched.
const LIMIT_MB: usize = 256;

pub fn doks(bench: &Bench) -> Result<()> {
    let dir = bench.runner(None)?.dir;
    let (program, pinned) = (dir.join("measured"), dir.join("pinned"));
    fs::copy(&bench.isoform, &program)?;
    let (core, limit) = (&bench.core, LIMIT_MB << 20);
    // Tests share a cache, which would spare each command its compiling.
    let script = format!(
        "#!/bin/sh\n\
         export ISOFORM_CACHE_DIR=\"$(mktemp -d -p {dir:?})\"\n\
         exec prlimit --data={limit} taskset -c {core} {program:?} \"$@\"\n"
    );
    fs::write(&pinned, script)?;
    fs::set_permissions(&pinned, fs::Permissions::from_mode(0o755))?;

    let mut test = cargo(".");
    test.args(["test", "--workspace", "--test=e2e", "--", "--exact", TEST]);
    test.env("ISOFORM_TEST_BINARY", &pinned).env("ISOFORM_TEST_STRICT", "1");
    let test = test.stdin(Stdio::null()).stdout(io::stderr()).spawn()?;
    let (status, peak) = peak_memory(test, |name| name == "measured")?;
    ensure!(status.success() && peak > 0, "`{TEST}` did not pass");
    println!("| examples/doks, limited to {LIMIT_MB} MB | Peak memory |\n|---|--:|");
    println!("| `preview`, `up` and `destroy` | {} MB |\n", peak / 1024);
    Ok(())
}
