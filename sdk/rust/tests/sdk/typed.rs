use std::collections::BTreeMap;

use isoform_sdk::typed::{Credential, Data, Live, Object, Typed};
use isoform_sdk::{Call, Json, Result, json};

isoform_sdk::data! {
    struct Disk {
        /// Where it is,
        /// by name.
        #[schema("x-replace": true)]
        zone: String,
        #[schema("default": 10, "minimum": 1)]
        size: u16,
    }

    struct Server {
        r#type: Option<String>,
        disks: Vec<Disk>,
        labels: BTreeMap<String, bool>,
        token: Credential,
    }
}

#[test]
fn the_schema_follows_from_the_struct() {
    let expected = json!({
        "type": "object",
        "additionalProperties": false,
        "required": ["zone"],
        "properties": {
            "zone": {"type": "string", "description": "Where it is, by name.", "x-replace": true},
            "size": {"type": "integer", "default": 10, "minimum": 1},
        },
    });
    let server = Server::schema();
    assert_eq!(server["properties"]["disks"]["items"], expected);
    assert_eq!(server["required"], json!(["disks", "labels", "token"]));
    assert_eq!(server["properties"]["type"], json!({"type": "string"}));
    assert_eq!(server["properties"]["token"]["x-credential"], true);
}

#[test]
fn nested_data_makes_the_round_trip() {
    let given = json!({"disks": [{"zone": "a", "size": 1}], "labels": {"ssd": true}});
    let server = Server::from_json(&given).unwrap();
    assert_eq!(server.disks, [Disk { zone: "a".into(), size: 1 }]);
    assert_eq!(server.to_json(), given);
}

#[test]
fn data_of_another_shape_names_its_field() {
    let given = json!({"disks": [{"zone": "a", "size": 70000}]});
    let error = Server::from_json(&given).unwrap_err();
    assert_eq!(error.to_string(), "disks: size: expected a JSON integer");
}

struct Volume;

impl Typed for Volume {
    const DESCRIPTION: &str = "A disk.";
    const HOLDS_DATA: bool = true;
    type Config = Json;
    type Inputs = Disk;
    type Outputs = Json;

    fn create(_: &Call, _: &Json, inputs: Disk) -> Result<Live<Self>> {
        Ok(Object { id: inputs.zone.clone(), inputs, outputs: Json::Null })
    }

    fn read(_: &Call, _: &Json, _: &str) -> Result<Option<Live<Self>>> {
        Ok(None)
    }

    fn update(call: &Call, config: &Json, _: &str, inputs: Disk) -> Result<Live<Self>> {
        <Self as Typed>::create(call, config, inputs)
    }

    fn delete(_: &Call, _: &Json, _: &str) -> Result<()> {
        Ok(())
    }
}

#[test]
fn a_type_says_that_it_holds_data_and_leaves_drift_to_the_host() {
    let described = isoform_sdk::Resource::describe(&Volume);
    assert_eq!((&described["holdsData"], &described["foldsDrift"]), (&json!(true), &json!(false)));
}
