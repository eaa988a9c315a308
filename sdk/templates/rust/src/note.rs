//! The type `Note`.

use isoform_sdk::typed::{Data, Live, Object, Typed};
use isoform_sdk::{Call, Finding, Json, Result};

use crate::Config;

isoform_sdk::data! {
    pub struct Inputs {
        /// Another name makes another note.
        #[schema("x-replace": true)]
        pub name: String,
        /// What it says.
        #[schema("default": "")]
        pub text: String,
    }

    pub struct Outputs {
        /// The id that the service gave it.
        #[schema("x-stable": true)]
        pub id: String,
    }
}

pub struct Note;

impl Typed for Note {
    const DESCRIPTION: &str = "A named piece of text.";
    type Config = Config;
    type Inputs = Inputs;
    type Outputs = Outputs;

    fn create(call: &Call, config: &Config, inputs: Inputs) -> Result<Live<Self>> {
        let mut body = inputs.to_json();
        // `find` looks for this, should the reply be lost.
        body["mark"] = call.options.token.as_str().into();
        live(&config.expect("POST", "/notes", Some(body))?)
    }

    fn read(_: &Call, config: &Config, id: &str) -> Result<Option<Live<Self>>> {
        config.send("GET", &format!("/notes/{id}"), None)?.as_ref().map(live).transpose()
    }

    fn update(_: &Call, config: &Config, id: &str, inputs: Inputs) -> Result<Live<Self>> {
        live(&config.expect("PUT", &format!("/notes/{id}"), Some(inputs.to_json()))?)
    }

    fn delete(_: &Call, config: &Config, id: &str) -> Result<()> {
        config.send("DELETE", &format!("/notes/{id}"), None).map(drop)
    }

    fn find(call: &Call, config: &Config, _: Inputs) -> Result<Finding> {
        let notes = config.expect("GET", &format!("/notes?mark={}", call.options.token), None)?;
        Ok(notes.get(0).map(live).transpose()?.map(|note| note.state(call)).into())
    }
}

/// The inputs are the live ones, so that a change made elsewhere shows as drift.
fn live(note: &Json) -> Result<Live<Note>> {
    let outputs = Outputs::from_json(note)?;
    Ok(Object { id: outputs.id.clone(), inputs: Inputs::from_json(note)?, outputs })
}
