//! `isoform init`

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use clap::{Args, ValueEnum};
use isoform_model::Diagnostic;

use super::schema::schema;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::project::{Project, stack_file_in};

const STACK_FILE: &str = "Isoform.yaml";
const SCHEMA_FILE: &str = ".isoform/schema.json";

/// What stands for the project's name in a template.
const PLACEHOLDER: &str = "PROJECT";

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
    #[arg(value_parser = project_name)]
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

impl Template {
    fn text(self) -> &'static str {
        match self {
            Self::Hello => include_str!("../../templates/hello.yaml"),
            Self::Kubernetes => include_str!("../../templates/kubernetes.yaml"),
            Self::Helm => include_str!("../../templates/helm.yaml"),
            Self::Doks => include_str!("../../templates/doks.yaml"),
        }
    }
}

pub async fn run(context: &Context, args: &InitArgs) -> Outcome {
    let directory = &context.directory;
    if let Some(path) = stack_file_in(directory) {
        let error = Diagnostic::mistake(format!("{} exists already", path.display()));
        return Err(error.with_help("start the new project in another directory").into());
    }
    let name = args.name.clone().unwrap_or_else(|| name_after(directory));
    let text = args.template.text().replace(PLACEHOLDER, &name);
    write(
        Path::new(STACK_FILE),
        &format!("# yaml-language-server: $schema={SCHEMA_FILE}\n{text}"),
    )?;
    let ignore = Path::new(".gitignore");
    ignore_state(ignore).map_err(|error| Failure::io("write", ignore, error))?;
    let schema = schema(&Project::open(context)?).await?;
    write(Path::new(SCHEMA_FILE), &format!("{schema}\n"))?;
    context.ui.done(&format!("Wrote {STACK_FILE} for project `{name}`. Next: `isoform up`"));
    Ok(())
}

fn write(path: &Path, text: &str) -> Outcome {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| fs::write(path, text)).map_err(|error| Failure::io("write", path, error))
}

fn ignore_state(path: &Path) -> io::Result<()> {
    let mut file = fs::File::options().append(true).create(true).open(path)?;
    let bytes = fs::read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    if text.lines().any(|line| line.trim().trim_matches('/') == ".isoform") {
        return Ok(());
    }
    writeln!(file, "{}.isoform/", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" })
}

/// Templates use the name for a namespace, so it must be a DNS label.
fn project_name(text: &str) -> Result<String, String> {
    let plain = text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    if plain && text.starts_with(char::is_alphabetic) && !text.ends_with('-') && text.len() <= 40 {
        return Ok(text.into());
    }
    Err("use up to 40 small letters, digits and dashes, and start with a letter".into())
}

fn name_after(directory: &Path) -> String {
    let own = directory.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = own.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    project_name(&words.collect::<Vec<_>>().join("-")).unwrap_or_else(|_| "app".into())
}
