//! What `status` needs of the project, and what it says when it cannot read.

use super::*;

#[test]
fn a_provider_that_fails_hides_no_other() {
    let cloud = Cloudflare::start();
    let zone = cloud.add_zone("example.com");
    let record = |name| {
        let properties =
            format!("zone_id: '{zone}', name: {name}.example.com, type: A, content: 192.0.2.1");
        resource(name, "cloudflare:DnsRecord", &properties)
    };
    let (ns, mut project) =
        declared(&[&record("www"), &record("shop"), &config_map("settings", "a: b", "")]);
    project.envs(cloud.env()).up().succeeds();
    project.isoform("status").succeeds().says("Status: 3 ready.");

    ns.kubectl("delete configmap settings");
    let output = project.env("CLOUDFLARE_API_TOKEN", "revoked-token").isoform("status").fails();
    let output = output.says("! settings (kubernetes:v1/ConfigMap) is missing");
    output.says("? www (cloudflare:DnsRecord) cannot be read").says("1 missing, 2 cannot be read.");
}

#[test]
fn the_stack_file_is_run_only_for_credentials_that_the_state_lacks() {
    let ns = Namespace::new("rotated");
    let user = ns.cluster().service_account(ns.name(), "deployer").unwrap();
    ns.kubectl(&format!("create rolebinding all --clusterrole=cluster-admin --user={}", user.name));
    until_kubectl_can(&ns, &format!("auth can-i get pods --as {}", user.name));
    let mut project = Project::new();
    project.env("ACCESS", user.kubeconfig(ns.name()).to_string());
    project.declare_with(
        "clusters: {main: {kubeconfig: '${env.ACCESS}'}}",
        &[&config_map("settings", "a: b", "")],
    );
    project.up().succeeds();
    project.script("generate", r#"touch ran; echo '{"resources": {}}'"#);
    project.append("program: [./generate]").isoform("status").succeeds();
    assert!(!project.has("ran"));

    ns.kubectl("delete rolebinding all");
    status_once_it_says(&project, &["403 Forbidden"]).fails();
    project.env("ACCESS", ns.kubeconfig_json().to_string()).isoform("status").succeeds();
    assert!(project.has("ran"));
}

#[test]
fn one_forbidden_kind_is_not_taken_for_expired_credentials() {
    let login = object("login", "v1/Secret", "stringData: {token: marker-52e9}", "");
    let (ns, mut project) = deployed(&[&login, &config_map("settings", "a: b", "")]);
    let user = ns.cluster().service_account(ns.name(), "viewer").unwrap();
    ns.kubectl("create role viewer --verb=get,list --resource=configmaps");
    ns.kubectl(&format!("create rolebinding viewer --role=viewer --user={}", user.name));
    until_kubectl_can(&ns, &format!("auth can-i list configmaps --as {}", user.name));
    project.use_kubeconfig(&user.kubeconfig(ns.name()));
    project.script("generate", r#"touch ran; echo '{"resources": {}}'"#);
    project
        .append("program: [./generate]")
        .isoform("status")
        .fails()
        .says("1 cannot be read, 1 ready.");
    assert!(!project.has("ran"));
}

#[test]
fn the_default_stack_must_exist_like_any_other() {
    let project = Project::new();
    project.declare(&[&resource("note", "local:File", "path: note.txt, content: a")]);
    project.isoform("status").exits(2).says("there is no stack `dev`").says("ISOFORM_BACKEND");
    project.isoform("stack init production").succeeds();
    project.isoform("status --stack dev").exits(2).says("one of: production");
    project.isoform("status --stack dev --watch --timeout 2s").does_not_succeed().says("Waiting");
    for flags in ["", "--watch"] {
        let mistyped = project.isoform(&format!("status --stack prodution {flags}")).exits(2);
        mistyped.says("did you mean `production`?").never_says("stack init");
    }
}

#[test]
fn a_run_says_when_it_falls_back_on_the_credentials_of_the_state() {
    const NOTICE: &str = "cluster `default` is reached with the credentials that the state holds";
    let (ns, mut project) = deployed(&[&config_map("settings", "a: b", "")]);
    project.edit("a: b", "a: c").up().succeeds();
    project.isoform("status").succeeds().never_says(NOTICE);
    project.env("KUBECONFIG", "mistyped");
    for command in ["status", "rollback --yes", "destroy --yes"] {
        crate::rollback::elsewhere(&project, command).run().succeeds().says(NOTICE);
    }
    assert!(!ns.has("configmaps", "settings"));
}

#[test]
fn files_are_not_looked_for_outside_the_project() {
    let file = |name| resource(name, "local:File", &format!("path: {name}.txt, content: a"));
    let project = Project::new();
    project.declare(&[&file("note"), &file("memo")]).up().succeeds();
    let status = crate::rollback::elsewhere(&project, "status");
    fs::write(project.home().join("empty/memo.txt"), "a stranger's").unwrap();
    status.run().succeeds().says("its files are not checked").never_says("stranger");
    project.remove("note.txt");
    project.isoform("status").fails().says("note (local:File) is missing");
}
