//! Giving the state records for objects that exist: imports, and creates settled by hand.

use std::collections::HashSet;
use std::sync::Arc;

use futures::future::join_all;
use isoform_model::program::Program;
use isoform_model::provider::{CallOptions, Checked, Details, Discovered, PENDING_ID_PREFIX};
use isoform_model::record::{Health, Key, Metadata, Object, Record, Status};
use isoform_model::state::{Change, Journal, State};
use isoform_model::{Address, Diagnostic, ResourceType, Value};

use crate::diagnostics::{Fallible, Locator, all};
use crate::plan::token;
use crate::run::{ConfiguredProvider, Run};
use crate::walk::{Through, connect_providers};
use crate::{Engine, PlanOptions};

/// A live object to adopt.
#[derive(Clone, Debug)]
pub struct Import {
    /// The address that it gets.
    pub address: Address,
    /// Its type.
    pub resource_type: ResourceType,
    /// Its id, as typed.
    pub id: String,
}

impl Engine {
    /// Records live objects as managed, all or none, and returns the properties that declare each.
    pub async fn import(
        &self,
        program: &Program,
        state: State,
        through: &Through,
        imports: &[Import],
        journal: Arc<dyn Journal>,
    ) -> Result<Vec<Value>, Vec<Diagnostic>> {
        let run = &Run::new(self, state, PlanOptions::default(), None, true)?;
        let walked = &connect_providers(run, program).await;
        let reads = imports.iter().map(|import| async move {
            if run.state.knows(&import.address) {
                let error = Diagnostic::mistake("the state already has a resource of this name");
                let help = "choose another name; to import it again, first `isoform state rm` it";
                return Err(error.with_help(help).about(&import.address).into());
            }
            let name = through.provider.as_deref().unwrap_or(&import.resource_type.provider);
            let provider = through.configure(run, program, walked, name).await?;
            Ok((read(run, &provider, import).await?, provider))
        });
        let mut read = all(join_all(reads).await)?;
        run.secrets.conceal_among(read.iter_mut().map(|(record, _)| &mut record.object).collect());
        let mut changes = vec![Change::Begin(run.seeds.lineage())];
        let (mut addresses, mut objects) = (HashSet::new(), HashSet::new());
        for (record, provider) in &read {
            let Record { address, object, .. } = record;
            if !addresses.insert(address) || !objects.insert((&object.kind, object.id.as_str())) {
                return Err(Diagnostic::mistake("it is imported twice").about(address).into());
            }
            changes.extend([provider.remember(), Change::PutRecord(Arc::new(record.clone()))]);
        }
        run.state.commit(changes).await?;
        run.state.tidy().await?;
        run.state.attach(journal).await?;
        Ok(read.into_iter().map(|(record, _)| record.object.inputs).collect())
    }

    /// What could be imported from a namespace and is not managed yet.
    pub async fn discover(
        &self,
        program: &Program,
        state: State,
        through: &Through,
        namespace: &str,
    ) -> Result<Vec<Discovered>, Vec<Diagnostic>> {
        let run = &Run::new(self, state, PlanOptions::default(), None, true)?;
        let unnamed = || Diagnostic::mistake("name the provider that is to search the namespace");
        let name = through.provider.as_deref().ok_or_else(unnamed)?;
        let walked = connect_providers(run, program).await;
        let provider = through.configure(run, program, &walked, name).await?;
        if !provider.description().discovers {
            let message = format!("provider `{name}` cannot search a namespace");
            return Err(Diagnostic::mistake(message).into());
        }
        let activity = run.calls.prepare(format!("searching namespace {namespace}"));
        let call = activity.call(&"*".into(), &"".into(), provider.options.clone());
        let malformed = || provider.breach("returned a malformed list of objects");
        let found = provider.instance.discover(call, namespace).await;
        let found = activity.finish(found.and_then(|found| found.ok_or_else(malformed)));
        let mut found = found.map_err(|problems| Locator::default().errors(problems))?;
        let records = run.state.all();
        let here = records.iter().filter(|it| provider.reaches(it) && it.status != Status::Gone);
        let managed: HashSet<&str> = here.flat_map(|record| record.object.ids()).collect();
        found.retain(|object| !managed.contains(object.id.as_str()));
        Ok(found)
    }

    /// Settles a create that `find` cannot decide: it made the object `id`, or nothing.
    pub async fn settle(
        &self,
        program: Option<&Program>,
        state: State,
        address: &Address,
        id: Option<&str>,
        journal: Arc<dyn Journal>,
    ) -> Result<(), Vec<Diagnostic>> {
        let run = &Run::new(self, state, PlanOptions::default(), None, false)?;
        let open = run.state.intended_at(address).pop().map(|(intended, _)| intended);
        let unidentified = run.state.current(address).filter(|record| {
            (record.status, &record.health) == (Status::Current, &Health::Unready)
                && record.object.id.starts_with(PENDING_ID_PREFIX)
        });
        let Some(intended) = open.clone().or(unidentified) else {
            return Err(Diagnostic::mistake("it has no unfinished create").about(address).into());
        };
        let changes = match id {
            None if open.is_some() => vec![Change::CloseIntent(intended.key.clone())],
            None => run.state.edit(&intended.key, |record| record.status = Status::Gone),
            Some(id) => {
                if let Some(program) = program {
                    connect_providers(run, program).await;
                }
                let (provider, mut draft) =
                    (run.provider_of(&intended).await?, (*intended).clone());
                draft.object.private = Value::Null;
                let live = read_live(run, &provider, draft, id).await?;
                run.adopt(&provider, &intended, live.object)
            }
        };
        run.state.commit(changes).await?;
        run.state.attach(journal).await
    }
}

async fn read(run: &Run, provider: &ConfiguredProvider, import: &Import) -> Fallible<Record> {
    let Import { address, resource_type, id } = import;
    let schema_version = provider.resource(&resource_type.kind)?.schema_version;
    let token = token(&run.seed(address), "token");
    let draft = Record {
        key: Key(token.as_str().into()),
        address: address.clone(),
        package: resource_type.provider.clone(),
        provider: provider.id.clone(),
        place: provider.place.clone(),
        token,
        object: Object { kind: resource_type.kind.clone(), schema_version, ..Object::default() },
        ..Record::default()
    };
    let mut record = read_live(run, provider, draft, id).await?;

    // `check` gives it the keys by which a created one is guarded and ordered. Its inputs may be
    // incomplete, as a release's lack its repository; then the first `up` supplies the keys.
    let activity = run.calls.prepare(format!("checking {address}"));
    let options = CallOptions { import: true, ..provider.options.clone() };
    let (call, inputs) = (activity.call_about(&record, options), &record.object.inputs);
    let checked = run.calls.work(provider.instance.check(&call, inputs, Some(inputs))).await;
    if let Ok(Checked { details, .. }) = activity.finish(checked) {
        let Details { claims, contains, locks, delete_warning, .. } = details;
        record.metadata = Metadata { claims, contains, locks, delete_warning, ..record.metadata };
    }
    Ok(record)
}

async fn read_live(
    run: &Run,
    provider: &ConfiguredProvider,
    draft: Record,
    id: &str,
) -> Fallible<Record> {
    let (activity, locator) =
        (run.calls.prepare_for("reading", &draft.address), Locator::record(&draft));
    let call =
        activity.call_about(&draft, CallOptions { import: true, ..provider.options.clone() });
    let read = run.read_to_import(provider, &call, draft, id, &locator);
    activity.finish(run.calls.unless_interrupted(read).await)
}
