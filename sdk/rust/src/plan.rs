//! What `check` and `diff` return.

use crate::{Json, Problem, Value};

pub use crate::bindings::isoform::provider::types::Action;

/// Inputs with defaults and generated names added.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checked {
    /// In the shape that the user wrote.
    pub inputs: Value,
    /// What the engine should know of them.
    pub details: Details,
}

impl From<Value> for Checked {
    fn from(inputs: Value) -> Self {
        Self { inputs, details: Details::default() }
    }
}

/// What it takes to get from the old state to the inputs.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// `Create` if there is no old state, else `Same`, `Update` or `Replace`.
    pub action: Action,
    /// What the preview compares, where the old inputs would mislead.
    pub before: Option<Value>,
    /// Likewise for the new inputs.
    pub after: Option<Value>,
    /// The members that change.
    pub members: Vec<MemberChange>,
    /// The outputs that are already known.
    pub outputs: Option<Value>,
    /// Handed to the write, as [`Call::plan`](crate::Call::plan).
    pub plan: String,
    /// Reasons, warnings and keys.
    pub details: Details,
}

impl From<Action> for Difference {
    fn from(action: Action) -> Self {
        Self {
            action,
            before: None,
            after: None,
            members: Vec::new(),
            outputs: None,
            plan: String::new(),
            details: Details::default(),
        }
    }
}

/// What happens to one member.
#[derive(Clone, Debug, PartialEq)]
pub struct MemberChange {
    /// The member's id.
    pub id: String,
    /// What users call it.
    pub name: String,
    /// What happens to it.
    pub action: Action,
    /// As it is.
    pub before: Option<Value>,
    /// As it will be.
    pub after: Option<Value>,
}

/// What the engine derives order, warnings and safeguards from. Keys are opaque text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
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
    pub needs: Vec<(String, Problem)>,
    /// Steps that share a key never overlap.
    pub locks: Vec<String>,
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
    /// From `diff`: keys that it will not read again, each with the warning if they change.
    pub stale: Vec<(String, String)>,
    /// From `diff`: the data that this step destroys, so that the user must name the resource.
    pub losses: Vec<Loss>,
    /// From the `diff` of a delete: ids of what is still needed, each with who needs it.
    pub in_use: Vec<(String, String)>,
    /// From the `diff` of an import: the other stack's mark that the live object bears.
    pub owned_by: Option<String>,
}

/// Data that a step destroys.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Loss {
    /// What is lost, as a clause: "deleting Namespace/shop deletes everything in it".
    pub message: String,
    /// For a container, the ids of the objects in it. It is no loss if the run deletes them all.
    pub contents: Vec<String>,
}

impl Loss {
    /// A loss that holds whatever else the run does.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), contents: Vec::new() }
    }
}

impl Details {
    /// The form that the engine reads, without what is empty.
    pub fn to_json(&self) -> Json {
        let keys = |keys: &[String]| Json::from(keys);
        let problems = |list: &[Problem]| list.iter().map(problem).collect();
        let need = |(key, need): &(String, Problem)| {
            let mut json = problem(need);
            json["key"] = key.as_str().into();
            json
        };
        let keyed = |(key, message): &(String, String)| {
            object(&mut [("key", key.as_str().into()), ("message", message.as_str().into())])
        };
        let loss = |Loss { message, contents }: &Loss| {
            object(&mut [("message", message.as_str().into()), ("contents", keys(contents))])
        };
        object(&mut [
            ("claims", keys(&self.claims)),
            ("occupies", keys(&self.occupies)),
            ("provides", keys(&self.provides)),
            ("contains", keys(&self.contains)),
            ("ensures", keys(&self.ensures)),
            ("canEnsure", self.can_ensure.into()),
            ("uses", keys(&self.uses)),
            ("needs", self.needs.iter().map(need).collect()),
            ("locks", keys(&self.locks)),
            ("warnings", problems(&self.warnings)),
            ("deleteWarning", self.delete_warning.as_deref().into()),
            ("reasons", problems(&self.reasons)),
            ("deleteFirst", self.delete_first.into()),
            ("uncertain", self.uncertain.into()),
            ("needsConsent", self.needs_consent.into()),
            ("changed", keys(&self.changed)),
            ("stale", self.stale.iter().map(keyed).collect()),
            ("losses", self.losses.iter().map(loss).collect()),
            ("inUse", self.in_use.iter().map(keyed).collect()),
            ("ownedBy", self.owned_by.as_deref().into()),
        ])
    }
}

fn problem(problem: &Problem) -> Json {
    object(&mut [
        ("message", problem.message.as_str().into()),
        ("path", problem.path.as_deref().into()),
        ("help", problem.help.as_deref().into()),
    ])
}

fn object(entries: &mut [(&str, Json)]) -> Json {
    let mut map = serde_json::Map::new();
    for (key, value) in entries {
        let (key, value) = (*key, value.take());
        if !(value.is_null() || value == false || value.as_array().is_some_and(Vec::is_empty)) {
            map.insert(key.to_owned(), value);
        }
    }
    map.into()
}
