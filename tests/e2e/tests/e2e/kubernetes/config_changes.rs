//! A changed ConfigMap or Secret reaches its pods safely (pulumi-kubernetes#1567).

use isoform_e2e::{Behaviour, Namespace, Project, eventually};

use super::fixtures::*;

struct Kind {
    name: &'static str,
    resource: &'static str,
    field: &'static str,
    reference: &'static str,
}

const CONFIG_MAP: Kind =
    Kind { name: "ConfigMap", resource: "configmaps", field: "data", reference: "configMapRef" };
const SECRET: Kind =
    Kind { name: "Secret", resource: "secrets", field: "stringData", reference: "secretRef" };

/// Deploys `settings` and an `api` that reads it, then changes `settings` in the stack file.
fn deployed_with_a_change_pending(
    ns: &Namespace,
    Kind { name, field, reference, .. }: &Kind,
    metadata: &str,
    options: &str,
) -> Project {
    let settings = format!(
        "
        settings:
          type: kubernetes:v1/{name}
          properties: {{metadata: {{{metadata}}}, {field}: {{MODE: first-mode}}}}
        "
    );
    let env = format!(r#"envFrom: [{{{reference}: {{name: "${{settings.metadata.name}}"}}}}]"#);
    let api = deployment("api", &format!("image: shop/api:v1, {env}"), options);
    let project = ns.project();
    project.stack(&stack(&[&settings, &api])).up().succeeds();
    project.edit("first-mode", "second-mode");
    project
}

fn name_in_use(ns: &Namespace, kind: &Kind) -> String {
    let source = &container(ns, "deployments", "api")["envFrom"][0];
    source[kind.reference]["name"].as_str().unwrap().to_owned()
}

fn the_old_one_goes_after_the_rollout(kind: &Kind) {
    let ns = Namespace::new("generated");
    let project = deployed_with_a_change_pending(&ns, kind, "", "");
    let (old, api) = (name_of(&only(&ns, kind.resource)), ns.uid("deployments", "api"));
    assert!(old.starts_with("settings-"), "{old}");
    ns.assert_no_writes(|| project.preview().succeeds().says("replace").says("MODE"));

    ns.behave("shop/api", Behaviour::Starting);
    let writes = ns.writes(|| {
        let mut up = project.command(&["up", "--yes"]).spawn();
        up.until("the new pod", |_| ns.list("pods").len() == 2);
        up.until_it_says("ContainerCreating");
        assert_ne!(name_in_use(&ns, kind), old);
        assert_eq!(ns.list(kind.resource).len(), 2);
        ns.behave("shop/api", Behaviour::Healthy);
        up.wait().succeeds();
    });

    let resource = kind.resource;
    let expected = [&format!("put {resource}"), "put deployments", &format!("delete {resource}")];
    assert_eq!(summary(&writes), expected);
    assert_eq!(ns.names(resource), [name_in_use(&ns, kind)]);
    assert_eq!(ns.uid("deployments", "api"), api);
    project.assert_no_changes();
}

#[test]
fn a_generated_config_map_goes_only_after_the_rollout() {
    the_old_one_goes_after_the_rollout(&CONFIG_MAP);
}

#[test]
fn a_generated_secret_goes_only_after_the_rollout() {
    the_old_one_goes_after_the_rollout(&SECRET);
}

#[test]
fn the_old_config_map_survives_any_number_of_failed_rollouts() {
    let ns = Namespace::new("survives");
    let project = deployed_with_a_change_pending(&ns, &CONFIG_MAP, "", "");
    let old = name_of(&only(&ns, "configmaps"));
    ns.behave("api:v2", Behaviour::Crash);
    project.edit("api:v1", "api:v2");

    for _ in 0..3 {
        project.up().fails();
        assert_eq!(ns.get("configmaps", &old)["data"]["MODE"], "first-mode");
        assert_eq!(ns.list("configmaps").len(), 2);
    }
    // The pods that still serve use the first one, however many have come since.
    project.edit("second-mode", "third-mode").up().fails();
    project.refresh().succeeds();
    project.up().fails();
    assert!(ns.find("configmaps", &old).is_some());

    ns.behave("api:v2", Behaviour::Healthy);
    eventually("api to recover", || is_rolled_out(&ns, "api"));
    project.up().succeeds();
    assert_eq!(only(&ns, "configmaps")["data"]["MODE"], "third-mode");
    project.assert_no_changes();
}

fn restart_on_rolls_the_pods(kind: &Kind) {
    let ns = Namespace::new("restart");
    let project = deployed_with_a_change_pending(&ns, kind, "name: fixed", "restartOn: [settings]");
    let (settings, api) = (ns.uid(kind.resource, "fixed"), ns.uid("deployments", "api"));
    project.preview().succeeds().says("restartOn").says("2 to update").never_says("warning");

    let writes = ns.writes(|| project.up().succeeds());
    assert_eq!(summary(&writes), [&format!("put {}", kind.resource), "put deployments"]);
    assert_eq!((ns.uid(kind.resource, "fixed"), ns.uid("deployments", "api")), (settings, api));
    assert_eq!(ns.list("replicasets").len(), 2);
    assert!(is_rolled_out(&ns, "api"));
    ns.assert_no_writes(|| project.up().succeeds());
}

#[test]
fn restart_on_rolls_the_pods_of_a_fixed_config_map() {
    restart_on_rolls_the_pods(&CONFIG_MAP);
}

#[test]
fn restart_on_rolls_the_pods_of_a_fixed_secret() {
    restart_on_rolls_the_pods(&SECRET);
}

#[test]
fn a_restart_that_a_failure_put_off_happens_on_the_next_run() {
    let ns = Namespace::new("owed");
    let options = "restartOn: [settings], dependsOn: [gate]";
    let project = ns.project();
    project.stack(&stack(&[
        &config_map("settings", "MODE: first-mode", ""),
        &deployment("gate", "image: gate:v1", "dependsOn: [settings]"),
        &deployment("api", "image: shop/api:v1", options),
    ]));
    project.up().succeeds();
    project.edit("first-mode", "second-mode").edit("gate:v1", "gate:sim-crash").up().fails();
    assert_eq!(ns.get("deployments", "api")["metadata"]["generation"], 1);

    project.edit("gate:sim-crash", "gate:v1").up().succeeds();
    assert_eq!(ns.get("deployments", "api")["metadata"]["generation"], 2);
}

#[test]
fn depends_on_alone_restarts_nothing_and_the_preview_warns() {
    let ns = Namespace::new("fixed");
    let options = "dependsOn: [settings]";
    let project = deployed_with_a_change_pending(&ns, &CONFIG_MAP, "name: fixed", options);
    let (uid, pods) = (ns.uid("configmaps", "fixed"), ns.names("pods"));
    project.preview().succeeds().has_line(&["warning"]).says("api").says("restartOn");

    let writes = ns.writes(|| project.up().succeeds());
    assert_eq!(summary(&writes), ["put configmaps"]);
    assert_eq!(ns.get("configmaps", "fixed")["data"]["MODE"], "second-mode");
    assert_eq!((ns.uid("configmaps", "fixed"), ns.names("pods")), (uid, pods));
}

#[test]
fn the_preview_warns_of_a_use_by_plain_name_too() {
    let ns = Namespace::new("plain");
    let project = ns.project();
    project.stack(&stack(&[
        &config_map("settings", "MODE: first-mode", ""),
        &config_map("unused", "MODE: unused-mode", ""),
        &deployment("api", "image: shop/api:v1, envFrom: [{configMapRef: {name: settings}}]", ""),
    ]));
    project.up().succeeds();
    project.edit("unused-mode", "other-mode").preview().succeeds().never_says("restartOn");
    project.edit("first-mode", "second-mode").preview().succeeds().says("restartOn");
}
