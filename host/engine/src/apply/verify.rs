//! Success means that the preview came true: an updated object is read back.

use std::collections::HashMap;
use std::slice;
use std::time::Duration;

use isoform_model::provider::{Action, Call, Problem, Reading, Reply};
use isoform_model::record::{Health, Member, Object, Record};
use isoform_model::{Diagnostic, Path, Value};
use tokio::time::sleep;

use super::write::Write;
use crate::diagnostics::Fallible;
use crate::planning::Decision;
use crate::values::{FieldChange, changes};

/// Before each further read, since many services show a write only after a moment.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(3)];

/// A field that the write was to change.
struct Field<'a> {
    /// The member that has it, if the resource itself does not.
    member: Option<&'a Member>,
    path: Path,
    before: Option<Value>,
    /// What the preview gave as its old value, if the provider chose that.
    shown: Option<Value>,
}

impl Write<'_> {
    /// Fails if a field that the step changes has the value still that it had in `old`.
    pub(super) async fn verify(&self, mut call: Call, old: &Object) -> Fallible<()> {
        let (run, decision, locator) = (self.run, self.decision, &self.decision.locator);
        let written = &*self.stored()?;
        let fields = changed_fields(decision, old, &written.object);
        let verified = decision.provider.description().verifies_writes;
        if verified || fields.is_empty() || decision.difference.action == Action::Same {
            return Ok(());
        }
        call.options.import = false;
        let mut pauses = PAUSES.into_iter();
        let (live, problems) = loop {
            let read = self.read_back(&call, written, &fields);
            match (run.engine.interrupt.run_until_cancelled(read).await, pauses.next()) {
                (None | Some(Ok(None)), _) => return Ok(()),
                (Some(Ok(Some(unchanged))), None) => break unchanged,
                (Some(Err(problems)), None) => {
                    let error = Diagnostic::error("it was written, but could not be read back");
                    return Err([vec![locator.at("", error)], locator.errors(problems)].concat());
                }
                (Some(_), Some(pause)) => sleep(pause).await,
            }
        };
        let unready = |record: &mut Record| {
            record.health = Health::Unready;
            record.observe(live);
        };
        run.state.commit(run.state.edit(&written.key, unready)).await?;
        Err(locator.errors(problems))
    }

    /// The live object, with a problem for each of `fields` that is as it was; none if all changed.
    async fn read_back(
        &self,
        call: &Call,
        written: &Record,
        fields: &[Field<'_>],
    ) -> Reply<Option<(Object, Vec<Problem>)>> {
        let (run, Decision { provider, draft, .. }) = (self.run, self.decision);
        let read = provider.instance.read(call, slice::from_ref(&written.object));
        let live = match run.calls.work(read).await?.pop() {
            Some(Reading::Found { object, .. }) => object,
            Some(Reading::Failed(problems)) => return Err(problems),
            // A finished Job may be gone already.
            Some(Reading::Missing) | None => return Ok(None),
        };
        let live = run.validate_reply(provider, written, live)?;
        let unchanged = fields.iter().filter(|field| field.is_unchanged_in(&live));
        let problems: Vec<Problem> = unchanged.map(Field::problem).collect();
        if problems.is_empty() {
            return Ok(None);
        }
        // Only the provider knows whether the old value means the same as the new.
        let diff = provider.instance.diff(call, Some(&live), &draft.object.inputs);
        let differs = run.calls.work(diff).await?.action != Action::Same;
        Ok(differs.then_some((live, problems)))
    }
}

fn changed_fields<'a>(decision: &Decision, old: &Object, written: &'a Object) -> Vec<Field<'a>> {
    let had: HashMap<&String, &Value> = old.members.iter().map(|m| (&m.id, &m.inputs)).collect();
    let mut fields = Vec::new();
    for member in &written.members {
        let Some(inputs) = had.get(&member.id) else { continue };
        for FieldChange { path, before, .. } in changes(Some(inputs), Some(&member.inputs)) {
            fields.push(Field { member: Some(member), path, before, shown: None });
        }
    }
    let inputs = &decision.draft.object.inputs;
    for FieldChange { path, before, .. } in changes(Some(&old.inputs), Some(inputs)) {
        // A field that is declared for the first time had the live value that the preview showed.
        let shown = decision.difference.before.as_ref().and_then(|live| live.get(&path));
        fields.push(Field { member: None, path, before, shown });
    }
    fields
}

impl Field<'_> {
    fn is_unchanged_in(&self, live: &Object) -> bool {
        let inputs = match self.member {
            Some(own) => live.members.iter().find(|it| it.id == own.id).map(|it| &it.inputs),
            None => Some(&live.inputs),
        };
        inputs.is_some_and(|inputs| match (inputs.get(&self.path), &self.before) {
            (Some(now), Some(before)) => now.same_data(before),
            (Some(now), None) => self.shown.as_ref().is_some_and(|shown| now.same_data(shown)),
            (None, before) => before.is_none(),
        })
    }

    fn problem(&self) -> Problem {
        let owner = self.member.map(|member| format!(" of {}", member.name)).unwrap_or_default();
        let had_one = self.before.is_some() || self.shown.is_some();
        let what = if had_one { "has its old value" } else { "is not set" };
        Problem {
            message: format!("the write was accepted, but `{}`{owner} still {what}", self.path),
            path: self.member.is_none().then(|| self.path.to_string()),
            help: Some(
                "if something else sets it, list it in `options.ignoreChanges`; if it cannot \
                 change in place, use `--replace`"
                    .into(),
            ),
        }
    }
}
