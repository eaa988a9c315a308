//! A release's objects, for the render of a whole stack.

use isoform_kube::{STAND_IN, render, text};
use isoform_sdk::host::report;
use isoform_sdk::{Call, Error, Json, Result, Value, path};

use crate::draft::{Draft, Request};
use crate::release::Release;
use crate::{inputs, source};

/// All that an install would write: the definitions in `crds/`, the objects and the hooks.
pub fn objects(call: &Call, mut inputs: Value) -> Result<Value> {
    if !inputs::is_located(&inputs) {
        return Err(Error::new("its chart or its values files cannot be found yet"));
    }
    for pointer in ["/name", "/namespace"] {
        if !inputs.is_known(pointer) {
            inputs.set(pointer, Json::from(STAND_IN));
        }
    }
    if text(inputs.get("/namespace")).is_empty() {
        inputs.set("/namespace", Json::from("default"));
    }
    let (chart, _) = source::load(&inputs, &[], true)?;
    // Text in the place of a number or a map would break the chart, so there its default stands in.
    for mark in inputs.unknown.clone() {
        let default = path::below(&mark, "/values").and_then(|at| chart.default_value(at));
        if inputs.get(&mark).is_null() && default.is_some_and(|it| !it.is_string() && !it.is_null())
        {
            inputs.remove(&mark);
        }
    }
    let release = &Release::declared(call, &inputs);
    let Draft { definitions, objects, hooks, warnings, .. } =
        Request::first(release, &chart, &inputs).draft()?;
    warnings.iter().for_each(|warning| report::warn(warning));
    Ok(render(definitions.into_iter().chain(objects).chain(hooks).collect()))
}
