//! Joins a [`Provider`] to the component's exports.

use std::marker::PhantomData;

use isoform_protocol::json::{FromJson, ToJson, encode, parse};
use isoform_protocol::names::key;

use crate::abi::{self, List, Optional, Parameters, Reply, Text};
use crate::host::report;
use crate::{
    Call, Existence, Finding, Json, Member, MemberChange, Options, Outcome, Problem, Progress,
    Provider, Reading, Result, State, Value,
};

/// Makes a [`Provider`] or [`Catalog`](crate::Catalog) the one that this component exports.
#[macro_export]
macro_rules! export {
    ($provider:ty) => {
        #[allow(unsafe_code, reason = "the canonical ABI")]
        const _: () = {
            type Component = $crate::Exported<$provider>;
            #[cfg(target_arch = "wasm32")]
    $crate::bindings::export_world!(Component with_types_in $crate::abi);
            // Keeps the provider from counting as dead code in native builds.
            let _ = Component::USED;
        };
    };
}

/// A provider as the host calls it.
pub struct Exported<P>(PhantomData<P>);

impl<P: Provider> Exported<P> {
    /// Names the provider's code.
    pub const USED: fn() -> Json = P::describe;
}

/// A panic ends in a trap, which says nothing by itself.
fn report_panics() {
    std::panic::set_hook(Box::new(|panic| report::warn(&format!("the provider {panic}"))));
}

fn reply<T>(work: impl FnOnce() -> Result<T>) -> Reply<T> {
    report_panics();
    work().map_or_else(|error| Reply::Err(problems_out(error.problems)), Reply::Ok)
}

/// `untouched` is the object's existence if the write failed without effect.
fn write(untouched: Existence, work: impl FnOnce() -> Result<Outcome>) -> abi::Outcome {
    report_panics();
    outcome_out(untouched, work())
}

fn outcome_out(untouched: Existence, result: Result<Outcome>) -> abi::Outcome {
    let Outcome { progress, existence, state } = result.unwrap_or_else(|error| Outcome {
        existence: if error.indeterminate { Existence::Unknown } else { untouched },
        progress: Progress::Failed(error.problems),
        state: None,
    });
    let progress = match progress {
        Progress::Done => abi::Progress::Done,
        Progress::Working { message, cursor } => {
            abi::Progress::Working { message: message.into(), cursor: cursor.into() }
        }
        Progress::Waiting { message, cursor } => {
            abi::Progress::Waiting { message: message.into(), cursor: cursor.into() }
        }
        Progress::Failed(problems) => abi::Progress::Failed(problems_out(problems)),
    };
    abi::Outcome { progress, existence, state: Optional::of(state, state_out) }
}

fn problems_out(problems: Vec<Problem>) -> List<abi::Problem> {
    List::of(problems, |Problem { message, path, help }| abi::Problem {
        message: message.into(),
        path: Optional::of(path, Text::from),
        help: Optional::of(help, Text::from),
    })
}

fn json_in(text: Text) -> Result<Json> {
    Ok(parse(&String::from(text))?)
}

fn call_in(call: abi::Call) -> Result<Call> {
    let options = Options::from_json(&json_in(call.options)?);
    let (kind, address, context) = (call.kind.into(), call.address.into(), call.context.into());
    Ok(Call { kind, address, context, plan: String::new(), options })
}

fn call_with_plan(call: abi::Call, plan: Text) -> Result<Call> {
    let mut call = call_in(call)?;
    call.plan = plan.into();
    Ok(call)
}

fn value_in(value: abi::Value) -> Result<Value> {
    let pointers = |list: List<Text>| list.into_vec().into_iter().map(String::from).collect();
    let json = json_in(value.json)?;
    Ok(Value { json, unknown: pointers(value.unknown), secret: pointers(value.secret) })
}

fn value_out(Value { json, unknown, secret }: Value) -> abi::Value {
    let (unknown, secret) = (List::of(unknown, Text::from), List::of(secret, Text::from));
    abi::Value { json: encode(&json).into(), unknown, secret }
}

fn state_in(state: abi::State) -> Result<State> {
    let mut members = Vec::new();
    for abi::Member { id, name, inputs } in state.members.into_vec() {
        members.push(Member { inputs: value_in(inputs)?, id: id.into(), name: name.into() });
    }
    Ok(State {
        inputs: value_in(state.inputs)?,
        outputs: value_in(state.outputs)?,
        kind: state.kind.into(),
        id: state.id.into(),
        schema_version: state.schema_version,
        private: state.private.into(),
        members,
    })
}

fn state_out(state: State) -> abi::State {
    abi::State {
        kind: state.kind.into(),
        id: state.id.into(),
        inputs: value_out(state.inputs),
        outputs: value_out(state.outputs),
        schema_version: state.schema_version,
        private: state.private.into(),
        members: List::of(state.members, |Member { id, name, inputs }| abi::Member {
            id: id.into(),
            name: name.into(),
            inputs: value_out(inputs),
        }),
    }
}

fn member_change_out(member: MemberChange) -> abi::MemberChange {
    abi::MemberChange {
        id: member.id.into(),
        name: member.name.into(),
        action: member.action,
        before: Optional::of(member.before, value_out),
        after: Optional::of(member.after, value_out),
    }
}

fn reading_out(reading: Reading) -> abi::Reading {
    match reading {
        Reading::Found { state, trouble } => {
            let trouble = Optional::of(trouble, Text::from);
            abi::Reading::Found { state: state_out(state), trouble }
        }
        Reading::Missing => abi::Reading::Missing,
        Reading::Failed(error) => abi::Reading::Failed(problems_out(error.problems)),
    }
}

#[allow(missing_docs, reason = "wit/world.wit describes each export")]
impl<P: Provider> Exported<P> {
    pub fn describe((): ()) -> Text {
        report_panics();
        let mut description = P::describe();
        let resources = description.get_mut(key::RESOURCES).and_then(Json::as_object_mut);
        // `read` gets the declared inputs and folds drift into them, unless a type says otherwise.
        for described in resources.into_iter().flat_map(|all| all.values_mut()) {
            if let Json::Object(keys) = described {
                keys.entry(key::FOLDS_DRIFT).or_insert(true.into());
            }
        }
        encode(&description).into()
    }

    pub fn configure(given: Parameters<abi::Value, Text>) -> Reply<abi::Target> {
        let Parameters(config, options, ..) = given;
        reply(|| {
            let target = P::configure(value_in(config)?, &Options::from_json(&json_in(options)?))?;
            Ok(abi::Target { identity: target.identity.into(), context: target.context.into() })
        })
    }

    pub fn check(
        given: Parameters<abi::Call, abi::Value, Optional<abi::Value>>,
    ) -> Reply<abi::Checked> {
        let Parameters(call, inputs, old, ()) = given;
        reply(|| {
            let checked = P::check(&call_in(call)?, value_in(inputs)?, old.lift(value_in)?)?;
            let details = encode(&checked.details.to_json()).into();
            Ok(abi::Checked { inputs: value_out(checked.inputs), details })
        })
    }

    pub fn diff(
        given: Parameters<abi::Call, Optional<abi::State>, abi::Value>,
    ) -> Reply<abi::Difference> {
        let Parameters(call, old, inputs, ()) = given;
        reply(|| {
            let difference = P::diff(&call_in(call)?, old.lift(state_in)?, value_in(inputs)?)?;
            Ok(abi::Difference {
                action: difference.action,
                before: Optional::of(difference.before, value_out),
                after: Optional::of(difference.after, value_out),
                members: List::of(difference.members, member_change_out),
                outputs: Optional::of(difference.outputs, value_out),
                plan: difference.plan.into(),
                details: encode(&difference.details.to_json()).into(),
            })
        })
    }

    pub fn create(given: Parameters<abi::Call, abi::Value, Text>) -> abi::Outcome {
        let Parameters(call, inputs, plan, ()) = given;
        write(Existence::Absent, || P::create(&call_with_plan(call, plan)?, value_in(inputs)?))
    }

    pub fn update(given: Parameters<abi::Call, abi::State, abi::Value, Text>) -> abi::Outcome {
        let Parameters(call, old, inputs, plan) = given;
        write(Existence::Exists, || {
            P::update(&call_with_plan(call, plan)?, state_in(old)?, value_in(inputs)?)
        })
    }

    pub fn delete(Parameters(call, old, ..): Parameters<abi::Call, abi::State>) -> abi::Outcome {
        write(Existence::Exists, || P::delete(&call_in(call)?, state_in(old)?))
    }

    pub fn advance(given: Parameters<abi::Call, abi::State, Text>) -> abi::Outcome {
        let Parameters(call, state, cursor, ()) = given;
        let cursor = String::from(cursor);
        write(Existence::Exists, || P::advance(&call_in(call)?, state_in(state)?, &cursor))
    }

    pub fn read(given: Parameters<abi::Call, List<abi::State>>) -> Reply<List<abi::Reading>> {
        let Parameters(call, states, ..) = given;
        reply(|| {
            let mut batch = Vec::new();
            for state in states.into_vec() {
                batch.push(state_in(state)?);
            }
            Ok(List::of(P::read(&call_in(call)?, batch)?, reading_out))
        })
    }

    pub fn find(given: Parameters<abi::Call, abi::Value>) -> Reply<abi::Finding> {
        let Parameters(call, inputs, ..) = given;
        reply(|| {
            Ok(match P::find(&call_in(call)?, value_in(inputs)?)? {
                Finding::Found(state) => abi::Finding::Found(state_out(state)),
                Finding::Absent => abi::Finding::Absent,
                Finding::Undecided(reason) => abi::Finding::Undecided(reason.into()),
            })
        })
    }

    pub fn upgrade(given: Parameters<abi::Call, abi::State>) -> Reply<abi::State> {
        let Parameters(call, old, ..) = given;
        reply(|| P::upgrade(&call_in(call)?, state_in(old)?).map(state_out))
    }

    pub fn lookup(given: Parameters<abi::Call, abi::Value>) -> Reply<abi::Value> {
        let Parameters(call, inputs, ..) = given;
        reply(|| P::lookup(&call_in(call)?, value_in(inputs)?).map(value_out))
    }
}
