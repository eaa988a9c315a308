//! Deciding what a rule's finding means for a run.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use isoform_model::policy::{Finding, Policies, Subject, Verdict};
use isoform_model::provider::Action;
use isoform_model::{Address, Diagnostic, Severity, Value};
use parking_lot::Mutex;

use super::candidate::{Candidate, Owner, Stage};
use super::wording::{diagnostic, tentative, unknown_members};

const KEEP_IN_ROLLBACK: &str = "to roll the rest back and leave this in place, pass `--no-delete`";

/// The policies of one run, and what it has seen of them.
pub(crate) struct Enforcer {
    pub(crate) policies: Arc<dyn Policies>,
    /// In a rollback, an object that stays as it is gets only a warning.
    is_rollback: bool,
    /// Secrets are stand-ins, so a rule that reads one has to wait for a run with the key.
    is_redacted: bool,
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
    pub(crate) fn new(policies: Arc<dyn Policies>, is_rollback: bool, is_redacted: bool) -> Self {
        Self { policies, is_rollback, is_redacted, seen: Mutex::default() }
    }

    pub(crate) fn check(&self, candidate: &Candidate, stage: Stage) -> Vec<Diagnostic> {
        self.report(candidate, self.findings(candidate, stage), stage)
    }

    /// The same for an object that may turn out otherwise in any field: each finding is shown with
    /// its field, but decides nothing until the object is known.
    pub(crate) fn check_guess(&self, candidate: &Candidate, stage: Stage) -> Vec<Diagnostic> {
        let findings = self.findings(candidate, stage).into_iter();
        self.report(candidate, findings.map(tentative).collect(), stage)
    }

    fn findings(&self, candidate: &Candidate, stage: Stage) -> Vec<Finding> {
        let Candidate { owner, types, action, object, old, .. } = candidate;
        self.note_types(types);
        let [object, old] = &[object, old].map(|value| {
            let mut value = value.clone();
            if self.is_redacted {
                value.replace_secrets(&mut |_| Value::Unknown.secret());
            }
            value
        });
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
        found.collect()
    }

    fn report(
        &self,
        candidate: &Candidate,
        findings: Vec<Finding>,
        stage: Stage,
    ) -> Vec<Diagnostic> {
        self.note_pending(candidate.owner, &findings, stage);
        let is_spared = self.is_rollback && candidate.is_unchanged;
        // A rollback deletes whatever the release that it undoes has added.
        let can_put_off = self.is_rollback && candidate.owner.action == Action::Delete;
        let report = |mut finding: Finding| {
            let severity = if is_spared { Severity::Warning } else { severity(&finding, stage) };
            if can_put_off && severity == Severity::Error && finding.help.is_none() {
                finding.help = Some(KEEP_IN_ROLLBACK.into());
            }
            Diagnostic { severity, ..diagnostic(&*self.policies, candidate, finding, stage) }
        };
        self.without_repeated_warnings(findings.into_iter().map(report).collect())
    }

    /// Leaves for later each rule that the members of `owner` may fall under.
    pub(crate) fn await_members(&self, owner: &Owner, stage: Stage) -> Vec<Diagnostic> {
        let rules = owner.member_provider().map(|provider| self.policies.rules_for(provider));
        let findings: Vec<_> = rules.into_iter().flatten().map(Finding::pending).collect();
        self.note_pending(owner, &findings, stage);
        let report = |finding| Diagnostic {
            severity: severity(finding, stage),
            ..unknown_members(owner, finding, stage)
        };
        self.without_repeated_warnings(findings.iter().map(report).collect())
    }

    pub(crate) fn is_pending(&self, address: &Address) -> bool {
        self.seen.lock().pending.contains(address)
    }

    /// Warnings of likely slips in patterns, once every object has been checked.
    pub(crate) fn review_patterns(&self) -> Vec<Diagnostic> {
        self.policies.review_patterns(&self.seen.lock().types)
    }

    fn note_pending(&self, owner: &Owner, findings: &[Finding], stage: Stage) {
        if findings.iter().any(|finding| is_put_off(finding, stage)) {
            self.seen.lock().pending.insert(owner.locator.address.clone());
        }
    }

    fn note_types(&self, types: &[String]) {
        let known = &mut self.seen.lock().types;
        if types.iter().any(|own| !known.contains(own)) {
            known.extend(types.iter().cloned());
        }
    }

    fn without_repeated_warnings(&self, mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let warnings = &mut self.seen.lock().warnings;
        let key = |it: &Diagnostic| (it.address.clone().unwrap_or_default(), it.message.clone());
        found.retain(|diagnostic| diagnostic.is_error() || warnings.insert(key(diagnostic)));
        found
    }
}

fn is_pending(finding: &Finding) -> bool {
    finding.verdict == Verdict::Pending
}

/// Before a write there is no later, so a check that is pending then fails.
fn is_put_off(finding: &Finding, stage: Stage) -> bool {
    is_pending(finding) && stage != Stage::Write
}

fn severity(finding: &Finding, stage: Stage) -> Severity {
    if is_put_off(finding, stage) { Severity::Warning } else { finding.rule.severity }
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
