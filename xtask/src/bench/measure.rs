//! Running a command on a core of its own, and what that cost.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use isoform_test_cluster::process::Scratch;
use isoform_test_cluster::unique;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// Bash's `time` counts the CPU of all descendants, to the millisecond.
const TIMED: &str = r#"TIMEFORMAT='%R %U %S'; { time "$@" >"$0.log" 2>&1; } 2>"$0.time""#;

/// Seconds of wall clock, seconds of CPU, and megabytes.
pub type Cost = [f64; 3];

pub struct Bench {
    pub isoform: PathBuf,
    pub runs: u8,
    pub peers: bool,
    scratch: Scratch,
    /// The core of the commands. This process and its servers keep to the others.
    pub core: usize,
    rows: Vec<(String, Vec<Cost>)>,
}

/// A directory to run commands in, with a home and an empty cache of its own.
pub struct Runner {
    pub dir: PathBuf,
    pub env: Vec<(&'static str, String)>,
}

impl Runner {
    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&self.dir))?;
        Ok(fs::write(path, text)?)
    }
}

impl Bench {
    pub fn new(isoform: PathBuf, scratch: Scratch, runs: u8, peers: bool) -> Result<Self> {
        let mut cores = sched_getaffinity(None)?;
        ensure!(cores.count() >= 2, "the benchmark needs two cores");
        let core = (0..CpuSet::MAX_CPU).rfind(|core| cores.is_set(*core)).context("no core")?;
        cores.unset(core);
        sched_setaffinity(None, &cores)?;
        Ok(Self { isoform, runs, peers, scratch, core, rows: Vec::new() })
    }

    pub fn runner(&self, kubeconfig: Option<&Path>) -> Result<Runner> {
        let home = self.scratch.path().join(unique("run"));
        let dir = home.join("project");
        fs::create_dir_all(&dir)?;
        let mut env = vec![("HOME", home.display().to_string()), ("PATH", env::var("PATH")?)];
        // Or OpenTofu would look for a newer version of itself.
        env.push(("CHECKPOINT_DISABLE", "1".into()));
        env.extend(kubeconfig.map(|path| ("KUBECONFIG", path.display().to_string())));
        Ok(Runner { dir, env })
    }

    /// Measures a command of Isoform.
    pub fn isoform(&mut self, label: &str, runner: &Runner, args: &str) -> Result<()> {
        self.measure(label, runner, &self.isoform.clone(), &args.split(' ').collect::<Vec<_>>())
    }

    /// Measures a preview, with more `flags`, that must find nothing to do. `--expect-no-changes`
    /// would also check health.
    pub fn empty_preview(&mut self, label: &str, runner: &Runner, flags: &str) -> Result<()> {
        self.isoform(label, runner, format!("preview {flags}").trim_end())?;
        let log = fs::read_to_string(self.scratch.path().join("last.log"))?;
        ensure!(log.contains("No changes"), "{label} found changes:\n{log}");
        Ok(())
    }

    /// Runs the command once the machine is quiet, and adds its cost to the row `label`.
    pub fn measure(
        &mut self,
        label: &str,
        runner: &Runner,
        program: &Path,
        args: &[&str],
    ) -> Result<()> {
        settle()?;
        let files = self.scratch.path().join("last");
        let mut command = Command::new("taskset");
        command.args(["-c", &self.core.to_string(), "bash", "-c", TIMED]).arg(&files);
        command.arg(program).args(args);
        command.current_dir(&runner.dir).env_clear().envs(runner.env.clone()).stdin(Stdio::null());
        let (status, peak) = peak_memory(command.spawn().context("cannot run taskset")?, |_| true)?;
        let read = |extension| fs::read_to_string(files.with_extension(extension));
        ensure!(status.success(), "{label} failed:\n{}", read("log")?);
        let times: Vec<f64> =
            read("time")?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
        let [wall, user, system] = times[..] else { anyhow::bail!("no timing for {label}") };
        let cost = [wall, user + system, peak as f64 / 1024.0];
        eprintln!("{label}: {cost:.2?}");
        match self.rows.iter_mut().find(|(known, _)| known == label) {
            Some((_, costs)) => costs.push(cost),
            None => self.rows.push((label.to_owned(), vec![cost])),
        }
        Ok(())
    }

    /// Prints the rows so far as one table, and returns its medians.
    pub fn print(&mut self, title: &str) -> Vec<(String, Cost)> {
        let mut medians = Vec::new();
        println!("| {title} | Wall | CPU | Peak memory |\n|---|--:|--:|--:|");
        for (label, costs) in self.rows.drain(..) {
            let [wall, cpu, memory] = [0, 1, 2].map(|column| {
                let mut values: Vec<f64> = costs.iter().map(|cost| cost[column]).collect();
                values.sort_by(f64::total_cmp);
                (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
            });
            println!("| {label} | {wall:.2} s | {cpu:.2} s | {memory:.0} MB |");
            medians.push((label, [wall, cpu, memory]));
        }
        println!();
        medians
    }
}

/// Waits for `child`, and also returns the most [`memory_of`] its descendants that are `wanted`.
pub fn peak_memory(mut child: Child, wanted: fn(&str) -> bool) -> Result<(ExitStatus, u64)> {
    let mut peak = 0;
    loop {
        peak = peak.max(memory_of(child.id(), wanted));
        match child.try_wait()? {
            Some(status) => return Ok((status, peak)),
            None => thread::sleep(Duration::from_millis(5)),
        }
    }
}

/// The kilobytes that the descendants of `root` hold together, or that one of them once held.
/// Only the programs whose name is `wanted` count.
fn memory_of(root: u32, wanted: impl Fn(&str) -> bool) -> u64 {
    let (mut together, mut single) = (0, 0);
    let mut queue = children(root);
    while let Some(process) = queue.pop() {
        let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
        let fields: HashMap<_, _> =
            status.lines().filter_map(|line| line.split_once(':')).collect();
        let size = |name| fields.get(name)?.split_whitespace().next()?.parse::<u64>().ok();
        if fields.get("Name").is_some_and(|name| wanted(name.trim())) {
            together += size("VmRSS").unwrap_or(0);
            single = single.max(size("VmHWM").unwrap_or(0));
        }
        queue.extend(children(process));
    }
    single.max(together)
}

fn children(process: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    lists
        .flat_map(|list| list.split_whitespace().flat_map(str::parse).collect::<Vec<_>>())
        .collect()
}

/// Waits, for a minute at most, until the controllers have dealt with the last command's objects.
fn settle() -> Result<()> {
    let ticks = || -> Result<(u64, u64)> {
        let stat = fs::read_to_string("/proc/stat")?;
        let all = stat.lines().next().unwrap_or_default().split_whitespace();
        let all: Vec<u64> = all.flat_map(str::parse).collect();
        Ok((all.iter().sum(), all.iter().skip(3).take(2).sum()))
    };
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        let (total, idle) = ticks()?;
        thread::sleep(Duration::from_millis(300));
        let (total_now, idle_now) = ticks()?;
        if idle_now.saturating_sub(idle) * 10 >= (total_now - total) * 8 {
            return Ok(());
        }
        if Instant::now() > deadline {
            eprintln!("warning: the machine is busy, which spoils the next figure");
            return Ok(());
        }
    }
}
