//! Checking what a guest returns, and turning it into the engine's values.

use std::collections::HashSet;
use std::sync::Arc;

use isoform_model::provider::{
    Action, Checked, Details, Difference, Existence, Finding, MemberChange, Outcome, Pending,
    Problem, Progress, Purpose, Reading, Reply,
};
use isoform_model::record::{Member, Object};
use isoform_model::{Value, Wire, printable};

use crate::exchange::{Exchange, Given};
use crate::world::wit;

const MOST_PROBLEMS: usize = 200;

/// How a reply breaks the interface's rules.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct InvalidReply(pub String);

type Validated<T> = Result<T, InvalidReply>;

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Validated<()> {
    if holds { Ok(()) } else { Err(InvalidReply(otherwise())) }
}

fn value(what: &str, wit::Value { json, unknown, secret }: wit::Value) -> Validated<Value> {
    Value::from_wire(&Wire { json, unknown, secret })
        .map_err(|error| InvalidReply(format!("in its {what}, {error}")))
}

fn known(what: &str, wire: wit::Value) -> Validated<Value> {
    let marked = !wire.unknown.is_empty();
    let value = value(what, wire)?;
    require(!(marked && value.has_unknown()), || {
        format!("its {what} hold a part that is unknown")
    })?;
    Ok(value)
}

fn optional(what: &str, wire: Option<wit::Value>) -> Validated<Option<Value>> {
    wire.map(|wire| value(what, wire)).transpose()
}

/// Ids and names are stored, shown and typed by users, so they cannot just be escaped.
pub(crate) fn plain(what: &str, text: String) -> Validated<String> {
    let fits = text.len() <= 4096 && !text.contains('\n') && printable(&text) == text;
    require(fits, || format!("its {what} has a control character or is over 4096 bytes long"))?;
    Ok(text)
}

fn action(action: wit::Action) -> Action {
    match action {
        wit::Action::Same => Action::Same,
        wit::Action::Create => Action::Create,
        wit::Action::Update => Action::Update,
        wit::Action::Replace => Action::Replace,
        wit::Action::Delete => Action::Delete,
    }
}

impl Exchange {
    /// Converts the reply to a call that writes nothing.
    pub fn reply<W, T>(
        &self,
        reply: Result<W, Vec<wit::Problem>>,
        convert: impl FnOnce(W) -> Validated<T>,
    ) -> wasmtime::Result<Reply<T>> {
        Ok(match reply {
            Ok(answer) => Ok(convert(answer)?),
            Err(problems) => Err(self.problems(problems)),
        })
    }

    fn problems(&self, problems: Vec<wit::Problem>) -> Vec<Problem> {
        let convert = |wit::Problem { message, path, help }| Problem { message, path, help };
        let mut problems: Vec<_> = problems.into_iter().take(MOST_PROBLEMS).map(convert).collect();
        problems.iter_mut().for_each(|problem| self.clean(problem));
        let (name, settings) =
            (&self.bound.loaded.name, self.bound.loaded.shared.capabilities.settings());
        for problem in problems.iter().filter(|_| self.log.saw_environment()) {
            if let Some(refusal) = crate::wasi::withheld_variable(name, &problem.message, settings)
            {
                self.log.refused(&refusal);
            }
        }
        if problems.is_empty() {
            problems.push(Problem::new(format!("provider `{name}` failed without saying why")));
        }
        problems
    }

    fn clean(&self, Problem { message, path, help }: &mut Problem) {
        for text in [message].into_iter().chain(path).chain(help) {
            *text = self.log.clean(text);
        }
    }

    pub fn details(&self, json: &str) -> Validated<Details> {
        if matches!(json, "" | "{}" | "null") {
            return Ok(Details::default());
        }
        let details = serde_json::from_str::<Details>(json);
        let mut details =
            details.map_err(|error| InvalidReply(format!("in its details, {error}")))?;
        let Details { needs, stale, in_use, origins, warnings, reasons, .. } = &mut details;
        warnings.truncate(MOST_PROBLEMS);
        let keyed = needs.iter_mut().chain(stale).chain(in_use).chain(origins);
        let keyed = keyed.map(|keyed| &mut keyed.problem);
        keyed.chain(warnings).chain(reasons).for_each(|problem| self.clean(problem));
        let Details { losses, delete_warning, owned_by, .. } = &mut details;
        let losses =
            losses.iter_mut().flat_map(|it| it.contents.iter_mut().chain([&mut it.message]));
        losses.chain(delete_warning).chain(owned_by).for_each(|text| *text = self.log.clean(text));
        Ok(details)
    }

    pub fn checked(&self, checked: wit::Checked, given: &Given) -> Validated<Checked> {
        let mut inputs = value("inputs", checked.inputs)?;
        let widened = self.context.widened(&self.call.kind, &inputs);
        if let Some(path) = widened.first() {
            return Err(InvalidReply(format!(
                "it set `{path}` to a file, address or command that neither the stack file nor the \
                 schema's `default` names"
            )));
        }
        given.credentials.restore(&mut inputs);
        Ok(Checked { inputs, details: self.details(&checked.details)? })
    }

    pub fn difference(&self, difference: wit::Difference, exists: bool) -> Validated<Difference> {
        let own = action(difference.action);
        let fits = own != Action::Delete && (own == Action::Create) != exists;
        require(fits || self.call.options.deleting, || {
            let allowed = if exists {
                "`same`, `update` or `replace`, as there is an"
            } else {
                "`create`, as there is no"
            };
            format!("the action must be {allowed} old state")
        })?;
        let member = |change: wit::MemberChange| {
            Ok(MemberChange {
                id: plain("member's id", change.id)?,
                name: plain("member's name", change.name)?,
                action: action(change.action),
                before: optional("member's `before`", change.before)?,
                after: optional("member's `after`", change.after)?,
            })
        };
        Ok(Difference {
            action: own,
            before: optional("`before`", difference.before)?,
            after: optional("`after`", difference.after)?,
            members: difference.members.into_iter().map(member).collect::<Validated<_>>()?,
            outputs: optional("outputs", difference.outputs)?,
            plan: difference.plan,
            details: self.details(&difference.details)?,
        })
    }

    /// A state whose inputs name no file, address or command that the user's did not.
    fn object(&self, state: wit::State, given: &Given) -> Validated<Object> {
        let mut object = self.unrestricted(state, given)?;
        // An import without inputs writes them into the stack file, where the user sees them.
        if self.call.options.import && given.inputs.is_null() {
            return Ok(object);
        }
        // Refusing the state would lose track of a real object, so only the property is put back.
        let widened = self.context.widened(&object.kind, &object.inputs);
        for path in widened.iter().rev() {
            // What was harmless text under one kind may be a path under another.
            match given.inputs.get(path).filter(|_| object.kind == self.call.kind) {
                Some(part) => object.inputs.set(path, part),
                None => object.inputs.remove(path),
            }
        }
        Ok(object)
    }

    /// A state whose inputs may name anything, since `upgrade` may move properties about.
    pub fn unrestricted(&self, state: wit::State, given: &Given) -> Validated<Object> {
        let kind: Arc<str> = match state.kind {
            kind if kind.is_empty() || *kind == *self.call.kind => self.call.kind.clone(),
            kind => plain("kind", kind)?.into(),
        };
        let described = self.bound.description().resource(&kind);
        let described =
            described.ok_or_else(|| InvalidReply(format!("it describes no resource `{kind}`")))?;
        let mut ids = HashSet::new();
        if let Some(twice) = state.members.iter().find(|member| !ids.insert(&member.id)) {
            return Err(InvalidReply(format!("two members have the id `{}`", twice.id)));
        }
        let member = |member: wit::Member| {
            let mut inputs = known("member's inputs", member.inputs)?;
            given.members.get(&member.id).into_iter().for_each(|own| own.restore(&mut inputs));
            Ok(Member {
                id: plain("member's id", member.id)?,
                name: plain("member's name", member.name)?,
                inputs,
            })
        };
        let mut inputs = known("inputs", state.inputs)?;
        given.credentials.restore(&mut inputs);
        let private = Some(state.private).filter(|private| !private.is_empty());
        Ok(Object {
            kind,
            id: plain("id", state.id)?.into(),
            inputs,
            outputs: known("outputs", state.outputs)?,
            // By claiming an old version, a provider could have its state pass through `upgrade`.
            schema_version: described.schema_version,
            private: private.map_or(Value::Null, |private| Value::from(private).secret()),
            members: state.members.into_iter().map(member).collect::<Validated<_>>()?,
        })
    }

    /// `untouched` is what a create or an update says if it has had no effect.
    pub fn outcome(
        &self,
        outcome: wit::Outcome,
        given: &Given,
        untouched: Option<Existence>,
    ) -> wasmtime::Result<Reply<Outcome>> {
        let pending = |own: wit::Pending| Pending {
            message: self.log.clean(&own.message),
            cursor: own.cursor,
        };
        let progress = match outcome.progress {
            wit::Progress::Done => Progress::Done,
            wit::Progress::Working(own) => Progress::Working(pending(own)),
            wit::Progress::Waiting(own) => Progress::Waiting(pending(own)),
            wit::Progress::Failed(problems) => Progress::Failed(self.problems(problems)),
        };
        let mut existence = match outcome.existence {
            wit::Existence::Exists => Existence::Exists,
            wit::Existence::Absent => Existence::Absent,
            wit::Existence::Unknown => Existence::Unknown,
        };
        if outcome.state.is_none() {
            let creating = untouched == Some(Existence::Absent);
            let failed = matches!(progress, Progress::Failed(_));
            require(failed || !creating, || "it neither failed nor returned a state".into())?;
            // A claim of no effect is not believed once a service has accepted one of its requests.
            if failed && untouched == Some(existence) && self.context.may_have_written() {
                existence = Existence::Unknown;
            }
        }
        let object = outcome.state.map(|state| self.object(state, given)).transpose()?;
        Ok(Ok(Outcome { progress, existence, object }))
    }

    pub fn readings(
        &self,
        readings: Vec<wit::Reading>,
        given: &[Given],
    ) -> Validated<Vec<Reading>> {
        let (got, wanted) = (readings.len(), given.len());
        require(got == wanted, || format!("it gave {got} readings for {wanted} resources"))?;
        let reading = |(reading, given)| {
            Ok(match reading {
                wit::Reading::Found(wit::Found { state, trouble }) => Reading::Found {
                    object: self.object(state, given)?,
                    trouble: trouble.map(|text| self.log.clean(&text)),
                },
                wit::Reading::Missing => Reading::Missing,
                wit::Reading::Failed(problems) => Reading::Failed(self.problems(problems)),
            })
        };
        readings.into_iter().zip(given).map(reading).collect()
    }

    pub fn finding(&self, finding: wit::Finding, given: &Given) -> Validated<Finding> {
        Ok(match finding {
            wit::Finding::Found(state) => Finding::Found(self.object(state, given)?),
            wit::Finding::Absent => Finding::Absent,
            wit::Finding::Undecided(reason) => Finding::Undecided(self.log.clean(&reason)),
        })
    }

    pub fn looked_up(&self, outputs: wit::Value, given: &Given) -> Validated<Value> {
        let lenient = self.call.options.purpose != Purpose::Data || given.inputs.has_unknown();
        if lenient { value("outputs", outputs) } else { known("outputs", outputs) }
    }
}
