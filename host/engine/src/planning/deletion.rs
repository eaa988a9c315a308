//! Asking providers what a delete would do: which data goes, what is in use, and what stays.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use futures::future::join_all;
use isoform_model::provider::{Action, CallOptions, KeyedProblem, Loss};
use isoform_model::record::{Key, Object, Record, Status};

use super::{Decision, Fate, Heirs, Leftovers, Notes};
use crate::run::{Blame, Fallible, Run, Session, all};
use crate::{Mode, Operation};

/// A delete of a record's object, or of some of its members.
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

    /// Deletes the members that `decision` drops and that nobody takes over.
    fn of_dropped(decision: &Decision, heirs: &Heirs) -> Option<Self> {
        let (old, members) = (decision.live()?, decision.difference.members.iter());
        let dropped = members.filter(|member| member.action == Action::Delete);
        let dropped: HashSet<&str> = dropped.map(|member| &*member.id).collect();
        let stays = |id: &str| !dropped.contains(id) || heirs.get(&old.place, id).is_some();
        (!dropped.is_empty() && !decision.draft.metadata.retain).then(|| Self::of(old, stays))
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
    pub(crate) fn options(&self, run: &Run, session: &Session) -> CallOptions {
        CallOptions {
            members_only: self.members_only,
            replacing: if self.replaced { self.object.id.as_str() } else { "" }.into(),
            ..run.call_options(Some(session))
        }
    }

    /// What it would do, as things are now. With `applying`, the delete follows at once.
    pub(crate) async fn effects(&self, run: &Run, applying: bool) -> Fallible<Effects> {
        let (record, object) = (&self.record, &self.object);
        let session = run.load_stored(record).await?;
        let mut effects = Effects::default();
        if !self.members_only && session.resource(&object.kind).is_ok_and(|it| it.holds_data) {
            let message = record.metadata.delete_warning.clone();
            let message = message.unwrap_or_else(|| "what it holds goes with it".into());
            effects.losses.push(Loss { message, contents: Vec::new() });
        }
        if !session.setup.provider.description().plans_deletes {
            return Ok(effects);
        }

        let activity = run.prepare(format!("planning the delete of {}", record.address));
        let options = CallOptions { deleting: true, applying, ..self.options(run, &session) };
        let call = activity.call_about(record, options);
        let reply = run.work(session.instance.diff(&call, Some(object), &object.inputs)).await;
        let reply = activity.finish(reply).map_err(|why| Blame::record(record).errors(why))?;
        let spared = reply.members.into_iter().filter(|member| member.action == Action::Same);
        effects.spared = spared.map(|member| member.id).collect();
        effects.losses.extend(reply.details.losses);
        effects.reasons = reply.details.reasons.into_iter().map(|it| it.message).collect();
        // A resource that goes as a whole takes the users among its members along.
        if self.members_only || object.members.is_empty() {
            effects.in_use = reply.details.in_use;
        }
        Ok(effects)
    }
}

/// All that the plan deletes. What goes `early` is gone before anyone can take it over.
pub(super) async fn plan_deletions(
    run: &Run,
    notes: &Notes,
    leftovers: &Leftovers,
    early: &HashSet<&Key>,
) -> Fallible<Deletions> {
    let heirs = Heirs::of(notes);
    let leftover = |(record, _): &(Arc<Record>, Fate)| {
        let inheritable = record.place.cluster.is_some() && !early.contains(&record.key);
        let mut deletion = Deletion::of(record, |id| {
            (inheritable && heirs.get(&record.place, id).is_some())
                || leftovers.remaining_owner(run, record, id).is_some()
        });
        deletion.replaced |= notes.decision_on(record).is_some();
        deletion
    };
    let leftover =
        leftovers.fates.values().filter(|(record, _)| leftovers.deletes(&record.key)).map(leftover);
    let declared = notes.decisions.values().filter_map(|decision| match decision.effective() {
        Operation::DeleteThenCreate => Deletion::of_replaced(decision),
        Operation::Update | Operation::Import if run.options.mode == Mode::Full => {
            Deletion::of_dropped(decision, &heirs)
        }
        _ => None,
    });
    let deletions = leftover.chain(declared).filter(|deletion| !deletion.is_empty());
    let planned = deletions.map(|deletion| async move {
        let effects = deletion.effects(run, false).await?;
        Ok((deletion.record.key.clone(), (deletion, effects)))
    });
    let planned = run.unless_interrupted(async { all(join_all(planned).await) }).await?;
    Ok(planned.into_iter().collect())
}
