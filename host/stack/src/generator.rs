//! Runs the stack file's `program`, and adds what it prints to the file's own sections.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use isoform_model::{Diagnostic, Map, Value};
use isoform_system::Tether;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::graph::duration;
use crate::report::{Report, mistake};
use crate::stack_file::{BODY, HEADER};
use crate::yaml::{self, Entry, Kind, Node};
use crate::{Settings, StackFile, files};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// What runtimes and their version managers need. Any other variable may be a secret.
const PASSED_ON: &str = "PATH HOME USER LANG LC_ALL LC_CTYPE TZ TMPDIR TEMP TMP SYSTEMROOT \
    USERPROFILE APPDATA LOCALAPPDATA PATHEXT XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME \
    LD_LIBRARY_PATH VIRTUAL_ENV CONDA_PREFIX PYTHONPATH PYTHONHOME PYENV_ROOT PYENV_VERSION \
    NODE_PATH NODE_OPTIONS DENO_DIR GOPATH GOROOT GOCACHE GOMODCACHE CARGO_HOME RUSTUP_HOME \
    JAVA_HOME DOTNET_ROOT GEM_HOME GEM_PATH ASDF_DIR ASDF_DATA_DIR";

struct Generator {
    command: Vec<String>,
    timeout: Duration,
    /// Further variables that it may see.
    env: Vec<String>,
}

/// `document` with the output of its `program`. None if that fails.
pub fn generate(
    file: &StackFile,
    document: &Node,
    settings: &Settings,
    config: &Map,
    report: &mut Report,
) -> Option<Node> {
    let Some(entry) = document.entry("program") else { return Some(document.clone()) };
    let generator = Generator::read(&entry.value, report)?;
    let plain = config.iter().filter(|(key, value)| {
        !value.has_secret() && file.declarations().get(*key).is_some_and(|own| !own.secret)
    });
    let plain = Value::Map(plain.map(|(key, value)| (key, value.clone())).collect());
    if plain.has_unknown() {
        return None;
    }
    let passed = PASSED_ON.split_whitespace().chain(generator.env.iter().map(String::as_str));
    let passed = passed.filter_map(|name| Some((name, settings.env.get(name)?.as_str())));
    let plain = plain.to_json_text();
    let given = [
        ("ISOFORM_PROJECT", file.name()),
        ("ISOFORM_STACK", settings.stack),
        ("ISOFORM_CONFIG", &plain),
    ];
    let output = generator.run(file.directory(), passed.chain(given), settings.stop);
    let source =
        output.and_then(|json| yaml::decode("program-output.json", &one_entry_a_line(json)));
    let source = source.map_err(|problem| report.push(problem.at(entry.key_span.clone()))).ok()?;
    let printed = yaml::parse(&source, report)?;
    if !printed.get("resources").is_some_and(|resources| matches!(resources.kind, Kind::Map(_))) {
        let help = "print one JSON object, {\"resources\": {...}}, and log to standard error";
        report.push(mistake(&entry.key_span, "the program printed no `resources`", help));
        return None;
    }
    check_header(file, &printed, report);
    Some(combined(document, &printed, report))
}

impl Generator {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let before = report.len();
        node.check_keys("`program`", &["command", "timeout", "env"], report);
        let list = node.get("command").unwrap_or(node);
        if !matches!(&list.kind, Kind::List(words) if !words.is_empty()) {
            list.mismatch("`program`", "a list of words", "write [node, stack.mjs]", report);
            return None;
        }
        let mut words = |nodes: &[Node]| -> Vec<String> {
            nodes.iter().filter_map(|word| word.expect_literal("program", report)).collect()
        };
        let (command, env) = (words(list.items()), words(node.get("env").map_or(&[], Node::items)));
        let timeout = node.get("timeout").and_then(|timeout| {
            let read = duration(timeout.text().unwrap_or_default());
            read.map_err(|problem| report.push(problem.at(timeout.first_line()))).ok()
        });
        let sound = report.len() == before && command.len() == list.items().len();
        sound.then(|| Self { command, timeout: timeout.unwrap_or(DEFAULT_TIMEOUT), env })
    }

    fn run<'a>(
        &self,
        directory: &Path,
        env: impl Iterator<Item = (&'a str, &'a str)>,
        stop: &dyn Fn() -> bool,
    ) -> Result<Vec<u8>, Diagnostic> {
        let name = &self.command[0];
        let mut command =
            Command::new(if name.contains('/') { directory.join(name) } else { name.into() });
        command.args(&self.command[1..]).current_dir(directory).env_clear().envs(env);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.process_group(0);
        let mut tether = Tether::start();
        let mut child = command.spawn().map_err(|error| {
            Diagnostic::mistake(format!("cannot run `{name}`: {}", files::reason(error)))
                .with_help("the first word of `program` must be on PATH, or be a path to run")
        })?;
        tether.hold(child.id());
        let output = drain(child.stdout.take(), files::read_bounded);
        let errors = drain(child.stderr.take(), last_lines);
        let deadline = Instant::now() + self.timeout;
        let give_up = || stop() || Instant::now() >= deadline;
        let output = poll(|| output.try_recv().ok(), give_up);
        let exit = || poll(|| child.try_wait().ok().flatten(), give_up);
        let status = matches!(output, Some(Ok(_))).then(exit).flatten();
        if status.is_none() {
            kill(&mut child);
        }
        if stop() {
            return Err(Diagnostic::error("the program was interrupted"));
        }
        let (failure, help) = match (output, status) {
            (Some(Err(why)), _) => {
                (format!("printed too much: {why}"), "use `forEach` for what repeats")
            }
            (None, _) | (_, None) => (
                format!("did not finish in {:?}", self.timeout),
                "if it needs longer, write `program: {command: [...], timeout: 5m}`",
            ),
            (_, Some(status)) if !status.success() => {
                (format!("failed ({status})"), "it sees only the variables listed in `program.env`")
            }
            (Some(Ok(output)), _) if !output.trim_ascii().is_empty() => return Ok(output),
            _ => ("printed nothing".to_owned(), "it must print the stack, as JSON"),
        };
        let errors = errors.recv_timeout(Duration::from_secs(2)).unwrap_or_default();
        let message = format!("the program `{}` {failure}\n{errors}", self.command.join(" "));
        Err(Diagnostic::mistake(message.trim_end()).with_help(help))
    }
}

fn drain<Pipe: Read + Send + 'static, T: Send + 'static>(
    pipe: Option<Pipe>,
    read: fn(Pipe) -> T,
) -> Receiver<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || pipe.map(|pipe| sender.send(read(pipe)).is_ok()));
    receiver
}

fn last_lines(mut pipe: impl Read) -> String {
    let (mut tail, mut chunk) = (Vec::new(), [0; 4096]);
    while let Ok(count @ 1..) = pipe.read(&mut chunk) {
        tail.extend_from_slice(&chunk[..count]);
        tail.drain(..tail.len().saturating_sub(chunk.len()));
    }
    let text = String::from_utf8_lossy(&tail);
    let lines: Vec<_> = text.trim_end().lines().collect();
    lines[lines.len().saturating_sub(20)..].join("\n")
}

fn poll<T>(mut ready: impl FnMut() -> Option<T>, give_up: impl Fn() -> bool) -> Option<T> {
    loop {
        match ready() {
            None if !give_up() => std::thread::sleep(Duration::from_millis(5)),
            outcome => return outcome,
        }
    }
}

/// Ends it and whatever it started. It may have ended already, so failures are of no interest.
fn kill(child: &mut Child) {
    kill_process_group(Pid::from_child(child), Signal::KILL).ok();
    child.kill().ok();
    child.wait().ok();
}

/// JSON on one line would make each snippet in a message as long as the whole of it.
fn one_entry_a_line(json: Vec<u8>) -> Vec<u8> {
    if !json.starts_with(b"{") || json.trim_ascii().contains(&b'\n') {
        return json;
    }
    let (mut lines, mut quoted, mut escaped) =
        (Vec::with_capacity(json.len() * 9 / 8), false, false);
    for byte in json {
        lines.push(byte);
        if !quoted && matches!(byte, b'{' | b',') {
            lines.extend(b"\n ");
        }
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
    }
    lines
}

fn check_header(file: &StackFile, printed: &Node, report: &mut Report) {
    printed.check_keys("the program's output", &[&HEADER[..], &BODY].concat(), report);
    for Entry { key, key_span, value, .. } in printed.entries() {
        let agrees =
            &**key == "description" || &**key == "name" && value.text() == Some(file.name());
        if HEADER.contains(&&**key) && !agrees {
            let help = "it is needed before the program runs; keep it in the stack file alone";
            report.push(mistake(key_span, format!("a program cannot set `{key}`"), help));
        }
    }
}

fn combined(written: &Node, printed: &Node, report: &mut Report) -> Node {
    let sections = BODY.into_iter().filter_map(|section| {
        let first = written.entry(section).or(printed.entry(section))?;
        let mut entries = written.section(section, report).to_vec();
        for entry in printed.section(section, report) {
            if written.get(section).is_some_and(|own| own.entry(&entry.key).is_some()) {
                let message = format!("`{}` is under `{section}` in the stack file too", entry.key);
                report.push(mistake(&entry.key_span, message, "keep one, or rename one"));
            } else {
                entries.push(entry.clone());
            }
        }
        let value = Node { span: first.value.span.clone(), kind: Kind::Map(entries.into()) };
        Some(Entry { value, ..first.clone() })
    });
    Node { span: written.span.clone(), kind: Kind::Map(sections.collect()) }
}
