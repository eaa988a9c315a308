//! What a command did, and assertions on it.

use std::process::ExitStatus;

use serde_json::Value;

/// A command that has ended. The assertions return it, so that they can be chained.
pub struct Output {
    pub(crate) command: String,
    /// How it ended.
    pub status: ExitStatus,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
    /// Both streams, line by line in the order of their arrival.
    pub text: String,
}

impl Output {
    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        let Self { command, status, .. } = &self;
        assert!(status.code() == Some(code), "`{command}` ended with {status}, not {code}");
        self
    }

    /// Asserts exit code 0.
    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Asserts exit code 1.
    #[track_caller]
    pub fn fails(self) -> Self {
        self.exits(1)
    }

    /// Asserts any end but exit code 0.
    #[track_caller]
    pub fn does_not_succeed(self) -> Self {
        assert!(!self.status.success(), "`{}` succeeded", self.command);
        self
    }

    /// Asserts that either stream has `phrase`, wherever its lines were wrapped.
    #[track_caller]
    pub fn says(self, phrase: &str) -> Self {
        assert!(self.has(phrase), "`{}` did not say {phrase:?}", self.command);
        self
    }

    /// As [`says`](Self::says), for each of `phrases`.
    #[track_caller]
    pub fn says_each(self, phrases: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        phrases.into_iter().fold(self, |output, phrase| output.says(phrase.as_ref()))
    }

    /// Asserts that neither stream has `phrase`.
    #[track_caller]
    pub fn never_says(self, phrase: &str) -> Self {
        assert!(!self.has(phrase), "`{}` said {phrase:?}", self.command);
        self
    }

    /// Asserts that one line has all of `parts`.
    #[track_caller]
    pub fn has_line(self, parts: &[&str]) -> Self {
        let found = self.text.lines().any(|line| parts.iter().all(|part| line.contains(part)));
        assert!(found, "`{}` printed no line with all of {parts:?}", self.command);
        self
    }

    /// Whether either stream has `phrase`, wherever its lines were wrapped.
    pub fn has(&self, phrase: &str) -> bool {
        let unwrapped = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        unwrapped(&self.text).contains(&unwrapped(phrase))
    }

    /// Standard output as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect("standard output is JSON")
    }

    /// The events of a run with `--json`. Asserts that every line of standard output is one.
    #[track_caller]
    pub fn events(&self) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("no JSON: {line}"));
        self.stdout.lines().map(parse).collect()
    }
}
