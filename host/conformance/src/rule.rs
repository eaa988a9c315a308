//! The rules, and what trying one can show.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! rules {
    ($($rule:ident: $statement:literal,)+) => {
        /// One promise that the engine relies on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum Rule {
            $(#[doc = $statement] $rule,)+
        }

        impl Rule {
            /// All of them, in the order in which they are tried.
            pub const ALL: [Self; 13] = [$(Self::$rule),+];

            /// The rule in a sentence.
            pub fn statement(self) -> &'static str {
                match self {
                    $(Self::$rule => $statement,)+
                }
            }
        }
    };
}

rules! {
    Check:
        "`check` accepts valid inputs, returns them with no unknown, and keeps its earlier \
         choices when it is given the old inputs",
    Create:
        "`diff` with no old state says create, and `create` ends with an id and the outputs that \
         `diff` promised",
    Find:
        "after a lost reply, `find` returns the object that bears the token or the owner's mark, \
         and no other",
    Read: "`read` finds an object that was just created, healthy and under its id",
    EmptyDiff: "with the same inputs, `diff` of what `read` saw says same",
    Unknowns:
        "`check` and `diff` accept an unknown in any input, online and offline, keep it unknown, \
         and do not take it for no change",
    Import:
        "`read` for an import finds another owner's object from its id alone, and the inputs that \
         made it do not then replace it",
    Update:
        "a change in place is planned as an update, keeps the stable outputs, reaches the target, \
         and is safe to repeat",
    Drift: "`read` reports the live object, so that a change made elsewhere shows",
    Replace:
        "a change that cannot be made in place is planned as a replacement, and deleting the old \
         object spares its successor",
    Delete: "after `delete`, `read` says missing, and deleting what is gone is done, not failed",
    Secrets: "no secret input is in an id, a key or a log, and a transformed copy is marked secret",
    Lookup: "`lookup` returns the expected outputs, with no unknown",
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What trying a rule showed. Its text may hold secrets and the provider's words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It holds.
    Passed,
    /// Why it could not be tried.
    Skipped(String),
    /// What happened instead.
    Failed(String),
}

impl From<String> for Verdict {
    fn from(failure: String) -> Self {
        Self::Failed(failure)
    }
}

/// The result of part of a rule: any verdict but a pass ends the rule.
pub(crate) type Checked<T = ()> = Result<T, Verdict>;

pub(crate) fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(Verdict::Failed(otherwise())) }
}

pub(crate) fn skip<T>(why: impl Into<String>) -> Checked<T> {
    Err(Verdict::Skipped(why.into()))
}
