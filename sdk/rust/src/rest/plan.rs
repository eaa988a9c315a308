//! What a type's hooks see of a planned change, and may make of it.

use super::{Client, Field, items, plain};
use crate::{Details, Json, Loss, Problem, json};

/// A change being planned, for [`Resource::plan`](super::Resource::plan) to amend.
pub struct Plan<'a> {
    /// The inputs as they were last read; null if it is to be created.
    pub old: &'a Json,
    /// The inputs as declared now. Unknown parts are null.
    pub new: &'a Json,
    /// The outputs as they were last read.
    pub outputs: &'a Json,
    /// For a setting of its parent that is to be created: the values that it overwrites.
    pub overwritten: &'a Json,
    /// For what no read shows; none when offline.
    pub client: Option<&'a Client>,
    /// If it is replaced, the old object must go first.
    pub delete_first: bool,
    pub(super) kind: &'a str,
    pub(super) changed: Vec<&'a str>,
    /// The fields that replace it, each with whether that is certain.
    pub(super) replaced_by: Vec<(String, bool)>,
    pub(super) details: Details,
}

impl<'a> Plan<'a> {
    /// Whether a field changes, or is unknown.
    pub fn changes(&self, field: &str) -> bool {
        self.changed.contains(&field)
    }

    /// Whether the resource is replaced.
    pub fn is_replacement(&self) -> bool {
        !self.replaced_by.is_empty()
    }

    /// Replaces the resource because of a field.
    pub fn replace(&mut self, field: &str, reason: &str) {
        self.replaced_by.push((field.to_owned(), true));
        self.explain(field, reason);
    }

    /// Updates the resource although a field is the same.
    pub fn update(&mut self, field: &'a str, reason: &str) {
        self.changed.push(field);
        self.explain(field, reason);
    }

    /// Takes a field's new value to mean the same as the old, so that it changes nothing.
    pub fn accept(&mut self, field: &str) {
        self.changed.retain(|changed| *changed != field);
        self.replaced_by.retain(|(changed, _)| changed != field);
        self.details.reasons.retain(|reason| reason.path.as_deref() != Some(field));
    }

    /// Says what data the step destroys, so that the user must name the resource.
    pub fn lose(&mut self, message: impl Into<String>) {
        self.details.losses.push(Loss::new(message));
    }

    /// Reports as lost the items of an [overwritten](Self::overwritten) list that are not declared.
    pub fn lose_undeclared(&mut self, pointer: &str, list: &Field) {
        let [live, declared] =
            [self.overwritten, self.new].map(|side| side.pointer(pointer).map_or(&[][..], items));
        let agree = |a: &Json, b: &Json| list.agrees(&json!([a]), &json!([b]));
        for item in live.iter().filter(|item| !declared.iter().any(|own| agree(own, item))) {
            self.lose(format!("this is in `{}` now, and will be removed: {item}", list.name));
        }
    }

    /// Says in the preview what the step entails.
    pub fn note(&mut self, message: impl Into<String>) {
        self.details.reasons.push(Problem::new(message));
    }

    /// Says in the preview what the change at a path entails.
    pub fn explain(&mut self, path: &str, reason: &str) {
        self.details.reasons.push(Problem::new(reason).at(path));
    }

    /// Keeps its writes from overlapping those of its type that have the same value in a field.
    pub fn lock(&mut self, field: &str) {
        let value = plain(&self.new[field]).to_ascii_lowercase();
        self.details.locks.push(format!("{}/{field}/{value}", self.kind));
    }
}
