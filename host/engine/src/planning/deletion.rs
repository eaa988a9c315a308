//! Asking providers what a delete would do: which data goes, what is in use, and what stays.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use isoform_model::Path;
use isoform_model::provider::{Action, CallOptions, KeyedProblem, Loss};
use isoform_model::record::{Key, Object, Record, Status};

use super::Decision;
use crate::diagnostics::{Fallible, Locator};
use crate::run::{ConfiguredProvider, Run, to_restore};

/// A delete of a record's object, or of some of its members.
#[derive(Clone)]
pub(crate) struct Deletion {
    pub(crate) record: Arc<Record>,
    /// The record's object, with only the members that go.
    pub(crate) object: Object,
    pub(crate) members_only: bool,
    /// A successor takes the object's place.
    pub(crate) replaced: bool,
}

/// What a [`Deletion`] would do.
#[derive(Default)]
pub(crate) struct Effects {
    pub(crate) losses: Vec<Loss>,
    /// The ids of what is still needed, each with who needs it.
    pub(crate) in_use: Vec<KeyedProblem>,
    /// The ids of the members that the provider will leave.
    pub(super) spared: HashSet<String>,
    pub(super) reasons: Vec<String>,
    /// It only clears away an old generation, if this input was generated.
    pub(super) generated_input: Option<Path>,
}

/// A plan's deletions, by the key of their record.
pub(super) type Deletions = BTreeMap<Key, (Deletion, Effects)>;

impl Deletion {
    /// Deletes all of `record` but the objects that are `claimed` by a resource that stays.
    pub(crate) fn of(record: &Arc<Record>, claimed: impl Fn(&str) -> bool) -> Self {
        let mut object = record.object.clone();
        object.members.retain(|member| !claimed(&member.id));
        let members_only = record.status == Status::Dropped || claimed(&object.id);
        let replaced = record.status == Status::Deposed;
        Self { record: record.clone(), object, members_only, replaced }
    }

    /// Deletes the object that `decision` replaces.
    pub(crate) fn of_replaced(decision: &Decision) -> Option<Self> {
        let goes = decision.effective().replaces() && !decision.draft.metadata.retain;
        let old = decision.live().filter(|_| goes)?;
        Some(Self { replaced: true, ..Self::of(old, |_| false) })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.members_only && self.object.members.is_empty()
    }

    /// The ids of the objects that go.
    pub(crate) fn ids(&self) -> impl Iterator<Item = &str> {
        let members = self.object.members.iter().map(|member| &*member.id);
        members.chain((!self.members_only).then_some(&*self.object.id))
    }

    /// The options of the calls that plan it and carry it out.
    pub(crate) fn options(&self, run: &Run, provider: &ConfiguredProvider) -> CallOptions {
        let earlier = run.revision.as_ref().and_then(|it| it.records.get(&self.record.address));
        let described = provider.resource(&self.object.kind).ok().filter(|_| self.replaced);
        let restore = earlier.zip(described).and_then(|(it, described)| to_restore(it, described));
        CallOptions {
            restore: restore.as_ref().map(Into::into).unwrap_or_default(),
            undoing: run.revision.is_some() && !self.replaced,
            rerun: earlier.is_some() && run.options.reruns(&self.record.address),
            skip_hooks: run.revision.is_some() && run.options.skip_hooks,
            members_only: self.members_only,
            replacing: if self.replaced { self.object.id.as_str() } else { "" }.into(),
            ..provider.options.clone()
        }
    }

    /// What it would do, as things are now. With `applying`, the delete follows at once.
    pub(crate) async fn effects(&self, run: &Run, applying: bool) -> Fallible<Effects> {
        let (record, object) = (&self.record, &self.object);
        let provider = run.refresh_stored(record).await?;
        let mut effects = Effects::default();
        if !self.members_only && provider.resource(&object.kind).is_ok_and(|it| it.holds_data) {
            let message = record.metadata.delete_warning.clone();
            let message = message.unwrap_or_else(|| "what it holds goes with it".into());
            effects.losses.push(Loss { message, contents: Vec::new() });
        }
        if provider.is_offline() {
            run.note_unread(&record.address, "what leads to it is secret or not known yet");
        }
        let is_unread = run.state.observed.lock().unread.contains(&record.address);
        if is_unread || !provider.description().plans_deletes {
            return Ok(effects);
        }

        let activity = run.calls.prepare(format!("planning the delete of {}", record.address));
        let options = CallOptions { deleting: true, applying, ..self.options(run, &provider) };
        let call = activity.call_about(record, options);
        let reply =
            run.calls.work(provider.instance.diff(&call, Some(object), &object.inputs)).await;
        let reply = activity.finish(reply).map_err(|why| Locator::record(record).errors(why))?;
        run.state.observed.lock().unchecked.add(&record.address, reply.details.unchecked);
        let spared = reply.members.into_iter().filter(|member| member.action == Action::Same);
        effects.spared = spared.map(|member| member.id).collect();
        effects.losses.extend(reply.details.losses);
        let generated = reply.details.generated_input.filter(|_| self.replaced);
        effects.generated_input = generated.and_then(|path| path.parse().ok());
        effects.reasons = reply.details.reasons.into_iter().map(|it| it.message).collect();
        // A resource that goes as a whole takes the users among its members along.
        if self.members_only || object.members.is_empty() {
            effects.in_use = reply.details.in_use;
        }
        Ok(effects)
    }
}
