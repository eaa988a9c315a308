//! The rules that a run is held to, as the engine sees them.

use std::collections::BTreeSet;
use std::sync::Arc;

use isoform_protocol::Action;
use serde::{Deserialize, Serialize};

pub use crate::violation::{Verdict, Violation};
use crate::{Address, Diagnostic, Path, Severity, Span, Value};

/// The policies of one stack.
pub trait Policies: Send + Sync {
    /// What the rules for its type find wrong with an object. This runs for every object of a
    /// run, so it must be cheap for one that passes.
    fn check(&self, subject: &Subject<'_>) -> Vec<Finding>;

    /// The rules that may apply to some type of this provider.
    fn rules_for(&self, provider: &str) -> Vec<Arc<Rule>>;

    /// Whether one of those looks at an object that is to be deleted, and not only at the action.
    fn reads_deleted(&self, provider: &str) -> bool;

    /// A warning for each pattern that matches none of a run's `types`, but nearly does.
    fn review_patterns(&self, types: &BTreeSet<String>) -> Vec<Diagnostic>;

    /// The line of `field` in the document that starts on line `start` of a project's file.
    fn line_of(&self, file: &str, start: usize, field: &Path) -> Option<usize>;

    /// The stack file's own policies, as the text that [`State`](crate::state::State) keeps.
    fn declared(&self) -> &str;

    /// The files that hold the others.
    fn files(&self) -> &[PolicyFile];
}

/// What the engine knows of a run when it asks for the policies.
pub struct PolicyRequest<'a> {
    /// The stack's name.
    pub stack: &'a str,
    /// The stack file's policies as of the last `up`.
    pub stored: &'a str,
    /// The stack file is missing or has mistakes, so that `stored` takes the place of its policies.
    pub lacks_program: bool,
    /// Policy files that apply besides the host's own.
    pub files: &'a [PolicyFile],
}

/// A file of policies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PolicyFile {
    /// The path to show.
    pub name: String,
    /// Its content.
    pub text: String,
}

/// A resource or a member, and what a run does to it.
pub struct Subject<'a> {
    /// Its type. One that the stack file writes with a provider's alias has two.
    pub types: &'a [String],
    /// The resource.
    pub address: &'a Address,
    /// What is done.
    pub action: Action,
    /// What it will be, or what is deleted.
    pub object: &'a Value,
    /// What it is; null if it is new.
    pub old: &'a Value,
}

/// One policy. Rules from different files may share a name.
pub struct Rule {
    /// Its key in `policies`.
    pub name: String,
    /// Whether it stops a run.
    pub severity: Severity,
    /// Where it is written.
    pub span: Span,
}

/// One way in which an object does not pass a rule.
pub struct Finding {
    /// The rule.
    pub rule: Arc<Rule>,
    /// Why the object does not pass.
    pub verdict: Verdict,
    /// The rule's message if it is violated, or the cause if it cannot be evaluated or decided.
    pub message: String,
    /// How to write a rule that can be evaluated.
    pub help: Option<String>,
    /// The field at fault, if the rule reads one.
    pub field: Option<Field>,
}

/// A place in an object. It never leads into a secret, whose keys are secret too.
pub struct Field {
    /// By keys and indexes.
    pub path: Path,
    /// The same for people, with list items by name: `containers[name=api].image`.
    pub name: String,
    /// What is there.
    pub value: Option<Value>,
}

impl Finding {
    /// A rule that has to wait for more to be known.
    pub fn pending(rule: Arc<Rule>) -> Self {
        Self { rule, verdict: Verdict::Pending, message: String::new(), help: None, field: None }
    }
}
