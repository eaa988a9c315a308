//! A user's project in a temporary directory.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::invocation::Invocation;
use crate::output::Output;
use crate::requirements::{binary, checkout, profile_dir};

/// A project directory and an empty home beside it.
///
/// Commands see `PATH`, `HOME`, `TMPDIR`, `ISOFORM_CACHE_DIR` and what [`env`](Self::env) adds.
/// All projects share the cache, so that each provider is compiled once.
pub struct Project {
    root: TempDir,
    env: BTreeMap<OsString, OsString>,
    pub(crate) wrapper: Vec<OsString>,
}

impl Default for Project {
    fn default() -> Self {
        Self::new()
    }
}

impl Project {
    /// An empty project that can reach no cluster. See also [`Namespace::project`].
    ///
    /// [`Namespace::project`]: crate::Namespace::project
    pub fn new() -> Self {
        let root = tempfile::Builder::new().prefix("isoform-e2e-").tempdir().unwrap();
        let mut project = Self { root, env: BTreeMap::new(), wrapper: Vec::new() };
        let (home, tmp) = (project.home(), project.root.path().join("tmp"));
        for dir in [&project.dir(), &home, &tmp] {
            fs::create_dir(dir).unwrap();
        }
        project.env("HOME", home).env("TMPDIR", tmp);
        project.env("ISOFORM_CACHE_DIR", profile_dir().join("e2e-cache"));
        project
    }

    /// The directory of the stack file.
    pub fn dir(&self) -> PathBuf {
        self.root.path().join("project")
    }

    /// The home directory.
    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    /// Sets a variable for every later command.
    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.env.insert(name.into(), value.as_ref().into());
        self
    }

    /// Writes `Isoform.yaml`, as [`write`](Self::write) does.
    pub fn stack(&self, yaml: &str) -> &Self {
        self.write("Isoform.yaml", yaml);
        self
    }

    /// Writes [`dedent`]ed text to a path in the project, and returns the whole path.
    pub fn write(&self, path: impl AsRef<Path>, text: &str) -> PathBuf {
        self.write_bytes(path, dedent(text))
    }

    /// Writes a file exactly as given, making its directories.
    pub fn write_bytes(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.dir().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    /// Writes a shell script that can be executed.
    pub fn script(&self, path: impl AsRef<Path>, body: &str) -> PathBuf {
        let path = self.write_bytes(path, format!("#!/bin/sh\n{}", dedent(body)));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// Reads a file of the project.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.dir().join(path)).expect("the file can be read")
    }

    /// Replaces every `from` in the stack file, which must have one.
    #[track_caller]
    pub fn edit(&self, from: &str, to: &str) -> &Self {
        self.edit_file("Isoform.yaml", from, to)
    }

    /// Replaces every `from` in a file, which must have one.
    #[track_caller]
    pub fn edit_file(&self, path: &str, from: &str, to: &str) -> &Self {
        let text = self.read(path);
        assert!(text.contains(from), "{path} has no {from:?}");
        eprintln!("# {path}: {from:?} -> {to:?}");
        self.write_bytes(path, text.replace(from, to));
        self
    }

    /// Copies a directory of the checkout, such as `examples/kubernetes`, into the project.
    pub fn copy_from(&self, dir: &str) -> &Self {
        let source = checkout().join(dir);
        for file in files(&source) {
            let path = file.strip_prefix(&source).unwrap();
            if !path.starts_with(".isoform") {
                fs::copy(&file, self.write_bytes(path, "")).unwrap();
            }
        }
        self
    }

    /// Each file in the project, the home and the temporary directory, with its bytes.
    pub fn contents(&self) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
        files(self.root.path()).into_iter().map(|file| (file.clone(), fs::read(file).unwrap()))
    }

    /// Those of them whose bytes hold `text`.
    pub fn files_with(&self, text: &str) -> Vec<PathBuf> {
        let holding =
            self.contents().filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains(text));
        holding.map(|(file, _)| file).collect()
    }

    /// Prepares any program to run in the project, with its environment.
    pub fn program(&self, program: impl Into<PathBuf>, args: &[&str]) -> Invocation {
        let mut invocation = Invocation::new(program, args).dir(self.dir());
        invocation.env.extend(self.env.clone());
        invocation.wrapper.clone_from(&self.wrapper);
        invocation
    }

    /// Prepares `isoform`.
    pub fn command(&self, args: &[&str]) -> Invocation {
        self.program(binary(), args)
    }

    /// Runs `isoform`.
    #[must_use = "assert how it ended"]
    #[track_caller]
    pub fn isoform(&self, args: &[&str]) -> Output {
        self.command(args).run()
    }

    /// Runs `isoform preview`.
    #[must_use = "assert how it ended"]
    #[track_caller]
    pub fn preview(&self) -> Output {
        self.isoform(&["preview"])
    }

    /// Runs `isoform up --yes`.
    #[must_use = "assert how it ended"]
    #[track_caller]
    pub fn up(&self) -> Output {
        self.isoform(&["up", "--yes"])
    }

    /// Runs `isoform refresh --yes`.
    #[must_use = "assert how it ended"]
    #[track_caller]
    pub fn refresh(&self) -> Output {
        self.isoform(&["refresh", "--yes"])
    }

    /// Runs `isoform destroy --yes`.
    #[must_use = "assert how it ended"]
    #[track_caller]
    pub fn destroy(&self) -> Output {
        self.isoform(&["destroy", "--yes"])
    }

    /// Asserts that a preview finds nothing to do.
    #[track_caller]
    pub fn assert_no_changes(&self) {
        self.isoform(&["preview", "--expect-no-changes"]).succeeds();
    }

    /// One of the stack's outputs, as `isoform output NAME` prints it.
    #[track_caller]
    pub fn output(&self, name: &str) -> String {
        self.isoform(&["output", name]).succeeds().stdout.trim_end_matches('\n').to_owned()
    }
}

fn files(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).unwrap().map(Result::unwrap);
    let below = |entry: fs::DirEntry| match entry.file_type().unwrap() {
        kind if kind.is_dir() => files(&entry.path()),
        kind if kind.is_file() => vec![entry.path()],
        _ => Vec::new(),
    };
    entries.flat_map(below).collect()
}

/// Removes a first empty line and the indentation that all lines share, so that a file can be
/// written inside a test. The result ends with a newline.
pub fn dedent(text: &str) -> String {
    let text = text.strip_prefix('\n').unwrap_or(text).trim_end();
    let lines = || text.lines().filter(|line| !line.trim().is_empty());
    let indent = lines().map(|line| line.len() - line.trim_start_matches(' ').len()).min();
    text.lines().flat_map(|line| [line.get(indent.unwrap_or(0)..).unwrap_or(""), "\n"]).collect()
}
