//! Finding the record that a resource starts from: a stored one, or an object to import.

use std::sync::Arc;

use isoform_model::provider::{CallOptions, Finding, Reading};
use isoform_model::record::{Key, Place, Record, Status};

use super::resource::{Diffed, Resource};
use crate::diagnostics::Fallible;
use crate::unchecked::{take_unreadable, take_unreadable_members};

impl Resource<'_> {
    /// Its stored record, brought up to date.
    pub(super) async fn stored(&self) -> Fallible<Option<Arc<Record>>> {
        let (run, provider, address) = (self.node.run, self.provider, self.node.address());
        let resource_type = &self.spec.subject.resource_type;
        if !provider.is_offline() {
            run.refresh(provider, &provider.id, &resource_type.kind).await?;
            let intended = run.state.intended_at(address).into_iter().map(|(record, _)| record);
            for record in run.state.at(address).into_iter().chain(intended) {
                if provider.reaches(&record) && record.package == resource_type.provider {
                    run.refresh(provider, &record.provider, &record.object.kind).await?;
                }
            }
        }
        let mut records = run.state.at(address);
        records.retain(|record| {
            record.package == resource_type.provider
                && provider.same_type(&record.object.kind, &resource_type.kind)
        });
        let current = records.iter().find(|record| record.status.is_current());
        let Some(place) = &self.placement.place else {
            return Ok(current.filter(|_| !self.placement.moving).cloned());
        };
        let moved = records.iter().filter(|record| record.status == Status::Moved);
        let exact = current.into_iter().chain(moved).find(|record| record.place == *place);
        // Adding or removing `perCluster` keeps the object that there is.
        let rekeyed = current.filter(|record| {
            provider.reaches(record) && record.place.is_keyed() != place.is_keyed()
        });
        Ok(exact.or(rekeyed).cloned())
    }

    /// In a rollback, the record of the revision's object, if the state has forgotten that and the
    /// provider finds it, as after `retainOnDelete`.
    pub(super) async fn forgotten(&self) -> Option<Arc<Record>> {
        let (run, provider, earlier) = (self.node.run, self.provider, self.node.earlier()?);
        let token = &earlier.token;
        if run.state.at(self.node.address()).iter().any(|record| record.token == *token) {
            return None;
        }
        let mut call = self.call(self.options(Some(earlier)));
        call.options.restore = <_>::default();
        let declared = [earlier.as_declared()];
        // Only a retained object is taken by its id, which may by now be that of a stranger's.
        // Where there is no telling, a create finds out whether the name is taken.
        let object = if earlier.metadata.retain {
            let reading =
                run.calls.work(provider.instance.read(&call, &declared)).await.ok()?.pop();
            let Some(Reading::Found { object, .. }) = reading else { return None };
            object
        } else {
            let finding = run.calls.work(provider.instance.find(&call, &declared[0].inputs)).await;
            let Ok(Finding::Found(object)) = finding else { return None };
            object
        };
        let (key, dependencies) = (Key(self.options(None).token.into()), <_>::default());
        let mut record = Record { key, dependencies, declared: None, ..(**earlier).clone() };
        record.object = run.validate_reply(provider, &record, object).ok()?;
        run.state.other_owners(&record, &record.object.id).is_empty().then(|| Arc::new(record))
    }

    /// The record of the object that `options.import` names; none if a preview may not read it.
    pub(super) async fn imported(&self, id: &str, place: Place) -> Fallible<Option<Arc<Record>>> {
        // What is read exists, so nothing that is still to be made may reach it.
        let options = CallOptions {
            import: true,
            provisional: false,
            restart: String::new(),
            restart_unknown: false,
            ..self.options(None)
        };
        let (key, call) = (Key(options.token.as_str().into()), self.call(options.clone()));
        let unchecked = Diffed { inputs: self.properties.clone(), options, ..Diffed::default() };
        let mut draft = self.draft(key, place, &unchecked);
        // Its pods were started without a digest, and before anything that this run changes.
        for id in &self.spec.options.restart_on {
            draft.metadata.restart = Some(String::new());
            draft
                .metadata
                .restart_on
                .insert(id.address.clone(), self.node.fingerprint_before_run(id));
        }
        let (run, locator) = (self.node.run, &self.node.locator);
        let mut record = run.read_to_import(self.provider, &call, draft, id, locator).await?;
        let unreadable = take_unreadable(&mut record.object.outputs, &[]);
        let is_read = unreadable.is_none();
        let gaps = unreadable.into_iter().chain(take_unreadable_members(&mut record.object));
        run.state.observed.lock().unchecked.add(self.node.address(), gaps);
        Ok(is_read.then(|| Arc::new(record)))
    }
}
