//! The Kubernetes provider: any kind as `apiVersion/Kind`, and `Manifests` for files.

mod discover;
mod files;
mod images;
mod import;
#[cfg(target_arch = "wasm32")]
mod libc;
mod lookup;
mod manifests;
mod naming;
mod resource;
mod rollback;
mod single;
mod work;

use isoform_kube::{Inspector, provider, text};
use isoform_sdk::{
    Call, Checked, Difference, Finding, Json, Outcome, Provider, Purpose, Reading, Result, State,
    Value,
};

use crate::resource::MANIFESTS;

struct Kubernetes;

isoform_sdk::export!(Kubernetes);

impl Provider for Kubernetes {
    fn describe() -> Json {
        provider::describe(include_str!("description.json"), env!("CARGO_PKG_VERSION"))
    }

    fn check(call: &Call, inputs: Value, old: Option<Value>) -> Result<Checked> {
        match call.kind.as_str() {
            MANIFESTS => manifests::check(call, inputs, old),
            _ => single::check(call, inputs, old),
        }
    }

    fn diff(call: &Call, old: Option<State>, inputs: Value) -> Result<Difference> {
        match call.kind.as_str() {
            _ if call.options.deleting => work::plan_delete(call, old.unwrap_or_default()),
            MANIFESTS => manifests::diff(call, old, inputs),
            _ => single::diff(call, old, inputs),
        }
    }

    fn create(call: &Call, inputs: Value) -> Result<Outcome> {
        match call.kind.as_str() {
            MANIFESTS => manifests::write(call, None, inputs),
            _ => single::write(call, None, inputs),
        }
    }

    fn update(call: &Call, old: State, inputs: Value) -> Result<Outcome> {
        match call.kind.as_str() {
            MANIFESTS => manifests::write(call, Some(old), inputs),
            _ => single::write(call, Some(old), inputs),
        }
    }

    fn delete(call: &Call, old: State) -> Result<Outcome> {
        work::delete(call, old)
    }

    fn advance(call: &Call, state: State, cursor: &str) -> Result<Outcome> {
        work::advance(call, state, cursor)
    }

    fn read(call: &Call, batch: Vec<State>) -> Result<Vec<Reading>> {
        if call.kind != MANIFESTS {
            return single::read(call, batch);
        }
        let inspector = &mut Inspector::default();
        let read = |state| manifests::read(call, inspector, state).unwrap_or_else(Reading::Failed);
        Ok(batch.into_iter().map(read).collect())
    }

    fn find(call: &Call, inputs: Value) -> Result<Finding> {
        match call.kind.as_str() {
            // Its create writes nothing until the members are on record.
            MANIFESTS => Ok(Finding::Absent),
            _ => single::find(call, inputs),
        }
    }

    fn lookup(call: &Call, inputs: Value) -> Result<Value> {
        match call.options.purpose {
            Purpose::Data => lookup::live(call, &inputs).or_else(|why| lookup::excuse(call, why)),
            Purpose::Render => lookup::render(call, inputs),
            Purpose::Discover => discover::discover(call, text(inputs.get("/namespace"))),
        }
    }
}
