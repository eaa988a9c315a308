use std::time::Duration;

use insta::assert_snapshot;
use isoform_model::Value;
use isoform_model::program::Wait;
use serde_json::json;

use crate::support::{project, texts};

#[test]
fn every_option_is_read() {
    let walk = project(
        "
config: {live: {default: true}}
variables: {v: 1}
resources:
  a: {type: cloud:Thing}
  b: {type: cloud:Thing}
  c: {type: cloud:Thing}
  x:
    type: cloud:Thing
    options:
      dependsOn: a
      restartOn: [b, vars.v]
      replaceOn: [c]
      ignoreChanges:
        - spec.containers[name=api].image
        - objects['Deployment/api'].spec.replicas
        - {object: Service/api, path: spec.ports}
      wait: false
      perCluster: default
      timeout: 1h30m
      protect: ${config.live}
      retainOnDelete: true
      deleteBeforeReplace: false
      forceConflicts: true
      import: 12345
      movedFrom: old",
    )
    .apply();
    let options = &walk.resources["x"].options;
    assert_eq!(walk.needs["x"], ["a", "b", "c", "providers.cloud", "clusters.default", "vars.v"]);
    assert_eq!(
        texts(&options.ignore_changes),
        [
            "spec.containers[name=api].image",
            "objects['Deployment/api'].spec.replicas",
            "objects['Service/api'].spec.ports"
        ]
    );
    assert_eq!(texts(&options.restart_on), ["b", "vars.v"]);
    assert_eq!(options.replace_on[0].to_string(), "c");
    assert!(matches!(options.wait, Wait::Never));
    assert_eq!(options.per_cluster.as_deref(), Some("default"));
    assert_eq!(options.timeout, Some(Duration::from_secs(5400)));
    assert!(options.protect && options.retain_on_delete && options.force_conflicts);
    assert_eq!(options.delete_before_replace, Some(false));
    assert_eq!(options.import.as_deref(), Some("12345"));
    assert_eq!(options.moved_from[0].as_str(), "old");
}

#[test]
fn an_unknown_option_leaves_the_resource_undetermined_and_a_secret_one_is_refused() {
    let text = "
resources:
  a: {type: cloud:Thing}
  b: {type: cloud:Thing, options: {import: '${a.id}'}}";
    assert_eq!(project(text).preview().undetermined, ["b"]);
    assert_eq!(project(text).apply().resources["b"].options.import.as_deref(), Some("id-a"));
    assert_snapshot!(project(&text.replace("a.id", "env.PATH")).problems(), @r"
    4:36: `import` cannot be secret
      help: options are shown and stored in the clear; `env` is secret, `config` need not be
    ");
}

#[test]
fn a_wait_rule_takes_a_missing_field_for_not_yet() {
    let walk = project(
        "
variables: {wanted: 2}
resources:
  a: {type: cloud:Thing, options: {wait: '${self.status.ready[0] >= vars.wanted}'}}",
    )
    .apply();
    let Wait::Until(rule) = &walk.resources["a"].options.wait else { panic!("no rule") };
    let holds = |status| rule.holds(&Value::from(json!({"status": status})));
    assert_eq!(rule.text(), "self.status.ready[0] >= vars.wanted");
    for status in [json!(null), json!({}), json!({"ready": []}), json!({"ready": [1]})] {
        assert_eq!(holds(status), Ok(false));
    }
    assert_eq!(holds(json!({"ready": [2]})), Ok(true));
    assert!(holds(json!({"ready": ["2"]})).is_err());
}

#[test]
fn providers_get_nodes_when_they_are_used() {
    let stack = project(
        "
providers:
  eu: {source: cloud, config: {token: '${env.PATH}'}}
  mine: {source: ./acme.wasm}
resources:
  a: {type: cloud:Thing, options: {provider: eu}}
  b: {type: eu:Thing}
  c: {type: acme:Widget}",
    );
    let sources: Vec<_> = stack.load().providers().into_iter().map(|used| used.source).collect();
    assert_eq!(sources, ["./acme.wasm", "cloud"]);
    let walk = stack.apply();
    assert_eq!(walk.providers.keys().collect::<Vec<_>>(), ["eu", "mine"]);
    assert_eq!(walk.providers["eu"], r#"cloud {"token": [secret]}"#);
    let used: Vec<_> = walk.resources.values().map(|spec| &*spec.subject.provider).collect();
    assert_eq!(used, ["eu", "eu", "mine"]);
    assert!(walk.clusters.is_empty());
}

#[test]
fn a_provider_must_fit_the_type() {
    let stack = project(
        "
providers:
  mine: {source: ./acme.wasm}
  typo: {source: clowd}
lookups:
  z: {type: cloud:Zone, options: {protect: true}}
resources:
  a: {type: cloud:Thing, options: {provider: mine}}
  b: {type: cloud:Thing, options: {cluster: default}}",
    );
    assert_snapshot!(stack.problems(), @r"
    4:18: no provider `clowd` is bundled
      help: did you mean `cloud`?
      any other needs `source: ./FILE.wasm` or `source: oci://...`
    6:35: unknown key `protect` in the options of `z`
      help: a lookup takes only `dependsOn`, `provider`, `cluster`
    8:36: there is no provider `mine` for `cloud:Thing`
      help: the providers that fit are `cloud`
    9:36: the provider `cloud` uses no cluster
      help: to have one of these for each cluster, write `perCluster`
    ");
}

#[test]
fn literal_strings_are_not_interpolated() {
    let stack = project(
        r#"
variables: {x: 1}
resources:
  shell: {type: cloud:Command, properties: {create: 'echo ${HOME} $${A} ${'}}
  words: {type: cloud:Command, properties: {create: [echo, "${vars.x}"]}}"#,
    );
    assert_snapshot!(stack.apply().listing(), @r#"
    shell {"create": "echo ${HOME} $${A} ${"}
    words {"create": ["echo", 1]}
    "#);
    let stack = project(
        "
variables: {all: {create: rm}}
resources:
  a: {type: cloud:Command, properties: {create: 'echo ${vars.all}'}}
  b: {type: cloud:Command, properties: '${vars.all}'}",
    );
    assert_snapshot!(stack.problems(), @r"
    (warning) 4:49: text in `create` is not interpolated
      help: pass the value in another property, such as `env`, or write a list
    5:28: `create` must be written out, not computed
      help: write it under `properties`, and pass values to it in other properties
    ");
}

#[test]
fn paths_lead_to_lines() {
    let compiled = project(
        "
resources:
  a:
    type: cloud:Thing
    properties:
      containers:
        - name: one
        - name: two
          image: x
      labels: ${stack}",
    )
    .compile()
    .unwrap();
    let line = |path: &str| {
        compiled.program.nodes[0].body.locate(&path.parse().unwrap()).unwrap().position()
    };
    assert_eq!(line("properties.containers[1].image"), (9, 11));
    assert_eq!(line("properties.containers[name=two].image"), (9, 11));
    assert_eq!(line("properties.containers.1.missing"), (8, 11));
    assert_eq!(line("properties.labels.name"), (10, 7));
    assert_eq!(line("options.import"), (3, 3));
}
