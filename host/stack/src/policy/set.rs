//! All the policies of a run.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use isoform_model::policy::{self, Finding, Policies, PolicyFile, PolicyRequest, Subject};
use isoform_model::{Diagnostic, Path, SourceFile, Step, Value};
use isoform_system::lock;
use isoform_yaml::Lines;

use super::pattern::Pattern;
use super::rule::{Arguments, Rule};
use super::sources;
use crate::expr::stack_facts;
use crate::files::Files;
use crate::report::{Report, tidy};
use crate::stack_file::StackFile;

/// What messages call the copy of the stack file's policies in the state.
const STORED: &str = "(policies of the last up)";

/// The policies of a stack file and of policy files. Every rule counts, whatever its name.
pub struct PolicySet {
    rules: Vec<Arc<Rule>>,
    stack: Value,
    declared: String,
    files: Vec<PolicyFile>,
    project_files: Option<Files>,
    /// Of each file that a finding has pointed into; none if it cannot be read.
    lines: Mutex<HashMap<String, Option<Lines>>>,
}

impl PolicySet {
    /// Compiles the policies of the stack file, or the stored ones if that is missing or broken,
    /// those of `files`, and those of the request. None if there are no rules.
    pub fn compile(
        stack_file: Option<&StackFile>,
        project: &str,
        files: Vec<PolicyFile>,
        request: &PolicyRequest<'_>,
    ) -> Result<Option<Arc<dyn Policies>>, Vec<Diagnostic>> {
        let mut report = Report::new();
        let mut compile = |name: &str, text: &str| {
            let source = SourceFile { name: name.into(), text: text.into() };
            sources::compile(&Arc::new(source), false, &mut report)
        };
        let is_sound = |file: &&StackFile| {
            !file.report.iter().chain(&file.policies().report).any(Diagnostic::is_error)
        };
        let (mut rules, declared) = match stack_file.filter(is_sound) {
            Some(file) if !request.lacks_program => {
                (file.policies().sound.clone(), file.policies().text())
            }
            _ if request.stored.is_empty() => Default::default(),
            _ => (compile(STORED, request.stored), request.stored.to_owned()),
        };
        let (mut files, mut seen) = ([&files, request.files].concat(), BTreeSet::new());
        files.retain(|file| seen.insert(file.text.clone()));
        rules.extend(files.iter().flat_map(|file| compile(&file.name, &file.text)));
        if report.iter().any(Diagnostic::is_error) {
            return Err(tidy(report));
        }
        if rules.is_empty() {
            return Ok(None);
        }
        let stack = stack_facts(project, request.stack).into();
        let project_files =
            stack_file.map(|it| Files::new(it.directory(), it.root(), &it.forbidden));
        let lines = Mutex::default();
        Ok(Some(Arc::new(Self { rules, stack, declared, files, project_files, lines })))
    }

    fn read_lines(&self, file: &str) -> Option<Lines> {
        let bytes = self.project_files.as_ref()?.peek("", file).ok()?;
        Some(Lines::of(&isoform_yaml::decode(&bytes).ok()?))
    }
}

impl Policies for PolicySet {
    fn check(&self, subject: &Subject<'_>) -> Vec<Finding> {
        let Subject { types, address, action, object, old } = *subject;
        let arguments =
            Arguments::new(object.clone(), old.clone(), action, address, self.stack.clone());
        let rules = self.rules.iter().filter(|rule| rule.applies(types, action));
        rules.flat_map(|rule| rule.check(&arguments)).collect()
    }

    fn rules_for(&self, provider: &str) -> Vec<Arc<policy::Rule>> {
        let rules = self.rules.iter().filter(|rule| rule.reaches(provider));
        rules.map(|rule| rule.about.clone()).collect()
    }

    fn reads_deleted(&self, provider: &str) -> bool {
        self.rules.iter().any(|rule| rule.reaches(provider) && rule.reads_deleted())
    }

    fn review_patterns(&self, types: &BTreeSet<String>) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for rule in &self.rules {
            let missed = types.iter().filter(|own| !rule.patterns.iter().any(|it| it.matches(own)));
            let is_idle = |pattern: &&Pattern| !types.iter().any(|own| pattern.matches(own));
            for pattern in rule.patterns.iter().filter(is_idle) {
                let meant = missed.clone().find(|own| pattern.nearly_matches(own));
                warnings.extend(meant.map(|meant| {
                    let (text, name) = (&pattern.text, &rule.about.name);
                    Diagnostic::warning(format!("`{text}` in the policy `{name}` matches nothing"))
                        .with_help(format!("did you mean it to match `{meant}`?"))
                        .at(pattern.span.clone())
                }));
            }
        }
        warnings
    }

    fn line_of(&self, file: &str, start: usize, field: &Path) -> Option<usize> {
        let key = |step: &Step| match step {
            Step::Key(key) => Some(key.clone()),
            Step::Index(index) => Some(index.to_string()),
            Step::Match(..) | Step::Any => None,
        };
        let keys: Vec<String> = field.0.iter().map_while(key).collect();
        let mut read = lock(&self.lines);
        let lines = read.entry(file.into()).or_insert_with(|| self.read_lines(file));
        Some(lines.as_ref()?.find(start, &keys))
    }

    fn declared(&self) -> &str {
        &self.declared
    }

    fn files(&self) -> &[PolicyFile] {
        &self.files
    }
}
