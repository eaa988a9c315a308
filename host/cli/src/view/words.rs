//! What operations, counts and durations are called.

use std::collections::BTreeMap;
use std::time::Duration;

use isoform_engine::Operation;

use super::Tone;

/// How one operation is shown.
pub struct Wording {
    /// Its name in JSON events.
    pub key: &'static str,
    /// Its mark in a plan.
    pub sign: &'static str,
    /// "create"
    pub verb: &'static str,
    /// "creating"
    pub doing: &'static str,
    /// "created"
    pub done: &'static str,
    /// Its colour.
    pub tone: Tone,
}

/// How `operation` is shown.
pub fn wording(operation: Operation) -> Wording {
    use {Operation as O, Tone as T};
    let (key, sign, verb, doing, done, tone) = match operation {
        O::Same => ("same", "=", "keep", "keeping", "unchanged", T::Faint),
        O::Wait => ("wait", "?", "wait for", "waiting for", "ready", T::Note),
        O::Create => ("create", "+", "create", "creating", "created", T::Added),
        O::Import => ("import", "<", "import", "importing", "imported", T::Note),
        O::Update => ("update", "~", "update", "updating", "updated", T::Changed),
        O::Replace => ("replace", "+-", "replace", "replacing", "replaced", T::Replaced),
        O::DeleteThenCreate => {
            ("deleteThenCreate", "-+", "replace", "replacing", "replaced", T::Replaced)
        }
        O::Delete => ("delete", "-", "delete", "deleting", "deleted", T::Removed),
        O::Forget => ("forget", "/", "forget", "forgetting", "forgotten", T::Note),
        O::Refresh => ("refresh", "~", "refresh", "refreshing", "refreshed", T::Changed),
    };
    Wording { key, sign, verb, doing, done, tone }
}

/// How many steps there are of each operation.
#[derive(Clone, Debug, Default)]
pub struct Counts(pub BTreeMap<Operation, usize>);

impl Counts {
    /// Counts one more. Both orders of replacement count as one operation.
    pub fn add(&mut self, operation: Operation) {
        let is_replacement = operation == Operation::DeleteThenCreate;
        *self.0.entry(if is_replacement { Operation::Replace } else { operation }).or_default() +=
            1;
    }

    /// "2 to create", and so on.
    pub fn to_do(&self) -> Vec<String> {
        self.0.iter().map(|(op, count)| format!("{count} to {}", wording(*op).verb)).collect()
    }

    /// "2 created", and so on.
    pub fn done(&self) -> Vec<String> {
        self.0.iter().map(|(op, count)| format!("{count} {}", wording(*op).done)).collect()
    }
}

/// "1 line", "2 lines".
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "0.4s", "12s", "3m05s", "1h02m".
pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        0..10 => format!("{}.{}s", time.as_secs(), time.subsec_millis() / 100),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}
