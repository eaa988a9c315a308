//! What the user reads when a provider misbehaves, and what becomes of the rest of the run.
//!
//! `host/runtime/tests/sandbox` tries each capability and limit more closely, the endless loop too.

use std::os::unix::fs::symlink;

use super::*;

/// Accepts the provider `acme`, and writes a stack file with these sections.
fn prepare(project: &Project, grants: Value, config: Value, mut stack: Value) {
    let thing = json!({"inputs": {"properties": {"file": {"x-path": true}}}});
    let description = json!({
        "grants": grants,
        "config": {"properties": {"api": {}, "token": {"x-credential": true}}},
        "resources": {"Thing": thing}, "lookups": {"Thing": thing},
    });
    project.write_provider("1", description);
    stack["name"] = json!("outside");
    stack["providers"] = json!({"acme": {"source": "./acme.wasm", "config": config}});
    project.stack(&format!("{stack:#}"));
    project.add_provider("./acme.wasm");
}

fn thing(properties: Value) -> Value {
    json!({"type": "acme:Thing", "properties": properties})
}

/// The address of a server that redirects every request.
fn redirecting(to: String) -> String {
    let host = serve(move |_| Answer::Reply(302, vec![format!("location: {to}")], Vec::new()));
    format!("http://{host}")
}

#[test]
fn each_misbehaviour_is_named_and_costs_only_its_own_resource() {
    let ((decoy, host), mut project) = (Decoy::start(), Project::new());
    let (other, token) = (format!("http://{host}"), "the-providers-token");
    let api = redirecting(format!("{other}/moved"));
    let key = project.home().join("key");
    project.env("OTHER_TOKEN", "private-words").env("ISOFORM_KEY_FILE", key);
    for file in ["data/own", "unnamed", ".git/config", "../home/key"] {
        project.write(file, &"private-words ".repeat(3));
    }
    symlink("../unnamed", project.dir().join("data/link")).unwrap();

    let http = format!(r#"that needs the grant `"http": [{{"url": "{other}"}}]`"#);
    let read = |named: &str, path: &str| json!({"file": named, "do": ["read", path]});
    let redirect = format!("may not follow a redirect and send GET {other}/moved: {http}");
    let exec = r#"may not run `true`: that needs the grant `"exec": {"programs": ["true"]}`"#;
    let cases = [
        (json!({"do": ["http", "GET", other]}), &*format!("may not send GET {other}/: {http}")),
        (json!({"do": ["http", "GET", api]}), &redirect),
        (json!({"do": ["exec", ["true"]]}), exec),
        (read("data", "unnamed"), "may not read `unnamed`: no path property names it"),
        (read("data", "data/link"), "may not read `data/link`: a symbolic link leads out"),
        (read(".", ".git/config"), "may not read `.git/config`: no grant opens"),
        (read(".", ".isoform/outside"), "may not read `.isoform/outside`: no grant opens"),
        (read(".", "Isoform.lock"), "may not read `Isoform.lock`: no grant opens"),
        (read("../home", "../home/key"), "may not read `../home/key`: no grant opens"),
        (json!({"do": ["variable", "OTHER_TOKEN"]}), "may not read $OTHER_TOKEN"),
        (json!({"do": ["socket", host]}), "may not open a socket"),
        (json!({"do": ["hoard"]}), "was stopped in `create`: it wanted more than 512 MiB"),
        (json!({"do": ["flood-reply", 65]}), "was stopped in `create`: it sent more than 64 MiB"),
        (json!({"raw": "{"}), "gave a wrong reply to `create`: in its outputs"),
        (json!({"do": ["abort", "\u{1b}[2Jgone"]}), "crashed in `create`"),
    ];
    let mut resources = json!({
        "sound": thing(json!({"do": ["echo"]})),
        "follower": thing(json!({"id": "${sound.inputs.do[0]}"})),
        "chatty": thing(json!({"id": "chatty", "onCreate": true, "do": ["log", 100, "x".repeat(60_000)]})),
    });
    for (number, (properties, _)) in cases.iter().enumerate() {
        let mut properties = properties.clone();
        properties["onCreate"] = json!(true);
        resources[format!("rogue{number}")] = thing(properties);
    }
    let grants = json!({
        "files": "read", "http": [{"property": "api", "auth": {"scheme": "bearer", "token": "token"}}],
    });
    let config = json!({"api": api, "token": token});
    prepare(&project, grants, config, json!({"root": "..", "resources": resources}));

    let output = project.isoform("up --yes --continue-on-error").fails();
    let output = output.says_each(cases.map(|(_, words)| format!("provider `acme` {words}")));
    let output = output.says("provider `acme` logs too much").says(r"\u{1b}[2Jgone");
    output.never_says("\u{1b}").never_says(token).never_says("private-words");
    decoy.assert_untouched();
    let mut listed = project.isoform("state ls").succeeds();
    // A create that was stopped may have happened, so its intent stays open.
    let mut rogues = listed.stdout.lines().filter(|line| line.starts_with("rogue"));
    assert!(rogues.all(|line| line.ends_with("creating")));
    for kept in ["sound", "follower", "chatty"] {
        listed = listed.has_line(&[kept, " ready"]);
    }
}

#[test]
fn a_secret_is_masked_in_escapes_and_in_a_traced_query() {
    let (api, mut project) = (redirecting("/next".into()), Project::new());
    project.env("WORD", "pl\u{e4}nted & hidden");
    let log =
        thing(json!({"onCreate": true, "do": ["log", 1, r"said pl\u00e4nted \u0026 hidden"]}));
    let url = format!("{api}/things?key=pl%C3%A4nted+%26+hidden");
    let mut resources = json!({
        "log": log, "request": thing(json!({"onCreate": true, "do": ["http", "GET", url]})),
    });
    for name in ["log", "request"] {
        resources[name]["properties"]["word"] = json!("${env.WORD}");
    }
    let grants = json!({"http": [{"url": api}]});
    prepare(&project, grants, json!({}), json!({"resources": resources}));
    let output = project.isoform("up --yes --trace --continue-on-error");
    let traced: Vec<_> = output.text.lines().filter(|line| line.contains("/things")).collect();
    assert!(!traced.is_empty() && !traced.concat().contains("nted"), "{}", output.text);
    output.says("said [secret]");
}

#[test]
fn a_preview_lets_no_write_through() {
    let ((decoy, host), project) = (Decoy::start(), Project::new());
    let api = format!("http://{host}");
    let resources = json!({
        "request": thing(json!({"do": ["http", "POST", api]})),
        "file": thing(json!({"file": "new", "do": ["write", "new", "text"]})),
        "command": thing(json!({"do": ["exec", ["touch", "new"]]})),
    });
    let grants = json!({"files": "write", "http": [{"url": api}], "exec": {"programs": ["touch"]}});
    prepare(&project, grants, json!({}), json!({"resources": resources}));
    let refusal = |action| format!("provider `acme` may not {action}: a preview sends no write");
    let actions = [&format!("send POST {api}/"), "write `new`", "run `touch`"];
    project.preview().fails().says_each(actions.map(refusal));
    decoy.assert_untouched();
    assert!(!project.has("new"));
}

#[test]
fn a_cluster_is_reached_only_in_the_granted_groups() {
    let (ns, project) = in_namespace();
    let list = |path: String| thing(json!({"onCreate": true, "do": ["cluster", "GET", path]}));
    let resources = json!({
        "granted": list(format!("/apis/apps/v1/namespaces/{}/deployments", ns.name())),
        "beyond": list(format!("/api/v1/namespaces/{}/secrets", ns.name())),
    });
    let grants = json!({"cluster": {"groups": ["apps"]}});
    prepare(&project, grants, json!({}), json!({"resources": resources}));
    let output = project.isoform("up --yes --continue-on-error").fails();
    output.says("provider `acme` may not").says(r#"the grant `"cluster": {"groups": [""]}`"#);
    project.isoform("state ls").succeeds().has_line(&["granted", " ready"]);
    let requests = format!("{:?}", ns.requests());
    assert!(requests.contains("deployments") && !requests.contains("secrets"), "{requests}");
}

#[test]
fn a_returned_kubeconfig_runs_nothing_and_reads_no_file() {
    let ((decoy, host), project) = (Decoy::start(), Project::new());
    let file = project.write("token", "private-words");
    let exec = json!({"exec": {"command": "touch", "args": [project.dir().join("ran")]}});
    for (section, user, words) in [
        ("lookups", json!({"tokenFile": file}), "may not name a file, as its `tokenFile` does"),
        ("resources", exec, "add `allowExec: [touch]` to the cluster"),
    ] {
        let kubeconfig = kubeconfig(&format!("https://{host}"), user);
        let outputs = json!({"kubeconfig": kubeconfig.to_string()});
        let mut stack = json!({
            "clusters": {"main": {"kubeconfig": "${cluster.kubeconfig}"}},
            "resources": {"settings": {"type": "kubernetes:v1/ConfigMap"}},
        });
        stack[section]["cluster"] = thing(json!({"raw": outputs.to_string()}));
        stack[section]["cluster"]["properties"]["onCreate"] = json!(section == "resources");
        prepare(&project, json!({}), json!({}), stack);
        project.up().fails().says(words).says("the kubeconfig comes from provider `acme`");
    }
    project.isoform("state ls").succeeds().has_line(&["cluster", " ready"]);
    decoy.assert_untouched();
    assert!(!project.has("ran"));
}
