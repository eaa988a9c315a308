//! Having the cluster try a write as a dry run, and what its objections mean for a plan.

use isoform_sdk::host::cluster::{self, Change};
use isoform_sdk::{Json, Problem, Result};

use crate::api::{self, Served};
use crate::apply::{STAND_IN, Write};
use crate::plan::Planner;
use crate::refusal::Refusal;
use crate::{Object, Reference, kinds};

impl Planner<'_> {
    /// Tries the write as a dry run, as far as what is unknown or missing allows.
    /// Returns the object that it would leave, or null if it could not be tried as it is.
    pub fn rehearse(&mut self, write: &Write, live: Option<Json>) -> Result<Json, Refusal> {
        let (old, new) = (write.old, write.object);
        let reference = new.reference();
        if self.upcoming.contains(&reference.kind_key()) {
            return Ok(Json::Null);
        }
        let served = Served::find(&reference, false)?.ok_or(Refusal::Unserved)?;
        let homeless = served.namespaced
            && (reference.namespace.is_empty()
                || (old.is_none() && self.lacks_namespace(&reference)));
        if homeless || !new.manifest.unknown.is_empty() {
            validate_stand_in(write, &served, homeless)?;
            return if homeless && !reference.namespace.is_empty() {
                Err(Refusal::NoNamespace)
            } else {
                Ok(Json::Null)
            };
        }
        if self.session.options.replacing == reference.id() {
            return validate_successor(write).map(|()| Json::Null);
        }
        let reply = write.run_over(&served, live)?;
        let warnings = reply.warnings.into_iter().map(|warning| new.locate(Problem::new(warning)));
        self.details.warnings.extend(warnings);
        Ok(reply.body)
    }

    /// Asks the host's shared watch, since the server takes its time over a missing namespace.
    fn lacks_namespace(&self, reference: &Reference) -> bool {
        matches!(
            cluster::watch("/api/v1/namespaces", &reference.namespace, api::NO_VERSION, 0),
            Ok(Change::Gone(_))
        )
    }

    /// Turns a dry run's refusal into an error, a need or a warning.
    pub fn judge(&mut self, new: &Object, refusal: Option<Refusal>) -> Result<()> {
        let Some(refusal) = refusal else { return Ok(()) };
        let reference = new.reference();
        let custom = !kinds::is_built_in(reference.group());
        let key = match &refusal {
            Refusal::NoNamespace => Some(reference.namespace_key()),
            // The run may yet create or change the kind's definition.
            Refusal::Unserved | Refusal::Malformed(_) | Refusal::Invalid(_) if custom => {
                Some(reference.kind_key())
            }
            // These may depend on what the run creates first, or on rights that only it has.
            Refusal::Blocked(why) | Refusal::Denied(why) | Refusal::Unsure(why) => {
                let warning = format!("the cluster did not accept a dry run: {why}");
                self.details.warnings.push(new.locate(Problem::new(warning)));
                return Ok(());
            }
            _ => None,
        };
        let help = match refusal {
            Refusal::Unserved => {
                api::nearest_kind(&reference).map(|kind| format!("did you mean `{kind}`?"))
            }
            Refusal::Invalid(ref problems)
                if problems.iter().any(|p| p.message.contains("immutable")) =>
            {
                Some("undo the change, or make the object anew with `--replace`".into())
            }
            _ => None,
        };
        let mut error = refusal.into_error(&reference);
        if let (Some(problem), Some(help)) = (error.problems.first_mut(), help) {
            problem.help = Some(help);
        }
        let error = new.blame(error);
        let Some(key) = key else { return Err(error) };
        // One need for each key says enough about a set.
        let repeated = self.details.needs.last().is_some_and(|(last, _)| *last == key);
        if !self.upcoming.contains(&key) && !repeated {
            self.details
                .needs
                .extend(error.problems.into_iter().map(|problem| (key.clone(), problem)));
        }
        Ok(())
    }
}

/// Validates an object whose name its predecessor still holds, before that one is deleted.
pub fn validate_successor(write: &Write) -> Result<(), Refusal> {
    let served = Served::find(&write.object.reference(), false)?.ok_or(Refusal::Unserved)?;
    validate_stand_in(write, &served, false)
}

/// Validates a copy under a free name, and in the default namespace if its own is missing.
fn validate_stand_in(write: &Write, served: &Served, homeless: bool) -> Result<(), Refusal> {
    let names = ["/metadata/name", "/metadata/namespace"];
    let complete = write.object.manifest.unknown.iter().all(|mark| names.contains(&mark.as_str()));
    let (mut problems, malformed) = match write.stand_in(served, homeless) {
        Err(Refusal::Malformed(problems)) => (problems, true),
        Err(Refusal::Invalid(problems)) if complete => (problems, false),
        _ => return Ok(()),
    };
    problems.retain(|Problem { message, .. }| {
        let borrowed = ["already allocated", STAND_IN, "metadata.name"];
        (complete || message.ends_with("unknown field"))
            && !borrowed.iter().any(|words| message.contains(words))
    });
    match problems {
        problems if problems.is_empty() => Ok(()),
        problems if malformed => Err(Refusal::Malformed(problems)),
        problems => Err(Refusal::Invalid(problems)),
    }
}
