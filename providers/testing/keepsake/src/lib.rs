//! Notes in files. Each release keeps a build of this in `tests/compatibility`, and every later
//! release must run that build.

use std::hint::black_box;

use isoform_sdk::bindings::isoform::provider::{cache, cluster, exec, http, report};
use isoform_sdk::host::{DoorErrorKind, files, system};
use isoform_sdk::{
    Call, Catalog, Error, Finding, Json, Outcome, Reading, Resource, Result, State, Value, json,
    serde_json,
};

struct Keepsake;

impl Catalog for Keepsake {
    const RESOURCES: &[(&str, &dyn Resource)] = &[("Note", &Note)];

    fn manifest() -> Json {
        import_everything();
        json!({
            "name": "keepsake",
            "version": env!("CARGO_PKG_VERSION"),
            "grants": {"files": "write"},
        })
    }
}

isoform_sdk::export!(Keepsake);

/// Keeps the imports that notes do not need, so that a host which changed one cannot load this.
fn import_everything() {
    black_box([
        cache::get as *const (),
        cache::put as _,
        cluster::discover as _,
        cluster::info as _,
        cluster::send as _,
        cluster::watch as _,
        exec::Process::next as _,
        exec::spawn as _,
        files::digest as _,
        files::entries as _,
        files::glob as _,
        http::Response::headers as _,
        http::Response::read as _,
        http::Response::status as _,
        http::send as _,
        report::progress as _,
        system::now as _,
        system::random as _,
    ]);
}

struct Note;

impl Resource for Note {
    fn describe(&self) -> Json {
        json!({
            "inputs": {"required": ["path", "text"], "properties": {
                "path": {"type": "string", "x-path": true, "x-replace": true},
                "text": {"type": "string"},
                "pin": {"description": "Kept only in the state.", "x-secret": true},
                "hold": {"description": "A create hangs while this file exists.", "x-path": true},
            }},
            "outputs": {"properties": {"receipt": {"x-secret": true}}},
        })
    }

    fn create(&self, call: &Call, inputs: Value) -> Result<Outcome> {
        write(&inputs, &call.options.token)?;
        while inputs.str("/hold").is_some_and(|hold| files::stat(hold).is_ok()) {
            system::sleep(100);
        }
        Ok(Outcome::waiting(state(call, inputs), "the ink is wet", "drying"))
    }

    fn advance(&self, _: &Call, state: State, cursor: &str) -> Result<Outcome> {
        if cursor != "drying" {
            return Err(Error::new(format!("the cursor came back as `{cursor}`")));
        }
        Ok(Outcome::done(state))
    }

    fn find(&self, call: &Call, inputs: Value) -> Result<Finding> {
        let is_own = stored(&inputs)?.is_some_and(|note| note["token"] == call.options.token);
        Ok(if is_own { Finding::Found(state(call, inputs)) } else { Finding::Absent })
    }

    fn read(&self, _: &Call, mut state: State) -> Result<Reading> {
        let Some(note) = stored(&state.inputs)? else { return Ok(Reading::Missing) };
        if note["token"] != state.private {
            return Err(Error::new("the note's token is not the one in the private state"));
        }
        state.inputs.json["text"] = note["text"].clone();
        Ok(state.into())
    }

    fn update(&self, call: &Call, old: State, inputs: Value) -> Result<Outcome> {
        write(&inputs, &old.private)?;
        Ok(Outcome::done(State { private: old.private, ..state(call, inputs) }))
    }

    fn delete(&self, _: &Call, old: State) -> Result<Outcome> {
        match files::remove(path(&old.inputs)) {
            Err(error) if error.kind != DoorErrorKind::NotFound => Err(error.into()),
            _ => Ok(Outcome::deleted()),
        }
    }
}

fn path(inputs: &Value) -> &str {
    inputs.str("/path").unwrap_or_default()
}

fn write(inputs: &Value, token: &str) -> Result<()> {
    let note = json!({"token": token, "text": inputs.get("/text")});
    Ok(files::write(path(inputs), format!("{note}\n").as_bytes(), 0o644)?)
}

fn stored(inputs: &Value) -> Result<Option<Json>> {
    match files::read(path(inputs)) {
        Err(error) if error.kind == DoorErrorKind::NotFound => Ok(None),
        content => Ok(Some(serde_json::from_slice(&content?)?)),
    }
}

fn state(call: &Call, inputs: Value) -> State {
    let pin: String = inputs.str("/pin").unwrap_or_default().chars().rev().collect();
    let (id, outputs) = (path(&inputs).to_owned(), json!({"receipt": pin}));
    State { private: call.options.token.clone(), ..State::new(call, id, inputs, outputs) }
}
