//! Which objects hold data, judged from what is live.

use isoform_e2e::{Behaviour, Cluster, Namespace, Parts, Project, eventually, unique};
use serde_json::json;

use super::fixtures::*;

const CLAIM_SPEC: &str = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";

fn claim(metadata: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{{metadata}}}, spec: {CLAIM_SPEC}}}"
    )
}

fn owned(ns: &Namespace, claim: &str) -> String {
    format!("the claims that it owns: PersistentVolumeClaim/{}/{claim}", ns.name())
}

/// Asserts that `up` stops before any write, and names what would be lost.
#[track_caller]
pub fn assert_guarded(ns: &Namespace, project: &Project, lost: &str) {
    ns.assert_no_writes(|| project.up().fails().says("--allow-data-loss").says(lost));
}

#[track_caller]
pub fn up_losing(project: &Project, address: &str) {
    project.isoform(&["up", "--yes", "--allow-data-loss", address]).succeeds();
}

#[test]
fn a_member_claim_is_replaced_or_dropped_only_by_name() {
    let ns = Namespace::new("member-claim");
    let project = ns.project();
    project.write("k8s/claim.yaml", &claim("name: data"));
    project.write(
        "k8s/user.yaml",
        "
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: db, annotations: {isoform/wait: 'false'}}
        spec:
          selector: {matchLabels: {app: db}}
          template:
            metadata: {labels: {app: db}}
            spec:
              containers: [{name: db, image: 'db:1'}]
              volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
        ",
    );
    project.stack(&stack(&["app: {type: kubernetes:Manifests, properties: {files: [k8s]}}"]));
    project.up().succeeds();
    let uid = ns.uid("persistentvolumeclaims", "data");
    eventually("a pod to mount it", || is_rolled_out(&ns, "db"));
    // As a scheduler treats a pod whose claim is being deleted.
    ns.behave("db:1", Behaviour::Unschedulable);

    project.edit_file("k8s/claim.yaml", "ReadWriteOnce", "ReadWriteMany");
    assert_guarded(&ns, &project, "PersistentVolumeClaim");
    up_losing(&project, "app");
    assert_ne!(ns.uid("persistentvolumeclaims", "data"), uid);

    project.write("k8s/claim.yaml", "");
    assert_guarded(&ns, &project, "PersistentVolumeClaim");
    up_losing(&project, "app");
    assert!(ns.list("persistentvolumeclaims").is_empty());
}

#[test]
fn a_claim_keeps_the_default_class_when_its_manifest_stops_naming_it() {
    // A default class would reach the claims of other tests.
    let cluster = Cluster::start(Parts::ApiServer).unwrap();
    let ns = Namespace::on(&cluster, "default-class");
    let project = ns.project();
    ns.apply(
        "{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disks, \
         metadata: {name: usual, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}",
    );
    let declare = |name: &str, class: &str| {
        format!(
            "{name}: {{type: kubernetes:v1/PersistentVolumeClaim, properties: {{metadata: \
             {{name: {name}}}, spec: {}}}, options: {{wait: false}}}}",
            CLAIM_SPEC.replacen('{', &format!("{{{class}"), 1)
        )
    };
    let named = declare("named", "storageClassName: usual, ");
    project.stack(&stack(&[&named, &declare("other", "storageClassName: rare, ")]));
    project.up().succeeds();
    ns.apply(&claim("name: found"));
    let id = format!("{}/found", ns.name());
    let imported =
        project.isoform(&["import", "kubernetes:v1/PersistentVolumeClaim", "found", &id]);
    imported.succeeds().says("storageClassName: usual");
    let uids = || ["named", "found"].map(|name| ns.uid("persistentvolumeclaims", name));
    let before = uids();

    project.edit("storageClassName: usual, ", "");
    project.stack(&(project.read("Isoform.yaml") + "\n  " + &declare("found", "")));
    project.up().succeeds().says("spec.storageClassName stays as it is");
    project.assert_no_changes();
    assert_eq!(uids(), before);
    assert_guarded(&ns, project.edit("storageClassName: rare, ", ""), "other");
}

#[test]
fn a_volume_holds_data_unless_it_is_retained_and_free() {
    let (ns, name) = (Namespace::new("volume"), unique("volume"));
    let project = ns.project();
    let volume = format!(
        "disk: {{type: kubernetes:v1/PersistentVolume, properties: {{metadata: {{name: {name}}}, \
         spec: {{storageClassName: {name}, accessModes: [ReadWriteOnce], hostPath: {{path: /none}}, \
         capacity: {{storage: 1Gi}}}}}}}}"
    );
    project.stack(&stack(&[&volume])).up().succeeds();
    let set_policy = |policy: &str| {
        let patch = json!({"spec": {"persistentVolumeReclaimPolicy": policy}});
        ns.patch("persistentvolumes", &name, "kubectl-edit", &patch);
    };
    set_policy("Delete");
    assert_guarded(&ns, project.stack("name: shop"), "deletes the data on it");
    set_policy("Retain");
    project.up().succeeds();
    assert!(ns.find("persistentvolumes", &name).is_none());
}

#[test]
fn a_namespace_holds_what_others_put_there_and_not_what_the_run_deletes() {
    let (ns, name) = (Namespace::new("contents"), unique("inner"));
    let project = ns.project();
    project.write("chart/Chart.yaml", "{apiVersion: v2, name: demo, version: 1.0.0}");
    project.write(
        "chart/templates/objects.yaml",
        "
        {apiVersion: v1, kind: Service, metadata: {name: api}, spec: {selector: {app: api}, ports: [{port: 80}]}}
        ---
        {apiVersion: v1, kind: Secret, metadata: {name: left, annotations: {helm.sh/hook: pre-install}}}
        ",
    );
    let inner = "namespace: '${home.metadata.name}'";
    project.stack(&stack(&[
        &format!(
            "home: {{type: kubernetes:v1/Namespace, properties: {{metadata: {{name: {name}}}}}}}"
        ),
        &format!("app: {{type: helm:Release, properties: {{chart: ./chart, {inner}}}}}"),
        &deployment("api", "image: api:1", "")
            .replace("{name: api}", &format!("{{name: api, {inner}}}")),
    ]));
    project.up().succeeds();
    let kubectl = |args: &[&str]| ns.kubectl(&[&["--namespace", &name], args].concat());
    kubectl(&["create", "secret", "generic", "theirs"]);

    assert_guarded(&ns, project.stack("name: shop"), &format!("in it: Secret/{name}/theirs\n"));
    kubectl(&["delete", "secret", "theirs"]);
    project.up().succeeds();
    assert!(ns.find("namespaces", &name).is_none());
}

#[test]
fn a_namespace_whose_contents_cannot_be_listed_holds_data() {
    let (ns, name) = (Namespace::new("unlisted"), unique("inner"));
    let mut project = ns.project();
    let home = format!(
        "home: {{type: kubernetes:v1/Namespace, properties: {{metadata: {{name: {name}}}}}}}"
    );
    let user = ns.cluster().service_account(ns.name(), "limited").unwrap();
    ns.kubectl(&["create", "clusterrole", &name, "--verb=*", "--resource=namespaces"]);
    ns.kubectl(&[
        "create",
        "clusterrolebinding",
        &name,
        "--clusterrole",
        &name,
        "--user",
        &user.name,
    ]);
    let can_i = ["auth", "can-i", "get", "namespaces", "--as", &user.name];
    eventually("the binding", || ns.kubectl_command(&can_i).quiet().run().status.success());

    let path = project.write("limited", &user.kubeconfig(ns.name()).to_string());
    project.env("KUBECONFIG", path).stack(&stack(&[&home])).up().succeeds();
    project.stack("name: shop").up().fails().says("cannot be listed");
    up_losing(&project, "home");
    ns.kubectl(&["delete", "clusterrole,clusterrolebinding", &name]);
}

#[test]
fn a_definition_holds_its_objects_and_a_custom_resource_the_claims_that_it_owns() {
    let ns = Namespace::new("definition");
    let (project, group) = (ns.project(), format!("{}.example.com", ns.name()));
    let definition = format!(
        "definition: {{type: kubernetes:apiextensions.k8s.io/v1/CustomResourceDefinition, \
         properties: {{spec: {{group: {group}, scope: Namespaced, names: {{plural: dbs, kind: Db}}, \
         versions: [{{name: v1, served: true, storage: true, \
         schema: {{openAPIV3Schema: {{type: object}}}}}}]}}}}}}"
    );
    let db =
        format!("db: {{type: kubernetes:{group}/v1/Db, properties: {{metadata: {{name: db}}}}}}");
    project.stack(&stack(&[&definition, &db])).up().succeeds();
    ns.apply(&format!("{{apiVersion: {group}/v1, kind: Db, metadata: {{name: theirs}}}}"));
    assert_guarded(&ns, project.stack("name: shop"), &format!("{group}/Db/{}/theirs\n", ns.name()));
    ns.kubectl(&["delete", &format!("dbs.{group}"), "theirs"]);

    let uid = ns.uid(&format!("{group}/v1/dbs"), "db");
    let owner = format!("{{apiVersion: {group}/v1, kind: Db, name: db, uid: '{uid}'}}");
    ns.apply(&claim(&format!("name: pages, ownerReferences: [{owner}]")));
    assert_guarded(&ns, &project, &owned(&ns, "pages"));
    up_losing(&project, "db");
}

#[test]
fn a_snapshot_holds_data() {
    let ns = Namespace::new("snapshot");
    ns.apply(
        "
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata:
          name: volumesnapshots.snapshot.storage.k8s.io
          annotations: {api-approved.kubernetes.io: 'unapproved, for a test'}
        spec:
          group: snapshot.storage.k8s.io
          scope: Namespaced
          names: {plural: volumesnapshots, kind: VolumeSnapshot}
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
        ",
    );
    let served = ["get", "volumesnapshots"];
    eventually("the kind", || ns.kubectl_command(&served).quiet().run().status.success());
    let project = ns.project();
    let snapshot = "backup: {type: kubernetes:snapshot.storage.k8s.io/v1/VolumeSnapshot}";
    project.stack(&stack(&[snapshot])).up().succeeds();
    assert_guarded(&ns, project.stack("name: shop"), "the snapshot's data");
}

#[test]
fn the_owner_of_a_claim_is_deleted_only_by_name() {
    let ns = Namespace::new("owner");
    let project = ns.project();
    let parent = "parent: {type: kubernetes:v1/ConfigMap, properties: {metadata: {name: parent}}}";
    project.stack(&stack(&[parent])).up().succeeds();
    let uid = ns.uid("configmaps", "parent");
    ns.apply(&claim("name: data"));
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "parent", "uid": uid});
    let patch = json!({"metadata": {"ownerReferences": [owner]}});
    ns.patch("persistentvolumeclaims", "data", "operator", &patch);
    assert_guarded(&ns, project.stack("name: shop"), &owned(&ns, "data"));

    let data = format!(
        "data: {{type: kubernetes:v1/PersistentVolumeClaim, properties: {{metadata: {{name: data}}, \
         spec: {CLAIM_SPEC}}}, options: {{import: data, protect: true, wait: false}}}}"
    );
    project.stack(&stack(&[parent, &data])).up().succeeds();
    let up = || project.isoform(&["up", "--yes", "--allow-data-loss=parent"]);
    project.stack(&stack(&[&data]));
    ns.assert_no_writes(|| up().fails().says("along with `parent`, in spite of `protect`"));
}

#[test]
fn a_guard_holds_before_it_is_recorded_and_a_retained_name_is_not_replaced() {
    let ns = Namespace::new("unrecorded");
    let project = ns.project();
    let settings = "settings: {type: kubernetes:v1/ConfigMap, \
                    properties: {metadata: {name: settings}}, options: {timeout: 1h}}";
    project.stack(&stack(&[settings])).up().succeeds();
    project.edit("timeout: 1h", "protect: true");
    ns.assert_no_writes(|| project.destroy().fails().says("`protect`, which is not recorded"));
    project.edit("protect", "retainOnDelete");
    ns.assert_no_writes(|| project.destroy().fails().says("`retainOnDelete`, which is not"));
    let replace = || project.isoform(&["up", "--yes", "--replace=settings"]);
    ns.assert_no_writes(|| replace().fails().says("is retained and keeps the name"));
    project.up().succeeds();
    ns.assert_no_writes(|| project.destroy().succeeds());
}

#[test]
fn a_saved_plan_loses_no_more_than_it_showed() {
    let (ns, name) = (Namespace::new("saved-loss"), unique("inner"));
    let project = ns.project();
    let home = format!(
        "home: {{type: kubernetes:v1/Namespace, properties: {{metadata: {{name: {name}}}}}}}"
    );
    project.stack(&stack(&[&home])).up().succeeds();
    let add = |map| ns.kubectl(&["--namespace", &name, "create", "configmap", map]).succeeds();
    add("scratch");
    project.stack("name: shop");
    project.isoform(&["preview", "--out=plan", "--allow-data-loss=home"]).succeeds();
    add("precious");
    let up = || project.isoform(&["up", "--plan=plan", "--yes"]);
    ns.assert_no_writes(|| up().fails().says("did not show all the data"));
}
