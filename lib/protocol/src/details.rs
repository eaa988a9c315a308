//! What `check` and `diff` tell the engine.

#[cfg(feature = "host")]
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value as Json;

use crate::json::{ToJson, object};

/// What is to become of an object. The cases are in the order of the WIT, as the SDK needs them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "host", derive(Serialize, Deserialize), serde(rename_all = "camelCase"))]
#[repr(u8)]
pub enum Action {
    /// Nothing.
    #[default]
    Same,
    /// It is made.
    Create,
    /// It changes in place.
    Update,
    /// Another takes its place.
    Replace,
    /// It goes.
    Delete,
}

object! {
    /// An error, a warning or a reason, to show the user.
    #[cfg_attr(feature = "host", derive(Serialize, Deserialize), serde(default))]
    pub struct Problem {
        /// A headline, then any further lines.
        #[sent_empty = true]
        pub message: String,
        /// The input that it is about, as a [`Path`](crate::path::Path) is written.
        pub path: Option<String>,
        /// The likely fix.
        pub help: Option<String>,
    }
}

impl Problem {
    /// A problem with no place and no fix.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), path: None, help: None }
    }

    /// Why a change to the input at `path` replaces the resource.
    pub fn immutable(path: &str) -> Self {
        Self::new("it cannot be changed in place").at(path)
    }

    /// Names the input at fault, like `ports[0].name`, so that the user is shown its line.
    #[must_use]
    pub fn at(self, path: impl Into<String>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// Adds the likely fix.
    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// A problem that holds, or not, depending on what the rest of the run does about a key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "host", derive(Serialize, Deserialize))]
pub struct KeyedProblem {
    /// The key.
    pub key: String,
    /// What to say.
    #[cfg_attr(feature = "host", serde(flatten))]
    pub problem: Problem,
}

fn keyed(key: &str, problem: &Problem) -> Json {
    let mut json = problem.to_json();
    json["key"] = key.into();
    json
}

impl ToJson for KeyedProblem {
    fn to_json(&self) -> Json {
        keyed(&self.key, &self.problem)
    }
}

impl ToJson for (String, Problem) {
    fn to_json(&self) -> Json {
        keyed(&self.0, &self.1)
    }
}

impl ToJson for (String, String) {
    fn to_json(&self) -> Json {
        keyed(&self.0, &Problem::new(self.1.as_str()))
    }
}

object! {
    /// Data that a step destroys.
    #[cfg_attr(feature = "host", derive(Serialize, Deserialize), serde(default))]
    pub struct Loss {
        /// What is lost, as a clause: "deleting Namespace/shop deletes everything in it".
        pub message: String,
        /// For a container, the ids of the objects in it. It is no loss if the run deletes them all.
        pub contents: Vec<String>,
    }
}

impl Loss {
    /// A loss that holds whatever else the run does.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), contents: Vec::new() }
    }
}

object! {
    /// What the engine derives order, warnings and safeguards from. Keys are opaque text.
    ///
    /// `Need` and `Note` each pair a key with what to say of it.
    #[cfg_attr(feature = "host", derive(Deserialize), serde(default, rename_all = "camelCase"))]
    pub struct DetailsOf<Need, Note> {
        /// Unique names that the resource will hold.
        pub claims: Vec<String>,
        /// Keys of what it may be unable to share, such as a port. A removed holder is deleted first.
        pub occupies: Vec<String>,
        /// Keys that others may use.
        pub provides: Vec<String>,
        /// Those of them whose users are deleted with it.
        pub contains: Vec<String>,
        /// Those of them that it makes only if they are missing, and that their users may make first.
        pub ensures: Vec<String>,
        /// Its writes make the keys in the option `ensure`, so it need not wait for them.
        pub can_ensure: bool,
        /// It is applied after the resources that provide these keys, and deleted before them.
        pub uses: Vec<String>,
        /// Keys of what does not exist yet, each with the error if nothing in the run supplies it.
        pub needs: Vec<Need>,
        /// Steps that share a key never overlap.
        pub locks: Vec<String>,
        /// Keys of fields that it declares, each with the start of the warning if another controls it.
        pub sets: Vec<Need>,
        /// Keys of fields that it keeps changing, as an autoscaler does, each with that warning's end.
        pub controls: Vec<Note>,
        /// From `diff`: keys of fields that this step takes back to their defaults.
        pub resets: Vec<String>,
        /// From the `diff` of a preview: what the account's rights kept it from checking.
        pub unchecked: Vec<String>,
        /// Shown in the preview.
        pub warnings: Vec<Problem>,
        /// Shown when the resource is to be deleted, for what it takes with it.
        pub delete_warning: Option<String>,
        /// From `diff`: why it is replaced, or rolled out.
        pub reasons: Vec<Problem>,
        /// From `diff`: the successor cannot stand beside the old object.
        pub delete_first: bool,
        /// From `diff`: the action rests on an unknown and may turn out less.
        pub uncertain: bool,
        /// From `diff`: replacing it loses data, so the user must ask for it by name.
        pub needs_consent: bool,
        /// From `diff`: keys whose content this step changes in place.
        pub changed: Vec<String>,
        /// From `diff`: ids of the object or of members whose running processes the update replaces.
        pub restarts: Vec<String>,
        /// From `diff`: keys that it will not read again, each with the warning if they change.
        pub stale: Vec<Note>,
        /// From `diff`: the data that this step destroys, so that the user must name the resource.
        pub losses: Vec<Loss>,
        /// From the `diff` of a delete: ids of what is still needed, each with who needs it.
        pub in_use: Vec<Note>,
        /// From the `diff` of a delete: it is an old generation, unless the user set this input.
        pub generated_input: Option<String>,
        /// From `diff`: its members were made with stand-ins, and may differ in any field.
        pub members_guessed: bool,
        /// From `diff`: ids of members that the step deletes in passing, as a hook does its namesake.
        pub displaced: Vec<String>,
        /// From `diff`: ids of members, each with where it is written, like `k8s/api.yaml:12`.
        pub origins: Vec<Note>,
        /// From the `diff` of an import: the other stack's mark that the live object bears.
        pub owned_by: Option<String>,
    }
}

/// The details as the host reads them.
pub type Details = DetailsOf<KeyedProblem, KeyedProblem>;

#[cfg(feature = "host")]
impl Serialize for Details {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

impl Details {
    /// The details of a `check` together with those of the `diff` that followed it. Losses, what is
    /// in use and the owner count only from the `diff`.
    #[must_use]
    pub fn merge(self, second: Self) -> Self {
        fn union(mut first: Vec<String>, second: Vec<String>) -> Vec<String> {
            first.extend(second);
            first.sort_unstable();
            first.dedup();
            first
        }
        Self {
            claims: union(self.claims, second.claims),
            occupies: union(self.occupies, second.occupies),
            provides: union(self.provides, second.provides),
            contains: union(self.contains, second.contains),
            ensures: union(self.ensures, second.ensures),
            can_ensure: self.can_ensure || second.can_ensure,
            uses: union(self.uses, second.uses),
            locks: union(self.locks, second.locks),
            changed: union(self.changed, second.changed),
            resets: union(self.resets, second.resets),
            unchecked: union(self.unchecked, second.unchecked),
            sets: [self.sets, second.sets].concat(),
            controls: [self.controls, second.controls].concat(),
            needs: [self.needs, second.needs].concat(),
            warnings: [self.warnings, second.warnings].concat(),
            reasons: [self.reasons, second.reasons].concat(),
            stale: [self.stale, second.stale].concat(),
            delete_warning: second.delete_warning.or(self.delete_warning),
            delete_first: self.delete_first || second.delete_first,
            uncertain: self.uncertain || second.uncertain,
            needs_consent: self.needs_consent || second.needs_consent,
            restarts: second.restarts,
            losses: second.losses,
            in_use: second.in_use,
            generated_input: second.generated_input,
            members_guessed: second.members_guessed,
            displaced: second.displaced,
            origins: second.origins,
            owned_by: second.owned_by,
        }
    }
}
