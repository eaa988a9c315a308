//! `isoform import`

use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use clap::Args;
use isoform_model::{Address, ResourceType};
use isoform_project::{Import, ImportRequest, Result, Through};

use crate::args::{ConfigArgs, LockArgs, address};
use crate::context::Context;

/// Adopt live objects, and print the YAML that declares them
///
/// Add the YAML to the stack file; until then `up` leaves the objects as they are. Their secrets
/// go into the stack's config file, encrypted, and the YAML refers to them there.
///
/// If the output is appended to the stack file with `>>`, each entry goes into its section.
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
    /// Add the YAML to the stack file instead of printing it
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    lock: LockArgs,
}

pub async fn run(context: &Context, args: ImportArgs) -> Result {
    let request = match (args.resource_type, args.name, args.id) {
        (Some(resource_type), Some(address), Some(id)) => {
            ImportRequest::Object(Import { address, resource_type, id })
        }
        _ => {
            let name = args.namespace.as_deref().unwrap_or_default();
            ImportRequest::Namespace { name, default_provider: "kubernetes" }
        }
    };
    let through = Through { provider: args.provider, cluster: args.cluster };
    // It may be appended to a file whose last line is not ended.
    let print = |yaml: &str| context.ui.document("yaml", &format!("\n{yaml}"));
    let project = context.open(&[&args.config, &args.lock])?;
    // At the end of the file, the YAML would repeat the sections that are there already.
    let write = args.write || project.stack_file().is_some_and(is_standard_output);
    project.import(request, through, (!write).then_some(print)).await
}

fn is_standard_output(path: &Path) -> bool {
    let output = std::io::stdout().as_fd().try_clone_to_owned().map(File::from);
    let (output, file) = (output.and_then(|it| it.metadata()), path.metadata());
    matches!((output, file), (Ok(a), Ok(b)) if (a.dev(), a.ino()) == (b.dev(), b.ino()))
}

fn resource_type(text: &str) -> Result<ResourceType, String> {
    let example = "write it as PROVIDER:KIND, such as kubernetes:v1/ConfigMap";
    ResourceType::parse(text).ok_or_else(|| example.into())
}
