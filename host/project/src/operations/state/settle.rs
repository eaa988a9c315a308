use isoform_model::Address;

use crate::lock::Transaction;
use crate::{Project, Result};

impl Project {
    /// Records what became of a create that was cut off: it made the object `id`, or nothing.
    pub async fn settle(&self, address: &Address, id: Option<&str>) -> Result {
        let program = self.optional_program().await?;
        let settle = async |state, transaction: &mut Transaction| {
            let _phase = self.frontend.phase(&format!("settling {address}"));
            let journal = transaction.journal.clone();
            self.engine().settle(program.as_ref(), state, address, id, journal).await?;
            transaction.summary = format!("settled {address}");
            Ok(())
        };
        self.locked("state settle", settle).await
    }
}
