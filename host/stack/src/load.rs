//! Gathers all that a stack is made of: config, the program's output and the components.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use isoform_model::config::{ConfigRecord, RememberedValues};
use isoform_model::{Diagnostic, Map, ResourceType, Span, Value};

use crate::expr::External;
use crate::externals::StackExternals;
use crate::files::{self, Files};
use crate::policy::Rule;
use crate::report::{Report, mistake, suggest};
use crate::yaml::{self, Entry, Node};
use crate::{ConfigFile, Settings, StackFile, config, generator, limits};

/// A provider that must be loaded.
#[derive(Clone, Debug)]
pub struct ProviderUse {
    /// A bundled name, a path or a reference.
    pub source: String,
    /// The first place that asks for it.
    pub span: Span,
}

/// A stack with all its files read, which lacks only the providers' descriptions.
pub struct Stack {
    /// None if the stack file could not be read, or its program failed.
    pub(crate) top: Option<Document>,
    /// Each after those that it includes.
    pub(crate) components: Vec<Document>,
    /// By name, declared or not. None for a broken entry.
    pub(crate) providers: BTreeMap<Arc<str>, Option<ProviderUse>>,
    pub(crate) bundled: Vec<String>,
    pub(crate) project: String,
    pub(crate) name: String,
    pub(crate) config: Map,
    pub(crate) record: Arc<ConfigRecord>,
    pub(crate) env: Value,
    pub(crate) files: Arc<Files>,
    pub(crate) policies: Vec<Arc<Rule>>,
    pub(crate) report: Report,
}

/// The stack file or a component.
pub struct Document {
    pub node: Node,
    /// Relative to the stack file's.
    pub directory: Arc<str>,
    /// For each `type` that is a component, its position in [`Stack::components`].
    pub includes: HashMap<String, usize>,
}

pub fn is_component(written_type: &str) -> bool {
    written_type.starts_with("./") || written_type.starts_with("../")
}

impl StackFile {
    /// Resolves the config, runs the `program` and reads the components. Mistakes wait for
    /// [`Stack::compile`], so that they are all shown together.
    pub fn load(&self, settings: &Settings) -> Stack {
        self.load_remembering(settings, Some(&RememberedValues::new()))
    }

    /// [`Self::load`] with the values that the state remembers. Without the state, a key that has
    /// no other value is unknown, which is enough to validate.
    pub fn load_remembering(
        &self,
        settings: &Settings,
        remembered: Option<&RememberedValues>,
    ) -> Stack {
        let env = settings.env.iter().map(|(name, text)| (&**name, Value::from(&**text).secret()));
        let mut stack = Stack {
            top: None,
            components: Vec::new(),
            providers: BTreeMap::new(),
            bundled: settings.bundled.iter().map(|&name| name.to_owned()).collect(),
            project: self.name().to_owned(),
            name: settings.stack.to_owned(),
            config: Map::default(),
            record: Arc::default(),
            env: Value::Map(env.collect()),
            files: Arc::new(Files::new(self.directory(), self.root(), &self.forbidden)),
            policies: self.policies().sound.clone(),
            report: [&self.report[..], &self.policies().report].concat(),
        };
        let Some(document) = &self.document else { return stack };
        let report = &mut stack.report;
        stack.record =
            self.resolve(settings, remembered.unwrap_or(&BTreeMap::new()), report).into();
        // A program cannot be run on an unknown.
        let blind = remembered.is_none() && document.entry("program").is_none();
        stack.config =
            config::values(self.declarations(), &stack.record, settings.stack, blind, report);
        let generated =
            generator::generate(self, document, settings, &stack.config, &mut stack.report);
        let Some(node) = generated else { return stack };
        for entry in node.section("providers", &mut stack.report) {
            let declared = stack.declared_provider(entry);
            stack.providers.insert(entry.key.clone(), declared);
        }
        let chain = vec![self.path().canonicalize().unwrap_or_default()];
        let mut loader = Loader { stack: &mut stack, chain, loaded: HashMap::new() };
        stack.top = Some(loader.document(node, ""));
        stack
    }

    /// The settings alone, less those that have no value. Mistakes are added to `report`.
    pub fn resolve(
        &self,
        settings: &Settings,
        remembered: &RememberedValues,
        report: &mut Vec<Diagnostic>,
    ) -> ConfigRecord {
        let shared = ConfigFile::read_shared(self.directory());
        let shared = shared.map_err(|problems| report.extend(problems)).ok();
        let sources = config::Sources { settings, shared: shared.as_ref(), remembered };
        config::resolve(self.declarations(), &sources, report)
    }
}

impl Stack {
    /// The same stack with these settings unknown, which shows what is computed from them.
    #[must_use]
    pub fn with_unknown_settings(mut self, keys: &[&String]) -> Self {
        keys.iter().for_each(|key| self.config.insert(key, Value::Unknown));
        self
    }

    /// The providers whose descriptions [`Stack::compile`] needs, each once.
    pub fn providers(&self) -> Vec<ProviderUse> {
        let mut found: Vec<_> = self.providers.values().flatten().cloned().collect();
        found.sort_by(|a, b| a.source.cmp(&b.source));
        found.dedup_by(|a, b| a.source == b.source);
        found
    }

    /// The config values, with the secret ones marked.
    pub fn config(&self) -> &Map {
        &self.config
    }

    pub(crate) fn externals(&self, reads: Vec<(Arc<External>, Arc<str>)>) -> StackExternals {
        let documents = self.top.iter().chain(&self.components).map(|it| it.node.clone()).collect();
        let (config, env) = (self.config.clone(), self.env.as_map().cloned().unwrap_or_default());
        StackExternals { documents, config, env, files: self.files.clone(), reads }
    }

    fn declared_provider(&mut self, entry: &Entry) -> Option<ProviderUse> {
        let (what, report) = (format!("the provider `{}`", entry.key), &mut self.report);
        if !entry.value.expect_map(&what, "write {source: ./provider.wasm}", report) {
            return None;
        }
        entry.value.check_keys(&what, &["source", "config", "dependsOn"], report);
        let (source, span) = match entry.value.get("source") {
            Some(node) => (node.expect_literal("source", report)?, node.span.clone()),
            None => (entry.key.to_string(), entry.key_span.clone()),
        };
        if !source.contains(['/', '.', ':']) && !self.bundled.contains(&source) {
            let near =
                suggest(&source, self.bundled.iter().map(String::as_str), "bundled providers");
            let help =
                format!("{near}\nany other needs `source: ./FILE.wasm` or `source: oci://...`");
            report.push(mistake(&span, format!("no provider `{source}` is bundled"), help));
            return None;
        }
        Some(ProviderUse { source, span })
    }
}

struct Loader<'a> {
    stack: &'a mut Stack,
    /// The files that are being read, outermost first.
    chain: Vec<PathBuf>,
    loaded: HashMap<PathBuf, Option<usize>>,
}

impl Loader<'_> {
    fn document(&mut self, node: Node, directory: &str) -> Document {
        let mut includes = HashMap::new();
        for section in ["lookups", "resources"] {
            for entry in node.entries_of(section) {
                let Some(type_node) = entry.value.get("type") else { continue };
                let written = type_node.text().unwrap_or_default();
                if !is_component(written) {
                    self.note_provider(written, &type_node.span);
                } else if section == "resources" && !includes.contains_key(written) {
                    let found = self.component(directory, written, &type_node.span);
                    includes.extend(found.map(|position| (written.to_owned(), position)));
                }
            }
        }
        Document { node, directory: directory.into(), includes }
    }

    fn note_provider(&mut self, written_type: &str, span: &Span) {
        let Some(ResourceType { provider, .. }) = ResourceType::parse(written_type) else { return };
        if self.stack.bundled.iter().any(|name| **name == *provider) {
            let used = || Some(ProviderUse { source: provider.to_string(), span: span.clone() });
            self.stack.providers.entry(provider.clone()).or_insert_with(used);
        }
    }

    fn component(&mut self, directory: &str, written: &str, span: &Span) -> Option<usize> {
        let files = self.stack.files.clone();
        let mut refuse = |message: String, help: &str| {
            self.stack.report.push(mistake(span, message, help));
            None
        };
        let path = match files.component(directory, written) {
            Ok(path) => path,
            Err(why) => {
                let help = "write the path of a YAML file, from the file that names it";
                return refuse(format!("cannot read the component {written}: {why}"), help);
            }
        };
        if let Some(first) = self.chain.iter().position(|outer| *outer == path) {
            let chain = self.chain[first..].iter().chain([&path]).map(|file| files.relative(file));
            let chain = chain.collect::<Vec<_>>().join(" -> ");
            let help = "move what they share into a component of its own";
            return refuse(format!("a component includes itself: {chain}"), help);
        }
        if self.chain.len() > limits::COMPONENT_DEPTH {
            let message = format!("components nest more than {} deep", limits::COMPONENT_DEPTH);
            return refuse(message, "flatten them");
        }
        if let Some(known) = self.loaded.get(&path) {
            return *known;
        }
        let position = self.read(path.clone(), span);
        self.loaded.insert(path, position);
        position
    }

    fn read(&mut self, path: PathBuf, span: &Span) -> Option<usize> {
        let (name, report) = (self.stack.files.relative(&path), &mut self.stack.report);
        let source = files::read_source(&path, &name);
        let source = source.map_err(|problem| report.push(problem.at(span.clone()))).ok()?;
        let node = yaml::parse(&source, report)?;
        if !node.expect_map("a component", "give it `inputs`, `resources` and `outputs`", report) {
            return None;
        }
        let keys =
            ["inputs", "variables", "lookups", "resources", "outputs", "name", "description"];
        node.check_keys("a component", &keys, report);
        self.chain.push(path);
        let document = self.document(node, name.rsplit_once('/').unwrap_or_default().0);
        self.chain.pop();
        self.stack.components.push(document);
        Some(self.stack.components.len() - 1)
    }
}
