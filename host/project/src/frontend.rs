//! The way to whoever watches an operation.

use async_trait::async_trait;
use isoform_engine::{Event, Plan, Step};
use isoform_model::Diagnostic;

/// Dropped when the work that it stands for ends.
pub type Busy = Box<dyn Send>;

/// Hears what an operation has to say, and answers its questions. By default it drops all but
/// diagnostics, and cannot be asked. Any text may hold secrets: scrub it before showing it.
#[async_trait]
#[expect(unused_variables, reason = "the names document the arguments")]
pub trait Frontend: Send + Sync {
    /// Problems that do not end the operation.
    fn diagnostics(&self, diagnostics: &[Diagnostic]);

    /// A remark that is no part of the result.
    fn note(&self, message: &str) {}

    /// Says every few seconds whose lock is being waited for.
    fn waiting(&self, message: &str) {}

    /// A part of the operation begins, such as "planning".
    fn phase(&self, label: &str) -> Busy {
        Box::new(())
    }

    /// A provider starts to load. Several may load at once.
    fn loading(&self, label: &str) -> Busy {
        Box::new(())
    }

    /// One of the engine's tasks began, reported or ended.
    fn observe(&self, event: &Event) {}

    /// The plan that is about to be confirmed and applied.
    fn planned(&self, plan: &Plan) {}

    /// The steps that explain why there is no plan, such as a protected replacement.
    fn refused(&self, steps: &[Step]) {}

    /// Fails unless someone is there to answer `confirm` and `prompt`.
    fn can_ask(&self) -> Result<(), Diagnostic> {
        Err(Diagnostic::mistake("there is nobody to ask for confirmation")
            .with_help("set `auto_approve` to go ahead without being asked"))
    }

    /// Asks for a yes or a no.
    async fn confirm(&self, question: &str) -> Result<bool, Diagnostic> {
        Ok(false)
    }

    /// Asks for one line.
    async fn prompt(&self, question: &str) -> Result<String, Diagnostic> {
        Ok(String::new())
    }

    /// Asks for the PIN or passphrase of a key, and blocks until it is typed.
    fn prompt_hidden(&self, question: &str) -> Option<String> {
        None
    }
}
