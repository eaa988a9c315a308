//! A changed ConfigMap or Secret reaches its pods safely (pulumi-kubernetes#1567).

use super::*;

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
fn with_a_change_pending(kind: &Kind, metadata: &str, options: &str) -> Setup {
    let Kind { name, field, reference, .. } = kind;
    let properties = format!("metadata: {{{metadata}}}, {field}: {{MODE: first-mode}}");
    let settings = resource("settings", &format!("kubernetes:v1/{name}"), &properties);
    let env = format!(r#"envFrom: [{{{reference}: {{name: "${{settings.metadata.name}}"}}}}]"#);
    let api = deployment("api", &format!("image: shop/api:v1, {env}"), options);
    let (ns, project) = deployed(&[&settings, &api]);
    project.edit("first-mode", "second-mode");
    (ns, project)
}

fn name_in_use(ns: &Namespace, kind: &Kind) -> String {
    let source = &container(ns, "deployments", "api")["envFrom"][0];
    source[kind.reference]["name"].as_str().unwrap().to_owned()
}

fn goes_after_the_rollout(kind: &Kind) {
    let (ns, project) = with_a_change_pending(kind, "", "");
    let (old, api) = (name_of(&only(&ns, kind.resource)), ns.uid("deployments", "api"));
    assert!(old.starts_with("settings-"), "{old}");
    ns.assert_no_writes(|| project.preview().succeeds().says("replace").says("MODE"));

    ns.behave("shop/api", Behaviour::Starting);
    let writes = ns.writes(|| {
        let up = project.up_until("the new pod", || ns.list("pods").len() == 2);
        let up = up.until_it_says("ContainerCreating");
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

cases! {
    a_generated_config_map_goes_only_after_the_rollout => goes_after_the_rollout(&CONFIG_MAP),
    a_generated_secret_goes_only_after_the_rollout => goes_after_the_rollout(&SECRET),
}

#[test]
fn the_old_config_map_survives_any_number_of_failed_rollouts() {
    let (ns, project) = with_a_change_pending(&CONFIG_MAP, "", "");
    let old = name_of(&only(&ns, "configmaps"));
    ns.behave("api:v2", Behaviour::Crash);
    project.edit("api:v1", "api:v2");

    for _ in 0..3 {
        project.up().fails();
        assert_eq!(ns.data(&old)["MODE"], "first-mode");
        assert_eq!(ns.list("configmaps").len(), 2);
    }
    // The pods that still serve use the first one, however many have come since.
    project.edit("second-mode", "third-mode").up().fails();
    project.refresh().succeeds();
    project.up().fails();
    assert!(ns.has("configmaps", &old));

    ns.behave("api:v2", Behaviour::Healthy);
    eventually("api to recover", || is_rolled_out(&ns, "api"));
    project.converge();
    assert_eq!(only(&ns, "configmaps")["data"]["MODE"], "third-mode");
}

fn restart_on_rolls_the_pods(kind: &Kind) {
    let (ns, project) = with_a_change_pending(kind, "name: fixed", "restartOn: [settings]");
    let (settings, api) = (ns.uid(kind.resource, "fixed"), ns.uid("deployments", "api"));
    project.preview().succeeds().says("restartOn").says("2 to update").never_says("warning");

    assert_eq!(writes_of_up(&ns, &project), [&format!("put {}", kind.resource), "put deployments"]);
    assert_eq!((ns.uid(kind.resource, "fixed"), ns.uid("deployments", "api")), (settings, api));
    assert_eq!(ns.list("replicasets").len(), 2);
    assert!(is_rolled_out(&ns, "api"));
    ns.assert_no_writes(|| project.up().succeeds());
}

cases! {
    restart_on_rolls_the_pods_of_a_fixed_config_map => restart_on_rolls_the_pods(&CONFIG_MAP),
    restart_on_rolls_the_pods_of_a_fixed_secret => restart_on_rolls_the_pods(&SECRET),
}

#[test]
fn a_restart_that_a_failure_put_off_happens_on_the_next_run() {
    let options = "restartOn: [settings], dependsOn: [gate]";
    let (ns, project) = deployed(&[
        &config_map("settings", "MODE: first-mode", ""),
        &deployment("gate", "image: gate:v1", "dependsOn: [settings]"),
        &deployment("api", "image: shop/api:v1", options),
    ]);
    project.edit("first-mode", "second-mode").edit("gate:v1", "gate:sim-crash").up().fails();
    assert_eq!(ns.get("deployments", "api")["metadata"]["generation"], 1);

    project.edit("gate:sim-crash", "gate:v1").up().succeeds();
    assert_eq!(ns.get("deployments", "api")["metadata"]["generation"], 2);
}

#[test]
fn depends_on_alone_restarts_nothing_and_the_preview_warns() {
    let (ns, project) = with_a_change_pending(&CONFIG_MAP, "name: fixed", "dependsOn: [settings]");
    let (uid, pods) = (ns.uid("configmaps", "fixed"), ns.names("pods"));
    project.preview().succeeds().has_line(&["warning"]).says("api").says("restartOn");

    assert_eq!(writes_of_up(&ns, &project), ["put configmaps"]);
    assert_eq!(ns.data("fixed")["MODE"], "second-mode");
    assert_eq!((ns.uid("configmaps", "fixed"), ns.names("pods")), (uid, pods));
}

#[test]
fn the_preview_warns_of_a_use_by_plain_name_too() {
    let (_ns, project) = deployed(&[
        &config_map("settings", "MODE: first-mode", ""),
        &config_map("unused", "MODE: unused-mode", ""),
        &deployment("api", "image: shop/api:v1, envFrom: [{configMapRef: {name: settings}}]", ""),
    ]);
    project.edit("unused-mode", "other-mode").preview().succeeds().never_says("restartOn");
    project.edit("first-mode", "second-mode").preview().succeeds().says("restartOn");
}

#[test]
fn the_line_that_the_warning_prints_restarts_the_pods_for_the_change_that_caused_it() {
    const LINE: &str = "restartOn: [settings]";
    let (ns, project) = with_a_change_pending(&CONFIG_MAP, "name: fixed", "");
    project.preview().succeeds().has_line(&["`options` of `api`", LINE]);
    project.edit("options: {}", &format!("options: {{{LINE}}}")).converge().never_says("warning");
    assert_eq!(ns.list("replicasets").len(), 2);
}

#[test]
fn editing_restart_on_restarts_nothing_until_what_it_lists_changes() {
    let (ns, project) = deployed(&[
        &config_map("settings", "MODE: first-mode", ""),
        &config_map("flags", "FLAG: first-flag", ""),
        &deployment("api", "image: shop/api:v1", "dependsOn: [settings]"),
    ]);
    let generation = || ns.get("deployments", "api")["metadata"]["generation"].clone();
    project.edit("dependsOn", "restartOn").assert_no_changes();
    ns.assert_no_writes(|| project.up().succeeds());
    project.edit("first-mode", "second-mode").converge();
    assert_eq!(generation(), 2);

    ns.assert_no_writes(|| project.edit("[settings]", "[settings, flags]").converge());
    project.edit("first-flag", "second-flag").up().succeeds();
    assert_eq!(generation(), 3);
    project.isoform("rollback --yes").succeeds();
    project.edit("second-flag", "first-flag").assert_no_changes();
    assert_eq!(generation(), 4);
}
