//! Taking the whole state out, and putting another in its place.

use std::collections::BTreeSet;

use isoform_model::Diagnostic;
use isoform_model::state::State;
use isoform_state::{Replacing, Stack};

use super::records::sorted;
use crate::words::plural;
use crate::{Project, Result};

impl Project {
    /// The whole state as JSON, with its secrets encrypted unless `reveal` is set.
    pub async fn export_state(&self, reveal: bool) -> Result<Vec<u8>> {
        let mut document = Vec::new();
        self.wait("reading the state", self.stack().await?.export(reveal, &mut document)).await?;
        Ok(document)
    }

    /// Replaces the state by an exported one or a recovery copy, and returns how many resources
    /// that has. Another stack's state needs `force`, and so does a snapshot that lacks a pack.
    /// `read` runs once the stack has been found.
    pub async fn import_state(
        &self,
        read: impl FnOnce() -> Result<Vec<u8>> + Send + 'static,
        force: bool,
    ) -> Result<usize> {
        let stack = self.stack().await?;
        let bytes = self.wait_blocking("reading the file", read).await?;
        // PowerShell's `>` writes UTF-16. A recovery copy may be cut inside a character.
        let text = isoform_yaml::decode(&bytes);
        let bytes = text.as_ref().map_or(&bytes[..], |text| text.as_bytes());
        let (state, skipped) =
            if force { stack.salvage_export(bytes)? } else { (stack.parse_export(bytes)?, vec![]) };
        if !skipped.is_empty() {
            let message =
                format!("these cannot be read, and are left out:\n{}", skipped.join("\n"));
            let help = "their objects are not touched, and `isoform import` adopts them again";
            self.frontend.diagnostics(&[Diagnostic::warning(message).with_help(help)]);
        }
        let count = state.records.len();
        let summary = format!("imported {}", plural(count, "resource"));
        self.replace_state(&stack, "state import", &summary, state, force).await.map(|()| count)
    }

    /// Makes `new` the state. Asks first if live objects may lose their records.
    pub(crate) async fn replace_state(
        &self,
        stack: &Stack,
        operation: &str,
        summary: &str,
        new: State,
        any_lineage: bool,
    ) -> Result {
        let faults = new.verify();
        if !faults.is_empty() {
            let message = format!("that state is invalid\n{}", faults.join("\n"));
            return Err(Diagnostic::error(message).into());
        }
        let (replacing, loss) =
            match self.wait("reading the state", stack.read_to_replace()).await? {
                Ok(now) if !any_lineage && is_another_stacks(&now, &new) => {
                    let error = Diagnostic::error("the file holds the state of another stack");
                    let help = "check --stack, or pass --force to import it all the same";
                    return Err(error.with_help(help).into());
                }
                Ok(now) => (Replacing::Serial(now.serial), forgotten(&now, &new)),
                Err(unreadable) => {
                    let loss =
                        format!("{}\nwhatever only it records is forgotten", unreadable.message);
                    (Replacing::Unreadable, Some(loss))
                }
            };
        if let Some(loss) = loss {
            self.frontend.diagnostics(&[Diagnostic::warning(loss)]);
            self.confirm("Replace the state all the same?").await?;
        }
        let request = self.lock_request(operation);
        let replaced = stack.replace(&request, replacing, new, summary);
        self.frontend.diagnostics(&self.wait_to_end("replacing the state", replaced).await?);
        Ok(())
    }
}

/// A stack without resources takes any state.
fn is_another_stacks(now: &State, new: &State) -> bool {
    let lineage = |state: &State| state.lineage.as_ref().map(|lineage| lineage.id.clone());
    now.records_and_intended().next().is_some() && lineage(now) != lineage(new)
}

/// Names the records that only `now` has.
fn forgotten(now: &State, new: &State) -> Option<String> {
    let kept: BTreeSet<_> = new.records_and_intended().map(|record| &record.key).collect();
    let lost = sorted(now).into_iter().filter(|it| !kept.contains(&it.key));
    let list: String = lost.map(|it| format!("\n{} {}", it.address, it.object.id)).collect();
    (!list.is_empty()).then(|| format!("these are forgotten, and their objects left behind:{list}"))
}
