//! Finding the stack file, and the parts of it that need no stack, config or provider.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use isoform_model::{Diagnostic, Value, closest};

use crate::config::{self, Declaration, Declarations};
use crate::files;
use crate::policy::Rules;
use crate::report::{Report, mistake, tidy};
use crate::yaml::{self, Node};

/// The names that a stack file may have.
pub const FILE_NAMES: [&str; 6] =
    ["Isoform.yaml", "Isoform.yml", "Isoform.json", "isoform.yaml", "isoform.yml", "isoform.json"];

/// The sections that are read before the program runs.
pub const HEADER: [&str; 7] =
    ["name", "description", "backend", "root", "program", "config", "policies"];
/// The sections that a program may print.
pub const BODY: [&str; 6] =
    ["providers", "clusters", "variables", "lookups", "resources", "outputs"];

/// A stack file whose name and backend are sound. Its other mistakes wait for
/// [`crate::Stack::compile`], so that a broken file does not stand in the way of `destroy`.
pub struct StackFile {
    path: PathBuf,
    directory: PathBuf,
    root: PathBuf,
    name: String,
    backend: Option<String>,
    declarations: Declarations,
    /// None after a syntax error.
    pub(crate) document: Option<Node>,
    pub(crate) report: Report,
    pub(crate) forbidden: Vec<PathBuf>,
    policies: OnceLock<Rules>,
}

impl StackFile {
    /// Reads the stack file in `directory`, or in the nearest directory above that has one.
    pub fn find(directory: &Path) -> Result<Self, Vec<Diagnostic>> {
        let shown = directory.display().to_string();
        let start = directory.canonicalize();
        let start = start.map_err(|error| files::unreadable(&shown, &files::reason(error)))?;
        for directory in start.ancestors() {
            if let Some(name) = files::present(directory, &FILE_NAMES)? {
                return Self::read(directory, name).map_err(tidy);
            }
        }
        let message = format!("there is no Isoform.yaml in {} or above it", start.display());
        let help = "`isoform init` makes one, and `-C DIR` looks elsewhere";
        Err(Diagnostic::mistake(message).with_help(help).into())
    }

    fn read(directory: &Path, file_name: &str) -> Result<Self, Report> {
        let path = directory.join(file_name);
        let source = files::read_source(&path, file_name)?;
        let mut report = Report::new();
        let document = yaml::parse(&source, &mut report);
        let (header, lost) = match &document {
            Some(document) => (document.clone(), Vec::new()),
            None => yaml::recover(&source),
        };
        if !header.expect_map("a stack file", "start it with `name: my-project`", &mut report) {
            return Err(report);
        }
        header.check_keys("the stack file", &[&HEADER[..], &BODY].concat(), &mut report);
        let name = header.get("name").and_then(|name| name.expect_literal("name", &mut report));
        let backend = header.get("backend").map(|node| node.expect_literal("backend", &mut report));
        if header.get("name").is_none() && document.is_some() {
            let help = "add `name: my-project`; the state is kept under that name";
            report.push(mistake(&header.first_line(), "the stack file has no `name`", help));
        }
        let sound = backend != Some(None) && !may_hide_backend(&header, &lost, document.is_none());
        let Some(name) = name.filter(|_| sound) else { return Err(report) };
        Ok(Self {
            root: root(&header, directory, &mut report).unwrap_or_else(|| directory.into()),
            declarations: config::declarations(&header, "config", &mut report),
            directory: directory.into(),
            backend: backend.flatten(),
            path,
            name,
            document,
            report,
            forbidden: Vec::new(),
            policies: OnceLock::new(),
        })
    }

    /// Closes these files and directories, such as the state and the keys, to its expressions.
    #[must_use]
    pub fn forbidding(self, forbidden: Vec<PathBuf>) -> Self {
        Self { forbidden, ..self }
    }

    /// The project's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The address of the state backend, as written.
    pub fn backend(&self) -> Option<&str> {
        self.backend.as_deref()
    }

    /// The file itself.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The directory that holds it.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// How far up paths may reach.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Its config keys.
    pub fn declarations(&self) -> &BTreeMap<String, Declaration> {
        &self.declarations
    }

    /// The name and `source` of each entry of `providers` that has one. Runs no program.
    pub fn sources(&self) -> impl Iterator<Item = (&str, &str)> {
        let entries = self.document.iter().flat_map(|document| document.entries_of("providers"));
        entries.filter_map(|entry| Some((&*entry.key, entry.value.get("source")?.text()?)))
    }

    /// Its policies, which only the commands that check them have to compile.
    pub(crate) fn policies(&self) -> &Rules {
        self.policies.get_or_init(|| self.document.as_ref().map(Rules::compile).unwrap_or_default())
    }

    /// The declaration of the config key `key`.
    pub fn declaration(&self, key: &str) -> Result<&Declaration, Diagnostic> {
        // It may be in the part that could not be read.
        let cause = self.report.first().filter(|_| self.document.is_none());
        let missing = || cause.cloned().unwrap_or(config::undeclared(&self.declarations, key, ""));
        self.declarations.get(key).ok_or_else(missing)
    }

    /// Reads `text` as a value of the config key `key`.
    pub fn setting(&self, key: &str, text: &str) -> Result<Value, Diagnostic> {
        config::setting(self.declaration(key)?, key, text)
    }
}

/// Whether a mistake may hide the true name or backend, and so lead to the wrong state.
fn may_hide_backend(header: &Node, lost: &[&str], recovered: bool) -> bool {
    let text = &header.span.file.text;
    let vital = ["name", "backend"];
    let written = |key: &str| {
        let start = format!("{key}:");
        text.lines().filter(|line| line.starts_with(&start)).count()
    };
    let keys = header.entries().iter().map(|entry| &*entry.key).filter(|key| !vital.contains(key));
    let misspelt = |key: &str| closest(key.split(':').next().unwrap_or(key), ["backend"]).is_some();
    keys.chain(lost.iter().copied()).any(misspelt)
        || vital.into_iter().any(|key| written(key) > 1)
        || recovered
            && header.get("backend").is_none()
            && text.lines().any(|line| line.trim_start().starts_with("backend: "))
}

fn root(header: &Node, directory: &Path, report: &mut Report) -> Option<PathBuf> {
    let node = header.get("root")?;
    let root = directory.join(node.expect_literal("root", report)?).canonicalize().ok();
    let root = root.filter(|root| directory.starts_with(root));
    if root.is_none() {
        let message = "`root` must be the stack file's directory or one above it";
        report.push(mistake(&node.span, message, "write `..`, or `../..`"));
    }
    root
}
