//! A preview with a read-only account, which goes by the state where it may not look.

use isoform_sdk::{Details, Error, Inspection, Json, Options, Result, Value};

use super::{WriteError, fetch};
use crate::object::Reference;

/// What a preview says if it may send no dry run.
pub const NO_DRY_RUN: &str =
    "dry runs are forbidden, so changes are not validated, and replacements not confirmed";

/// Whether the account lacks a right, in the words that every authorizer's refusal is given.
/// Admission answers 403 too.
pub(crate) fn is_forbidden(message: &str) -> bool {
    message.contains("\" in API group \"") && message.ends_with("(403 Forbidden)")
}

/// Whether this is a preview, and the error only says that its account lacks a right.
pub fn is_excused(options: &Options, error: &Error) -> bool {
    options.preview && is_forbidden(&error.to_string())
}

impl WriteError {
    /// The same for a dry run, and for the read that it starts with.
    pub(crate) fn is_excused(&self, options: &Options) -> bool {
        match self {
            Self::Denied(message) => options.preview && is_forbidden(message),
            Self::Fatal(error) => is_excused(options, error),
            _ => false,
        }
    }
}

/// What a preview says if it may not read the objects of a kind.
pub fn unreadable(kind: &str) -> String {
    format!("{kind} objects may not be read, so the state stands in for them")
}

/// Tells the engine that these outputs are from the state, and why.
pub fn mark_unreadable(outputs: &mut Value, unreadable: String) {
    Inspection { unreadable, ..Inspection::default() }.add_to(outputs);
}

/// Like [`fetch`], but a preview that may not read the object gets its `recorded` view.
pub(crate) fn fetch_or_recorded(
    options: &Options,
    reference: &Reference,
    recorded: &Json,
    details: &mut Details,
) -> Result<Option<Json>> {
    match fetch(reference) {
        Err(error) if is_excused(options, &error) => {
            details.unchecked.push(unreadable(&reference.kind));
            Ok(Some(recorded.clone()).filter(Json::is_object))
        }
        result => result,
    }
}
