//! Where the policies of a run come from.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use isoform_model::Diagnostic;
use isoform_model::policy::{Policies, PolicyRequest};
use isoform_stack::{PolicySet, StackFile, read_policy_files};

use crate::settings::Settings;
use crate::store::Store;

/// The paths of `--policy` and of `ISOFORM_POLICY`. Neither takes the place of the other.
fn paths(settings: &Settings) -> Vec<PathBuf> {
    let listed = settings.variable("ISOFORM_POLICY").into_iter().flat_map(env::split_paths);
    let listed = listed.filter(|path| !path.as_os_str().is_empty());
    listed.chain(settings.policies.iter().cloned()).collect()
}

/// The stack file's policies together with those of the settings.
pub async fn load(
    file: Option<&StackFile>,
    settings: &Settings,
    store: &Store,
    request: PolicyRequest<'_>,
) -> Result<Option<Arc<dyn Policies>>, Vec<Diagnostic>> {
    let files = read_policy_files(&settings.directory, &paths(settings))?;
    let project = match file.map(StackFile::name).or(settings.named_project()) {
        Some(name) => name.to_owned(),
        // With no name, a stack is found only in a backend that has one project.
        None => store.backend().await?.projects().await?.pop().unwrap_or_default(),
    };
    PolicySet::compile(file, &project, files, &request)
}
