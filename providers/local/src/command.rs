//! `local:Command`
//!
//! The engine repeats an update or delete that was cut off. So each first has a mark stored in the
//! state, and runs its command in `advance`: a mark that is still there tells of a crash.

use isoform_process::{Deadline, Echo, MOST_STDOUT, Vocabulary, check_names, text};
use isoform_sdk::host::{DoorErrorKind, exec, files, report};
use isoform_sdk::{
    Action, Call, Checked, Difference, Finding, Inspection, Json, Outcome, Problem, Reading,
    Resource, Result, State, Value, json, schema,
};

/// The inputs whose change runs the command again.
const EFFECTIVE: [&str; 6] = ["create", "update", "triggers", "env", "stdin", "dir"];

/// Marks, kept in the state's private part.
const UPDATING: &str = "updating";
const DELETING: &str = "deleting";
const FAILED: &str = "failed";

/// Systems limit the size of a variable.
const LONGEST_VARIABLE: usize = 64 << 10;

pub struct Command;

impl Resource for Command {
    fn describe(&self) -> Json {
        let scalar = json!({"type": ["string", "number", "boolean"]});
        let command = |when: &str| {
            json!({
                "description": format!("{when} A list of arguments, or a script for `sh`, which is \
                                        never interpolated."),
                "type": ["string", "array"], "items": scalar, "minItems": 1, "minLength": 1,
                "x-command": true, "x-literal": true,
            })
        };
        json!({
            "description": "A command that runs once, and again when its inputs change.",
            "guardRenames": true,
            "restores": true,
            "inputs": {
                "type": "object", "additionalProperties": false, "required": ["create"],
                "properties": {
                    "create": command("Runs first, and after a change if there is no `update`."),
                    "update": command("Runs after a change."),
                    "delete": command("Runs when the resource is deleted."),
                    "triggers": {"description": "Any value. A change runs the command again."},
                    "env": {
                        "description": "Variables to add to yours.",
                        "type": "object", "additionalProperties": scalar,
                    },
                    "stdin": {"description": "The standard input.", "type": "string"},
                    "dir": {
                        "description": "Where it runs; by default beside the stack file.",
                        "type": "string", "minLength": 1, "x-path": true,
                    },
                    "mutex": {
                        "description": "Commands that name the same mutex never overlap.",
                        "type": "string", "minLength": 1,
                    },
                    "idempotent": {
                        "description": "It may be repeated after a crash.", "type": "boolean",
                    },
                },
            },
            "outputs": {"type": "object", "properties": {"stdout": {
                "description": "What it printed, less final line breaks. Secret if any input is.",
                "type": "string",
            }}},
        })
    }

    fn check(&self, _: &Call, inputs: Value, _: Option<Value>) -> Result<Checked> {
        check_names(&inputs, "env", "a variable")?;
        let mut checked = Checked::from(inputs);
        // Keys are stored in the clear, so all secret mutexes are one.
        let secret = checked.inputs.has_secret("/mutex");
        let mutex = checked.inputs.str("/mutex").map(|name| if secret { "secret" } else { name });
        checked.details.locks.extend(mutex.map(str::to_owned));
        Ok(checked)
    }

    fn diff(&self, call: &Call, old: Option<State>, inputs: Value) -> Result<Difference> {
        if call.options.deleting {
            // In other runs, an earlier step may yet make the directory.
            if call.options.undoing {
                check_directory(&inputs)?;
            }
            let mut difference = Difference::from(Action::Same);
            let stays = call.options.undoing && inputs.get("/delete").is_null();
            let reason = || Problem::new("it has no `delete`, so what it has done is not undone");
            difference.details.reasons.extend(stays.then(reason));
            return Ok(difference);
        }
        if let Some(restored) = restored(call, &inputs) {
            return Ok(plan_restore(call, old.as_ref(), restored));
        }
        let Some(old) = old else { return Ok(Action::Create.into()) };
        let changed = changed(&old, &inputs);
        let exposed = inputs.has_secret("") && !old.outputs.has_secret("/stdout");
        let same = old.inputs.json == inputs.json && inputs.unknown.is_empty();
        let settled = same && old.private.is_empty() && !exposed && !call.options.rerun;
        let mut difference = Difference::from(if settled { Action::Same } else { Action::Update });
        let details = &mut difference.details;
        // Run after its successor, `delete` would undo what that one did.
        details.delete_first = !old.inputs.get("/delete").is_null();
        details.uncertain = !inputs.unknown.is_empty();
        let command = after_change(&inputs);
        let reason = if call.options.rerun {
            format!("`{command}` runs again, as asked")
        } else if may_have_run(&old, &inputs) {
            details.warnings.push(cut_off(call));
            "its last run was cut off".to_owned()
        } else if let Some(key) = changed {
            let how = if inputs.is_known(&format!("/{key}")) { "changed" } else { "may change" };
            format!("`{command}` runs, as `{key}` {how}")
        } else if !old.private.is_empty() {
            format!("`{command}` runs, as its last run did not succeed")
        } else {
            difference.outputs = Some(kept(&old, &inputs));
            "nothing runs; the change is only recorded".to_owned()
        };
        if difference.outputs.is_none() && exposed {
            // What it printed before may be made of what is secret now.
            let mut outputs = Value::default();
            outputs.set("/stdout", Value { secret: vec![String::new()], ..Value::unknown() });
            difference.outputs = Some(outputs);
        }
        details.reasons.extend((!settled).then(|| Problem::new(reason)));
        Ok(difference)
    }

    fn create(&self, call: &Call, inputs: Value) -> Result<Outcome> {
        if let Some(restored) = restored(call, &inputs) {
            return Ok(Outcome::done(restored));
        }
        let outputs = run(call, "create", &inputs, None)?;
        Ok(Outcome::done(State::new(call, &call.options.token, inputs, outputs)))
    }

    fn find(&self, _: &Call, inputs: Value) -> Result<Finding> {
        if inputs.get("/idempotent") == true {
            return Ok(Finding::Absent);
        }
        Ok(Finding::Undecided(
            "its `create` command was cut off, and is not marked `idempotent`; if it did its \
             work, give as ID what it would have printed"
                .into(),
        ))
    }

    fn read(&self, call: &Call, mut state: State) -> Result<Reading> {
        if !state.outputs.json.is_null() {
            if call.options.inspect && state.private == FAILED {
                Inspection::fatal("its last run did not succeed".into()).add_to(&mut state.outputs);
            }
            return Ok(state.into());
        }
        if state.inputs.json.is_null() {
            let problem = Problem::new("a command cannot be read from anywhere");
            return Err(problem.help("declare it, with `options.import`").into());
        }
        // An import: the user vouches that it has run, and the id is what it printed.
        let outputs = outputs(&state.id, state.inputs.has_secret(""));
        Ok(State { id: call.options.token.clone(), outputs, ..state }.into())
    }

    fn update(&self, call: &Call, old: State, inputs: Value) -> Result<Outcome> {
        if let Some(restored) = restored(call, &inputs) {
            return Ok(Outcome::done(State { id: old.id, ..restored }));
        }
        if may_have_run(&old, &inputs) && !call.options.rerun {
            return Err(cut_off(call).into());
        }
        if changed(&old, &inputs).is_none() && old.private.is_empty() && !call.options.rerun {
            let outputs = kept(&old, &inputs);
            return Ok(Outcome::done(State { inputs, outputs, ..old }));
        }
        let message = format!("running `{}`", after_change(&inputs));
        Ok(Outcome::working(State { inputs, private: UPDATING.into(), ..old }, message, ""))
    }

    fn delete(&self, call: &Call, mut old: State) -> Result<Outcome> {
        // A successor that is only recorded would not make again what `delete` takes away.
        if old.inputs.get("/delete").is_null() || restored(call, &old.inputs).is_some() {
            return Ok(Outcome::deleted());
        }
        if old.private == DELETING && old.inputs.get("/idempotent") != true {
            // The declaration may be gone, so running again is the only way to say yes.
            let problem = Problem::new("its `delete` command was cut off, and may have run");
            let help = format!(
                "if it did its work, run `isoform state rm '{}'`; otherwise the next run repeats it",
                call.address
            );
            old.private = FAILED.into();
            return Ok(Outcome::failed(old, problem.help(help)));
        }
        check_directory(&old.inputs)?;
        let former = std::mem::replace(&mut old.private, DELETING.into());
        Ok(Outcome::working(old, "running `delete`", former))
    }

    /// For a delete, the cursor is the mark that the state had before.
    fn advance(&self, call: &Call, mut state: State, cursor: &str) -> Result<Outcome> {
        let deleting = state.private == DELETING;
        if state.private != UPDATING && !deleting {
            return Ok(Outcome::done(state));
        }
        let key = if deleting { "delete" } else { after_change(&state.inputs) };
        Ok(match run(call, key, &state.inputs, Some(&state)) {
            Ok(_) if deleting => Outcome::deleted(),
            Ok(outputs) => Outcome::done(State { outputs, private: String::new(), ..state }),
            Err(error) => {
                if !error.indeterminate {
                    state.private = if deleting { cursor } else { FAILED }.into();
                }
                Outcome::failed(state, error)
            }
        })
    }
}

/// Fails if there is a `delete` command, and its `dir` is missing.
fn check_directory(inputs: &Value) -> Result<()> {
    let is_missing =
        |dir: &&str| files::stat(dir).is_err_and(|it| it.kind == DoorErrorKind::NotFound);
    let dir = inputs.str("/dir").filter(|_| !inputs.get("/delete").is_null());
    let Some(dir) = dir.filter(is_missing) else { return Ok(()) };
    let message = format!("its `delete` command runs in `{dir}`, which does not exist");
    let help = "run this in a checkout that has that directory; or pass `--no-delete` to `up` or \
                `rollback`, which leaves it for a later run";
    Err(Problem::new(message).help(help).into())
}

/// The state that a rollback records, unless the user wants the command run.
fn restored(call: &Call, inputs: &Value) -> Option<State> {
    let target = State::to_restore(call).filter(|_| !call.options.rerun)?;
    Some(State { inputs: inputs.clone(), outputs: kept(&target, inputs), ..target })
}

fn plan_restore(call: &Call, old: Option<&State>, restored: State) -> Difference {
    let mut difference = schema::diff(&Json::Null, old.map(|old| &old.inputs), &restored.inputs);
    let has_run_since = |old: &State| {
        changed(old, &restored.inputs).is_some()
            || (stdout(old), &old.private) != (stdout(&restored), &restored.private)
    };
    let warning = match old {
        None if call.options.replacing.is_empty() => {
            Some("it is recorded as it was, but `create` is not run again")
        }
        None => Some("it is recorded as it was, and neither `delete` nor `create` runs"),
        Some(old) if has_run_since(old) => {
            difference.action = Action::Update;
            Some("it is recorded as it was, but nothing runs: what it has done since is not undone")
        }
        Some(_) => None,
    };
    let help = format!("to run it, pass `--rerun '{}'`", call.address);
    difference.details.warnings.extend(warning.map(|warning| Problem::new(warning).help(help)));
    // A delete that was left to a later run would know nothing of the rollback, and run `delete`.
    difference.details.delete_first = old.is_some_and(|old| !old.inputs.get("/delete").is_null());
    Difference { outputs: Some(restored.outputs), ..difference }
}

/// The command that follows a change.
fn after_change(inputs: &Value) -> &'static str {
    if inputs.get("/update").is_null() && inputs.is_known("/update") { "create" } else { "update" }
}

/// The first input that calls for another run.
fn changed(old: &State, inputs: &Value) -> Option<&'static str> {
    EFFECTIVE.into_iter().find(|key| {
        old.inputs.json[key] != inputs.json[key] || !inputs.is_known(&format!("/{key}"))
    })
}

/// Whether running it now could repeat what a crashed run did.
fn may_have_run(old: &State, inputs: &Value) -> bool {
    matches!(&*old.private, UPDATING | DELETING)
        && inputs.get("/idempotent") != true
        && changed(old, inputs).is_none()
}

fn cut_off(call: &Call) -> Problem {
    let help = format!(
        "to run it again, change `triggers` or set `idempotent: true`; if it did its work, \
         run `isoform state rm '{}'` and set `options.import` to what it would have printed",
        call.address
    );
    Problem::new("its last command was cut off and may have run, so it is not repeated").help(help)
}

fn stdout(state: &State) -> &str {
    state.outputs.str("/stdout").unwrap_or_default()
}

fn outputs(stdout: &str, secret: bool) -> Value {
    let mut outputs = Value::from(json!({"stdout": stdout}));
    if secret {
        outputs.conceal("/stdout");
    }
    outputs
}

/// The outputs after a change that runs nothing.
fn kept(old: &State, inputs: &Value) -> Value {
    outputs(stdout(old), sees_secret(inputs, Some(old)))
}

/// Whether a command gets a secret: in its inputs, or as what the one before it printed.
fn sees_secret(inputs: &Value, old: Option<&State>) -> bool {
    inputs.has_secret("") || old.is_some_and(|old| old.outputs.has_secret("/stdout"))
}

/// Runs the command at `key`, and gives the outputs.
fn run(call: &Call, key: &str, inputs: &Value, old: Option<&State>) -> Result<Value> {
    let arguments = match &inputs.json[key] {
        Json::Array(items) => items.iter().map(text).collect(),
        script => vec!["sh".into(), "-c".into(), text(script)],
    };
    let previous = old.map(stdout);
    let previous = previous.filter(|text| text.len() <= LONGEST_VARIABLE && !text.contains('\0'));
    let previous = previous.map(|text| ("ISOFORM_PREVIOUS_STDOUT".to_owned(), text.to_owned()));
    let declared = inputs.get("/env").as_object().into_iter().flatten();
    let declared = declared.map(|(name, value)| (name.clone(), text(value)));
    let command = exec::Command {
        arguments,
        environment: previous.into_iter().chain(declared).collect(),
        directory: inputs.str("/dir").map(str::to_owned),
        input: inputs.str("/stdin").unwrap_or_default().into(),
    };
    let vocabulary = sees_secret(inputs, old).then(|| Vocabulary::of(inputs));
    let echo = vocabulary.as_ref().map_or(Echo::All, Echo::Errors);
    let stdout = isoform_process::run("the command", &command, echo, Deadline::of(call));
    let stdout = stdout.map_err(|error| error.at(key))?;
    if stdout.cut {
        report::warn(&format!("`stdout` has only the first {} MiB", MOST_STDOUT >> 20));
    }
    let printed = String::from_utf8_lossy(&stdout.bytes);
    Ok(outputs(printed.trim_end_matches(['\r', '\n']), vocabulary.is_some()))
}
