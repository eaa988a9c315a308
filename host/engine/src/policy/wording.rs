//! Putting a rule's finding into words, at the line that it is about.

use isoform_model::policy::{Field, Finding, Policies, Rule, Verdict, Violation};
use isoform_model::provider::Action;
use isoform_model::{Diagnostic, Path, Value};

use super::candidate::{Candidate, Owner, Stage};
use crate::diagnostics::with_details;

/// Longer text is left out. Cutting it could leave part of a secret that no scrubber would know.
const LONGEST_SHOWN: usize = 200;

pub(super) fn diagnostic(
    policies: &dyn Policies,
    candidate: &Candidate,
    Finding { rule, verdict, message, help, field }: Finding,
    stage: Stage,
) -> Diagnostic {
    let Candidate { owner, member, types, action, .. } = candidate;
    let name = match (member, &owner.replaced_id) {
        (Some((_, name)), _) => (*name).to_owned(),
        (None, Some(id)) => format!("its old object {id}"),
        (None, None) => "it".to_owned(),
    };
    let object = if *action == Action::Delete { format!("deleting {name}") } else { name };
    let policy = &rule.name;
    let (headline, cause) = match verdict {
        Verdict::Violated if message.is_empty() => {
            (format!("{object} violates the policy `{policy}`"), None)
        }
        Verdict::Violated => (format!("{object} violates the policy `{policy}`: {message}"), None),
        Verdict::Unevaluable => (
            format!("{object} fails the policy `{policy}`, which cannot be evaluated"),
            Some(message),
        ),
        Verdict::Pending if !message.is_empty() => (put_off(&object, &rule, stage), Some(message)),
        Verdict::Pending => (
            put_off(&object, &rule, stage),
            field.is_none().then(|| "the outcome rests on what is not known yet".into()),
        ),
    };
    let origin = member.and_then(|(id, _)| origin(policies, owner, id, field.as_ref()));
    let violation = Violation {
        member: member.map(|(_, name)| name.to_owned()),
        object_type: types.first().cloned().unwrap_or_default(),
        action: *action,
        field: field.as_ref().map(|field| field.name.clone()),
        origin,
        ..violation(owner, &rule, verdict)
    };
    let details = cause.into_iter().chain(field.as_ref().map(in_words));
    let details = details.chain(violation.origin.iter().map(|at| format!("it is written in {at}")));
    let message = with_details(&headline, details.collect::<Vec<_>>());
    let own = field.filter(|_| member.is_none() && *action != Action::Delete);
    let part = own.map(|field| format!("properties.{}", field.path)).unwrap_or_default();
    Diagnostic { help, ..located(owner, &part, &rule, message, violation) }
}

/// Puts off a finding about an object that is only a guess, and keeps what it says.
pub(super) fn tentative(finding: Finding) -> Finding {
    let outcome = "it fails unless what is not known yet changes it";
    let message = match (finding.verdict, finding.message.as_str()) {
        (Verdict::Pending, _) => return finding,
        (_, "") => outcome.into(),
        (_, message) => format!("{outcome}: {message}"),
    };
    Finding { verdict: Verdict::Pending, message, ..finding }
}

/// For a resource whose members cannot be told yet.
pub(super) fn unknown_members(owner: &Owner, finding: &Finding, stage: Stage) -> Diagnostic {
    let Finding { rule, verdict, .. } = finding;
    let message = format!("{}\nthey are not known yet", put_off("its objects", rule, stage));
    located(owner, "", rule, message, violation(owner, rule, *verdict))
}

fn put_off(object: &str, Rule { name, .. }: &Rule, stage: Stage) -> String {
    match stage {
        Stage::Validate => format!("a preview will check {object} against the policy `{name}`"),
        Stage::Plan => format!("the apply will check {object} against the policy `{name}`"),
        Stage::Write => format!("{object} still cannot be checked against the policy `{name}`"),
    }
}

fn violation(owner: &Owner, rule: &Rule, verdict: Verdict) -> Violation {
    Violation {
        policy: rule.name.clone(),
        verdict,
        rule_file: rule.span.file.name.clone(),
        rule_line: rule.span.position().0,
        member: None,
        object_type: owner.resource_type.to_string(),
        action: owner.action,
        field: None,
        origin: None,
    }
}

/// Points at `part` of the declaration, or at the rule if the resource is no longer declared.
fn located(
    owner: &Owner,
    part: &str,
    rule: &Rule,
    message: String,
    violation: Violation,
) -> Diagnostic {
    let Violation { rule_file, rule_line, .. } = &violation;
    let error = Diagnostic::error(format!("{message}\nthe policy is in {rule_file}:{rule_line}"));
    let error = Diagnostic { violation: Some(Box::new(violation)), ..error };
    owner.locator.at(part, error).at(rule.span.clone())
}

/// `FILE:LINE` of a member's field, or as much of that as its provider has said.
fn origin(
    policies: &dyn Policies,
    owner: &Owner,
    id: &str,
    field: Option<&Field>,
) -> Option<String> {
    let written = *owner.origins.get(id)?;
    let Some((file, start, mut path)) = parse_origin(written) else { return Some(written.into()) };
    path.0.extend(field.iter().flat_map(|field| field.path.0.iter().cloned()));
    let file = if owner.directory.is_empty() {
        file.into()
    } else {
        format!("{}/{file}", owner.directory)
    };
    let line = policies.line_of(&file, start, &path);
    Some(format!("{file}:{}", line.unwrap_or(start)))
}

/// Splits `all.yaml:1, items[3]` into the file, the document's line, and any path within that.
fn parse_origin(origin: &str) -> Option<(&str, usize, Path)> {
    let (file, place) = origin.rsplit_once(':')?;
    Some(match place.split_once(", ") {
        Some((line, path)) => (file, line.parse().ok()?, path.parse().ok()?),
        None => (file, place.parse().ok()?, Path::default()),
    })
}

fn in_words(Field { name, value, .. }: &Field) -> String {
    match value {
        None => format!("`{name}` is not set"),
        Some(value) if value.is_unknown() => format!("`{name}` is not known yet"),
        Some(Value::Secret(_)) => format!("`{name}` is at fault; its value is secret"),
        Some(Value::String(text)) if text.len() > LONGEST_SHOWN => format!("`{name}` is at fault"),
        Some(Value::List(_) | Value::Map(_)) => format!("`{name}` is at fault"),
        Some(value) => format!("`{name}` is {value}"),
    }
}
