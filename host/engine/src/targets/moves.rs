//! No resource slips to another target unnoticed: a wrong token or context in CI would otherwise
//! build a second copy of everything.

use std::collections::HashSet;
use std::sync::Arc;

use isoform_model::Diagnostic;

use crate::sync::Shared;

/// Which moves a run may make.
#[derive(Default)]
pub(super) struct Moves {
    /// The user allows any.
    pub(super) allowed: bool,
    /// The run is an `up`.
    pub(super) converging: bool,
    /// The names whose target this run replaces.
    pub(super) replaced: Shared<HashSet<Arc<str>>>,
    /// The ids of the targets that a name was allowed to leave.
    pub(super) released: Shared<HashSet<Arc<str>>>,
}

impl Moves {
    /// Refuses the move that `what` describes, unless the user allows it.
    pub(super) fn check(&self, what: &str, before: &str, now: &str) -> Result<(), Diagnostic> {
        if self.allowed {
            return Ok(());
        }
        let message = format!("{what} than last time\nbefore: {before}\nnow:    {now}");
        Err(Diagnostic::error(message).with_help(if self.converging {
            "switch back, or move the stack with `up --move`; \
             `up --only-create` fills the new one and leaves the old one alone"
        } else {
            "switch back, or pass `--move` to reach each resource where it is"
        }))
    }
}
