use isoform_sdk::host::mock::{self, Reply};
use isoform_sdk::host::{DoorResult, http::Request};
use isoform_sdk::{
    Action, Call, Catalog, Error, Json, Outcome, Provider, Reading, Resource, Result, State, Value,
    json,
};

struct Bucket;

impl Resource for Bucket {
    fn describe(&self) -> Json {
        json!({"schemaVersion": 2, "inputs": {
            "properties": {"size": {"default": 1}, "disks": {"items": {"$ref": "#/$defs/disk"}}},
            "$defs": {"disk": {"properties": {"zone": {"default": "a", "x-replace": true}}}},
        }})
    }

    fn create(&self, call: &Call, inputs: Value) -> Result<Outcome> {
        let made = Request::new("POST", "https://acme.test").json(&inputs.json).send()?.json()?;
        Ok(Outcome::done(State::new(call, "b1", inputs, made)))
    }

    fn read(&self, _: &Call, state: State) -> Result<Reading> {
        if state.id == "b1" { Ok(state.into()) } else { Err(Error::new("forbidden")) }
    }

    fn update(&self, _: &Call, old: State, inputs: Value) -> Result<Outcome> {
        Ok(Outcome::done(State { inputs, ..old }))
    }

    fn delete(&self, _: &Call, _: State) -> Result<Outcome> {
        Ok(Outcome::deleted())
    }
}

struct Acme;

impl Catalog for Acme {
    const RESOURCES: &[(&str, &dyn Resource)] = &[("Bucket", &Bucket)];

    fn manifest() -> Json {
        json!({"name": "acme", "version": "1.0.0"})
    }
}

isoform_sdk::export!(Acme);

struct Echo;

impl mock::Host for Echo {
    fn http(&self, request: &Request) -> DoorResult<Reply> {
        Ok(Reply { status: 201, body: request.body.clone(), ..Reply::default() })
    }
}

fn call() -> Call {
    Call { kind: "Bucket".into(), ..Call::default() }
}

fn state(id: &str) -> State {
    State::new(&call(), id, json!({"size": 1, "disks": [{"zone": "a"}]}), Json::Null)
}

#[test]
fn defaults_are_filled_in_at_any_depth() {
    let checked = Acme::check(&call(), json!({"disks": [{}]}).into(), None).unwrap();
    assert_eq!(checked.inputs, state("").inputs);
}

#[test]
fn the_schema_decides_between_update_and_replace() {
    let diff = |pointer: &str, value: Value| {
        let mut inputs = state("").inputs;
        inputs.set(pointer, value);
        let found = Acme::diff(&call(), Some(state("b1")), inputs).unwrap();
        let path = found.details.reasons.first().and_then(|reason| reason.path.clone());
        (found.action, found.details.uncertain, path)
    };
    let zone = Some("disks[0].zone".to_owned());
    assert_eq!(diff("/size", json!(1).into()), (Action::Same, false, None));
    assert_eq!(diff("/size", json!(2).into()), (Action::Update, false, None));
    assert_eq!(diff("/disks/0/zone", json!("b").into()), (Action::Replace, false, zone.clone()));
    assert_eq!(diff("/disks", Value::unknown()), (Action::Replace, true, zone));
}

#[test]
fn a_create_reaches_the_mock_host_and_gets_the_schema_version() {
    assert!(Acme::create(&call(), state("").inputs).is_err());
    mock::install(Echo);
    let made = Acme::create(&call(), state("").inputs).unwrap().state.unwrap();
    assert_eq!((made.outputs, made.schema_version), (state("").inputs, 2));
}

#[test]
fn one_failed_read_spares_the_rest_of_its_batch() {
    let readings = Acme::read(&call(), vec![state("b0"), state("b1")]).unwrap();
    assert!(matches!(readings[..], [Reading::Failed(_), Reading::Found { .. }]));
}
