use isoform_capabilities::Mode;
use isoform_test_cluster::minio::{BUCKET, Minio};
use isoform_test_cluster::{tools, unique};
use serde_json::json;

use crate::support::*;

/// A provider whose service is at `url`, unless its input `endpoint` moves that.
fn store(url: &str) -> World {
    let auth = json!({
        "scheme": "sigv4", "service": "s3", "region": "region",
        "accessKeyId": "id", "secretAccessKey": "secret",
    });
    let grants = json!({"http": [{"url": url, "property": "endpoint", "auth": auth}]});
    let hidden = json!({"x-credential": true});
    let mut world =
        World::new(grants, json!({"endpoint": {"x-url": true}, "id": hidden, "secret": hidden}));
    world.set("AWS_ACCESS_KEY_ID", "users-id");
    world.set("AWS_SECRET_ACCESS_KEY", "users-secret");
    world
}

#[tokio::test]
async fn a_real_store_accepts_the_signature_of_a_body_a_query_and_headers() {
    let Some(_) = tools::MINIO.require() else { return };
    let proxy = Minio::shared().unwrap().proxy().unwrap();
    let [(_, endpoint), ..] = proxy.env();
    let mut world = store(&endpoint);
    proxy.env().iter().for_each(|(name, value)| world.set(name, value));
    let (call, key) = (world.writing(), unique("signed"));
    let url = format!("{endpoint}/{BUCKET}/{key}/a%20b");
    let put = isoform_capabilities::HttpRequest {
        method: "PUT".into(),
        url: url.clone(),
        headers: vec![("x-amz-meta-owner".into(), "acme".into())],
        body: "content".into(),
    };
    assert_eq!(call.http_send(put).await.unwrap().status, 200);
    assert_eq!(send(&call, "GET", &url).await, Ok((200, "content".into())));
    let list = format!("{endpoint}/{BUCKET}?prefix={key}%2F&list-type=2");
    says(send(&call, "GET", &list).await.unwrap().1, "<KeyCount>1<");
}

#[tokio::test]
async fn a_redirect_is_never_signed() {
    let other = Server::ok().await;
    let elsewhere = other.url.clone();
    let api = Server::start(move |request| match request.number {
        0 => with_header(307, "location", "/again"),
        _ => with_header(307, "location", &elsewhere),
    })
    .await;
    let mut world = store(&api.url);
    world.description["grants"]["http"].as_array_mut().unwrap().push(json!({"url": other.url}));
    assert_eq!(send(&world.reading(), "GET", &api.url).await.unwrap().0, 200);
    says(&api.authorizations()[0], "AWS4-HMAC-SHA256 Credential=users-id/");
    assert_eq!(api.authorizations()[1..], [""]);
    assert_eq!(other.authorizations(), [""]);
}

#[tokio::test]
async fn the_region_is_one_label_of_the_host() {
    let api = Server::ok().await;
    let world = store(&api.url.replace("127.0.0.1", "{region}"));
    let call = world.context(Mode::Read, json!({"region": "127.0.0.1"}));
    fails(send(&call, "GET", &api.url).await, "may not send");
    let call = world.context(Mode::Read, json!({"region": "localhost"}));
    send(&call, "GET", &api.url.replace("127.0.0.1", "localhost")).await.unwrap();
    says(&api.authorizations()[0], "/localhost/s3/aws4_request");
}

#[tokio::test]
async fn a_key_in_the_properties_takes_the_place_of_the_users() {
    let api = Server::ok().await;
    let mut world = store(&api.url);
    world.set("AWS_SESSION_TOKEN", "users-token");
    let half = world.context(Mode::Read, json!({"id": "own-id"}));
    fails(send(&half, "GET", &api.url).await, "half of an AWS access key");
    let whole = world.context(Mode::Read, json!({"id": "own-id", "secret": "own-secret"}));
    send(&whole, "GET", &api.url).await.unwrap();
    let [signature] = &api.authorizations()[..] else { unreachable!() };
    says(signature, "Credential=own-id/");
    says(signature, "SignedHeaders=host;x-amz-content-sha256;x-amz-date,");
}

#[tokio::test]
async fn temporary_credentials_are_fetched_once_and_masked() {
    let key = json!({
        "AccessKeyId": "pods-id", "SecretAccessKey": "pods-secret", "Token": "pods-token",
        "Expiration": "2200-01-01T00:00:00Z",
    });
    let (api, agent) = (Server::ok().await, Server::start(move |_| reply(200, &key)).await);
    let mut world = store(&api.url);
    world.settings.environment.clear();
    world.set("AWS_CONTAINER_CREDENTIALS_FULL_URI", &agent.url);
    let token = world.write("token", "pods-identity");
    world.set("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", token.to_str().unwrap());
    let call = world.reading();
    for _ in 0..2 {
        send(&call, "GET", &api.url).await.unwrap();
    }
    assert_eq!(agent.authorizations(), ["pods-identity"]);
    says(&api.authorizations()[1], "Credential=pods-id/");
    says(&api.authorizations()[1], "x-amz-security-token");
    assert_eq!(world.settings.scrubber.scrub("pods-secret pods-token"), "[secret] [secret]");
}
