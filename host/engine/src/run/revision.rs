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
    /// Whether the object may have existed at the time, although the revision lacks it.
    pub(crate) fn predates_import_of(&self, record: &Record) -> bool {
        record.status == Status::Current
            && record.metadata.imported.is_some()
            && !self.records.contains_key(&record.address)
    }
}

/// The option `restore`: the record's object as it was declared. A provider sees no credential.
pub(crate) fn to_restore(record: &Record, described: &TypeDescription) -> Value {
    let Object { id, mut inputs, outputs, schema_version, private, members, .. } =
        record.as_declared();
    described.inputs.marked(Mark::Credential).for_each(|pattern| inputs.remove(pattern));
    let members = members.into_iter().map(|member| {
        let (id, name) = (member.id.into(), member.name.into());
        Map::from_iter([("id", id), ("name", name), ("inputs", member.inputs)]).into()
    });
    Value::Map(Map::from_iter([
        ("id", id.value().clone()),
        ("inputs", inputs),
        ("outputs", outputs),
        ("schemaVersion", i64::from(schema_version).into()),
        ("private", private),
        ("members", Value::List(members.collect())),
    ]))
}
