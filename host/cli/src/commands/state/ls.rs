//! `isoform state ls`

use clap::Args;
use isoform_model::Address;
use isoform_model::record::Record;
use serde_json::json;

use super::records;
use crate::args::address;
use crate::context::Context;
use crate::failure::Outcome;
use crate::project::Project;
use crate::view::{name, table};

/// List the resources in a stack's state
#[derive(Args)]
#[command(after_help = "Examples:
  isoform state ls
  isoform state ls shop --json")]
pub struct LsArgs {
    /// Only this resource, or those of this component
    #[arg(value_parser = address)]
    address: Option<Address>,
}

pub async fn run(context: &Context, args: &LsArgs) -> Outcome {
    let project = Project::open_for_state(context)?;
    let state = project.state().await?;
    let found = match &args.address {
        Some(address) => records::inside(&state, address)?,
        None => records::sorted(&state),
    };
    let row = |record: &Record| {
        [
            name(&record.address),
            name(record.resource_type()),
            records::status(&state, record).into(),
            name(&record.object.id),
            record.place.cluster.as_ref().map(name).unwrap_or_default(),
        ]
    };
    let last = if state.clusters.is_empty() { "" } else { "CLUSTER" };
    let lines = table::lines(
        ["ADDRESS", "TYPE", "STATUS", "ID", last],
        found.iter().map(|r| row(r)),
        context.ui.columns(),
    );
    let resources: Vec<_> = found.iter().map(|record| records::event(&state, record)).collect();
    let clusters = state.clusters.iter();
    let clusters: Vec<_> =
        clusters.map(|(id, it)| json!({"id": id, "label": it.label, "names": it.names})).collect();
    context.ui.result("resources", &json!({"resources": resources, "clusters": clusters}), &lines);
    if found.is_empty() && !context.ui.is_json() {
        context.ui.note(&format!("Stack `{}` has no resources.", project.stack_name));
    }
    Ok(())
}
