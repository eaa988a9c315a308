//! Keeping a run from undoing another's work unawares: the freeze, older commits, the runs that
//! came first to the lock, and drift.

use isoform_engine::{PlanOptions, PreparedPlan, Rejected, Step};
use isoform_model::state::State;
use isoform_model::{Diagnostic, Severity};
use isoform_state::{Deployed, FREEZE, GitCommit, Guards, LockRequest, Revision, UNFREEZE};
use jiff::Timestamp;

use crate::git::Order;
use crate::{Error, Project, Result};

/// How many revisions, or changes to one resource, a message lists.
const MOST_LISTED: usize = 10;

impl Project {
    /// Refuses a run that has just got the lock, or warns it.
    pub(crate) async fn admit(&self, request: &LockRequest, guards: &Guards) -> Result {
        let operation = &*request.operation;
        match (operation, guards.frozen(&self.stack_name)) {
            (_, None) | (FREEZE | UNFREEZE, _) => {}
            ("up" | "destroy", Some(frozen)) => return Err(frozen.into()),
            // These are the ways out of an incident. Only a rollback touches live objects.
            (_, Some(frozen)) => self.frontend.diagnostics(&[as_warning(frozen)]),
        }
        let Some(deployed) = guards.deployed.as_ref().filter(|_| operation == "up") else {
            return Ok(());
        };
        match self.review_commit(request.git.clone().await, deployed).await {
            Some(found) if request.allow_older => {
                self.warn_or_fail(Diagnostic { help: None, ..as_warning(found) }.into())
            }
            found => self.warn_or_fail(Vec::from_iter(found)),
        }
    }

    /// What [`admit`](Self::admit) would say, for a preview.
    pub(crate) async fn guard_warnings(&self, is_up: bool) -> Result<Vec<Diagnostic>> {
        let guards = self.guards().await?;
        let mut found = Vec::from_iter(guards.frozen(&self.stack_name));
        if let Some(deployed) = guards.deployed.as_ref().filter(|_| is_up) {
            found.extend(self.review_commit(self.git_commit().await, deployed).await);
        }
        Ok(found.into_iter().map(as_warning).collect())
    }

    /// The guards of the current stack, read without a lock or a key.
    pub(crate) async fn guards(&self) -> Result<Guards> {
        self.wait("reading the state", self.stack().await?.guards()).await
    }

    /// Tells the frontend who has frozen the stack and why, if anyone has.
    pub(crate) fn warn_if_frozen(&self, guards: &Guards) {
        self.frontend.diagnostics(guards.frozen(&self.stack_name).map(as_warning).as_slice());
    }

    /// An error if the commit `own` is older than the deployed one, and a warning if it may undo
    /// that one all the same.
    async fn review_commit(
        &self,
        own: Option<GitCommit>,
        deployed: &Deployed,
    ) -> Option<Diagnostic> {
        let Deployed { commit, by, time, job, .. } = deployed;
        let job = job.as_ref().map(|job| format!(", job {job}")).unwrap_or_default();
        let origin = format!("{commit} was deployed by {by} at {time:.0}{job}");
        let warning = |headline: &str| Diagnostic::warning(format!("{headline}\n{origin}"));
        let Some(own) = own else {
            return Some(warning("this run has no git commit to compare with the deployed one"));
        };
        Some(match self.order(&own, deployed).await {
            Order::Same if commit.dirty && !own.dirty => {
                warning("the last `up` had uncommitted changes, which this checkout lacks")
            }
            Order::Same | Order::Newer => return None,
            Order::Diverged => warning(&format!("commit {own} does not contain the deployed one"))
                .with_help("unless that one was rebased or amended, pull or merge it first"),
            Order::Unknown => {
                warning(&format!("commit {own} may or may not be older than the deployed one"))
                    .with_help("git can tell in a clone that has more of the history")
            }
            Order::Older(evidence) => Diagnostic::error(format!(
                "this commit is older than the deployed one\n{origin}\nthis is {own}: {evidence}"
            ))
            .with_help("deploy the newer commit; or, to go back on purpose, pass `--allow-older`"),
        })
    }

    /// Says who made these revisions while the run waited for the lock.
    pub(crate) fn report_wait(&self, revisions: &[Revision]) {
        if revisions.is_empty() {
            return;
        }
        let lines = listed(revisions.iter().rev().map(in_words).collect());
        let message = format!("the stack was changed while this run waited for the lock\n{lines}");
        self.frontend.diagnostics(&[Diagnostic::warning(message)]);
    }

    /// Refuses an `up` whose `--config` would undo that of a run which started after it and got the
    /// lock first. Pipelines of one commit that each pass a tag have nothing else to be ordered by.
    pub(crate) async fn refuse_if_overtaken(
        &self,
        began: Timestamp,
        others: &[Revision],
        state: &State,
    ) -> Result {
        let is_later =
            |run: &&Revision| run.operation == "up" && run.asked.is_some_and(|it| it > began);
        let Some(later) = others.iter().rfind(is_later).filter(|_| !self.settings.allow_older)
        else {
            return Ok(());
        };
        let (config, file) = (&state.config, self.file()?);
        let undone = self.settings.overrides.iter().find(|(key, text)| {
            let was_given = config.overridden.contains(key) || config.remembered.contains_key(key);
            let values = file.setting(key, text).ok().zip(config.value(key));
            was_given && values.is_some_and(|(own, theirs)| !own.same_data(theirs))
        });
        // An older commit has been refused already, and a newer one may go on.
        let commits = self.git_commit().await.zip(later.git.as_ref());
        let Some((key, _)) = undone.filter(|_| commits.is_none_or(|(own, it)| own.is(&it.id)))
        else {
            return Ok(());
        };
        let message = format!(
            "a run that started later has deployed another value of `{key}`\n{}",
            in_words(later)
        );
        let help = "leave it; or, to deploy this value over it, run the command again";
        Err(Diagnostic::error(message).with_help(help).into())
    }

    /// Fails if the settings ask for a check for drift that these options rule out.
    pub(crate) fn check_can_find_drift(&self, options: &PlanOptions) -> Result {
        if self.settings.fail_on_drift && options.skip_refresh {
            let message = "`--fail-on-drift` cannot find drift in a plan with `--no-refresh`";
            return Err(Diagnostic::mistake(message).into());
        }
        Ok(())
    }

    /// Under `fail_on_drift`, rejects a plan that would undo drift, and then sets `drifted`. Drift
    /// may also be why a saved plan was rejected as stale.
    pub(crate) fn refuse_drift(
        &self,
        planned: Result<PreparedPlan, Rejected>,
        drifted: &mut bool,
    ) -> Result<PreparedPlan, Rejected> {
        let steps = planned.as_ref().map_or_else(|rejected| &rejected.steps, |plan| &plan.steps);
        let Some(Error { diagnostics, .. }) = self.check_drift(steps).err() else { return planned };
        *drifted = true;
        let steps = steps.iter().filter(|step| step.undoes_drift()).cloned().collect();
        Err(Rejected { diagnostics, steps })
    }

    /// Under [`fail_on_drift`](crate::Settings::fail_on_drift), fails if any of these steps would
    /// undo a change that was made outside.
    pub fn check_drift(&self, steps: &[Step]) -> Result {
        let error = |step: &Step| {
            let drift = listed(step.drift.clone());
            Diagnostic::error(format!("it has drifted, and `--fail-on-drift` was given\n{drift}"))
                .about(&step.address)
                .with_help(
                    "to keep the change, declare it or list it in `ignoreChanges`; to undo it, run \
                     without the flag",
                )
        };
        let diagnostics: Vec<_> = steps.iter().filter(|it| it.undoes_drift()).map(error).collect();
        if !self.settings.fail_on_drift || diagnostics.is_empty() {
            return Ok(());
        }
        Err(Error { drifted: true, ..diagnostics.into() })
    }
}

pub(crate) fn as_warning(refusal: Diagnostic) -> Diagnostic {
    Diagnostic { severity: Severity::Warning, ..refusal }
}

/// "revision 7: `up` by ana@ci (1 updated), commit 4f1c9e2, job URL, message: Ship it"
fn in_words(revision: &Revision) -> String {
    let Revision { number, operation, by, git, job, summary, .. } = revision;
    let result = match revision {
        Revision { unfinished: true, .. } => "unfinished",
        Revision { succeeded: false, .. } => "failed",
        _ => summary,
    };
    let details = [
        git.as_ref().map(|commit| format!(", commit {commit}")),
        job.as_ref().map(|job| format!(", job {job}")),
        revision.message_in_one_line().map(|message| format!(", message: {message}")),
    ];
    let details: String = details.into_iter().flatten().collect();
    format!("revision {number}: `{operation}` by {by} ({result}){details}")
}

fn listed(mut lines: Vec<String>) -> String {
    let more = lines.split_off(lines.len().min(MOST_LISTED)).len();
    lines.extend((more > 0).then(|| format!("and {more} more")));
    lines.join("\n")
}
