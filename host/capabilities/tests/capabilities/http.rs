use std::sync::Mutex;
use std::time::{Duration, Instant};

use isoform_capabilities::{CapabilityErrorKind, HttpRequest, Mode};
use serde_json::json;

use crate::support::*;

const TOKEN: &str = "token-of-acme";

/// A vendor's API, moved to `url` by a variable.
fn vendor(url: &str) -> World {
    let grant = json!({
        "url": "https://api.acme.test", "property": "url", "readOnlyPosts": ["/search"],
        "auth": {"scheme": "bearer", "token": "token"},
    });
    let mut world =
        World::new(json!({"http": [grant]}), json!({"url": {}, "feed": {"x-url": true}}));
    world.description["config"] = json!({"properties": {
        "url": {"x-url": true, "x-env": ["ACME_URL"]},
        "token": {"x-credential": true, "x-env": ["ACME_TOKEN", "ACME_KEY"]},
    }});
    world.set("ACME_URL", url);
    world.set("ACME_KEY", &format!("{TOKEN}\n"));
    world
}

#[tokio::test]
async fn the_host_signs_requests_and_traces_them_without_the_secret() {
    let api = Server::ok().await;
    let mut world = vendor(&api.url);
    let url = format!("{}/things?key={TOKEN}", api.url);
    assert_eq!(send(&world.reading(), "GET", &url).await, Ok((200, "ok".into())));
    says(world.reports(), "/things?key=[secret] -> 200 OK");
    world.config = json!({"token": "from-config"});
    send(&world.reading(), "GET", &url).await.unwrap();
    assert_eq!(api.authorizations(), [format!("Bearer {TOKEN}"), "Bearer from-config".into()]);
}

#[tokio::test]
async fn a_missing_token_names_its_variables() {
    let api = Server::ok().await;
    let mut world = vendor(&api.url);
    world.set("ACME_KEY", "");
    let error = send(&world.reading(), "GET", &api.url).await.unwrap_err();
    says(error, "set ACME_TOKEN or ACME_KEY in the environment, or `token` in its config");
    assert!(api.seen().is_empty());
}

#[tokio::test]
async fn moving_the_address_moves_the_grant() {
    let (old, new) = (Server::ok().await, Server::ok().await);
    let mut world = vendor(&new.url);
    world.description["grants"]["http"][0]["url"] = json!(old.url);
    // An input that merely shares the config property's name moves nothing.
    let call = world.context(Mode::Write, json!({"url": old.url}));
    let error = send(&call, "GET", &old.url).await.unwrap_err();
    assert_eq!(error.kind, CapabilityErrorKind::Denied);
    says(&error, "provider `acme` may not send GET");
    says(&error, &format!(r#"`"http": [{{"url": "{}"}}]`"#, old.url));
    assert!(old.seen().is_empty());
}

#[tokio::test]
async fn a_redirect_needs_a_grant_and_leaves_the_credential_behind() {
    let other = Server::ok().await;
    let target = other.url.clone();
    let api = Server::start(move |_| with_header(302, "location", &target)).await;
    let world = vendor(&api.url);
    fails(send(&world.reading(), "GET", &api.url).await, "may not follow a redirect");
    assert!(other.seen().is_empty());
    let call = world.context(Mode::Write, json!({"feed": other.url}));
    assert_eq!(send(&call, "GET", &api.url).await.unwrap().0, 200);
    assert_eq!(send(&call, "POST", &api.url).await.unwrap().0, 302);
    assert_eq!(other.authorizations(), [""]);
}

#[tokio::test]
async fn a_preview_sends_reads_and_listed_posts_only() {
    let api = Server::ok().await;
    let mut world = vendor(&api.url);
    let call = world.reading();
    for (method, path) in
        [("POST", "/things"), ("DELETE", "/search"), ("POST", "/search/../things")]
    {
        fails(send(&call, method, &format!("{}{path}", api.url)).await, "a preview sends no write");
    }
    send(&call, "POST", &format!("{}/v1/search", api.url)).await.unwrap();
    world.description["grants"]["http"][0]["readOnly"] = json!(true);
    fails(send(&world.writing(), "PUT", &api.url).await, "`readOnly`");
    assert_eq!(api.lines(), ["POST /v1/search"]);
}

#[tokio::test]
async fn download_does_not_reach_loopback() {
    let server = Server::ok().await;
    let call = World::new(json!({"download": true}), json!({})).writing();
    for url in [server.url.clone(), server.url.replace("127.0.0.1", "localhost")] {
        fails(send(&call, "GET", &url).await, "the address is not public");
    }
    assert!(server.seen().is_empty());
}

#[tokio::test]
async fn a_post_is_sent_again_after_429_only() {
    let api = Server::start(|request| match (request.number, &*request.line) {
        (0, _) => with_header(429, "retry-after", "1"),
        (_, "POST /broken") => reply(502, "<html>"),
        (_, "POST /lost") => hang_up(),
        _ => reply(201, ""),
    })
    .await;
    let world = vendor(&api.url);
    let call = world.writing();
    let post = async |path| send(&call, "POST", &format!("{}{path}", api.url)).await;
    assert_eq!(post("/new").await.unwrap().0, 201);
    assert_eq!(post("/broken").await.unwrap().0, 502);
    assert_eq!(post("/lost").await.unwrap_err().kind, CapabilityErrorKind::Indeterminate);
    assert_eq!(api.lines(), ["POST /new", "POST /new", "POST /broken", "POST /lost"]);
}

#[tokio::test]
async fn a_read_outlasts_a_gateway_error() {
    let api = Server::start(|request| reply(if request.number < 2 { 503 } else { 200 }, "")).await;
    let call = vendor(&api.url).reading();
    assert_eq!(send(&call, "GET", &api.url).await.unwrap().0, 200);
}

#[tokio::test]
async fn parallel_requests_stay_within_the_rate_limit() {
    let window = Mutex::new((Instant::now(), 0));
    let api = Server::start(move |_| {
        let (start, used) = &mut *window.lock().unwrap();
        if start.elapsed() > Duration::from_secs(1) {
            (*start, *used) = (Instant::now(), 0);
        }
        *used += 1;
        let header = format!(r#""default";r={};t=2"#, 5_u32.saturating_sub(*used));
        with_header(if *used > 5 { 429 } else { 200 }, "ratelimit", &header)
    })
    .await;
    let world = vendor(&api.url);
    let call = world.reading();
    send(&call, "GET", &api.url).await.unwrap();
    let all = futures::future::join_all((0..12).map(|_| send(&call, "GET", &api.url))).await;
    assert!(all.into_iter().all(|answer| answer.unwrap().0 == 200));
    assert_eq!(api.seen().len(), 13, "a request was refused and sent again");
    says(world.reports(), "for the rate limit of 127.0.0.1");
}

#[tokio::test]
async fn a_wait_that_cannot_fit_fails_without_sending() {
    let api = Server::start(|_| with_header(200, "ratelimit", "a;r=0;t=3000")).await;
    let call = vendor(&api.url).writing();
    send(&call, "GET", &api.url).await.unwrap();
    let error = send(&call, "POST", &api.url).await.unwrap_err();
    assert_eq!((error.kind, api.seen().len()), (CapabilityErrorKind::Failed, 1));
    says(error, "gave up waiting for the rate limit");
}

#[tokio::test]
async fn requests_go_through_the_proxy() {
    let proxy = Server::start(|_| reply(403, "")).await;
    let mut world = vendor("");
    world.set("HTTPS_PROXY", &proxy.url);
    let call = world.writing();
    let error = send(&call, "POST", "https://api.acme.test/things").await.unwrap_err();
    assert_eq!(error.kind, CapabilityErrorKind::Failed);
    assert_eq!(proxy.lines()[0], "CONNECT api.acme.test:443");
    assert_eq!(proxy.authorizations()[0], "");
}

#[test]
fn a_required_token_is_missed_before_any_request() {
    let mut world = vendor("");
    world.description["config"]["required"] = json!(["token"]);
    assert_eq!(world.binding().unset(), []);
    world.set("ACME_KEY", "");
    says(&world.binding().unset()[0].message, "has no `token`: set ACME_TOKEN or ACME_KEY in");
    world.config = json!({"token": "from-config"});
    assert_eq!(world.binding().unset(), []);
}

#[tokio::test]
async fn only_a_write_that_is_not_refused_may_have_changed_something() {
    let wanted = |seen: &Seen| seen.line.rsplit('/').next().unwrap().parse().unwrap();
    let server = Server::start(move |seen| reply(wanted(seen), "")).await;
    let world = World::new(json!({"http": [{"url": server.url}]}), json!({}));
    for (method, status, written) in
        [("GET", 200, false), ("POST", 422, false), ("POST", 201, true), ("POST", 502, true)]
    {
        let call = world.writing();
        send(&call, method, &format!("{}/{status}", server.url)).await.unwrap();
        assert_eq!(call.may_have_written(), written, "{method} {status}");
    }
}

#[tokio::test]
async fn a_body_comes_only_from_a_url_that_may_be_read() {
    let (server, other) = (Server::ok().await, Server::ok().await);
    let world = World::new(json!({"http": [{"url": server.url}]}), json!({}));
    let call = world.writing();
    let copy = |source: &Server| HttpRequest {
        method: "PUT".into(),
        url: server.url.clone(),
        headers: vec![("isoform-body-from".into(), source.url.clone())],
        body: Vec::new(),
    };
    fails(call.http_send(copy(&other)).await, "needs the grant");
    call.http_send(copy(&server)).await.unwrap();
    assert_eq!(server.lines(), ["GET /", "PUT /"]);
    assert_eq!(server.seen()[1].body, "ok");
}
