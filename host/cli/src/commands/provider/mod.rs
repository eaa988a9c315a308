//! `isoform provider`

mod build;
mod docs;
mod language;
mod new;
mod show;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use isoform_project::{Result, printable};

use self::language::Language;
use crate::context::{Context, Yes};

/// Use, write, test and publish providers
#[derive(Subcommand)]
#[command(after_help = "Examples:
  isoform provider inspect kubernetes
  isoform provider add oci://registry.example.com/acme/provider:1.2.0")]
pub enum ProviderCommand {
    /// Hold a provider to the rules of the provider interface
    ///
    /// Takes each example through its whole life. It creates, changes and deletes real objects on the
    /// target that the examples' config names, or on the cluster of your kubeconfig, with all the
    /// grants that the provider asks for.
    #[command(after_help = "Examples:
  isoform provider test
  isoform provider test ./acme.wasm --examples staging.yaml")]
    Test {
        #[command(flatten)]
        source: SourceArg,
        /// The config and the inputs to test with
        #[arg(long, value_name = "FILE", default_value = "conformance.yaml")]
        examples: PathBuf,
        /// Run a provider from a registry without being asked
        #[arg(long, short)]
        yes: bool,
    },
    /// Accept a provider from a file or a registry, and pin it in Isoform.lock
    ///
    /// Shows what the provider may do, or what has changed since it was accepted, and asks.
    #[command(after_help = "Examples:
  isoform provider add oci://registry.example.com/acme/provider:1.2.0
  isoform provider add ./acme.wasm --yes")]
    Add {
        /// A .wasm file or oci://HOST/REPOSITORY:TAG
        source: String,
        /// Accept without being asked
        #[arg(long, short)]
        yes: bool,
    },
    /// Show a provider's version, size and types, and what it may do
    ///
    /// The provider only describes itself, with no grants, so it need not have been accepted.
    #[command(after_help = "Examples:
  isoform provider inspect kubernetes
  isoform provider inspect oci://registry.example.com/acme/provider:1.2.0")]
    Inspect {
        #[command(flatten)]
        source: SourceArg,
    },
    /// Print a provider's reference as Markdown, made from its schemas
    #[command(after_help = "Examples:
  isoform provider docs cloudflare
  isoform provider docs ./acme.wasm > REFERENCE.md")]
    Docs {
        #[command(flatten)]
        source: SourceArg,
    },
    /// Start a provider in a new directory
    ///
    /// Writes a working provider for a small HTTP service, with its tests, an example stack and a copy
    /// of the SDK.
    #[command(after_help = "Examples:
  isoform provider new acme --lang rust")]
    New {
        /// The name of the provider and of its directory
        #[arg(value_parser = new::provider_name)]
        name: String,
        /// The language to write it in
        #[arg(long, default_value = "rust")]
        lang: Language,
    },
    /// Compile the provider in the working directory to NAME.wasm
    ///
    /// The project's manifest gives the language and the name.
    #[command(after_help = "Examples:
  isoform provider build")]
    Build,
    /// Publish a provider to an OCI registry, as a Wasm artifact
    ///
    /// Signs in with Docker's credential files and helpers.
    #[command(allow_missing_positional = true)]
    #[command(after_help = "Examples:
  isoform provider push oci://registry.example.com/acme/provider
  isoform provider push ./acme.wasm oci://registry.example.com/acme/provider:1.2.0")]
    Push {
        /// The provider [default: the one .wasm file here]
        file: Option<String>,
        /// oci://HOST/REPOSITORY:TAG; without a tag, the provider's version is the tag
        reference: String,
        /// Move a tag that holds something else, which stops the runs of those who pinned it
        #[arg(long)]
        force: bool,
    },
}

#[derive(Args)]
pub struct SourceArg {
    /// A bundled name, a .wasm file or oci://HOST/REPOSITORY:TAG [default: the one .wasm file here]
    source: Option<String>,
}

pub async fn run(context: &Context, command: ProviderCommand) -> Result<ExitCode> {
    let ui = &context.ui;
    match command {
        ProviderCommand::Test { source: SourceArg { source }, examples, yes } => {
            let project = context.open(&[&Yes(yes)])?;
            let test = project.test_provider(source.as_deref(), &examples, |it| show::test(ui, it));
            return Ok(if test.await? { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        }
        ProviderCommand::Add { source, yes } => {
            let project = context.open(&[&Yes(yes)])?;
            show::added(ui, &project.add_provider(&source, |it| show::consent(ui, it)).await?);
        }
        ProviderCommand::Inspect { source: SourceArg { source } } => {
            show::inspected(ui, context.open(&[])?.inspect_provider(source.as_deref()).await?);
        }
        ProviderCommand::Docs { source: SourceArg { source } } => {
            let loaded = context.open(&[])?.inspect_provider(source.as_deref()).await?;
            ui.document("markdown", &printable(&docs::page(loaded.provider.description())));
        }
        ProviderCommand::New { name, lang } => {
            new::write(&context.settings.directory, &name, lang)?;
            ui.done(&format!("Wrote provider `{name}`. Next: `cd {name}; isoform provider build`"));
        }
        ProviderCommand::Build => build::run(context).await?,
        ProviderCommand::Push { file, reference, force } => {
            let project = context.open(&[])?;
            show::pushed(ui, &project.push_provider(file.as_deref(), &reference, force).await?);
        }
    }
    Ok(ExitCode::SUCCESS)
}
