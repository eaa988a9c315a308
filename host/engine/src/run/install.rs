//! Making a record the one that its address means.

use std::sync::Arc;

use isoform_model::record::{Health, Object, Record, Status};
use isoform_model::state::Change;

use super::{ConfiguredProvider, Run};
use crate::state::put;

impl Run {
    /// The changes that make `record` current, and depose the one that was.
    pub(crate) fn install(&self, provider: &ConfiguredProvider, record: Record) -> Vec<Change> {
        let former = self.state.current(&record.address).filter(|former| former.key != record.key);
        let demotion = former.map(|former| match former.status {
            Status::Gone => Change::DropRecord(former.key.clone()),
            _ if supersedes(provider, &record, &former) => self.depose(&former, &record),
            _ => put(&former, |former| former.status = Status::Moved),
        });
        let current = Record { status: Status::Current, ..record };
        demotion.into_iter().chain([Change::PutRecord(Arc::new(current))]).collect()
    }

    /// The change that leaves `former` to be deleted, unless its successor says to retain it.
    pub(crate) fn depose(&self, former: &Record, successor: &Record) -> Change {
        put(former, |former| {
            former.status = Status::Deposed;
            former.metadata.retain = successor.metadata.retain;
            // What a rollback undoes must not push a good release out of `keepPrevious`.
            former.metadata.deposed_at = match self.revision {
                Some(_) => 0,
                None => self.state.view(|state| state.serial + 1),
            };
        })
    }

    /// The changes that record what an open create turns out to have made. It is unready, since
    /// nobody saw the create finish.
    pub(crate) fn adopt(
        &self,
        provider: &ConfiguredProvider,
        intended: &Record,
        object: Object,
    ) -> Vec<Change> {
        let mut record = written(intended, object, Health::Unready);
        record.dependencies = self.state.acyclic(&record.key, record.dependencies);
        // Whether the address still means to move is for the program to say.
        let elsewhere = self.state.current(&record.address).is_some_and(|current| {
            current.status == Status::Current && !supersedes(provider, &record, &current)
        });
        let close = Change::CloseIntent(record.key.clone());
        if elsewhere {
            return vec![put(&record, |record| record.status = Status::Moved), close];
        }
        [self.install(provider, record), vec![close]].concat()
    }
}

/// The record of a write that was planned as `draft` and returned `object`.
pub(crate) fn written(draft: &Record, object: Object, health: Health) -> Record {
    let mut record = Record { health, declared: None, ..draft.clone() };
    // Only the provider can say which members the inputs declare.
    record.object.members.clone_from(&object.members);
    record.observe(object);
    record
}

/// Whether `new` takes the place of `old`, rather than standing somewhere else.
fn supersedes(provider: &ConfiguredProvider, new: &Record, old: &Record) -> bool {
    new.place == old.place
        && new.package == old.package
        && provider.same_type(&new.object.kind, &old.object.kind)
}
