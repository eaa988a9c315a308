//! `isoform output`

use clap::Args;
use isoform_model::{Diagnostic, Map, Value, closest};
use serde_json::json;

use crate::context::Context;
use crate::failure::Outcome;
use crate::project::Project;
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

pub async fn run(context: &Context, args: &OutputArgs) -> Outcome {
    let project = Project::open_for_state(context)?;
    let mut outputs = project.state().await?.outputs.as_map().cloned().unwrap_or_default();
    if let Some(name) = &args.name {
        let value = outputs.get(name).ok_or_else(|| missing(name, &outputs))?;
        outputs = Map::from_iter([(name.as_str(), value.clone())]);
    }
    let marked = Value::Map(outputs);
    let shown = if args.show_secrets { marked.revealed() } else { marked.clone() };

    // The marks say what is secret here; a value that a script reads must be exact.
    let (ui, exact) = (&context.ui, Cleaner::default());
    match args.name.as_ref().and_then(|name| shown.field(name)).filter(|_| !ui.is_json()) {
        Some(value) => ui.exact(&view::value::raw(value)),
        None => {
            let secret = view::json::pointers(&marked.secret_paths());
            let fields = json!({"outputs": view::json::masked(&shown, &exact), "secret": secret});
            let lines = view::value::entries(&shown, &exact).into_iter();
            let lines: Vec<_> = lines.map(|line| Line::new(Tone::Plain, line)).collect();
            ui.result("outputs", &fields, &lines);
            if lines.is_empty() && !ui.is_json() {
                ui.note(&format!("Stack `{}` has no outputs.", project.stack_name));
            }
        }
    }
    if args.name.is_some() && shown.has_secret() && !ui.is_json() {
        ui.note("Pass --show-secrets to see what is masked.");
    }
    Ok(())
}

fn missing(name: &str, outputs: &Map) -> Diagnostic {
    let names: Vec<&str> = outputs.iter().map(|(name, _)| name).collect();
    let help = match closest(name, names.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None if names.is_empty() => "it has none; `isoform up` records them".into(),
        None => format!("it has {}", names.join(", ")),
    };
    Diagnostic::mistake(format!("the stack has no output `{name}`")).with_help(help)
}
