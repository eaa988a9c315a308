//! A provider that misbehaves on request, for the sandbox's tests.
//!
//! Each call carries out the action in its input `do` (see [`actions`]) and returns the result as
//! its outputs. Other inputs bend the reply: `return` stands in for the inputs, `raw` for the text
//! of the outputs, and `unknown` marks them. It uses the bare bindings, since the SDK would keep
//! it honest.

mod actions;

use isoform_sdk::Json;
use isoform_sdk::bindings::exports::isoform::provider::lifecycle::Guest;
use isoform_sdk::bindings::isoform::provider::types::{
    Action, Call, Checked, Difference, Existence, Finding, Found, Outcome, Problem, Progress,
    Reading, State, Target, Value,
};

type Reply<T> = Result<T, Vec<Problem>>;

/// A test overwrites these bytes in the built file with the description that it wants.
static DESCRIPTION: [u8; 4096] = [b'~'; 4096];

/// The provider.
pub struct Rogue;

#[cfg(target_arch = "wasm32")]
#[allow(unsafe_code, reason = "the canonical ABI")]
const _: () = {
    isoform_sdk::bindings::export_world!(Rogue with_types_in isoform_sdk::bindings);
};

fn parse(value: &Value) -> Json {
    value.json.parse().unwrap_or_default()
}

fn plain(json: String) -> Value {
    Value { json, unknown: Vec::new(), secret: Vec::new() }
}

fn returned(inputs: Value) -> Value {
    parse(&inputs).get("return").map_or(inputs, |other| plain(other.to_string()))
}

fn outputs(call: &Call, inputs: &Value) -> Reply<Value> {
    let given = parse(inputs);
    let result = match given["do"][0].as_str() {
        Some("echo") => Ok(format!(r#"{{"inputs": {}, "config": {}}}"#, inputs.json, call.context)),
        Some("flood-reply") => {
            let mebibytes = given["do"][1].as_u64().unwrap_or(3) as usize;
            Ok(format!("\"{}\"", "x".repeat(mebibytes << 20)))
        }
        _ => actions::perform(&given["do"]).map(|result| result.to_string()),
    };
    match result {
        Err(message) if given["quiet"] != true => {
            Err(vec![Problem { message, path: None, help: None }])
        }
        result => {
            let json = given["raw"].as_str().map_or(result.unwrap_or("null".into()), str::to_owned);
            let unknown = given["unknown"].as_str().map(str::to_owned).into_iter().collect();
            Ok(Value { unknown, ..plain(json) })
        }
    }
}

/// With the input `onCreate`, the action waits for the write.
fn planned_outputs(call: &Call, inputs: &Value) -> Reply<Option<Value>> {
    (parse(inputs)["onCreate"] != true).then(|| outputs(call, inputs)).transpose()
}

fn state(call: &Call, inputs: Value) -> Reply<State> {
    Ok(State {
        kind: call.kind.clone(),
        id: parse(&inputs)["id"].as_str().unwrap_or("rogue").into(),
        outputs: outputs(call, &inputs)?,
        inputs: returned(inputs),
        schema_version: 0,
        private: String::new(),
        members: Vec::new(),
    })
}

fn outcome(state: Reply<State>) -> Outcome {
    match state {
        Ok(state) => {
            Outcome { progress: Progress::Done, existence: Existence::Exists, state: Some(state) }
        }
        Err(problems) => Outcome {
            progress: Progress::Failed(problems),
            existence: Existence::Absent,
            state: None,
        },
    }
}

impl Guest for Rogue {
    fn describe() -> String {
        String::from_utf8_lossy(std::hint::black_box(&DESCRIPTION)).into_owned()
    }

    fn configure(config: Value, _: String) -> Reply<Target> {
        Ok(Target { identity: "rogue".into(), context: config.json })
    }

    fn check(call: Call, inputs: Value, _: Option<Value>) -> Reply<Checked> {
        planned_outputs(&call, &inputs)?;
        Ok(Checked { inputs: returned(inputs), details: "{}".into() })
    }

    /// Always `create`, which is wrong if there is an old state.
    fn diff(call: Call, _: Option<State>, inputs: Value) -> Reply<Difference> {
        Ok(Difference {
            action: Action::Create,
            before: None,
            after: None,
            members: Vec::new(),
            outputs: planned_outputs(&call, &inputs)?,
            plan: String::new(),
            details: parse(&inputs)["details"].as_str().unwrap_or("{}").into(),
        })
    }

    fn create(call: Call, inputs: Value, _: String) -> Outcome {
        outcome(state(&call, inputs))
    }

    fn update(call: Call, old: State, inputs: Value, _: String) -> Outcome {
        outcome(state(&call, inputs).map(|new| State { members: old.members, ..new }))
    }

    fn delete(call: Call, old: State) -> Outcome {
        Outcome { existence: Existence::Absent, state: None, ..outcome(state(&call, old.inputs)) }
    }

    fn advance(call: Call, old: State, _: String) -> Outcome {
        outcome(state(&call, old.inputs))
    }

    /// Leaves out the states whose id is `skipped`.
    fn read(call: Call, batch: Vec<State>) -> Reply<Vec<Reading>> {
        let found = |old: State| {
            Ok(Reading::Found(Found { state: state(&call, old.inputs)?, trouble: None }))
        };
        batch.into_iter().filter(|old| old.id != "skipped").map(found).collect()
    }

    fn find(call: Call, inputs: Value) -> Reply<Finding> {
        state(&call, inputs).map(Finding::Found)
    }

    fn upgrade(call: Call, old: State) -> Reply<State> {
        state(&call, old.inputs)
    }

    fn lookup(call: Call, inputs: Value) -> Reply<Value> {
        if call.options.parse::<Json>().is_ok_and(|options| options["purpose"] == "discover") {
            return Ok(plain(r#"[{"kind": "Thing", "name": "found", "id": "rogue"}]"#.into()));
        }
        outputs(&call, &inputs)
    }
}
