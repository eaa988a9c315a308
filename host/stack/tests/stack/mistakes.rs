use insta::assert_snapshot;
use isoform_stack::StackFile;

use crate::support::{Project, Walk, descriptions, project, show};

#[test]
fn one_pass_finds_every_mistake() {
    let stack = project(
        "
resorces: {}
config:
  replicas: {type: int, default: 1}
variables:
  image: a
  image: b
lookups:
  bucket: {type: cloud:Bucket}
resources:
  a: {type: clod:Thing}
  b: {type: cloud:Buckit, properties: {x: '${vars.imag}'}}
  c: {type: apps/v1/Deployment}
  d: {tpye: cloud:Thing}
  e: {apiVersion: v1, kind: Secret}
  f:
    type: cloud:Bucket
    dependsOn: [a]
    properties: {size: '${config.replica}', a: '${bucekt.id}', b: '${each.key}', c: '${image}'}
    options: {depends_on: [a], restartOn: [zzz, '${a}'], timeout: 30, protect: 'true', when: true}
  g/h: 5
outputs:
  x: ${f.endpiont}",
    );
    assert_snapshot!(stack.problems(), @r"
    2:1: unknown key `resorces` in the stack file
      help: did you mean `resources`?
    4:20: unknown type `int`
      help: the types are `string`, `integer`, `number`, `boolean`, `list`, `map`, `any`
    7:3: duplicate key `image`
      help: it is also on line 6; keep one
    9:18: the provider `cloud` has no lookup type `Bucket`
      help: it belongs under `resources`
    11:13: unknown provider `clod`
      help: did you mean `cloud`?
    12:13: the provider `cloud` has no resource type `Buckit`
      help: did you mean `Bucket`?
    12:44: `vars` has no `imag`
      help: did you mean `image`?
    13:13: `apps/v1/Deployment` is not a type
      help: did you mean `kubernetes:apps/v1/Deployment`?
    14:7: unknown key `tpye` in `d`
      help: did you mean `type`?
    15:3: `e` has no `type`
      help: write `type: kubernetes:v1/Secret`, and put the rest under `properties`
    15:7: unknown key `apiVersion` in `e`
      help: what the type itself takes goes under `properties`
    15:23: unknown key `kind` in `e`
      help: what the type itself takes goes under `properties`
    18:5: unknown key `dependsOn` in `f`
      help: move it under `options`, as `dependsOn`
    19:25: `config` has no `replica`
      help: did you mean `replicas`?
    19:49: unknown name `bucekt`
      help: did you mean `bucket`?
    19:68: there is no `each` here
      help: it has a value beside a `forEach`, and below
    19:86: unknown name `image`
      help: did you mean `vars.image`?
    20:15: unknown key `depends_on` in the options of `f`
      help: did you mean `dependsOn`?
    20:44: unknown address `zzz`
      help: the names in this file are `a`, `b`, `bucket`, `c`, `d`, `e`, `f`, `g/h`
    20:49: unknown address `${a}`
      help: write the address itself, with no `${ }`: `a`
    20:58: `timeout` must be a length of time, above zero and up to 720h
      help: write it with a unit: 90s, 5m or 1h30m
    20:71: `protect` must be true or false, but is a string
      help: write true or false, without quotes
    20:88: unknown key `when` in the options of `f`
      help: move it up, beside `type`
    21:3: `g/h` cannot be a name
      help: use letters, digits, `_`, `-` and `.`
    21:8: `g/h` must be a map, but is a number
      help: give it a `type`, such as kubernetes:v1/ConfigMap, and `properties`
    23:6: `f` has no output `endpiont`
      help: did you mean `endpoint`?
    ");
}

#[test]
fn the_traps_of_expressions_in_yaml_are_named() {
    let stack = project(
        r#"
variables:
  a: ${true ? 1 : 2}
  b: {name: ${vars.a}}
  c: [${vars.a}, x]
  d:
    - ${true ? 1 : 2}
  e: echo ${HOME} ${PORT:-80}
  f: "${vars["a"]}"
  g: ${'a #b'}
  h: ${{ vars.a }}
  i: ${vars.zzz}
  j: {{ vars.a }}"#,
    );
    assert_snapshot!(stack.problems(), @r#"
    3:6: YAML reads the `: ` in this expression as the start of a map
      help: quote the whole value: "${true ? 1 : 2}"
    4:13: inside `{ }` or `[ ]`, YAML reads an expression's braces as its own
      help: quote the whole value: "${vars.a}"
    5:7: inside `{ }` or `[ ]`, YAML reads an expression's braces as its own
      help: quote the whole value: "${vars.a}"
    7:7: this expression is not closed
      help: YAML reads `: ` as the start of a map; put the whole value in double quotes
    8:11: unknown name `HOME`
      help: if it is for a shell, write `$${HOME}`; Isoform's own environment is `${env.HOME}`
    8:19: the expression makes no sense from `:-80` on
      help: if this is for a shell, write `$${PORT:-80}`
    9:7: a quote in this expression ends YAML's own quotes
      help: use " outside and ' inside
    10:6: this expression is not closed
      help: YAML reads ` #` as the start of a comment; put the value in double quotes
    11:6: the expression makes no sense from `}` on
      help: use one pair of braces; to keep this as text, write `$${{ vars.a }}`
    12:6: `vars` has no `zzz`
      help: the variables are `a`, `b`, `c`, `d`, `e`, `f`, `g`, `h`, `i`, `j`
    13:7: a key must be text, but is a map
      help: if this is a template's `{{ }}`, write "${...}"; else quote it
    "#);
}

#[test]
fn names_that_cel_cannot_read_get_their_spelling() {
    let stack = project(
        "
variables: {my-var: 1}
resources:
  my-api: {type: cloud:Thing}
  namespace: {type: cloud:Thing}
  config: {type: cloud:Thing}
outputs:
  a: ${my-api.id}
  b: ${namespace.id}
  c: ${config.id}
  d: ${vars.my-var}
  e: ${resources['my-apy'].id}
  fine: ${resources['my-api'].id} ${resources['namespace'].id} ${vars['my-var']}",
    );
    assert_snapshot!(stack.problems(), @r"
    8:6: unknown name `my`
      help: `my-api` is no name in CEL; write `resources['my-api']`
    9:6: the expression makes no sense from `namespace.id` on
      help: `namespace` is no name in CEL; write `resources['namespace']`
    10:6: `config` has no `id`
      help: the resource `config` is reached as `resources['config']`
    11:6: the expression makes no sense from `var` on
      help: CEL reads `-` as minus; write `['my-var']` in place of `.my-var`
    12:6: unknown name `my-apy`
      help: did you mean `my-api`?
    ");
}

#[test]
fn a_cycle_shows_its_chain() {
    let stack = project(
        "
variables: {link: '${b.id}'}
resources:
  a: {type: cloud:Thing, properties: {x: '${vars.link}'}}
  b: {type: cloud:Thing, options: {dependsOn: [a]}}
  c: {type: cloud:Thing, properties: {x: '${c.id}'}}",
    );
    assert_snapshot!(stack.problems(), @r"
    2:13: these need each other: vars.link -> b -> a -> vars.link
      help: remove a reference or a `dependsOn`; put what they share in a variable
    6:3: these need each other: c -> c
      help: move the value that it reads of itself into a variable
    ");
}

#[test]
fn a_cycle_through_a_cluster_is_found_inside_a_component() {
    let stack = project(
        "
clusters: {main: {kubeconfig: '${base.kubeconfig}'}}
resources: {base: {type: ./base.yaml}}",
    )
    .with(
        "base.yaml",
        "resources: {ns: {type: 'kubernetes:v1/Namespace'}}\noutputs: {kubeconfig: x}",
    );
    assert_snapshot!(stack.problems(), @r"
    3:13: these need each other: base -> clusters.main -> base
      help: `clusters.main` cannot be computed from what runs through it
    ");
}

#[test]
fn the_remainder_of_a_rejected_stack_can_be_evaluated() {
    let stack = project("
config: {missing: {type: string}}
resources:
  loop1: {type: cloud:Thing, options: {dependsOn: [loop1]}}
  broken: {type: cloud:Nothing}
  fine: {type: cloud:Thing, properties: {a: '${nobody}', b: '${broken.id}', c: '${config.missing}', d: 1}}");
    let rejected = stack.load().compile(&descriptions()).err().unwrap();
    let walk = Walk::new(&rejected.remainder, true);
    assert_eq!(walk.undetermined, ["loop1", "broken"]);
    assert_snapshot!(walk.listing(), @r#"fine {"a": (known after apply), "b": (known after apply), "c": (known after apply), "d": 1}"#);
}

#[test]
fn name_and_backend_survive_other_mistakes() {
    for rest in ["resources: [unclosed", "resources:\n\ta: 1", "resources: 5\ntypo: 1", "a: 'x"] {
        let text =
            format!("name: shop\n{rest}\nbackend: s3://b\nconfig:\n  k: {{type: integer}}\n");
        let stack = Project::new().with("Isoform.yaml", text);
        let file = StackFile::find(stack.path()).unwrap();
        assert_eq!((file.name(), file.backend()), ("shop", Some("s3://b")), "{rest}");
        assert_eq!(file.setting("k", "3").unwrap(), 3.into());
        assert!(stack.compile().is_err());
    }
}

#[test]
fn a_doubtful_backend_is_never_taken_for_none() {
    let texts = [
        "backend: [s3",
        "backnd: s3://b",
        "backend: a\nbackend: b",
        "backend: ${env.B}",
        "backend:s3://b",
        "  backend: s3://b",
    ];
    for text in texts {
        assert!(StackFile::find(project(&format!("\n{text}")).path()).is_err(), "{text}");
    }
}

#[test]
fn the_file_is_found_from_below_and_must_be_the_only_one() {
    let stack = Project::new().with("isoform.yml", "name: shop").with("a/b/c", "");
    assert_eq!(StackFile::find(&stack.path().join("a/b")).unwrap().name(), "shop");
    let stack = stack.with("Isoform.json", "{}");
    let problems = show(&StackFile::find(stack.path()).err().unwrap());
    assert!(problems.contains("holds both Isoform.json and isoform.yml"), "{problems}");
    assert_snapshot!(Project::new().with("Isoform.yaml", "# nothing\n").problems(), @r"
    1:1: a stack file must be a map, but is empty
      help: start it with `name: my-project`
    ");
    assert_snapshot!(Project::new().with("Isoform.yaml", "resources: {}").problems(), @r"
    1:1: the stack file has no `name`
      help: add `name: my-project`; the state is kept under that name
    ");
}
