//! The costs that are exact. Time and memory are in `cargo xtask bench`.

use std::collections::BTreeMap;

use super::*;

const OBJECTS: usize = 100;

fn with_many_objects() -> Setup {
    let keys: Vec<_> = (0..OBJECTS / 2).map(|index| format!("o{index}")).collect();
    let resources = "
        map:
          type: kubernetes:v1/ConfigMap
          forEach: ${vars.keys}
          properties: {metadata: {name: '${each.key}'}, data: {mode: live}}
        account:
          type: kubernetes:v1/ServiceAccount
          forEach: ${vars.keys}
          properties: {metadata: {name: '${each.key}'}}
    ";
    declared_with(&format!("variables: {{keys: {keys:?}}}"), &[resources])
}

/// How many requests of each verb `action` sends.
fn requests<T>(ns: &Namespace, action: impl FnOnce() -> T) -> String {
    let recording = ns.user().record().unwrap();
    action();
    let mut counts = BTreeMap::<_, usize>::new();
    // Discovery aside, which is about no resource.
    for request in recording.requests().unwrap().iter().filter(|it| !it.resource.is_empty()) {
        let dry = if request.uri.contains("dryRun") { " (dry)" } else { "" };
        *counts.entry(format!("{}{dry}", request.verb)).or_default() += 1;
    }
    counts.iter().map(|(verb, count)| format!("{count} {verb}")).collect::<Vec<_>>().join(", ")
}

#[test]
fn each_object_costs_a_dry_run_and_a_write_and_reads_go_by_list() {
    let (ns, project) = with_many_objects();
    // One list and one watch are for the namespace; the gets are for it and the cluster's id.
    let created = "2 get, 1 list, 100 patch, 100 patch (dry), 1 watch";
    assert_eq!(requests(&ns, || project.up().succeeds()), created);
    assert_eq!(requests(&ns, || project.assert_no_changes()), "1 get, 2 list");
    assert_eq!(requests(&ns, || project.isoform("status").succeeds()), "1 get, 2 list");
    // Each write to an object that exists first reads who owns it.
    let updated = "101 get, 2 list, 50 patch, 50 patch (dry)";
    assert_eq!(requests(&ns, || project.edit("live", "test").up().succeeds()), updated);
}

#[test]
fn each_step_costs_two_journal_entries() {
    let (_ns, project) = with_many_objects();
    let never = "dependsOn: [map, account], wait: '${has(self.data)}'";
    project.add_resource(&resource_with("last", "kubernetes:v1/ConfigMap", "", never));
    // A run that ends removes its journal.
    project.up_until_it_says("waiting until").kill();
    let files = project.dir().join(".isoform/shop/dev/journal").read_dir().unwrap();
    let journal: String = files.map(|file| project.read(file.unwrap().path())).collect();
    let about_objects = |line: &&str| !line.contains("\"last\"") && line.contains("\"address\"");
    assert_eq!(journal.lines().filter(about_objects).count(), 2 * OBJECTS);
}
