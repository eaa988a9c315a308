//! The commands around `up`, the example, and the provider's size.

use std::fs;

use isoform_e2e::{Namespace, Project, bundled_provider, unique};

use super::fixtures::*;

#[test]
fn the_example_deploys_and_rolls_out_a_config_change() {
    let ns = Namespace::new("example");
    let (project, space) = (ns.project(), unique("shop"));
    project.copy_from("examples/kubernetes");
    // The example's namespace has a fixed name, which another run may be using.
    let named = format!("v1/Namespace\n    properties: {{metadata: {{name: {space}}}}}");
    project.edit("v1/Namespace", &named).up().succeeds();
    assert_eq!(project.output("url"), format!("http://api.{space}.svc"));

    project.isoform(&["config", "set", "greeting", "Bonjour"]).succeeds();
    let writes = ns.writes(|| project.up().succeeds().says("Bonjour from the shop"));
    assert_eq!(summary(&writes), ["put configmaps", "put deployments", "delete configmaps"]);
    project.assert_no_changes();
    project.destroy().succeeds();
    assert_eq!(ns.find("namespaces", &space), None);
}

#[test]
fn init_writes_a_valid_stack_file_and_never_overwrites_one() {
    let project = Project::new();
    project.isoform(&["validate"]).exits(2).says("isoform init");
    project.isoform(&["init"]).succeeds();
    project.isoform(&["validate"]).succeeds();

    project.stack("name: mine");
    assert!(!project.isoform(&["init"]).status.success());
    assert_eq!(project.read("Isoform.yaml"), "name: mine\n");
}

#[test]
fn validate_and_render_need_no_cluster() {
    let project = Project::new();
    let api = deployment("api", "image: 'shop/api:${config.tag}'", "");
    project.stack(&stack_with("config: {tag: {type: string, default: v7}}", &[&api]));
    project.isoform(&["validate"]).succeeds();
    let manifest = project.isoform(&["render", "api"]).succeeds().stdout;
    for line in ["apiVersion: apps/v1", "kind: Deployment", "image: shop/api:v7"] {
        assert!(manifest.contains(line), "{line}");
    }
}

#[test]
fn render_masks_the_values_of_a_secret_and_no_more() {
    let project = Project::new();
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {pin: NDcxMQ==}, stringData: {word: abc}}";
    project.write("secret.yaml", secret);
    project
        .stack(&stack(&["app: {type: kubernetes:Manifests, properties: {files: [secret.yaml]}}"]));
    let masked = project.isoform(&["render", "app"]).succeeds().says("name: login");
    masked.says("pin: '[secret]'").says("word: '[secret]'").says("--show-secrets");
    project.isoform(&["render", "app", "--show-secrets"]).succeeds().says("pin: NDcxMQ==");
}

#[test]
fn with_no_terminal_and_no_yes_nothing_is_asked_or_written() {
    let ns = Namespace::new("ask");
    let project = ns.project();
    project.stack(&stack(&[&config_map("settings", "a: one", "")])).up().succeeds();
    project.edit("a: one", "a: two");
    for command in ["up", "refresh", "destroy"] {
        let run = || project.command(&[command]).stdin("yes\n").run().says("--yes");
        ns.assert_no_writes(|| assert!(!run().status.success()));
    }
}

#[test]
fn stacks_have_their_own_config_objects_and_outputs() {
    let ns = Namespace::new("stacks");
    let project = ns.project();
    project.stack(
        "
        name: shop
        config:
          mode: {type: string, default: plain}
        resources:
          settings:
            type: kubernetes:v1/ConfigMap
            properties:
              metadata:
                name: settings-${stack.slug}
              data:
                mode: ${config.mode}
                script: echo $${HOME}
        outputs:
          mode: ${settings.data.mode}
        ",
    );
    project.up().succeeds();
    assert!(!project.isoform(&["up", "--yes", "--stack", "feature/login"]).status.success());
    project.isoform(&["stack", "select", "--create", "feature/login"]).succeeds();
    project.isoform(&["config", "set", "mode", "fancy"]).succeeds();
    assert_eq!(project.isoform(&["config", "get", "mode"]).succeeds().stdout, "fancy\n");
    project.up().succeeds();

    let modes: Vec<_> =
        ns.list("configmaps").iter().map(|map| map["data"]["mode"].clone()).collect();
    assert_eq!(modes, ["plain", "fancy"]);
    assert_eq!(ns.get("configmaps", "settings-dev")["data"]["script"], "echo ${HOME}");
    assert_eq!(project.output("mode"), "fancy");
    project.isoform(&["stack", "ls"]).succeeds().says("dev").says("feature/login");

    assert!(!project.isoform(&["stack", "rm", "feature/login", "--yes"]).status.success());
    project.destroy().succeeds();
    project.isoform(&["stack", "rm", "feature/login", "--yes"]).succeeds();
    assert_eq!(ns.names("configmaps"), ["settings-dev"]);
}

#[test]
fn destroy_needs_only_the_state() {
    let ns = Namespace::new("branch");
    let project = ns.project();
    project.stack(&stack(&[&config_map("settings", "a: b", "")])).up().succeeds();
    project.stack(&stack_with(
        "config: {unset: {type: string}}",
        &[&config_map("other", "a: '${config.unset}'", "")],
    ));

    let elsewhere = project.command(&["destroy", "--yes", "-C"]).arg(project.dir());
    elsewhere.dir(project.home()).run().succeeds();
    assert!(ns.list("configmaps").is_empty());
}

#[test]
fn json_is_one_event_a_line_in_success_and_failure() {
    let ns = Namespace::new("json");
    let project = ns.project();
    project.stack(&stack(&[
        &config_map("settings", "a: b", ""),
        &deployment("api", "image: shop/api:sim-crash", "dependsOn: [settings]"),
    ]));
    let events = project.isoform(&["up", "--yes", "--json"]).fails().events();
    let about = |address| events.iter().position(|event| event["address"] == address).unwrap();
    assert!(about("settings") < about("api"));
    assert!(events.iter().any(|event| event.to_string().contains("CrashLoopBackOff")));
}

#[test]
fn the_kubernetes_provider_is_at_most_600_kb() {
    let size = fs::metadata(bundled_provider("kubernetes")).unwrap().len();
    assert!(size <= 600_000, "it has {size} bytes");
}
