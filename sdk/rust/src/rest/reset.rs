//! Fields that are no longer declared: what is sent for them, and whether that had its effect.

use isoform_protocol::json::keys;

use super::field::{Field, Flag};
use super::{Error, Job, Resource, Step, Update};
use crate::host::report;
use crate::{Json, json, path};

/// How many reads may still show a value that was reset.
const MOST_STALE_READS: u64 = 5;

impl Field {
    /// What to send, in each part of an object by itself: what is declared; else the default, if
    /// it was declared until now; else the live value.
    pub(super) fn merge(&self, previous: &Json, declared: &Json, live: &Json) -> Json {
        let previous = if self.is(Flag::Sticky) { &Json::Null } else { previous };
        let mut merged = match (declared, self.or_default(declared)) {
            (Json::Null, _) if previous.is_null() => return live.clone(),
            (Json::Null, Some(default)) => return default,
            (Json::Null, None) if previous.is_object() => json!({}),
            (declared, _) => declared.clone(),
        };
        let parts = if merged.is_object() { self.parts() } else { &[] };
        for part in parts {
            let name = part.name;
            let value = part.merge(&previous[name], &declared[name], &live[name]);
            if !value.is_null() {
                merged[name] = value;
            }
        }
        if declared.is_null() && keys(&merged).next().is_none() { Json::Null } else { merged }
    }

    /// Collects the paths that were declared until now and still have that value, each with
    /// whether it is known to have another default.
    fn find_unreset(&self, at: &str, values: [&Json; 3], found: &mut Vec<(String, bool)>) {
        let [previous, declared, live] = values;
        if previous.is_null() || !self.is_readable() {
            return;
        }
        let by_parts = declared.is_object() || self.default.is_empty() && !self.parts().is_empty();
        if by_parts && self.is_divisible(previous) {
            for key in keys(previous) {
                let (at, values) = (path::field(at, key), values.map(|it| &it[key]));
                self.part(key).find_unreset(&at, values, found);
            }
        } else if declared.is_null() && self.agrees(previous, live) && !self.agrees(declared, live)
        {
            found.push((at.to_owned(), !self.default.is_empty()));
        }
    }
}

impl Resource {
    /// Whether a field is known to stay as it was `previous`ly declared when it is dropped.
    pub(super) fn keeps(&self, field: &Field, previous: &Json) -> bool {
        if field.is(Flag::Replaces) {
            return !field.is(Flag::Unread);
        }
        let has_default = !field.merge(previous, &Json::Null, &Json::Null).is_null();
        let resets_what_it_omits =
            !field.is(Flag::BySteps) && (self.update == Update::Put || self.write.is_some());
        field.is(Flag::Sticky) || !(field.is(Flag::Local) || has_default || resets_what_it_omits)
    }
}

/// The dropped fields whose values the viewed object still has, but for those that the plan named.
pub(super) fn unreset(job: &Job, shown: &Json) -> Vec<(String, bool)> {
    let mut found = Vec::new();
    for field in job.resource.fields() {
        let values = [&job.previous, &job.inputs, shown].map(|side| &side[field.name]);
        if !values[1].is_null() || !job.resource.keeps(&field, values[0]) {
            field.find_unreset(field.name, values, &mut found);
        }
    }
    found
}

/// Fails for a dropped field that has not gone back to its default. Without a known default there
/// is only a warning, since the old value may be that default.
pub(super) fn verify(job: &mut Job, shown: &Json) -> Step {
    let (vendor, unreset) = (job.client.api.vendor, unreset(job, shown));
    let still =
        |path: &str| format!("`{path}` is no longer declared, but {vendor} keeps its value");
    if let Some((path, _)) = unreset.iter().find(|(_, has_default)| *has_default) {
        let reads = job.memo["stale reads"].as_u64().unwrap_or_default();
        if reads >= MOST_STALE_READS {
            let help = "declare it with the value that it is to have";
            return Err(Error::new(still(path)).help(help));
        }
        job.memo["stale reads"] = (reads + 1).into();
        return Ok(Some(format!("resetting `{path}`")));
    }
    unreset.iter().for_each(|(path, _)| report::warn(&still(path)));
    Ok(None)
}
