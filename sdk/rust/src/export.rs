//! Joins a [`Provider`] to the component's exports.

use std::marker::PhantomData;

use crate::bindings::exports::isoform::provider::lifecycle::Guest;
use crate::bindings::isoform::provider::types as wit;
use crate::host::report;
use crate::value::{encode, parse};
use crate::{
    Call, Existence, Finding, Json, Member, Options, Outcome, Problem, Progress, Provider, Reading,
    Result, State, Value,
};

/// Makes a [`Provider`] or [`Catalog`](crate::Catalog) the one that this component exports.
#[macro_export]
macro_rules! export {
    ($provider:ty) => {
        #[allow(unsafe_code, reason = "the canonical ABI")]
        const _: () = {
            type Component = $crate::Exported<$provider>;
            #[cfg(target_arch = "wasm32")]
    $crate::bindings::export_world!(Component with_types_in $crate::bindings);
            // Keeps the provider from counting as dead code in native builds.
            let _ = Component::USED;
        };
    };
}

/// A provider as the bindings want it.
pub struct Exported<P>(PhantomData<P>);

impl<P: Provider> Exported<P> {
    /// Names the provider's code.
    pub const USED: fn() -> Json = P::describe;
}

type Reply<T> = std::result::Result<T, Vec<Problem>>;

/// A panic ends in a trap, which says nothing by itself.
fn report_panics() {
    std::panic::set_hook(Box::new(|panic| report::warn(&format!("the provider {panic}"))));
}

fn reply<T>(work: impl FnOnce() -> Result<T>) -> Reply<T> {
    report_panics();
    work().map_err(|error| error.problems)
}

/// `untouched` is the object's existence if the write failed without effect.
fn write(untouched: Existence, work: impl FnOnce() -> Result<Outcome>) -> wit::Outcome {
    report_panics();
    outcome_out(untouched, work())
}

fn outcome_out(untouched: Existence, result: Result<Outcome>) -> wit::Outcome {
    let outcome = result.unwrap_or_else(|error| Outcome {
        existence: if error.indeterminate { Existence::Unknown } else { untouched },
        progress: Progress::Failed(error.problems),
        state: None,
    });
    let pending = |message, cursor| wit::Pending { message, cursor };
    let progress = match outcome.progress {
        Progress::Done => wit::Progress::Done,
        Progress::Working { message, cursor } => wit::Progress::Working(pending(message, cursor)),
        Progress::Waiting { message, cursor } => wit::Progress::Waiting(pending(message, cursor)),
        Progress::Failed(problems) => wit::Progress::Failed(problems),
    };
    wit::Outcome { progress, existence: outcome.existence, state: outcome.state.map(state_out) }
}

fn call_in(call: wit::Call, plan: String) -> Result<Call> {
    let options = Options::from(&parse(&call.options)?);
    Ok(Call { kind: call.kind, address: call.address, context: call.context, plan, options })
}

fn value_in(value: wit::Value) -> Result<Value> {
    Ok(Value { json: parse(&value.json)?, unknown: value.unknown, secret: value.secret })
}

fn value_out(value: Value) -> wit::Value {
    wit::Value { json: encode(&value.json), unknown: value.unknown, secret: value.secret }
}

fn state_in(state: wit::State) -> Result<State> {
    let mut members = Vec::with_capacity(state.members.len());
    for member in state.members {
        members.push(Member { id: member.id, name: member.name, inputs: value_in(member.inputs)? });
    }
    Ok(State {
        kind: state.kind,
        id: state.id,
        inputs: value_in(state.inputs)?,
        outputs: value_in(state.outputs)?,
        schema_version: state.schema_version,
        private: state.private,
        members,
    })
}

fn state_out(state: State) -> wit::State {
    let member = |Member { id, name, inputs }| wit::Member { id, name, inputs: value_out(inputs) };
    wit::State {
        kind: state.kind,
        id: state.id,
        inputs: value_out(state.inputs),
        outputs: value_out(state.outputs),
        schema_version: state.schema_version,
        private: state.private,
        members: state.members.into_iter().map(member).collect(),
    }
}

impl<P: Provider> Guest for Exported<P> {
    fn describe() -> String {
        report_panics();
        let mut description = P::describe();
        let resources = description.get_mut("resources").and_then(Json::as_object_mut);
        // `read` gets the declared inputs and folds drift into them, unless a type says otherwise.
        for described in resources.into_iter().flat_map(|all| all.values_mut()) {
            if let Json::Object(keys) = described {
                keys.entry("foldsDrift").or_insert(true.into());
            }
        }
        encode(&description)
    }

    fn configure(config: wit::Value, options: String) -> Reply<wit::Target> {
        let target = reply(|| P::configure(value_in(config)?, &Options::from(&parse(&options)?)))?;
        Ok(wit::Target { identity: target.identity, context: target.context })
    }

    fn check(call: wit::Call, inputs: wit::Value, old: Option<wit::Value>) -> Reply<wit::Checked> {
        let checked = reply(|| {
            let old = old.map(value_in).transpose()?;
            P::check(&call_in(call, String::new())?, value_in(inputs)?, old)
        })?;
        let details = encode(&checked.details.to_json());
        Ok(wit::Checked { inputs: value_out(checked.inputs), details })
    }

    fn diff(
        call: wit::Call,
        old: Option<wit::State>,
        inputs: wit::Value,
    ) -> Reply<wit::Difference> {
        let difference = reply(|| {
            let old = old.map(state_in).transpose()?;
            P::diff(&call_in(call, String::new())?, old, value_in(inputs)?)
        })?;
        let members = difference.members.into_iter().map(|member| wit::MemberChange {
            id: member.id,
            name: member.name,
            action: member.action,
            before: member.before.map(value_out),
            after: member.after.map(value_out),
        });
        Ok(wit::Difference {
            action: difference.action,
            before: difference.before.map(value_out),
            after: difference.after.map(value_out),
            members: members.collect(),
            outputs: difference.outputs.map(value_out),
            plan: difference.plan,
            details: encode(&difference.details.to_json()),
        })
    }

    fn create(call: wit::Call, inputs: wit::Value, plan: String) -> wit::Outcome {
        write(Existence::Absent, || P::create(&call_in(call, plan)?, value_in(inputs)?))
    }

    fn update(call: wit::Call, old: wit::State, inputs: wit::Value, plan: String) -> wit::Outcome {
        write(Existence::Exists, || {
            P::update(&call_in(call, plan)?, state_in(old)?, value_in(inputs)?)
        })
    }

    fn delete(call: wit::Call, old: wit::State) -> wit::Outcome {
        write(Existence::Exists, || P::delete(&call_in(call, String::new())?, state_in(old)?))
    }

    fn advance(call: wit::Call, state: wit::State, cursor: String) -> wit::Outcome {
        write(Existence::Exists, || {
            P::advance(&call_in(call, String::new())?, state_in(state)?, &cursor)
        })
    }

    fn read(call: wit::Call, batch: Vec<wit::State>) -> Reply<Vec<wit::Reading>> {
        let readings = reply(|| {
            let batch = batch.into_iter().map(state_in).collect::<Result<_>>()?;
            P::read(&call_in(call, String::new())?, batch)
        })?;
        let reading = |reading| match reading {
            Reading::Found { state, trouble } => {
                wit::Reading::Found(wit::Found { state: state_out(state), trouble })
            }
            Reading::Missing => wit::Reading::Missing,
            Reading::Failed(error) => wit::Reading::Failed(error.problems),
        };
        Ok(readings.into_iter().map(reading).collect())
    }

    fn find(call: wit::Call, inputs: wit::Value) -> Reply<wit::Finding> {
        Ok(match reply(|| P::find(&call_in(call, String::new())?, value_in(inputs)?))? {
            Finding::Found(state) => wit::Finding::Found(state_out(state)),
            Finding::Absent => wit::Finding::Absent,
            Finding::Undecided(reason) => wit::Finding::Undecided(reason),
        })
    }

    fn upgrade(call: wit::Call, old: wit::State) -> Reply<wit::State> {
        reply(|| P::upgrade(&call_in(call, String::new())?, state_in(old)?)).map(state_out)
    }

    fn lookup(call: wit::Call, inputs: wit::Value) -> Reply<wit::Value> {
        reply(|| P::lookup(&call_in(call, String::new())?, value_in(inputs)?)).map(value_out)
    }
}
