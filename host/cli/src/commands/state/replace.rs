//! Putting another state in the place of a stack's, for `state import` and `history --restore`.

use std::collections::BTreeSet;

use isoform_model::Diagnostic;
use isoform_model::state::State;
use isoform_state::Replacing;

use crate::args::ApplyArgs;
use crate::failure::Outcome;
use crate::project::Project;

/// Makes `new` the state if `check`, given the present state and the new one, agrees. Asks first
/// if live objects may lose their records.
pub async fn replace(
    project: &Project,
    operation: &str,
    args: &ApplyArgs,
    summary: &str,
    new: State,
    check: impl FnOnce(&State, &State) -> Result<(), Diagnostic>,
) -> Outcome {
    let (context, stack) = (&project.context, project.stack().await?);
    let faults = new.verify();
    if !faults.is_empty() {
        let message = format!("that state is invalid\n{}", faults.join("\n"));
        return Err(Diagnostic::error(message).into());
    }
    let (replacing, loss) = match context.wait("reading the state", stack.read_to_replace()).await?
    {
        Ok(now) => {
            check(&now, &new)?;
            (Replacing::Serial(now.serial), forgotten(&now, &new))
        }
        Err(unreadable) => {
            let loss = format!("{}\nwhatever only it records is forgotten", unreadable.message);
            (Replacing::Unreadable, Some(loss))
        }
    };
    if let Some(loss) = loss {
        context.ui.diagnostics(&[Diagnostic::warning(loss)]);
        if !args.yes {
            context.ui.require_terminal()?;
            context.confirm("Replace the state all the same?").await?;
        }
    }
    let request = project.lock_request(operation, &args.lock);
    let replaced = stack.replace(&request, replacing, new, summary);
    context.ui.diagnostics(&context.see_through("replacing the state", replaced).await?);
    Ok(())
}

/// Names the records that only `now` has.
fn forgotten(now: &State, new: &State) -> Option<String> {
    let kept: BTreeSet<_> = new.records_and_intended().map(|record| &record.key).collect();
    let lost = super::records::sorted(now).into_iter().filter(|it| !kept.contains(&it.key));
    let list: String = lost.map(|it| format!("\n{} {}", it.address, it.object.id)).collect();
    (!list.is_empty()).then(|| format!("these are forgotten, and their objects left behind:{list}"))
}
