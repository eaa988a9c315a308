//! Kubeconfigs as people have them.

use std::env;

use isoform_e2e::cluster::{Credential, User};

use super::*;

/// Asserts that a stack with these top-level sections can be deployed to `ns` and destroyed.
#[track_caller]
fn assert_reaches(ns: &Namespace, project: &Project, sections: &str) {
    project.declare_with(sections, &[&config_map("settings", "a: b", "")]).converge();
    assert_eq!(ns.names("configmaps"), ["settings"]);
    assert_destroy_removes(ns, project, "configmaps");
}

/// An account that may do only these things, and only in `ns`.
fn account(ns: &Namespace, verbs: &str) -> (User, String) {
    let user = ns.cluster().service_account(ns.name(), "deployer").unwrap();
    let rules = format!("rules: [{{apiGroups: ['', apps], resources: ['*'], verbs: [{verbs}]}}]");
    ns.apply(&manifest("rbac.authorization.k8s.io/v1/Role", "name: deployer", &rules));
    let subject = format!("--serviceaccount={}:deployer", ns.name());
    ns.kubectl(&format!("create rolebinding deployer --role=deployer {subject}"));
    until_kubectl_can(ns, &format!("auth can-i get pods --as {}", user.name));
    let Credential::Token(token) = user.credential.clone() else { panic!("no token") };
    (user, token)
}

fn with_user(ns: &Namespace, user: Value) -> Value {
    changed(ns.kubeconfig_json(), "/users/0/user", user)
}

#[test]
fn the_default_file_in_the_home_directory() {
    let (ns, project) = (Namespace::new("home"), Project::new());
    project.write_bytes(project.home().join(".kube/config"), fs::read(ns.kubeconfig()).unwrap());
    assert_reaches(&ns, &project, "");
}

#[test]
fn any_name_can_be_impersonated() {
    let (ns, project) = (Namespace::new("impersonated"), Project::new());
    let mut kubeconfig = ns.kubeconfig_json();
    let mut save = |key: &str, value: Value| {
        kubeconfig["users"][0]["user"][key] = value;
        project.write(project.home().join(".kube/config"), &kubeconfig.to_string());
    };
    save("as", json!("Zoë"));
    project.declare(&[&config_map("settings", "a: b", "")]);
    project.up().fails().says("User \"Zoë\" cannot");
    save("as-groups", json!(["système", "system:masters"]));
    save("as-user-extra", json!({"example.com/team": ["büro"]}));
    assert_reaches(&ns, &project, "");
}

#[test]
fn a_tab_is_named_and_no_credential_is_quoted() {
    let project = Project::new();
    project.write(project.home().join(".kube/config"), "users:\n- user:\n\ttoken: planted");
    let refused = project.declare(&[&config_map("settings", "a: b", "")]).up().fails();
    refused.says("line 3").says("YAML allows no tabs").never_says("planted");
}

#[test]
fn no_kubeconfig_at_all_is_a_clear_error() {
    let project = Project::new();
    project.declare(&[&config_map("settings", "a: b", "")]).up().fails().says("KUBECONFIG");
}

#[test]
fn several_files_merge_and_the_first_wins() {
    let (ns, mut project) = (Namespace::new("merged"), Project::new());
    let whole = ns.kubeconfig_json();
    let loser = json!([{"name": "test", "context": {"cluster": "test", "user": "nobody"}}]);
    let files = [
        json!({"current-context": "test", "contexts": whole["contexts"]}),
        json!({"current-context": "other", "contexts": loser, "clusters": whole["clusters"]}),
        json!({"users": whole["users"]}),
    ];
    let mut paths = vec![project.dir().join("missing"), project.write_bytes("empty", "")];
    let save = |(n, file): (u8, Value)| project.write(format!("k{n}"), &file.to_string());
    paths.extend((0..).zip(files).map(save));
    project.env("KUBECONFIG", env::join_paths(paths).unwrap());
    assert_reaches(&ns, &project, "");
}

#[test]
fn a_path_and_a_context_alone_or_together() {
    let (ns, mut project) = (Namespace::new("context"), Project::new());
    let mut kubeconfig = ns.kubeconfig_json();
    project.write("plain.yaml", &kubeconfig.to_string());
    assert_reaches(&ns, &project, "clusters: {main: {path: plain.yaml}}");

    let other = json!({"name": "other", "context": {"cluster": "test", "user": "nobody"}});
    kubeconfig["contexts"].as_array_mut().unwrap().push(other);
    kubeconfig["current-context"] = json!("other");
    let path = project.write("two.yaml", &kubeconfig.to_string());
    assert_reaches(&ns, &project, "clusters: {main: {path: two.yaml, context: test}}");
    assert_reaches(&ns, project.env("KUBECONFIG", path), "clusters: {main: {context: test}}");
}

#[test]
fn text_from_a_variable_is_stored_only_encrypted() {
    let (ns, mut project) = (Namespace::new("text"), Project::new());
    let (_, token) = account(&ns, "'*'");
    project.env("CLUSTER", with_user(&ns, json!({"token": token})).to_string());
    let clusters = "clusters: {main: {kubeconfig: '${env.CLUSTER}'}}";
    project.declare_with(clusters, &[&config_map("settings", "a: b", "")]);
    project.isoform("up --yes --trace").succeeds().never_says(&token);
    assert_eq!(ns.names("configmaps"), ["settings"]);
    project.assert_not_stored(&token);
}

#[test]
fn certificate_files_are_relative_to_the_kubeconfig() {
    let (ns, mut project) = (Namespace::new("files"), Project::new());
    let Credential::Certificate(client) = &ns.user().credential else { panic!("no certificate") };
    let dir = project.home().join("certs");
    project.write_bytes(dir.join("ca.crt"), ns.cluster().authority());
    project.write_bytes(dir.join("me.crt"), &client.certificate);
    project.write_bytes(dir.join("me.key"), &client.key);
    let kubeconfig = format!(
        "
        apiVersion: v1
        kind: Config
        preferences: {{}}
        current-context: mine
        contexts:
        - name: mine
          context: {{cluster: mine, user: me, namespace: {}}}
        clusters:
        - name: mine
          cluster: {{server: '{}', certificate-authority: certs/ca.crt}}
        users:
        - name: me
          user: {{client-certificate: certs/me.crt, client-key: certs/me.key}}
        ",
        ns.name(),
        ns.cluster().server()
    );
    let path = project.write(project.home().join("config"), &kubeconfig);
    assert_reaches(&ns, project.env("KUBECONFIG", path), "");
}

#[test]
fn a_token_file() {
    let (ns, mut project) = (Namespace::new("token-file"), Project::new());
    let file = project.write("token", &account(&ns, "'*'").1);
    assert_reaches(&ns, project.use_kubeconfig(&with_user(&ns, json!({"tokenFile": file}))), "");
}

#[test]
fn an_exec_plugin_gets_its_arguments_and_its_failure_is_shown() {
    let (ns, mut project) = (Namespace::new("exec"), Project::new());
    let plugin = project.script(
        "login",
        r#"
        [ "$1" = get-token ] && [ ! -e "$HOME/expired" ] || { echo "please sign in again" >&2; exit 1; }
        printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
                 "status": {"token": "%s"}}' "$TOKEN"
        "#,
    );
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": plugin,
        "args": ["get-token"],
        "env": [{"name": "TOKEN", "value": account(&ns, "'*'").1}],
        "interactiveMode": "IfAvailable",
    });
    assert_reaches(&ns, project.use_kubeconfig(&with_user(&ns, json!({"exec": exec}))), "");

    project.write_bytes(project.home().join("expired"), "");
    project.up().fails().says("please sign in again");
}

#[test]
fn a_computed_kubeconfig_may_not_run_a_program() {
    let (ns, project) = in_namespace();
    let plugin = project.script("login", r#"touch "$HOME/ran""#);
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": plugin});
    let holder = format!("config: '{}'", with_user(&ns, json!({"exec": exec})));
    let clusters =
        "clusters: {outer: {ambient: true}, inner: {kubeconfig: '${holder.data.config}'}}";
    let holder = config_map("holder", &holder, "cluster: outer");
    project.declare_with(clusters, &[&holder, &config_map("a", "a: b", "cluster: inner")]);
    project.up().fails().says("allowExec");
    assert!(!project.home().join("ran").exists());
}

#[test]
fn an_account_limited_to_one_namespace_can_roll_out_and_see_failures() {
    let (ns, mut project) = (Namespace::new("limited"), Project::new());
    let (user, _) = account(&ns, "'*'");
    project.use_kubeconfig(&user.kubeconfig(ns.name()));
    project.declare(&[&deployment("api", "image: shop/api:v1", "")]).converge();
    project.edit("api:v1", "api:sim-crash").up().fails().says(CRASH_LOG);
    assert_destroy_removes(&ns, &project, "deployments");
}

/// pulumi-kubernetes#4580
#[test]
fn an_account_that_may_not_list_or_watch_polls() {
    let (ns, mut project) = (Namespace::new("polling"), Project::new());
    let (user, _) = account(&ns, "get, create, patch, update, delete");
    project.use_kubeconfig(&user.kubeconfig(ns.name()));
    project.declare(&[&deployment("api", "image: shop/api:v1", "")]).up().succeeds();
    assert!(is_rolled_out(&ns, "api"));
    project.assert_no_changes();
    assert_destroy_removes(&ns, &project, "deployments");
}

#[test]
fn the_service_account_of_the_pod_that_it_runs_in() {
    // A pod finds its account at a fixed path, so the command gets a mount namespace of its own.
    const PRIVATE: [&str; 4] = ["--map-root-user", "--mount", "sh", "-c"];
    const AS_IN_A_POD: &str = r#"
        dir=/var/run/secrets/kubernetes.io
        mount -n -t tmpfs none /var/run && mkdir -p $dir && cp -r "$0" $dir/serviceaccount && exec "$@""#;
    let probe = Invocation::new("unshare", &PRIVATE).arg("mount -n -t tmpfs none /var/run");
    let Some(()) = probe.or_skip("no mount namespace can be made") else { return };

    let (ns, mut project) = (Namespace::new("in-cluster"), Project::new());
    project.write_bytes("account/token", account(&ns, "'*'").1);
    project.write_bytes("account/namespace", ns.name());
    project.write_bytes("account/ca.crt", ns.cluster().authority());
    let port = ns.cluster().server().rsplit(':').next().unwrap();
    project.env("KUBERNETES_SERVICE_HOST", "127.0.0.1").env("KUBERNETES_SERVICE_PORT", port);
    project.declare_with("clusters: {main: {inCluster: true}}", &[&config_map("a", "a: b", "")]);

    let command = project.program("unshare", &PRIVATE).arg(AS_IN_A_POD).arg("account");
    command.arg(binary()).arg("up").arg("--yes").run().succeeds();
    assert_eq!(ns.names("configmaps"), ["a"]);
}
