//! Reading a stack's history. None of it needs the stack file or takes the lock.

use std::collections::{BTreeSet, HashMap};

use futures::FutureExt;
use isoform_engine::{Difference, Operation};
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic};
use isoform_state::{Action, History, Redact, Revision, Revisions, Stack, Touched};

use crate::words::plural;
use crate::{Project, Result};

/// One revision, and what it changed.
pub struct RevisionDetails {
    /// Its entry in the log.
    pub revision: Revision,
    /// How it differs from the revision before it; or else the one of the two that is pruned.
    pub difference: Result<Difference, u64>,
}

impl Project {
    /// The runs that changed the stack's state, oldest first.
    pub async fn history(&self) -> Result<Vec<Revision>> {
        self.read_log(&self.stack().await?, Revisions::Since(1)).await
    }

    /// The last `count` of the [`history`](Self::history).
    pub async fn recent_history(&self, count: u64) -> Result<Vec<Revision>> {
        self.read_log(&self.stack().await?, Revisions::Last(count)).await
    }

    /// The revisions that touched a resource or what lies in a component, under this address or
    /// another that it has had. Each lists only what it did to those.
    pub async fn history_of(&self, address: &Address) -> Result<Vec<Revision>> {
        let stack = self.stack().await?.redacting(Redact::WithoutKey);
        let mut revisions = self.read_log(&stack, Revisions::Since(1)).await?;
        self.infer_touched(&stack, &mut revisions).await?;
        let unknown = revisions.iter().filter(|revision| revision.touched.is_none()).count();
        if unknown > 0 {
            let count = plural(unknown, "revision");
            let message = format!("it is not known which resources {count} touched");
            let help =
                "an earlier Isoform ran those, and their snapshots are gone or cannot be read";
            self.frontend.diagnostics(&[Diagnostic::warning(message).with_help(help)]);
        }
        Ok(touching(revisions, address))
    }

    /// One revision, with its difference from the one before if both still have their snapshots.
    pub async fn revision_details(&self, number: u64) -> Result<RevisionDetails> {
        let (stack, previous) =
            (self.stack().await?.redacting(Redact::WithoutKey), number.saturating_sub(1));
        let mut both = self.read_log(&stack, Revisions::Between(previous, number)).await?;
        self.infer_touched(&stack, &mut both).await?;
        let revision = both.pop_if(|it| it.number == number).ok_or(stack.no_revision(number))?;
        if !revision.has_snapshot() {
            return Ok(RevisionDetails { revision, difference: Err(number) });
        }
        let load = async |number| self.wait("reading a snapshot", stack.revision(number)).await;
        let before = match both.pop() {
            Some(before) if before.has_snapshot() => load(previous).await?,
            _ if previous == 0 => State::default(),
            _ => return Ok(RevisionDetails { revision, difference: Err(previous) }),
        };
        let after = load(number).await?;
        [&before, &after].iter().for_each(|state| state.add_secrets_to(&self.settings.scrubber));
        let mut difference = Difference::between(&before, &after);
        let touched = revision.touched.as_deref().unwrap_or_default();
        if after.is_redacted() {
            self.frontend.diagnostics(&self.secrets_in_revision(&before, &after, touched));
        }
        name_operations(&mut difference, touched);
        Ok(RevisionDetails { revision, difference: Ok(difference) })
    }

    /// Makes a revision the state again. No live object is touched.
    pub async fn restore(&self, revision: u64) -> Result {
        let stack = self.stack().await?;
        let state = self.wait("reading that revision", stack.revision(revision)).await?;
        let summary = format!("restored revision {revision}");
        self.replace_state(&stack, "history --restore", &summary, state, true).await
    }

    pub(super) async fn read_log(&self, stack: &Stack, wanted: Revisions) -> Result<Vec<Revision>> {
        let (History { mut revisions, warnings }, holder) =
            self.wait("reading the history", stack.log(wanted)).await?;
        self.frontend.diagnostics(&warnings);
        self.wait(
            "reading the state",
            stack.mask_messages(&mut revisions).map(Ok::<_, Diagnostic>),
        )
        .await?;
        if let Some(holder) = holder {
            self.frontend.note(&format!("A run is under way, and has written nothing: {holder}"));
        }
        Ok(revisions)
    }

    async fn infer_touched(&self, stack: &Stack, revisions: &mut [Revision]) -> Result {
        self.wait("reading snapshots", stack.infer_touched(revisions)).await
    }
}

/// Two states cannot tell a delete from a `state rm`, or a create from an import. The log can.
fn name_operations(difference: &mut Difference, touched: &[Touched]) {
    let actions: HashMap<_, _> = touched.iter().map(|it| (&it.address, it.action)).collect();
    for step in &mut difference.steps {
        step.operation = match (step.operation, actions.get(&step.address)) {
            (Operation::Create, Some(Action::Import)) => Operation::Import,
            (Operation::Delete, Some(Action::Forget)) => Operation::Forget,
            (Operation::Update, Some(Action::Replace)) => Operation::Replace,
            (Operation::Update | Operation::Create, Some(Action::Refresh)) => Operation::Refresh,
            (operation, _) => operation,
        };
    }
}

/// Keeps of each revision what it did to `address`, and drops those that did nothing to it.
fn touching(mut revisions: Vec<Revision>, address: &Address) -> Vec<Revision> {
    // A former address counts only before its rename, and a later one only after it, since at other
    // times either may have been another resource's.
    let mut found = follow(revisions.iter(), address, |it| Some(&it.address));
    found.extend(follow(revisions.iter().rev(), address, |it| it.moved_from.as_ref()));
    revisions.retain_mut(|Revision { number, touched, .. }| {
        let touched = touched.get_or_insert_default();
        touched.retain(|it| found.contains(&(*number, it.address.clone())));
        !touched.is_empty()
    });
    revisions
}

/// The revisions and addresses under which `address` is touched. A rename leads `onward` to another.
fn follow<'a>(
    revisions: impl Iterator<Item = &'a Revision>,
    address: &Address,
    onward: fn(&Touched) -> Option<&Address>,
) -> BTreeSet<(u64, Address)> {
    let (mut aliases, mut found) = (BTreeSet::new(), BTreeSet::new());
    for revision in revisions {
        let is_meant = |other: &Address| address.contains(other) || aliases.contains(other);
        let matches = |it: &&Touched| it.moved_from.iter().chain([&it.address]).any(is_meant);
        let touched: Vec<_> = revision.touched.iter().flatten().filter(matches).collect();
        found.extend(touched.iter().map(|it| (revision.number, it.address.clone())));
        let renamed = touched.iter().filter(|it| it.moved_from.is_some());
        for it in renamed.clone() {
            it.moved_from.iter().chain([&it.address]).for_each(|end| _ = aliases.remove(end));
        }
        aliases.extend(renamed.filter_map(|it| onward(it)).cloned());
    }
    found
}
