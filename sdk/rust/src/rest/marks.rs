//! Whose an object is, by the `isoform:TOKEN:OWNER` that its [`Marker`] holds.
//!
//! The token names one resource, and the owner one stack. An object can bear several marks, as a
//! node pool does that inherits its cluster's tags, and an old mark has no owner.

use super::{Error, Job, Marker, items, str_of, take};
use crate::{Json, Options};

const PREFIX: &str = "isoform:";
/// The key of `private` for the marks that the object bore when it was last seen.
const MARKS: &str = "marks";
/// The key of `private` for other stacks' marks that it bore at its import, until they are gone.
const IMPORTED_WITH: &str = "imported with";

pub(super) fn is_mark(text: &Json) -> bool {
    str_of(text).starts_with(PREFIX)
}

fn token_and_owner(mark: &Json) -> (&str, &str) {
    let rest = str_of(mark).strip_prefix(PREFIX).unwrap_or_default();
    rest.split_once(':').unwrap_or((rest, ""))
}

pub(super) fn left_in_place(mark: &str) -> String {
    format!("it is left in place: another stack has taken it over, and marked it `{mark}`")
}

pub(super) fn not_ours(mark: &str) -> Error {
    Error::new(format!("another stack has taken it over, and marked it `{mark}`"))
        .help("remove it from this stack, which will not delete it")
}

impl Marker {
    /// The marks of an object as the API shows it.
    pub(super) fn marks(self, object: &Json) -> Vec<Json> {
        let texts = match self {
            Self::Tag(field) => items(&object[field]),
            Self::Note(field) => std::slice::from_ref(&object[field]),
            Self::None | Self::Name(_) => &[],
        };
        texts.iter().filter(|text| is_mark(text)).cloned().collect()
    }
}

/// What the marks that were last seen mean to the resource that a call is about.
pub(super) struct Ownership<'a> {
    marks: &'a [Json],
    imported_with: &'a [Json],
    options: &'a Options,
}

impl<'a> Ownership<'a> {
    pub(super) fn of(private: &'a Json, options: &'a Options) -> Self {
        let imported_with = items(&private[IMPORTED_WITH]);
        Self { marks: items(&private[MARKS]), imported_with, options }
    }

    fn find(&self, wanted: impl Fn(&Json) -> bool) -> Option<&'a str> {
        self.marks.iter().find(|mark| wanted(mark)).map(str_of)
    }

    pub(super) fn own_mark(&self) -> Option<&'a str> {
        self.find(|mark| token_and_owner(mark).0 == self.options.token)
    }

    /// The mark of a stack that has taken the object from this one.
    pub(super) fn other_owner(&self) -> Option<&'a str> {
        let is_other = |mark: &Json| {
            !["", &self.options.owner].contains(&token_and_owner(mark).1)
                && !self.imported_with.contains(mark)
        };
        self.find(is_other).filter(|_| self.own_mark().is_none())
    }

    /// The mark of the stack that this one has imported the object from, until it is replaced.
    pub(super) fn former_owner(&self) -> Option<&'a str> {
        self.find(|mark| self.imported_with.contains(mark)).filter(|_| self.own_mark().is_none())
    }
}

impl Job<'_> {
    /// What its [`Marker`] holds.
    pub fn mark(&self) -> String {
        format!("{PREFIX}{}:{}", self.call.options.token, self.call.options.owner)
    }

    /// The marks that an update is to leave on the object: those that it has, or this resource's
    /// in place of the marks of a stack that it is taken from.
    pub fn wanted_marks(&self) -> Vec<Json> {
        match self.ownership().former_owner() {
            Some(_) => vec![self.mark().into()],
            None => items(&self.private[MARKS]).to_vec(),
        }
    }

    pub(super) fn ownership(&self) -> Ownership<'_> {
        Ownership::of(&self.private, &self.call.options)
    }

    pub(super) fn bears_token(&self, object: &Json) -> bool {
        let marks = self.resource.marker.marks(object);
        marks.iter().any(|mark| token_and_owner(mark).0 == self.call.options.token)
    }

    /// Stores the marks of its object, for `diff`, which makes no request for them.
    pub(super) fn note_marks(&mut self, live: &Json) {
        match self.resource.marker.marks(live) {
            marks if marks.is_empty() => drop(take(&mut self.private, MARKS)),
            marks => self.private[MARKS] = marks.into(),
        }
        if self.ownership().former_owner().is_none() {
            take(&mut self.private, IMPORTED_WITH);
        }
    }

    pub(super) fn note_import(&mut self, live: &Json) {
        let mut marks = self.resource.marker.marks(live);
        marks.retain(|mark| token_and_owner(mark).1 != self.call.options.owner);
        self.private[IMPORTED_WITH] = marks.into();
    }
}
