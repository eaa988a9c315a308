//! Planning a rollback: an `up` of a program that is made from a revision's records.

mod config;
mod program;
mod realign;
mod review;
mod selection;
mod survivors;

use std::sync::Arc;

use isoform_model::Diagnostic;
use isoform_model::formula::Interpreter;
use isoform_model::program::Program;
use isoform_model::record::Status;
use isoform_model::state::{Change, State};

use self::program::Restored;
use self::review::Review;
use super::goals::{self, Draft};
use crate::diagnostics::Fallible;
use crate::plan::Kind;
use crate::run::{Revision, Run};
use crate::walk::connect_providers;
use crate::{Engine, PlanOptions};

/// A revision to return to.
#[derive(Clone)]
pub struct Rollback {
    /// Its number.
    pub number: u64,
    /// The state that it left.
    pub state: State,
    /// Evaluates the expressions that it has stored.
    pub interpreter: Interpreter,
    /// The present program, if there is one. It gives fresh credentials, and without a sound one
    /// the policies in the state count.
    pub program: Option<Program>,
}

impl Rollback {
    pub(super) async fn plan(
        self,
        engine: &Engine,
        present: State,
        mut options: PlanOptions,
    ) -> Fallible<(Run, Program, Draft)> {
        let Self { number, state: earlier, interpreter, program: credentials } = self;
        let lineage = |state: &State| state.lineage.as_ref().map(|lineage| lineage.id.clone());
        if lineage(&earlier) != lineage(&present) {
            let message = format!("revision {number} is of a state that this one has replaced");
            return Err(Diagnostic::error(message).with_help("choose a later revision").into());
        }
        let current = earlier.records.values().filter(|record| record.status == Status::Current);
        let records = current.map(|record| (record.address.clone(), record.clone())).collect();
        let revision = Arc::new(Revision { number, records });
        selection::follow_renames(&revision, &present, &mut options);
        let warnings =
            selection::exclude_unrestorable(engine, &revision, &earlier, &present, &mut options)
                .await?;
        selection::follow_renames(&revision, &present, &mut options);

        let (config, staying) = config::restored(&earlier.config, &revision, &present, &options);
        let routes = missing_routes(&earlier, &present);
        let run = Run::new(engine, present, options, None, true)?.returning_to(revision.clone());
        let run = run.under_policies(Kind::Rollback(number), credentials.as_ref()).await?;
        earlier.add_secrets_to(&engine.scrubber);
        run.state.commit(routes).await?;
        if let Some(program) = &credentials {
            connect_providers(&run, program).await;
        }
        goals::settle(&run).await?;
        let realigned = realign::realign(&run, &revision).await?;
        let Restored { program, fixed } = program::restore(&run, &revision, &earlier, interpreter)?;
        let mut draft = goals::up(&run, &program, realigned.renamed.clone()).await?;
        draft.diagnostics.extend(warnings.into_iter().chain(staying));
        Review { revision: &revision, realigned: &realigned, fixed: &fixed }.annotate(&mut draft);
        Ok((run, Program { config: config.into(), ..program }, draft))
    }
}

/// Records the providers and clusters that only the revision has. The others keep their present
/// settings, whose credentials are the newest.
fn missing_routes(earlier: &State, present: &State) -> Vec<Change> {
    let providers = earlier.providers.iter().filter(|(id, _)| !present.providers.contains_key(*id));
    let providers = providers.map(|(id, it)| Change::PutProvider(id.clone(), it.clone()));
    let clusters = earlier.clusters.iter().filter(|(id, _)| !present.clusters.contains_key(*id));
    let clusters = clusters.map(|(id, cluster)| {
        let mut cluster = cluster.clone();
        cluster.names.retain(|name| present.clusters.values().all(|it| !it.names.contains(name)));
        Change::PutCluster(id.clone(), cluster.into())
    });
    providers.chain(clusters).collect()
}
