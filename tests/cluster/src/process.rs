//! Child processes and directories that end with this process, however it ends.
//!
//! Each has a small shell that blocks reading a pipe from this process. The kernel closes the
//! pipe even after a SIGKILL, when no destructor runs, and statics are never dropped at all.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};

/// Generous, because a loaded two-core machine can take a minute to start an API server.
const STARTUP: Duration = Duration::from_secs(300);

/// A command for `program` that leads a process group of its own. The whole group is killed when
/// the child's standard input, a pipe that the caller must leave in place, is closed.
///
/// The program itself reads `stdin` instead.
pub fn tethered(program: impl AsRef<OsStr>, stdin: &Path) -> Command {
    const SCRIPT: &str = r#"
        exec 3<&0 <"$0"
        (read _ <&3; kill -s KILL 0) >/dev/null 2>&1 &
        exec "$@" 3<&-"#;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", SCRIPT]).arg(stdin).arg(program);
    command.stdin(Stdio::piped()).process_group(0);
    command
}

/// A server that is killed, with its children, when this value is dropped or the process ends.
pub struct Server(Child);

impl Server {
    /// A command that runs in `dir`, away from the user's proxy, kubeconfig and other settings.
    pub fn command(program: &Path, dir: &Path) -> Command {
        let mut command = tethered(program, Path::new("/dev/null"));
        // Collecting garbage less often trades memory for a good part of a Go server's CPU time.
        command.env_clear().env("HOME", dir).env("GOGC", "300").current_dir(dir);
        command
    }

    /// Starts a [`command`](Self::command) with its output in the file `log`, and polls `ready`.
    /// Fails with the end of the log if the server exits or never gets there.
    pub fn start(mut command: Command, log: &Path, ready: impl Fn() -> bool) -> Result<Self> {
        let file = File::create(log).with_context(|| format!("creating {}", log.display()))?;
        let child = command.stdout(file.try_clone()?).stderr(file).spawn();
        let (mut server, start) = (Self(child.context("starting a shell")?), Instant::now());
        while !ready() {
            if let Some(status) = server.0.try_wait()? {
                bail!("the server ended with {status}\n{}", tail(log));
            }
            if start.elapsed() > STARTUP {
                bail!("the server was not ready after {STARTUP:?}\n{}", tail(log));
            }
            sleep(Duration::from_millis(200));
        }
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        let _ = self.0.wait();
    }
}

fn tail(log: &Path) -> String {
    let text = fs::read_to_string(log).unwrap_or_default();
    let lines: Vec<_> = text.lines().collect();
    format!("{}:\n{}", log.display(), lines[lines.len().saturating_sub(20)..].join("\n"))
}

/// A command that runs when this value is dropped or the process ends.
pub struct AtExit(Child);

impl AtExit {
    /// Arranges for `command`, a program and its arguments, to run.
    pub fn new(command: &[&OsStr]) -> Result<Self> {
        let mut shell = Command::new("/bin/sh");
        // A second try, since servers that are being killed at the same moment can get in the way.
        shell.args(["-c", r#"read _; "$@" || { sleep 1; "$@"; }"#, "sh"]).args(command);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        Ok(Self(shell.spawn().context("starting a shell")?))
    }
}

impl Drop for AtExit {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

/// A directory that is removed when this value is dropped or the process ends.
pub struct Scratch {
    path: PathBuf,
    _removal: AtExit,
}

impl Scratch {
    /// Makes a directory among the system's temporary files.
    pub fn new(prefix: &str) -> Result<Self> {
        Self::adopt(tempfile::Builder::new().prefix(prefix).tempdir()?.keep())
    }

    /// Makes the directory `path`, which must not exist yet.
    pub fn at(path: &Path) -> Result<Self> {
        fs::create_dir(path).with_context(|| format!("creating {}", path.display()))?;
        Self::adopt(path.canonicalize()?)
    }

    fn adopt(path: PathBuf) -> Result<Self> {
        let _removal = AtExit::new(&["rm".as_ref(), "-rf".as_ref(), path.as_ref()])?;
        Ok(Self { path, _removal })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// What `start` gave when it was first called for `cell`. A failure is not tried again.
pub(crate) fn once<T>(cell: &OnceLock<Result<T>>, start: fn() -> Result<T>) -> Result<&T> {
    cell.get_or_init(start).as_ref().map_err(|error| anyhow!("{error:#}"))
}

/// Calls `start` with a free loopback port, and again with another if it fails: a port can be
/// taken between being chosen here and being bound by the server.
pub fn on_free_port<T>(mut start: impl FnMut(u16) -> Result<T>) -> Result<T> {
    let mut tries = 0;
    loop {
        tries += 1;
        match start(free_port()?) {
            Err(error) if tries < 4 && format!("{error:#}").contains("address already in use") => {}
            result => return result,
        }
    }
}

/// A loopback port on which nothing listened a moment ago.
pub fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Read};

    use super::*;

    #[test]
    fn closing_the_pipe_ends_the_program_and_its_children() {
        let mut command = tethered("sh", Path::new("/dev/null"));
        command.args(["-c", "sleep 600 & echo started; sleep 600; echo survived"]);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let mut text = String::new();
        output.read_line(&mut text).unwrap();

        assert!(!child.wait().unwrap().success());
        // The end of the output comes only once the background `sleep` is gone too.
        output.read_to_string(&mut text).unwrap();
        assert_eq!(text, "started\n");
    }

    #[test]
    fn a_server_that_exits_is_reported_with_its_log() {
        let dir = Scratch::new("isoform-test-").unwrap();
        let mut command = Server::command(Path::new("sh"), dir.path());
        command.args(["-c", "echo bad flag >&2; exit 3"]);
        let started = Server::start(command, &dir.path().join("log"), || false);
        let error = started.err().unwrap().to_string();
        assert!(error.contains("bad flag"), "{error}");

        let path = dir.path().to_owned();
        drop(dir);
        assert!(!path.exists());
    }
}
