//! From loaded files to a program, or to all the mistakes in them.

mod bindings;
mod cycles;
mod interpolate;
mod module;
mod policies;
mod references;
mod resource;
mod types;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use isoform_model::description::Description;
use isoform_model::program::Program;
use isoform_model::{Address, Diagnostic};

use self::types::Context;
use crate::expr::on_parser_thread;
use crate::graph::{self, Globals, Provider};
use crate::limits;
use crate::load::{Document, Stack};
use crate::report::{Report, mistake, tidy};
use crate::yaml::Node;

/// A stack with no mistakes.
pub struct Compiled {
    /// What the engine walks.
    pub program: Program,
    /// What the user may not have meant.
    pub warnings: Vec<Diagnostic>,
}

/// A stack with mistakes.
pub struct Rejected {
    /// The mistakes and any warnings, in the order of the files.
    pub diagnostics: Vec<Diagnostic>,
    /// The stack with its broken parts unknown or left out. Validate it to find further mistakes
    /// in the same pass.
    pub remainder: Program,
}

impl From<Rejected> for Vec<Diagnostic> {
    fn from(rejected: Rejected) -> Self {
        rejected.diagnostics
    }
}

impl Stack {
    /// Compiles it, given the description of each of [`Stack::providers`] by its source.
    pub fn compile(
        &self,
        descriptions: &BTreeMap<String, Arc<Description>>,
    ) -> Result<Compiled, Rejected> {
        let mut report = self.report.clone();
        let top = self.top.as_ref();
        let program =
            top.and_then(|top| on_parser_thread(|| self.program(top, descriptions, &mut report)));
        report.extend(top.iter().flat_map(|_| self.unmatchable_patterns(descriptions)));
        if program.is_none() && !report.iter().any(Diagnostic::is_error) {
            report.push(Diagnostic::error("the stack file could not be compiled"));
        }
        let (failed, diagnostics) = (report.iter().any(Diagnostic::is_error), tidy(report));
        match program {
            Some(program) if !failed => Ok(Compiled { program, warnings: diagnostics }),
            remainder => {
                let remainder = Program { partial: true, ..remainder.unwrap_or_default() };
                Err(Rejected { diagnostics, remainder })
            }
        }
    }

    fn program(
        &self,
        top: &Document,
        descriptions: &BTreeMap<String, Arc<Description>>,
        report: &mut Report,
    ) -> Program {
        let globals = self.globals(&top.node, descriptions, report);
        let mut components = Vec::new();
        for document in &self.components {
            let context =
                Context { document, stack: self, globals: &globals, components: &components };
            let mut module = module::compile(&context, false, report);
            cycles::refuse(&mut module, &[], report);
            components.push(Arc::new(module));
        }
        let context =
            Context { document: top, stack: self, globals: &globals, components: &components };
        let mut module = module::compile(&context, true, report);
        if !globals.try_grow(&Address::default(), module.size) {
            let message = format!("the stack is larger than {} resources", limits::RESOURCES);
            report.push(mistake(&top.node.first_line(), message, "split the stack"));
            return Program::default();
        }
        let bound = bindings::check(&module, &globals, report);
        if cycles::refuse(&mut module, &bound, report) {
            // A cycle through a provider or a cluster cannot be cut without leaving needs unmet.
            return Program::default();
        }
        let inner = components.iter().flat_map(|component| component.externals());
        let externals = self.externals(module.externals().chain(inner).collect());
        let program = graph::program(globals, module, &bound.into_iter().flatten().collect());
        Program { externals: Some(Arc::new(externals)), config: self.record.clone(), ..program }
    }

    fn globals(
        &self,
        top: &Node,
        descriptions: &BTreeMap<String, Arc<Description>>,
        report: &mut Report,
    ) -> Globals {
        let providers = self.providers.iter().filter_map(|(name, used)| {
            let used = used.as_ref()?;
            let Some(description) = descriptions.get(&used.source).cloned() else {
                let message = format!("the provider `{}` could not be loaded", used.source);
                report.push(Diagnostic::error(message).at(used.span.clone()));
                return None;
            };
            Some((name.clone(), Provider { source: used.source.as_str().into(), description }))
        });
        let providers = providers.collect();
        let clusters = top.section("clusters", report).iter().map(|entry| entry.key.clone());
        let mut clusters: Vec<_> = clusters.collect();
        if clusters.is_empty() {
            clusters.push("default".into());
        }
        Globals { providers, clusters, files: self.files.clone(), size: Mutex::default() }
    }
}
