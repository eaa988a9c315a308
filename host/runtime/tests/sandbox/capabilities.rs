//! A guest's attempts at each capability, from its imports to the refusal that the user reads.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use isoform_model::host::{Connection, ConnectionSource};
use isoform_model::provider::Report;
use serde_json::json;

use crate::support::{Rogue, failure, says, until};

/// A server on loopback that gives every request this reply, and passes on the request's head.
fn serve(status: String, body: &'static str) -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (sender, heads) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let _ = sender
                .send(lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"));
            let _ = write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n{body}");
        }
    });
    (url, heads)
}

#[tokio::test]
async fn without_grants_every_capability_is_refused_and_names_its_grant() {
    let rogue = Rogue::new(json!({})).await;
    let (url, heads) = serve("200 OK".into(), "");
    for (action, grant) in [
        (json!(["http", "GET", url]), &*format!(r#""http": [{{"url": "{url}"}}]"#)),
        (json!(["cluster", "GET", "/version"]), r#""cluster": {"groups""#),
        (json!(["read", "usual"]), r#""files": "read""#),
        (json!(["write", "usual", ""]), r#""files": "write""#),
        (json!(["get", "key"]), r#""cache": true"#),
        (json!(["exec", ["true"]]), r#""exec": {"programs": ["true"]}"#),
    ] {
        let outcome = rogue.create(json!({"do": action})).await;
        says(failure(outcome), &["provider `rogue` may not", grant]);
    }
    assert!(heads.try_recv().is_err());
    assert_eq!(rogue.reports(), []);
    rogue.preview(json!({"do": ["get", "key"], "quiet": true})).await.unwrap();
    let [Report::Warning(text)] = &rogue.reports()[..] else { panic!("{:?}", rogue.reports()) };
    says(text, &["may not use the cache"]);
}

#[tokio::test]
async fn wasi_has_no_environment_files_or_sockets() {
    let rogue = Rogue::new(json!({"files": "read"})).await;
    let file = rogue.project.path().join("usual");
    std::fs::write(&file, "text").unwrap();
    assert_eq!(rogue.preview(json!({"do": ["environment"]})).await, Ok(json!([])));
    assert_eq!(rogue.preview(json!({"do": ["read", file]})).await, Ok(json!("text")));
    says(rogue.refusal(json!(["wasi-read", file])).await, &["No such file"]);
    let (url, heads) = serve("200 OK".into(), "");
    let action = json!(["socket", url.replace("http://", "")]);
    says(rogue.refusal(action).await, &["Permission denied"]);
    assert!(heads.try_recv().is_err());
}

#[tokio::test]
async fn files_beyond_its_properties_stay_shut() {
    let rogue = Rogue::new(json!({"files": "write"})).await;
    let project = rogue.project.path();
    for path in ["data/own", "other", ".git/config", ".isoform/state", "key"] {
        std::fs::create_dir_all(project.join(path).parent().unwrap()).unwrap();
        std::fs::write(project.join(path), "text").unwrap();
    }
    std::os::unix::fs::symlink("../other", project.join("data/link")).unwrap();
    let read =
        async |named, path| rogue.preview(json!({"file": named, "do": ["read", path]})).await;
    assert_eq!(read("data", "data/own").await, Ok(json!("text")));
    for (named, path) in [
        ("data", "other"),
        ("data", "data/link"),
        (".", ".git/config"),
        (".", ".isoform/state"),
        ("key", "key"),
    ] {
        let error = read(named, path).await.unwrap_err();
        says(error, &[&format!("provider `rogue` may not read `{path}`")]);
    }
    let write = json!({"file": "data", "do": ["write", "data/new", "text"]});
    says(rogue.preview(write.clone()).await.unwrap_err(), &["a preview sends no write"]);
    assert!(!project.join("data/new").exists());
    rogue.create(write).await;
    assert!(project.join("data/new").exists());
}

#[tokio::test]
async fn a_credential_goes_to_its_own_host_only() {
    let (elsewhere, stray) = serve("200 OK".into(), "elsewhere");
    let (api, heads) = serve(format!("302 Found\r\nlocation: {elsewhere}"), "");
    let auth = json!({"scheme": "bearer", "token": "token"});
    let mut rogue = Rogue::new(json!({"http": [{"property": "api", "auth": auth}]})).await;
    let config = json!({"api": api}).into();
    rogue.instance = rogue.provider.configure(&rogue.call, &config, None).await.unwrap();
    let error = rogue.refusal(json!(["http", "GET", api])).await;
    says(error, &["provider `rogue` may not follow a redirect", &elsewhere]);
    says(heads.recv().unwrap(), &["authorization: Bearer the-token"]);
    says(rogue.refusal(json!(["http", "POST", api])).await, &["a preview sends no write"]);
    assert!(stray.try_recv().is_err() && heads.try_recv().is_err());
    let named = json!({"site": elsewhere, "do": ["http", "GET", api]});
    assert_eq!(rogue.preview(named).await, Ok(json!("elsewhere")));
    assert!(!stray.recv().unwrap().contains("the-token"));
}

#[tokio::test]
async fn a_cluster_is_reached_by_group_and_not_written_in_a_preview() {
    let (server, heads) = serve("200 OK".into(), r#"{"metadata": {"uid": "u"}}"#);
    let kubeconfig = format!(
        "{{contexts: [{{name: a, context: {{cluster: a}}}}], clusters: [{{name: a, cluster: {{server: '{server}'}}}}]}}"
    );
    let source = ConnectionSource::Text {
        kubeconfig: kubeconfig.into(),
        computed: true,
        allow_exec: Vec::new(),
    };
    let mut rogue = Rogue::new(json!({"cluster": {"groups": ["apps"]}})).await;
    let connection = Connection { source, context: Some("a".into()), id: None };
    let cluster = rogue.runtime.connect(&connection).await.unwrap();
    rogue.instance =
        rogue.provider.configure(&rogue.call, &json!({}).into(), Some(&cluster)).await.unwrap();
    let send = async |method, path| rogue.preview(json!({"do": ["cluster", method, path]})).await;
    let error = send("GET", "/api/v1/secrets").await.unwrap_err();
    says(error, &["provider `rogue`", r#""cluster": {"groups": [""]}"#]);
    says(send("POST", "/apis/apps/v1/deployments").await.unwrap_err(), &["without dryRun=All"]);
    assert_eq!(send("POST", "/apis/apps/v1/deployments?dryRun=All").await, Ok(json!(200)));
    assert_eq!(heads.try_iter().count(), 2);
}

#[tokio::test]
async fn one_provider_cannot_see_the_blobs_of_another_of_its_name() {
    let own = Rogue::new(json!({"cache": true})).await;
    let other = Rogue::new(json!({"cache": true, "files": "read"})).await;
    let text = own.project.path().to_str().unwrap();
    own.preview(json!({"do": ["put", "../key", text]})).await.unwrap();
    assert_eq!(own.preview(json!({"do": ["get", "../key"]})).await, Ok(json!(text)));
    assert_eq!(other.preview(json!({"do": ["get", "../key"]})).await, Ok(json!(null)));
}

#[tokio::test]
async fn dropping_a_call_ends_its_command() {
    let rogue = Rogue::new(json!({"exec": {"commands": true}})).await;
    let script = "echo $$; exec sleep 600";
    tokio::select! {
        outcome = rogue.create(json!({"run": script, "do": ["exec", ["sh", "-c", script]]})) => panic!("{outcome:?}"),
        () = until(|| !rogue.reports().is_empty()) => {}
    }
    let Report::Progress(id) = &rogue.reports()[0] else { panic!("no process id") };
    let id = rustix::process::Pid::from_raw(id.trim().parse().unwrap()).unwrap();
    until(|| rustix::process::test_kill_process(id).is_err()).await;
}
