//! What one run keeps from plan to apply: the state, its connections, and what it has read.

mod clusters;
mod ledger;
mod load;
mod memo;
mod secrets;
mod seeds;
mod sessions;
mod task;
mod vet;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub(crate) use clusters::{Clusters, Link};
use isoform_model::program::Body;
use isoform_model::provider::Problem;
use isoform_model::record::{Key, Record};
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic, Path, Scrubber, Step, Value};
pub(crate) use ledger::{Ledger, put};
pub(crate) use memo::{Memo, Shared};
pub(crate) use seeds::{Seeds, token};
pub(crate) use sessions::{Session, Sessions, Setup};
pub(crate) use task::Activity;
use tokio::sync::Semaphore;
pub(crate) use vet::Ephemerals;

use crate::{Engine, Mode, PlanOptions, Rejected};

pub(crate) type Fallible<T> = Result<T, Vec<Diagnostic>>;

pub(crate) struct Run {
    pub(crate) engine: Engine,
    pub(crate) options: PlanOptions,
    pub(crate) seeds: Seeds,
    pub(crate) ledger: Ledger,
    pub(crate) clusters: Clusters,
    pub(crate) sessions: Sessions,
    pub(crate) learned: Shared<Learned>,
    /// One permit for each provider call that does more than wait.
    pub(crate) workers: Semaphore,
    /// The program says what should be; otherwise it only helps to reach what the state has.
    pub(crate) converging: bool,
    /// The secrets of the config, and those that expressions have handed to resources. The
    /// engine's scrubber knows more: also the host name that a Secret holds beside a password,
    /// which must not become secret where it came from.
    pub(crate) sources: Scrubber,
    loads: Memo<load::Unit, Fallible<()>>,
}

/// What a run knows beyond the state.
#[derive(Default)]
pub(crate) struct Learned {
    /// Outputs that are never stored.
    pub(crate) ephemerals: HashMap<Key, Ephemerals>,
    /// Records as they were before a read found them changed.
    pub(crate) before_drift: HashMap<Key, Arc<Record>>,
    /// Why records are not healthy.
    pub(crate) trouble: HashMap<Key, String>,
    /// The seeds of creates that never happened, so that their retries use the same names.
    pub(crate) retry_seeds: HashMap<Address, String>,
    /// The properties and results of lookups, which hold from plan to apply.
    pub(crate) lookups: HashMap<Address, (Value, Value)>,
}

impl Run {
    pub(crate) fn new(
        engine: &Engine,
        state: State,
        mut options: PlanOptions,
        seeds: Option<Seeds>,
        converging: bool,
    ) -> Fallible<Self> {
        let faults = state.verify();
        if !faults.is_empty() {
            let message = format!("the state is not valid\n{}", faults.join("\n"));
            let help = "`isoform history` lists earlier states that can be restored";
            return Err(Diagnostic::error(message).with_help(help).into());
        }
        let sources = engine.scrubber.fork();
        secrets::learn(&engine.scrubber, &state);
        options.allow_move |= options.mode == Mode::OnlyCreate;
        let seeds = seeds.map_or_else(|| Seeds::new(state.lineage.as_ref()), Ok)?;
        Ok(Self {
            workers: Semaphore::new(engine.parallelism.clamp(1, 4096)),
            engine: engine.clone(),
            options,
            seeds,
            ledger: Ledger::new(state),
            clusters: Clusters::default(),
            sessions: Sessions::default(),
            learned: Shared::default(),
            converging,
            sources,
            loads: Memo::default(),
        })
    }

    /// How many steps may be under way. More than there are workers, since a step that waits for
    /// the journal or for readiness needs none.
    pub(crate) fn window(&self) -> usize {
        let workers = self.engine.parallelism.clamp(1, 4096);
        workers * workers.min(4)
    }

    /// Whether `--target` and `--exclude` leave this address in.
    pub(crate) fn selects(&self, address: &Address) -> bool {
        let PlanOptions { targets, excludes, .. } = &self.options;
        (targets.is_empty() || targets.iter().any(|target| target.contains(address)))
            && !excludes.iter().any(|exclude| exclude.contains(address))
    }

    pub(crate) fn seed(&self, address: &Address) -> String {
        let retried = self.learned.lock().retry_seeds.get(address).cloned();
        retried.unwrap_or_else(|| self.seeds.seed(address))
    }

    /// Gives up work that writes nothing once the run is interrupted.
    pub(crate) async fn unless_interrupted<T>(
        &self,
        work: impl Future<Output = Fallible<T>>,
    ) -> Fallible<T> {
        let finished = self.engine.interrupt.run_until_cancelled(Box::pin(work)).await;
        finished.unwrap_or_else(|| Err(Diagnostic::error("interrupted").into()))
    }
}

/// Whom to name in a diagnostic, and where to point.
#[derive(Clone)]
pub(crate) struct Blame {
    pub(crate) address: Address,
    pub(crate) body: Option<Arc<dyn Body>>,
}

impl Blame {
    pub(crate) fn record(record: &Record) -> Self {
        Self { address: record.address.clone(), body: None }
    }

    /// Points a diagnostic at a part of the declaration, like `options.import`.
    pub(crate) fn at(&self, part: &str, diagnostic: Diagnostic) -> Diagnostic {
        self.locate(&part.parse().unwrap_or_default(), diagnostic)
    }

    /// A provider's problem with the part `section` of the declaration.
    pub(crate) fn explain(
        &self,
        section: &str,
        problem: Problem,
        make: impl FnOnce(String) -> Diagnostic,
    ) -> Diagnostic {
        let inner = problem.path.and_then(|path| path.parse::<Path>().ok());
        let path = inner.map(|inner| Path([vec![Step::Key(section.into())], inner.0].concat()));
        let diagnostic = Diagnostic { help: problem.help, ..make(problem.message) };
        self.locate(&path.unwrap_or_default(), diagnostic)
    }

    pub(crate) fn errors(&self, problems: Vec<Problem>) -> Vec<Diagnostic> {
        self.all(problems, Diagnostic::error)
    }

    pub(crate) fn mistakes(&self, problems: Vec<Problem>) -> Vec<Diagnostic> {
        self.all(problems, Diagnostic::mistake)
    }

    fn all(&self, mut problems: Vec<Problem>, make: fn(String) -> Diagnostic) -> Vec<Diagnostic> {
        if problems.is_empty() {
            problems.push(Problem::new("its provider failed and gave no reason"));
        }
        problems.into_iter().map(|problem| self.explain("properties", problem, make)).collect()
    }

    fn locate(&self, path: &Path, diagnostic: Diagnostic) -> Diagnostic {
        let located = diagnostic.at(self.body.as_ref().and_then(|body| body.locate(path)));
        if self.address.as_str().is_empty() { located } else { located.about(&self.address) }
    }
}

/// In the order of the files, without the repeats that a shared cause brings.
pub(crate) fn distinct(mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let place = |d: &Diagnostic| d.span.as_ref().map(|s| (s.file.name.clone(), s.range.start));
    diagnostics.sort_by_cached_key(|d| (d.is_error(), place(d), d.address.clone()));
    let mut seen = HashSet::new();
    diagnostics.retain(|d| seen.insert((place(d), d.address.clone(), d.message.clone())));
    diagnostics
}

/// Every result, or every error.
pub(crate) fn all<T>(results: impl IntoIterator<Item = Fallible<T>>) -> Fallible<Vec<T>> {
    let (mut values, mut errors) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(more) => errors.extend(more),
        }
    }
    if errors.is_empty() { Ok(values) } else { Err(distinct(errors)) }
}

impl From<Vec<Diagnostic>> for Rejected {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics: distinct(diagnostics), steps: Vec::new() }
    }
}
