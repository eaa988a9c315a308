//! One policy: reading it, and checking an object against it.

use std::sync::Arc;

use isoform_model::policy::{self, Finding, Verdict};
use isoform_model::provider::Action;
use isoform_model::{Address, Diagnostic, Severity, Span, Value};
use serde_json::{Value as Json, json};

use super::field::fields;
use super::pattern::Pattern;
use crate::expr::scan::{self, Piece};
use crate::expr::{self, Expression, Names, as_text, on_parser_thread, stack_facts};
use crate::report::{Report, mistake, suggest};
use crate::yaml::{Entry, Node};

const KEYS: [&str; 4] = ["for", "require", "message", "severity"];

/// What a rule sees, and the positions of those names.
const PARAMETERS: [&str; 5] = ["self", "old", "action", "address", "stack"];
const SELF: usize = 0;
const OLD: usize = 1;
const ACTION: usize = 2;
const STACK: usize = 4;

/// The values of `action`.
pub const ACTIONS: [(&str, Action); 5] = [
    ("create", Action::Create),
    ("update", Action::Update),
    ("replace", Action::Replace),
    ("delete", Action::Delete),
    ("same", Action::Same),
];

const MAY_BE_MISSING: &str = "if an object may lack a field, write `has(a.b) && ...` or \
                              `a.?b.orValue(...)`; if the rule is not for this type, narrow `for`";

/// The values of the names that a rule sees.
pub struct Arguments {
    values: [Value; 5],
    action: Action,
}

impl Arguments {
    pub fn new(object: Value, old: Value, action: Action, address: &Address, stack: Value) -> Self {
        let word = ACTIONS.iter().find(|(_, own)| *own == action).map_or("", |(word, _)| word);
        Self { values: [object, old, word.into(), address.as_str().into(), stack], action }
    }
}

/// The `policies` of one file.
#[derive(Default)]
pub struct Rules {
    /// Those without mistakes.
    pub sound: Vec<Arc<Rule>>,
    pub report: Report,
}

impl Rules {
    pub fn compile(document: &Node) -> Self {
        if document.get("policies").is_none() {
            return Self::default();
        }
        let mut report = Report::new();
        let entries = document.section("policies", &mut report).iter();
        let read = |entry| Rule::read(entry, &mut report).map(Arc::new);
        let sound = on_parser_thread(|| entries.filter_map(read).collect());
        report.extend(sound.is_none().then(|| Diagnostic::error("cannot compile the policies")));
        Self { sound: sound.unwrap_or_default(), report }
    }

    /// As a policy file, which needs none of the anchors and secrets of the file that they are in.
    pub fn text(&self) -> String {
        let entry = |rule: &Arc<Rule>| (rule.about.name.clone(), rule.written.clone());
        let policies: serde_json::Map<_, _> = self.sound.iter().map(entry).collect();
        match policies.is_empty() {
            true => String::new(),
            false => format!("{:#}", json!({"policies": policies})),
        }
    }
}

pub struct Rule {
    pub about: Arc<policy::Rule>,
    pub patterns: Vec<Pattern>,
    require: Expression,
    /// Only a rule that reads `action` is checked on a delete. Any other says what objects must be
    /// like, and must not keep one that it forbids from going.
    checks_deletes: bool,
    message: Vec<Part>,
    written: Json,
}

enum Part {
    Text(String),
    Computed(Expression),
}

impl Rule {
    fn read(Entry { key, key_span, value: node, .. }: &Entry, report: &mut Report) -> Option<Self> {
        let (what, before) = (format!("the policy `{key}`"), report.len());
        if !Address::is_name(key) {
            let help = "use letters, digits, `_`, `-` and `.`";
            report.push(mistake(key_span, format!("`{key}` cannot be a name"), help));
        }
        if !node.expect_map(&what, "give it `for`, `require` and `message`", report) {
            return None;
        }
        node.check_keys(&what, &KEYS, report);
        let patterns = patterns(node.entry("for"), key_span, report);
        let severity = node.get("severity").map_or(Severity::Error, |it| severity(it, report));
        let message = node.get("message").map(|it| message(it, report)).unwrap_or_default();
        let Some(require) = node.get("require") else {
            let help = "add a condition, such as `require: ${has(self.metadata.labels.team)}`";
            let is_explained = report.len() > before;
            let missing = || mistake(key_span, format!("{what} has no `require`"), help);
            report.extend((!is_explained).then(missing));
            return None;
        };
        let require = condition(require, report).filter(|_| report.len() == before)?;

        let text = |key: &&'static str| Some((*key, node.get(key)?.text()?));
        let mut written: Json = KEYS.iter().filter_map(text).collect();
        written["for"] = patterns.iter().map(|pattern| &*pattern.text).collect();
        let about = policy::Rule { name: key.to_string(), severity, span: key_span.clone() };
        let (about, checks_deletes) = (Arc::new(about), require.reads(ACTION));
        Some(Self { about, patterns, require, checks_deletes, message, written })
    }

    pub fn applies(&self, types: &[String], action: Action) -> bool {
        (action != Action::Delete || self.checks_deletes)
            && self.patterns.iter().any(|it| types.iter().any(|own| it.matches(own)))
    }

    /// Whether it may apply to some type of this provider.
    pub fn reaches(&self, provider: &str) -> bool {
        self.patterns.iter().any(|pattern| pattern.reaches(provider))
    }

    /// Whether its verdict on a delete rests on the object.
    pub fn reads_deleted(&self) -> bool {
        self.checks_deletes && (self.require.reads(SELF) || self.require.reads(OLD))
    }

    /// Nothing if the object passes, and otherwise a finding for each field at fault.
    pub fn check(&self, Arguments { values, action }: &Arguments) -> Vec<Finding> {
        let (verdict, message, help) = match self.require.call(values) {
            Ok(result) => match result.as_bool() {
                Some(true) => return Vec::new(),
                Some(false) => (Verdict::Violated, self.message(values), None),
                None if result.is_unknown() => (Verdict::Pending, String::new(), None),
                None => {
                    let cause =
                        format!("`require` must be true or false, but is {}", result.kind());
                    let help = "compare it with something, such as `!= null` or `!= ''`";
                    (Verdict::Unevaluable, cause, Some(help.to_owned()))
                }
            },
            Err(error) => {
                let is_missing = error.is_missing();
                let Diagnostic { message, help, .. } = error.at(&self.about.span);
                let help = if is_missing { Some(advice(help, *action)) } else { help };
                (Verdict::Unevaluable, message, help)
            }
        };
        let traced = if *action == Action::Delete { &[SELF, OLD][..] } else { &[SELF] };
        let fields = fields(&values[SELF], &self.require.blame(values, traced));
        let finding = |field| {
            let (rule, message, help) = (self.about.clone(), message.clone(), help.clone());
            Finding { rule, verdict, message, help, field }
        };
        match fields.is_empty() {
            true => vec![finding(None)],
            false => fields.into_iter().map(Some).map(finding).collect(),
        }
    }

    /// With a mask for what is secret. A part that has no value must not hide the violation.
    fn message(&self, values: &[Value]) -> String {
        let text = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Computed(expression) => match expression.call(values) {
                Ok(value) if value.is_secret() => value.to_string(),
                Ok(value) => as_text(&value).map_or_else(|| value.to_string(), String::from),
                Err(_) => "(no value)".into(),
            },
        };
        self.message.iter().map(text).collect()
    }
}

/// How to mend a rule that reads what is not there. `suggestion` is the evaluator's.
fn advice(suggestion: Option<String>, action: Action) -> String {
    let is_of_null = suggestion.as_ref().is_some_and(|help| help.contains("is null"));
    let old = (is_of_null && action == Action::Create)
        .then(|| "`old` is null for a new object: write `old == null || ...`".to_owned());
    let near = suggestion.filter(|help| help.starts_with("did you mean"));
    near.into_iter().chain(old).chain([MAY_BE_MISSING.into()]).collect::<Vec<_>>().join("\n")
}

fn patterns(entry: Option<&Entry>, rule: &Span, report: &mut Report) -> Vec<Pattern> {
    let Some(Entry { key_span, value, .. }) = entry else {
        return vec![Pattern { text: "*".into(), span: rule.clone() }];
    };
    if value.items().is_empty() {
        let help = "list some types, or leave `for` out to check them all";
        report.push(mistake(key_span, "`for` is empty, so the policy would check nothing", help));
    }
    value.items().iter().filter_map(|item| Pattern::read(item, report)).collect()
}

fn severity(node: &Node, report: &mut Report) -> Severity {
    match node.text() {
        Some("warning") => return Severity::Warning,
        Some("error") => {}
        other => {
            let help = suggest(other.unwrap_or_default(), ["error", "warning"], "severities");
            report.push(mistake(&node.first_line(), "`severity` is `error` or `warning`", help));
        }
    }
    Severity::Error
}

fn message(node: &Node, report: &mut Report) -> Vec<Part> {
    let help = "write a sentence, in quotes if it holds `: `";
    let pieces = scan::split(node.expect_text("`message`", help, report).unwrap_or("").trim());
    let part = |piece| match piece {
        Piece::Text(text) => Some(Part::Text(text)),
        Piece::Expression(source) => compile(source, node, report).map(Part::Computed),
        Piece::Unclosed(_) => {
            let help = "add `}`, or write `$${` for a literal `${`";
            report.push(mistake(&node.first_line(), "this `${` is not closed", help));
            None
        }
    };
    pieces.into_iter().filter_map(part).collect()
}

fn condition(node: &Node, report: &mut Report) -> Option<Expression> {
    let help = "write `${...}`, in double quotes if it holds `: ` or ` #`";
    let text = node.expect_text("`require`", help, report)?.trim();
    match scan::split(text)[..] {
        [Piece::Expression(source)] => compile(source, node, report),
        _ if ["true", "false"].contains(&&*text.to_lowercase()) => {
            compile(&text.to_lowercase(), node, report)
        }
        _ => {
            let message = "`require` must be one whole expression";
            report.push(mistake(&node.first_line(), message, help));
            None
        }
    }
}

fn compile(source: &str, node: &Node, report: &mut Report) -> Option<Expression> {
    let (expression, mut problems) =
        expr::compile(source, &Names { parameters: &PARAMETERS, ..Names::default() });
    problems.extend(expression.iter().flat_map(slips));
    report.extend(problems.into_iter().map(|problem| problem.at(node.first_line())));
    expression
}

/// The mistakes that would let a rule pass whatever it is given.
fn slips(expression: &Expression) -> Report {
    let slip = |message: String, help: String| Diagnostic::mistake(message).with_help(help);
    let mut report = Report::new();
    let (actions, facts) = (ACTIONS.map(|(word, _)| word), stack_facts("", ""));
    for other in expression.comparisons(ACTION) {
        let word = other.as_str().unwrap_or_default();
        let never =
            || slip(format!("`action` is never {other}"), suggest(word, actions, "actions"));
        report.extend((!actions.contains(&word)).then(never));
    }
    for other in expression.comparisons(STACK) {
        report.push(slip(format!("`stack` is a map, never {other}"), "write `stack.name`".into()));
    }
    for key in expression.keys_read(STACK).into_iter().filter_map(Value::as_str) {
        let help = suggest(key, facts.iter().map(|(key, _)| key), "fields");
        report.extend(
            facts.get(key).is_none().then(|| slip(format!("`stack` has no `{key}`"), help)),
        );
    }
    if !expression.uses.externals.is_empty() {
        let help = "write the value out: a policy must work without a checkout";
        report.push(slip("a policy cannot read files".into(), help.into()));
    }
    report
}
