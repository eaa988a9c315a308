//! Deciding what a rule's finding means for a run.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use isoform_model::policy::{Finding, Policies, Subject, Verdict};
use isoform_model::provider::Action;
use isoform_model::{Address, Diagnostic, Severity, Value};
use parking_lot::Mutex;

use super::candidate::{Candidate, Owner, Stage};
use super::wording::{diagnostic, unknown_members};

/// The policies of one run, and what it has seen of them.
pub(crate) struct Enforcer {
    pub(crate) policies: Arc<dyn Policies>,
    /// An object that stays as it is gets only a warning, as in a rollback.
    spares_unchanged: bool,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    types: BTreeSet<String>,
    /// The resources with a check that waits for the apply.
    pending: HashSet<Address>,
    /// The warnings so far, which the apply does not repeat.
    warnings: HashSet<(Address, String)>,
}

impl Enforcer {
    pub(crate) fn new(policies: Arc<dyn Policies>, spares_unchanged: bool) -> Self {
        Self { policies, spares_unchanged, seen: Mutex::default() }
    }

    pub(crate) fn check(&self, candidate: &Candidate, stage: Stage) -> Vec<Diagnostic> {
        let Candidate { owner, types, action, object, old, .. } = candidate;
        self.note_types(types);
        let subject =
            Subject { types, address: &owner.locator.address, action: *action, object, old };
        let findings = self.policies.check(&subject);
        if findings.is_empty() {
            return Vec::new();
        }

        // A violation stands only if it does whatever the action turns out to be.
        let old = if stage == Stage::Validate { &Value::Unknown } else { old };
        let otherwise = |&action| self.policies.check(&Subject { action, old, ..subject });
        let others: Vec<_> = alternatives(candidate, stage).iter().map(otherwise).collect();
        let stands = |finding: &Finding| {
            let agrees = |it: &Finding| Arc::ptr_eq(&it.rule, &finding.rule) && !is_pending(it);
            is_pending(finding) || others.iter().all(|findings| findings.iter().any(agrees))
        };
        let found = findings.into_iter().filter_map(|finding| match stands(&finding) {
            true => Some(finding),
            false => (stage == Stage::Plan).then(|| Finding::pending(finding.rule)),
        });
        let is_spared = self.spares_unchanged && *action == Action::Same;
        let report = |finding: Finding| {
            let severity = self.severity(&finding, owner, stage);
            let severity = if is_spared { Severity::Warning } else { severity };
            Diagnostic { severity, ..diagnostic(&*self.policies, candidate, finding, stage) }
        };
        self.news(found.map(report).collect())
    }

    /// Leaves for later each rule that the members of `owner` may fall under.
    pub(crate) fn await_members(&self, owner: &Owner, stage: Stage) -> Vec<Diagnostic> {
        let rules = owner.member_provider().map(|provider| self.policies.rules_for(provider));
        let report = |finding: Finding| Diagnostic {
            severity: self.severity(&finding, owner, stage),
            ..unknown_members(owner, &finding, stage)
        };
        self.news(rules.into_iter().flatten().map(Finding::pending).map(report).collect())
    }

    pub(crate) fn is_pending(&self, address: &Address) -> bool {
        self.seen.lock().pending.contains(address)
    }

    /// Warnings of likely slips in patterns, once every object has been checked.
    pub(crate) fn review_patterns(&self) -> Vec<Diagnostic> {
        self.policies.review_patterns(&self.seen.lock().types)
    }

    /// Notes a check that is put off. Before a write there is no later, so it fails.
    fn severity(&self, finding: &Finding, owner: &Owner, stage: Stage) -> Severity {
        if !is_pending(finding) || stage == Stage::Write {
            return finding.rule.severity;
        }
        self.seen.lock().pending.insert(owner.locator.address.clone());
        Severity::Warning
    }

    fn note_types(&self, types: &[String]) {
        let known = &mut self.seen.lock().types;
        if types.iter().any(|own| !known.contains(own)) {
            known.extend(types.iter().cloned());
        }
    }

    fn news(&self, mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let warnings = &mut self.seen.lock().warnings;
        let key = |it: &Diagnostic| (it.address.clone().unwrap_or_default(), it.message.clone());
        found.retain(|diagnostic| diagnostic.is_error() || warnings.insert(key(diagnostic)));
        found
    }
}

fn is_pending(finding: &Finding) -> bool {
    finding.verdict == Verdict::Pending
}

/// What else the run may turn out to do to the object.
fn alternatives(candidate: &Candidate, stage: Stage) -> &'static [Action] {
    match (stage, candidate.action) {
        (Stage::Validate, _) => &[Action::Update, Action::Replace, Action::Same],
        (Stage::Plan, Action::Replace) if candidate.owner.uncertain => {
            &[Action::Update, Action::Same]
        }
        (Stage::Plan, Action::Update | Action::Delete) if candidate.owner.uncertain => {
            &[Action::Same]
        }
        _ => &[],
    }
}
