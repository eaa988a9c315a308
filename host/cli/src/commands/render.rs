//! `isoform render`

use clap::Args;
use isoform_project::{Address, Frontend, Manifests, Result};

use crate::args::{ConfigArgs, address};
use crate::context::Context;

/// Print the manifests of the stack or of one resource, with no cluster
///
/// The whole stack is one YAML stream for a validator. Secrets and unknown values have stand-ins.
#[derive(Args)]
#[command(after_help = "Examples:
  isoform render | conftest test -
  isoform render api
  isoform render ingress --kube-version 1.33")]
pub struct RenderArgs {
    /// A Helm release or a Kubernetes resource; by default, all of them
    #[arg(value_name = "NAME", value_parser = address)]
    address: Option<Address>,
    /// The Kubernetes version to render for
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// Print secrets as they are
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    config: ConfigArgs,
}

pub async fn run(context: &Context, args: RenderArgs) -> Result {
    let (ui, project) = (&context.ui, context.open(&[&args.config])?);
    let kube_version = args.kube_version.as_deref();
    let Some(address) = &args.address else {
        ui.document("yaml", &project.render_stack(kube_version, args.show_secrets).await?);
        return Ok(());
    };
    let Manifests { text, masked } = match args.show_secrets {
        true => project.render(address, kube_version).await?,
        false => project.render_to_show(address, kube_version).await?,
    };
    let shown = if args.show_secrets { &text } else { &masked };
    ui.document("yaml", shown);
    if *shown != text && !ui.json {
        ui.note("Pass --show-secrets to see what is masked.");
    }
    Ok(())
}
