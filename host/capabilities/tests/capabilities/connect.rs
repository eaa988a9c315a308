use base64::prelude::{BASE64_STANDARD, Engine};
use isoform_capabilities::{ClusterClient, ClusterRequest};
use isoform_model::Value;
use isoform_model::host::{Cluster, ConnectError, Connection, ConnectionSource};
use isoform_test_cluster::{Credential, unique};
use serde_json::json;

use crate::support::*;

fn world() -> World {
    World::new(json!({}), json!({}))
}

fn file(path: impl ToString) -> Connection {
    connection(ConnectionSource::Path(path.to_string()))
}

async fn connect(world: &World, connection: &Connection) -> Cluster {
    world.capabilities().connect(connection).await.unwrap()
}

/// The error, after the name of its variant.
async fn failure(world: &World, connection: &Connection) -> String {
    match world.capabilities().connect(connection).await.err().unwrap() {
        ConnectError::Settings(error) => format!("settings: {error}"),
        ConnectError::Server(error) => format!("server: {error}"),
    }
}

#[tokio::test]
async fn broken_settings_never_fall_back() {
    let decoy = Server::api().await;
    let mut world = world();
    let ambient = kubeconfig(&decoy.url, json!({})).to_string();
    world.write("../home/.kube/config", &ambient);
    world.set("KUBECONFIG", world.write("ambient", &ambient).to_str().unwrap());
    for (broken, expected) in [
        (text("", None), "is empty"),
        (text("{}", None), "is empty"),
        (text(Value::Null, None), "is null, not text"),
        (text("users: [{user: {token: hunter2-token", None), "see line 1"),
        (text("YXBpVmVyc2lvbg==", None), "not its path or its base64"),
        (given(&kubeconfig("ftp://x", json!({}))), "not an HTTP address"),
        (file(""), "`path` is empty"),
        (file("missing"), "does not exist"),
        (connection(ConnectionSource::InCluster), "this is not a pod"),
    ] {
        let error = failure(&world, &broken).await;
        says(&error, expected);
        assert!(error.starts_with("settings") && !error.contains("hunter2"), "{error}");
    }
    let misspelt =
        Connection { context: Some("prod".into()), ..connection(ConnectionSource::Ambient) };
    says(failure(&world, &misspelt).await, "has no context `prod`");
    world.set("KUBECONFIG", world.settings.project.join("missing").to_str().unwrap());
    says(failure(&world, &connection(ConnectionSource::Ambient)).await, "does not exist");
    assert!(decoy.seen().is_empty());
}

#[tokio::test]
async fn several_files_merge_whatever_their_encoding_and_stay_pinned() {
    let api = Server::api().await;
    let mut world = world();
    let first = "\u{feff}current-context: 123\r\nusers: null\r\ncontexts:\r\n- name: 123\r\n  context: {cluster: c, user: u, namespace: no}\r\n";
    let second = format!(
        "\u{feff}current-context: other\nclusters: [{{name: c, cluster: {{server: '{}/prefix/'}}}}]\nusers: [{{name: u, user: {{tokenFile: token}}}}]",
        api.url
    );
    let wide: Vec<_> = second.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files =
        [world.write("first", first), "/no/such/file".into(), world.write("in/second", wide)];
    world.write("in/token", "from-a-file\n");
    world.set("KUBECONFIG", std::env::join_paths(files).unwrap().to_str().unwrap());
    let cluster = connect(&world, &connection(ConnectionSource::Ambient)).await;
    assert_eq!(cluster.label, format!("123 ({}/prefix)", api.url));
    assert_eq!(ClusterClient::of(&cluster).unwrap().namespace(), "no");
    assert_eq!(world.settings.scrubber.scrub("from-a-file"), "[secret]");

    let pinned = &cluster.pinned.source;
    assert!(matches!(pinned, ConnectionSource::Text { kubeconfig, .. } if kubeconfig.is_secret()));
    std::fs::remove_dir_all(&world.settings.project).unwrap();
    assert_eq!(connect(&world, &cluster.pinned).await.pinned, cluster.pinned);
    assert_eq!(api.authorizations(), ["Bearer from-a-file"; 2]);
    assert_eq!(api.lines()[0], "GET /prefix/api/v1/namespaces/kube-system");
}

#[tokio::test]
async fn a_computed_kubeconfig_reads_no_file_and_runs_only_what_is_allowed() {
    let (api, world) = (Server::api().await, world());
    world.program("plugin", r#"echo '{"status": {"token": "issued"}}'"#);
    let computed = |user| text(kubeconfig(&api.url, user).to_string(), Some(&["plugin"]));
    let retired = json!({"auth-provider": {"name": "gcp", "config": {"cmd-path": "true"}}});
    let steering =
        json!({"exec": {"command": "plugin", "env": [{"name": "LD_PRELOAD", "value": "x"}]}});
    for (user, expected) in [
        (json!({"tokenFile": world.write("token", "private")}), "`tokenFile`"),
        (json!({"client-key": "token"}), "`client-key`"),
        (json!({"exec": {"command": "true"}}), "allowExec: [true]"),
        (json!({"exec": {"command": "./plugin"}}), "may not run"),
        (retired, "`auth-provider`"),
        (steering, "may not set `LD_PRELOAD`"),
    ] {
        says(failure(&world, &computed(user)).await, expected);
    }
    connect(&world, &computed(json!({"exec": {"command": "plugin"}}))).await;
    assert_eq!(api.authorizations(), ["Bearer issued"]);
}

#[tokio::test]
async fn a_plugin_runs_once_and_again_when_its_token_is_refused() {
    let refusing = |seen: &Seen| if seen.number == 2 { reply(401, "") } else { identity() };
    let (api, world) = (Server::start(refusing).await, world());
    let using = |exec| given(&kubeconfig(&api.url, json!({"exec": exec})));
    let runs = world.write("runs", "");
    let script = r#"echo "$KUBERNETES_EXEC_INFO" >> "$1"; echo "{\"status\": {\"token\": \"$WORD-$(grep -c . "$1")\"}}""#;
    world.program("plugin", script);
    let exec = json!({"command": "bin/plugin", "args": [runs], "env": [{"name": "WORD", "value": "run"}], "provideClusterInfo": true});
    let client = ClusterClient::of(&connect(&world, &using(exec)).await).unwrap();
    for _ in 0..2 {
        assert_eq!(client.send(ClusterRequest::get("/version")).await.unwrap().status, 200);
    }
    assert_eq!(api.authorizations(), [1, 1, 1, 2].map(|run| format!("Bearer run-{run}")));
    says(world.read("runs"), &api.url);

    world.program("expired", "echo please sign in >&2; exit 1");
    says(failure(&world, &using(json!({"command": "expired"}))).await, "please sign in");
    let absent = using(json!({"command": "absent", "installHint": "get it"}));
    says(failure(&world, &absent).await, "not installed\nget it");
}

#[tokio::test]
async fn a_kubeconfig_means_what_it_means_to_kubectl() {
    let (api, world) = (Server::api().await, world());
    world.program("broken", "exit 1");
    let host = api.url.trim_start_matches("http://");
    let (plain, with_login) = (api.url.as_str(), &*format!("http://me:p%40ss@{host}"));
    for (server, users, expected) in [
        (plain, "[{name: u, user: {token: old, token: new}}]\n---\nignored", "Bearer new"),
        (plain, "[null, {name: null}, {name: u, user: {token: a, exec: null}}]", "Bearer a"),
        (plain, "[{name: u, user: {token: b, client-key: /no/such/file}}]", "Bearer b"),
        (plain, "[{name: u, user: {username: me, exec: {command: broken}}}]", "Basic bWU6"),
        (plain, "[{name: u, user: {token: '', username: me, as: ''}}]", "Basic bWU6"),
        (with_login, "[]", "Basic bWU6cEBzcw=="),
        (host, "[{name: another}]", ""),
    ] {
        let kubeconfig = format!(
            "current-context: x\ncontexts: [{{name: x, context: {{cluster: c, user: u}}}},\
             {{name: unfinished, context: {{}}}}]\n\
             clusters: [{{name: c, cluster: {{server: '{server}'}}}}]\nusers: {users}"
        );
        world.write("config", kubeconfig);
        connect(&world, &file("config")).await;
        assert_eq!(api.authorizations().pop().unwrap(), expected, "{users}");
    }
}

/// Answers one CONNECT on `proxy` by joining it to `server`, and returns the request's head.
async fn tunnel(proxy: &tokio::net::TcpListener, server: &str) -> String {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let (mut client, mut head) = (proxy.accept().await.unwrap().0, Vec::new());
    while !head.ends_with(b"\r\n\r\n") {
        head.push(client.read_u8().await.unwrap());
    }
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
    let address = server.split_once("://").unwrap().1;
    let mut server = tokio::net::TcpStream::connect(address).await.unwrap();
    tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
    String::from_utf8(head).unwrap()
}

#[tokio::test]
async fn no_token_crosses_a_network_in_the_clear() {
    let (api, world) = (Server::api().await, world());
    let proxy = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut config = kubeconfig(&api.url, json!({"token": "private"}));
    config["clusters"][0]["cluster"]["proxy-url"] =
        json!(format!("http://me:p%40ss@{}", proxy.local_addr().unwrap()));
    let config = given(&config);
    let (_, head) = tokio::join!(connect(&world, &config), tunnel(&proxy, &api.url));
    says(head, "Basic bWU6cEBzcw==");
    assert_eq!(api.authorizations(), [""]);
}

#[tokio::test]
async fn an_oidc_token_is_renewed_without_a_client_secret_and_written_back() {
    let token =
        |exp: u64| format!("head.{}.tail", BASE64_STANDARD.encode(format!(r#"{{"exp":{exp}}}"#)));
    let (expired, fresh) = (token(1_000_000_000), token(9_000_000_000));
    let issued = json!({"id_token": fresh, "refresh_token": "second-refresh-token"}).to_string();
    let tokens = Server::start(move |_| reply(200, &issued)).await;
    let metadata = json!({"token_endpoint": tokens.url}).to_string();
    let issuer = Server::start(move |_| reply(200, &metadata)).await;
    let (api, world) = (Server::api().await, world());
    let config = json!({
        "idp-issuer-url": issuer.url, "client-id": "cli",
        "id-token": expired, "refresh-token": "first-refresh-token",
    });
    let user = json!({"auth-provider": {"name": "oidc", "config": config}});
    world.write("config", kubeconfig(&api.url, user).to_string());
    for _ in 0..2 {
        connect(&world, &file("config")).await;
    }
    assert_eq!(api.authorizations(), [format!("Bearer {fresh}"), format!("Bearer {fresh}")]);
    assert_eq!(tokens.seen().len(), 1);
    says(world.read("config"), "second-refresh-token");
}

#[tokio::test]
async fn what_is_no_api_server_is_no_cluster() {
    let (page, world) = (Server::start(|_| reply(403, "<html>Sign in")).await, world());
    let named = Connection { id: Some("mine".into()), ..given(&kubeconfig(&page.url, json!({}))) };
    says(failure(&world, &named).await, "server: cannot identify");
}

#[tokio::test]
async fn a_real_cluster_is_the_same_by_token_certificate_file_and_proxy() {
    let (real, world) = (isoform_test_cluster::Cluster::shared().unwrap(), world());
    let by_token = connect(&world, &file(real.kubeconfig().display())).await;
    let system = real.api().get("/api/v1/namespaces/kube-system").unwrap().unwrap();
    assert_eq!(json!(by_token.identity.uid), system["metadata"]["uid"]);

    let user = real.user("host").unwrap();
    let mut config = user.kubeconfig("default");
    assert!(matches!(user.credential, Credential::Certificate(_)));
    let key = config["users"][0]["user"]["client-key-data"].take();
    world.write("kube/key", BASE64_STANDARD.decode(key.as_str().unwrap()).unwrap());
    config["users"][0]["user"]["client-key"] = json!("key");
    let proxy = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    config["clusters"][0]["cluster"]["proxy-url"] =
        json!(format!("http://{}", proxy.local_addr().unwrap()));
    world.write("kube/config", config.to_string());
    let from_file = file("kube/config");
    let (proxied, _) = tokio::join!(connect(&world, &from_file), tunnel(&proxy, real.server()));
    assert_eq!(proxied.identity, by_token.identity);
}

#[tokio::test]
async fn a_limited_account_is_known_by_its_authority_or_id() {
    let (real, world) = (isoform_test_cluster::Cluster::shared().unwrap(), world());
    let name = unique("host");
    let mut config = real.service_account("default", &name).unwrap().kubeconfig("default");
    let identity = connect(&world, &text(config.to_string(), Some(&[]))).await.identity;
    assert!(identity.uid.is_none() && identity.authority.unwrap().starts_with("sha256:"));

    config["clusters"][0]["cluster"] =
        json!({"server": real.server(), "insecure-skip-tls-verify": true});
    says(failure(&world, &given(&config)).await, "give the cluster an `id`");
    let named = Connection { id: Some("mine".into()), ..given(&config) };
    assert_eq!(connect(&world, &named).await.identity.best(), Some("mine"));

    config["users"][0]["user"] = json!({"token": "expired"});
    says(failure(&world, &given(&config)).await, "refused the credentials");
    real.api().delete(&format!("/api/v1/namespaces/default/serviceaccounts/{name}")).unwrap();
}
