//! The exec door: commands that the stack file spells out, and programs named in the grant.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use isoform_model::Value;
use isoform_model::description::Mark;
use isoform_system::Tether;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::error::Refusal;
use crate::{CallContext, CapabilityError, Mode, helper, lock};

/// How long an interrupted command has to clean up before it is killed.
const GRACE: Duration = Duration::from_secs(3);

/// How long output is awaited from what a command left running.
const LINGER: Duration = Duration::from_millis(250);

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

/// What a process did next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProcessEvent {
    /// It wrote to its standard output.
    Stdout(Vec<u8>),
    /// It wrote to its standard error.
    Stderr(Vec<u8>),
    /// Its exit code, or minus the number of the signal that ended it.
    Exited(i32),
    /// Nothing, in the time given.
    Quiet,
}

/// A running command. Dropping it kills its process group.
pub struct Process {
    events: mpsc::Receiver<ProcessEvent>,
    group: Arc<Group>,
    exit: Option<i32>,
}

impl Process {
    /// Waits for its next event. Once it has ended, that is the answer for good.
    pub async fn next(&mut self, time: Duration) -> Result<ProcessEvent, CapabilityError> {
        if let Some(code) = self.exit {
            return Ok(ProcessEvent::Exited(code));
        }
        let Ok(event) = timeout(time, self.events.recv()).await else {
            return Ok(ProcessEvent::Quiet);
        };
        if let Some(ProcessEvent::Exited(code)) = event {
            self.exit = Some(code);
        }
        event.ok_or_else(|| CapabilityError::indeterminate("cannot tell how the command ended"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.group.kill();
    }
}

/// A process group, until it has been killed: after that its id may come to mean another.
struct Group(Mutex<Option<(Pid, Tether)>>);

impl Group {
    fn terminate(&self) {
        if let Some((id, _)) = &*lock(&self.0) {
            let _ = kill_process_group(*id, Signal::TERM);
        }
    }

    fn kill(&self) {
        if let Some((id, _tether)) = lock(&self.0).take() {
            let _ = kill_process_group(id, Signal::KILL);
        }
    }
}

impl CallContext {
    /// Starts a command in a process group of its own, which ends with this process at the latest.
    pub fn spawn(&self, command: Command) -> Result<Process, CapabilityError> {
        let Some((program, arguments)) = command.arguments.split_first() else {
            return Err(CapabilityError::failed("the command is empty"));
        };
        self.may_run(program, &command.arguments).map_err(|refusal| self.refuse(refusal))?;
        let settings = self.settings();
        if settings.interrupt.is_cancelled() {
            return Err(CapabilityError::failed(format!(
                "interrupted before `{program}` was started"
            )));
        }
        let directory = self.working_directory(command.directory.as_deref())?;
        // Arguments and variables can carry secrets in forms that the scrubber does not know.
        self.caller.trace(|| format!("run {program} with {} arguments", arguments.len()));
        let mut builder = helper::command(settings, program);
        builder.args(arguments).env("PWD", &directory).envs(command.environment);
        let mut tether = Tether::start();
        let started = builder.current_dir(directory).process_group(0).spawn();
        let child = started.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                CapabilityError::not_found(format!("`{program}` was not found"))
            }
            _ => CapabilityError::failed(format!("cannot start `{program}`: {error}")),
        })?;
        child.id().into_iter().for_each(|leader| tether.hold(leader));
        let id = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let group = Arc::new(Group(Mutex::new(id.map(|id| (id, tether)))));
        let (sender, events) = mpsc::channel(16);
        let interrupt = settings.interrupt.clone();
        tokio::spawn(supervise(child, command.input, group.clone(), sender, interrupt));
        Ok(Process { events, group, exit: None })
    }

    fn may_run(&self, program: &str, arguments: &[String]) -> Result<(), Refusal> {
        let action = format!("run `{program}`");
        let grant = self.grants().exec.clone().unwrap_or_default();
        let spelt_out = self.marked(Mark::Command).any(|own| command_line(&own) == arguments);
        if !(grant.commands && spelt_out || grant.programs.iter().any(|own| own == program)) {
            let named = format!(r#""exec": {{"programs": ["{program}"]}}"#);
            return Err(match (spelt_out, grant.commands) {
                (true, _) => Refusal::needs(action, r#""exec": {"commands": true}"#),
                (false, true) => Refusal::new(
                    action,
                    format!(
                        "the stack file does not spell it out, so it needs the grant `{named}`"
                    ),
                ),
                (false, false) => Refusal::needs(action, &named),
            });
        }
        if self.mode == Mode::Write { Ok(()) } else { Err(Refusal::outside_write(action)) }
    }

    /// Whether a command property of this call holds the same command.
    pub(crate) fn spells_out(&self, command: &Value) -> bool {
        let line = command_line(command);
        line.is_empty() || self.marked(Mark::Command).any(|own| command_line(&own) == line)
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

async fn supervise(
    mut child: Child,
    input: Vec<u8>,
    group: Arc<Group>,
    events: mpsc::Sender<ProcessEvent>,
    interrupt: CancellationToken,
) {
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (drained, ended) = (CancellationToken::new(), CancellationToken::new());
    let feeding = ended.run_until_cancelled(async {
        if let Some(mut stdin) = stdin {
            // A command need not read its input.
            let _ = stdin.write_all(&input).await;
        }
    });
    let reading = async {
        let stdout = forward(stdout, ProcessEvent::Stdout, &events, &ended);
        tokio::join!(stdout, forward(stderr, ProcessEvent::Stderr, &events, &ended));
        drained.cancel();
    };
    let waiting = async {
        let stopping = async {
            interrupt.cancelled().await;
            group.terminate();
            sleep(GRACE).await;
            group.kill();
        };
        let status = tokio::select! {
            status = child.wait() => status,
            () = stopping => child.wait().await,
        };
        let _ = timeout(LINGER, drained.cancelled()).await;
        group.kill();
        ended.cancel();
        status
    };
    if let (_, (), Ok(status)) = tokio::join!(feeding, reading, waiting) {
        let code = status.code().or(status.signal().map(|signal| -signal)).unwrap_or(-1);
        let _ = events.send(ProcessEvent::Exited(code)).await;
    }
}

/// Passes a stream on until it closes, or falls silent after the command has `ended`: a daemon
/// that left the group may hold it open for good.
async fn forward(
    stream: Option<impl AsyncRead + Unpin>,
    event: fn(Vec<u8>) -> ProcessEvent,
    events: &mpsc::Sender<ProcessEvent>,
    ended: &CancellationToken,
) {
    let Some(mut stream) = stream else { return };
    let mut buffer = vec![0; 32 << 10];
    loop {
        let silence = async {
            ended.cancelled().await;
            sleep(LINGER).await;
        };
        let length = tokio::select! {
            biased;
            read = stream.read(&mut buffer) => read.unwrap_or(0),
            () = silence => 0,
        };
        if length == 0 || events.send(event(buffer[..length].to_vec())).await.is_err() {
            return;
        }
    }
}
