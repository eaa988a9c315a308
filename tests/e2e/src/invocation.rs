//! Running a command under a deadline, with only the environment that it is given.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle, sleep};
use std::time::{Duration, Instant};
use std::{env, fs};

use isoform_test_cluster::process::tethered;
use isoform_test_support::skip;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use crate::output::Output;
use crate::wait::{DEADLINE, eventually};
use crate::words::Words;

/// A command that has not started yet. Its environment holds only `PATH` at first.
#[must_use]
pub struct Invocation {
    program: PathBuf,
    args: Vec<OsString>,
    /// Words that go before the program, to run it somewhere else.
    pub(crate) wrapper: Vec<OsString>,
    env: BTreeMap<OsString, OsString>,
    dir: PathBuf,
    stdin: Vec<u8>,
    deadline: Duration,
    quiet: bool,
}

impl Invocation {
    /// Any program.
    pub fn new(program: impl Into<PathBuf>, args: &(impl Words + ?Sized)) -> Self {
        Self {
            program: program.into(),
            args: args.words().into_iter().map(OsString::from).collect(),
            wrapper: Vec::new(),
            env: [("PATH".into(), env::var_os("PATH").unwrap_or_default())].into(),
            dir: env::temp_dir(),
            stdin: Vec::new(),
            deadline: DEADLINE,
            quiet: false,
        }
    }

    /// Adds an argument.
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.args.push(arg.as_ref().into());
        self
    }

    /// Sets a variable.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.as_ref().into(), value.as_ref().into());
        self
    }

    /// Removes a variable.
    pub fn without_env(mut self, name: &str) -> Self {
        self.env.remove(OsStr::new(name));
        self
    }

    /// Sets variables.
    pub fn envs(
        self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        variables.into_iter().fold(self, |this, (name, value)| this.env(name, value))
    }

    /// Sets the working directory.
    pub fn dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.dir = dir.into();
        self
    }

    /// Sets standard input, which is otherwise empty.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = bytes.into();
        self
    }

    /// Sets how long [`Running::wait`] lets it run. The default is five minutes.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }

    /// Keeps it out of the test's transcript unless it fails.
    pub fn quiet(mut self) -> Self {
        self.quiet = true;
        self
    }

    /// Runs it to its end.
    #[must_use = "assert how it ended"]
    #[track_caller]
    pub fn run(self) -> Output {
        self.spawn().wait()
    }

    /// Runs it to find out what the machine can do. If it fails, the test is skipped for `reason`.
    #[track_caller]
    pub fn or_skip(self, reason: &str) -> Option<()> {
        if self.quiet().run().status.success() { Some(()) } else { skip(reason) }
    }

    /// Starts it.
    pub fn spawn(self) -> Running {
        let stdin = NamedTempFile::new().unwrap();
        fs::write(&stdin, &self.stdin).unwrap();
        let name = self.program.file_name().into_iter().chain(self.args.iter().map(AsRef::as_ref));
        let line = name.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");

        let mut words = self.wrapper.into_iter().chain([self.program.into()]).chain(self.args);
        let mut command = tethered(words.next().unwrap(), Path::new(stdin.path()));
        command.args(words).env_clear().envs(self.env).current_dir(self.dir);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = Lines::default();
        let readers = [
            read(child.stdout.take().unwrap(), Stream::Out, lines.clone()),
            read(child.stderr.take().unwrap(), Stream::Err, lines.clone()),
        ];
        let (start, deadline, quiet) = (Instant::now(), self.deadline, self.quiet);
        Running { line, child, lines, readers, start, deadline, quiet, _stdin: stdin }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Stream {
    Out,
    Err,
}

type Lines = Arc<Mutex<Vec<(Stream, Instant, String)>>>;

fn read(pipe: impl Read + Send + 'static, stream: Stream, lines: Lines) -> JoinHandle<()> {
    thread::spawn(move || {
        let (mut pipe, mut line) = (BufReader::new(pipe), Vec::new());
        while pipe.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
            let text = String::from_utf8_lossy(&line).into_owned();
            lines.lock().unwrap().push((stream, Instant::now(), text));
            line.clear();
        }
    })
}

/// A command that has started. It is killed when this is dropped.
#[must_use]
pub struct Running {
    line: String,
    child: Child,
    lines: Lines,
    readers: [JoinHandle<()>; 2],
    start: Instant,
    deadline: Duration,
    quiet: bool,
    _stdin: NamedTempFile,
}

impl Running {
    /// Whether it has not ended yet.
    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Both streams so far.
    pub fn text(&self) -> String {
        self.collect(|_| true)
    }

    /// The lines so far, each with the time of its arrival.
    pub fn timed_lines(&self) -> Vec<(Instant, String)> {
        self.lines.lock().unwrap().iter().map(|(_, time, line)| (*time, line.clone())).collect()
    }

    /// Polls until `condition` holds. Fails if the command ends first.
    #[track_caller]
    pub fn until(self, what: &str, mut condition: impl FnMut() -> bool) -> Self {
        self.poll(what, |_| condition())
    }

    #[track_caller]
    fn poll(mut self, what: &str, mut condition: impl FnMut(&Self) -> bool) -> Self {
        eventually(what, || {
            let ended = !self.is_running() && self.readers.iter().all(JoinHandle::is_finished);
            let holds = condition(&self);
            assert!(holds || !ended, "`{}` ended while the test was waiting for {what}", self.line);
            holds
        });
        self
    }

    /// Waits until it has printed `phrase`.
    #[track_caller]
    pub fn until_it_says(self, phrase: &str) -> Self {
        self.poll(&format!("{phrase:?}"), |run| run.text().contains(phrase))
    }

    /// Sends a signal to the program alone, unless it has ended.
    pub fn signal(mut self, signal: Signal) -> Self {
        if self.is_running() {
            kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
        self
    }

    /// Ends it with SIGKILL.
    pub fn kill(self) -> Output {
        self.signal(Signal::KILL).wait()
    }

    /// Waits for its end.
    #[must_use = "assert how it ended"]
    #[track_caller]
    pub fn wait(mut self) -> Output {
        while self.is_running() {
            let Self { line, start, deadline, .. } = &self;
            assert!(start.elapsed() < *deadline, "`{line}` still runs after {deadline:?}");
            sleep(Duration::from_millis(5));
        }
        let status = self.child.wait().unwrap();
        // A process that it left behind in another group could keep the pipes open for ever.
        let end = Instant::now();
        while !self.readers.iter().all(JoinHandle::is_finished) && end.elapsed().as_secs() < 20 {
            sleep(Duration::from_millis(1));
        }
        Output {
            command: self.line.clone(),
            status,
            stdout: self.collect(|stream| stream == Stream::Out),
            stderr: self.collect(|stream| stream == Stream::Err),
            text: self.text(),
        }
    }

    fn collect(&self, wanted: impl Fn(Stream) -> bool) -> String {
        let lines = self.lines.lock().unwrap();
        lines
            .iter()
            .filter(|(stream, ..)| wanted(*stream))
            .map(|(.., line)| line.as_str())
            .collect()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        const MOST_LINES: usize = 200;
        // `wait` closes the tether, which ends the process group.
        let Ok(status) = self.child.wait() else { return };
        if self.quiet && status.success() {
            return;
        }
        eprintln!("$ {}", self.line);
        let text = self.text();
        let lines: Vec<_> = text.lines().collect();
        for (index, line) in lines.iter().enumerate() {
            if index < MOST_LINES / 2 || index + MOST_LINES / 2 >= lines.len() {
                eprintln!("  {line:.400}");
            } else if index == MOST_LINES / 2 {
                eprintln!("  [{} more lines]", lines.len() - MOST_LINES);
            }
        }
        eprintln!("  [{status} after {:.1?}]", self.start.elapsed());
    }
}
