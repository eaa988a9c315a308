//! Finding a project's stacks in its backend. A project whose `name` was changed must not start
//! from an empty state unnoticed.

use isoform_model::Diagnostic;
use isoform_model::state::State;
use isoform_state::{Backend, Stack};

use crate::words::quoted;
use crate::{DEFAULT_STACK, Project, Result};

/// How many other projects a warning names.
const MOST_NAMED: usize = 5;

impl Project {
    /// The current stack's state, read without a lock.
    pub async fn state(&self) -> Result<State> {
        self.wait("reading the state", self.stack().await?.read()).await
    }

    /// The names of the project's stacks.
    pub async fn stacks(&self) -> Result<Vec<String>> {
        let (backend, project) = (self.backend().await?, self.name().await?);
        self.wait("listing stacks", backend.stacks(&project)).await
    }

    async fn backend(&self) -> Result<&Backend> {
        let phase = format!("connecting to the state in {}", self.store.location);
        self.wait(&phase, self.store.backend()).await
    }

    /// The name that the backend knows the project by.
    pub(crate) async fn name(&self) -> Result<String> {
        let mut error = match (self.file(), self.settings.named_project()) {
            (Ok(file), _) => return Ok(file.name().to_owned()),
            (Err(_), Some(named)) => return Ok(named.to_owned()),
            (Err(error), None) => error,
        };
        let projects = self.wait("listing projects", self.backend().await?.projects()).await?;
        // A backend that others may share is never guessed at.
        if let ([only], None) = (&projects[..], self.settings.variable("ISOFORM_BACKEND")) {
            return Ok(only.clone());
        }
        if !projects.is_empty() {
            let unnamed = Diagnostic::mistake("without the stack file, the project must be named");
            let help = format!("pass --project with one of: {}", projects.join(", "));
            error.diagnostics.push(unnamed.with_help(help));
        }
        Err(error)
    }

    /// The stack called `name`, whether it exists or not.
    pub(crate) async fn stack_named(&self, name: &str) -> Result<Stack> {
        Ok(self.backend().await?.stack(&self.name().await?, name))
    }

    /// The stack called `name`, which must exist unless it is the default one.
    pub(crate) async fn existing_stack(&self, name: &str) -> Result<Stack> {
        let stack = self.stack_named(name).await?;
        let implicit = name == DEFAULT_STACK && self.file().is_ok();
        if implicit || self.exists_unless_renamed(&stack, name).await? {
            return Ok(stack);
        }
        let message = format!("there is no stack `{name}` in {}", self.store.location);
        let init = format!("isoform stack init {}", quoted(name));
        let help = format!("make it with `{init}`, or see `isoform stack ls`");
        let error = Diagnostic::mistake(message).with_help(help);
        Err(error.suggesting(name, self.stacks().await?.iter().map(String::as_str)).into())
    }

    /// The current stack.
    pub(crate) async fn stack(&self) -> Result<Stack> {
        self.existing_stack(&self.stack_name).await
    }

    /// Before a plan or an import: says what is risky about the backend, such as local state on a
    /// CI runner, and fails if the state is under another name.
    pub(crate) async fn check_backend(&self) -> Result {
        self.frontend.diagnostics(&self.backend().await?.warnings());
        // Any other stack is made by a command, and has been found to exist.
        if self.stack_name == DEFAULT_STACK {
            self.check_new_stack(DEFAULT_STACK).await?;
        }
        Ok(())
    }

    /// Fails if the stack called `name` is missing only because the project was renamed. A fresh
    /// checkout cannot know that, so there a project that is new to its backend gets a warning.
    pub(crate) async fn check_new_stack(&self, name: &str) -> Result {
        if self.exists_unless_renamed(&self.stack_named(name).await?, name).await? {
            return Ok(());
        }
        let (own, backend) = (self.name().await?, self.backend().await?);
        // Credentials may be limited to this project.
        let projects = self.wait("listing projects", backend.projects()).await.unwrap_or_default();
        if !projects.is_empty() && !projects.contains(&own) {
            let others = projects[..projects.len().min(MOST_NAMED)].join(", ");
            let location = &self.store.location;
            let message = format!(
                "project `{own}` is new to {location}, so it starts from an empty state\n\
                 other projects there: {others}"
            );
            let help = format!("if it is one of them, renamed: {}", carry_over("OLD", name));
            self.frontend.diagnostics(&[Diagnostic::warning(message).with_help(help)]);
        }
        Ok(())
    }

    /// Whether the stack exists. Fails if it does only under a former name of the project.
    pub(crate) async fn exists_unless_renamed(&self, stack: &Stack, name: &str) -> Result<bool> {
        if self.wait("looking for the stack", stack.exists()).await? {
            return Ok(true);
        }
        let former = self.wait("looking for the stack", stack.former_project()).await?;
        let (Some(former), Ok(file)) = (former, self.file()) else { return Ok(false) };
        let message = format!(
            "the project was called `{former}`, and stack `{name}` has its state under that name\n\
             as `{}` it would start from an empty state, and make everything a second time",
            file.name()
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
    let (former, stack) = (quoted(former), quoted(stack));
    format!(
        "carry the state over:\n  \
         isoform stack init {stack}\n  \
         isoform state export --project {former} | isoform state import -"
    )
}
