//! A running command, in a process group of its own.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use isoform_system::{CapabilityError, Result, Tether, lock};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

/// How long an interrupted command has to clean up before it is killed.
const GRACE: Duration = Duration::from_secs(3);

/// How long output is awaited from what a command left running.
const LINGER: Duration = Duration::from_millis(250);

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
    pub(crate) fn start(
        command: &mut Command,
        input: Vec<u8>,
        interrupt: CancellationToken,
    ) -> io::Result<Self> {
        let mut tether = Tether::start();
        let child = command.process_group(0).spawn()?;
        child.id().into_iter().for_each(|leader| tether.hold(leader));
        let id = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let group = Arc::new(Group(Mutex::new(id.map(|id| (id, tether)))));
        let (sender, events) = mpsc::channel(16);
        tokio::spawn(supervise(child, input, group.clone(), sender, interrupt));
        Ok(Self { events, group, exit: None })
    }

    /// Waits for its next event. Once it has ended, that is the answer for good.
    pub async fn next(&mut self, time: Duration) -> Result<ProcessEvent> {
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
