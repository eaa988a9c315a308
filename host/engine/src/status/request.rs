//! What a status is asked for.

use isoform_model::formula::Interpreter;
use isoform_model::program::Program;
use isoform_model::record::Record;
use isoform_model::state::State;

/// What [`Engine::status`](crate::Engine::status) reads, and with what.
#[derive(Clone, Copy)]
pub struct StatusRequest<'a> {
    /// The stack's state.
    pub state: &'a State,
    /// Which of its records to read.
    pub selected: &'a (dyn Fn(&Record) -> bool + Sync),
    /// Gives fresh credentials.
    pub program: Option<&'a Program>,
    /// Evaluates the `wait` rules that the records keep.
    pub interpreter: Interpreter,
    /// Whether there is a project directory, in which to look for the files that resources write.
    pub has_directory: bool,
}
