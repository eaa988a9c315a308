mod yaml;

use std::collections::BTreeSet;
use std::sync::Arc;

use isoform_engine::{Discovered, Import, Through};
use isoform_model::description::Mark;
use isoform_model::host::Host;
use isoform_model::program::{Evaluation, NodeId, NodeKind, Program, Scope};
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic, Path, ResourceType, Value};
use isoform_sources::Source;

use self::yaml::{Declarations, claim_name};
use crate::lock::Transaction;
use crate::words::plural;
use crate::{Project, Result};

/// Which live objects to adopt.
pub enum ImportRequest<'a> {
    /// One, by its id.
    Object(Import),
    /// All that a provider discovers in a namespace, and no stack manages.
    Namespace {
        /// The namespace.
        name: &'a str,
        /// The provider to ask, unless [`Through`] names one.
        default_provider: &'a str,
    },
}

impl Project {
    /// Records live objects as managed, and puts their secrets into the stack's config file.
    /// `on_yaml` gets the YAML that declares them as soon as they are recorded, since a later
    /// failure does not undo that. With none, the YAML is added to the stack file.
    pub async fn import(
        &self,
        request: ImportRequest<'_>,
        mut through: Through,
        on_yaml: Option<impl FnOnce(&str)>,
    ) -> Result {
        let (program, frontend) = (self.program(&[]).await?, &self.frontend);
        self.check_backend().await?;
        let options =
            [("cluster", through.cluster.clone()), ("provider", through.provider.clone())];
        let options: Vec<_> =
            options.iter().filter_map(|(k, v)| Some((*k, v.as_deref()?))).collect();
        let work = async |state: State, transaction: &mut Transaction| {
            let _phase = frontend.phase("reading the objects to import");
            let imports = match request {
                ImportRequest::Object(import) => vec![import],
                ImportRequest::Namespace { name, default_provider } => {
                    through.provider.get_or_insert_with(|| default_provider.into());
                    self.discover(&program, &state, &through, name).await?
                }
            };
            if imports.is_empty() {
                frontend.note("There is nothing to import that the stack does not manage already.");
                frontend
                    .note("To have an object's YAML printed again, first `isoform state rm` it.");
                return Ok(());
            }

            let (mut config, journal) = (self.read_config()?, transaction.journal.clone());
            let properties =
                self.engine().import(&program, state, &through, &imports, journal).await?;
            transaction.summary = format!("{} imported", imports.len());

            let settings = self.file()?.declarations().keys().cloned();
            let stored = config.file.entries().into_iter().map(|(name, _)| name);
            let mut yaml = Declarations::new(settings.chain(stored).collect());
            let declared = declared(&program);
            for (Import { address, resource_type, .. }, properties) in
                imports.iter().zip(&properties)
            {
                if !declared.iter().any(|own| own.contains(address)) {
                    let literal = self.literal_paths(&program, &through, resource_type).await?;
                    yaml.add(address, resource_type, properties, &literal, &options);
                }
            }
            frontend.note(&format!("Imported {}.", plural(imports.len(), "object")));
            if yaml.resources.is_empty() {
                return Ok(());
            }
            let delivered = self.deliver(&yaml.text()?, on_yaml);
            if !yaml.secrets.is_empty() {
                yaml.secrets.iter().try_for_each(|(name, text)| config.set_secret(name, text))?;
                config.file.save()?;
                let count = plural(yaml.secrets.len(), "secret");
                frontend.note(&format!("Stored {count} in {}", config.file.path().display()));
            }
            frontend.note(delivered?);
            Ok(())
        };
        self.locked("import", work).await
    }

    /// Hands `yaml` over or adds it to the stack file, and returns what the user is to do next.
    fn deliver(&self, yaml: &str, on_yaml: Option<impl FnOnce(&str)>) -> Result<&'static str> {
        if let Some(on_yaml) = on_yaml {
            on_yaml(yaml);
            return Ok("Add these entries to the stack file, then check with `isoform preview`.");
        }
        self.file()?.append(yaml).inspect_err(|_| {
            self.frontend.note(&format!("Add these entries to the stack file by hand:\n{yaml}"));
        })?;
        Ok("Added the declarations to the stack file. Check them with `isoform preview`.")
    }

    /// What a namespace has to import, each with an address.
    async fn discover(
        &self,
        program: &Program,
        state: &State,
        through: &Through,
        namespace: &str,
    ) -> Result<Vec<Import>> {
        let found = self.engine().discover(program, state.clone(), through, namespace).await?;
        let (theirs, found): (Vec<_>, _) = found.into_iter().partition(|it| it.owned_by.is_some());
        let left_out = |Discovered { id, .. }| {
            Diagnostic::warning(format!("{id} is left out, since it belongs to another stack"))
                .with_help("to take it over, name it: `isoform import TYPE NAME ID`")
        };
        self.frontend.diagnostics(&theirs.into_iter().map(left_out).collect::<Vec<_>>());
        // A second entry for a bundled provider, such as `prod`, serves that provider's types.
        let entry = through.provider.as_deref().unwrap_or_default();
        let source = source_of(program, entry);
        Ok(named(found, if Source::is_outside(&source) { entry } else { &source }, program, state))
    }

    /// The properties of a type that a stack file holds as they are.
    async fn literal_paths(
        &self,
        program: &Program,
        through: &Through,
        resource_type: &ResourceType,
    ) -> Result<Vec<Path>> {
        let name = through.provider.as_deref().unwrap_or(&resource_type.provider);
        let provider = self.providers.provider(&source_of(program, name)).await?;
        let described = provider.description().resource(&resource_type.kind);
        Ok(described.iter().flat_map(|own| own.inputs.marked(Mark::Literal)).cloned().collect())
    }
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
    let mut taken: BTreeSet<_> =
        recorded.chain(declared(program)).map(Address::to_string).collect();
    let import = |Discovered { kind, name, id, .. }: Discovered| {
        let plain = |c: char| c.is_ascii_alphanumeric() || c == '-';
        let address = Address::new(&claim_name(&mut taken, &name.replace(|c| !plain(c), "-"), '-'));
        let resource_type = ResourceType { provider: prefix.into(), kind: kind.into() };
        Import { address, resource_type, id }
    };
    found.into_iter().map(import).collect()
}
