use std::time::Duration;

use insta::assert_snapshot;

use crate::support::{Project, Walk, descriptions, project, texts};

fn with_components(text: &str) -> Project {
    project(text)
        .with(
            "parts/app.yaml",
            "
inputs:
  image: {type: string}
  replicas: {type: integer, default: 1}
  token: {type: string, secret: true, default: none}
variables: {note: \"${file('note.txt')}\"}
resources:
  db: {type: ./db/db.yaml, options: {timeout: 1m, movedFrom: store}}
  pod:
    type: kubernetes:v1/Pod
    properties: {all: '${inputs}', note: '${vars.note}', db: '${db.host}'}
    options: {protect: false}
outputs: {id: '${pod.id}'}",
        )
        .with("parts/note.txt", "hi")
        .with(
            "parts/db/db.yaml",
            "resources: {disk: {type: 'cloud:Thing'}}\noutputs: {host: '${disk.id}'}",
        )
}

#[test]
fn components_nest_and_take_typed_inputs() {
    let stack = with_components(
        "
resources:
  api: {type: ./parts/app.yaml, properties: {image: 'api:1', token: abc}}
  web: {type: ./parts/app.yaml, forEach: [eu], properties: {image: '${api.id}', replicas: 3}}
outputs: {x: '${web.eu}'}",
    );
    assert_eq!(stack.load().providers().len(), 2);
    let walk = stack.apply();
    assert_snapshot!(walk.listing(), @r#"
    api/db/disk {}
    api/pod {"all": {"image": "api:1", "replicas": 1, "token": [secret]}, "db": "id-api/db/disk", "note": "hi"}
    web[eu]/db/disk {}
    web[eu]/pod {"all": {"image": "id-api/pod", "replicas": 3, "token": [secret]}, "db": "id-web[eu]/db/disk", "note": "hi"}
    "#);
    assert_eq!(walk.output("x").to_string(), r#"{"id": "id-web[eu]/pod"}"#);
    assert_eq!(&*walk.resources["api/db/disk"].subject.directory, "parts/db");
}

#[test]
fn options_reach_the_children() {
    let walk = with_components(
        "
providers: {eu: {source: cloud}}
clusters: {a: {context: a}, b: {context: b}}
resources:
  settings: {type: cloud:Thing}
  api:
    type: ./parts/app.yaml
    properties: {image: x}
    options: {cluster: b, provider: eu, restartOn: [settings], protect: true, timeout: 9m}
  after: {type: cloud:Thing, options: {restartOn: [api/db/disk]}}",
    )
    .apply();
    let (pod, disk) = (&walk.resources["api/pod"], &walk.resources["api/db/disk"]);
    assert_eq!((&*pod.subject.provider, pod.subject.cluster.as_deref()), ("kubernetes", Some("b")));
    assert_eq!((&*disk.subject.provider, disk.subject.cluster.as_deref()), ("eu", None));
    assert_eq!((pod.options.protect, disk.options.protect), (false, true));
    assert_eq!(pod.options.timeout, Some(Duration::from_secs(540)));
    assert_eq!(disk.options.timeout, Some(Duration::from_secs(60)));
    assert_eq!(disk.options.restart_on[0].to_string(), "settings");
    assert_eq!(walk.needs["api/db/disk"], ["settings", "providers.eu"]);
    assert_eq!(walk.resources["after"].options.restart_on[0].to_string(), "api/db/disk");
    assert_eq!(walk.needs["after"], ["api", "providers.cloud"]);
}

#[test]
fn a_child_can_take_its_cluster_from_an_input() {
    let stack = project(
        "
clusters: {a: {context: a}, b: {context: b}}
resources: {app: {type: ./app.yaml, properties: {where: b}}}",
    )
    .with(
        "app.yaml",
        "
inputs: {where: {type: string}}
resources: {pod: {type: 'kubernetes:v1/Pod', options: {cluster: '${inputs.where}'}}}",
    );
    assert_eq!(
        stack.apply().needs["app/pod"],
        ["providers.kubernetes", "clusters.b", "app/inputs"]
    );
}

#[test]
fn former_addresses_follow_renamed_groups() {
    let walk = with_components(
        "
resources:
  api: {type: ./parts/app.yaml, forEach: [eu], properties: {image: x}, options: {movedFrom: old}}
  web: {type: ./parts/app.yaml, properties: {image: x}, options: {movedFrom: {pod: webPod}}}
  dns:
    type: cloud:Thing
    forEach: [a, b]
    options: {movedFrom: \"${each.key == 'a' ? '/single' : null}\"}",
    )
    .apply();
    let former = |address: &str| texts(&walk.resources[address].options.moved_from);
    assert_eq!(
        former("api[eu]/db/disk"),
        ["api[eu]/store/disk", "old[eu]/db/disk", "old[eu]/store/disk"]
    );
    assert_eq!(former("web/pod"), ["webPod"]);
    assert_eq!(former("web/db/disk"), ["web/store/disk"]);
    assert_eq!((former("dns[a]"), former("dns[b]")), (vec!["single".into()], vec![]));
}

#[test]
fn inputs_outputs_and_addresses_are_checked() {
    let stack = with_components(
        "
resources:
  a: {type: ./parts/app.yaml, properties: {imag: x, replicas: many, token: 12345}}
  b: {type: ./parts/app.yaml, properties: {image: '${a.idd}'}, options: {import: x}}
  c: {type: cloud:Thing, options: {dependsOn: [a/db/dsk, 'a[x]', b/pod/x]}}
  d: {type: ./parts/nothing.yaml}
  e: {type: ./nosy.yaml}",
    )
    .with("nosy.yaml", "clusters: {}\noutputs: {x: '${a.id}', z: '${config}'}");
    assert_snapshot!(stack.problems(), @r#"
    3:3: ./parts/app.yaml needs the input `image`
      help: add `image` under `properties`
    3:44: ./parts/app.yaml has no input `imag`
      help: did you mean `image`?
    3:53: the input `replicas` must be an integer, but is "many"
      help: quotes make a value text; in an expression, string(x) and int(x) convert
    3:69: the input `token` must be a string
      help: quotes make a value text; in an expression, string(x) and int(x) convert
    4:52: `a` has no output `idd`
      help: did you mean `id`?
    4:74: unknown key `import` in the options of `b`
      help: a component takes only `dependsOn`, `provider`, `cluster`, `restartOn`, `replaceOn`, `protect`, `retainOnDelete`, `timeout`, `movedFrom`
    5:48: the component has no `dsk`
      help: did you mean `disk`?
    5:58: `a` has no `forEach`
      help: write `a`
    5:66: `pod` has nothing inside it
      help: write `pod`
    6:13: cannot read the component ./parts/nothing.yaml: there is no such file
      help: write the path of a YAML file, from the file that names it
    nosy.yaml:1:1: unknown key `clusters` in a component
      help: the keys here are `inputs`, `variables`, `lookups`, `resources`, `outputs`, `name`, `description`
    nosy.yaml:2:15: unknown name `a`
      help: a component sees no outer names, so pass it as an input; if it is for a shell, write `$${a}`
    nosy.yaml:2:29: a component cannot see `config`
      help: pass it as an input
    "#);
}

#[test]
fn a_component_cannot_include_itself() {
    let stack = project("\nresources: {a: {type: ./a.yaml}}")
        .with("a.yaml", "resources: {b: {type: ./sub/b.yaml}}")
        .with("sub/b.yaml", "resources: {a: {type: ../a.yaml, when: false}}");
    assert_snapshot!(stack.problems(), @r"
    sub/b.yaml:1:23: a component includes itself: a.yaml -> sub/b.yaml -> a.yaml
      help: move what they share into a component of its own
    ");
}

#[test]
fn paths_reach_as_far_as_root() {
    let text = "name: x\nresources: {a: {type: ../shared.yaml}}\n";
    let stack = Project::new().with("shared.yaml", "resources: {b: {type: 'cloud:Thing'}}");
    let compile = |stack: &Project| {
        stack.load_from(&stack.path().join("app")).unwrap().compile(&descriptions())
    };
    let stack = stack.with("app/Isoform.yaml", text);
    assert!(compile(&stack).err().unwrap().diagnostics[0].message.contains("outside the project"));
    let stack = stack.with("app/Isoform.yaml", format!("{text}root: .."));
    let walk = Walk::new(&compile(&stack).ok().unwrap().program, true);
    assert_eq!(&*walk.resources["a/b"].subject.directory, "..");
}

#[test]
fn a_link_does_not_lead_out_of_the_project_or_into_its_state() {
    let outside = Project::new().with("other.txt", "x");
    let stack = project("\noutputs: {a: \"${file('out')}\", b: \"${file('in')}\"}")
        .with(".isoform/key", "x");
    std::os::unix::fs::symlink(outside.path().join("other.txt"), stack.path().join("out")).unwrap();
    std::os::unix::fs::symlink(".isoform/key", stack.path().join("in")).unwrap();
    assert_snapshot!(stack.problems(), @r#"
    2:15: cannot read "out": it lies outside the project; `root` in the stack file widens that
    2:36: cannot read "in": `.git`, `Isoform.*`, the state, the keys and the cache are closed to a stack
    "#);
}
