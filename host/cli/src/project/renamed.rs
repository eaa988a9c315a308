//! A project whose `name` was changed must not start from nothing unnoticed.

use isoform_model::Diagnostic;
use isoform_state::Stack;

use super::Project;
use crate::failure::Outcome;

/// How many other projects a warning names.
const MOST_NAMED: usize = 5;

impl Project {
    /// Fails if the stack called `name` is missing only because the project was renamed. A fresh
    /// checkout cannot know that, so there a project that is new to its backend gets a warning.
    pub async fn check_new_stack(&self, name: &str) -> Outcome {
        let (context, stack) = (&self.context, self.stack_named(name).await?);
        if context.wait("looking for the stack", stack.exists()).await? {
            return Ok(());
        }
        self.refuse_renamed(&stack, name).await?;
        let (own, backend) = (self.name().await?, self.backend().await?);
        // Credentials may be limited to this project.
        let projects =
            context.wait("listing projects", backend.projects()).await.unwrap_or_default();
        if !projects.is_empty() && !projects.contains(&own) {
            let others = projects[..projects.len().min(MOST_NAMED)].join(", ");
            let location = &self.store.location;
            let message = format!(
                "project `{own}` is new to {location}, so it starts from an empty state\n\
                 other projects there: {others}"
            );
            let help = format!("if it is one of them, renamed: {}", carry_over("OLD", name));
            context.ui.diagnostics(&[Diagnostic::warning(message).with_help(help)]);
        }
        Ok(())
    }

    /// For a stack that does not exist: fails if it does under a former name of the project.
    pub(super) async fn refuse_renamed(&self, stack: &Stack, name: &str) -> Outcome {
        let former = self.context.wait("looking for the stack", stack.former_project()).await?;
        let Some(former) = former.filter(|_| self.file.is_ok()) else { return Ok(()) };
        let own = self.name().await?;
        let message = format!(
            "the project was called `{former}`, and stack `{name}` has its state under that name\n\
             as `{own}` it would start from an empty state, and make everything a second time"
        );
        let help = format!(
            "set `name: {former}` again; or {}\n\
             to start from nothing, run the first of these alone",
            carry_over(&former, name)
        );
        Err(Diagnostic::error(message).with_help(help).into())
    }
}

fn carry_over(former: &str, stack: &str) -> String {
    format!(
        "carry the state over:\n  \
         isoform stack init '{stack}'\n  \
         isoform state export --project '{former}' | isoform state import -"
    )
}
