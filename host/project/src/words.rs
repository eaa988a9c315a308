//! Words that a stack's history, messages and frontends share.

use isoform_engine::Operation;
use isoform_model::provider::Action;

/// What one operation is called.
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
}

/// What `operation` is called.
pub fn wording(operation: Operation) -> Wording {
    use Operation as O;
    let (key, sign, verb, doing, done) = match operation {
        O::Same => ("same", "=", "keep", "keeping", "unchanged"),
        O::Wait => ("wait", "?", "wait for", "waiting for", "ready"),
        O::Create => ("create", "+", "create", "creating", "created"),
        O::Import => ("import", "<", "import", "importing", "imported"),
        O::Update => ("update", "~", "update", "updating", "updated"),
        O::Replace => ("replace", "+-", "replace", "replacing", "replaced"),
        O::DeleteThenCreate => ("deleteThenCreate", "-+", "replace", "replacing", "replaced"),
        O::Delete => ("delete", "-", "delete", "deleting", "deleted"),
        O::Forget => ("forget", "/", "forget", "forgetting", "forgotten"),
        O::Refresh => ("refresh", "~", "refresh", "refreshing", "refreshed"),
    };
    Wording { key, sign, verb, doing, done }
}

/// The operation that stands for what happens to a member.
pub fn operation_of(action: Action) -> Operation {
    match action {
        Action::Same => Operation::Same,
        Action::Create => Operation::Create,
        Action::Update => Operation::Update,
        Action::Replace => Operation::Replace,
        Action::Delete => Operation::Delete,
    }
}

/// "1 line", "2 lines".
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `text` as one word of a shell command.
pub fn quoted(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| format!("{text:?}"), Into::into)
}

/// Whether a key says what its map is called, and so comes first for a reader.
pub fn is_naming_key(key: &str) -> bool {
    matches!(key, "name" | "metadata")
}
