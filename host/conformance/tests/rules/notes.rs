//! A provider of notes in memory, which is sound unless it is given a fault.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex};

use async_trait::async_trait;
use isoform_model::Value;
use isoform_model::description::Description;
use isoform_model::provider::{
    Action, Call, Checked, Difference, Existence, Finding, Instance, Outcome, Pending, Problem,
    Progress, Provider, Reading, Reply, Report,
};
use isoform_model::record::Object;
use serde_json::json;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    RenamesInEachRun,
    BreaksItsPromise,
    LosesTheReplyToCreate,
    NeverGetsReady,
    FindsNothing,
    FindsByTitle,
    ReadsAnotherId,
    ReadsInCapitals,
    RefusesUnknowns,
    GuessesUnknowns,
    TakesUnknownForSame,
    NeedsTheNetwork,
    ImportsOnlyItsOwn,
    UpdatesNothing,
    MovesAStableOutput,
    CannotRepeatAnUpdate,
    ReadsTheState,
    NeverReplaces,
    DeletesTheSuccessor,
    DeletesNothing,
    CannotDeleteTwice,
    RefusesToDelete,
    LogsThePassword,
    EncodesThePassword,
    NamesByThePassword,
    LooksUpWrongly,
}
use Fault::*;

static DESCRIPTION: LazyLock<Description> = LazyLock::new(|| {
    let text = json!({"type": "string"});
    let note = json!({
        "timeoutSeconds": 1,
        "inputs": {"additionalProperties": false, "required": ["title"], "properties": {
            "title": text, "body": text, "slug": text, "password": {"x-secret": true},
        }},
        "outputs": {"properties": {"born": {"x-stable": true}}},
    });
    let all = json!({
        "name": "notes", "version": "1", "resources": {"Note": note}, "lookups": {"Echo": {}},
    });
    serde_json::from_value(all).unwrap()
});

struct Note {
    token: String,
    inputs: Value,
    revision: usize,
}

#[derive(Clone, Default)]
pub struct Notes {
    fault: Option<Fault>,
    notes: Arc<Mutex<BTreeMap<String, Note>>>,
}

fn text<'a>(inputs: &'a Value, key: &str) -> &'a str {
    inputs.field(key).and_then(Value::as_str).unwrap_or_default()
}

fn done(object: Option<Object>) -> Outcome {
    let existence = if object.is_some() { Existence::Exists } else { Existence::Absent };
    Outcome { progress: Progress::Done, existence, object }
}

fn failed(why: &str) -> Outcome {
    Outcome::failed(vec![Problem::new(why)], Existence::Unknown)
}

fn waiting(object: Object) -> Outcome {
    let pending = Pending { message: "the ink is wet".into(), cursor: String::new() };
    Outcome { progress: Progress::Waiting(pending), ..done(Some(object)) }
}

impl Notes {
    pub fn new(fault: Option<Fault>) -> Self {
        Self { fault, ..Self::default() }
    }

    pub fn count(&self) -> usize {
        self.notes.lock().unwrap().len()
    }

    fn has(&self, fault: Fault) -> bool {
        self.fault == Some(fault)
    }

    fn object(&self, id: &str) -> Option<Object> {
        let notes = self.notes.lock().unwrap();
        let Note { inputs, revision, .. } = notes.get(id)?;
        let password = text(inputs, "password");
        let outputs = json!({
            "title": text(inputs, "title"),
            "born": if self.has(MovesAStableOutput) { *revision } else { 0 },
            // The engine marks this copy by itself.
            "link": format!("notes://{password}@{id}"),
            "key": self.has(EncodesThePassword).then(|| hex::encode(password)),
        });
        let (id, inputs) = (id.into(), inputs.clone());
        Some(Object { id, inputs, outputs: outputs.into(), ..Object::default() })
    }
}

#[async_trait]
impl Provider for Notes {
    fn description(&self) -> &Description {
        &DESCRIPTION
    }

    fn offline(&self) -> Arc<dyn Instance> {
        Arc::new(self.clone())
    }
}

#[async_trait]
impl Instance for Notes {
    async fn check(&self, call: &Call, inputs: &Value, old: Option<&Value>) -> Reply<Checked> {
        if self.has(RefusesUnknowns) && inputs.has_unknown()
            || self.has(NeedsTheNetwork) && call.options.offline
        {
            return Err(vec![Problem::new("cannot tell")]);
        }
        let mut inputs = inputs.clone();
        if self.has(GuessesUnknowns) {
            inputs.unknown_paths().iter().for_each(|path| inputs.set(path, "guess".into()));
        }
        let kept = old.filter(|_| !self.has(RenamesInEachRun)).map(|old| text(old, "slug"));
        let slug = kept.filter(|slug| !slug.is_empty()).unwrap_or(&call.options.seed[..12]);
        inputs.set(&"slug".parse().unwrap(), slug.into());
        Ok(Checked { inputs, ..Checked::default() })
    }

    async fn diff(&self, _: &Call, old: Option<&Object>, inputs: &Value) -> Reply<Difference> {
        let action = match old.map(|old| &old.inputs) {
            None => Action::Create,
            Some(old) if old.same_data(inputs) => Action::Same,
            Some(_) if self.has(TakesUnknownForSame) && inputs.has_unknown() => Action::Same,
            Some(old) if text(old, "title") == text(inputs, "title") => Action::Update,
            Some(_) if self.has(NeverReplaces) => Action::Update,
            Some(_) => Action::Replace,
        };
        let title = if self.has(BreaksItsPromise) { "another" } else { text(inputs, "title") };
        let outputs = Some(json!({"title": title}).into());
        Ok(Difference { action, outputs, ..Difference::default() })
    }

    async fn create(&self, call: &Call, inputs: &Value, _: &str) -> Outcome {
        let (token, password) = (call.options.token.clone(), text(inputs, "password"));
        if self.has(LogsThePassword) {
            (call.report)(Report::Info(format!("signing in with {password}")));
        }
        let id = format!("{token}{}", if self.has(NamesByThePassword) { password } else { "" });
        let note = Note { token, inputs: inputs.clone(), revision: 0 };
        self.notes.lock().unwrap().insert(id.clone(), note);
        if self.has(LosesTheReplyToCreate) {
            return failed("the connection was reset");
        }
        waiting(self.object(&id).unwrap())
    }

    async fn update(&self, _: &Call, old: &Object, inputs: &Value, _: &str) -> Outcome {
        if self.has(CannotRepeatAnUpdate) && old.inputs.same_data(inputs) {
            return failed("nothing to change");
        }
        if !self.has(UpdatesNothing) {
            let mut notes = self.notes.lock().unwrap();
            let Some(note) = notes.get_mut(old.id.as_str()) else { return failed("404") };
            (note.inputs, note.revision) = (inputs.clone(), note.revision + 1);
        }
        done(Some(Object { inputs: inputs.clone(), ..self.object(&old.id).unwrap() }))
    }

    async fn delete(&self, _: &Call, old: &Object) -> Outcome {
        let mut notes = self.notes.lock().unwrap();
        match self.fault {
            Some(DeletesNothing) => {}
            Some(RefusesToDelete) => return failed("403"),
            Some(CannotDeleteTwice) if !notes.contains_key(old.id.as_str()) => {
                return failed("404");
            }
            Some(DeletesTheSuccessor) => notes.clear(),
            _ => drop(notes.remove(old.id.as_str())),
        }
        done(None)
    }

    async fn advance(&self, _: &Call, object: &Object, _: &str) -> Outcome {
        match self.fault {
            Some(NeverGetsReady) => waiting(object.clone()),
            _ => done(self.object(&object.id)),
        }
    }

    async fn read(&self, call: &Call, batch: &[Object]) -> Reply<Vec<Reading>> {
        let read = |old: &Object| {
            let Some(mut object) = self.object(&old.id) else { return Reading::Missing };
            match self.fault {
                Some(ImportsOnlyItsOwn) if call.options.token != old.id.as_str() => {
                    return Reading::Missing;
                }
                Some(ReadsAnotherId) => object.id = format!("{}/", object.id).into(),
                Some(ReadsTheState) if !old.inputs.is_null() => object = old.clone(),
                Some(ReadsInCapitals) => {
                    let body = text(&object.inputs, "body").to_uppercase();
                    object.inputs.set(&"body".parse().unwrap(), body.into());
                }
                _ => {}
            }
            Reading::Found { object, trouble: None }
        };
        Ok(batch.iter().map(read).collect())
    }

    async fn find(&self, call: &Call, inputs: &Value) -> Reply<Finding> {
        let matches = |note: &Note| match self.fault {
            Some(FindsNothing) => false,
            Some(FindsByTitle) => text(&note.inputs, "title") == text(inputs, "title"),
            _ => note.token == call.options.token,
        };
        let id = self.notes.lock().unwrap().iter().find(|(_, n)| matches(n)).map(|n| n.0.clone());
        Ok(id.and_then(|id| self.object(&id)).map_or(Finding::Absent, Finding::Found))
    }

    async fn lookup(&self, _: &Call, inputs: &Value) -> Reply<Value> {
        Ok(if self.has(LooksUpWrongly) { Value::Null } else { inputs.clone() })
    }
}
