use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::body::Body;
use axum::http::Response;
use futures::future::join_all;
use isoform_capabilities::{CallContext, CapabilityErrorKind, Change, ClusterRequest};
use isoform_test_cluster::unique;
use serde_json::{Value as Json, json};

use crate::support::*;

const LONG: Duration = Duration::from_secs(60);
const PODS: &str = "/api/v1/namespaces/a/pods";

async fn on(kubeconfig: &Json) -> World {
    let mut world = World::new(json!({"cluster": {"groups": ["", "apps"]}}), json!({}));
    world.cluster = Some(world.capabilities().connect(&given(kubeconfig)).await.unwrap());
    world
}

/// An API server that follows `script` once it has said who it is.
async fn scripted(
    script: impl Fn(&Seen) -> Response<Body> + Send + Sync + 'static,
) -> (Server, CallContext) {
    let api =
        Server::start(move |seen| if seen.number == 0 { identity() } else { script(seen) }).await;
    let call = on(&kubeconfig(&api.url, json!({}))).await.writing();
    (api, call)
}

fn pod(version: u32) -> Json {
    json!({"metadata": {"name": "p", "resourceVersion": version.to_string()}})
}

fn object(change: Change) -> Json {
    let text = if let Change::Changed(text) = change { text } else { format!("{change:?}") };
    text.parse().unwrap()
}

fn count(api: &Server, part: &str) -> usize {
    api.lines().iter().filter(|line| line.contains(part)).count()
}

#[tokio::test]
async fn writes_are_sent_again_only_when_they_were_refused() {
    let (api, call) = scripted(|seen| match seen.number {
        1 => with_header(429, "retry-after", "0"),
        2 | 4 => reply(503, ""),
        3 | 5 => hang_up(),
        _ => with_header(200, "warning", r#"299 - "old""#).map(|_| "log line".into()),
    })
    .await;
    let request = ClusterRequest { method: "POST".into(), ..ClusterRequest::get(PODS) };
    let post = || call.cluster_send(request.clone());
    assert_eq!(post().await.unwrap().status, 503);
    assert_eq!(post().await.unwrap_err().kind, CapabilityErrorKind::Indeterminate);
    let log = call.cluster_send(ClusterRequest::get(&format!("{PODS}/p/log"))).await.unwrap();
    assert_eq!((&log.body[..], log.warnings), (&b"log line"[..], vec!["old".to_owned()]));
    assert_eq!((count(&api, "POST"), count(&api, "/log")), (3, 3));
}

#[tokio::test]
async fn discovery_is_shared_and_a_broken_group_is_not_a_missing_kind() {
    let resources =
        json!([{"name": "pods", "kind": "Pod"}, {"name": "pods/status", "kind": "Pod"}]);
    let (api, call) = scripted(move |seen| match &*seen.line {
        "GET /api/v1" => reply(200, json!({"kind": "APIResourceList", "resources": resources})),
        "GET /apis/apps/v9" => reply(404, "404 page not found\n"),
        _ => reply(404, "<html>"),
    })
    .await;
    for entry in join_all((0..20).map(|_| call.discover("v1", "Pod", false))).await {
        let entry: Json = entry.unwrap().unwrap().parse().unwrap();
        assert_eq!(entry, json!({"name": "pods", "kind": "Pod", "subresources": ["status"]}));
    }
    assert_eq!(count(&api, "GET /api/v1"), 2, "one for the identity and one for discovery");
    assert_eq!(call.discover("v1", "Other", true).await, Ok(None));
    assert_eq!(count(&api, "GET /api/v1"), 3);
    assert_eq!(call.discover("apps/v9", "Pod", false).await, Ok(None));
    fails(call.discover("apps/v1", "Pod", false).await, "answered 404");
    fails(call.discover("batch/v1", "Job", false).await, r#"["batch"]"#);
}

#[tokio::test]
async fn a_watch_resumes_from_its_bookmark_and_starts_over_after_410() {
    let expired = AtomicBool::new(false);
    let (api, call) = scripted(move |seen| {
        let event =
            |kind, object| reply(200, format!("{}\n", json!({"type": kind, "object": object})));
        let over = expired.load(Ordering::SeqCst);
        match seen.line.split_once("resourceVersion=").map(|(_, version)| version) {
            None => reply(200, pod(if over { 9 } else { 5 })),
            Some("5") => event("BOOKMARK", pod(7)),
            Some("7") => {
                expired.store(true, Ordering::SeqCst);
                event("ERROR", json!({"kind": "Status", "code": 410}))
            }
            Some(_) => event("DELETED", pod(10)),
        }
    })
    .await;
    let change = call.watch(PODS, "p", "9", LONG).await;
    assert_eq!(change, Ok(Change::Gone(Some(pod(10).to_string()))));
    assert_eq!((count(&api, "limit=1"), count(&api, "resourceVersion=7")), (2, 1));
}

#[tokio::test]
async fn a_forbidden_watch_becomes_polling() {
    let (api, call) = scripted(|seen| match seen.line.contains('?') {
        true => reply(403, json!({"kind": "Status"})),
        false => reply(200, pod(if seen.number > 3 { 6 } else { 5 })),
    })
    .await;
    assert_eq!(object(call.watch(PODS, "p", "5", LONG).await.unwrap()), pod(6));
    assert_eq!(call.watch(PODS, "p", "6", Duration::ZERO).await, Ok(Change::Quiet));
    assert_eq!(count(&api, "?"), 1);
    fails(call.watch(PODS, "p/exec", "", LONG).await, "may not watch");
}

#[tokio::test]
async fn waiters_share_one_watch_of_a_real_collection() {
    let real = isoform_test_cluster::Cluster::shared().unwrap();
    let namespace = unique("host");
    real.api().create("/api/v1/namespaces", &json!({"metadata": {"name": namespace}})).unwrap();
    let maps = format!("/api/v1/namespaces/{namespace}/configmaps");
    let version =
        |object: &Json| object["metadata"]["resourceVersion"].as_str().unwrap().to_owned();
    let create =
        |name| version(&real.api().create(&maps, &json!({"metadata": {"name": name}})).unwrap());
    let (a, b) = (create("a"), create("b"));
    let world = on(&real.user("host").unwrap().kubeconfig(&namespace)).await;
    let call = world.reading();

    assert_eq!(version(&object(call.watch(&maps, "a", "", LONG).await.unwrap())), a);
    assert_eq!(call.watch(&maps, "c", "", LONG).await, Ok(Change::Gone(None)));
    assert_eq!(call.watch(&maps, "a", &a, Duration::ZERO).await, Ok(Change::Quiet));
    let changing = async {
        let traced = |line| world.reports().contains(line);
        eventually(|| traced("configmaps/b -> 200") && traced("watch=true")).await;
        real.api().patch(&format!("{maps}/a"), &json!({"data": {"k": "v"}})).unwrap();
        real.api().delete(&format!("{maps}/b")).unwrap();
    };
    let watch = |name, seen| call.watch(&maps, name, seen, LONG);
    let (changed, gone, ()) = tokio::join!(watch("a", &a), watch("b", &b), changing);
    assert_eq!(object(changed.unwrap())["data"]["k"], "v");
    assert!(matches!(gone, Ok(Change::Gone(Some(_)))), "{gone:?}");
    assert_eq!(world.reports().matches("limit=1").count(), 1);

    // The watch may still hold the deletion when a successor of the same name is awaited.
    let again = create("b");
    assert_eq!(call.watch(&maps, "b", &again, Duration::from_millis(100)).await, Ok(Change::Quiet));
    real.api().delete(&format!("/api/v1/namespaces/{namespace}")).unwrap();
}
