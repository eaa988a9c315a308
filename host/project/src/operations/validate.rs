use crate::program::Secrets;
use crate::{Project, Result};

impl Project {
    /// Checks the stack file, with no cluster, account, state or key.
    pub async fn validate(&self) -> Result {
        let program = self.offline_program(Secrets::Unknown, None).await?;
        let _phase = self.frontend.phase("checking the resources");
        self.warn_or_fail(self.engine().validate(&program).await)
    }
}
