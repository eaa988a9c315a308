//! Faults that a real cluster does not produce on demand, played by a scripted one.

#![cfg(test)]

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use isoform_kube::{
    Context, Deletion, Inspector, Inventory, Object, Reference, Rollout, Seen, Stage, plan, refresh,
};
use isoform_sdk::host::cluster::{Request, Response};
use isoform_sdk::host::{DoorError, DoorErrorKind, DoorResult, mock};
use isoform_sdk::{Json, Options, Result, json};

/// The status that stands for a lost reply.
const LOST: u16 = 0;

/// Answers requests in order, each of which must start as expected.
struct Script(RefCell<VecDeque<(&'static str, u16, Json)>>);

impl mock::Host for Script {
    fn discover(&self, _: &str, _: &str, _: bool) -> DoorResult<Option<String>> {
        Ok(Some(json!({"name": "configmaps", "namespaced": true}).to_string()))
    }

    fn cluster_send(&self, request: &Request) -> DoorResult<Response> {
        let path = request.path.trim_start_matches("/api/v1/namespaces/n/");
        let line = format!("{} {path}", request.method);
        let (expected, status, body) = self.0.borrow_mut().pop_front().expect(&line);
        assert!(line.starts_with(expected), "{line} is not {expected}");
        if status == LOST {
            return Err(DoorError { kind: DoorErrorKind::Indeterminate, message: "reset".into() });
        }
        Ok(Response { status, warnings: Vec::new(), body: body.to_string().into_bytes() })
    }
}

fn script(replies: impl IntoIterator<Item = (&'static str, u16, Json)>) -> Rc<Script> {
    mock::install(Script(RefCell::new(replies.into_iter().collect())))
}

fn options() -> Options {
    Options { owner: "us".into(), budget_ms: 5_000, ..Options::default() }
}

fn declared(name: &str) -> Object {
    Object::new(Reference::new("v1", "ConfigMap", "n", name).manifest(), None)
}

fn live(name: &str, owner: &str) -> Json {
    let mut live = declared(name).manifest.json;
    live["metadata"]["uid"] = format!("uid of {owner}").into();
    live["metadata"]["resourceVersion"] = "7".into();
    live["metadata"]["labels"] = json!({"isoform/owner": owner});
    live
}

fn create(options: &Options) -> Result<Stage> {
    let (context, mut inventory) = (Context::stack(options), Inventory::default());
    let rollout = Rollout::start(&context, &mut inventory, vec![declared("a")], &[]);
    let mut rollout: Rollout = serde_json::from_str(&serde_json::to_string(&rollout)?)?;
    rollout.advance(&context, &mut inventory)
}

#[test]
fn a_create_whose_reply_was_lost_is_recognised_by_its_mark() {
    let lost = |owner| {
        [("PATCH", LOST, Json::Null), ("PATCH", 409, json!({})), ("GET", 200, live("a", owner))]
    };
    script(lost("us").into_iter().chain([("PATCH", 200, live("a", "us"))]));
    assert_eq!(create(&options()), Ok(Stage::Done));

    script(lost("them"));
    assert!(create(&options()).unwrap_err().to_string().contains("belongs to another stack"));
}

#[test]
fn a_webhook_that_is_down_is_retried_until_the_deadline() {
    let down = ("PATCH", 500, json!({"message": "failed calling webhook \"x\": refused"}));
    script([down.clone(), down.clone(), ("PATCH", 201, live("a", "us"))]);
    assert_eq!(create(&options()), Ok(Stage::Done));

    script([down]);
    let error = create(&Options { last_chance: true, ..options() }).unwrap_err();
    assert!(error.to_string().contains("failed calling webhook") && !error.indeterminate);
}

#[test]
fn a_batch_is_read_by_pages_and_only_the_servers_404_means_missing() {
    let page = |names: [&str; 2], next| json!({"items": names.map(|name| live(name, "us")), "metadata": {"continue": next}});
    let script = script([
        ("GET configmaps?limit=250&labelSelector=isoform%2Fowner%3Dus", 200, page(["a", "b"], "2")),
        ("GET configmaps?", 200, page(["c", "other"], "")),
        ("GET configmaps/d", 404, json!({"reason": "NotFound"})),
        ("GET configmaps/e", 404, json!("a proxy's page")),
    ]);
    let mut inventory = Inventory::of(["a", "b", "c", "d", "e"].map(declared).into());
    let seen = refresh(&Context::stack(&options()), &mut Inspector::default(), &mut inventory.0);
    let seen: Vec<_> = seen.into_iter().map(Result::ok).collect();
    assert_eq!(seen[..3], [const { Some(Seen::Found(None)) }; 3]);
    assert_eq!(seen[3..], [Some(Seen::Missing), None]);
    assert!(script.0.borrow().is_empty());
}

#[test]
fn the_plan_to_take_an_object_over_reads_it_once() {
    let script = script([
        ("PATCH configmaps/a", 409, json!({})),
        ("GET configmaps/a", 200, live("a", "us")),
        ("PATCH configmaps/a", 200, live("a", "us")),
    ]);
    let plan = plan(&Context::stack(&options()), &Inventory::default(), &[declared("a")]).unwrap();
    assert_eq!(plan.details.reasons[0].message, "ConfigMap n/a exists, and is taken over");
    assert!(script.0.borrow().is_empty());
}

/// Deletes an object that was ours when it was read, and expects exactly these requests.
fn delete(replies: impl IntoIterator<Item = (&'static str, u16, Json)>) -> Result<Stage> {
    let script = script(replies);
    let mut inventory = Inventory::of(vec![declared("a")]);
    inventory.0[0].live = live("a", "us").into();
    let stage = Deletion::new(&inventory.0).advance(&Context::stack(&options()));
    assert!(script.0.borrow().is_empty());
    stage
}

#[test]
fn a_delete_spares_an_object_that_took_the_name_since_the_read() {
    let replies = [("DELETE", 409, json!({})), ("GET", 200, live("a", "them"))];
    assert_eq!(delete(replies), Ok(Stage::Done));
}

#[test]
fn a_delete_spares_an_object_that_was_taken_over_since_the_read_but_not_one_that_was_edited() {
    let (changed, deleted) = (("DELETE", 409, json!({})), json!({"kind": "Status"}));
    let mut taken = live("a", "us");
    taken["metadata"]["labels"]["isoform/owner"] = "them".into();
    assert_eq!(delete([changed.clone(), ("GET", 200, taken)]), Ok(Stage::Done));
    let replies = [changed, ("GET", 200, live("a", "us")), ("DELETE", 200, deleted)];
    assert_eq!(delete(replies), Ok(Stage::Done));
}

#[test]
fn a_delete_outlasts_an_outage_but_not_a_denial() {
    let gone = ("DELETE", 404, json!({"reason": "NotFound"}));
    let replies = [("DELETE", 503, Json::Null), ("DELETE", LOST, Json::Null), gone];
    assert_eq!(delete(replies), Ok(Stage::Done));
    assert!(delete([("DELETE", 403, json!({"message": "no"}))]).is_err());
}

#[test]
fn a_field_that_keeps_its_old_value_fails_the_write() {
    let with = |data: &Json| {
        let mut object = declared("a");
        object.manifest.json["data"] = data.clone();
        object
    };
    let (old, new) = (json!({"changed": "old", "removed": "old"}), json!({"changed": "new"}));
    let fields = json!({"f:data": {"f:changed": {}, "f:removed": {}}});
    let (mut stuck, mut fresh) = (live("a", "us"), live("isoform-dry-run", "us"));
    stuck["metadata"]["managedFields"] =
        json!([{"manager": "isoform", "operation": "Apply", "fieldsV1": fields}]);
    (stuck["data"], fresh["data"]) = (old.clone(), new.clone());
    script([
        ("GET configmaps/a", 200, stuck.clone()),
        ("PATCH configmaps/a", 200, stuck.clone()),
        ("PATCH configmaps/isoform-dry-run", 201, fresh),
    ]);

    let (options, mut inventory) = (options(), Inventory::of(vec![with(&old)]));
    inventory.0[0].live = stuck.into();
    let context = Context::stack(&options);
    let mut rollout = Rollout::start(&context, &mut inventory, vec![with(&new)], &[]);
    let problems = rollout.advance(&context, &mut inventory).unwrap_err().problems;
    let paths: Vec<_> = problems.iter().filter_map(|problem| problem.path.as_deref()).collect();
    assert_eq!(paths, ["data.changed", "data.removed"]);
    assert_eq!(inventory.0[0].object.manifest.json["data"], old);
}
