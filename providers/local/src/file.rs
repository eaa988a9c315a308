//! `local:File`
//!
//! A read folds an edit into the inputs. So that it can still be told from what was written, the
//! state's private part then remembers the digest of that.

use isoform_process::{hex, shortest};
use isoform_sdk::host::DoorErrorKind;
use isoform_sdk::host::files::{self, EntryKind};
use isoform_sdk::path::Step;
use isoform_sdk::{
    Action, Call, Checked, Difference, Finding, Json, Loss, Outcome, Problem, REDACTED, Reading,
    Resource, Result, State, Value, json, schema,
};
use sha2::{Digest, Sha256};

pub struct File;

impl Resource for File {
    fn describe(&self) -> Json {
        json!({
            "description": "A file below the project.",
            "restores": true,
            "inputs": {
                "type": "object", "additionalProperties": false, "required": ["path", "content"],
                "properties": {
                    "path": {
                        "description": "Relative to the file that declares it.",
                        "type": "string", "minLength": 1, "x-path": true,
                    },
                    "content": {"description": "Its text.", "type": "string"},
                    "mode": {
                        "description": "Like `'0755'`. By default 0644, or 0600 for a secret.",
                        "type": ["string", "integer"],
                    },
                },
            },
            "outputs": {"type": "object", "properties": {
                "path": {"description": "As declared.", "type": "string"},
                "sha256": {"description": "Of the content, in hex.", "type": "string"},
            }},
        })
    }

    fn check(&self, _: &Call, mut inputs: Value, _: Option<Value>) -> Result<Checked> {
        if inputs.has_secret("/path") {
            let problem = Problem::new("the path is secret, but paths are always shown");
            let help = "`env.*` is always secret: read a plain setting through `config`";
            return Err(problem.at("path").help(help).into());
        }
        if !inputs.is_known("/mode") || inputs.get("/mode").is_null() && !inputs.is_known("") {
            // What is unknown may turn out to be a secret.
            inputs.set("/mode", Value::unknown());
        } else {
            inputs.set("/mode", json!(format!("{:04o}", mode(&inputs)?)));
        }
        let mut checked = Checked::from(inputs);
        if let Some(path) = checked.inputs.str("/path") {
            live_mode(path)?;
            checked.details.claims.push(shortest(path));
        }
        Ok(checked)
    }

    fn diff(&self, call: &Call, old: Option<State>, inputs: Value) -> Result<Difference> {
        if let Some(old) = old.as_ref().filter(|_| call.options.deleting) {
            return plan_delete(old);
        }
        // Another spelling of the same path is no move.
        let stays = old.as_ref().is_some_and(|old| old.id == shortest(path(&inputs)));
        let rules = json!({"properties": {"path": {"x-replace": !stays}}});
        let mut difference = schema::diff(&rules, old.as_ref().map(|old| &old.inputs), &inputs);
        let is_edited = old.is_some_and(|old| !old.private.is_empty());
        if difference.action == Action::Same && is_edited && !keeps_edits(call) {
            difference.action = Action::Update;
            difference.details.reasons.push(Problem::new("it was edited to what is now declared"));
        }
        // A rollback may run in any directory, where a file of this name need not be the stack's.
        let is_rollback = !call.options.restore.json.is_null();
        if is_rollback && is_edited && stays && !keeps_edits(call) && holds(&inputs)? == Some(false)
        {
            let message = format!(
                "`{}` is not as it was written, and the rollback overwrites it",
                path(&inputs)
            );
            difference.details.losses.push(Loss::new(message));
        }
        difference.outputs = Some(outputs(&inputs));
        Ok(difference)
    }

    fn create(&self, call: &Call, inputs: Value) -> Result<Outcome> {
        let path = path(&inputs);
        if holds(&inputs)? == Some(false) {
            let problem = Problem::new(format!("`{path}` exists already, with other content"));
            let help = format!("remove it, or take it over with `options.import: {path}`");
            return Err(problem.at("path").help(help).into());
        }
        write(call, inputs, String::new())
    }

    fn find(&self, call: &Call, inputs: Value) -> Result<Finding> {
        let written = holds(&inputs)? == Some(true);
        Ok(if written { Finding::Found(state(call, inputs)) } else { Finding::Absent })
    }

    fn read(&self, call: &Call, old: State) -> Result<Reading> {
        let (written, imported) = (written(&old), old.outputs.json.is_null());
        let mut inputs = old.inputs;
        let Some(path) = inputs.str("/path").filter(|path| shortest(path) == shortest(&old.id))
        else {
            let problem = Problem::new("only a declared file can be imported");
            return Err(problem.help("declare it, and set `options.import` to its `path`").into());
        };
        let Some(mode) = live_mode(path)? else { return Ok(Reading::Missing) };
        let live = files::read(path)?;
        let private = if imported || note(&live) == written { String::new() } else { written };
        inputs.json["content"] = String::from_utf8_lossy(&live).into_owned().into();
        inputs.json["mode"] = format!("{mode:04o}").into();
        Ok(State { private, ..state(call, inputs) }.into())
    }

    fn update(&self, call: &Call, old: State, inputs: Value) -> Result<Outcome> {
        write(call, inputs, if keeps_edits(call) { old.private } else { String::new() })
    }

    fn delete(&self, _: &Call, old: State) -> Result<Outcome> {
        match files::remove(path(&old.inputs)) {
            Err(error) if error.kind != DoorErrorKind::NotFound => Err(error.into()),
            _ => Ok(Outcome::deleted()),
        }
    }
}

/// Deleting a file loses nothing that the stack did not write, unless someone has edited it.
fn plan_delete(old: &State) -> Result<Difference> {
    let (path, mut difference) = (path(&old.inputs), Difference::from(Action::Same));
    let can_tell = old.inputs.get("/content") != REDACTED;
    if can_tell && live_content(path)?.is_some_and(|live| note(&live) != written(old)) {
        let message = format!("`{path}` was edited by hand, and deleting it loses the edits");
        difference.details.losses.push(Loss { message, ..Loss::default() });
    }
    Ok(difference)
}

/// Whether `ignoreChanges` puts the live content in the place of the declared one.
fn keeps_edits(call: &Call) -> bool {
    let is_content =
        |step: &Step| matches!(step, Step::Any) || *step == Step::Key("content".into());
    call.options.ignore_changes.iter().any(|path| path.iter().all(is_content))
}

/// The [`note`] of what was last written.
fn written(state: &State) -> String {
    if state.private.is_empty() { note(content(&state.inputs)) } else { state.private.clone() }
}

/// More than the bare digest, or the output `sha256` would be masked as a copy of private text.
fn note(content: &[u8]) -> String {
    format!("written:{}", hex(&Sha256::digest(content)))
}

fn path(inputs: &Value) -> &str {
    inputs.str("/path").unwrap_or_default()
}

fn content(inputs: &Value) -> &[u8] {
    inputs.str("/content").unwrap_or_default().as_bytes()
}

fn mode(inputs: &Value) -> Result<u32> {
    let mode = match inputs.get("/mode") {
        Json::Null if inputs.has_secret("/content") => Some(0o600),
        Json::Null => Some(0o644),
        Json::String(text) => u32::from_str_radix(text.trim_start_matches("0o"), 8).ok(),
        // YAML has read `0644` as octal already; these are modes whose zero was forgotten.
        number => {
            let number = number.as_u64().and_then(|number| u32::try_from(number).ok());
            number.filter(|number| ![400, 440, 444, 500].contains(number))
        }
    };
    mode.filter(|mode| (0o400..=0o777).contains(mode)).ok_or_else(|| {
        let problem = Problem::new("this is not the mode of a file that its owner can read");
        let help = "write octal digits in quotes, from '0400' to '0777'; a number with no leading \
                    zero is decimal";
        problem.at("mode").help(help).into()
    })
}

/// None if there is no such file.
fn live_mode(path: &str) -> Result<Option<u32>> {
    let message = match files::stat(path) {
        Ok(entry) if entry.kind != EntryKind::Directory => return Ok(Some(entry.mode & 0o777)),
        Ok(_) => format!("`{path}` is a directory"),
        Err(error) if error.kind == DoorErrorKind::NotFound => return Ok(None),
        Err(error) => error.message,
    };
    Err(Problem::new(message).at("path").into())
}

/// None if there is no such file.
fn live_content(path: &str) -> Result<Option<Vec<u8>>> {
    Ok(live_mode(path)?.map(|_| files::read(path)).transpose()?)
}

/// Whether the file has the declared content; none if there is no such file.
fn holds(inputs: &Value) -> Result<Option<bool>> {
    Ok(live_content(path(inputs))?.map(|live| live == content(inputs)))
}

fn write(call: &Call, inputs: Value, private: String) -> Result<Outcome> {
    files::write(path(&inputs), content(&inputs), mode(&inputs)?)?;
    Ok(Outcome::done(State { private, ..state(call, inputs) }))
}

fn state(call: &Call, inputs: Value) -> State {
    let (id, outputs) = (shortest(path(&inputs)), outputs(&inputs));
    State::new(call, id, inputs, outputs)
}

fn outputs(inputs: &Value) -> Value {
    let mut digest = inputs.part("/content");
    if digest.unknown.is_empty() {
        digest.json = hex(&Sha256::digest(content(inputs))).into();
    }
    let mut outputs = Value::default();
    outputs.set("/path", inputs.part("/path"));
    outputs.set("/sha256", digest);
    outputs
}
