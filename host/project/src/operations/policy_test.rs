use std::path::PathBuf;

use isoform_stack::PolicyTest;

use crate::{Project, Result};

impl Project {
    /// Runs the tests of the policies at `paths`, or else below the working directory. It needs
    /// no stack file, state or cluster.
    pub async fn test_policies(&self, paths: &[PathBuf]) -> Result<Vec<PolicyTest>> {
        let paths = if paths.is_empty() { vec![".".into()] } else { paths.to_vec() };
        let base = self.settings.directory.clone();
        let run = move || Ok(isoform_stack::test_policies(&base, &paths)?);
        let tests = self.wait_blocking("testing the policies", run).await?;
        self.frontend.diagnostics(&tests.warnings);
        Ok(tests.cases)
    }
}
