//! What each release left in `tests/compatibility` must work with this one.

mod record;

use crate::fixtures::*;

const FIXTURES: &str = "tests/compatibility";
const PASSPHRASE: &str = "only for the compatibility fixtures";
/// The secret in the config file.
const PIN: &str = "fixture-pin-2468";
/// The secret that only the state has: the provider's answer to the pin.
const RECEIPT: &str = "8642-nip-erutxif";

fn releases() -> Vec<String> {
    let entries = fs::read_dir(checkout().join(FIXTURES)).unwrap().map(Result::unwrap);
    let directories = entries.filter(|entry| entry.path().is_dir());
    let names: Vec<_> = directories.map(|entry| entry.file_name().into_string().unwrap()).collect();
    assert!(!names.is_empty(), "there are no fixtures");
    names
}

/// The namespace that a release's state names.
fn namespace(release: &str) -> Namespace<'static> {
    let name = format!("compatibility-{}", release.replace('.', "-"));
    let (cluster, path) = (Cluster::shared().unwrap(), format!("/api/v1/namespaces/{name}"));
    // A cluster that outlives the tests may still have the last run's.
    cluster.api().delete(&path).unwrap();
    eventually("the old namespace to go", || cluster.api().get(&path).unwrap().is_none());
    Namespace::named(cluster, &name)
}

fn unpack(release: &str, mut project: Project) -> Project {
    project.env("ISOFORM_PASSPHRASE", PASSPHRASE).copy_from(&format!("{FIXTURES}/{release}"));
    fs::rename(project.dir().join("state"), project.dir().join(".isoform")).unwrap();
    project
}

/// Puts back the objects that were in the cluster, with the owners that their fields had.
fn restore(namespace: &Namespace, project: &Project) {
    let api = namespace.cluster().api();
    let objects: Value = project.read("cluster.json").parse().unwrap();
    for (resource, list) in objects.as_object().unwrap() {
        let collection = format!("/api/v1/namespaces/{}/{resource}", namespace.name());
        for object in list.as_array().unwrap() {
            api.create(&collection, object).unwrap();
            let Value::Object(metadata) = &object["metadata"] else { panic!("{object}") };
            let owners = json!({"metadata": {"managedFields": metadata["managedFields"]}});
            let path = format!("{collection}/{}", metadata["name"].as_str().unwrap());
            api.patch(&path, &owners).unwrap();
        }
    }
}

fn note(project: &Project, name: &str) -> Value {
    project.read(format!("notes/{name}.json")).parse().unwrap()
}

#[track_caller]
fn assert_receipt(project: &Project) {
    let shown = project.isoform("output receipt --show-secrets").succeeds();
    assert_eq!(shown.stdout.trim_end(), RECEIPT);
}

#[test]
fn the_files_of_every_release_open() {
    for release in releases() {
        let project = unpack(&release, Project::new());
        project.isoform("validate").succeeds();
        project.isoform("config get pin --show-secrets").succeeds().says(PIN);
        assert_receipt(&project);
        project.isoform("history").succeeds().has_line(&["1", "up"]);
        let listed = project.isoform("state ls").succeeds();
        listed.has_line(&["app", "ready"]).has_line(&["second", "creating"]);
        // The snapshot has the text before this; only the journal has the update.
        let shown = project.isoform("state show first").succeeds();
        shown.says("edited").never_says(PIN).never_says(RECEIPT);
        project.isoform("provider add ./keepsake.wasm").succeeds().says("has it already");

        project.remove(".isoform");
        project.isoform("state import export.json").succeeds();
        project.isoform("state ls").succeeds().has_line(&["second", "creating"]);
        assert_receipt(&project);
    }
}

#[test]
fn the_stack_of_every_release_recovers_changes_and_is_destroyed() {
    for release in releases() {
        let namespace = namespace(&release);
        let project = unpack(&release, namespace.project());
        restore(&namespace, &project);
        let (second, lock) = (note(&project, "second"), project.read("Isoform.lock"));
        let status = project.isoform("status").exits(3).has_line(&["first", "is ready"]);
        status.has_line(&["app", "is ready"]).has_line(&["second", "is unfinished"]);

        namespace.assert_no_writes(|| project.up().succeeds());
        assert_eq!(note(&project, "second"), second, "it was created again");
        project.isoform("state ls").succeeds().has_line(&["second", "ready"]);
        project.assert_no_changes();

        let first_settings = namespace.data("settings");
        project.isoform("config set colour blue").succeeds();
        project.edit("notes/second.json", "notes/third.json").up().succeeds();
        assert_eq!(note(&project, "first")["text"], "edited in blue");
        assert!(!project.has("notes/second.json"));
        assert_ne!(note(&project, "third")["token"], second["token"]);
        let settings = namespace.get("configmaps", "settings");
        assert_eq!(settings["data"], json!({"colour": "blue", "pin": PIN}));
        assert!(namespace.names("secrets").contains(&"sh.helm.release.v1.app.v2".into()));
        assert_receipt(&project);
        assert_eq!(project.read("Isoform.lock"), lock);

        let oldest = || project.isoform("rollback --yes --to 1").fails();
        namespace.assert_no_writes(|| oldest().says("an older version of Isoform wrote it"));
        // The release's first revision is as that Isoform recorded it.
        namespace.kubectl("delete secret sh.helm.release.v1.app.v1");
        project.isoform("rollback --yes").succeeds().says("record of revision 1 is gone");
        assert_eq!(namespace.data("settings"), first_settings);

        assert_destroy_removes(&namespace, &project, "secrets configmaps");
        assert_eq!(fs::read_dir(project.dir().join("notes")).unwrap().count(), 0);
    }
}

#[test]
fn this_release_has_its_fixtures() {
    if std::env::var_os("ISOFORM_RECORD_FIXTURES").is_some() {
        record::record();
    }
    let (minor, _) = env!("CARGO_PKG_VERSION").rsplit_once('.').unwrap();
    let has = releases().iter().any(|release| release.starts_with(&format!("{minor}.")));
    assert!(has, "there are none for {minor}; docs/compatibility.md says how to record them");
}
