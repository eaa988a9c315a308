//! `local:Password` and `local:RandomId`, which live only in the state.

use isoform_process::hex;
use isoform_sdk::{
    Action, Call, Difference, Error, Finding, Json, Outcome, Problem, Reading, Resource, Result,
    State, Value, json, schema,
};
use sha2::{Digest, Sha256};

const LETTERS_AND_DIGITS: [&str; 3] =
    ["abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"];

/// What `special: true` adds.
const SPECIAL: &str = "!#%*+-=?_";

pub enum Random {
    Password,
    Id,
}

impl Random {
    /// The same seed gives the same outputs, so that a plan can show them.
    fn generate(&self, seed: &str, inputs: &Value) -> Value {
        let size = |pointer| inputs.get(pointer).as_f64().unwrap_or_default() as usize;
        let outputs = match self {
            Self::Password => {
                let special = match inputs.get("/special") {
                    Json::Bool(true) => SPECIAL,
                    other => other.as_str().unwrap_or_default(),
                };
                json!({"result": password(seed, size("/length"), special)})
            }
            Self::Id => {
                let hex = hex(&stream(seed).take(size("/bytes")).collect::<Vec<_>>());
                let prefix = inputs.str("/prefix").unwrap_or_default();
                json!({"result": format!("{prefix}{hex}"), "hex": hex})
            }
        };
        let mut outputs = Value::from(outputs);
        if inputs.has_secret("/prefix") {
            outputs.conceal("/result");
        }
        outputs
    }
}

impl Resource for Random {
    fn describe(&self) -> Json {
        let mut description = match self {
            Self::Password => json!({
                "description": "A random secret that stays until its inputs change.",
                "inputs": {"properties": {
                    "length": {
                        "description": "How many characters.", "x-replace": true,
                        "type": "integer", "minimum": 8, "maximum": 1024, "default": 32,
                    },
                    "special": {
                        "description": "Punctuation to use too: true, or the characters.",
                        "type": ["boolean", "string"], "pattern": "^[!-/:-@\\[-`{-~]*$",
                        "default": false, "x-replace": true,
                    },
                }},
                "outputs": {"type": "object", "properties": {
                    "result": {"description": "The password.", "type": "string", "x-secret": true},
                }},
            }),
            Self::Id => json!({
                "description": "A random name that stays until its inputs change.",
                "inputs": {"properties": {
                    "bytes": {
                        "description": "How many random bytes.", "x-replace": true,
                        "type": "integer", "minimum": 1, "maximum": 512, "default": 8,
                    },
                    "prefix": {
                        "description": "Starts `result`.", "type": "string", "x-replace": true,
                    },
                }},
                "outputs": {"type": "object", "properties": {
                    "hex": {"description": "The bytes, in hex.", "type": "string"},
                    "result": {"description": "The prefix, then `hex`.", "type": "string"},
                }},
            }),
        };
        description["guardRenames"] = true.into();
        description["restores"] = true.into();
        let inputs = &mut description["inputs"];
        inputs["type"] = "object".into();
        inputs["additionalProperties"] = false.into();
        inputs["properties"]["keepers"] =
            json!({"description": "Any value. A change makes a new result.", "x-replace": true});
        description
    }

    fn diff(&self, call: &Call, old: Option<State>, inputs: Value) -> Result<Difference> {
        let before = old.as_ref().map(|old| &old.inputs);
        let mut difference = schema::diff(&self.describe()["inputs"], before, &inputs);
        match (old, restored(call, &inputs)) {
            (Some(old), Some(outputs)) if old.outputs.json != outputs.json => {
                (difference.action, difference.details.uncertain) = (Action::Replace, false);
                difference.details.reasons.push(Problem::new("its earlier value returns"));
            }
            (None, Some(outputs)) => difference.outputs = Some(outputs),
            (None, None) if inputs.unknown.is_empty() && !call.options.provisional => {
                difference.outputs = Some(self.generate(&call.options.seed, &inputs));
            }
            _ => {}
        }
        Ok(difference)
    }

    fn create(&self, call: &Call, inputs: Value) -> Result<Outcome> {
        if call.options.seed.len() < 64 {
            return Err(Error::new("the engine gave no seed to make a random value from"));
        }
        let outputs =
            restored(call, &inputs).unwrap_or_else(|| self.generate(&call.options.seed, &inputs));
        Ok(Outcome::done(State::new(call, &call.options.token, inputs, outputs)))
    }

    /// Nothing has seen a value that was never recorded.
    fn find(&self, _: &Call, _: Value) -> Result<Finding> {
        Ok(Finding::Absent)
    }

    fn read(&self, _: &Call, state: State) -> Result<Reading> {
        if state.outputs.json.is_null() {
            let problem = Problem::new("a random value cannot be imported");
            return Err(problem.help("keep a value that exists already in `config`").into());
        }
        Ok(state.into())
    }

    fn update(&self, _: &Call, old: State, inputs: Value) -> Result<Outcome> {
        Ok(Outcome::done(State { inputs, ..old }))
    }

    fn delete(&self, _: &Call, _: State) -> Result<Outcome> {
        Ok(Outcome::deleted())
    }
}

/// The outputs that a rollback returns to, if they have the form that the inputs ask for.
fn restored(call: &Call, inputs: &Value) -> Option<Value> {
    let target = State::to_restore(call)?;
    let is_same = |at: &&str| inputs.is_known(at) && inputs.get(at) == target.inputs.get(at);
    ["/length", "/special", "/bytes", "/prefix"].iter().all(is_same).then_some(target.outputs)
}

/// SHA-256 in counter mode, keyed by the seed.
fn stream(seed: &str) -> impl Iterator<Item = u8> {
    (0..u64::MAX)
        .flat_map(move |block| <[u8; 32]>::from(Sha256::digest(format!("{seed} random {block}"))))
}

/// Uniform among the passwords that have a character of every class.
fn password(seed: &str, length: usize, special: &str) -> String {
    let classes = || LETTERS_AND_DIGITS.into_iter().chain([special]).filter(|own| !own.is_empty());
    let alphabet: Vec<char> =
        ('!'..='~').filter(|c| classes().any(|own| own.contains(*c))).collect();
    // Bytes beyond the alphabet are dropped, as wrapping them round would favour its start.
    let mut drawn = stream(seed).filter_map(|byte| alphabet.get(usize::from(byte & 0x7f)));
    loop {
        let password: String = drawn.by_ref().take(length.max(classes().count())).collect();
        if classes().all(|class| password.chars().any(|c| class.contains(c))) {
            return password;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_has_every_class_and_nothing_else() {
        for seed in 0..200 {
            let made = password(&seed.to_string(), 8, "$");
            assert_eq!(made.len(), 8);
            assert!(made.chars().all(|c| c.is_ascii_alphanumeric() || c == '$'), "{made}");
            let classes = [char::is_lowercase, char::is_uppercase, char::is_numeric, |c| c == '$'];
            assert!(classes.iter().all(|class| made.chars().any(class)), "{made}");
        }
    }
}
