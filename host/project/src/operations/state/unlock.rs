use isoform_model::Diagnostic;

use crate::{Project, Result};

impl Project {
    /// Takes the lock with this id from a run that hangs; false if the stack is not locked.
    /// Without an id, a lock is an error that names its holder.
    pub async fn unlock(&self, id: Option<&str>) -> Result<bool> {
        let (stack, name) = (self.stack().await?, &self.stack_name);
        let holder = self.wait("reading the lock", stack.holder()).await?;
        let Some(holder) = holder else { return Ok(false) };
        if let Some(id) = id {
            return self.wait("unlocking the stack", stack.force_unlock(id)).await.map(|()| true);
        }
        let error = Diagnostic::error(format!("stack `{name}` is locked\nheld for {holder}"));
        let help = if self.store.location.is_local() {
            format!("end process {}, and the lock ends with it", holder.pid)
        } else {
            format!("to take it from that run: isoform state unlock {}", holder.id)
        };
        Err(error.with_help(help).into())
    }
}
