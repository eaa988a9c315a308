//! States, and what writes and reads return.

use isoform_protocol::json::items;

use crate::{Call, Error, Json, Problem, Value};

pub use crate::bindings::isoform::provider::types::Existence;

/// What the engine keeps of a resource.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    /// The type, less the provider's name.
    pub kind: String,
    /// What finds the object again.
    pub id: String,
    /// The checked inputs, with drift folded in by `read`.
    pub inputs: Value,
    /// What expressions can read.
    pub outputs: Value,
    /// The version of the schema that wrote it. A [`Catalog`](crate::Catalog) fills it in.
    pub schema_version: u32,
    /// For the provider alone; stored encrypted.
    pub private: String,
    /// The objects that it owns, if there are several.
    pub members: Vec<Member>,
}

impl State {
    /// The state of the call's resource.
    pub fn new(
        call: &Call,
        id: impl Into<String>,
        inputs: impl Into<Value>,
        outputs: impl Into<Value>,
    ) -> Self {
        let (kind, id) = (call.kind.clone(), id.into());
        Self { kind, id, inputs: inputs.into(), outputs: outputs.into(), ..Self::default() }
    }

    /// In a rollback, the state that the call's resource returns to, if its type `restores`.
    pub fn to_restore(call: &Call) -> Option<Self> {
        let restore = &call.options.restore;
        let text = |json: &Json| json.as_str().unwrap_or_default().to_owned();
        let id = restore.json["id"].as_str()?;
        let mut state = Self::new(call, id, restore.part("/inputs"), restore.part("/outputs"));
        state.schema_version = restore.json["schemaVersion"].as_u64().unwrap_or_default() as u32;
        state.private = text(&restore.json["private"]);
        for (index, member) in items(&restore.json["members"]).iter().enumerate() {
            let inputs = restore.part(&format!("/members/{index}/inputs"));
            state.members.push(Member {
                id: text(&member["id"]),
                name: text(&member["name"]),
                inputs,
            });
        }
        Some(state)
    }
}

/// One of several objects that a resource owns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Member {
    /// Comparable with the ids of other members and resources on the same target.
    pub id: String,
    /// What users call it.
    pub name: String,
    /// What was declared of it.
    pub inputs: Value,
}

/// How far a write has come.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    /// Written and ready, or gone after a delete.
    Done,
    /// More is to be written.
    Working {
        /// What is being done, in the user's words.
        message: String,
        /// Handed to the next `advance`.
        cursor: String,
    },
    /// All is written; only readiness is outstanding.
    Waiting {
        /// What is being waited for, in the user's words.
        message: String,
        /// Handed to the next `advance`.
        cursor: String,
    },
    /// It will not succeed.
    Failed(Vec<Problem>),
}

/// The result of a write.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// How far it has come.
    pub progress: Progress,
    /// Whether the object is there now.
    pub existence: Existence,
    /// The state so far; none leaves the engine's copy as it is.
    pub state: Option<State>,
}

impl Outcome {
    fn existing(progress: Progress, state: Option<State>) -> Self {
        Self { progress, existence: Existence::Exists, state }
    }

    /// The object is written and ready.
    pub fn done(state: impl Into<Option<State>>) -> Self {
        Self::existing(Progress::Done, state.into())
    }

    /// The object is gone.
    pub fn deleted() -> Self {
        Self { progress: Progress::Done, existence: Existence::Absent, state: None }
    }

    /// More is to be written, or a delete is under way: `advance` will get `cursor`.
    pub fn working(
        state: impl Into<Option<State>>,
        message: impl Into<String>,
        cursor: impl Into<String>,
    ) -> Self {
        let progress = Progress::Working { message: message.into(), cursor: cursor.into() };
        Self::existing(progress, state.into())
    }

    /// Only readiness is outstanding: `advance` will get `cursor`, if the user waits.
    pub fn waiting(
        state: impl Into<Option<State>>,
        message: impl Into<String>,
        cursor: impl Into<String>,
    ) -> Self {
        let progress = Progress::Waiting { message: message.into(), cursor: cursor.into() };
        Self::existing(progress, state.into())
    }

    /// The write failed, but the object exists and is recorded as unready.
    pub fn failed(state: impl Into<Option<State>>, error: impl Into<Error>) -> Self {
        Self::existing(Progress::Failed(error.into().problems), state.into())
    }
}

/// What `read` saw of one resource.
#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "nearly all readings are the large one")]
pub enum Reading {
    /// It exists.
    Found {
        /// As it is now.
        state: State,
        /// Why it is not healthy, if it is not.
        trouble: Option<String>,
    },
    /// The right target said that there is no such object.
    Missing,
    /// It could not be read.
    Failed(Error),
}

impl From<State> for Reading {
    fn from(state: State) -> Self {
        Self::Found { state, trouble: None }
    }
}

impl From<Option<State>> for Reading {
    fn from(state: Option<State>) -> Self {
        state.map_or(Self::Missing, Self::from)
    }
}

/// Whether a create that was never recorded took place.
#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::large_enum_variant, reason = "there is one for each call")]
pub enum Finding {
    /// An object bears the call's token or the owner's mark.
    Found(State),
    /// None does.
    Absent,
    /// Why it cannot be told.
    Undecided(String),
}

impl Finding {
    pub(crate) fn cannot_search(call: &Call) -> Self {
        Self::Undecided(format!("the provider cannot search for a `{}`", call.kind))
    }
}

impl From<Option<State>> for Finding {
    fn from(state: Option<State>) -> Self {
        state.map_or(Self::Absent, Self::Found)
    }
}
