//! Asking the user.

use std::io;

use isoform_project::Diagnostic;
use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};
use tokio::task::spawn_blocking;

use super::activity::Id;
use super::{Stream, Ui};

impl Ui {
    /// Asks for one line, and returns it without its end.
    pub(super) async fn read_line(&self, prompt: &str) -> Result<String, Diagnostic> {
        self.lock().screen.write(Stream::Err, &format!("{prompt} "));
        let line = read(|| io::stdin().lines().next().transpose().map(Option::unwrap_or_default));
        Ok(line.await?.trim_end_matches('\r').to_owned())
    }

    /// One line that is not shown; none without a terminal.
    pub(super) fn read_hidden(&self, prompt: &str) -> Option<String> {
        let _hidden = Hidden::new()?;
        // Held until the answer comes, or the next tick would draw over the question.
        let mut locked = self.lock();
        locked.screen.write(Stream::Err, &format!("{} ", self.cleaner.line(prompt)));
        Some(io::stdin().lines().next()?.ok()?.trim_end_matches('\r').to_owned())
    }

    /// All of standard input as it is or, on a terminal, one line that is not shown.
    pub async fn read_value(&self, prompt: &str) -> Result<String, Diagnostic> {
        let Some(_hidden) = Hidden::new() else {
            let _phase = self.busy(Id::Phase, "reading standard input");
            return read(|| io::read_to_string(io::stdin())).await;
        };
        self.read_line(&format!("{prompt}:")).await
    }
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
