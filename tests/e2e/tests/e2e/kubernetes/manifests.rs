//! `kubernetes:Manifests`: existing YAML files, tracked object by object.

use super::*;

pub const DEPLOYMENT: &str = "
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          initContainers:
            - {name: prepare, image: shop/web}
          containers:
            - {name: app, image: 'shop/web:latest'}
            - {name: other, image: 'shop/web-other:1'}
    ";

const OTHERS: &str = "
    # Not interpolated.
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: script}
    data: {run: 'echo ${HOME}'}
    ---
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: web}
    spec: {ports: [{port: 80}]}
    ";

fn with_files() -> Setup {
    let outputs = "outputs:\n  address: ${app.objects['Service/web'].spec.clusterIP}";
    let (ns, project) = declared_with(outputs, &[&manifests("'k8s/*.yaml'", "")]);
    project.write("k8s/web.yaml", DEPLOYMENT);
    project.write("k8s/others.yaml", OTHERS);
    project.write("k8s/README.md", "Not a manifest: {");
    (ns, project)
}

#[test]
fn each_object_is_created_updated_and_pruned_on_its_own() {
    let (ns, project) = with_files();
    ns.assert_no_writes(|| project.preview().succeeds().has_line(&["ConfigMap", "script"]));
    project.up().succeeds();
    assert_eq!(ns.data("script")["run"], "echo ${HOME}");
    assert_eq!(ns.get("services", "web")["spec"]["clusterIP"], project.output("address"));
    assert!(is_rolled_out(&ns, "web"));
    ns.assert_no_writes(|| project.up().succeeds());

    project.edit_file("k8s/others.yaml", "port: 80", "port: 81");
    assert_eq!(writes_of_up(&ns, &project), ["put services"]);

    project.edit_file("k8s/others.yaml", "name: script", "name: renamed");
    assert_eq!(writes_of_up(&ns, &project), ["put configmaps", "delete configmaps"]);
    assert_eq!(ns.names("configmaps"), ["renamed"]);

    assert_destroy_removes(&ns, &project, "configmaps services deployments");
}

#[test]
fn a_dropped_object_is_kept_while_the_rollout_fails() {
    let (ns, project) = with_files();
    project.up().succeeds();
    project.edit_file("k8s/others.yaml", "name: script", "name: renamed");
    project.edit_file("k8s/web.yaml", "web:latest", "web:sim-crash");
    for _ in 0..2 {
        project.up().fails().says(CRASH_LOG);
        assert_eq!(ns.names("configmaps"), ["renamed", "script"]);
    }
    project.edit_file("k8s/web.yaml", "web:sim-crash", "web:v2").up().succeeds();
    assert_eq!(ns.names("configmaps"), ["renamed"]);
}

#[test]
fn images_swaps_in_other_references() {
    let (ns, project) = with_files();
    project.edit("files:", "images: {shop/web: 'registry.example.com/web:7'}, files:");
    project.up().succeeds();
    let pod = &ns.get("deployments", "web")["spec"]["template"]["spec"];
    assert_eq!(pod["initContainers"][0]["image"], "registry.example.com/web:7");
    assert_eq!(pod["containers"][0]["image"], "registry.example.com/web:7");
    assert_eq!(pod["containers"][1]["image"], "shop/web-other:1");

    project.edit("web:7", "web:8").preview().succeeds().has_line(&["web:7", "web:8"]);
    assert_eq!(writes_of_up(&ns, &project), ["put deployments"]);
}

#[test]
fn namespace_says_where_objects_without_one_go() {
    let ((ns, project), other) = (with_files(), Namespace::new("target"));
    project.edit("files:", &format!("namespace: {}, files:", other.name())).up().succeeds();
    assert_eq!((ns.list("services").len(), other.list("services").len()), (0, 1));
}

#[test]
fn an_object_can_move_between_two_sets_of_manifests() {
    let (ns, project) = in_namespace();
    let map = |name: &&str| manifest("v1/ConfigMap", &format!("name: {name}"), "");
    let write = |a: &[&str], b: &[&str]| {
        project.write("a.yaml", &a.iter().map(map).collect::<String>());
        project.write("b.yaml", &b.iter().map(map).collect::<String>());
    };
    let set = |name| resource(name, "kubernetes:Manifests", &format!("files: [{name}.yaml]"));
    project.declare(&[&set("a"), &set("b")]);
    write(&["one", "moving"], &["two"]);
    project.up().succeeds();
    let uid = ns.uid("configmaps", "moving");

    write(&["one"], &["two", "moving"]);
    project.preview().succeeds().says("`b` manages its ConfigMap/moving now").never_says("delete");
    project.converge();
    assert_eq!(ns.uid("configmaps", "moving"), uid);
}

#[test]
fn a_mistake_in_the_files_stops_the_run_and_deletes_nothing() {
    let (ns, project) = with_files();
    project.up().succeeds();
    let refused = |phrase| ns.assert_no_writes(|| project.up().does_not_succeed().says(phrase));

    project.write("k8s/extra.yaml", "kind: ConfigMap\nmetadata: {name: [x}");
    refused("k8s/extra.yaml:2");
    project.write("k8s/extra.yaml", "apiVersion: v1\nmetadata: {name: x}");
    refused("k8s/extra.yaml");
    project.write("k8s/extra.yaml", DEPLOYMENT);
    refused("k8s/extra.yaml");
    project.edit("k8s/*.yaml", "k9s/*.yaml");
    refused("k9s/*.yaml");
}

#[test]
fn errors_and_doubts_give_the_line_of_their_field() {
    let (_ns, project) = with_files();
    project.edit_file("k8s/web.yaml", "name: other,", "name: other, imag: 1.10,");
    let refused = project.preview().fails().has_line(&["k8s/web.yaml:13:", "imag: unknown field"]);
    refused.says("k8s/web.yaml:13: YAML reads `1.10` as the number 1.1");

    let twice = "binaryData: {'80': YQ==}\ndata:\n  a: b\n  '80': a";
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ports}";
    project.write("k8s/web.yaml", &format!("{head}\n{twice}"));
    project.preview().fails().has_line(&["k8s/web.yaml:7:", "duplicate of key"]);

    let item = "- apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: NAME}\n  data:\n    a: ";
    let [good, bad] = ["good", "bad"].map(|name| item.replace("NAME", name));
    project.write("k8s/web.yaml", &format!("---\nkind: List\nitems:\n{good}x\n{bad}yes"));
    project.write("k8s/tabs.yaml", "metadata:\n\tname: a");
    let refused = project.isoform("validate").exits(2);
    refused.has_line(&["k8s/web.yaml:13:", "not a boolean"]).says("YAML allows no tabs");
}

#[test]
fn a_file_as_windows_saves_it_means_what_it_means_to_kubectl() {
    let text = "\u{feff}# Grüße\n---\napiVersion: v1\nkind: List\nitems:\n\
        - apiVersion: v1\n  kind: ConfigMap\n  metadata:\n    name: saved\n    labels: &base {tier: web}\n  \
          data:\n    <<: *base\n    on: 2001-01-01\n    0755: 1:30\n    twice: a\n    twice: b\n    \
            folded: >\n      é\n      日本語\n    kept: |\n      one\n      two\n---\n---";
    let bytes: Vec<_> =
        text.replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let ((ns, project), other) = (in_namespace(), Namespace::new("kubectl"));
    let path = project.write_bytes("mes fichiers/été.yaml", bytes);
    project.declare(&[&manifests("mes fichiers", "")]);
    project.up().succeeds().says("the key `twice` is repeated");
    other.kubectl(&["create", "--validate=false", "--filename", path.to_str().unwrap()]).succeeds();
    assert_eq!(ns.data("saved"), other.data("saved"));
    assert_eq!(ns.data("saved")["kept"], "one\ntwo\n");
}

#[test]
fn typed_lists_and_characters_that_yaml_treats_apart_mean_what_they_do_to_kubectl() {
    let text = r#""a\u0085b \u2028 \u2029 \u007f\u0092\ufeff\uffff""#;
    let items = format!("[{{metadata: {{name: odd}}, data: {{a: {text}}}}}]");
    let list = format!("{{apiVersion: v1, kind: ConfigMapList, items: {items}}}");
    let (ns, project) = with_manifests(&list, "");
    project.converge();
    assert_eq!(ns.data("odd")["a"], text.parse::<Value>().unwrap());
}
