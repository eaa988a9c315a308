//! `isoform import`

use std::collections::HashSet;
use std::sync::Arc;

use clap::Args;
use isoform_engine::{DEFAULT_PARALLELISM, Discovered, Import, Through};
use isoform_model::description::Mark;
use isoform_model::host::Host;
use isoform_model::program::{Evaluation, NodeId, NodeKind, Program, Scope};
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic, Path, ResourceType, Value};
use isoform_sources::Source;

use crate::args::{ConfigArgs, LockArgs, address};
use crate::context::Context;
use crate::failure::Outcome;
use crate::project::{Held, Project};
use crate::view::words::plural;
use crate::view::yaml::Declarations;

/// The provider whose namespaces `--namespace` means, unless `--provider` names another.
const NAMESPACE_PROVIDER: &str = "kubernetes";

/// Adopt live objects, and print the YAML that declares them
///
/// Add the YAML to the stack file; until then `up` leaves the objects as they are. Their secrets
/// go into the stack's config file, encrypted, and the YAML refers to them there.
#[derive(Args)]
#[command(after_help = "Examples:
  isoform import kubernetes:apps/v1/Deployment api shop/api
  isoform import --namespace shop >> Isoform.yaml")]
pub struct ImportArgs {
    /// The object's type
    #[arg(value_name = "TYPE", value_parser = resource_type, required_unless_present = "namespace")]
    resource_type: Option<ResourceType>,
    /// The name that it gets in the stack
    #[arg(value_parser = address, required_unless_present = "namespace")]
    name: Option<Address>,
    /// Its id; NAMESPACE/NAME for a Kubernetes object or a Helm release
    #[arg(required_unless_present = "namespace")]
    id: Option<String>,
    /// Adopt all in a Kubernetes namespace but what controllers own
    #[arg(long, short, value_name = "NAME", conflicts_with = "resource_type")]
    namespace: Option<String>,
    /// The entry of `providers` to go through
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// The cluster, if the stack declares several
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    lock: LockArgs,
}

pub async fn run(context: &Context, args: &ImportArgs) -> Outcome {
    let project = Project::open(context)?;
    project.stack().await?;
    let program = project.program(&args.config).await?;
    project.check_backend().await?;
    let work = async |state, held: &mut Held| import(&project, &program, state, args, held).await;
    project.locked("import", &args.lock, work).await
}

async fn import(
    project: &Project,
    program: &Program,
    state: State,
    args: &ImportArgs,
    held: &mut Held,
) -> Outcome {
    let (ui, engine) = (&project.context.ui, project.engine(DEFAULT_PARALLELISM));
    let _phase = ui.phase("reading the objects to import");
    let mut through = Through { provider: args.provider.clone(), cluster: args.cluster.clone() };
    let imports = if let (Some(resource_type), Some(address), Some(id)) =
        (args.resource_type.clone(), args.name.clone(), args.id.clone())
    {
        vec![Import { address, resource_type, id }]
    } else {
        let entry = through.provider.get_or_insert_with(|| NAMESPACE_PROVIDER.into()).clone();
        // A second entry for a bundled provider, such as `prod`, serves that provider's types.
        let source = source_of(program, &entry);
        let prefix = if Source::is_outside(&source) { &*entry } else { &*source };
        let namespace = args.namespace.as_deref().unwrap_or_default();
        let found = engine.discover(program, state.clone(), &through, namespace).await?;
        let (theirs, found): (Vec<_>, _) = found.into_iter().partition(|it| it.owned_by.is_some());
        let left_out = |Discovered { id, .. }| {
            Diagnostic::warning(format!("{id} is left out, since it belongs to another stack"))
                .with_help("to take it over, name it: `isoform import TYPE NAME ID`")
        };
        ui.diagnostics(&theirs.into_iter().map(left_out).collect::<Vec<_>>());
        named(found, prefix, program, &state)
    };
    if imports.is_empty() {
        ui.note("There is nothing to import that the stack does not manage already.");
        ui.note("To have an object's YAML printed again, first `isoform state rm` it.");
        return Ok(());
    }

    let mut config = project.config()?;
    let properties =
        engine.import(program, state, &through, &imports, held.journal.clone()).await?;
    held.summary = format!("{} imported", imports.len());

    let settings = project.file()?.declarations().keys().cloned();
    let stored = config.file.entries().into_iter().map(|(name, _)| name);
    let mut declarations = Declarations::new(settings.chain(stored).collect());
    let options = [("cluster", &args.cluster), ("provider", &args.provider)];
    let options: Vec<_> = options.iter().filter_map(|(k, v)| Some((*k, v.as_deref()?))).collect();
    let declared = declared(program);
    for (import, properties) in imports.iter().zip(&properties) {
        if !declared.iter().any(|address| address.contains(&import.address)) {
            let literal = literal_paths(project, program, &through, &import.resource_type).await?;
            declarations.add(
                &import.address,
                &import.resource_type,
                properties,
                &literal,
                &options,
            );
        }
    }
    ui.note(&format!("Imported {}.", plural(imports.len(), "object")));
    if declarations.is_empty() {
        return Ok(());
    }
    // It may be appended to a file whose last line is not ended.
    ui.document("yaml", &format!("\n{}", declarations.text()?));
    if !declarations.secrets().is_empty() {
        declarations.secrets().iter().try_for_each(|(name, text)| config.set_secret(name, text))?;
        config.file.save()?;
        let count = plural(declarations.secrets().len(), "secret");
        ui.note(&format!("Stored {count} in {}", config.file.path().display()));
    }
    ui.note("Add this YAML to the stack file, then check with `isoform preview`.");
    Ok(())
}

/// The properties of a type that a stack file holds as they are.
async fn literal_paths(
    project: &Project,
    program: &Program,
    through: &Through,
    resource_type: &ResourceType,
) -> Outcome<Vec<Path>> {
    let name = through.provider.as_deref().unwrap_or(&resource_type.provider);
    let provider = project.providers.provider(&source_of(program, name)).await?;
    let described = provider.description().resource(&resource_type.kind);
    Ok(described.iter().flat_map(|own| own.inputs.marked(Mark::Literal)).cloned().collect())
}

/// Where the provider called `name` comes from.
fn source_of(program: &Program, name: &str) -> Arc<str> {
    /// A provider's source is known before any value is.
    struct Unknowns;
    impl Scope for Unknowns {
        fn value(&self, _: &NodeId) -> Option<Value> {
            None
        }
    }
    let id = NodeId::new(NodeKind::Provider, name);
    let node = program.nodes.iter().find(|node| node.id == id);
    match node.map(|node| node.body.evaluate(&Unknowns)) {
        Some(Ok(Evaluation::Provider(spec))) => spec.source,
        _ => name.into(),
    }
}

/// The resources, lookups and components at the top of the stack file.
fn declared(program: &Program) -> Vec<&Address> {
    let ids = program.nodes.iter().map(|node| &node.id);
    ids.filter(|id| id.kind == NodeKind::Resource).map(|id| &id.address).collect()
}

/// Gives each object an address, after the name that its provider suggests, that nothing else has.
fn named(found: Vec<Discovered>, prefix: &str, program: &Program, state: &State) -> Vec<Import> {
    let recorded = state.records_and_intended().map(|record| &record.address);
    let mut taken: HashSet<Address> = recorded.chain(declared(program)).cloned().collect();
    let import = |Discovered { kind, name, id, .. }: Discovered| {
        let plain = |c: char| c.is_ascii_alphanumeric() || c == '-';
        let stem = name.replace(|c| !plain(c), "-");
        let mut address = Address::new(&stem);
        for number in 2.. {
            if taken.insert(address.clone()) {
                break;
            }
            address = Address::new(&format!("{stem}-{number}"));
        }
        let resource_type = ResourceType { provider: prefix.into(), kind: kind.into() };
        Import { address, resource_type, id }
    };
    found.into_iter().map(import).collect()
}

fn resource_type(text: &str) -> Result<ResourceType, String> {
    let example = "write it as PROVIDER:KIND, such as kubernetes:v1/ConfigMap";
    ResourceType::parse(text).ok_or_else(|| example.into())
}
