//! Giving the state records for objects that exist: imports, and creates settled by hand.

use std::collections::HashSet;
use std::sync::Arc;

use futures::future::join_all;
use isoform_model::host::{Connection, ConnectionSource};
use isoform_model::program::{NodeId, NodeKind, Program};
use isoform_model::provider::{CallOptions, Checked, Details, Purpose};
use isoform_model::record::{Health, Key, Metadata, Object, Record, Status};
use isoform_model::state::{Change, Journal, ProviderRecord, State};
use isoform_model::{Address, Diagnostic, Map, Value};

use crate::planning::reach;
use crate::run::{Blame, Fallible, Link, Run, Session, all, distinct, token};
use crate::walk::{Binding, Walked};
use crate::{Discovered, Engine, Import, PlanOptions, TaskKind, Through};

/// Starts the id that a provider gives a record before it has learned the object's own.
const UNIDENTIFIED: &str = "pending:";

pub(crate) async fn import(
    engine: &Engine,
    program: &Program,
    state: State,
    through: &Through,
    imports: &[Import],
    journal: Arc<dyn Journal>,
) -> Fallible<Vec<Value>> {
    let run = Run::new(engine, state, PlanOptions::default(), None, true)?;
    let walked = reach(&run, program).await;
    let reads = imports.iter().map(|import| read(&run, program, &walked, through, import));
    let mut read = all(join_all(reads).await)?;
    run.conceal_among(read.iter_mut().map(|(_, record)| &mut record.object).collect());
    let mut changes = vec![Change::Begin(run.seeds.lineage())];
    let (mut addresses, mut objects) = (HashSet::new(), HashSet::new());
    for (session, record) in &read {
        if !addresses.insert(&record.address)
            || !objects.insert((&record.object.kind, record.object.id.as_str()))
        {
            return Err(Diagnostic::mistake("it is imported twice").about(&record.address).into());
        }
        changes.extend([Run::remember(session), Change::PutRecord(Arc::new(record.clone()))]);
    }
    run.ledger.commit(changes).await?;
    run.ledger.tidy().await?;
    run.ledger.attach(journal).await?;
    Ok(read.into_iter().map(|(_, record)| record.object.inputs).collect())
}

async fn read(
    run: &Run,
    program: &Program,
    walked: &Walked,
    through: &Through,
    import: &Import,
) -> Fallible<(Arc<Session>, Record)> {
    let Import { address, resource_type, id } = import;
    if run.ledger.knows(address) {
        let error = Diagnostic::mistake("the state already has a resource of this name");
        let help = "choose another name; to import it again, first `isoform state rm` it";
        return Err(error.with_help(help).about(address).into());
    }
    let provider = through.provider.as_deref().unwrap_or(&resource_type.provider);
    let session = session(run, program, walked, provider, through).await?;
    let described = session.resource(&resource_type.kind)?;
    let token = token(&run.seed(address), "token");
    let (kind, schema_version) = (resource_type.kind.clone(), described.schema_version);
    let draft = Record {
        key: Key(token.as_str().into()),
        address: address.clone(),
        package: resource_type.provider.clone(),
        provider: session.id.clone(),
        place: session.place.clone(),
        token,
        object: Object { kind, schema_version, ..Object::default() },
        status: Status::Current,
        health: Health::Ready,
        dependencies: <_>::default(),
        metadata: Metadata::default(),
    };
    let mut record = read_live(run, &session, draft, id).await?;
    learn_keys(run, &session, &mut record).await;
    Ok((session, record))
}

/// Gives an imported record the keys by which a created one is guarded and ordered. Its inputs may
/// be incomplete, as a release's lack its repository; then the first `up` supplies them.
async fn learn_keys(run: &Run, session: &Session, record: &mut Record) {
    let activity = run.prepare(format!("checking {}", record.address));
    let options = CallOptions { import: true, ..run.call_options(Some(session)) };
    let (call, inputs) = (activity.call_about(record, options), &record.object.inputs);
    let checked = run.work(session.instance.check(&call, inputs, Some(inputs))).await;
    if let Ok(Checked { details, .. }) = activity.finish(checked) {
        let Details { claims, contains, locks, delete_warning, .. } = details;
        record.metadata =
            Metadata { claims, contains, locks, delete_warning, ..record.metadata.clone() };
    }
}

async fn read_live(run: &Run, session: &Session, draft: Record, id: &str) -> Fallible<Record> {
    let activity =
        run.start(&draft.address, TaskKind::Preparing(format!("reading {}", draft.address)));
    let mut call = activity.call_about(&draft, run.call_options(Some(session)));
    call.options.import = true;
    let blame = Blame::record(&draft);
    let read = run.unless_interrupted(run.read_to_adopt(session, &call, draft, id, &blame)).await;
    activity.finish(read)
}

pub(crate) async fn discover(
    engine: &Engine,
    program: &Program,
    state: State,
    through: &Through,
    namespace: &str,
) -> Fallible<Vec<Discovered>> {
    let run = Run::new(engine, state, PlanOptions::default(), None, true)?;
    let unnamed = || Diagnostic::mistake("name the provider that is to search the namespace");
    let provider = through.provider.as_deref().ok_or_else(unnamed)?;
    let session = session(&run, program, &reach(&run, program).await, provider, through).await?;
    if !session.setup.provider.description().discovers {
        return Err(Diagnostic::mistake(format!(
            "provider `{provider}` cannot search a namespace"
        ))
        .into());
    }
    let activity = run.prepare(format!("searching namespace {namespace}"));
    let mut call = activity.call(&"*".into(), &"".into(), run.call_options(Some(&session)));
    call.options.purpose = Purpose::Discover;
    let query = Map::from_iter([("namespace", Value::from(namespace))]).into();
    let found = session.instance.lookup(&call, &query).await.and_then(|found| {
        let malformed = |_| vec![session.breach("returned a malformed list of objects")];
        serde_json::from_value::<Vec<Discovered>>(found.to_json()).map_err(malformed)
    });
    let nobody = Blame { address: Address::default(), body: None };
    let mut found = activity.finish(found).map_err(|problems| nobody.errors(problems))?;
    let records = run.ledger.all();
    let here =
        records.iter().filter(|record| session.reaches(record) && record.status != Status::Gone);
    let managed: HashSet<&str> = here.flat_map(|record| record.object.ids()).collect();
    found.retain(|object| !managed.contains(object.id.as_str()));
    Ok(found)
}

pub(crate) async fn settle(
    engine: &Engine,
    program: Option<&Program>,
    state: State,
    address: &Address,
    id: Option<&str>,
    journal: Arc<dyn Journal>,
) -> Fallible<()> {
    let run = Run::new(engine, state, PlanOptions::default(), None, false)?;
    let open = run.ledger.intended_at(address).pop().map(|(intended, _)| intended);
    let unidentified = run.ledger.current(address).filter(|record| {
        (record.status, &record.health) == (Status::Current, &Health::Unready)
            && record.object.id.starts_with(UNIDENTIFIED)
    });
    let Some(intended) = open.clone().or(unidentified) else {
        return Err(Diagnostic::mistake("it has no unfinished create").about(address).into());
    };
    let changes = match id {
        None if open.is_some() => vec![Change::CloseIntent(intended.key.clone())],
        None => run.ledger.edit(&intended.key, |record| record.status = Status::Gone),
        Some(id) => {
            if let Some(program) = program {
                reach(&run, program).await;
            }
            let session = run.stored_session(&intended).await?;
            let mut draft = (*intended).clone();
            draft.object.private = Value::Null;
            let live = read_live(&run, &session, draft, id).await?;
            run.adopt(&session, &intended, live.object, Health::Unready)
        }
    };
    run.ledger.commit(changes).await?;
    run.ledger.attach(journal).await
}

/// A session of the program's provider called `name`, or else of the bundled one.
async fn session(
    run: &Run,
    program: &Program,
    walked: &Walked,
    name: &str,
    through: &Through,
) -> Fallible<Arc<Session>> {
    let id = NodeId::new(NodeKind::Provider, name);
    let setup = match binding(program, walked, &id)? {
        Some(Binding::Provider(setup)) if !setup.record.config.has_unknown() => setup.clone(),
        Some(_) => return Err(unknown(&id)),
        None => {
            let record = ProviderRecord {
                name: name.into(),
                source: name.into(),
                config: Map::default().into(),
            };
            run.setup(record, Blame { address: Address::default(), body: None }).await?
        }
    };
    let link = match setup.provider.description().uses_cluster() {
        true => Some(cluster(run, program, walked, through).await?),
        false => None,
    };
    run.session(&setup, link.as_deref()).await
}

async fn cluster(
    run: &Run,
    program: &Program,
    walked: &Walked,
    through: &Through,
) -> Fallible<Arc<Link>> {
    let declared =
        program.nodes.iter().map(|node| &node.id).filter(|id| id.kind == NodeKind::Cluster);
    let declared: Vec<&str> = declared.map(|id| id.address.as_str()).collect();
    let name = match (through.cluster.as_deref(), declared.as_slice()) {
        (Some(name), _) if declared.contains(&name) => name,
        (None, [only]) => only,
        (None, []) => {
            let ambient = Connection { source: ConnectionSource::Ambient, context: None, id: None };
            return run.named_cluster(&"default".into(), &ambient, &<_>::default()).await;
        }
        _ => {
            let help = format!("the stack declares: {}", declared.join(", "));
            return Err(Diagnostic::mistake("name one of the stack's clusters")
                .with_help(help)
                .into());
        }
    };
    let id = NodeId::new(NodeKind::Cluster, name);
    match binding(program, walked, &id)? {
        Some(Binding::Cluster(link)) => Ok(link.clone()),
        _ => Err(unknown(&id)),
    }
}

/// What a node of the program was bound to; none if there is no such node.
fn binding<'a>(
    program: &Program,
    walked: &'a Walked,
    id: &NodeId,
) -> Fallible<Option<&'a Binding>> {
    let binding = walked.done.get(id).map(|done| &done.binding);
    let declared = program.nodes.iter().any(|node| node.id == *id);
    if declared && matches!(binding, None | Some(Binding::None)) && !walked.errors.is_empty() {
        return Err(distinct(walked.errors.clone()));
    }
    Ok(binding)
}

fn unknown(id: &NodeId) -> Vec<Diagnostic> {
    Diagnostic::error(format!("`{id}` is not known yet")).with_help("run `isoform up` first").into()
}
