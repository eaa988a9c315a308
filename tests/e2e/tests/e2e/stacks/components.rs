//! Components, `forEach` and `when` against a cluster.

use super::*;

const SERVICE: &str = "
    inputs:
      name: {type: string}
      image: {type: string}
    resources:
      deployment:
        type: kubernetes:apps/v1/Deployment
        properties:
          metadata:
            name: ${inputs.name}
          spec:
            selector: {matchLabels: {app: '${inputs.name}'}}
            template:
              metadata: {labels: {app: '${inputs.name}'}}
              spec: {containers: [{name: app, image: '${inputs.image}'}]}
    outputs:
      name: ${inputs.name}
    ";

fn service(name: &str, options: &str) -> String {
    let properties = format!("{{name: {name}, image: 'shop/{name}:v1'}}");
    format!("{name}: {{type: ./service.yaml, properties: {properties}, options: {{{options}}}}}")
}

#[test]
fn a_failed_rollout_in_a_component_holds_back_the_component_that_depends_on_it() {
    let (ns, project) = in_namespace();
    project.write("service.yaml", SERVICE);
    project.declare(&[&service("api", ""), &service("web", "dependsOn: [api]")]).up().succeeds();

    ns.behave("api:v2", Behaviour::Crash);
    project.edit(":v1", ":v2");
    for _ in 0..2 {
        project.up().fails().says("CrashLoopBackOff").says("Not started: web/deployment");
        assert_eq!(container(&ns, "deployments", "web")["image"], "shop/web:v1");
    }
    ns.behave("api:v2", Behaviour::Healthy);
    eventually("api to recover", || is_rolled_out(&ns, "api"));
    project.up().succeeds();
    assert_eq!(container(&ns, "deployments", "web")["image"], "shop/web:v2");
}

#[test]
fn restart_on_protect_and_timeout_reach_the_children() {
    let (ns, project) = in_namespace();
    project.write("service.yaml", SERVICE);
    let api = service("api", "restartOn: [settings], protect: true, timeout: 5m");
    project.declare(&[&config_map("settings", "a: one", ""), &api]).up().succeeds();

    let template = || ns.get("deployments", "api")["spec"]["template"].clone();
    let before = template();
    project.edit("a: one", "a: two").up().succeeds();
    assert_ne!(template(), before);
    project.destroy().fails().has_line(&["api/deployment", "protect"]);
    project.edit("5m", "2s").edit("api:v1", "api:sim-starting");
    project.isoform("up --yes --timeout 2m").fails().says("in time");
}

#[test]
fn for_each_and_when_add_and_remove_only_their_own_instances() {
    let (ns, project) = in_namespace();
    let region = "
        inputs: {region: {type: string}}
        resources:
          inner: {type: ./map.yaml, properties: {name: 'region-${inputs.region}'}}
        outputs: {name: '${inner.name}'}
    ";
    let map = "
        inputs: {name: {type: string}}
        resources:
          data: {type: 'kubernetes:v1/ConfigMap', properties: {metadata: {name: '${inputs.name}'}}}
        outputs: {name: '${data.metadata.name}'}
    ";
    project.write("parts/region.yaml", region);
    project.write("parts/map.yaml", map);
    project.stack(
        "
        name: shop
        config: {debug: {type: boolean, default: true}}
        resources:
          regions: {type: ./parts/region.yaml, forEach: [eu, us], properties: {region: '${each.key}'}}
          debug: {type: ./parts/map.yaml, when: '${config.debug}', properties: {name: debug}}
        outputs: {us: \"${regions['us'].name}\"}
        ",
    );
    project.up().succeeds();
    assert_eq!(project.output("us"), "region-us");

    project.edit("[eu, us]", "[us, asia]").edit("default: true", "default: false");
    let steps = [
        "create regions[asia]/inner/data",
        "delete debug/data",
        "delete regions[eu]/inner/data",
        "same regions[us]/inner/data",
    ];
    assert_eq!(planned(&project), steps);
    project.isoform("up --yes --target regions").succeeds();
    assert_eq!(ns.names("configmaps"), ["debug", "region-asia", "region-us"]);
}

#[test]
fn the_example_deploys() {
    let ((_ns, project), shop) = (in_namespace(), unique("shop"));
    let named = format!("v1/Namespace\n    properties: {{metadata: {{name: {shop}}}}}");
    project.copy_from("examples/components").edit("v1/Namespace", &named);
    project.converge().never_says("warning");
    assert_eq!(project.output("admin"), "off");
    assert!(project.output("storefronts").contains(&format!("web-us.{shop}")));
}

#[test]
fn the_graph_has_the_edges_and_the_colours_of_the_plan() {
    let (_ns, project) = in_namespace();
    project.write("service.yaml", SERVICE);
    let settings = config_map("settings", "", "");
    project.declare(&[&settings]).up().succeeds();
    project.declare(&[&settings, &service("api", "dependsOn: [settings]")]);
    let graph =
        project.isoform("graph").succeeds().has_line(&["n0", "api/deployment", ":::create"]);
    graph.has_line(&["settings", ":::same"]).says("n1 --> n0");
    project.isoform("graph --format dot").succeeds().says("digraph").says("n1 -> n0");
}
