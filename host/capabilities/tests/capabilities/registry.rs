use http::Method;
use isoform_capabilities::{CallContext, Mode};
use serde_json::{Value as Json, json};

use crate::support::*;

/// `me:right-password`
const BASIC: &str = "Basic bWU6cmlnaHQtcGFzc3dvcmQ=";

/// A registry with a token service and a blob store, each at an origin of its own.
struct Hub {
    registry: Server,
    tokens: Server,
    store: Server,
    host: String,
}

impl Hub {
    async fn start() -> Self {
        let store = Server::ok().await;
        let tokens = Server::start(|request| {
            if request.authorization == BASIC || request.body.contains("refresh_token=refresh-me") {
                reply(200, json!({"token": "the-bearer"}))
            } else {
                reply(401, "")
            }
        })
        .await;
        let challenge = format!(
            r#"Bearer realm="{}/token",service="hub",scope="repository:app:pull,push""#,
            tokens.url
        );
        let elsewhere = format!("{}/stored?signature=private", store.url);
        let registry = Server::start(move |request| match &*request.line {
            _ if request.authorization != "Bearer the-bearer" => {
                with_header(401, "www-authenticate", &challenge)
            }
            "POST /v2/app/blobs/uploads/" => with_header(202, "location", &elsewhere),
            "GET /v2/app/blobs/sha256:0" => with_header(307, "location", &elsewhere),
            _ => reply(200, "manifest"),
        })
        .await;
        Self { host: registry.url.replace("http://", ""), registry, tokens, store }
    }

    async fn pull(&self, world: &World, password: Option<&str>) -> Result<String, String> {
        let call = calling(world, Mode::Read, &format!("{}/app", self.host), password);
        let url = format!("https://{}/v2/app/manifests/1", self.host);
        let answer = send(&call, "GET", &url).await;
        answer.map(|(_, body)| body).map_err(|error| error.message)
    }
}

fn world() -> World {
    let auth = json!({"scheme": "registry", "username": "user", "password": "password"});
    let grants = json!({"http": [{"property": "repository", "auth": auth}]});
    World::new(grants, json!({"repository": {"x-url": true}, "password": {"x-credential": true}}))
}

fn calling(world: &World, mode: Mode, repository: &str, password: Option<&str>) -> CallContext {
    world.context(mode, json!({"repository": repository, "user": "me", "password": password}))
}

#[tokio::test]
async fn one_token_serves_a_call_and_never_reaches_the_blob_store() {
    let (hub, world) = (Hub::start().await, world());
    let call = calling(&world, Mode::Write, &format!("{}/app", hub.host), Some("right-password"));
    let at = |path| format!("https://{}/v2/app/{path}", hub.host);
    send(&call, "GET", &at("manifests/1")).await.unwrap();
    assert_eq!(send(&call, "GET", &at("blobs/sha256:0")).await.unwrap().1, "ok");
    assert_eq!(hub.tokens.lines(), ["GET /token?service=hub&scope=repository%3Aapp%3Apull%2Cpush"]);
    assert!(!world.reports().contains("private"));

    let upload = format!("{}/stored?digest=sha256:0", hub.store.url);
    fails(send(&call, "PUT", &upload).await, "needs the grant");
    send(&call, "POST", &at("blobs/uploads/")).await.unwrap();
    send(&call, "PUT", &upload).await.unwrap();
    assert_eq!(hub.store.authorizations(), ["", ""]);
    fails(send(&call, "GET", &format!("{}/admin", hub.registry.url)).await, "may not");
}

#[tokio::test]
async fn a_refused_or_missing_sign_in_says_so() {
    let (hub, world) = (Hub::start().await, world());
    fails(hub.pull(&world, Some("wrong")).await, "refused the sign-in of `me`");
    fails(hub.pull(&world, None).await, &format!("docker login {}", hub.host));
}

#[tokio::test]
async fn dockers_file_and_helpers_sign_in() {
    let (hub, world) = (Hub::start().await, world());
    let configure = |config: Json| world.write("../home/.docker/config.json", config.to_string());
    configure(json!({"auths": {format!("https://{}/v1/", hub.host): {"auth": &BASIC[6..]}}}));
    assert_eq!(hub.pull(&world, None).await.unwrap(), "manifest");
    configure(json!({"auths": {&hub.host: {"identitytoken": "refresh-me"}}}));
    assert_eq!(hub.pull(&world, None).await.unwrap(), "manifest");

    configure(json!({"credHelpers": {&hub.host: "test"}, "credsStore": "other"}));
    fails(
        hub.pull(&world, None).await,
        "cannot run the credential helper `docker-credential-test`",
    );
    let answer = json!({"Username": "me", "Secret": "right-password"});
    let script = format!(r#"[ "$1 $(cat)" = "get {}" ] && echo '{answer}'"#, hub.host);
    world.program("docker-credential-test", &script);
    let registry = world.capabilities().registry(&format!("oci://{}/app:1", hub.host)).unwrap();
    let response = registry.send(Method::GET, "/v2/app/manifests/1", None, &[]).await.unwrap();
    assert_eq!(response.status, 200);
    assert_eq!(world.settings.scrubber.scrub("right-password the-bearer"), "[secret] [secret]");
}

#[tokio::test]
async fn the_login_for_the_longest_namespace_wins() {
    let (hub, world) = (Hub::start().await, world());
    let (right, wrong) = (json!({"auth": &BASIC[6..]}), json!({"username": "x", "password": "y"}));
    let key = |namespace: &str| format!("{}{namespace}", hub.host);
    let auths = json!({
        key(""): wrong, key("/team"): right, key("/team/app/old"): wrong, key("/zoo/app"): right,
    });
    world.write("../home/.config/containers/auth.json", json!({"auths": auths}).to_string());
    let registry = world.capabilities().registry(&hub.host).unwrap();
    for (repository, admitted) in
        [("teams/app", false), ("team/app", true), ("team/app/old", false), ("zoo/app", true)]
    {
        let target = format!("/v2/{repository}/manifests/1");
        let sent = registry.send(Method::GET, &target, None, &[]).await;
        assert_eq!(sent.is_ok(), admitted, "{repository}");
    }
}

#[tokio::test]
async fn a_basic_challenge_gets_the_password() {
    let registry = Server::start(|request| match &*request.authorization {
        BASIC => reply(200, ""),
        _ => with_header(401, "www-authenticate", r#"Basic realm="test""#),
    })
    .await;
    let call = calling(&world(), Mode::Read, &registry.url, Some("right-password"));
    assert_eq!(send(&call, "GET", &format!("{}/v2/", registry.url)).await.unwrap().0, 200);
}
