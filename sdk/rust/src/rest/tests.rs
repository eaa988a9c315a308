//! The paths that take minutes on a real clock, against a scripted API.

use std::cell::RefCell;
use std::collections::VecDeque;

use super::{Api, Field, Resource, Served, Update, object, text};
use crate::host::mock::{self, Reply};
use crate::host::{DoorResult, http};
use crate::{
    Action, Call, Existence, Json, Outcome, Progress, Reading, Resource as _, State, json,
};

const API: Api = Api { default_url: "https://api.invalid", has_more: |_, _| false, ..Api::DEFAULT };
const THING: Resource = Resource {
    path: "/things/{id}",
    inputs: &[text("name", "").required()],
    identity: &["name"],
    unique: false,
    update: Update::Patch,
    ready: Some(|thing| Ok((thing["up"] != true).then(|| "starting".into()))),
    ..Resource::DEFAULT
};
const SERVED: Served<Resource> = API.serve(&THING);

/// The expected methods, each with its reply. The last is repeated.
struct Script(RefCell<VecDeque<(&'static str, u16, Json)>>);

impl mock::Host for Script {
    fn http(&self, request: &http::Request) -> DoorResult<Reply> {
        let mut script = self.0.borrow_mut();
        let (method, status, body) = script[0].clone();
        assert_eq!(request.method, method, "{}", request.url);
        if script.len() > 1 {
            script.pop_front();
        }
        Ok(Reply { status, headers: Vec::new(), body: body.to_string().into_bytes() })
    }
}

fn script(replies: &[(&'static str, u16, Json)]) {
    mock::install(Script(RefCell::new(replies.iter().cloned().collect())));
}

fn thing(id: u32, up: bool) -> Json {
    json!({"id": id, "name": "a", "up": up})
}

fn get(body: Json) -> (&'static str, u16, Json) {
    ("GET", 200, body)
}

fn refusal(method: &'static str, status: u16) -> (&'static str, u16, Json) {
    (method, status, json!({"message": "no"}))
}

fn advance(served: &Served<Resource>, outcome: &Outcome) -> Option<Outcome> {
    let (Progress::Working { cursor, .. } | Progress::Waiting { cursor, .. }) = &outcome.progress
    else {
        return None;
    };
    Some(served.advance(&Call::default(), outcome.state.clone().unwrap(), cursor).unwrap())
}

/// Every outcome of a create, as the engine would see them.
fn create() -> Vec<Outcome> {
    let first = SERVED.create(&Call::default(), json!({"name": "a"}).into()).unwrap();
    std::iter::successors(Some(first), |last| advance(&SERVED, last)).take(100).collect()
}

fn failure(outcome: &Outcome) -> &str {
    match &outcome.progress {
        Progress::Failed(problems) => &problems[0].message,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_long_wait_outlasts_a_few_server_errors_but_not_many() {
    let start = [get(json!([])), ("POST", 201, thing(7, false))];
    let flaky = [refusal("GET", 502), refusal("GET", 502), get(thing(7, true))];
    script(&[&start[..], &flaky].concat());
    assert_eq!(create().pop().unwrap().progress, Progress::Done);

    script(&[&start[..], &[refusal("GET", 502)]].concat());
    let last = create().pop().unwrap();
    assert!(failure(&last).contains("502"));
    assert_eq!((last.existence, last.state.unwrap().id), (Existence::Exists, "7".into()));
}

#[test]
fn an_object_that_never_appears_fails_its_create() {
    script(&[get(json!([])), ("POST", 202, thing(7, false)), refusal("GET", 404)]);
    assert!(failure(&create().pop().unwrap()).contains("never came into being"));
}

#[test]
fn a_new_object_that_cannot_be_read_yet_is_not_taken_for_gone() {
    let just_created = |then: &[_]| -> State {
        script(&[get(json!([])), ("POST", 202, thing(7, false)), get(thing(7, true))]);
        let state = create().swap_remove(1).state.unwrap();
        script(then);
        state
    };
    let state = just_created(&[refusal("GET", 404), get(thing(7, true))]);
    assert!(matches!(SERVED.read(&Call::default(), state), Ok(Reading::Found { .. })));
    let state = just_created(&[refusal("GET", 404)]);
    assert_eq!(SERVED.read(&Call::default(), state), Ok(Reading::Missing));
    let state =
        just_created(&[refusal("GET", 404), get(thing(7, true)), ("DELETE", 200, json!({}))]);
    assert_eq!(SERVED.delete(&Call::default(), state), Ok(Outcome::deleted()));
}

#[test]
fn of_several_candidates_none_is_adopted() {
    let after = json!([thing(1, true), thing(2, true), thing(3, true)]);
    script(&[get(json!([thing(1, true)])), refusal("POST", 504), get(after)]);
    let last = create().pop().unwrap();
    assert!(failure(&last).contains("was created: 2, 3"), "{}", failure(&last));
    assert!(last.state.unwrap().id.starts_with("pending:"));
}

#[test]
fn an_import_id_cannot_lead_to_another_path() {
    for id in ["..", "a/b", ""] {
        let state = State { id: id.into(), ..State::default() };
        let error = SERVED.read(&Call::default(), state).unwrap_err();
        assert!(error.to_string().contains("is not an id"), "{error}");
    }
    assert_eq!(
        super::route::fill("/things/{id}", &json!({"id": "a?b#{id}"})),
        "/things/a%3Fb%23%7Bid%7D"
    );
}

const SIGNING: &[Field] = &[text("url", ""), text("secret", "").unread()];
const HOOK: Resource = Resource {
    path: "/hooks/{id}",
    inputs: &[
        object("config", "", SIGNING),
        object("mirrors", "", SIGNING).set(),
        text("mode", "").default("\"push\""),
    ],
    update: Update::Patch,
    ..Resource::DEFAULT
};
const HOOKS: Served<Resource> = API.serve(&HOOK);

fn signed(secret: &str) -> Json {
    let part = json!({"url": "a", "secret": secret});
    json!({"id": 1, "config": part, "mirrors": [part]})
}

fn hook(inputs: Json) -> State {
    State::new(&Call::default(), "1", inputs, json!({}))
}

#[test]
fn a_nested_field_that_is_not_shown_is_no_drift() {
    script(&[get(signed("********"))]);
    let read = |inputs| match HOOKS.read(&Call::default(), hook(inputs)) {
        Ok(Reading::Found { state, .. }) => state,
        other => panic!("{other:?}"),
    };
    let state = read(signed("one"));
    assert_eq!(state.inputs.json, signed("one"));
    let difference = HOOKS.diff(&Call::default(), Some(state), signed("one").into()).unwrap();
    assert_eq!(difference.action, Action::Same);

    let state = read(Json::Null);
    assert_eq!(state.inputs.json, json!({"config": {"url": "a"}, "mirrors": [{"url": "a"}]}));
}

#[test]
fn a_change_to_a_nested_field_that_is_not_shown_is_sent() {
    for pointer in ["/config/secret", "/mirrors/0/secret"] {
        let (old, mut new) = (hook(signed("one")), signed("one"));
        *new.pointer_mut(pointer).unwrap() = "two".into();
        let difference = HOOKS.diff(&Call::default(), Some(old.clone()), new.clone().into());
        assert_eq!(difference.unwrap().action, Action::Update);
        script(&[get(signed("********")), refusal("PATCH", 418)]);
        let error = HOOKS.update(&Call::default(), old, new.into()).unwrap_err();
        assert!(error.to_string().contains("PATCH"), "{error}");
    }
}

#[test]
fn a_dropped_field_that_the_api_does_not_reset_fails_the_update() {
    let live = json!({"id": 1, "mode": "pull"});
    script(&[get(live.clone()), ("PATCH", 200, live.clone()), get(live)]);
    let first = HOOKS.update(&Call::default(), hook(json!({"mode": "pull"})), json!({}).into());
    let last = std::iter::successors(first.ok(), |last| advance(&HOOKS, last)).last().unwrap();
    assert!(failure(&last).contains("`mode` is no longer declared"), "{}", failure(&last));
}
