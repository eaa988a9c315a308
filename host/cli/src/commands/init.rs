//! `isoform init`

use std::sync::Arc;

use clap::{Args, ValueEnum};
use isoform_project::{Project, Result, parse_project_name};

use crate::context::Context;

/// Start a project in the working directory
///
/// Writes a stack file that works as it is, and a schema that editors with yaml-language-server
/// complete and check it by.
#[derive(Args)]
#[command(after_help = "Examples:
  isoform init
  isoform init shop --template kubernetes")]
pub struct InitArgs {
    /// The project's name [default: the directory's]
    #[arg(value_parser = parse_project_name)]
    name: Option<String>,
    /// What to start from
    #[arg(long, default_value = "kubernetes")]
    template: Template,
}

#[derive(Clone, Copy, ValueEnum)]
enum Template {
    /// A local file, which needs no cluster or account
    Hello,
    /// A web service on the cluster of your kubeconfig
    Kubernetes,
    /// A Helm chart on the cluster of your kubeconfig
    Helm,
    /// A new DigitalOcean cluster with a web service on it
    Doks,
}

pub async fn run(Context { ui, settings, .. }: &Context, args: InitArgs) -> Result {
    let template = match args.template {
        Template::Hello => include_str!("../../templates/hello.yaml"),
        Template::Kubernetes => include_str!("../../templates/kubernetes.yaml"),
        Template::Helm => include_str!("../../templates/helm.yaml"),
        Template::Doks => include_str!("../../templates/doks.yaml"),
    };
    let name = Project::init(settings.clone(), Arc::new(ui.clone()), args.name, template).await?;
    ui.done(&format!("Wrote Isoform.yaml for project `{name}`. Next: `isoform up`"));
    Ok(())
}
