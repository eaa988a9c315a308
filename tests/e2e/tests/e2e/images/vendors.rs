//! What hosted registries do otherwise than the reference one.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

fn promote(project: &Project, from: &Registry, to: &str) {
    let properties = format!("source: '{}/shop/api:rc', repository: {to}, tag: v1", from.host());
    project.declare(&[&resource("it", "oci:Promotion", &properties)]);
}

#[test]
fn a_layer_goes_in_one_request_which_can_be_sent_again() {
    let Some((source, builder)) = building("tag: rc") else { return };
    let Some(registry) = Registry::open() else { return };
    builder.write_bytes("app/noise", noise(17 << 20));
    builder.up().succeeds();
    let failed = AtomicBool::new(false);
    let host = registry.behind(move |head| {
        let large = head.header("content-length").parse().is_ok_and(|size: u64| size > 17 << 20);
        match &*head.method {
            "PATCH" => Some(reply(416, "no chunks here")),
            "PUT" if large && !failed.swap(true, Ordering::SeqCst) => Some(reply(502, "")),
            _ => None,
        }
    });
    let project = Project::new();
    promote(&project, &source, &format!("{host}/prod/api"));
    project.up().succeeds();
    assert_eq!(tagged(&registry, "prod/api", "v1"), Some(digest_of(&builder)));
}

/// As Quay does, it makes a repository when asked for a token to push, and until then gives
/// tokens that open nothing.
fn quay(registry: &Registry) -> String {
    let repositories = Mutex::new(Vec::<String>::new());
    registry.behind(move |head| {
        let mut repositories = repositories.lock().unwrap();
        if let Some(query) = head.target.strip_prefix("/token?") {
            if head.header("authorization") != "Basic bWU6cmlnaHQ=" {
                return Some(reply(401, ""));
            }
            let query = query.replace("%2F", "/").replace("%3A", ":");
            let pushed = query.split('&').filter(|scope| scope.contains("push"));
            repositories.extend(pushed.filter_map(|scope| Some(scope.split(':').nth(1)?.into())));
            return Some(reply(200, r#"{"token": "a-quay-token"}"#));
        }
        let name = head.target.split('/').skip(2).take(2).collect::<Vec<_>>().join("/");
        if head.header("authorization") == "Bearer a-quay-token" && repositories.contains(&name) {
            return None;
        }
        let actions = if matches!(&*head.method, "GET" | "HEAD") { "pull" } else { "pull,push" };
        let (realm, scope) = (head.header("host"), format!("repository:{name}:{actions}"));
        let challenge = format!(r#"Bearer realm="http://{realm}/token",scope="{scope}""#);
        Some(Answer::Reply(401, vec![format!("www-authenticate: {challenge}")], Vec::new()))
    })
}

#[test]
fn a_repository_that_is_denied_until_its_first_push_is_not_there_yet() {
    let Some((registry, project)) = building("tag: rc") else { return };
    let host = quay(&registry);
    let sign_in = |project: &Project, password: &str| {
        let auth = json!({"auth": if password == "right" { "bWU6cmlnaHQ=" } else { "bWU6bm8=" }});
        docker_config(project, json!({"auths": {&host: auth}}));
    };
    sign_in(&project, "wrong");
    project.edit(registry.host(), &host).preview().fails().says("refused the sign-in of `me`");
    sign_in(&project, "right");
    project.converge().says("it will be built");

    let other = Project::new();
    sign_in(&other, "right");
    promote(&other, &registry, &format!("{host}/prod/api"));
    other.up().succeeds();
    assert_eq!(tagged(&registry, "prod/api", "v1"), Some(digest_of(&project)));
    other.write_provider("1", json!({}));
    other.isoform(&format!("provider push ./acme.wasm oci://{host}/acme/it")).succeeds();

    // Only what is about to be pushed is taken for missing on the strength of a 401.
    let denying = Project::new();
    sign_in(&denying, "right");
    let lookup = resource("it", "oci:Image", &format!("repository: {host}/no/such"));
    denying.stack(&format!("name: a\nlookups:\n  {lookup}")).edit("{type", "{optional: true, type");
    denying.preview().fails().says("no repository `no/such` that `me` may read");
}

#[test]
fn an_image_that_the_registry_will_not_delete_is_left_with_a_warning() {
    let Some((registry, project)) = building("tag: v1, deleteOnDestroy: true") else { return };
    let refusal = r#"{"errors": [{"message": "The operation is unsupported."}]}"#;
    let host = registry.behind(move |head| (head.method == "DELETE").then(|| reply(405, refusal)));
    project.edit(registry.host(), &host).up().succeeds();
    let digest = digest_of(&project);
    project.destroy().succeeds().says("is left in the registry").says("is unsupported");
    assert!(fetch(&registry, &digest).is_some());
}

#[test]
fn tags_go_first_where_a_tagged_image_cannot_be_deleted() {
    let Some((registry, project)) = building("tag: v1, deleteOnDestroy: true") else { return };
    let tags = registry.storage().join("repositories/shop/api/_manifests/tags");
    let host = registry.behind(move |head| match head.target.rsplit('/').next()? {
        _ if head.method != "DELETE" => None,
        digest if digest.starts_with("sha256:") => {
            fs::read_dir(&tags).unwrap().next().map(|_| reply(403, ""))
        }
        tag => fs::remove_dir_all(tags.join(tag)).ok().map(|()| reply(202, "")),
    });
    project.edit(registry.host(), &host).up().succeeds();
    let digest = digest_of(&project);
    project.destroy().succeeds().never_says("is left");
    assert_eq!(fetch(&registry, &digest), None);
}
