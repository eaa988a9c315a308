//! The exec capability: commands that the stack file spells out, and programs named in the grant.

use std::io::ErrorKind;

use isoform_model::Value;
use isoform_model::description::Mark;
use isoform_system::{CapabilityError, Result, helper};

use crate::context::CallContext;
use crate::process::Process;
use crate::properties::Mode;
use crate::refusal::Refusal;

/// A program to run.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// The program, then its arguments.
    pub arguments: Vec<String>,
    /// Variables to add to the user's.
    pub environment: Vec<(String, String)>,
    /// A directory that a path property names; else that of the resource's file.
    pub directory: Option<String>,
    /// Its standard input.
    pub input: Vec<u8>,
}

impl CallContext {
    /// Starts a command in a process group of its own, which ends with this process at the latest.
    pub fn spawn(&self, command: Command) -> Result<Process> {
        let Some((program, arguments)) = command.arguments.split_first() else {
            return Err(CapabilityError::failed("the command is empty"));
        };
        self.may_run(program, &command.arguments).map_err(|refusal| self.refuse(refusal))?;
        let settings = self.settings();
        if settings.interrupt.is_cancelled() {
            let message = format!("interrupted before `{program}` was started");
            return Err(CapabilityError::failed(message));
        }
        let directory = self.working_directory(command.directory.as_deref())?;
        // Arguments and variables can carry secrets in forms that the scrubber does not know.
        self.caller.trace(|| format!("run {program} with {} arguments", arguments.len()));
        let mut builder = helper::command(settings, program);
        builder.args(arguments).env("PWD", &directory).envs(command.environment);
        let interrupt = settings.interrupt.clone();
        let started = Process::start(builder.current_dir(directory), command.input, interrupt);
        started.map_err(|error| match error.kind() {
            ErrorKind::NotFound => CapabilityError::not_found(format!("`{program}` was not found")),
            _ => CapabilityError::failed(format!("cannot start `{program}`: {error}")),
        })
    }

    fn may_run(&self, program: &str, arguments: &[String]) -> Result<(), Refusal> {
        let action = format!("run `{program}`");
        let grant = self.grants().exec.clone().unwrap_or_default();
        let spelt_out = self.marked(Mark::Command).any(|(_, own)| command_line(&own) == arguments);
        if grant.commands && spelt_out || grant.programs.iter().any(|own| own == program) {
            let writes = self.mode == Mode::Write;
            return if writes { Ok(()) } else { Err(Refusal::outside_write(action)) };
        }
        let named = format!(r#""exec": {{"programs": ["{program}"]}}"#);
        let why = format!("the stack file does not spell it out, so it needs the grant `{named}`");
        Err(match (spelt_out, grant.commands) {
            (true, _) => Refusal::needs(action, r#""exec": {"commands": true}"#),
            (false, true) => Refusal::new(action, why),
            (false, false) => Refusal::needs(action, &named),
        })
    }

    /// Whether a command property of this call holds the same command.
    pub(crate) fn spells_out(&self, command: &Value) -> bool {
        let line = command_line(command);
        line.is_empty() || self.marked(Mark::Command).any(|(_, own)| command_line(&own) == line)
    }
}

/// A list as it is, and a string as a script for the shell.
fn command_line(command: &Value) -> Vec<String> {
    let text = |item: &Value| item.as_str().map_or_else(|| item.to_json_text(), str::to_owned);
    match command.as_str() {
        Some(script) => ["sh", "-c", script].map(str::to_owned).into(),
        None => command.as_list().unwrap_or_default().iter().map(text).collect(),
    }
}
