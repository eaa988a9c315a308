use isoform_state::Revision;

use crate::{Project, Result};

impl Project {
    /// The runs that changed the stack's state, oldest first.
    pub async fn history(&self) -> Result<Vec<Revision>> {
        self.wait("reading the history", self.stack().await?.history()).await
    }

    /// Makes a revision the state again. No live object is touched.
    pub async fn restore(&self, revision: u64) -> Result {
        let stack = self.stack().await?;
        let state = self.wait("reading that revision", stack.revision(revision)).await?;
        let summary = format!("restored revision {revision}");
        self.replace_state(&stack, "history --restore", &summary, state, true).await
    }
}
