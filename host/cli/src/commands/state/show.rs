//! `isoform state show`

use clap::Args;
use isoform_model::record::Record;
use isoform_model::state::State;
use isoform_model::{Address, Map, Value};
use serde_json::json;

use super::records;
use crate::args::address;
use crate::context::Context;
use crate::failure::Outcome;
use crate::project::Project;
use crate::view::{self, Cleaner, Line, Tone};

/// Show what the state holds of a resource
#[derive(Args)]
#[command(after_help = "Examples:
  isoform state show api
  isoform state show 'dns[www]' --json")]
pub struct ShowArgs {
    /// The resource, or a component
    #[arg(value_parser = address)]
    address: Address,
    /// Print secrets as they are
    #[arg(long)]
    show_secrets: bool,
}

pub async fn run(context: &Context, args: &ShowArgs) -> Outcome {
    let state = Project::open_for_state(context)?.state().await?;
    // A secret may also stand, unmarked, inside another record's text.
    let cleaner = Cleaner::default();
    if !args.show_secrets {
        state.clone().values_mut().for_each(|value| cleaner.0.learn(value));
    }
    let (mut lines, mut events) = (Vec::new(), Vec::new());
    for record in records::inside(&state, &args.address)? {
        let marked = Value::Map(details(&state, record));
        let shown = if args.show_secrets { marked.revealed() } else { marked };
        let status = records::status(&state, record);
        let heading = format!("{} ({}, {status})", record.address, record.resource_type());
        lines.extend((!lines.is_empty()).then(Line::blank));
        lines.push(Line::new(Tone::Strong, view::name(heading)));
        let entries = view::value::entries(&shown, &cleaner).into_iter();
        lines.extend(entries.map(|line| Line::new(Tone::Plain, format!("  {line}"))));

        let mut event = records::event(&state, record);
        for (key, value) in shown.as_map().into_iter().flat_map(Map::iter) {
            event[key] = view::json::masked(value, &cleaner);
        }
        events.push(event);
    }
    context.ui.result("resources", &json!({"resources": events}), &lines);
    Ok(())
}

fn details(state: &State, record: &Record) -> Map {
    let Record { object, metadata, .. } = record;
    let list = |items: Vec<Value>| (!items.is_empty()).then(|| Value::from(items));
    let needed = record.dependencies.iter().filter_map(|key| state.records.get(key));
    let entries = [
        ("id", Some(object.id.value().clone())),
        ("cluster", record.place.cluster.as_deref().map(Value::from)),
        ("dependsOn", list(needed.map(|other| other.address.as_str().into()).collect())),
        ("protect", metadata.protect.then_some(true.into())),
        ("retainOnDelete", metadata.retain.then_some(true.into())),
        ("inputs", Some(object.inputs.clone())),
        ("outputs", Some(object.outputs.clone())),
        ("members", list(object.members.iter().map(|it| it.name.as_str().into()).collect())),
    ];
    entries.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}
