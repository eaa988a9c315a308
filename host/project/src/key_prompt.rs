//! Lets a hardware token or an SSH key ask for its PIN or passphrase.

use std::sync::Arc;

use isoform_state::KeyPrompt;

use crate::Frontend;

pub struct ThroughFrontend(pub Arc<dyn Frontend>);

impl KeyPrompt for ThroughFrontend {
    fn tell(&self, message: &str) {
        self.0.note(message);
    }

    fn ask(&self, question: &str) -> Option<String> {
        self.0.prompt_hidden(question)
    }
}
