//! Tests of policies. `NAME_test.yaml` holds the cases for the policies in `NAME.yaml`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use isoform_model::policy::{Finding, Verdict};
use isoform_model::provider::Action;
use isoform_model::{Address, Diagnostic, ResourceType, SourceFile, Value};

use super::rule::{ACTIONS, Arguments, Rule};
use super::sources::{self, TEST_SUFFIX, is_test};
use crate::expr::stack_facts;
use crate::report::{Report, listed, mistake, suggest, tidy};
use crate::stack_file::FILE_NAMES;
use crate::yaml::{self, Entry, Node};

const KEYS: [&str; 10] =
    ["policy", "type", "self", "old", "action", "address", "stack", "project", "expect", "field"];

/// What a case can expect, each in words.
const OUTCOMES: [(&str, &str); 4] = [
    ("pass", "the object passes"),
    ("fail", "the object violates the policy"),
    ("skip", "the policy does not apply to this type or action"),
    ("error", "the policy cannot be evaluated"),
];

/// The results of testing policies.
#[derive(Default)]
pub struct PolicyTests {
    /// Every case, in the order of the files.
    pub cases: Vec<PolicyTest>,
    /// What may not have been meant, such as a policy without a case.
    pub warnings: Vec<Diagnostic>,
}

/// The result of one case.
pub struct PolicyTest {
    /// The file that holds it.
    pub file: String,
    /// Its key in `tests`.
    pub name: String,
    /// The policy that it tests.
    pub policy: String,
    /// What went otherwise than it expects.
    pub failure: Option<Diagnostic>,
}

/// Runs the tests at `paths`, which start at `base`: directories, or files of policies or tests.
/// Fails if a file has a mistake, or if there is no case at all.
pub fn test_policies(base: &Path, paths: &[PathBuf]) -> Result<PolicyTests, Vec<Diagnostic>> {
    let (mut cases, mut report) = (Vec::new(), Report::new());
    for (policies, tests) in suites(base, paths, &mut report)? {
        let (source, before) = (sources::read(base, &policies)?, errors(&report));
        let is_stack_file = FILE_NAMES.iter().any(|name| policies.ends_with(name));
        let rules = sources::compile(&source, is_stack_file, &mut report);
        if errors(&report) > before {
            continue;
        }
        let mut own = Vec::new();
        for file in tests {
            own.extend(run_file(&sources::read(base, &file)?, &rules, &mut report));
        }
        for rule in rules.iter().filter(|it| own.iter().all(|case| case.policy != it.about.name)) {
            let warning = format!("the policy `{}` has no test", rule.about.name);
            let is_certain = errors(&report) == before;
            report.extend(
                is_certain.then(|| Diagnostic::warning(warning).at(rule.about.span.clone())),
            );
        }
        cases.extend(own);
    }
    if cases.is_empty() && errors(&report) == 0 {
        let help = format!("the tests of NAME.yaml go in NAME{TEST_SUFFIX}.yaml, beside it");
        report.push(Diagnostic::mistake("there are no tests of policies").with_help(help));
    }
    match errors(&report) {
        0 => Ok(PolicyTests { cases, warnings: tidy(report) }),
        _ => Err(tidy(report)),
    }
}

fn errors(report: &Report) -> usize {
    report.iter().filter(|problem| problem.is_error()).count()
}

/// Each policy file, with its tests. A directory may hold other YAML too, as a project does.
fn suites(
    base: &Path,
    paths: &[PathBuf],
    report: &mut Report,
) -> Result<Vec<(PathBuf, Vec<PathBuf>)>, Diagnostic> {
    let mut files = BTreeSet::new();
    for path in paths {
        files.extend(sources::list(base, path)?);
        if base.join(path).is_file() {
            let stem = without_ending(path);
            let endings = ["yaml", "yml", "json"].into_iter();
            let names =
                endings.flat_map(|it| ["", TEST_SUFFIX].map(|own| format!("{stem}{own}.{it}")));
            files.extend(names.map(PathBuf::from).filter(|name| base.join(name).is_file()));
        }
    }
    let (mut tests, others): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| is_test(file));
    let mut suites = Vec::new();
    for file in others {
        let stem = without_ending(&file);
        let own: Vec<_> = tests.extract_if(.., |test| without_ending(test) == stem).collect();
        let has_policies = || {
            let source = sources::read(base, &file);
            source.is_ok_and(|it| it.text.lines().any(|line| line.starts_with("policies:")))
        };
        if !own.is_empty() || paths.contains(&file) || has_policies() {
            suites.push((file, own));
        }
    }
    report.extend(tests.iter().map(|test| {
        let (name, stem) = (test.display(), without_ending(test));
        Diagnostic::warning(format!("{name} is left out, since there is no {stem}.yaml"))
    }));
    Ok(suites)
}

/// `pack/images` for both `pack/images.yaml` and `pack/images_test.yaml`.
fn without_ending(path: &Path) -> String {
    let stem = path.with_extension("").display().to_string();
    stem.strip_suffix(TEST_SUFFIX).unwrap_or(&stem).to_owned()
}

fn run_file(file: &Arc<SourceFile>, rules: &[Arc<Rule>], report: &mut Report) -> Vec<PolicyTest> {
    let Some(document) = yaml::parse(file, report) else { return Vec::new() };
    if document.expect_map("a file of tests", "write `tests:`, and each case under it", report) {
        document.check_keys("a file of tests", &["tests", "description"], report);
    }
    let entries = document.section("tests", report).iter();
    let cases = entries.filter_map(|entry| Case::read(entry, rules, report));
    cases.map(|case| case.run()).collect()
}

struct Case<'a> {
    entry: &'a Entry,
    rule: &'a Rule,
    object_type: String,
    action: Action,
    arguments: Arguments,
    expected: &'static str,
    /// The fields that must be blamed, if the case says.
    fields: Option<BTreeSet<&'a str>>,
}

impl<'a> Case<'a> {
    fn read(entry: &'a Entry, rules: &'a [Arc<Rule>], report: &mut Report) -> Option<Self> {
        let (node, what, before) =
            (&entry.value, format!("the test `{}`", entry.key), errors(report));
        if !node.expect_map(&what, "give it `type`, `self` and `expect`", report) {
            return None;
        }
        node.check_keys(&what, &KEYS, report);
        let needed = ["type", "expect"].into_iter().chain((rules.len() > 1).then_some("policy"));
        for key in needed.filter(|key| node.get(key).is_none()) {
            report.push(mistake(&entry.key_span, format!("{what} has no `{key}`"), "add it"));
        }
        let names: Vec<_> = rules.iter().map(|rule| &*rule.about.name).collect();
        let rule = choice(node, "policy", &names, report).unwrap_or(0);
        let expected = choice(node, "expect", &OUTCOMES.map(|(word, _)| word), report);
        let action = choice(node, "action", &ACTIONS.map(|(word, _)| word), report);
        let [object_type, address, stack, project] = ["type", "address", "stack", "project"]
            .map(|key| node.get(key)?.expect_text(&format!("`{key}`"), "write a name", report));
        if let Some(written) = object_type.filter(|it| ResourceType::parse(it).is_none()) {
            let help = "write PROVIDER:KIND, such as kubernetes:apps/v1/Deployment";
            report.push(mistake(&entry.at(&["type"]), format!("`{written}` is not a type"), help));
        }
        let fields = node.get("field").map(|it| {
            let text = |item: &'a Node| item.expect_text("`field`", "write a path", report);
            it.items().iter().filter_map(text).collect()
        });

        let [object, old] = ["self", "old"].map(|key| Some(node.get(key)?.to_value(key, report)));
        let implied = if old.is_some() { Action::Update } else { Action::Create };
        let action = action.map_or(implied, |position| ACTIONS[position].1);
        if action == Action::Create && old.is_some() {
            let help = "leave out `old` or `action`";
            report.push(mistake(&entry.at(&["old"]), "a new object has no `old`", help));
        }
        let object = object.or(old.clone()).unwrap_or(Value::Map(Default::default()));
        let old =
            if action == Action::Create { Value::Null } else { old.unwrap_or(object.clone()) };
        let address = Address::new(address.unwrap_or("example"));
        let stack = stack_facts(project.unwrap_or("example"), stack.unwrap_or("dev")).into();
        let case = Self {
            entry,
            rule: rules.get(rule)?,
            object_type: object_type?.into(),
            action,
            arguments: Arguments::new(object, old, action, &address, stack),
            expected: OUTCOMES[expected?].0,
            fields,
        };
        (errors(report) == before).then_some(case)
    }

    fn run(self) -> PolicyTest {
        let applies = self.rule.applies(std::slice::from_ref(&self.object_type), self.action);
        let findings = if applies { self.rule.check(&self.arguments) } else { Vec::new() };
        let Entry { key, key_span, .. } = self.entry;
        let (file, policy) = (key_span.file.name.clone(), self.rule.about.name.clone());
        PolicyTest {
            file,
            name: key.to_string(),
            policy,
            failure: self.failure(applies, &findings),
        }
    }

    fn failure(&self, applies: bool, findings: &[Finding]) -> Option<Diagnostic> {
        let (outcome, in_words) = match findings.first().map(|finding| finding.verdict) {
            None if applies => OUTCOMES[0],
            Some(Verdict::Violated) => OUTCOMES[1],
            None => OUTCOMES[2],
            Some(Verdict::Unevaluable | Verdict::Pending) => OUTCOMES[3],
        };
        let blamed: BTreeSet<&str> =
            findings.iter().flat_map(|it| &it.field).map(|it| &*it.name).collect();
        let (key, headline) = match &self.fields {
            _ if outcome != self.expected => {
                ("expect", format!("expects `{}`, but {in_words}", self.expected))
            }
            Some(fields) if *fields != blamed => ("field", "expects other fields".to_owned()),
            _ => return None,
        };
        let mut lines = vec![format!("the test `{}` {headline}", self.entry.key)];
        lines.extend(findings.first().map(|it| it.message.clone()).filter(|it| !it.is_empty()));
        lines.extend((!blamed.is_empty()).then(|| format!("at fault: {}", listed(blamed))));
        let help = findings.first().and_then(|finding| finding.help.clone());
        Some(Diagnostic { help, ..Diagnostic::error(lines.join("\n")) }.at(self.entry.at(&[key])))
    }
}

/// The position among `known` of the word under `key`.
fn choice(node: &Node, key: &str, known: &[&str], report: &mut Report) -> Option<usize> {
    let (node, word) = node.get(key).map(|node| (node, node.text().unwrap_or_default()))?;
    let position = known.iter().position(|own| *own == word);
    if position.is_none() {
        let help = suggest(word, known.iter().copied(), "choices");
        report.push(mistake(&node.first_line(), format!("`{key}` cannot be `{word}`"), help));
    }
    position
}
