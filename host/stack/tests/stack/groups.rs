use insta::assert_snapshot;

use crate::support::project;

#[test]
fn for_each_makes_an_instance_for_each_key() {
    let walk = project("
lookups:
  zones: {type: cloud:Zone, forEach: [a], optional: true, properties: {name: '${each.key}'}}
resources:
  list: {type: cloud:Thing, forEach: [www, 80, 'a b'], properties: {k: '${each.key}', v: '${each.value}'}}
  map:
    type: cloud:Thing
    forEach: {eu: {size: 1}, us: {size: 0}, hidden: {size: '${secret(2)}'}}
    when: ${each.key != 'us'}
    properties: {size: '${each.value.size}'}
  none: {type: cloud:Thing, forEach: []}
  unwanted: {type: cloud:Thing, forEach: '${1 / 0}', when: false}
outputs:
  x: ${[keys(map), list['www'].id, zones.a.name, none, unwanted]}").apply();
    assert_snapshot!(walk.listing(), @r#"
    list["a b"] {"k": "a b", "v": "a b"}
    list[80] {"k": 80, "v": 80}
    list[www] {"k": "www", "v": "www"}
    map[eu] {"size": 1}
    map[hidden] {"size": [secret]}
    "#);
    assert_snapshot!(walk.output("x"), @r#"[["eu", "hidden"], "id-list[www]", "a", {}, null]"#);
}

#[test]
fn what_rests_on_an_unknown_is_undetermined_until_apply() {
    let stack = project(
        "
resources:
  base: {type: cloud:Thing}
  keys: {type: cloud:Thing, forEach: [a, '${base.id}']}
  maybe: {type: cloud:Thing, when: \"${base.id != ''}\"}
  values: {type: cloud:Thing, forEach: {a: '${base.id}'}, properties: {x: '${each.value}'}}",
    );
    let preview = stack.preview();
    assert_eq!(preview.undetermined, ["keys", "maybe"]);
    assert_snapshot!(preview.listing(), @r#"
    base {}
    values[a] {"x": (known after apply)}
    "#);
    assert_snapshot!(stack.apply().listing(), @r#"
    base {}
    keys[a] {}
    keys[id-base] {}
    maybe {}
    values[a] {"x": "id-base"}
    "#);
}

#[test]
fn keys_must_be_plain_and_distinct() {
    let written = project(
        "
resources:
  a: {type: cloud:Thing, forEach: [x, x]}
  b: {type: cloud:Thing, forEach: [{name: x}]}
  c: {type: cloud:Thing, forEach: 3}
  d: {type: cloud:Thing, when: 'config.live'}
  e: {type: cloud:Thing, forEach: '${each.key}'}
  f: {type: cloud:Thing, when: }",
    );
    assert_snapshot!(written.problems(), @r"
    3:26: duplicate key `x` in `forEach`
      help: remove the repeat, or write ${list.distinct()}
    4:26: the items of `forEach` are its keys, but one is a map
      help: use a map: ${list.transformMapEntry(i, x, {x.name: x})}
    5:26: `forEach` must be a list or a map, but is a number
      help: write [a, b], ${lists.range(3)} or ${x.orValue([])}
    6:26: `when` must be true or false, but is a string
      help: write a test: ${config.mode == 'live'}
    7:36: there is no `each` here
      help: it has a value beside a `forEach`, and below
    8:26: `when` must be true or false, but is null
      help: write a test: ${config.mode == 'live'}
    ");
    let computed = project(
        "
resources:
  a: {type: cloud:Thing, forEach: \"${env.LIST.split(',')}\"}
  b: {type: cloud:Thing, forEach: ['${env.LIST}']}
  c: {type: cloud:Thing, forEach: \"${[1, '1']}\"}
  d: {type: cloud:Thing, forEach: [0, 1], properties: {x: '${1 / each.key}'}}",
    )
    .with_env("LIST", "p,q");
    assert_snapshot!(computed.problems(), @r"
    3:26: `forEach` cannot take its keys from a secret
      help: keys are shown in addresses; use a map with plain keys and secret values
    4:26: `forEach` cannot take its keys from a secret
      help: keys are shown in addresses; use a map with plain keys and secret values
    5:26: duplicate key `1` in `forEach`
      help: remove the repeat, or write ${list.distinct()}
    6:60: d[0]: division by zero
    ");
}
