//! A provider and a target that a command names, for objects that the program does not declare.

use std::sync::Arc;

use isoform_model::host::ConnectionSource;
use isoform_model::program::{NodeId, NodeKind, Program};
use isoform_model::state::ProviderRecord;
use isoform_model::{Diagnostic, Map};

use super::{Binding, Walked};
use crate::diagnostics::{Fallible, Locator, distinct};
use crate::run::{ConfiguredProvider, Run};
use crate::targets::Connected;

/// The provider and cluster to use outside the program's own resources.
#[derive(Clone, Debug, Default)]
pub struct Through {
    /// A provider's name in the stack, or a bundled one's. An import defaults to the type's.
    pub provider: Option<String>,
    /// A cluster's name; needed only if the stack declares several.
    pub cluster: Option<String>,
}

impl Through {
    /// The program's provider called `name`, or else the bundled one.
    pub(crate) async fn configure(
        &self,
        run: &Run,
        program: &Program,
        walked: &Walked,
        name: &str,
    ) -> Fallible<Arc<ConfiguredProvider>> {
        let id = NodeId::new(NodeKind::Provider, name);
        let config = match binding(program, walked, &id)? {
            Some(Binding::Provider(it)) if !it.record.config.has_unknown() => it.clone(),
            Some(_) => return Err(unknown(&id)),
            None => {
                let (name, config): (Arc<str>, _) = (name.into(), Map::default().into());
                let record = ProviderRecord { source: name.clone(), name, config };
                run.providers.load(record, Locator::default()).await?
            }
        };
        let target = match config.needs_connection() {
            true => Some(self.connect(run, program, walked).await?),
            false => None,
        };
        run.providers.configured(&config, target.as_deref()).await
    }

    async fn connect(
        &self,
        run: &Run,
        program: &Program,
        walked: &Walked,
    ) -> Fallible<Arc<Connected>> {
        let declared = program.nodes.iter().filter(|node| node.id.kind == NodeKind::Cluster);
        let declared: Vec<&str> = declared.map(|node| node.id.address.as_str()).collect();
        let name = match (self.cluster.as_deref(), declared.as_slice()) {
            (Some(name), _) if declared.contains(&name) => name,
            (None, [only]) => only,
            (None, []) => {
                let ambient = ConnectionSource::Ambient.into();
                return run.targets.named(&"default".into(), &ambient, &<_>::default()).await;
            }
            _ => {
                let error = Diagnostic::mistake("name one of the stack's clusters");
                let help = format!("the stack declares: {}", declared.join(", "));
                return Err(error.with_help(help).into());
            }
        };
        let id = NodeId::new(NodeKind::Cluster, name);
        match binding(program, walked, &id)? {
            Some(Binding::Target(target)) => Ok(target.clone()),
            _ => Err(unknown(&id)),
        }
    }
}

/// What a node of the program was bound to; none if there is no such node.
fn binding<'a>(
    program: &Program,
    walked: &'a Walked,
    id: &NodeId,
) -> Fallible<Option<&'a Binding>> {
    let binding = walked.results.get(id).map(|result| &result.binding);
    let declared = program.nodes.iter().any(|node| node.id == *id);
    if declared && matches!(binding, None | Some(Binding::None)) && !walked.errors.is_empty() {
        return Err(distinct(walked.errors.clone()));
    }
    Ok(binding)
}

fn unknown(id: &NodeId) -> Vec<Diagnostic> {
    Diagnostic::error(format!("`{id}` is not known yet")).with_help("run `isoform up` first").into()
}
