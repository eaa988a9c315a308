//! `isoform output`

use clap::Args;
use isoform_model::{Map, Value};
use isoform_project::{Frontend, Result};
use serde_json::json;

use crate::context::Context;
use crate::view::{self, Cleaner, Line, Tone};

/// Print the stack's outputs, as the last `up` left them
#[derive(Args)]
#[command(after_help = "Examples:
  isoform output
  isoform output url
  isoform output kubeconfig --show-secrets > kubeconfig")]
pub struct OutputArgs {
    /// Print only this one: text as it is, anything else as JSON
    name: Option<String>,
    /// Print secrets as they are
    #[arg(long)]
    show_secrets: bool,
}

pub async fn run(context: &Context, OutputArgs { name, show_secrets }: OutputArgs) -> Result {
    let (ui, project) = (&context.ui, context.open(&[])?);
    let marked = Value::Map(match (name.as_deref(), show_secrets) {
        (Some(name), true) => Map::from_iter([(name, project.output(name).await?)]),
        (Some(name), false) => Map::from_iter([(name, project.output_to_show(name).await?)]),
        (None, true) => project.outputs().await?,
        (None, false) => project.outputs_to_show().await?,
    });
    let shown = if show_secrets { marked.revealed() } else { marked.clone() };
    if let Some(value) = name.and_then(|name| shown.field(&name)).filter(|_| !ui.json) {
        ui.exact(&view::json::raw(value));
        if shown.has_secret() {
            ui.note("Pass --show-secrets to see what is masked.");
        }
        return Ok(());
    }
    // The marks say what is secret here; a value that a script reads must be exact.
    let exact = Cleaner::default();
    let secret = view::json::pointers(&marked.secret_paths());
    let fields = json!({"outputs": view::json::masked(&shown, &exact), "secret": secret});
    let lines = view::value::entries(&shown, &exact).into_iter();
    let lines: Vec<_> = lines.map(|line| Line::new(Tone::Plain, line)).collect();
    let none = format!("Stack `{}` has no outputs.", project.stack_name());
    ui.list("outputs", &fields, &lines, &none);
    Ok(())
}
