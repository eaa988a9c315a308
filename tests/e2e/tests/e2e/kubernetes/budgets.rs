//! The costs that are exact. Time and memory are in `cargo xtask bench`.

use std::collections::BTreeMap;

use isoform_e2e::{Namespace, Project};

const OBJECTS: usize = 100;

fn project(ns: &Namespace) -> Project {
    let keys: Vec<_> = (0..OBJECTS / 2).map(|index| format!("o{index}")).collect();
    let project = ns.project();
    project.stack(&format!(
        "
        name: budget
        variables: {{keys: [{}]}}
        resources:
          map:
            type: kubernetes:v1/ConfigMap
            forEach: ${{vars.keys}}
            properties: {{metadata: {{name: '${{each.key}}'}}, data: {{mode: live}}}}
          account:
            type: kubernetes:v1/ServiceAccount
            forEach: ${{vars.keys}}
            properties: {{metadata: {{name: '${{each.key}}'}}}}
        ",
        keys.join(", ")
    ));
    project
}

/// How many requests of each verb `action` sends.
fn requests<T>(ns: &Namespace, action: impl FnOnce() -> T) -> String {
    let recording = ns.user().record().unwrap();
    action();
    let mut counts = BTreeMap::<_, usize>::new();
    for request in recording.requests().unwrap() {
        let dry = if request.uri.contains("dryRun") { " (dry)" } else { "" };
        *counts.entry(format!("{}{dry}", request.verb)).or_default() += 1;
    }
    counts.iter().map(|(verb, count)| format!("{count} {verb}")).collect::<Vec<_>>().join(", ")
}

#[test]
fn requests_are_as_few_as_they_were() {
    let ns = Namespace::new("budget");
    let project = project(&ns);
    let counts = [
        requests(&ns, || project.up().succeeds()),
        requests(&ns, || project.assert_no_changes()),
        requests(&ns, || project.edit("live", "test").up().succeeds()),
        requests(&ns, || project.destroy().succeeds()),
    ];
    assert_eq!(counts, [""; 4]);
}
