use insta::assert_snapshot;
use isoform_model::host::ConnectionSource;

use crate::support::project;

const USER: &str = "\nresources:\n  ns: {type: 'kubernetes:v1/Namespace'}";

#[test]
fn only_a_stack_with_no_cluster_gets_the_ambient_one() {
    let walk = project(USER).apply();
    assert_eq!(walk.clusters["default"].as_ref().unwrap().source, ConnectionSource::Ambient);
    let walk =
        project(&format!("\nclusters: {{main: {{path: k.yaml, context: c}}}}{USER}")).apply();
    assert_eq!(walk.clusters.keys().collect::<Vec<_>>(), ["main"]);
    let connection = walk.clusters["main"].as_ref().unwrap();
    assert_eq!(connection.source, ConnectionSource::Path("k.yaml".into()));
    assert_eq!(connection.context.as_deref(), Some("c"));
    assert_eq!(walk.resources["ns"].subject.cluster.as_deref(), Some("main"));
}

#[test]
fn empty_or_broken_settings_are_errors() {
    let written = project(
        "
clusters:
  a:
  b: {}
  c: {kubeconfig: ''}
  d: {path: null, context: x}
  e: {inCluster: false}
  f: {path: x, ambient: true}
  g: {contxt: x}
  h: prod",
    );
    assert_snapshot!(written.problems(), @r"
    3:3: the cluster `a` does not say how to reach it
      help: write {kubeconfig: TEXT}, {path: FILE}, {context: NAME}, {inCluster: true} or {ambient: true}
    4:3: the cluster `b` does not say how to reach it
      help: write {kubeconfig: TEXT}, {path: FILE}, {context: NAME}, {inCluster: true} or {ambient: true}
    5:7: `kubeconfig` of the cluster `c` is empty
      help: give it a value; a declared cluster never falls back to another
    6:7: `path` of the cluster `d` must be text, but is null
      help: give it a value; a declared cluster never falls back to another
    7:3: the cluster `e` does not say how to reach it
      help: write {kubeconfig: TEXT}, {path: FILE}, {context: NAME}, {inCluster: true} or {ambient: true}
    8:3: the cluster `f` has more than one of `kubeconfig`, `path`, `inCluster` and `ambient`
      help: write {kubeconfig: TEXT}, {path: FILE}, {context: NAME}, {inCluster: true} or {ambient: true}
    9:7: unknown key `contxt` in the cluster `g`
      help: did you mean `context`?
    10:6: the cluster `h` must be a map, but is a string
      help: write {context: NAME}, {path: FILE} or {kubeconfig: TEXT}
    ");
    let computed = project(
        "
config: {context: {default: null}}
clusters:
  a: {kubeconfig: '${env.EMPTY}'}
  b: {context: '${config.context}'}
  c: {path: '${env.PATH}'}",
    )
    .with_env("EMPTY", " ");
    assert_snapshot!(computed.problems(), @r"
    4:7: `kubeconfig` of the cluster `a` is empty
      help: give it a value; a declared cluster never falls back to another
    5:7: `context` of the cluster `b` must be text, but is null
      help: give it a value; a declared cluster never falls back to another
    6:7: `path` of the cluster `c` is shown in messages, so it cannot be secret
      help: `env` is secret; declare a config key with {env: NAME} and use that
    ");
}

#[test]
fn a_kubeconfig_from_a_provider_is_computed() {
    let stack = project(
        "
variables: {a: '${vars.b}', b: '${zone.id}'}
lookups: {zone: {type: cloud:Zone}}
clusters:
  theirs: {kubeconfig: 'x ${vars.a}', allowExec: [doctl]}
  ours: {kubeconfig: '${env.PATH}', context: '${zone.id}'}",
    );
    assert_eq!(stack.preview().clusters["theirs"], None);
    let walk = stack.apply();
    let facts = |name: &str| match walk.clusters[name].clone().unwrap().source {
        ConnectionSource::Text { kubeconfig, computed, allow_exec } => {
            (kubeconfig.is_secret(), computed, allow_exec)
        }
        other => panic!("{other:?}"),
    };
    assert_eq!(facts("theirs"), (true, true, vec!["doctl".to_owned()]));
    assert_eq!(facts("ours"), (true, false, vec![]));
}

#[test]
fn a_provider_cannot_choose_a_path_or_a_program() {
    let stack = project(
        "
lookups: {zone: {type: cloud:Zone}}
clusters:
  a: {path: '${zone.id}'}
  b: {kubeconfig: '${zone.id}', allowExec: ['${zone.id}']}",
    );
    assert_snapshot!(stack.problems(), @r"
    4:7: `path` cannot be computed from a resource or lookup
      help: that would let a provider choose what runs here; pass text as `kubeconfig`
    5:33: `allowExec` cannot be computed from a resource or lookup
      help: that would let a provider choose what runs here; pass text as `kubeconfig`
    ");
}

#[test]
fn several_clusters_need_a_choice() {
    let clusters = "\nclusters: {eu: {context: eu}, us: {context: us}}";
    let stack = project(&format!(
        "{clusters}{USER}\n  b: {{type: 'kubernetes:v1/Pod', options: {{cluster: eo}}}}"
    ));
    assert_snapshot!(stack.problems(), @r"
    4:3: `ns` must say which cluster it uses
      help: set `options.cluster` to one of `eu`, `us`
    5:44: there is no cluster `eo`
      help: did you mean `eu`?
    ");
    let each = "\nresources: {ns: {type: 'kubernetes:v1/Namespace', forEach: [eu, us], options: {cluster: '${each.key}'}}}";
    let walk = project(&format!("{clusters}{each}")).apply();
    assert_eq!(walk.needs["ns[us]"], ["providers.kubernetes", "clusters.us"]);
}
