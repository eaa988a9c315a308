//! The groups of flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ColorChoice};
use isoform_project::{Address, DEFAULT_PARALLELISM, Mode, PlanOptions, parse_stack_name};

#[derive(Args)]
#[command(next_help_heading = "Global options", next_display_order = 100)]
pub struct Globals {
    /// Run as if started in this directory
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub directory: Option<PathBuf>,
    /// The stack to work on [default: the selected one, or dev]
    #[arg(long, short, global = true, value_name = "NAME", value_parser = parse_stack_name)]
    pub stack: Option<String>,
    /// The stack file's `name`, to find the state when the file is gone
    #[arg(long, global = true, value_name = "NAME")]
    pub project: Option<String>,
    /// Print one JSON event a line
    #[arg(long, global = true)]
    pub json: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    /// Show provider calls and requests, with secrets masked
    #[arg(long, global = true)]
    pub trace: bool,
}

#[derive(Args)]
pub struct ConfigArgs {
    /// Give a setting a value for this run; `up` keeps it if the setting has `remember`
    #[arg(long = "config", short = 'c', value_name = "KEY=VALUE", value_parser = assignment)]
    pub overrides: Vec<(String, String)>,
}

#[derive(Args)]
pub struct PolicyArgs {
    /// Enforce the policies in this file or directory too; may be repeated
    #[arg(long = "policy", value_name = "PATH")]
    pub policies: Vec<PathBuf>,
}

#[derive(Args)]
pub struct DriftArgs {
    /// Exit with 3, before any write, if `up` would undo a change that was made outside
    #[arg(long)]
    pub fail_on_drift: bool,
}

/// The flags of every command that makes a revision.
#[derive(Args)]
pub struct LockArgs {
    /// Say why, for `isoform history`
    #[arg(long, short, value_name = "TEXT")]
    pub message: Option<String>,
    #[command(flatten)]
    pub timeout: LockTimeoutArgs,
}

#[derive(Args)]
pub struct LockTimeoutArgs {
    /// How long to wait for another run's lock, such as 90s or 10m
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub lock_timeout: Option<Duration>,
}

/// The flags of every command that makes a plan.
#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub config: ConfigArgs,
    /// Work only on this resource or component; may be repeated
    #[arg(long, short, value_name = "ADDRESS", value_parser = address)]
    target: Vec<Address>,
    /// Leave this resource or component alone; may be repeated
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    exclude: Vec<Address>,
    /// Go on when a name leads to another cluster or account than last time
    #[arg(long = "move")]
    allow_move: bool,
    /// How many provider calls may run at once
    #[arg(long, value_name = "N", default_value_t = DEFAULT_PARALLELISM, value_parser = parallelism)]
    pub parallel: usize,
    /// Stop the whole run after this long, such as 90s or 30m
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// Show every field of new objects, and fold no change that repeats
    #[arg(long)]
    pub full: bool,
}

impl RunArgs {
    /// What these flags ask of a plan.
    pub fn options(&self) -> PlanOptions {
        PlanOptions {
            targets: self.target.clone(),
            excludes: self.exclude.clone(),
            allow_move: self.allow_move,
            ..PlanOptions::default()
        }
    }
}

/// The flags of every command that plans writes.
#[derive(Args)]
pub struct WriteArgs {
    #[command(flatten)]
    pub run: RunArgs,
    /// Trust the state instead of reading live objects
    #[arg(long)]
    no_refresh: bool,
    /// After a step fails, go on with those that do not depend on it
    #[arg(long)]
    continue_on_error: bool,
    /// Let this resource or component lose the data that it holds; may be repeated
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    pub allow_data_loss: Vec<Address>,
    #[command(flatten)]
    pub policy: PolicyArgs,
}

impl WriteArgs {
    /// What these flags ask of a plan.
    pub fn options(&self) -> PlanOptions {
        let (skip_refresh, continue_on_error) = (self.no_refresh, self.continue_on_error);
        let allow_data_loss = self.allow_data_loss.clone();
        PlanOptions { skip_refresh, continue_on_error, allow_data_loss, ..self.run.options() }
    }
}

/// The flags of `up`, and of the commands that show what it would do.
#[derive(Args)]
pub struct ChangeArgs {
    #[command(flatten)]
    pub write: WriteArgs,
    /// Replace this resource even if nothing differs; may be repeated
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    replace: Vec<Address>,
    /// Let this resource import an object that belongs to another stack; may be repeated
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    take_over: Vec<Address>,
    /// Resolve pinned versions, such as a chart's, anew
    #[arg(long)]
    upgrade: bool,
    /// Create and update, but leave every deletion for a later run
    #[arg(long)]
    no_delete: bool,
    /// Only create; leave updates and deletions for a later run
    #[arg(long)]
    only_create: bool,
}

impl ChangeArgs {
    /// What these flags ask of a plan.
    pub fn options(&self) -> PlanOptions {
        let mode = match (self.only_create, self.no_delete) {
            (true, _) => Mode::OnlyCreate,
            (false, true) => Mode::NoDelete,
            (false, false) => Mode::Full,
        };
        let (replace, take_over) = (self.replace.clone(), self.take_over.clone());
        PlanOptions { replace, take_over, upgrade: self.upgrade, mode, ..self.write.options() }
    }
}

/// The flags of every command that asks and then writes.
#[derive(Args)]
pub struct ApplyArgs {
    /// Go ahead without asking
    #[arg(long, short)]
    pub yes: bool,
    #[command(flatten)]
    pub lock: LockArgs,
}

/// A resource's address, as plans show it.
pub fn address(text: &str) -> Result<Address, String> {
    if text.is_empty() { Err("an address cannot be empty".into()) } else { Ok(Address::new(text)) }
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.into(), value.into()))
        .ok_or_else(|| "write it as KEY=VALUE".into())
}

/// A length of time, with its unit.
pub fn duration(text: &str) -> Result<Duration, String> {
    let signed = if text == "0" { "0s" } else { text }.parse::<jiff::SignedDuration>().ok();
    let duration = signed.and_then(|signed| Duration::try_from(signed).ok());
    let sane = duration.filter(|duration| duration.as_secs() <= u32::MAX.into());
    sane.ok_or_else(|| "write a length of time with its unit, such as 90s, 10m or 1h30m".into())
}

fn parallelism(text: &str) -> Result<usize, String> {
    let count = text.parse().ok().filter(|count| (1..=1024).contains(count));
    count.ok_or_else(|| "write a number from 1 to 1024".into())
}
