//! Which objects hold data, judged from what is live.

use super::*;

fn owned(ns: &Namespace, claim: &str) -> String {
    format!("the claims that it owns: PersistentVolumeClaim/{}/{claim}", ns.name())
}

#[test]
fn a_member_claim_is_replaced_or_dropped_only_by_name() {
    let (ns, project) = in_namespace();
    project.write("k8s/claim.yaml", &claim("name: data"));
    let volumes = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], containers:";
    let spec = workload_spec("db", "name: db, image: 'db:1'").replace("containers:", volumes);
    let metadata = "name: db, annotations: {isoform/wait: 'false'}";
    let user = manifest("apps/v1/Deployment", metadata, &format!("spec: {{{spec}}}"));
    project.write("k8s/user.yaml", &user);
    project.declare(&[&manifests("k8s", "")]).up().succeeds();
    let uid = ns.uid("persistentvolumeclaims", "data");
    eventually("a pod to mount it", || is_rolled_out(&ns, "db"));
    // As a scheduler treats a pod whose claim is being deleted.
    ns.behave("db:1", Behaviour::Unschedulable);

    project.edit_file("k8s/claim.yaml", "ReadWriteOnce", "ReadWriteMany");
    assert_guarded(&ns, &project, "PersistentVolumeClaim");
    project.isoform("up --yes --allow-data-loss app").succeeds();
    assert_ne!(ns.uid("persistentvolumeclaims", "data"), uid);

    project.write("k8s/claim.yaml", "");
    assert_guarded(&ns, &project, "PersistentVolumeClaim");
    project.isoform("up --yes --allow-data-loss app").succeeds();
    ns.assert_none("persistentvolumeclaims");
}

#[test]
fn a_claim_keeps_the_default_class_when_its_manifest_stops_naming_it() {
    // A default class would reach the claims of other tests.
    let cluster = Cluster::start(Parts::ApiServer).unwrap();
    let ns = Namespace::on(&cluster, "default-class");
    let project = ns.project();
    let usual = "name: usual, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}";
    ns.apply(&manifest("storage.k8s.io/v1/StorageClass", usual, "provisioner: example.com/disks"));
    let declare = |name: &str, class: &str| {
        let spec = CLAIM_SPEC.replacen('{', &format!("spec: {{{class}"), 1);
        object(name, "v1/PersistentVolumeClaim", &spec, "wait: false")
    };
    let named = declare("named", "storageClassName: usual, ");
    project.declare(&[&named, &declare("other", "storageClassName: rare, ")]).up().succeeds();
    ns.apply(&claim("name: found"));
    let import = format!("import kubernetes:v1/PersistentVolumeClaim found {}/found", ns.name());
    project.isoform(&import).succeeds().says("storageClassName: usual");
    let uids = || ["named", "found"].map(|name| ns.uid("persistentvolumeclaims", name));
    let before = uids();

    project.edit("storageClassName: usual, ", "").add_resource(&declare("found", ""));
    project.converge().says("spec.storageClassName stays as it is");
    assert_eq!(uids(), before);
    assert_guarded(&ns, project.edit("storageClassName: rare, ", ""), "other");
}

#[test]
fn a_volume_holds_data_unless_it_is_retained_and_free() {
    let name = unique("volume");
    let properties = format!(
        "metadata: {{name: {name}}}, spec: {{storageClassName: {name}, \
         accessModes: [ReadWriteOnce], hostPath: {{path: /none}}, capacity: {{storage: 1Gi}}}}"
    );
    let (ns, project) =
        deployed(&[&resource("disk", "kubernetes:v1/PersistentVolume", &properties)]);
    let set_policy = |policy: &str| {
        let patch = json!({"spec": {"persistentVolumeReclaimPolicy": policy}});
        ns.patch("persistentvolumes", &name, "kubectl-edit", patch);
    };
    set_policy("Delete");
    assert_guarded(&ns, project.stack("name: shop"), "deletes the data on it");
    set_policy("Retain");
    project.up().succeeds();
    assert!(!ns.has("persistentvolumes", &name));
}

#[test]
fn a_namespace_holds_what_others_put_there_and_not_what_the_run_deletes() {
    let ((ns, project), name) = (in_namespace(), unique("inner"));
    let service =
        manifest("v1/Service", "name: api", "spec: {selector: {app: api}, ports: [{port: 80}]}");
    let hook = manifest("v1/Secret", "name: left, annotations: {helm.sh/hook: pre-install}", "");
    project.template("objects.yaml", &(service + &hook));
    let inner = "namespace: '${home.metadata.name}'";
    let app = resource("app", "helm:Release", &format!("chart: ./chart, {inner}"));
    let api =
        deployment("api", "image: api:1", "").replace("name: api", &format!("name: api, {inner}"));
    project.declare(&[&home(&name), &app, &api]).up().succeeds();
    ns.kubectl(&format!("--namespace {name} create secret generic theirs"));

    assert_guarded(&ns, project.stack("name: shop"), &format!("in it: Secret/{name}/theirs\n"));
    ns.kubectl(&format!("--namespace {name} delete secret theirs"));
    project.up().succeeds();
    assert!(!ns.has("namespaces", &name));
}

#[test]
fn a_namespace_whose_contents_cannot_be_listed_holds_data() {
    let ((ns, mut project), name) = (in_namespace(), unique("inner"));
    let user = ns.cluster().service_account(ns.name(), "limited").unwrap();
    ns.kubectl(&format!("create clusterrole {name} --verb=* --resource=namespaces"));
    let binding = format!("{name} --clusterrole {name} --user {}", user.name);
    ns.kubectl(&format!("create clusterrolebinding {binding}"));
    until_kubectl_can(&ns, &format!("auth can-i get namespaces --as {}", user.name));

    project.use_kubeconfig(&user.kubeconfig(ns.name())).declare(&[&home(&name)]).up().succeeds();
    project.stack("name: shop").up().fails().says("cannot be listed");
    project.isoform("up --yes --allow-data-loss home").succeeds();
    ns.kubectl(&["delete", "clusterrole,clusterrolebinding", &name]);
}

#[test]
fn a_definition_holds_its_objects_and_a_custom_resource_the_claims_that_it_owns() {
    let group = unique("g") + ".example.com";
    let spec = definition(&group, "Db", json!({}))["spec"].take();
    let dbs = resource("definition", DEFINITION, &format!("spec: {spec}"));
    let (ns, project) = deployed(&[&dbs, &object("db", &format!("{group}/v1/Db"), "", "")]);
    ns.apply(&manifest(&format!("{group}/v1/Db"), "name: theirs", ""));
    assert_guarded(&ns, project.stack("name: shop"), &format!("{group}/Db/{}/theirs\n", ns.name()));
    ns.kubectl(&["delete", &format!("dbs.{group}"), "theirs"]);

    let uid = ns.uid(&format!("{group}/v1/dbs"), "db");
    let owner = format!("{{apiVersion: {group}/v1, kind: Db, name: db, uid: '{uid}'}}");
    ns.apply(&claim(&format!("name: pages, ownerReferences: [{owner}]")));
    assert_guarded(&ns, &project, &owned(&ns, "pages"));
    project.isoform("up --yes --allow-data-loss db").succeeds();
}

#[test]
fn a_snapshot_holds_data() {
    let (ns, project) = in_namespace();
    let mut snapshots = definition("snapshot.storage.k8s.io", "VolumeSnapshot", json!({}));
    let approval = json!({"api-approved.kubernetes.io": "unapproved, for a test"});
    snapshots["metadata"]["annotations"] = approval;
    ns.apply(&snapshots.to_string());
    until_kubectl_can(&ns, "get volumesnapshots");
    let snapshot = "backup: {type: kubernetes:snapshot.storage.k8s.io/v1/VolumeSnapshot}";
    project.declare(&[snapshot]).up().succeeds();
    assert_guarded(&ns, project.stack("name: shop"), "the snapshot's data");
}

#[test]
fn the_owner_of_a_claim_is_deleted_only_by_name() {
    let parent = "parent: {type: kubernetes:v1/ConfigMap, properties: {metadata: {name: parent}}}";
    let (ns, project) = deployed(&[parent]);
    let uid = ns.uid("configmaps", "parent");
    ns.apply(&claim("name: data"));
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "parent", "uid": uid});
    let patch = json!({"metadata": {"ownerReferences": [owner]}});
    ns.patch("persistentvolumeclaims", "data", "operator", patch);
    assert_guarded(&ns, project.stack("name: shop"), &owned(&ns, "data"));

    let options = "import: data, protect: true, wait: false";
    let data = object("data", "v1/PersistentVolumeClaim", &format!("spec: {CLAIM_SPEC}"), options);
    project.declare(&[parent, &data]).up().succeeds();
    let up = || project.isoform("up --yes --allow-data-loss=parent");
    project.declare(&[&data]);
    ns.assert_no_writes(|| up().fails().says("along with `parent`, in spite of `protect`"));
}

#[test]
fn a_guard_holds_before_it_is_recorded_and_a_retained_name_is_not_replaced() {
    let (ns, project) = deployed(&[&object("settings", "v1/ConfigMap", "", "timeout: 1h")]);
    project.edit("timeout: 1h", "protect: true");
    ns.assert_no_writes(|| project.destroy().fails().says("`protect`, which is not recorded"));
    project.edit("protect", "retainOnDelete");
    ns.assert_no_writes(|| project.destroy().fails().says("`retainOnDelete`, which is not"));
    let replace = || project.isoform("up --yes --replace=settings");
    ns.assert_no_writes(|| replace().fails().says("is retained and keeps the name"));
    project.up().succeeds();
    ns.assert_no_writes(|| project.destroy().succeeds());
}

#[test]
fn a_saved_plan_loses_no_more_than_it_showed() {
    let name = unique("inner");
    let (ns, project) = deployed(&[&home(&name)]);
    let add = |map| ns.kubectl(&["--namespace", &name, "create", "configmap", map]);
    add("scratch");
    project.stack("name: shop");
    project.isoform("preview --out=plan --allow-data-loss=home").succeeds();
    add("precious");
    let up = || project.isoform("up --plan=plan --yes");
    ns.assert_no_writes(|| up().fails().says("did not show all the data"));
}
