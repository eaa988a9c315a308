use std::collections::BTreeMap;

use isoform_sdk::json;
use isoform_sdk::typed::{Credential, Data};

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
