//! The revision that a rollback returns to, as the rest of the run sees it.

use std::collections::HashMap;
use std::sync::Arc;

use isoform_model::description::{Mark, TypeDescription};
use isoform_model::record::{Object, Record, Status};
use isoform_model::{Address, Map, Value};

pub(crate) struct Revision {
    pub(crate) number: u64,
    /// Its current records.
    pub(crate) records: HashMap<Address, Arc<Record>>,
}

impl Revision {
    /// Whether the object was imported after this revision, and so may be older than the stack.
    /// A successor of an object that the revision had imported is not.
    pub(crate) fn is_imported_since(&self, record: &Record) -> bool {
        let is_known = |earlier: &Arc<Record>| {
            earlier.metadata.imported == record.metadata.imported
                || earlier.object.id == record.object.id
        };
        record.metadata.imported.is_some()
            && !matches!(record.status, Status::Gone | Status::Dropped)
            && !self.records.get(&record.address).is_some_and(is_known)
    }
}

/// The option `restore`, if the type takes it: the object as it was declared, less credentials.
pub(crate) fn to_restore(record: &Record, described: &TypeDescription) -> Option<Value> {
    if !described.restores {
        return None;
    }
    let Object { id, mut inputs, outputs, schema_version, private, members, .. } =
        record.as_declared();
    described.inputs.marked(Mark::Credential).for_each(|pattern| inputs.remove(pattern));
    let members = members.into_iter().map(|member| {
        let (id, name) = (member.id.into(), member.name.into());
        Map::from_iter([("id", id), ("name", name), ("inputs", member.inputs)]).into()
    });
    Some(Value::Map(Map::from_iter([
        ("id", id.value().clone()),
        ("inputs", inputs),
        ("outputs", outputs),
        ("schemaVersion", i64::from(schema_version).into()),
        ("private", private),
        ("members", Value::List(members.collect())),
    ])))
}
