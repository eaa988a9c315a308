//! What refers to an object that a rollback must make anew gets the new object's outputs.

use super::*;

const STACK: &str = r#"
    name: shop
    config: {prefix: {type: string, default: pre}}
    variables:
      uid: ${source.metadata.uid}
      both: {uid: "${vars.uid}", plain: "${config.prefix}", off: "${null}"}
    resources:
      source: {type: kubernetes:v1/ConfigMap, properties: {metadata: {name: source}}}
      shards:
        type: kubernetes:v1/ConfigMap
        forEach: {a: "${vars.uid}", b: fixed}
        properties: {metadata: {name: "shard-${each.key}"}, data: {value: "${each.value}"}}
      part: {type: ./part.yaml, properties: {uid: "${vars.uid}"}}
      login:
        type: kubernetes:v1/Secret
        properties: {metadata: {name: login}, stringData: {url: "db://${vars.uid}/${env.PART}"}}
      user:
        type: kubernetes:v1/ConfigMap
        properties:
          metadata: {name: user}
          data:
            text: "${config.prefix}-${vars.both.uid}-${1 + 1}"
            digest: ${sha256(vars.uid + file('salt.txt'))}
            json: ${json.encode(vars.both)}
            loop: ${[1, 2].filter(n, n > 1).map(n, vars.uid.split('-').map(p, p + string(n))[n])[0]}
            choice: "${has(source.data) ? env.UNSET : vars.uid.upperAscii()}"
            fallback: ${source.?data.key.orValue(shards['a'].metadata.uid)}
            component: ${part.both}
            ${'key-' + vars.uid}: computed
      api:
        type: kubernetes:apps/v1/Deployment
        properties:
          metadata: {name: api}
          spec:
            selector: {matchLabels: {app: api}}
            template:
              metadata: {labels: {app: api}}
              spec: {containers: [{name: app, image: "app:1"}]}
        options: {restartOn: [shards, source]}
    outputs: {uid: "${vars.uid}", plain: text}
"#;

const PART: &str = r#"
    inputs: {uid: {type: string}, suffix: {type: string, default: end}}
    resources:
      copy:
        type: kubernetes:v1/ConfigMap
        properties: {metadata: {name: copy}, data: {uid: "${inputs.uid}-${inputs.suffix}"}}
    outputs: {both: "${copy.metadata.uid} ${inputs.uid}"}
"#;

#[test]
fn every_kind_of_expression_follows_the_new_object() {
    let ns = Namespace::new("refs");
    let mut project = ns.project();
    project.env("PART", "a-secret-part").write("part.yaml", PART);
    project.write("salt.txt", "salt");
    project.stack(STACK).up().succeeds();
    // The second time, the formulas are those that a rollback has stored.
    for revision in [1, 3] {
        let before = project.output("uid");
        project.destroy().succeeds();
        let rollback = elsewhere(&project, &format!("rollback --yes --to {revision}"));
        rollback.without_env("PART").run().succeeds();
        assert_eq!(project.output("uid"), ns.uid("configmaps", "source"));
        assert_ne!(project.output("uid"), before);
        project.assert_no_changes();
    }
    project.assert_not_stored("a-secret-part");
}

#[test]
fn what_a_targeted_run_passed_over_returns_as_it_was() {
    let ns = Namespace::new("stale");
    let project = ns.project();
    let user = config_map("user", "tag: '${image.data.tag}'", "");
    project.declare(&[&config_map("image", "tag: one", ""), &user]).up().succeeds();
    project.edit("tag: one", "tag: two").isoform("up --yes --target image").succeeds();
    project.up().succeeds();
    roll_back(&project, "").succeeds().says("revision 2");
    assert_eq!([ns.data("image"), ns.data("user")], [json!({"tag": "two"}), json!({"tag": "one"})]);
}

#[test]
fn each_instance_stores_its_own_row_of_a_large_table() {
    let ns = Namespace::new("table");
    let project = ns.project();
    let rows = "lists.range(3).map(n, {'name': 'row' + string(n), 'note': lists.range(300)})";
    let table = format!("{rows}.transformMapEntry(i, row, {{row.name: source.metadata.uid}})");
    let properties = "{metadata: {name: '${each.key}'}, data: {uid: '${each.value}'}}";
    let users = format!(
        "users: {{type: kubernetes:v1/ConfigMap, forEach: \"${{{table}}}\", properties: {properties}}}\n"
    );
    project.declare(&[&config_map("source", "a: b", ""), &users]).up().succeeds();
    project.destroy().succeeds();
    roll_back(&project, "").succeeds().says("Cluster default").never_says("warning");
    assert_eq!(ns.data("row2")["uid"], ns.uid("configmaps", "source"));
}

#[test]
fn a_lookup_keeps_its_result_and_the_preview_says_so() {
    let ns = Namespace::new("lookup");
    let project = ns.project();
    let lookup =
        resource_with("found", "kubernetes:v1/ConfigMap", "name: source", "dependsOn: [source]");
    let user = config_map("user", "uid: '${found.metadata.uid}'", "");
    project.declare_with(
        &format!("lookups:\n  {lookup}"),
        &[&config_map("source", "a: b", ""), &user],
    );
    project.up().succeeds();
    let before = ns.data("user");
    project.destroy().succeeds();
    roll_back(&project, "").succeeds().has_line(&["user", "stay as at revision 1"]);
    assert_eq!(ns.data("user"), before);
}
