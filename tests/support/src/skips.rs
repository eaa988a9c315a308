//! The one way to skip a test, and the summary with which `cargo xtask test` ends.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Write};
use std::{env, thread};

/// Names the file to which each skip adds a line: the test, a tab, and the reason.
pub const LOG: &str = "ISOFORM_TEST_SKIP_LOG";
const STRICT: &str = "ISOFORM_TEST_STRICT";

/// Whether a skip is a failure, as it is in CI.
pub fn is_strict() -> bool {
    env::var_os(STRICT).is_some_and(|value| value == "1")
}

/// Reports that the running test is skipped. Under `ISOFORM_TEST_STRICT=1` it fails instead.
///
/// The test runner names each thread after its test, so call this on the test's own thread.
#[track_caller]
pub fn skip<T>(reason: &str) -> Option<T> {
    let (thread, reason) = (thread::current(), reason.replace(['\n', '\t'], " "));
    let test = thread.name().unwrap_or("a test's helper thread");
    if let Some(path) = env::var_os(LOG) {
        // In one write, so that the lines of parallel tests do not mix.
        let line = format!("{test}\t{reason}\n");
        let file = File::options().create(true).append(true).open(&path);
        let written = file.and_then(|mut file| file.write_all(line.as_bytes()));
        assert!(written.is_ok(), "cannot record a skip in {path:?}: {written:?}");
    }
    assert!(!is_strict(), "{reason}, and {STRICT} forbids skipping");
    // The test runner would swallow `eprintln!`.
    let _ = writeln!(io::stderr(), "skipped {test}: {reason}");
    None
}

/// The tests in a [`LOG`] under their reasons, and a last line that counts them.
pub fn summary(log: &str) -> String {
    let mut by_reason = BTreeMap::<_, BTreeSet<_>>::new();
    for (test, reason) in log.lines().filter_map(|line| line.split_once('\t')) {
        by_reason.entry(reason).or_default().insert(test);
    }
    let mut text = String::new();
    for (reason, tests) in &by_reason {
        text += &format!("Skipped, since {reason}:\n");
        text.extend(tests.iter().map(|test| format!("  {test}\n")));
    }
    match by_reason.values().flatten().collect::<BTreeSet<_>>().len() {
        0 => "No test was skipped.".to_owned(),
        1 => text + "1 test was skipped, in whole or in part.",
        count => format!("{text}{count} tests were skipped, in whole or in part."),
    }
}

#[cfg(test)]
mod tests {
    use std::process::{self, Command};

    use super::*;

    /// Runs itself in a child process, where it lacks data and a program.
    #[test]
    fn a_skip_is_recorded_and_fails_only_a_strict_run() {
        const CHILD: &str = "ISOFORM_TEST_IS_CHILD";
        if env::var_os(CHILD).is_some() {
            assert_eq!((crate::shared("absent"), crate::program("absent")), (None, None));
            return;
        }
        let test = thread::current().name().unwrap().to_owned();
        let log = env::temp_dir().join(format!("isoform-skips-{}", process::id()));
        let no_data = format!("{test}\t../shared/absent is missing\n");
        let both = format!("{no_data}{test}\tabsent is not installed\n");
        for (strict, passes, recorded) in [("", true, both), ("1", false, no_data)] {
            let mut child = Command::new(env::current_exe().unwrap());
            child.args(["--exact", &test]).env(CHILD, "1").env(STRICT, strict).env(LOG, &log);
            assert_eq!(child.output().unwrap().status.success(), passes);
            assert_eq!(std::fs::read_to_string(&log).unwrap(), recorded);
            std::fs::remove_file(&log).unwrap();
        }
    }

    #[test]
    fn the_summary_names_each_reason_and_counts_each_test_once() {
        assert_eq!(summary(""), "No test was skipped.");
        assert_eq!(
            summary("b\tno root\na\tno root\nb\tno data\nb\tno data\n"),
            "Skipped, since no data:\n  b\nSkipped, since no root:\n  a\n  b\n\
             2 tests were skipped, in whole or in part."
        );
    }
}
