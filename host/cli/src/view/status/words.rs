//! What each condition is called.

use isoform_project::Condition;

use crate::view::Tone;

/// Every condition, the worst first.
pub const CONDITIONS: [Condition; 6] = [
    Condition::Unhealthy,
    Condition::Missing,
    Condition::Unknown,
    Condition::Unfinished,
    Condition::Drifted,
    Condition::Ready,
];

pub struct Wording {
    /// Its name in JSON events and in counts.
    pub key: &'static str,
    pub sign: char,
    /// What is said of an object in it.
    pub predicate: &'static str,
    pub tone: Tone,
}

pub fn wording(condition: Condition) -> Wording {
    let (key, sign, predicate, tone) = match condition {
        Condition::Ready => ("ready", '=', "is ready", Tone::Added),
        Condition::Drifted => ("drifted", '~', "has drifted", Tone::Changed),
        Condition::Unfinished => ("unfinished", '~', "is unfinished", Tone::Changed),
        Condition::Unknown => ("unknown", '?', "cannot be read", Tone::Replaced),
        Condition::Missing => ("missing", '!', "is missing", Tone::Removed),
        Condition::Unhealthy => ("unhealthy", '!', "is unhealthy", Tone::Removed),
    };
    Wording { key, sign, predicate, tone }
}
