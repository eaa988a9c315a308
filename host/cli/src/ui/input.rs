//! Asking the user.

use std::io::{self, IsTerminal};

use isoform_model::Diagnostic;
use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};
use tokio::task::spawn_blocking;

use super::{Stream, Ui};

impl Ui {
    /// Fails unless there is someone to answer a question.
    pub fn require_terminal(&self) -> Result<(), Diagnostic> {
        if io::stdin().is_terminal() && Stream::Err.is_terminal() {
            return Ok(());
        }
        let error = Diagnostic::mistake("there is no terminal to ask for confirmation on");
        Err(error.with_help("pass --yes to go ahead without being asked"))
    }

    /// Acknowledges an interrupt.
    pub fn interrupted(&self) {
        // The terminal has put `^C` on the line.
        if Stream::Err.is_terminal() {
            self.lock().screen.write(Stream::Err, "\n");
        }
        self.note("Stopping. Interrupt again to exit without waiting.");
    }

    /// Asks a question whose answer is yes or no. Anything but yes is no.
    pub async fn confirm(&self, question: &str) -> Result<bool, Diagnostic> {
        let answer = self.prompt(&format!("{question} [y/N]")).await?;
        Ok(matches!(answer.to_lowercase().as_str(), "y" | "yes"))
    }

    /// Asks for one line, and returns it without the space around it.
    pub async fn prompt(&self, question: &str) -> Result<String, Diagnostic> {
        self.lock().screen.write(Stream::Err, &format!("{question} "));
        Ok(read(line).await?.trim().to_owned())
    }

    /// All of standard input as it is or, on a terminal, one line that is not shown.
    pub async fn read_value(&self, prompt: &str) -> Result<String, Diagnostic> {
        let Some(_hidden) = Hidden::new() else {
            let _phase = self.phase("reading standard input");
            return read(|| io::read_to_string(io::stdin())).await;
        };
        self.lock().screen.write(Stream::Err, &format!("{prompt}: "));
        Ok(read(line).await?.trim_end_matches(['\r', '\n']).to_owned())
    }
}

fn line() -> io::Result<String> {
    let mut line = String::new();
    io::stdin().read_line(&mut line).map(|_| line)
}

async fn read(read: fn() -> io::Result<String>) -> Result<String, Diagnostic> {
    let text = spawn_blocking(read).await.unwrap_or_else(|error| Err(error.into()));
    text.map_err(|error| Diagnostic::mistake(format!("cannot read standard input: {error}")))
}

/// Keeps the terminal from showing what is typed.
struct Hidden(Termios);

impl Hidden {
    fn new() -> Option<Self> {
        let before = tcgetattr(io::stdin()).ok()?;
        let mut hidden = before.clone();
        hidden.local_modes.remove(LocalModes::ECHO);
        hidden.local_modes.insert(LocalModes::ECHONL);
        tcsetattr(io::stdin(), OptionalActions::Now, &hidden).ok()?;
        Some(Self(before))
    }
}

impl Drop for Hidden {
    fn drop(&mut self) {
        // Flushing keeps the rest of a pasted secret from reaching the shell.
        let _ = tcsetattr(io::stdin(), OptionalActions::Flush, &self.0);
    }
}
