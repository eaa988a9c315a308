//! The terminal, as the library sees it.

use std::io::{self, IsTerminal};

use async_trait::async_trait;
use isoform_project::{Busy, Diagnostic, Event, Frontend, Operation, Plan, Step};
use serde_json::json;

use super::activity::Id;
use super::{Stream, Ui};
use crate::view::plan::PlanView;
use crate::view::{self, Line, Tone, name};

#[async_trait]
impl Frontend for Ui {
    fn diagnostics(&self, diagnostics: &[Diagnostic]) {
        let diagnostics = &self.hints().complete_help(diagnostics);
        if let Some(remarks) = &mut self.lock().remarks {
            remarks.diagnostics.extend_from_slice(diagnostics);
        }
        if self.json {
            let fields = diagnostics.iter().map(|one| view::json::diagnostic(one, &self.cleaner));
            return fields.for_each(|fields| self.event("diagnostic", &fields));
        }
        let (screen, width) = (&mut self.lock().screen, Stream::Err.size().map(|size| size.1));
        let colour = screen.has_colour(Stream::Err);
        let text = view::diagnostic::all(diagnostics, colour, width, &self.cleaner);
        screen.write(Stream::Err, &text);
    }

    fn note(&self, message: &str) {
        let message = &self.hints().complete(message);
        if let Some(remarks) = &mut self.lock().remarks {
            remarks.notes.push(message.to_owned());
        }
        if self.json {
            self.event("message", &json!({"message": self.cleaner.scrub(message)}));
        } else {
            self.lines(Stream::Err, &[Line::new(Tone::Plain, self.cleaner.text(message))]);
        }
    }

    fn waiting(&self, message: &str) {
        if self.json {
            self.event("waiting", &json!({"message": self.cleaner.scrub(message)}));
        } else {
            self.lock().screen.progress_line(Tone::Faint, self.cleaner.line(message));
        }
    }

    fn prompt_hidden(&self, question: &str) -> Option<String> {
        self.read_hidden(question)
    }

    fn phase(&self, label: &str) -> Busy {
        self.busy(Id::Phase, label)
    }

    fn loading(&self, label: &str) -> Busy {
        self.busy(Id::Loading, label)
    }

    fn observe(&self, event: &Event) {
        match event {
            Event::Started(task) => self.started(task),
            Event::Reported(task, report) => self.reported(task, report),
            Event::Finished { task, succeeded } => self.finished(task, *succeeded),
        }
    }

    fn planned(&self, plan: &Plan) {
        let stays = |step: &&Step| !matches!(step.operation, Operation::Delete | Operation::Forget);
        self.lock().staying = plan.steps.iter().filter(stays).map(|s| s.address.clone()).collect();
        self.plan(&PlanView::new(plan, self.full), &plan.warnings);
        if plan.has_changes() {
            self.gap();
        }
    }

    fn refused(&self, steps: &[Step]) {
        if self.json {
            self.step_events(steps);
        } else {
            self.lines(Stream::Err, &PlanView { steps, ..PlanView::default() }.body(&self.cleaner));
        }
    }

    fn can_ask(&self) -> Result<(), Diagnostic> {
        if io::stdin().is_terminal() && Stream::Err.is_terminal() {
            return Ok(());
        }
        let error = Diagnostic::mistake("there is no terminal to ask for confirmation on");
        Err(error.with_help("pass --yes to go ahead without being asked"))
    }

    /// Anything but yes is no.
    async fn confirm(&self, question: &str) -> Result<bool, Diagnostic> {
        let answer = self.prompt(&format!("{question} [y/N]")).await?;
        self.gap();
        Ok(matches!(answer.to_lowercase().as_str(), "y" | "yes"))
    }

    async fn prompt(&self, question: &str) -> Result<String, Diagnostic> {
        Ok(self.read_line(&name(question)).await?.trim().to_owned())
    }
}
