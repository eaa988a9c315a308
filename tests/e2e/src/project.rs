//! A user's project in a temporary directory.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use isoform_test_support::checkout;
use serde_json::Value;
use tempfile::TempDir;

use crate::invocation::Invocation;
use crate::requirements::profile_dir;
use crate::text::{dedent, entries};
use crate::words::Words;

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

    /// An empty project with these variables, such as those of a cloud's stand-in.
    pub fn with<'a>(variables: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        let mut project = Self::new();
        project.envs(variables);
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

    /// Sets variables for every later command.
    pub fn envs<'a>(
        &mut self,
        variables: impl IntoIterator<Item = (&'a str, String)>,
    ) -> &mut Self {
        variables.into_iter().fold(self, |project, (name, value)| project.env(name, value))
    }

    /// Saves a kubeconfig, and points `KUBECONFIG` at it.
    pub fn use_kubeconfig(&mut self, kubeconfig: &Value) -> &mut Self {
        self.env("KUBECONFIG", self.write("kubeconfig", &kubeconfig.to_string()))
    }

    /// Writes `Isoform.yaml`, as [`write`](Self::write) does.
    pub fn stack(&self, yaml: &str) -> &Self {
        self.write("Isoform.yaml", yaml);
        self
    }

    /// Writes the stack file of the project `shop`, with these resources.
    pub fn declare(&self, resources: &[&str]) -> &Self {
        self.declare_with("", resources)
    }

    /// The same, after other top-level `sections`.
    pub fn declare_with(&self, sections: &str, resources: &[&str]) -> &Self {
        self.stack(&format!("name: shop\n{}resources:\n{}", dedent(sections), entries(resources)))
    }

    /// Adds top-level sections to the stack file.
    pub fn append(&self, sections: &str) -> &Self {
        self.stack(&(self.read("Isoform.yaml") + &dedent(sections)))
    }

    /// Adds a resource to a stack file that ends with its resources.
    pub fn add_resource(&self, resource: &str) -> &Self {
        self.stack(&(self.read("Isoform.yaml") + &entries(&[resource])))
    }

    /// Gives options to the resource with which the stack file ends.
    pub fn add_options(&self, options: &str) -> &Self {
        self.stack(&format!("{}    options: {{{options}}}", self.read("Isoform.yaml")))
    }

    /// Writes a template of the chart in `./chart`, which is made if need be and called `demo`.
    pub fn template(&self, file: &str, text: &str) -> &Self {
        self.write("chart/Chart.yaml", "{apiVersion: v2, name: demo, version: 1.0.0}");
        self.write(format!("chart/templates/{file}"), text);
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

    /// Whether the project has a file.
    pub fn has(&self, path: &str) -> bool {
        self.dir().join(path).exists()
    }

    /// Removes a file or a whole directory, which must exist.
    #[track_caller]
    pub fn remove(&self, path: impl AsRef<Path>) {
        let path = self.dir().join(path);
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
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

    /// Asserts that none of them holds `text`.
    #[track_caller]
    pub fn assert_not_stored(&self, text: &str) {
        let files = self.files_with(text);
        assert!(files.is_empty(), "{text:?} is in {files:?}");
    }

    /// Prepares any program to run in the project, with its environment.
    pub fn program(&self, program: impl Into<PathBuf>, args: &(impl Words + ?Sized)) -> Invocation {
        let mut invocation = Invocation::new(program, args).dir(self.dir()).envs(&self.env);
        invocation.wrapper.clone_from(&self.wrapper);
        invocation
    }
}

/// The files below `dir`, in order.
pub fn files(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).unwrap().map(Result::unwrap);
    let below = |entry: fs::DirEntry| match entry.file_type().unwrap() {
        kind if kind.is_dir() => files(&entry.path()),
        kind if kind.is_file() => vec![entry.path()],
        _ => Vec::new(),
    };
    let mut files: Vec<_> = entries.flat_map(below).collect();
    files.sort();
    files
}
