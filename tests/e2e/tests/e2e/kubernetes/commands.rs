//! The commands around `up`, the example, and the provider's size.

use super::*;

#[test]
fn the_example_deploys_and_rolls_out_a_config_change() {
    let ((ns, project), space) = (in_namespace(), unique("shop"));
    project.copy_from("examples/kubernetes");
    // The example's namespace has a fixed name, which another run may be using.
    let named = format!("v1/Namespace\n    properties: {{metadata: {{name: {space}}}}}");
    project.edit("v1/Namespace", &named).up().succeeds();
    assert_eq!(project.output("url"), format!("http://api.{space}.svc"));

    project.isoform("config set greeting Bonjour").succeeds();
    let writes = ns.writes(|| project.up().succeeds().says("Bonjour from the shop"));
    assert_eq!(summary(&writes), ["put configmaps", "put deployments", "delete configmaps"]);
    project.assert_no_changes();
    project.destroy().succeeds();
    assert_eq!(ns.find("namespaces", &space), None);
}

#[test]
fn init_writes_a_valid_stack_file_and_never_overwrites_one() {
    let project = Project::new();
    project.isoform("validate").exits(2).says("isoform init");
    project.isoform("init").succeeds();
    project.isoform("validate").succeeds();

    project.stack("name: mine");
    project.isoform("init").does_not_succeed();
    assert_eq!(project.read("Isoform.yaml"), "name: mine\n");
}

#[test]
fn validate_and_render_need_no_cluster() {
    let project = Project::new();
    let api = deployment("api", "image: 'shop/api:${config.tag}'", "");
    project.declare_with("config: {tag: {type: string, default: v7}}", &[&api]);
    project.isoform("validate").succeeds();
    let manifest = project.isoform("render api").succeeds().stdout;
    for line in ["apiVersion: apps/v1", "kind: Deployment", "image: shop/api:v7"] {
        assert!(manifest.contains(line), "{line}");
    }
}

#[test]
fn render_masks_the_values_of_a_secret_and_no_more() {
    let project = Project::new();
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {pin: NDcxMQ==}, stringData: {word: abc}}";
    project.write("secret.yaml", secret);
    project.declare(&[&manifests("secret.yaml", "")]);
    let masked = project.isoform("render app").succeeds().says("name: login");
    masked.says("pin: '[secret]'").says("word: '[secret]'").says("--show-secrets");
    project.isoform("render app --show-secrets").succeeds().says("pin: NDcxMQ==");
}

#[test]
fn with_no_terminal_and_no_yes_nothing_is_asked_or_written() {
    let (ns, project) = deployed(&[&config_map("settings", "a: one", "")]);
    project.edit("a: one", "a: two");
    for command in ["up", "refresh", "destroy"] {
        let run = || project.command(command).stdin("yes\n").run();
        ns.assert_no_writes(|| run().does_not_succeed().says("--yes"));
    }
}

#[test]
fn stacks_have_their_own_config_objects_and_outputs() {
    let (ns, project) = in_namespace();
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
    project.isoform("up --yes --stack feature/login").does_not_succeed();
    project.isoform("stack select --create feature/login").succeeds();
    project.isoform("config set mode fancy").succeeds();
    assert_eq!(project.isoform("config get mode").succeeds().stdout, "fancy\n");
    project.up().succeeds();

    let modes: Vec<_> =
        ns.list("configmaps").iter().map(|map| map["data"]["mode"].clone()).collect();
    assert_eq!(modes, ["plain", "fancy"]);
    assert_eq!(ns.data("settings-dev")["script"], "echo ${HOME}");
    assert_eq!(project.output("mode"), "fancy");
    project.isoform("stack ls").succeeds().says("dev").says("feature/login");

    project.isoform("stack rm feature/login --yes").does_not_succeed();
    project.destroy().succeeds();
    project.isoform("stack rm feature/login --yes").succeeds();
    assert_eq!(ns.names("configmaps"), ["settings-dev"]);
}

#[test]
fn destroy_needs_only_the_state() {
    let (ns, project) = deployed(&[&config_map("settings", "a: b", "")]);
    let other = config_map("other", "a: '${config.unset}'", "");
    project.declare_with("config: {unset: {type: string}}", &[&other]);

    let elsewhere = project.command("destroy --yes -C").arg(project.dir());
    elsewhere.dir(project.home()).run().succeeds();
    ns.assert_none("configmaps");
}

#[test]
fn json_is_one_event_a_line_in_success_and_failure() {
    let (_ns, project) = declared(&[
        &config_map("settings", "a: b", ""),
        &deployment("api", "image: shop/api:sim-crash", "dependsOn: [settings]"),
    ]);
    let events = project.isoform("up --yes --json").fails().events();
    let about = |address| events.iter().position(|event| event["address"] == address).unwrap();
    assert!(about("settings") < about("api"));
    assert!(events.iter().any(|event| event.to_string().contains("CrashLoopBackOff")));
}

#[test]
fn the_kubernetes_provider_is_at_most_600_kb() {
    assert_size("kubernetes", 600_000);
}
