//! Planning a resource without the stack's key. Its provider sees the same stand-in for a secret in
//! the old state and in the inputs, and what it still finds changed in secrets alone is dropped.

use std::borrow::Cow;

use isoform_model::provider::{Action, Difference};
use isoform_model::record::{Object, Record};
use isoform_model::{Path, Value};

use super::resource::Resource;
use crate::values::{assume_same_secrets, holds_redacted, incomparable, keep_old};

impl Resource<'_> {
    /// `old`, agreeing with `inputs` in each secret. The side that knows more of one hands it to the
    /// other, since a provider may need a map where a stand-in is a text.
    pub(super) fn as_if_unchanged<'a>(
        &self,
        old: &'a Object,
        inputs: &mut Value,
    ) -> Cow<'a, Object> {
        if !self.node.run.is_redacted {
            return Cow::Borrowed(old);
        }
        let is_stand_in = |path: &Path| inputs.get(path).is_some_and(|it| it.is_redacted());
        let (from_old, from_inputs): (Vec<_>, Vec<_>) =
            incomparable(&old.inputs, inputs).into_iter().partition(is_stand_in);
        let mut assumed = old.clone();
        keep_old(&mut assumed.inputs, inputs, &from_inputs);
        keep_old(inputs, &old.inputs, &from_old);
        Cow::Owned(assumed)
    }

    /// Makes unknown each secret of `old` that is computed from a setting which has changed.
    pub(super) fn doubt_what_follows_settings(&self, old: &Object, inputs: &mut Value) {
        let observed = self.node.run.state.observed.lock();
        for path in observed.follow_settings.get(&self.node.id).into_iter().flatten() {
            if old.inputs.get(path).is_some_and(|it| it.is_redacted()) {
                inputs.set(path, Value::Unknown.secret());
            }
        }
    }

    /// A fingerprint takes the stack's salt, so that of `old` is kept unless the inputs change.
    pub(super) fn keep_fingerprint(&self, old: &Record, change: &Difference, draft: &mut Record) {
        let mut inputs = draft.object.inputs.clone();
        let declared = old.as_declared().inputs;
        keep_old(&mut inputs, &declared, &self.spec.options.ignore_changes);
        // A digest of the members may be among the secrets, and then only they show an edit.
        let is_edited = inputs.has_redacted()
            && old.declared.is_none()
            && change.members.iter().any(|member| member.action != Action::Same);
        if inputs.same_data(&declared) && !is_edited {
            draft.metadata.fingerprint.clone_from(&old.metadata.fingerprint);
        }
    }

    /// Gives `checked` what `old` has where it would differ only for want of the key.
    pub(super) fn keep_what_follows_stand_ins(&self, old: &Object, checked: &mut Value) {
        if !self.node.run.is_redacted {
            return;
        }
        // The provider has put these there, as for a digest under the stack's salt.
        let mut paths = checked.redacted_paths();
        paths.retain(|at| self.properties.get(at).is_none() && old.inputs.get(at).is_some());
        keep_old(checked, &old.inputs, &paths);

        // It has refused the stand-ins and was given unknowns. If nothing else differs, nothing does.
        if self.properties.has_unknown() && !self.spec.subject.properties.has_unknown() {
            let mut assumed = checked.clone();
            keep_old(&mut assumed, &old.inputs, &checked.unknown_paths());
            assume_same_secrets(&old.inputs, &mut assumed);
            if assumed.same_data(&old.inputs) && old.members.is_empty() {
                *checked = assumed;
            }
        }
    }

    /// The answer in the place of a provider's that has failed. That is none if the failure may be
    /// the user's to mend: the provider could read the object, and the inputs have changed.
    pub(super) fn without_provider(&self, old: &Object, inputs: &Value) -> Option<Difference> {
        let (run, is_same) = (self.node.run, old.inputs.same_data(inputs));
        let is_unread = || run.state.observed.lock().unread.contains(self.node.address());
        if !run.is_redacted || !holds_redacted(old) || !(is_same || is_unread()) {
            return None;
        }
        let action = if is_same { Action::Same } else { Action::Update };
        let mut difference = Difference { action, ..Difference::default() };
        difference.details.uncertain = true;
        run.note_unread(self.node.address(), "its provider needs its secrets");
        Some(difference)
    }
}
